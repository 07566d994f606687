//! Anthropic Messages.

use std::{borrow::Cow, collections::HashMap};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{Body, CacheMark, Decoder, Outgoing, Wire, calls_of, count, parse, present, reasoning_of, reported, text};
use crate::{
    llm::{
        Stop,
        fault::{Fault, Kind},
        history::{self, Content, Said, Turn, UserTurn},
        profile::{self, Thinking},
        reply::{DraftCall, Prose, Reply},
        schema,
    },
    protocol::{Effort, Image},
};

const LEAST_BUDGET: u64 = 1024;

pub(super) struct Anthropic;

impl Wire for Anthropic {
    fn output_limit(&self, request: &Outgoing<'_>) -> Option<u64> {
        Some(request.output_limit)
    }

    fn start(&self, request: &Outgoing<'_>) -> serde_json::Result<Body> {
        let tools = request.tools.iter().map(|tool| Tool {
            name: &tool.name,
            description: &tool.description,
            input_schema: schema::plain_root(&tool.parameters),
        });
        let system =
            request.system.map(|text| [Marked { block: Block::Text { text }, cache_control: Some(CacheMark {}) }]);
        Body::start(&Head { model: request.model, stream: true, tools: tools.collect(), system }, "messages")
    }

    fn add_turn(&self, request: &Outgoing<'_>, position: usize, body: &mut Body) -> serde_json::Result<()> {
        body.add(&match &request.turns[position] {
            Turn::User(turn) => Message { role: "user", content: user(turn, request.ends_cached_prefix(position)) },
            Turn::Assistant(said) => {
                Message { role: "assistant", content: said.iter().filter_map(assistant).collect() }
            }
        })
    }

    fn options(&self, request: &Outgoing<'_>) -> Map<String, Value> {
        let (thinking, effort) = thinking(request);
        let format = request.schema.map(|schema| json!({"type": "json_schema", "schema": schema}));
        let output = present([("effort", effort.map(Value::from)), ("format", format)]);
        present([
            ("max_tokens", Some(request.output_limit.into())),
            ("thinking", thinking),
            ("output_config", (!output.is_empty()).then(|| output.into())),
        ])
    }

    fn decoder(&self, prefix: u64) -> Box<dyn Decoder> {
        Box::new(Stream { prefix, ..Stream::default() })
    }
}

/// The `thinking` field and the effort's word.
fn thinking(request: &Outgoing<'_>) -> (Option<Value>, Option<&'static str>) {
    match (request.traits.thinking, request.effort) {
        // The newest models refuse to have thinking turned off.
        (Thinking::Levels, Some(Effort::Off)) => (None, Some("low")),
        (Thinking::Levels, _) => (Some(json!({"type": "adaptive", "display": "summarized"})), request.level()),
        (Thinking::Budget | Thinking::Unknown, Some(effort)) => {
            let budget = profile::budget(effort).min(request.output_limit / 2);
            let may_think = budget >= LEAST_BUDGET && !is_in_unthinking_loop(request.turns);
            (may_think.then(|| json!({"type": "enabled", "budget_tokens": budget})), None)
        }
        _ => (None, None),
    }
}

/// With a budget, a round of calls that began without thinking cannot go on with it.
fn is_in_unthinking_loop(turns: &[Turn<'_>]) -> bool {
    let replies =
        turns.iter().rev().filter_map(|turn| if let Turn::Assistant(said) = turn { Some(said) } else { None });
    let first = replies.take_while(|said| calls_of(said).next().is_some()).last();
    first.is_some_and(|said| reasoning_of(said).is_none())
}

fn user<'a>(turn: &'a UserTurn<'a>, is_cached: bool) -> Vec<Marked<'a>> {
    let results = turn.results.iter().map(|result| Block::ToolResult {
        tool_use_id: &result.call.id,
        content: match result.images {
            [] => Output::Text(result.text),
            images => Output::Blocks(
                [Block::Text { text: result.text }].into_iter().chain(images.iter().map(image)).collect(),
            ),
        },
        is_error: result.failed,
    });
    let content = turn.content.iter().map(|content| match content {
        Content::Text(text) => Block::Text { text },
        Content::Image(own) => image(own),
    });
    let mut blocks: Vec<_> = results.chain(content).map(|block| Marked { block, cache_control: None }).collect();
    if let Some(last) = blocks.last_mut().filter(|_| is_cached) {
        last.cache_control = Some(CacheMark {});
    }
    blocks
}

fn assistant<'a>(said: &'a Said<'a>) -> Option<Marked<'a>> {
    let block = match said {
        Said::Text { text, .. } => Block::Text { text },
        Said::Reasoning { text, opaque } => match opaque["redacted"].as_str() {
            Some(data) => Block::RedactedThinking { data },
            None => Block::Thinking {
                thinking: text,
                signature: opaque["signature"].as_str().filter(|own| !own.is_empty())?,
            },
        },
        Said::Call(call) => Block::ToolUse { id: &call.id, name: call.name, input: call.arguments },
    };
    Some(Marked { block, cache_control: None })
}

fn image(image: &Image) -> Block<'_> {
    Block::Image { source: Source { media_type: &image.media_type, data: &image.data } }
}

#[derive(Serialize)]
struct Head<'a> {
    model: &'a str,
    stream: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Tool<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    system: Option<[Marked<'a>; 1]>,
}

#[derive(Serialize)]
struct Tool<'a> {
    name: &'a str,
    description: &'a str,
    input_schema: Cow<'a, Value>,
}

#[derive(Serialize)]
struct Message<'a> {
    role: &'static str,
    content: Vec<Marked<'a>>,
}

