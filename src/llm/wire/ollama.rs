//! Ollama's own `/api/chat`, which unlike its `/v1` lets a request set the context window.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{
    Body, Decoder, Function, FunctionTool, Outgoing, Wire, calls_of, count, joined, parse, present, reasoning_of,
    reported, text, text_of,
};
use crate::{
    llm::{
        Stop,
        fault::Fault,
        history::{Said, Turn, UserTurn},
        reply::{DraftCall, Reply},
        schema,
    },
    protocol::{Effort, Usage},
};

const GUIDED_TEMPERATURE: f64 = 0.4;

pub(super) struct Ollama;

impl Wire for Ollama {
    fn start(&self, request: &Outgoing<'_>) -> serde_json::Result<Body> {
        // Ollama keeps only a few keywords of a schema, and `$ref` is not among them.
        let tools = request.tools.iter().map(Function::from).map(|function| FunctionTool {
            function: Function { parameters: Cow::Owned(schema::without_references(&function.parameters)), ..function },
        });
        let head = Head { model: request.model, stream: true, truncate: false, shift: false, tools: tools.collect() };
        let mut body = Body::start(&head, "messages")?;
        body.extend(request.system.map(|system| Message::new("system", system.into())))?;
        Ok(body)
    }

    fn add_turn(&self, request: &Outgoing<'_>, position: usize, body: &mut Body) -> serde_json::Result<()> {
        match &request.turns[position] {
            Turn::User(turn) => body.extend(user(turn)),
            Turn::Assistant(said) => body.add(&assistant(said)),
        }
    }

    fn options(&self, request: &Outgoing<'_>) -> Map<String, Value> {
        let mut options = json!({"num_ctx": request.window, "num_predict": request.output_limit});
        if request.is_guided {
            // Ollama's defaults are for prose. A file that is being rewritten must mostly be repeated exactly.
            options["temperature"] = GUIDED_TEMPERATURE.into();
            options["repeat_penalty"] = 1.into();
        }
        let think =
            request.level().map(|level| if request.effort == Some(Effort::Off) { false.into() } else { level.into() });
        present([("think", think), ("format", request.schema.cloned()), ("options", Some(options))])
    }

    fn decoder(&self, _prefix: u64) -> Box<dyn Decoder> {
        Box::<Stream>::default()
    }
}

fn user<'a>(turn: &'a UserTurn<'a>) -> impl Iterator<Item = Message<'a>> {
    let results = turn.results.iter().map(|result| Message {
        tool_name: result.call.name,
        tool_call_id: &result.call.id,
        ..Message::new("tool", result.text.into())
    });
    let images: Vec<_> = turn.images().map(|image| image.data.as_str()).collect();
    let says_more = !turn.content.is_empty() || !images.is_empty();
    results.chain(says_more.then(|| Message { images, ..Message::new("user", joined(turn.texts(), "\n\n")) }))
}

fn assistant<'a>(said: &'a [Said<'a>]) -> Message<'a> {
    let calls = calls_of(said)
        .map(|call| Call { id: &call.id, function: Called { name: call.name, arguments: call.arguments } });
    Message {
        thinking: reasoning_of(said).map_or("", |(text, _)| text),
        tool_calls: calls.collect(),
        ..Message::new("assistant", text_of(said))
    }
}

#[derive(Serialize)]
struct Head<'a> {
    model: &'a str,
    stream: bool,
    /// Left true, these two let the server drop the start of a long prompt without a word.
    truncate: bool,
    shift: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<FunctionTool<'a>>,
}

#[derive(Serialize, Default)]
struct Message<'a> {
    role: &'static str,
    content: Cow<'a, str>,
    #[serde(skip_serializing_if = "str::is_empty")]
    thinking: &'a str,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    images: Vec<&'a str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tool_calls: Vec<Call<'a>>,
    #[serde(skip_serializing_if = "str::is_empty")]
    tool_name: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    tool_call_id: &'a str,
}

impl<'a> Message<'a> {
    fn new(role: &'static str, content: Cow<'a, str>) -> Self {
        Self { role, content, ..Self::default() }
    }
}

#[derive(Serialize)]
struct Call<'a> {
    id: &'a str,
    function: Called<'a>,
}

#[derive(Serialize)]
struct Called<'a> {
    name: &'a str,
    arguments: &'a Value,
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct Line {
    message: Option<Change>,
    done: bool,
    done_reason: Value,
    prompt_eval_count: Value,
    eval_count: Value,
    error: Value,
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct Change {
    content: Value,
    thinking: Value,
    tool_calls: Option<Vec<Value>>,
}

#[derive(Default)]
struct Stream {
    has_thought: bool,
}

impl Decoder for Stream {
    fn decode(&mut self, data: &str, reply: &mut Reply<'_, '_>) -> Result<(), Fault> {
        let line: Line = parse(data)?;
        if !line.error.is_null() {
            return Err(reported(data));
        }
        let change = line.message.unwrap_or_default();
        self.has_thought |= !text(&change.thinking).is_empty();
        reply.reasoning(text(&change.thinking));
        reply.text(text(&change.content));
        for called in change.tool_calls.iter().flatten() {
            let (id, name) = (text(&called["id"]).to_owned(), text(&called["function"]["name"]).to_owned());
            let mut call = DraftCall { id, name, ..DraftCall::default() };
            call.add_arguments(&called["function"]["arguments"]);
            reply.begin_call(call);
        }
        if line.done {
            reply.usage =
                Usage { input: count(&line.prompt_eval_count), output: count(&line.eval_count), ..Usage::default() };
            reply.stop = Some(if line.done_reason == "length" { Stop::Length } else { Stop::End });
            reply.ended = true;
        }
        Ok(())
    }

    fn finish(&mut self, reply: &mut Reply<'_, '_>) {
        if self.has_thought {
            reply.seal_all_reasoning(json!({"field": "thinking"}));
        }
    }
}
