//! Has Ollama fetch a model from its library. Ollama itself resumes and verifies the download.

use std::collections::HashMap;

use reqwest::Method;
use serde_json::{Value, json};

use super::{Job, LocalError, download::Progress, server};
use crate::llm::{
    endpoint::Endpoint,
    fault::{Fault, Kind},
    wire::{Frames, Framing},
};

/// How Go reports a request that got no answer.
const UNREACHABLE: &[&str] = &["dial tcp", "no such host", "i/o timeout", "proxyconnect", "tls:", "x509:", "forbidden"];

pub(super) async fn pull(job: &Job<'_>, endpoint: &Endpoint, name: &str, insecure: bool) -> Result<(), LocalError> {
    stream(job, endpoint, name, insecure).await.map_err(|fault| {
        let (name, is_unreachable) = (name.to_owned(), fault.mentions(UNREACHABLE));
        LocalError::reported(fault.said(endpoint), &server::models_folder(job), |cause| match is_unreachable {
            true => LocalError::LibraryUnreachable { name, cause },
            false => LocalError::Download { name, cause },
        })
    })
}

async fn stream(job: &Job<'_>, endpoint: &Endpoint, name: &str, insecure: bool) -> Result<(), Fault> {
    let request = endpoint.request(Method::POST, "api/pull").json(&json!({"model": name, "insecure": insecure}));
    let mut response = request.send().await.map_err(Fault::of_transport)?;
    if !response.status().is_success() {
        return Err(Fault::of_response(response).await);
    }
    let mut progress = Progress::busy(job.guide, format!("Downloading {name}"));
    let (mut layers, mut is_done) = (HashMap::new(), false);
    let mut take = |line: &str| {
        let line: Value = serde_json::from_str(line).unwrap_or_default();
        if !line["error"].is_null() {
            return Err(Fault::of_body(&line, None));
        }
        is_done |= line["status"] == "success";
        if let (Some(digest), Some(total)) = (line["digest"].as_str(), line["total"].as_u64()) {
            layers.insert(digest.to_owned(), (line["completed"].as_u64().unwrap_or(0), total));
            let (done, total) = layers.values().fold((0, 0), |sum, layer| (sum.0 + layer.0, sum.1 + layer.1));
            progress.show(done, Some(total));
        }
        Ok(())
    };
    let mut frames = Frames::new(Framing::Lines);
    while let Some(chunk) = response.chunk().await.map_err(Fault::of_transport)? {
        frames.push(&chunk, &mut take)?;
    }
    frames.finish(&mut take)?;
    if is_done { Ok(()) } else { Err(Fault::new(Kind::Broken, "Ollama stopped before the end")) }
}
