//! Gemini's `streamGenerateContent`.

use std::borrow::Cow;

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::{Body, Decoder, Outgoing, Wire, count, parse, present, text};
use crate::{
    llm::{
        Stop,
        fault::{Fault, Kind},
        history::{Call, Content, Said, Turn, UserTurn},
        profile::{self, Thinking},
        reply::{DraftCall, Prose, Reply},
        schema,
    },
    protocol::{Effort, Image, Usage},
};

/// Google's documented stand-in, for calls that another model made.
const UNSIGNED: &str = "skip_thought_signature_validator";
/// Gemini 2.5 Pro cannot think for less.
const LEAST_BUDGET: u64 = 128;

pub(super) struct Gemini;

impl Wire for Gemini {
    fn start(&self, request: &Outgoing<'_>) -> serde_json::Result<Body> {
        let functions = request.tools.iter().map(|tool| Function {
            name: &tool.name,
            description: &tool.description,
            parameters_json_schema: schema::plain_root(&tool.parameters),
        });
        let head = Head {
            tools: (!request.tools.is_empty()).then(|| [Tools { function_declarations: functions.collect() }]),
            system_instruction: request
                .system
                .map(|text| Message { role: None, parts: vec![Payload::Text(text).into()] }),
        };
        Body::start(&head, "contents")
    }

    fn add_turn(&self, request: &Outgoing<'_>, position: usize, body: &mut Body) -> serde_json::Result<()> {
        body.add(&match &request.turns[position] {
            Turn::User(turn) => Message { role: Some("user"), parts: user(turn) },
            Turn::Assistant(said) => Message { role: Some("model"), parts: assistant(said) },
        })
    }

    fn options(&self, request: &Outgoing<'_>) -> Map<String, Value> {
        let config = present([
            ("maxOutputTokens", self.output_limit(request).map(Value::from)),
            ("thinkingConfig", thinking(request)),
            ("responseMimeType", request.schema.map(|_| "application/json".into())),
            ("responseJsonSchema", request.schema.cloned()),
        ]);
        present([("generationConfig", (!config.is_empty()).then(|| config.into()))])
    }

    fn decoder(&self, _prefix: u64) -> Box<dyn Decoder> {
        Box::new(Stream)
    }
}

fn thinking(request: &Outgoing<'_>) -> Option<Value> {
    let mut config = json!({"includeThoughts": true});
    match (request.traits.thinking, request.effort) {
        (Thinking::Never, _) | (Thinking::Unknown, None) => return None,
        (_, None) => {}
        (Thinking::Budget, Some(effort)) => config["thinkingBudget"] = profile::budget(effort).max(LEAST_BUDGET).into(),
        (_, Some(Effort::Off | Effort::Low)) => config["thinkingLevel"] = "LOW".into(),
        (_, Some(Effort::Medium)) => config["thinkingLevel"] = "MEDIUM".into(),
        (_, Some(Effort::High | Effort::Max)) => config["thinkingLevel"] = "HIGH".into(),
    }
    Some(config)
}

fn user<'a>(turn: &'a UserTurn<'a>) -> Vec<Part<'a>> {
    let results = turn.results.iter().map(|result| Payload::FunctionResponse {
        id: own_id(&result.call),
        name: result.call.name,
        response: if result.failed { Output::Error(result.text) } else { Output::Output(result.text) },
    });
    let inline = |image: &'a Image| Payload::InlineData { mime_type: &image.media_type, data: &image.data };
    let content = turn.content.iter().map(|content| match content {
        Content::Text(text) => Payload::Text(text),
        Content::Image(image) => inline(image),
    });
    let images = turn.results.iter().flat_map(|result| result.images).map(inline);
    results.chain(images).chain(content).map(Part::from).collect()
}

