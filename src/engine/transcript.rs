//! A conversation as Markdown: for export, for a run in a fresh context, and for the model that summarises it.

use std::sync::Arc;

use crate::{
    plan,
    protocol::{Message, Part, Role, text},
};

/// Notes, arguments and tool output are each cut to `detail` bytes. Reasoning is left out.
pub fn render<'a>(messages: impl IntoIterator<Item = &'a Arc<Message>>, detail: usize) -> String {
    let quoted = |label: &str, body: &str| format!("**{label}**\n\n{}\n", plan::fenced("", &text::clip(body, detail)));
    let mut out = String::new();
    for message in messages {
        let speaker = if message.role == Role::User { "User" } else { "Assistant" };
        for part in &message.parts {
            out += &match part {
                Part::Text { text, .. } if !text.trim().is_empty() => format!("## {speaker}\n\n{}\n\n", text.trim()),
                Part::Note { text, label } => quoted(label.as_deref().unwrap_or("Note"), text),
                Part::ToolCall(call) => quoted(&format!("Call of {}", call.name), &call.arguments.to_string()),
                Part::ToolResult(result) => quoted("Result", &result.content),
                Part::Image(_) => "(an image)\n\n".to_owned(),
                Part::Text { .. } | Part::Reasoning { .. } => continue,
            };
        }
    }
    out
}
