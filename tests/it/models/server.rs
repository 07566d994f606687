//! A model server on loopback that answers as a test tells it to, and refuses what the real APIs refuse.

use std::{collections::VecDeque, io, sync::Arc};

use axum::{
    Router,
    body::{Body, Bytes},
    extract::{DefaultBodyLimit, Request},
    http::HeaderMap,
    response::Response,
    serve::ListenerExt,
};
use futures::{FutureExt, StreamExt, future::BoxFuture, stream};
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::rules;

#[derive(Clone, Debug)]
pub struct Seen {
    pub path: String,
    pub headers: HeaderMap,
    pub text: String,
    pub body: Value,
}

#[derive(Clone, Default)]
pub struct Answer {
    pub status: u16,
    pub headers: Vec<(&'static str, String)>,
    pub chunks: Vec<Bytes>,
    /// The connection drops after the chunks.
    pub drops: bool,
}

impl Answer {
    pub fn ok(body: impl Into<Bytes>) -> Self {
        Self { status: 200, chunks: vec![body.into()], ..Self::default() }
    }

    pub fn json(status: u16, body: &Value) -> Self {
        Self { status, ..Self::ok(body.to_string()) }
    }

    pub fn error(status: u16, message: &str) -> Self {
        Self::json(status, &json!({"error": {"message": message}}))
    }

    pub fn header(mut self, name: &'static str, value: &str) -> Self {
        self.headers.push((name, value.to_owned()));
        self
    }

    /// Sends the body in pieces of the sizes that `size` gives.
    pub fn split(self, mut size: impl FnMut() -> usize) -> Self {
        let mut rest = Bytes::from(self.chunks.concat());
        let pieces = std::iter::from_fn(|| (!rest.is_empty()).then(|| rest.split_to(size().min(rest.len()))));
        Self { chunks: pieces.collect(), ..self }
    }

    fn into_response(self) -> Response {
        // The pause lets what came before reach the client.
        let failure = stream::iter(self.drops.then_some(())).then(|()| async {
            tokio::task::yield_now().await;
            Err(io::Error::other("dropped"))
        });
        let mut response = Response::builder().status(self.status);
        for (name, value) in self.headers {
            response = response.header(name, value);
        }
        response.body(Body::from_stream(stream::iter(self.chunks).map(Ok).chain(failure))).unwrap()
    }
}

pub struct Server {
    pub url: String,
    seen: Arc<Mutex<Vec<Seen>>>,
    connections: Arc<Mutex<usize>>,
    task: tokio::task::JoinHandle<io::Result<()>>,
}

impl Server {
    /// Answers chat requests in order, repeating the last answer. It knows no other path.
    pub async fn script(answers: impl IntoIterator<Item = Answer>) -> Self {
        let answers = Mutex::new(answers.into_iter().collect::<VecDeque<_>>());
        Self::start(move |seen| {
            let mut answers = answers.lock();
            match rules::format_of(&seen.path) {
                None => Answer::error(404, "no such path"),
                Some(_) if answers.len() > 1 => answers.pop_front().unwrap(),
                Some(_) => answers[0].clone(),
            }
        })
        .await
    }

    pub async fn start(answer: impl Fn(&Seen) -> Answer + Send + Sync + 'static) -> Self {
        Self::start_slow(move |seen| std::future::ready(answer(&seen)).boxed()).await
    }

    pub async fn start_slow(answer: impl Fn(Seen) -> BoxFuture<'static, Answer> + Send + Sync + 'static) -> Self {
        let (seen, answer) = (Arc::new(Mutex::new(Vec::new())), Arc::new(answer));
        let log = seen.clone();
        let handle = async move |request: Request| {
            let (head, body) = request.into_parts();
            let text = String::from_utf8(axum::body::to_bytes(body, usize::MAX).await.unwrap().into()).unwrap();
            let body = serde_json::from_str(&text).unwrap_or_default();
            let request = Seen { path: head.uri.to_string(), headers: head.headers, text, body };
            log.lock().push(request.clone());
            match rules::check(&request) {
                Ok(()) => answer(request).await,
                Err(rule) => Answer::error(400, &format!("broken rule: {rule}")),
            }
            .into_response()
        };
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let connections = Arc::new(Mutex::new(0));
        let count = connections.clone();
        let listener = listener.tap_io(move |socket| {
            *count.lock() += 1;
            socket.set_nodelay(true).unwrap();
        });
        let router = Router::new().fallback(handle).layer(DefaultBodyLimit::disable());
        Self { url, seen, connections, task: tokio::spawn(axum::serve(listener, router).into_future()) }
    }

    pub fn seen(&self) -> Vec<Seen> {
        self.seen.lock().clone()
    }

    pub fn chats(&self) -> Vec<Seen> {
        self.seen().into_iter().filter(|seen| rules::format_of(&seen.path).is_some()).collect()
    }

    pub fn last(&self) -> Seen {
        self.chats().pop().unwrap()
    }

    pub fn connections(&self) -> usize {
        *self.connections.lock()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.task.abort();
    }
}

/// An address at which nothing listens, for as long as the socket is kept.
pub fn dead_address() -> (tokio::net::TcpSocket, String) {
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let url = format!("http://{}", socket.local_addr().unwrap());
    (socket, url)
}
