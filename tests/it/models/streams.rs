//! Made-up replies in each format.

use serde_json::{Value, json};

use super::{rules::Format, server::Answer};

pub fn events(events: impl IntoIterator<Item = Value>) -> String {
    events.into_iter().map(|event| format!("data: {event}\n\n")).collect()
}

/// A Chat Completions stream of these deltas.
pub fn chat(deltas: impl IntoIterator<Item = Value>, finish: &str) -> Answer {
    let chunks = deltas.into_iter().map(|delta| json!({"choices": [{"delta": delta}]}));
    let last = json!({"choices": [{"delta": {}, "finish_reason": finish}]});
    Answer::ok(events(chunks.chain([last])) + "data: [DONE]\n\n")
}

/// An Anthropic stream of whole blocks.
pub fn anthropic(blocks: &[Value], stop: &str) -> Answer {
    let blocks = blocks.iter().enumerate().flat_map(|(index, block)| {
        [
            json!({"type": "content_block_start", "index": index, "content_block": block}),
            json!({"type": "content_block_stop", "index": index}),
        ]
    });
    let end = [json!({"type": "message_delta", "delta": {"stop_reason": stop}}), json!({"type": "message_stop"})];
    Answer::ok(events(blocks.chain(end)))
}

/// The events of a plain answer: those that carry its text, and those that end it.
pub fn halves(format: Format, text: &str) -> [String; 2] {
    let (start, end) = match format {
        Format::Anthropic => (
            json!({"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": text}}),
            json!({"type": "message_delta", "delta": {"stop_reason": "end_turn"}}),
        ),
        Format::Responses => {
            (json!({"type": "response.output_text.delta", "delta": text}), json!({"type": "response.completed"}))
        }
        Format::Chat => {
            (json!({"choices": [{"delta": {"content": text}}]}), json!({"choices": [{"finish_reason": "stop"}]}))
        }
        Format::Gemini => (
            json!({"candidates": [{"content": {"parts": [{"text": text}]}}]}),
            json!({"candidates": [{"finishReason": "STOP"}]}),
        ),
        Format::Ollama => {
            return [json!({"message": {"content": text}}), json!({"done": true})].map(|line| format!("{line}\n"));
        }
    };
    [events([start]), events([end])]
}

pub fn says(format: Format, text: &str) -> Answer {
    Answer::ok(halves(format, text).concat())
}