#[derive(Serialize)]
struct Marked<'a> {
    #[serde(flatten)]
    block: Block<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cache_control: Option<CacheMark>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Block<'a> {
    Text { text: &'a str },
    Image { source: Source<'a> },
    Thinking { thinking: &'a str, signature: &'a str },
    RedactedThinking { data: &'a str },
    ToolUse { id: &'a str, name: &'a str, input: &'a Value },
    ToolResult { tool_use_id: &'a str, content: Output<'a>, is_error: bool },
}

#[derive(Serialize)]
#[serde(untagged)]
enum Output<'a> {
    Text(&'a str),
    Blocks(Vec<Block<'a>>),
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "base64")]
struct Source<'a> {
    media_type: &'a str,
    data: &'a str,
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct Event<'a> {
    #[serde(rename = "type", borrow)]
    kind: Cow<'a, str>,
    index: Option<u64>,
    delta: Option<EventDelta>,
    content_block: Value,
    message: Value,
    usage: Value,
    error: Value,
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct EventDelta {
    text: Value,
    thinking: Value,
    signature: Value,
    partial_json: Value,
    stop_reason: Value,
    stop_details: Value,
}

#[derive(Default)]
struct Stream {
    prefix: u64,
    /// The open calls by block: the reply's handle, and any arguments that came whole at the start.
    calls: HashMap<Option<u64>, (usize, Value)>,
    /// Some while a thinking block is open.
    signature: Option<String>,
    /// The input that is neither read from the cache nor written to it.
    fresh_input: u64,
}

impl Decoder for Stream {
    fn decode(&mut self, data: &str, reply: &mut Reply<'_, '_>) -> Result<(), Fault> {
        if data == "[DONE]" {
            return Ok(());
        }
        let event: Event = parse(data)?;
        let delta = event.delta.unwrap_or_default();
        match &*event.kind {
            "message_start" => self.count(&event.message["usage"], reply),
            "content_block_start" => self.start(event.index, &event.content_block, reply),
            "content_block_delta" => {
                reply.text(text(&delta.text));
                reply.reasoning(text(&delta.thinking));
                if let Some(signature) = &mut self.signature {
                    signature.push_str(text(&delta.signature));
                }
                if let Some((handle, _)) = self.calls.get(&event.index) {
                    reply.add_arguments(*handle, &delta.partial_json);
                }
            }
            "content_block_stop" => self.stop(event.index, reply),
            "message_delta" => {
                self.count(&event.usage, reply);
                reply.stop = Some(match text(&delta.stop_reason) {
                    "" => return Ok(()),
                    "max_tokens" | "model_context_window_exceeded" => Stop::Length,
                    "refusal" => {
                        Stop::Refusal(delta.stop_details["explanation"].as_str().unwrap_or("refusal").to_owned())
                    }
                    "schema_enforcement_failed" => {
                        return Err(Fault::new(Kind::BadCall, "the reply did not fit its schema"));
                    }
                    _ => Stop::End,
                });
            }
            "message_stop" => reply.ended = true,
            _ if !event.error.is_null() => return Err(reported(data)),
            "" | "message" => {
                return Err(Fault::new(Kind::WrongEndpoint, "its answer is not a stream of Anthropic's events"));
            }
            _ => {}
        }
        Ok(())
    }

    fn finish(&mut self, reply: &mut Reply<'_, '_>) {
        self.close_thinking(reply);
        for index in self.calls.keys().copied().collect::<Vec<_>>() {
            self.stop(index, reply);
        }
    }
}

impl Stream {
    fn start(&mut self, index: Option<u64>, block: &Value, reply: &mut Reply<'_, '_>) {
        self.close_thinking(reply);
        match text(&block["type"]) {
            "text" => reply.text(text(&block["text"])),
            "thinking" => {
                reply.reasoning(text(&block["thinking"]));
                self.signature = Some(text(&block["signature"]).to_owned());
            }
            "redacted_thinking" => self.seal("redacted", text(&block["data"]), reply),
            "tool_use" => {
                let (id, name) = (text(&block["id"]).to_owned(), text(&block["name"]).to_owned());
                let handle = reply.begin_call(DraftCall { id, name, ..DraftCall::default() });
                self.calls.insert(index, (handle, block["input"].clone()));
            }
            _ => {}
        }
    }

    fn stop(&mut self, index: Option<u64>, reply: &mut Reply<'_, '_>) {
        self.close_thinking(reply);
        if let Some((handle, whole)) = self.calls.remove(&index)
            && reply.call(handle).is_some_and(|call| call.arguments.is_empty())
        {
            reply.add_arguments(handle, &whole);
        }
    }

    fn close_thinking(&mut self, reply: &mut Reply<'_, '_>) {
        if let Some(signature) = self.signature.take() {
            self.seal("signature", &signature, reply);
        }
    }

    fn seal(&self, field: &str, data: &str, reply: &mut Reply<'_, '_>) {
        reply.seal(Prose::Reasoning, json!({field: data, history::PREFIX: self.prefix}));
    }

    /// Later events revise some of the counts, and leave out the others.
    fn count(&mut self, sent: &Value, reply: &mut Reply<'_, '_>) {
        let usage = &mut reply.usage;
        for (own, sent) in [
            (&mut self.fresh_input, &sent["input_tokens"]),
            (&mut usage.cache_read, &sent["cache_read_input_tokens"]),
            (&mut usage.cache_write, &sent["cache_creation_input_tokens"]),
            (&mut usage.output, &sent["output_tokens"]),
            (&mut usage.reasoning, &sent["output_tokens_details"]["thinking_tokens"]),
        ] {
            if !sent.is_null() {
                *own = count(sent);
            }
        }
        usage.input = self.fresh_input + usage.cache_read + usage.cache_write;
    }
}
