//! OpenAI Responses. Nothing is stored on the server: the history is replayed, with its reasoning encrypted.

use std::{borrow::Cow, collections::HashMap};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{
    Body, DataUrl, Decoder, Function, Outgoing, Shown, Wire, count, parse, present, reasoning_of, reported, text,
};
use crate::{
    llm::{
        Stop,
        fault::{Fault, Kind},
        history::{Content, Said, Turn, UserTurn},
        profile::Thinking,
        reply::{CUT_OFF, DraftCall, Prose, Reply},
    },
    protocol::{Image, Usage},
};

pub(super) struct Responses;

impl Wire for Responses {
    fn start(&self, request: &Outgoing<'_>) -> serde_json::Result<Body> {
        let head = Head {
            model: request.model,
            stream: true,
            store: false,
            prompt_cache_key: request.cache_key,
            // Without `strict: false` the server tightens the schema, and the model fills optional parameters with junk.
            tools: request.tools.iter().map(|tool| Tool { function: tool.into(), strict: false }).collect(),
            instructions: request.system,
        };
        Body::start(&head, "input")
    }

    fn add_turn(&self, request: &Outgoing<'_>, position: usize, body: &mut Body) -> serde_json::Result<()> {
        match &request.turns[position] {
            Turn::User(turn) => body.extend(user(turn)),
            Turn::Assistant(said) => body.extend(assistant(said)),
        }
    }

    fn options(&self, request: &Outgoing<'_>) -> Map<String, Value> {
        let reasons = request.traits.thinking == Thinking::Levels || request.level().is_some();
        let reasoning = present([("summary", Some("auto".into())), ("effort", request.level().map(Value::from))]);
        let format = |schema| json!({"type": "json_schema", "name": "reply", "strict": false, "schema": schema});
        present([
            ("max_output_tokens", self.output_limit(request).map(Value::from)),
            ("reasoning", reasons.then(|| reasoning.into())),
            ("include", reasons.then(|| json!(["reasoning.encrypted_content"]))),
            ("text", request.schema.map(|schema| json!({"format": format(schema)}))),
        ])
    }

    fn decoder(&self, _prefix: u64) -> Box<dyn Decoder> {
        Box::<Stream>::default()
    }
}

fn user<'a>(turn: &'a UserTurn<'a>) -> impl Iterator<Item = Item<'a>> {
    let results = turn.results.iter().map(|result| Item::FunctionCallOutput {
        call_id: &result.call.id,
        output: match result.images {
            [] => Output::Text(result.text),
            images => Output::Pieces(
                [Piece::InputText { text: result.text }].into_iter().chain(images.iter().map(image)).collect(),
            ),
        },
    });
    let content = turn.content.iter().map(|content| match content {
        Content::Text(text) => Piece::InputText { text },
        Content::Image(own) => image(own),
    });
    let message = || Item::Message { id: None, role: "user", content: content.collect(), status: None, phase: None };
    results.chain((!turn.content.is_empty()).then(message))
}

/// Items' ids tie them to the reasoning before them. The server misses either half alone, so both go back or neither.
fn assistant<'a>(turn: &'a [Said<'a>]) -> impl Iterator<Item = Item<'a>> {
    let has_reasoning = reasoning_of(turn).is_some();
    let id_of = move |opaque: Option<&'a Value>| opaque?["id"].as_str().filter(|_| has_reasoning);
    turn.iter().filter_map(move |said| {
        Some(match said {
            Said::Text { text, opaque } => Item::Message {
                id: id_of(*opaque),
                role: "assistant",
                content: vec![Piece::OutputText { text, annotations: [] }],
                status: Some("completed"),
                phase: opaque.and_then(|opaque| opaque["phase"].as_str()),
            },
            Said::Reasoning { opaque, .. } => Item::Whole(opaque.get("item")?),
            Said::Call(call) => Item::FunctionCall {
                id: id_of(call.opaque),
                call_id: &call.id,
                name: call.name,
                arguments: Shown(call.arguments),
            },
        })
    })
}

fn image(image: &Image) -> Piece<'_> {
    Piece::InputImage { image_url: Shown(DataUrl(image)), detail: "auto" }
}

#[derive(Serialize)]
struct Head<'a> {
    model: &'a str,
    stream: bool,
    store: bool,
    #[serde(skip_serializing_if = "str::is_empty")]
    prompt_cache_key: &'a str,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Tool<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    instructions: Option<&'a str>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct Tool<'a> {
    #[serde(flatten)]
    function: Function<'a>,
    strict: bool,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Item<'a> {
    Message {
        #[serde(skip_serializing_if = "Option::is_none")]
        id: Option<&'a str>,
        role: &'static str,
        content: Vec<Piece<'a>>,
        #[serde(skip_serializing_if = "Option::is_none")]
        status: Option<&'static str>,
        #[serde(skip_serializing_if = "Option::is_none")]
        phase: Option<&'a str>,
    },
    FunctionCall {
        #[serde(skip_serializing_if = "Option::is_none")]
        id: Option<&'a str>,
        call_id: &'a str,
        name: &'a str,
        arguments: Shown<&'a Value>,
    },
    FunctionCallOutput {
        call_id: &'a str,
        output: Output<'a>,
    },
    #[serde(untagged)]
    Whole(&'a Value),
}

