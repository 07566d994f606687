//! Asks a server which models it has, and what they can do.

use std::time::Duration;

use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};

use super::{
    endpoint::Endpoint,
    fault::{Fault, Kind},
    profile::{Profile, Thinking},
    wire::Format,
};
use crate::config::Body;

const NEARBY_LIMIT: Duration = Duration::from_secs(3);
const REMOTE_LIMIT: Duration = Duration::from_secs(10);
const MOST_BYTES: usize = 16 << 20;
/// Where each kind of server lists the size of a model's window.
const WINDOW_FIELDS: &[&str] = &[
    "/max_input_tokens",
    "/inputTokenLimit",
    "/context_length",
    "/context_window",
    "/max_context_length",
    "/max_model_len",
    "/meta/n_ctx",
];

pub(super) struct Listed {
    pub id: String,
    pub window: Option<u64>,
    /// US dollars for a million tokens in, and out.
    pub price: Option<(f64, f64)>,
    /// Ollama passes this model's requests on to its cloud.
    is_remote: bool,
}

async fn fetch(endpoint: &Endpoint, request: RequestBuilder) -> Result<Value, Fault> {
    let limit = if endpoint.is_nearby() { NEARBY_LIMIT } else { REMOTE_LIMIT };
    let mut response = request.timeout(limit).send().await.map_err(Fault::of_transport)?;
    if !response.status().is_success() {
        return Err(Fault::of_response(response).await);
    }
    let mut body = Body::default();
    body.read(&mut response, MOST_BYTES).await.map_err(Fault::of_transport)?;
    if body.is_cut {
        return Err(Fault::too_large("a list of models", MOST_BYTES));
    }
    serde_json::from_slice(&body.bytes).map_err(|_| Fault::new(Kind::WrongEndpoint, "its answer is not JSON"))
}

pub(super) async fn models(endpoint: &Endpoint) -> Result<Vec<Listed>, Fault> {
    let format = endpoint.provider.preset.format;
    let body = fetch(endpoint, endpoint.request(Method::GET, format.api().models_path)).await?;
    let (list, name) =
        if matches!(format, Format::Gemini | Format::Ollama) { ("models", "name") } else { ("data", "id") };
    // Other programs use these ports too, and LM Studio answers Ollama's paths with a 200 and an error.
    let entries =
        body[list].as_array().ok_or_else(|| Fault::new(Kind::WrongEndpoint, "its answer is not a list of models"))?;
    let listed = entries.iter().filter_map(|entry| {
        let id = entry[name].as_str().filter(|id| !id.contains("embed"))?;
        let rate = |side: &str| entry["pricing"][side].as_str()?.parse::<f64>().ok().filter(|rate| *rate >= 0.0);
        Some(Listed {
            id: id.strip_prefix("models/").filter(|_| format == Format::Gemini).unwrap_or(id).to_owned(),
            window: WINDOW_FIELDS.iter().find_map(|field| entry.pointer(field)?.as_u64()).filter(|window| *window > 0),
            price: rate("prompt").zip(rate("completion")).map(|(input, output)| (input * 1e6, output * 1e6)),
            is_remote: entry["remote_host"].is_string(),
        })
    });
    Ok(listed.collect())
}

/// The model to use when the user named none: one made for code if there is any, and none that leaves the machine.
pub(super) fn best(listed: Vec<Listed>) -> Option<Listed> {
    listed.into_iter().filter(|model| !model.is_remote).min_by_key(|model| {
        let id = model.id.to_lowercase();
        !["code", "devstral"].iter().any(|word| id.contains(word))
    })
}

/// Asks a server that would cut a long prompt silently what the model can take. Without an answer, nothing changes.
pub(super) async fn probe(endpoint: &Endpoint, profile: &mut Profile) {
    let window = if endpoint.provider.preset.format == Format::Ollama {
        let request = endpoint.request(Method::POST, "api/show").json(&json!({"model": profile.served_as}));
        let Ok(shown) = fetch(endpoint, request).await else { return };
        if let Some(capabilities) = shown["capabilities"].as_array() {
            let can = |what| capabilities.iter().any(|capability| capability == what);
            profile.info.tools = endpoint.provider.own.tools.unwrap_or(can("tools"));
            profile.traits.images = can("vision");
            profile.traits.thinking = if can("thinking") { Thinking::Levels } else { Thinking::Never };
        }
        // Ollama gives no model more than it was trained for, whatever a request asks.
        let facts = &shown["model_info"];
        facts["general.architecture"].as_str().and_then(|family| facts[format!("{family}.context_length")].as_u64())
    } else {
        let Ok(body) = fetch(endpoint, endpoint.request(Method::GET, "../api/v1/models")).await else { return };
        let models = body["models"].as_array().into_iter().flatten();
        let mut loaded = models.flat_map(|model| model["loaded_instances"].as_array().into_iter().flatten());
        loaded
            .find(|instance| instance["id"] == profile.served_as)
            .and_then(|own| own["config"]["context_length"].as_u64())
    };
    if let Some(window) = window.filter(|window| *window > 0) {
        profile.limit_window(window);
    }
}
