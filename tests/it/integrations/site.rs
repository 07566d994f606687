//! A web server on loopback that answers as a test tells it to, and remembers what it was asked.

use std::sync::Arc;

use axum::{
    Router,
    http::{HeaderMap, Method, StatusCode, Uri},
    response::{IntoResponse, Response},
};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::{net::TcpListener, runtime::Runtime};

#[derive(Debug, Clone)]
pub struct Visit {
    pub method: Method,
    pub uri: Uri,
    pub headers: HeaderMap,
    pub body: String,
}

impl Visit {
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    /// From the query or from a form.
    pub fn parameter(&self, name: &str) -> String {
        let encoded = self.uri.query().unwrap_or(&self.body);
        url::form_urlencoded::parse(encoded.as_bytes()).find(|(key, _)| key == name).unwrap_or_default().1.into()
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_default()
    }
}

pub struct Site {
    pub url: String,
    visits: Arc<Mutex<Vec<Visit>>>,
    _runtime: Runtime,
}

impl Site {
    pub fn new(answer: impl FnMut(&Visit) -> Response + Send + 'static) -> Self {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let (visits, answer) = (Arc::<Mutex<Vec<Visit>>>::default(), Arc::new(Mutex::new(answer)));
        let log = visits.clone();
        let app = Router::new().fallback(move |method, uri, headers, body| async move {
            let visit = Visit { method, uri, headers, body };
            log.lock().push(visit.clone());
            answer.lock()(&visit)
        });
        runtime.spawn(axum::serve(listener, app).into_future());
        Self { url, visits, _runtime: runtime }
    }

    pub fn visits(&self) -> Vec<Visit> {
        self.visits.lock().clone()
    }
}

pub fn page(media_type: &str, body: impl Into<Vec<u8>>) -> Response {
    ([("content-type", media_type)], body.into()).into_response()
}

pub fn answer(status: u16, body: Value) -> Response {
    (StatusCode::from_u16(status).unwrap(), axum::Json(body)).into_response()
}

pub fn redirect(status: u16, to: &str) -> Response {
    (StatusCode::from_u16(status).unwrap(), [("location", to)]).into_response()
}