#[derive(Serialize)]
#[serde(untagged)]
enum Output<'a> {
    Text(&'a str),
    Pieces(Vec<Piece<'a>>),
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Piece<'a> {
    InputText { text: &'a str },
    OutputText { text: &'a str, annotations: [(); 0] },
    InputImage { image_url: Shown<DataUrl<'a>>, detail: &'static str },
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct Event<'a> {
    #[serde(rename = "type", borrow)]
    kind: Cow<'a, str>,
    delta: Value,
    item: Value,
    response: Option<Outcome>,
    error: Value,
}

/// Leaves out the rest of the response, which repeats the request's prompt and tools.
#[derive(Deserialize, Default)]
#[serde(default)]
struct Outcome {
    usage: Value,
    error: Value,
    incomplete_details: Value,
    output: Value,
}

#[derive(Default)]
struct Stream {
    /// The reply's handles of the calls that have begun and are not done, by their ids.
    open_calls: HashMap<String, usize>,
    /// Whether the open item's text, or its reasoning, has come as deltas.
    has_text: bool,
    has_reasoning: bool,
    has_items: bool,
    refusal: String,
}

impl Decoder for Stream {
    fn decode(&mut self, data: &str, reply: &mut Reply<'_, '_>) -> Result<(), Fault> {
        if data == "[DONE]" {
            return Ok(());
        }
        let event: Event = parse(data)?;
        let outcome = event.response.unwrap_or_default();
        match event.kind.strip_prefix("response.").unwrap_or(&event.kind) {
            "output_text.delta" => {
                self.has_text = true;
                reply.text(text(&event.delta));
            }
            "reasoning_summary_text.delta" | "reasoning_text.delta" => {
                self.has_reasoning = true;
                reply.reasoning(text(&event.delta));
            }
            "refusal.delta" => self.refusal.push_str(text(&event.delta)),
            "output_item.added" if event.item["type"] == "function_call" => {
                let handle = begin_call(&event.item, reply);
                self.open_calls.insert(text(&event.item["call_id"]).to_owned(), handle);
            }
            "output_item.done" => self.take(&event.item, reply),
            kind @ ("completed" | "incomplete") => {
                if !self.has_items {
                    outcome.output.as_array().into_iter().flatten().for_each(|item| self.take(item, reply));
                }
                reply.usage = usage(&outcome.usage);
                reply.ended = true;
                reply.stop = Some(match (kind, text(&outcome.incomplete_details["reason"])) {
                    (_, "content_filter") => Stop::Refusal("content filter".to_owned()),
                    ("incomplete", _) => Stop::Length,
                    _ if !self.refusal.is_empty() => Stop::Refusal(std::mem::take(&mut self.refusal)),
                    _ => Stop::End,
                });
            }
            "failed" if outcome.error.is_null() => {
                return Err(Fault::new(Kind::Server, "the server gave up on the reply"));
            }
            "failed" => return Err(Fault::of_body(&outcome.error, None)),
            kind if kind == "error" || !event.error.is_null() => return Err(reported(data)),
            "" => return Err(Fault::new(Kind::WrongEndpoint, "its answer is not a stream of the Responses API")),
            _ => {}
        }
        Ok(())
    }
}

impl Stream {
    /// Takes a finished item. Some servers send no deltas, so this is what counts.
    fn take(&mut self, item: &Value, reply: &mut Reply<'_, '_>) {
        self.has_items = true;
        let texts = |field| item[field].as_array().into_iter().flatten().map(|piece| text(&piece["text"]));
        match text(&item["type"]) {
            "message" => {
                if !std::mem::take(&mut self.has_text) {
                    texts("content").for_each(|piece| reply.text(piece));
                }
                reply.seal(Prose::Text, json!({"id": item["id"], "phase": item["phase"]}));
            }
            "reasoning" => {
                if !std::mem::take(&mut self.has_reasoning) {
                    texts("summary").chain(texts("content")).for_each(|piece| reply.reasoning(piece));
                }
                // With neither its text nor its encrypted form, it is only an id that the server has not kept.
                let is_filled = |field: &str| item[field].is_string() || item[field].get(0).is_some();
                if is_filled("encrypted_content") || is_filled("content") {
                    let fields = item.as_object().into_iter().flatten();
                    let kept = fields.filter(|(name, _)| *name == "summary" || *name != "status" && is_filled(name));
                    let kept: Map<_, _> = kept.map(|(name, value)| (name.clone(), value.clone())).collect();
                    reply.seal(Prose::Reasoning, json!({"item": kept}));
                }
            }
            "function_call" => {
                let handle = self.open_calls.remove(text(&item["call_id"])).unwrap_or_else(|| begin_call(item, reply));
                reply.add_arguments(handle, &item["arguments"]);
                if let Some(call) = reply.call(handle) {
                    call.opaque = Some(json!({"id": item["id"]}));
                    call.broken.take_if(|_| item["status"] != "incomplete");
                }
            }
            _ => {}
        }
    }
}

/// A call counts as cut off until its item is done.
fn begin_call(item: &Value, reply: &mut Reply<'_, '_>) -> usize {
    let (id, name) = (text(&item["call_id"]).to_owned(), text(&item["name"]).to_owned());
    reply.begin_call(DraftCall { id, name, broken: Some(CUT_OFF.to_owned()), ..DraftCall::default() })
}

fn usage(counts: &Value) -> Usage {
    Usage {
        input: count(&counts["input_tokens"]),
        output: count(&counts["output_tokens"]),
        cache_read: count(&counts["input_tokens_details"]["cached_tokens"]),
        cache_write: count(&counts["input_tokens_details"]["cache_write_tokens"]),
        reasoning: count(&counts["output_tokens_details"]["reasoning_tokens"]),
    }
}
