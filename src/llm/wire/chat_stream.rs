//! Chat Completions: the stream, with the many ways in which compatible servers depart from OpenAI's.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Decoder, count, parse, reported, text};
use crate::{
    llm::{
        Stop,
        fault::{Fault, Kind},
        reply::{DraftCall, Reply},
    },
    protocol::Usage,
};

#[derive(Deserialize, Default)]
#[serde(default)]
struct Chunk {
    choices: Option<Vec<Choice>>,
    usage: Value,
    x_groq: Value,
    error: Value,
    /// vLLM's and Mistral's errors have no `error` around them.
    message: Value,
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct Choice {
    delta: Option<Change>,
    /// From a server that does not stream.
    message: Option<Change>,
    finish_reason: Value,
    native_finish_reason: Value,
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct Change {
    content: Value,
    refusal: Value,
    reasoning_content: Value,
    reasoning: Value,
    reasoning_details: Option<Vec<Value>>,
    tool_calls: Option<Vec<Value>>,
}

struct OpenCall {
    index: Option<u64>,
    id: String,
    handle: usize,
}

#[derive(Default)]
pub(super) struct Stream {
    calls: Vec<OpenCall>,
    /// The field that reasoning came in.
    field: Option<&'static str>,
    details: Vec<Value>,
    refusal: String,
}

impl Decoder for Stream {
    fn decode(&mut self, data: &str, reply: &mut Reply<'_, '_>) -> Result<(), Fault> {
        if data == "[DONE]" {
            reply.ended = true;
            return Ok(());
        }
        let chunk: Chunk = parse(data)?;
        if !chunk.error.is_null() || chunk.choices.is_none() && chunk.message.is_string() {
            return Err(reported(data));
        }
        if let Some(counts) = [&chunk.usage, &chunk.x_groq["usage"]].into_iter().find(|usage| usage.is_object()) {
            reply.usage = usage(counts);
        }
        let Some(choice) = chunk.choices.into_iter().flatten().next() else { return Ok(()) };
        // After deltas, a whole message only repeats them.
        if let Some(change) = choice.delta.or(choice.message.filter(|_| reply.is_empty())) {
            self.apply(change, reply)?;
        }
        // OpenRouter says `tool_calls` even for a call that was cut off.
        let native = text(&choice.native_finish_reason);
        let is_cut_off =
            ["length", "max_tokens", "max_output_tokens"].iter().any(|cut| native.eq_ignore_ascii_case(cut));
        reply.stop = Some(match text(&choice.finish_reason) {
            "" => return Ok(()),
            "error" | "insufficient_system_resource" => {
                return Err(Fault::new(Kind::Server, "the server gave up on the reply"));
            }
            "content_filter" => Stop::Refusal("content filter".to_owned()),
            "length" | "model_length" => Stop::Length,
            _ if is_cut_off || reply.stop == Some(Stop::Length) => Stop::Length,
            _ => Stop::End,
        });
        Ok(())
    }

    fn finish(&mut self, reply: &mut Reply<'_, '_>) {
        if !self.refusal.is_empty() {
            reply.stop = Some(Stop::Refusal(std::mem::take(&mut self.refusal)));
        }
        if !self.details.is_empty() {
            reply.seal_all_reasoning(json!({"details": self.details}));
        } else if let Some(field) = self.field {
            reply.seal_all_reasoning(json!({"field": field}));
        }
    }
}

impl Stream {
    fn apply(&mut self, change: Change, reply: &mut Reply<'_, '_>) -> Result<(), Fault> {
        // Servers that fill several of these fields repeat themselves.
        let fields = [("reasoning_content", text(&change.reasoning_content)), ("reasoning", text(&change.reasoning))];
        let plain = fields.into_iter().find(|(_, thought)| !thought.is_empty());
        if let Some((field, thought)) = plain {
            self.field = Some(field);
            reply.reasoning(thought);
        }
        for detail in change.reasoning_details.into_iter().flatten() {
            if plain.is_none() {
                reply.reasoning(detail["text"].as_str().unwrap_or(text(&detail["summary"])));
            }
            self.add_detail(detail);
        }
        reply.text(text(&change.content));
        for piece in change.content.as_array().into_iter().flatten() {
            reply.text(text(&piece["text"]));
            piece["thinking"]
                .as_array()
                .into_iter()
                .flatten()
                .for_each(|thought| reply.reasoning(text(&thought["text"])));
        }
        self.refusal.push_str(text(&change.refusal));
        for piece in change.tool_calls.iter().flatten() {
            self.add_to_call(piece, reply);
            // Each piece is matched against all calls before it.
            reply.check_size()?;
        }
        Ok(())
    }

    /// OpenRouter wants its reasoning blocks back whole, but streams their text in pieces and their signature last.
    fn add_detail(&mut self, piece: Value) {
        let continues = |last: &&mut Value| {
            piece.get("data").is_none() && last["type"] == piece["type"] && last["index"] == piece["index"]
        };
        let (Some(Value::Object(last)), Some(fields)) = (self.details.last_mut().filter(continues), piece.as_object())
        else {
            return self.details.push(piece);
        };
        for (name, more) in fields.iter().filter(|(_, more)| !more.is_null() && *more != "") {
            match last.get_mut(name) {
                Some(Value::String(so_far)) if name == "text" || name == "summary" => so_far.push_str(text(more)),
                _ => drop(last.insert(name.clone(), more.clone())),
            }
        }
    }

    fn add_to_call(&mut self, piece: &Value, reply: &mut Reply<'_, '_>) {
        let (index, id, name) = (piece["index"].as_u64(), text(&piece["id"]), text(&piece["function"]["name"]));
        let arguments = &piece["function"]["arguments"];
        // `index` may be missing, or 0 for every call; `id` may be missing, empty, or new in every piece.
        let mut candidates = self.calls.iter().rev().filter(|open| index.is_none() || open.index == index);
        let same_id = candidates.clone().find(|open| !id.is_empty() && open.id == id);
        let continued = same_id.or_else(|| {
            candidates.next().filter(|open| {
                let has_other_id = !id.is_empty() && !open.id.is_empty();
                let is_whole = reply
                    .call(open.handle)
                    .is_some_and(|call| !name.is_empty() && call.name != name && !call.arguments.is_empty());
                name.is_empty() || !(has_other_id || is_whole)
            })
        });
        let handle = continued.map(|open| open.handle).unwrap_or_else(|| {
            let handle = reply.begin_call(DraftCall { name: name.to_owned(), ..DraftCall::default() });
            self.calls.push(OpenCall { index, id: id.to_owned(), handle });
            handle
        });
        reply.add_arguments(handle, arguments);
        let Some(call) = reply.call(handle) else { return };
        if call.id.is_empty() {
            call.id.push_str(id);
        }
        if call.name != name {
            call.name.push_str(name);
        }
        if let Some(extra) = piece.get("extra_content").filter(|extra| extra.is_object()) {
            call.opaque = Some(json!({"extra_content": extra}));
        }
    }
}

fn usage(counts: &Value) -> Usage {
    let (input, details) = (count(&counts["prompt_tokens"]), &counts["prompt_tokens_details"]);
    Usage {
        input,
        // xAI leaves reasoning out of the completion's count, but not out of the total.
        output: count(&counts["completion_tokens"]).max(count(&counts["total_tokens"]).saturating_sub(input)),
        cache_read: count(&details["cached_tokens"]).max(count(&counts["prompt_cache_hit_tokens"])),
        cache_write: count(&details["cache_write_tokens"]),
        reasoning: count(&counts["completion_tokens_details"]["reasoning_tokens"]),
    }
}
