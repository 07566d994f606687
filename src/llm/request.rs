//! What goes to a model and what comes back, in no vendor's terms.

use std::{sync::Arc, time::Duration};

use serde_json::Value;

use crate::protocol::{Effort, Message, Part, ToolSpec, Usage};

#[derive(Debug, Clone, Copy, Default)]
pub struct Request<'a> {
    pub system: &'a str,
    pub messages: &'a [Arc<Message>],
    pub tools: &'a [ToolSpec],
    pub effort: Option<Effort>,
    /// Forces the reply to be JSON of this shape, where the server can.
    pub schema: Option<&'a Value>,
    /// The same for all requests of a conversation, so that they reach the same cache.
    pub cache_key: &'a str,
    /// An estimate of the whole prompt. The output limit shrinks to fit beside it.
    pub prompt_tokens: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Delta<'a> {
    Text(&'a str),
    Reasoning(&'a str),
    /// A call of this tool has begun.
    Call(&'a str),
    /// The request will be sent again after `wait`. All earlier deltas are void.
    Retry {
        attempt: u32,
        wait: Duration,
        reason: &'a str,
    },
}

pub(super) type OnDelta<'a> = dyn FnMut(Delta<'_>) + Send + 'a;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Stop {
    /// The model finished, with or without calls.
    End,
    /// It ran into the output limit or the context window.
    Length,
    Refusal(String),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Completion {
    pub message: Message,
    /// All zero if the server gave no counts.
    pub usage: Usage,
    pub stop: Stop,
}

/// About what vendors charge for an image that they have scaled down.
const IMAGE_TOKENS: u64 = 1500;
/// Role markers and the like.
const PART_TOKENS: u64 = 4;

/// A rough count that needs no tokenizer, and errs on the high side for prose.
pub fn estimate_tokens(message: &Message) -> u64 {
    let tokens = |bytes: usize| (bytes as u64 * 2).div_ceil(7);
    let of_part = |part: &Part| match part {
        Part::Text { text, .. } | Part::Note { text, .. } | Part::Reasoning { text, .. } => tokens(text.len()),
        Part::Image(_) => IMAGE_TOKENS,
        Part::ToolCall(call) => tokens(call.name.len() + json_length(&call.arguments)),
        Part::ToolResult(result) => tokens(result.content.len()) + IMAGE_TOKENS * result.images.len() as u64,
    };
    message.parts.iter().map(|part| PART_TOKENS + of_part(part)).sum()
}

fn json_length(value: &Value) -> usize {
    match value {
        Value::String(text) => text.len() + 2,
        Value::Array(items) => items.iter().map(|item| json_length(item) + 1).sum(),
        Value::Object(fields) => fields.iter().map(|(name, field)| name.len() + 4 + json_length(field)).sum(),
        _ => 4,
    }
}
