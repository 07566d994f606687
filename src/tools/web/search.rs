//! The `web_search` tool, on SearXNG, Brave or Tavily.

use std::sync::Arc;

use reqwest::{StatusCode, header};
use serde::Deserialize;
use serde_json::{Value, json};
use url::Url;

use super::{MAX_DOWNLOAD_BYTES, client, download, html::markdown, request_failed};
use crate::{
    config::{Settings, WebSearch},
    protocol::{ToolSpec, text::count},
    safety::{Access, ToolExecutionContext},
    tools::{Output, Prepared, Tool, ToolError, parse_arguments, spec},
};

const RESULTS: usize = 8;
const EXCERPT_BYTES: usize = 600;
const EXCERPT_HTML_BYTES: usize = 4 * EXCERPT_BYTES;

/// What differs between the services, apart from the request itself. Places in a reply are JSON pointers.
struct Service {
    name: &'static str,
    address: Option<&'static str>,
    path: &'static str,
    key_variables: &'static [&'static str],
    results: &'static str,
    excerpt: &'static str,
    excerpt_is_html: bool,
    error: &'static str,
}

fn service(kind: WebSearch) -> Service {
    match kind {
        WebSearch::Searxng => Service {
            name: "SearXNG",
            address: None,
            path: "/search",
            key_variables: &[],
            results: "/results",
            excerpt: "content",
            excerpt_is_html: false,
            error: "/error",
        },
        WebSearch::Brave => Service {
            name: "Brave",
            address: Some("https://api.search.brave.com"),
            path: "/res/v1/web/search",
            key_variables: &["BRAVE_API_KEY", "BRAVE_SEARCH_API_KEY"],
            results: "/web/results",
            excerpt: "description",
            excerpt_is_html: true,
            error: "/error/detail",
        },
        WebSearch::Tavily => Service {
            name: "Tavily",
            address: Some("https://api.tavily.com"),
            path: "/search",
            key_variables: &["TAVILY_API_KEY"],
            results: "/results",
            excerpt: "content",
            excerpt_is_html: false,
            error: "/detail/error",
        },
    }
}

pub(super) struct WebSearchTool {
    spec: ToolSpec,
    kind: WebSearch,
    settings: Arc<Settings>,
}

impl WebSearchTool {
    pub fn new(kind: WebSearch, settings: Arc<Settings>) -> Self {
        let description = "Search the web. Gives titles, URLs and excerpts.";
        let spec = spec("web_search", description, json!({"query": {"type": "string"}}), &["query"]);
        Self { spec, kind, settings }
    }
}

#[derive(Deserialize)]
struct Arguments {
    query: String,
}

impl Tool for WebSearchTool {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn prepare(&self, arguments: &Value, _: &ToolExecutionContext) -> Result<Prepared, ToolError> {
        let Arguments { query } = parse_arguments(arguments)?;
        if query.trim().is_empty() {
            return Err(ToolError::Failed("The query is empty. Give some words to search for.".into()));
        }
        let (kind, settings) = (self.kind, self.settings.clone());
        Ok(Prepared::new(format!("search {query}"), Access::Search, move |_| async move {
            search(kind, &settings, &query).await
        }))
    }
}

