//! The `web_fetch` tool: one request, with every redirect judged like the first address.

use std::{
    collections::{BTreeMap, VecDeque},
    sync::Arc,
};

use parking_lot::Mutex;
use reqwest::{Method, Response, StatusCode, header};
use serde::Deserialize;
use serde_json::{Value, json};
use url::Url;

use super::{
    address::Guard,
    client, download,
    page::{Download, Page},
    request_failed,
};
use crate::{
    config::Settings,
    protocol::ToolSpec,
    safety::{Access, ToolExecutionContext},
    tools::{Call, Prepared, Tool, ToolError, parse_arguments, registry::Gate, spec},
};

const NAME: &str = "web_fetch";
const MAX_REDIRECTS: usize = 10;
const KEPT_PAGES: usize = 4;
/// These would make a request mean something else than the method and the host that the gate judged.
const RESERVED_HEADERS: [&str; 4] = ["host", "x-http-method-override", "x-http-method", "x-method-override"];
const NOT_REPEATED: &str = "Nothing was sent: `offset` reads on in the answer to the very same request, and there is \
    none. Leave it out to send the request.";

pub(super) struct WebFetch {
    spec: ToolSpec,
    guard: Guard,
    kept: Arc<Kept>,
}

impl WebFetch {
    pub fn new(settings: Arc<Settings>, gate: Arc<Gate>) -> Self {
        let description = "Fetch a URL (GET by default). Pages come as Markdown; `offset` reads on.";
        let properties = json!({
            "url": {"type": "string"},
            "offset": {"type": "integer"},
            "method": {"type": "string"},
            "headers": {"type": "array", "items": {"type": "string"}, "description": "Name: value"},
            "body": {"type": "string"},
        });
        let spec = spec(NAME, description, properties, &["url"]);
        Self { spec, guard: Guard { settings, gate }, kept: Arc::default() }
    }
}

#[derive(Deserialize)]
struct Arguments {
    url: String,
    offset: Option<usize>,
    method: Option<String>,
    headers: Option<Headers>,
    body: Option<Value>,
}

/// The schema asks for a list, which every vendor's schema dialect can say. Models write objects too.
#[derive(Deserialize)]
#[serde(untagged)]
enum Headers {
    Lines(Vec<String>),
    Object(BTreeMap<String, String>),
}

#[derive(Clone, PartialEq)]
struct Request {
    method: Method,
    url: Url,
    headers: header::HeaderMap,
    body: Option<String>,
}

impl Tool for WebFetch {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn prepare(&self, arguments: &Value, _: &ToolExecutionContext) -> Result<Prepared, ToolError> {
        let arguments: Arguments = parse_arguments(arguments)?;
        let offset = arguments.offset.unwrap_or(0);
        let request = Request::new(arguments).map_err(ToolError::Failed)?;
        self.guard.check_written(&request.url)?;
        let verb = if request.method == Method::GET { "fetch" } else { request.method.as_str() };
        let (guard, kept) = (self.guard.clone(), self.kept.clone());
        Ok(Prepared::new(format!("{verb} {}", request.url), request.access(), move |call| async move {
            if offset > 0
                && let Some(page) = kept.find(&request)
            {
                return page.piece(offset);
            }
            if offset > 0 && !request.method.is_safe() {
                return Err(ToolError::Failed(NOT_REPEATED.into()));
            }
            let page = Arc::new(fetch(request.clone(), &guard, &call).await?);
            kept.replace(request, page.clone());
            page.piece(offset)
        }))
    }
}

impl Request {
    fn new(arguments: Arguments) -> Result<Self, String> {
        let written = arguments.url.trim();
        let url = if written.contains("://") { Url::parse(written) } else { Url::parse(&format!("https://{written}")) };
        let url = url.map_err(|error| format!("`{written}` is not a URL: {error}."))?;
        let method = arguments.method.filter(|method| !method.is_empty()).unwrap_or("GET".into()).to_uppercase();
        let method: Method = method.parse().map_err(|_| format!("`{method}` is not an HTTP method."))?;
        let lines = match arguments.headers {
            Some(Headers::Object(object)) => object.iter().map(|(name, value)| format!("{name}: {value}")).collect(),
            Some(Headers::Lines(lines)) => lines,
            None => Vec::new(),
        };
        let mut headers = header::HeaderMap::new();
        for line in lines {
            let parsed = line.split_once(':').and_then(|(name, value)| {
                Some((name.trim().parse::<header::HeaderName>().ok()?, value.trim().parse().ok()?))
            });
            let (name, value) = parsed.ok_or_else(|| format!("{line:?} is not a header. Write `Name: value`."))?;
            if RESERVED_HEADERS.contains(&name.as_str()) {
                return Err(format!("The header `{name}` cannot be set. Use `url` and `method`."));
            }
            headers.append(name, value);
        }
        let body = arguments.body.map(|body| body.as_str().map_or_else(|| body.to_string(), str::to_owned));
        let body = body.filter(|body| !body.is_empty());
        if body.is_some() && matches!(method, Method::GET | Method::HEAD) {
            return Err(format!("A {method} request has no body. Give a `method` such as POST."));
        }
        Ok(Self { method, url, headers, body })
    }

