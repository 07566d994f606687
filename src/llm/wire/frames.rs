//! Cuts a response's bytes into events, however they are split on the way.
//!
//! A parser for the SSE standard, such as sse-stream, drops two things that model servers send: a last event with no
//! blank line after it, and a plain JSON body where events were expected, which is how some report an error or answer
//! without streaming. Nor does it read Ollama's lines.

use std::borrow::Cow;

use crate::llm::fault::{Fault, Kind};

/// No event of a real reply comes near this.
const MOST_BYTES: usize = 32 << 20;
const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";
const FIELDS: [&str; 5] = ["data", "event", "id", "retry", "error"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::llm) enum Framing {
    /// Server-sent events. Only their data matters: every format repeats the event's name in it.
    Events,
    /// One JSON value a line.
    Lines,
}

type OnEvent<'a> = dyn FnMut(&str) -> Result<(), Fault> + 'a;

pub(in crate::llm) struct Frames {
    framing: Framing,
    /// The start of a line whose end has not come.
    line: Vec<u8>,
    after_return: bool,
    data: String,
    /// Lines that are no part of the framing.
    stray: String,
    has_events: bool,
}

impl Frames {
    pub fn new(framing: Framing) -> Self {
        Self {
            framing,
            line: Vec::new(),
            after_return: false,
            data: String::new(),
            stray: String::new(),
            has_events: false,
        }
    }

    pub fn push(&mut self, mut bytes: &[u8], on_event: &mut OnEvent<'_>) -> Result<(), Fault> {
        while let Some(&first) = bytes.first() {
            if std::mem::take(&mut self.after_return) && first == b'\n' {
                bytes = &bytes[1..];
                continue;
            }
            let Some(end) = memchr::memchr2(b'\n', b'\r', bytes) else {
                self.line.extend_from_slice(bytes);
                break;
            };
            self.after_return = bytes[end] == b'\r';
            let line = if self.line.is_empty() {
                Cow::Borrowed(&bytes[..end])
            } else {
                self.line.extend_from_slice(&bytes[..end]);
                Cow::Owned(std::mem::take(&mut self.line))
            };
            self.take_line(&line, on_event)?;
            bytes = &bytes[end + 1..];
        }
        if self.line.len() + self.data.len() + self.stray.len() > MOST_BYTES {
            return Err(Fault::too_large("an event", MOST_BYTES));
        }
        Ok(())
    }

    pub fn finish(&mut self, on_event: &mut OnEvent<'_>) -> Result<(), Fault> {
        // A stream that stops inside a field's name is cut short. It is not one of another format.
        let last = self.line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&self.line);
        if FIELDS.iter().any(|field| field.as_bytes().starts_with(last)) || BYTE_ORDER_MARK.starts_with(last) {
            self.line.clear();
        }
        self.push(b"\n\n\n", on_event)?;
        match self.stray.trim() {
            "" => Ok(()),
            json if json.starts_with('{') => on_event(json),
            _ if self.has_events => Ok(()),
            _ => Err(Fault::new(Kind::WrongEndpoint, "its answer is not a stream of this provider's format")),
        }
    }

    fn take_line(&mut self, line: &[u8], on_event: &mut OnEvent<'_>) -> Result<(), Fault> {
        let line = String::from_utf8_lossy(line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(line));
        match (self.framing, line.split_once(':')) {
            (Framing::Lines, Some(_)) if line.starts_with('{') => {
                self.has_events = true;
                return on_event(&line);
            }
            (Framing::Events, Some(("data", data))) => {
                self.data.push_str(data);
                self.data.push('\n');
            }
            (Framing::Events, Some(("" | "event" | "id" | "retry", _))) => {}
            // llama.cpp has sent errors in a field of their own.
            (Framing::Events, Some(("error", error))) => return Err(super::reported(error)),
            _ if line.is_empty() => {
                let result = match self.data.trim() {
                    "" => return Ok(()),
                    data => on_event(data),
                };
                self.has_events = true;
                self.data.clear();
                return result;
            }
            _ => self.stray.push_str(&line),
        }
        Ok(())
    }
}
