//! The tools that reach the web: `web_fetch` and `web_search`.

mod address;
mod fetch;
mod html;
pub mod image;
mod page;
mod rehearsal;
mod search;

use std::{sync::Arc, time::Duration};

use super::{Tool, ToolError, registry::Gate};
use crate::config::{self, Body, Settings};

/// For one request, from connecting to the last byte.
const TIME_LIMIT: Duration = Duration::from_secs(30);
const MAX_DOWNLOAD_BYTES: usize = 5 << 20;

/// `web_fetch`, and `web_search` if a service is set.
pub fn tools(settings: &Settings, gate: Arc<Gate>) -> Vec<Arc<dyn Tool>> {
    let settings = Arc::new(settings.clone());
    let mut tools: Vec<Arc<dyn Tool>> = vec![Arc::new(fetch::WebFetch::new(settings.clone(), gate))];
    if let Some(service) = settings.web.search {
        tools.push(Arc::new(search::WebSearchTool::new(service, settings)));
    }
    tools
}

/// Follows no redirect: each must be judged, and none may carry a key to another host.
fn client(settings: &Settings) -> Result<reqwest::ClientBuilder, ToolError> {
    let builder = config::http_client(settings).map_err(|error| ToolError::Failed(error.to_string()))?;
    Ok(builder.redirect(reqwest::redirect::Policy::none()).timeout(TIME_LIMIT))
}

async fn download(response: &mut reqwest::Response) -> reqwest::Result<Body> {
    let mut body = Body::default();
    body.read(response, MAX_DOWNLOAD_BYTES).await?;
    Ok(body)
}

fn request_failed(host: &str, error: &reqwest::Error) -> ToolError {
    if error.is_timeout() {
        return ToolError::Failed(format!("{host} did not answer within {} seconds.", TIME_LIMIT.as_secs()));
    }
    ToolError::Failed(format!("The request to {host} failed: {}.", config::root_cause(error)))
}
