//! From the bytes of a response to a reply, however they are split and wherever they stop.

use super::{
    Completion, Delta,
    fault::{Fault, Kind},
    reply::Reply,
    request::OnDelta,
    wire::{Api, Decoder, Format, Frames, Surrogates},
};
use crate::protocol::ToolSpec;

/// A reply of 64,000 tokens, each in an event of its own, comes to about a tenth of this.
const MOST_BYTES: usize = 256 << 20;

pub(super) struct Reading<'a, 'd> {
    frames: Frames,
    received: usize,
    events: Events<'a, 'd>,
}

/// Where the events go that `frames` cuts out.
struct Events<'a, 'd> {
    surrogates: Surrogates,
    decoder: Box<dyn Decoder>,
    reply: Reply<'a, 'd>,
}

impl Events<'_, '_> {
    fn take(&mut self, event: &str) -> Result<(), Fault> {
        if !self.reply.ended {
            self.decoder.decode(&self.surrogates.mend(event), &mut self.reply)?;
        }
        self.reply.check_size()
    }
}

impl<'a, 'd> Reading<'a, 'd> {
    /// `prefix` is the fingerprint of the request's history.
    pub fn new(api: &Api, prefix: u64, on_delta: &'a mut OnDelta<'d>) -> Self {
        let (decoder, reply) = (api.wire.decoder(prefix), Reply::new(on_delta));
        let events = Events { surrogates: Surrogates::default(), decoder, reply };
        Self { frames: Frames::new(api.framing), received: 0, events }
    }

    pub fn push(&mut self, chunk: &[u8]) -> Result<(), Fault> {
        self.received += chunk.len();
        if self.received > MOST_BYTES {
            return Err(Fault::too_large("a response", MOST_BYTES));
        }
        self.frames.push(chunk, &mut |event| self.events.take(event))
    }

    /// The format's last event has come, so there is no need to wait for the connection to close.
    pub fn has_ended(&self) -> bool {
        self.events.reply.ended
    }

    /// `lost` is what became of the connection, if it did not close cleanly.
    pub fn finish(mut self, lost: Option<Fault>, author: &str, tools: &[ToolSpec]) -> Result<Completion, Fault> {
        let cut = match self.frames.finish(&mut |event| self.events.take(event)) {
            Err(fault) if fault.kind != Kind::Broken && !self.has_ended() => return Err(lost.unwrap_or(fault)),
            rest => lost.or(rest.err()),
        };
        let Events { mut decoder, mut reply, .. } = self.events;
        // Only the usage and the end mark follow the reason for stopping, so a reply that has it is whole. Some servers
        // give no reason, and only the mark.
        let is_whole = reply.stop.is_some() || (reply.ended && !reply.is_empty());
        if !is_whole {
            return Err(cut.unwrap_or_else(|| Fault::new(Kind::Broken, "the reply broke off before its end")));
        }
        decoder.finish(&mut reply);
        reply.finish(author, tools)
    }
}

/// Reads a recorded response as a model's own is read. `is_lost` says that its connection broke after the last chunk.
pub fn decode_reply(
    format: Format,
    chunks: &[&[u8]],
    is_lost: bool,
    tools: &[ToolSpec],
    on_delta: &mut (dyn FnMut(Delta<'_>) + Send),
) -> Result<Completion, String> {
    let mut reading = Reading::new(&format.api(), 0, on_delta);
    for chunk in chunks {
        if !reading.has_ended() {
            reading.push(chunk).map_err(|fault| fault.message)?;
        }
    }
    let lost = is_lost.then(|| Fault::new(Kind::Broken, "the connection was lost"));
    reading.finish(lost, "recording", tools).map_err(|fault| fault.message)
}
