//! A conversation as Markdown: for export, for a run in a fresh context, and for the model that summarises it.

use std::{fmt::Write, sync::Arc};

use super::text;
use crate::protocol::{Message, Part, Role};

/// Notes, arguments and tool output are each cut to `detail` bytes. Reasoning is left out.
pub fn render(messages: &[Arc<Message>], detail: usize) -> String {
    let mut out = String::new();
    for message in messages {
        let speaker = if message.role == Role::User { "User" } else { "Assistant" };
        for part in &message.parts {
            let _ = match part {
                Part::Text { text, .. } if !text.trim().is_empty() => {
                    write!(out, "## {speaker}\n\n{}\n\n", text.trim())
                }
                Part::Note { text, label } => {
                    write!(
                        out,
                        "**{}**\n\n{}\n\n",
                        label.as_deref().unwrap_or("Note"),
                        fenced(&text::clip(text, detail))
                    )
                }
                Part::ToolCall(call) => {
                    write!(
                        out,
                        "**Call of {}**\n\n{}\n\n",
                        call.name,
                        fenced(&text::clip(&call.arguments.to_string(), detail))
                    )
                }
                Part::ToolResult(result) => {
                    write!(out, "**Result**\n\n{}\n\n", fenced(&text::clip(&result.content, detail)))
                }
                Part::Image(_) => write!(out, "(an image)\n\n"),
                Part::Text { .. } | Part::Reasoning { .. } => Ok(()),
            };
        }
    }
    out
}

/// A code block that the text cannot close.
pub fn fenced(text: &str) -> String {
    let fence = "`".repeat(longest_backticks(text).max(2) + 1);
    format!("{fence}\n{}\n{fence}", text.trim_end())
}

pub fn longest_backticks(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}
