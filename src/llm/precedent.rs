//! The last request to a model, kept because the next one nearly always starts with the same bytes.
//!
//! Servers keep no state, so each request holds the whole conversation. Encoding only what is new keeps a request's
//! cost from growing with it.

use std::sync::Arc;

use bytes::Bytes;

use super::{
    Request,
    history::Fingerprint,
    profile::Profile,
    wire::{Body, Outgoing, Wire},
};
use crate::protocol::{Message, ToolSpec};

pub(super) struct Precedent {
    /// Of the prompt and the tools.
    pub fingerprint: Fingerprint,
    profile: Arc<Profile>,
    system: String,
    tools: Vec<ToolSpec>,
    cache_key: String,
    messages: Vec<Arc<Message>>,
    body: Bytes,
    /// How much of the body a longer conversation's would repeat.
    settled_turns: usize,
    settled_bytes: usize,
}

impl Precedent {
    /// One that has nothing to repeat yet.
    pub fn new(request: &Request<'_>, profile: &Arc<Profile>) -> Self {
        Self {
            fingerprint: Fingerprint::of_prompt(request),
            profile: profile.clone(),
            system: request.system.to_owned(),
            tools: request.tools.to_vec(),
            cache_key: request.cache_key.to_owned(),
            messages: Vec::new(),
            body: Bytes::new(),
            settled_turns: 0,
            settled_bytes: 0,
        }
    }

    /// Whether the request differs only by more messages, and by what a body has after its messages.
    pub fn leads_to(&self, request: &Request<'_>, profile: &Arc<Profile>) -> bool {
        Arc::ptr_eq(&self.profile, profile)
            && (&*self.cache_key, &*self.system, &*self.tools) == (request.cache_key, request.system, request.tools)
            && self.messages.len() <= request.messages.len()
            && self.messages.iter().zip(request.messages).all(|(old, new)| Arc::ptr_eq(old, new))
    }

    /// The body of a request that this leads to, which takes its place.
    pub fn encode(
        &mut self,
        wire: &dyn Wire,
        request: &Outgoing<'_>,
        messages: &[Arc<Message>],
    ) -> serde_json::Result<Bytes> {
        // This copies only if the last request is still being sent.
        let mut bytes = Vec::from(std::mem::take(&mut self.body));
        bytes.truncate(self.settled_bytes);
        let mut body = if bytes.is_empty() { wire.start(request)? } else { Body::resume(bytes) };
        let settled = request.settled_turns();
        (self.settled_turns..settled).try_for_each(|position| wire.add_turn(request, position, &mut body))?;
        (self.settled_turns, self.settled_bytes) = (settled, body.size());
        (settled..request.turns.len()).try_for_each(|position| wire.add_turn(request, position, &mut body))?;
        self.body = body.finish(&wire.options(request))?.into();
        self.messages.extend_from_slice(&messages[self.messages.len()..]);
        Ok(self.body.clone())
    }
}
