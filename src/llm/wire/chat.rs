//! Chat Completions: the request. The quirks say how each server wants it.

use std::borrow::Cow;

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::{
    Body, CacheMark, DataUrl, Decoder, FunctionTool, Outgoing, Shown, Wire, calls_of, chat_stream::Stream, joined,
    present, reasoning_of, text_of,
};
use crate::{
    llm::{
        history::{Said, Turn, UserTurn},
        presets::{Echo, EffortField},
    },
    protocol::Effort,
};

pub(super) struct Chat;

impl Wire for Chat {
    fn start(&self, request: &Outgoing<'_>) -> serde_json::Result<Body> {
        let tools = request.tools.iter().map(|tool| FunctionTool { function: tool.into() });
        let mut body = Body::start(&Head { model: request.model, stream: true, tools: tools.collect() }, "messages")?;
        let mut system = request.system.map(|system| Message::new("system", system.into()));
        mark_last(system.as_mut_slice(), takes_marks(request));
        body.extend(system)?;
        Ok(body)
    }

    fn add_turn(&self, request: &Outgoing<'_>, position: usize, body: &mut Body) -> serde_json::Result<()> {
        let mut messages = Vec::new();
        match &request.turns[position] {
            Turn::User(turn) => user(turn, request, &mut messages),
            Turn::Assistant(said) => messages.push(assistant(said, request.quirks.echo)),
        }
        mark_last(&mut messages, takes_marks(request) && request.ends_cached_prefix(position));
        body.extend(messages)
    }

    fn options(&self, request: &Outgoing<'_>) -> Map<String, Value> {
        let quirks = request.quirks;
        let limit_field = if quirks.completion_limit { "max_completion_tokens" } else { "max_tokens" };
        let level = request.level();
        let (effort_field, effort) = match quirks.effort {
            EffortField::Nested => ("reasoning", json!({"effort": level})),
            EffortField::FlatWithSwitch if request.effort == Some(Effort::Off) => {
                ("thinking", json!({"type": "disabled"}))
            }
            EffortField::Flat | EffortField::FlatWithSwitch => ("reasoning_effort", level.into()),
        };
        let format = |schema| json!({"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}});
        present([
            ("stream_options", quirks.usage_option.then(|| json!({"include_usage": true}))),
            (limit_field, self.output_limit(request).map(Value::from)),
            (effort_field, level.and(Some(effort))),
            ("response_format", request.schema.map(format)),
        ])
    }

    fn decoder(&self, _prefix: u64) -> Box<dyn Decoder> {
        Box::<Stream>::default()
    }
}

fn takes_marks(request: &Outgoing<'_>) -> bool {
    request.quirks.claude_cache_marks && request.model.contains("claude")
}

fn user<'a>(turn: &'a UserTurn<'a>, request: &Outgoing<'_>, messages: &mut Vec<Message<'a>>) {
    for result in &turn.results {
        messages.push(Message { tool_call_id: Some(&result.call.id), ..Message::new("tool", result.text.into()) });
    }
    // A tool's message holds only text, so its images follow in the user's.
    let mut images =
        turn.images().map(|image| Piece::ImageUrl { image_url: ImageUrl { url: Shown(DataUrl(image)) } }).peekable();
    let text = joined(turn.texts(), "\n\n");
    let content = match images.peek() {
        None if text.is_empty() => return,
        None => Content::Text(text),
        Some(_) => {
            let text = if text.is_empty() { "Attached images:".into() } else { text };
            Content::Pieces([Piece::Text { text, cache_control: None }].into_iter().chain(images).collect())
        }
    };
    if request.quirks.assistant_after_results && !turn.results.is_empty() {
        messages.push(Message::new("assistant", "Noted.".into()));
    }
    messages.push(Message { content, ..Message::new("user", "".into()) });
}

fn assistant<'a>(said: &'a [Said<'a>], echo: Echo) -> Message<'a> {
    let mut message = Message::new("assistant", text_of(said));
    let calls = calls_of(said).map(|call| Call {
        id: &call.id,
        function: Called { name: call.name, arguments: Shown(call.arguments) },
        extra_content: call.opaque.and_then(|opaque| opaque.get("extra_content")),
    });
    message.tool_calls = calls.collect();
    match (echo, reasoning_of(said)) {
        (Echo::Always, reasoning) => message.reasoning_content = Some(reasoning.map_or("", |(text, _)| text)),
        (Echo::AsReceived, Some((_, opaque))) if opaque["details"].is_array() => {
            message.reasoning_details = Some(&opaque["details"])
        }
        // Chat templates use earlier reasoning only where it led to a call.
        (Echo::AsReceived, Some((text, opaque))) if !message.tool_calls.is_empty() => match opaque["field"].as_str() {
            Some("reasoning_content") => message.reasoning_content = Some(text),
            Some("reasoning") => message.reasoning = Some(text),
            _ => {}
        },
        _ => {}
    }
    message
}

fn mark_last(messages: &mut [Message<'_>], is_wanted: bool) {
    let Some(Message { content, .. }) = messages.last_mut().filter(|_| is_wanted) else { return };
    if let Content::Text(text) = content {
        *content = Content::Pieces(vec![Piece::Text { text: std::mem::take(text), cache_control: None }]);
    }
    if let Content::Pieces(pieces) = content
        && let Some(Piece::Text { cache_control, .. }) = pieces.first_mut()
    {
        *cache_control = Some(CacheMark {});
    }
}

#[derive(Serialize)]
struct Head<'a> {
    model: &'a str,
    stream: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<FunctionTool<'a>>,
}

#[derive(Serialize)]
struct Message<'a> {
    role: &'static str,
    content: Content<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_call_id: Option<&'a str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tool_calls: Vec<Call<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning_content: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning_details: Option<&'a Value>,
}

impl<'a> Message<'a> {
    fn new(role: &'static str, text: Cow<'a, str>) -> Self {
        Self {
            role,
            content: Content::Text(text),
            tool_call_id: None,
            tool_calls: Vec::new(),
            reasoning_content: None,
            reasoning: None,
            reasoning_details: None,
        }
    }
}

/// Plain text wherever it will do: not every chat template takes a list.
#[derive(Serialize)]
#[serde(untagged)]
enum Content<'a> {
    Text(Cow<'a, str>),
    Pieces(Vec<Piece<'a>>),
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Piece<'a> {
    Text {
        text: Cow<'a, str>,
        #[serde(skip_serializing_if = "Option::is_none")]
        cache_control: Option<CacheMark>,
    },
    ImageUrl {
        image_url: ImageUrl<'a>,
    },
}

#[derive(Serialize)]
struct ImageUrl<'a> {
    url: Shown<DataUrl<'a>>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct Call<'a> {
    id: &'a str,
    function: Called<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    extra_content: Option<&'a Value>,
}

#[derive(Serialize)]
struct Called<'a> {
    name: &'a str,
    arguments: Shown<&'a Value>,
}
