//! One model at one provider: sends a request, streams the reply, and tries again when that can help.

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use parking_lot::Mutex;
use reqwest::{Method, Response, header::CONTENT_TYPE};

use super::{
    Completion, Delta, LlmError, ModelInfo, Request,
    endpoint::Endpoint,
    fault::{Fault, Kind},
    history::History,
    local::Server,
    precedent::Precedent,
    profile::Profile,
    reading::Reading,
    request::OnDelta,
    retry::{self, Pace, Sent},
    wire::{Api, Outgoing},
};
use crate::protocol::ToolSpec;

/// How long a remote server may say nothing. One nearby gets as long as it needs.
const SILENCE_LIMIT: Duration = Duration::from_secs(600);
/// How long to wait in the background for the end of a finished response, which frees its connection for reuse.
const DRAIN_LIMIT: Duration = Duration::from_secs(1);
/// Each remedy works once, or shrinks a number, but requests that run side by side could undo each other's.
const MOST_REMEDIES: u32 = 8;

pub struct Model {
    endpoint: Endpoint,
    api: Api,
    /// `provider/id`, as it is recorded on replies.
    author: String,
    profile: Mutex<Arc<Profile>>,
    pace: Pace,
    precedent: Mutex<Option<Precedent>>,
    /// For the `local` provider: its server runs for as long as a model needs it.
    _server: Option<Arc<Server>>,
}

impl std::fmt::Debug for Model {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(&self.author)
    }
}

impl Model {
    pub(super) fn new(endpoint: Endpoint, profile: Profile, server: Option<Arc<Server>>) -> Self {
        Self {
            api: endpoint.provider.preset.format.api(),
            author: format!("{}/{}", profile.info.provider, profile.info.id),
            endpoint,
            profile: Mutex::new(Arc::new(profile)),
            pace: Pace::default(),
            precedent: Mutex::default(),
            _server: server,
        }
    }

    /// It can change, as the server says more about the model.
    pub fn info(&self) -> ModelInfo {
        self.profile.lock().info.clone()
    }

    /// Asks for one reply. Dropping the future cancels the request.
    pub async fn complete(
        &self,
        request: Request<'_>,
        on_delta: &mut (dyn FnMut(Delta<'_>) + Send),
    ) -> Result<Completion, LlmError> {
        self.make_room(request.prompt_tokens);
        let (mut attempt, mut failures, mut remedies) = (0, 0, 0);
        loop {
            while let Some(wait) = self.pace.remaining() {
                on_delta(Delta::Retry { attempt: attempt.max(1), wait, reason: "waiting for the rate limit" });
                tokio::time::sleep(wait).await;
            }
            attempt += 1;
            let (profile, served) = (self.profile.lock().clone(), self.pace.served());
            let last = self.precedent.lock().take().filter(|last| last.leads_to(&request, &profile));
            let mut precedent = last.unwrap_or_else(|| Precedent::new(&request, &profile));
            let history = History::repair(&request, &self.author, &profile, precedent.fingerprint);
            let outgoing = Outgoing::new(&request, &history, &profile);
            let path = self.api.chat_path(&profile.served_as);
            let body = precedent.encode(self.api.wire, &outgoing, request.messages)?;
            *self.precedent.lock() = Some(precedent);
            let fault = match self.attempt(&path, body, &history, outgoing.tools, on_delta).await {
                Ok(completion) => return Ok(completion),
                Err(fault) => fault.for_prompt(request.prompt_tokens),
            };

            let sent = Sent {
                history: &history,
                output_limit: self.api.wire.output_limit(&outgoing),
                has_effort: request.effort.is_some(),
                has_schema: outgoing.schema.is_some(),
            };
            let is_adapted = self.learn(&profile, &sent, &fault, request.prompt_tokens);
            let reason = fault.said(&self.endpoint);
            if is_adapted && remedies < MOST_REMEDIES {
                remedies += 1;
                on_delta(Delta::Retry { attempt, wait: Duration::ZERO, reason: &reason });
                continue;
            }

            let is_limited = fault.kind == Kind::RateLimit;
            failures = if is_limited { self.pace.count_refusal(failures, served) } else { failures + 1 };
            let Some(wait) = retry::wait(&fault, attempt - remedies, failures) else {
                return Err(fault.explain(&self.endpoint, &profile.info.id, &path, attempt));
            };
            if is_limited {
                self.pace.close_for(wait);
            }
            let reason = if is_limited { format!("rate limited ({reason})") } else { reason };
            on_delta(Delta::Retry { attempt, wait, reason: &reason });
            tokio::time::sleep(wait).await;
        }
    }

    /// True if a request that was built from `used` would now be built better, by this fault or by another request's.
    fn learn(&self, used: &Arc<Profile>, sent: &Sent<'_>, fault: &Fault, prompt_tokens: u64) -> bool {
        let mut current = self.profile.lock();
        let is_outdated = !Arc::ptr_eq(&current, used) && fault.kind == Kind::Rejected;
        let mut changed = Profile::clone(&current);
        let is_adapted = retry::adapt(&mut changed, sent, fault, prompt_tokens);
        if changed != **current {
            *current = Arc::new(changed);
        }
        is_adapted || is_outdated
    }

    fn make_room(&self, prompt_tokens: u64) {
        let mut profile = self.profile.lock();
        if let Some(window) = profile.grown_window(prompt_tokens) {
            Arc::make_mut(&mut profile).set_window(window);
        }
    }

    async fn attempt(
        &self,
        path: &str,
        body: Bytes,
        history: &History<'_>,
        tools: &[ToolSpec],
        on_delta: &mut OnDelta<'_>,
    ) -> Result<Completion, Fault> {
        let request = self.endpoint.request(Method::POST, path).header(CONTENT_TYPE, "application/json").body(body);
        let mut turn = self.pace.take_turn();
        let response = self.patiently(request.send()).await?;
        if !response.status().is_success() {
            return Err(Fault::of_response(response).await);
        }
        let headers = response.headers().clone();
        let completion = self.read(response, history, tools, on_delta).await;
        turn.is_served = completion.is_ok();
        completion.map_err(|fault| fault.advised_by(&headers))
    }

    async fn read(
        &self,
        mut response: Response,
        history: &History<'_>,
        tools: &[ToolSpec],
        on_delta: &mut OnDelta<'_>,
    ) -> Result<Completion, Fault> {
        let mut reading = Reading::new(&self.api, history.fingerprint, on_delta);
        let lost = loop {
            match self.patiently(response.chunk()).await {
                Ok(Some(chunk)) => reading.push(&chunk)?,
                closed => break closed.err(),
            }
            if reading.has_ended() {
                tokio::spawn(tokio::time::timeout(DRAIN_LIMIT, drain(response)));
                break None;
            }
        };
        reading.finish(lost, &self.author, tools)
    }

    async fn patiently<T>(&self, step: impl Future<Output = reqwest::Result<T>>) -> Result<T, Fault> {
        let result = if self.endpoint.is_nearby() {
            step.await
        } else {
            let silent = |_| Fault::new(Kind::Broken, "the server said nothing for ten minutes");
            tokio::time::timeout(SILENCE_LIMIT, step).await.map_err(silent)?
        };
        result.map_err(Fault::of_transport)
    }
}

async fn drain(mut response: Response) {
    while let Ok(Some(_)) = response.chunk().await {}
}