    fn access(&self) -> Access {
        Access::Fetch { method: self.method.to_string(), url: self.url.clone() }
    }

    async fn send(&self, guard: &Guard) -> Result<Response, ToolError> {
        let host = self.url.host_str().unwrap_or_default();
        let addresses = guard.resolve(&self.url).await?;
        // Even when there are none: a name that was left to a proxy, and that `NO_PROXY` exempts, must lead nowhere.
        let builder = client(&guard.settings)?.resolve_to_addrs(host, &addresses);
        let mut request = (builder.build().map_err(|error| request_failed(host, &error))?)
            .request(self.method.clone(), self.url.clone())
            .header(header::ACCEPT, "text/markdown, text/html;q=0.9, */*;q=0.8");
        if let Some(body) = &self.body {
            if serde_json::from_str::<Value>(body).is_ok() {
                request = request.header(header::CONTENT_TYPE, "application/json");
            }
            request = request.body(body.clone());
        }
        request.headers(self.headers.clone()).send().await.map_err(|error| request_failed(host, &error))
    }

    /// Changes the request as browsers do.
    fn redirect(&mut self, status: StatusCode, url: Url) {
        let becomes_get = match status {
            StatusCode::SEE_OTHER => self.method != Method::HEAD,
            StatusCode::MOVED_PERMANENTLY | StatusCode::FOUND => self.method == Method::POST,
            _ => false,
        };
        if becomes_get {
            (self.method, self.body) = (Method::GET, None);
        }
        if url.origin() != self.url.origin() {
            self.headers.clear();
        }
        self.url = url;
    }
}

/// The turn's latest long pages. To read on by asking again would repeat a POST, and a page can change between pieces.
#[derive(Default)]
struct Kept(Mutex<VecDeque<(Request, Arc<Page>)>>);

impl Kept {
    fn find(&self, request: &Request) -> Option<Arc<Page>> {
        self.0.lock().iter().find(|(own, _)| own == request).map(|(_, page)| page.clone())
    }

    fn replace(&self, request: Request, page: Arc<Page>) {
        let mut pages = self.0.lock();
        pages.retain(|(own, _)| *own != request);
        if page.has_several_pieces() {
            pages.push_front((request, page));
            pages.truncate(KEPT_PAGES);
        }
    }
}

async fn fetch(mut request: Request, guard: &Guard, call: &Call) -> Result<Page, ToolError> {
    for _ in 0..=MAX_REDIRECTS {
        let mut response = request.send(guard).await?;
        let status = response.status();
        let header = |name| response.headers().get(name).map(|value| String::from_utf8_lossy(value.as_bytes()));
        let Some(location) = header(header::LOCATION).filter(|_| status.is_redirection()) else {
            let media_type = header(header::CONTENT_TYPE).and_then(|value| value.parse().ok());
            let host = request.url.host_str().unwrap_or_default();
            let body = download(&mut response).await.map_err(|error| request_failed(host, &error))?;
            let download = Download { url: request.url, status, media_type, body };
            let page = tokio::task::spawn_blocking(|| download.into_page()).await;
            return page.map_err(|error| ToolError::Failed(format!("The page could not be read: {error}.")))?;
        };
        let next = request.url.join(&location).map_err(|error| {
            ToolError::Failed(format!("{} redirects to {location:?}, which is not a URL: {error}.", request.url))
        })?;
        request.redirect(status, next);
        let explain = |error| match error {
            ToolError::Refused { summary, message } => {
                ToolError::Refused { summary, message: format!("The page redirects to {}. {message}", request.url) }
            }
            other => other,
        };
        guard.check_written(&request.url).map_err(explain)?;
        guard.gate.admit(NAME, &request.access(), call.host.as_ref()).await.map_err(explain)?;
    }
    Err(ToolError::Failed(format!("Gave up after {MAX_REDIRECTS} redirects, at {}.", request.url)))
}
