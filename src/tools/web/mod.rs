//! The tools that reach the web: `web_fetch` and `web_search`.

mod address;
mod fetch;
pub mod image;
mod page;
mod search;

use std::{error::Error, sync::Arc, time::Duration};

use super::{Call, Tool, ToolError, registry::Gate};
use crate::config::{self, Settings};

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

/// The body as far as the limit, and whether there was more.
async fn download(response: &mut reqwest::Response) -> reqwest::Result<(Vec<u8>, bool)> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        body.extend_from_slice(&chunk);
        if body.len() > MAX_DOWNLOAD_BYTES {
            body.truncate(MAX_DOWNLOAD_BYTES);
            return Ok((body, true));
        }
    }
    Ok((body, false))
}

/// reqwest's own message only says that a request failed; the cause is at the end of its chain.
fn request_failed(host: &str, error: &reqwest::Error) -> ToolError {
    if error.is_timeout() {
        return ToolError::Failed(format!("{host} did not answer within {} seconds.", TIME_LIMIT.as_secs()));
    }
    let cause = std::iter::successors(Some(error as &dyn Error), |&error| error.source()).last().unwrap_or(error);
    ToolError::Failed(format!("The request to {host} failed: {cause}."))
}

async fn until_interrupted<T>(call: &Call, work: impl Future<Output = Result<T, ToolError>>) -> Result<T, ToolError> {
    call.host.cancellation().run_until_cancelled(work).await.unwrap_or(Err(ToolError::Interrupted))
}