fn assistant<'a>(said: &'a [Said<'a>]) -> Vec<Part<'a>> {
    let signature = |opaque: Option<&'a Value>| opaque?["signature"].as_str();
    // Only the first of parallel calls is signed, and it must be.
    let mut stand_in = Some(UNSIGNED);
    let parts = said.iter().filter_map(|said| {
        Some(match said {
            Said::Text { text, opaque } => Part { thought_signature: signature(*opaque), ..Payload::Text(text).into() },
            Said::Reasoning { text: "", .. } => return None,
            Said::Reasoning { text, opaque } => {
                Part { data: Payload::Text(text), thought: true, thought_signature: signature(Some(opaque)) }
            }
            Said::Call(call) => Part {
                thought_signature: signature(call.opaque).or(stand_in.take()),
                ..Payload::FunctionCall { id: own_id(call), name: call.name, args: call.arguments }.into()
            },
        })
    });
    parts.collect()
}

/// Only an id that Gemini gave goes back to it.
fn own_id<'a>(call: &'a Call<'a>) -> Option<&'a str> {
    call.opaque?["id"].as_str()
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Head<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    tools: Option<[Tools<'a>; 1]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    system_instruction: Option<Message<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Tools<'a> {
    function_declarations: Vec<Function<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Function<'a> {
    name: &'a str,
    description: &'a str,
    /// The older `parameters` refuses much of JSON Schema.
    parameters_json_schema: Cow<'a, Value>,
}

#[derive(Serialize)]
struct Message<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    role: Option<&'static str>,
    parts: Vec<Part<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Part<'a> {
    #[serde(flatten)]
    data: Payload<'a>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    thought: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    thought_signature: Option<&'a str>,
}

impl<'a> From<Payload<'a>> for Part<'a> {
    fn from(data: Payload<'a>) -> Self {
        Self { data, thought: false, thought_signature: None }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
enum Payload<'a> {
    Text(&'a str),
    InlineData {
        mime_type: &'a str,
        data: &'a str,
    },
    FunctionCall {
        #[serde(skip_serializing_if = "Option::is_none")]
        id: Option<&'a str>,
        name: &'a str,
        args: &'a Value,
    },
    FunctionResponse {
        #[serde(skip_serializing_if = "Option::is_none")]
        id: Option<&'a str>,
        name: &'a str,
        response: Output<'a>,
    },
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum Output<'a> {
    Output(&'a str),
    Error(&'a str),
}

struct Stream;

impl Decoder for Stream {
    fn decode(&mut self, data: &str, reply: &mut Reply<'_, '_>) -> Result<(), Fault> {
        let event: Value = parse(data)?;
        if !event["error"].is_null() {
            return Err(Fault::of_body(&event, None));
        }
        if let Some(counts) = event.get("usageMetadata").filter(|counts| counts["promptTokenCount"].is_number()) {
            let reasoning = count(&counts["thoughtsTokenCount"]);
            reply.usage = Usage {
                input: count(&counts["promptTokenCount"]),
                output: count(&counts["candidatesTokenCount"]) + reasoning,
                cache_read: count(&counts["cachedContentTokenCount"]),
                cache_write: 0,
                reasoning,
            };
        }
        let candidate = &event["candidates"][0];
        candidate["content"]["parts"].as_array().into_iter().flatten().for_each(|part| take(part, reply));
        let reason = candidate["finishReason"].as_str().unwrap_or(text(&event["promptFeedback"]["blockReason"]));
        reply.stop = Some(match reason {
            "" | "FINISH_REASON_UNSPECIFIED" => return Ok(()),
            "STOP" => Stop::End,
            "MAX_TOKENS" | "CONTINUATION" => Stop::Length,
            "MALFORMED_FUNCTION_CALL" | "UNEXPECTED_TOOL_CALL" | "TOO_MANY_TOOL_CALLS" => {
                return Err(Fault::new(Kind::BadCall, format!("the model's call was not usable: {reason}")));
            }
            other => Stop::Refusal(other.to_owned()),
        });
        Ok(())
    }
}

fn take(part: &Value, reply: &mut Reply<'_, '_>) {
    let signature = &part["thoughtSignature"];
    if let Some(called) = part.get("functionCall") {
        let (id, name) = (text(&called["id"]).to_owned(), text(&called["name"]).to_owned());
        let opaque = Some(json!({"id": Some(&id).filter(|id| !id.is_empty()), "signature": signature}));
        let mut call = DraftCall { id, name, opaque, ..DraftCall::default() };
        call.add_arguments(&called["args"]);
        reply.begin_call(call);
        return;
    }
    let kind = if part["thought"] == true { Prose::Reasoning } else { Prose::Text };
    match kind {
        Prose::Reasoning => reply.reasoning(text(&part["text"])),
        Prose::Text => reply.text(text(&part["text"])),
    }
    // The signature of a text comes last, on an empty part, and so lands on the text before it.
    if signature.is_string() {
        reply.seal(kind, json!({"signature": signature}));
    }
}