async fn search(kind: WebSearch, settings: &Settings, query: &str) -> Result<Output, ToolError> {
    let service = service(kind);
    let url = service.endpoint(settings).map_err(ToolError::Failed)?;
    let failed = |error: reqwest::Error| request_failed(service.name, &error.without_url());
    let client = client(settings)?.build().map_err(failed)?;
    let request = match kind {
        WebSearch::Searxng => client.get(url).query(&[("q", query), ("format", "json")]),
        WebSearch::Brave => (client.get(url).query(&[("q", query), ("count", &RESULTS.to_string())]))
            .header("X-Subscription-Token", service.key()?),
        WebSearch::Tavily => {
            client.post(url).bearer_auth(service.key()?).json(&json!({"query": query, "max_results": RESULTS}))
        }
    };
    let mut response = request.header(header::ACCEPT, "application/json").send().await.map_err(failed)?;
    let body = download(&mut response).await.map_err(failed)?;
    if body.is_cut {
        return Err(ToolError::Failed(format!("{} sent over {} MiB.", service.name, MAX_DOWNLOAD_BYTES >> 20)));
    }
    let reply: Value = serde_json::from_slice(&body.bytes).unwrap_or_default();
    if response.status().is_success() && reply.is_object() {
        return service.results(&reply);
    }
    let advice = match response.status() {
        StatusCode::FORBIDDEN if kind == WebSearch::Searxng => {
            "The user must add `json` to `search.formats` in the instance's settings.yml."
        }
        StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => "The user must check the key.",
        StatusCode::TOO_MANY_REQUESTS => "Wait before the next search.",
        status if status.as_u16() < 400 || status == StatusCode::NOT_FOUND => {
            "That is not a search result. The user must check `web.search_url`."
        }
        _ => "",
    };
    let detail = reply.pointer(service.error).and_then(Value::as_str).map(|text| format!(" ({})", excerpt(text)));
    let message =
        format!("{} answered {}{}. {advice}", service.name, response.status().as_u16(), detail.unwrap_or_default());
    Err(ToolError::Failed(message.trim_end().to_owned()))
}

impl Service {
    /// `web.search_url` may be the service's root or the whole endpoint.
    fn endpoint(&self, settings: &Settings) -> Result<Url, String> {
        let address = settings.web.search_url.as_deref().or(self.address);
        let address = address.ok_or_else(|| format!("{} needs `web.search_url` in the settings.", self.name))?;
        let mut url = Url::parse(address).map_err(|error| format!("`web.search_url` is not a URL: {error}."))?;
        let root = url.path().trim_end_matches('/').trim_end_matches(self.path).to_owned();
        url.set_path(&(root + self.path));
        Ok(url)
    }

    fn key(&self) -> Result<String, ToolError> {
        let mut keys = self.key_variables.iter().filter_map(|name| std::env::var(name).ok());
        keys.find(|key| !key.trim().is_empty()).map(|key| key.trim().to_owned()).ok_or_else(|| {
            ToolError::Failed(format!(
                "{} needs a key. The user must set {}.",
                self.name,
                self.key_variables.join(" or ")
            ))
        })
    }

    fn results(&self, reply: &Value) -> Result<Output, ToolError> {
        let results = reply.pointer(self.results).and_then(Value::as_array).map_or(&[][..], Vec::as_slice);
        let describe = |(number, result): (usize, &Value)| {
            let field = |name| result[name].as_str().unwrap_or_default();
            let text = field(self.excerpt);
            let text = &text[..text.floor_char_boundary(EXCERPT_HTML_BYTES)];
            let text = if self.excerpt_is_html { markdown(text).unwrap_or_default() } else { text.to_owned() };
            format!("{}. {}\n{}\n{}", number + 1, excerpt(field("title")), field("url"), excerpt(&text))
        };
        let listed: Vec<String> = results.iter().take(RESULTS).enumerate().map(describe).collect();
        // SearXNG answers 200 even when every engine behind it has failed.
        let silent = &reply["unresponsive_engines"];
        if listed.is_empty() && silent.as_array().is_some_and(|engines| !engines.is_empty()) {
            return Err(ToolError::Failed(format!(
                "No results, and these engines failed: {}",
                excerpt(&silent.to_string())
            )));
        }
        let content = if listed.is_empty() { "No results.".into() } else { listed.join("\n\n") };
        Ok(Output::new(content, count(listed.len(), "result")))
    }
}

fn excerpt(text: &str) -> String {
    text[..text.floor_char_boundary(EXCERPT_BYTES)].split_whitespace().collect::<Vec<_>>().join(" ")
}
