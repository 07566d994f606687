//! What the real APIs answer with a 400. Every test server applies these rules to every chat request.

use std::collections::HashSet;

pub use planwright::llm::Format;
use serde_json::Value;

use super::server::Seen;

pub const FORMATS: [Format; 5] = [Format::Anthropic, Format::Responses, Format::Chat, Format::Gemini, Format::Ollama];

/// The provider that speaks the format.
pub fn provider(format: Format) -> &'static str {
    ["anthropic", "openai", "openai-compatible", "gemini", "ollama"][format as usize]
}

pub fn format_of(path: &str) -> Option<Format> {
    let ends = ["/v1/messages", "/responses", "/chat/completions", ":streamGenerateContent", "/api/chat"];
    let path = path.split('?').next()?;
    ends.iter().position(|end| path.ends_with(end)).map(|position| FORMATS[position])
}

type Verdict = Result<(), &'static str>;

fn require(holds: bool, rule: &'static str) -> Verdict {
    if holds { Ok(()) } else { Err(rule) }
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn is_name(name: &Value, longest: usize) -> bool {
    (1..=longest).contains(&text(name).len())
        && text(name).chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
}

fn is_object_text(arguments: &Value) -> bool {
    serde_json::from_str::<Value>(text(arguments)).is_ok_and(|parsed| parsed.is_object())
}

fn field_of<'a>(items: &'a [Value], kind: &str, field: &str) -> Vec<&'a Value> {
    items.iter().filter(|item| item["type"] == kind).map(|item| &item[field]).collect()
}

pub fn check(seen: &Seen) -> Verdict {
    let (Some(format), body) = (format_of(&seen.path), &seen.body) else { return Ok(()) };
    require(body.as_object().is_some_and(|fields| fields.values().all(|field| !field.is_null())), "a null field")?;
    require(body.get("tools").is_none_or(|tools| !list(tools).is_empty()), "an empty list of tools")?;
    match format {
        Format::Anthropic => anthropic(seen),
        Format::Responses => responses(body),
        Format::Chat => chat(body),
        Format::Gemini => gemini(body),
        Format::Ollama => ollama(body),
    }
}

fn anthropic(seen: &Seen) -> Verdict {
    let (body, messages) = (&seen.body, list(&seen.body["messages"]));
    require(seen.headers.contains_key("anthropic-version"), "no version")?;
    require(seen.text.matches("\"cache_control\"").count() <= 4, "more than four cache marks")?;
    let limit = body["max_tokens"].as_u64().ok_or("no output limit")?;
    let budget = body["thinking"]["budget_tokens"].as_u64();
    require(budget.is_none_or(|budget| (1024..limit).contains(&budget)), "a budget out of range")?;
    require(budget.is_none() || !text(&body["model"]).contains("-5-5"), "a budget for an adaptive model")?;
    for tool in list(&body["tools"]) {
        let schema = &tool["input_schema"];
        let is_plain = ["oneOf", "anyOf", "allOf"].iter().all(|name| schema.get(name).is_none());
        require(is_name(&tool["name"], 128) && schema["type"] == "object" && is_plain, "a bad tool")?;
    }
    let ends = [messages.first(), messages.last()];
    require(ends.iter().all(|end| end.is_some_and(|end| end["role"] == "user")), "the user is not first and last")?;
    let (mut ids, mut open) = (HashSet::new(), Vec::new());
    for message in messages {
        let blocks = list(&message["content"]);
        require(!blocks.is_empty(), "an empty message")?;
        let leading = &blocks[..open.len().min(blocks.len())];
        let results = field_of(blocks, "tool_result", "tool_use_id");
        require(
            results == open && field_of(leading, "tool_result", "tool_use_id") == open,
            "calls and results differ",
        )?;
        open = field_of(blocks, "tool_use", "id");
        require(open.iter().all(|id| is_name(id, 256) && ids.insert(text(id))), "a bad or repeated id")?;
        require(field_of(blocks, "tool_use", "name").iter().all(|name| is_name(name, 128)), "a bad name")?;
        require(field_of(blocks, "tool_use", "input").iter().all(|input| input.is_object()), "input is no object")?;
        require(field_of(blocks, "text", "text").iter().all(|own| !text(own).trim().is_empty()), "blank text")?;
        require(
            field_of(blocks, "thinking", "signature").iter().all(|own| !text(own).is_empty()),
            "an unsigned block",
        )?;
    }
    Ok(())
}

fn responses(body: &Value) -> Verdict {
    let items = list(&body["input"]);
    require(body["store"] == false, "stored")?;
    require(
        list(&body["tools"]).iter().all(|tool| tool["strict"] == false && is_name(&tool["name"], 64)),
        "a bad tool",
    )?;
    let calls = field_of(items, "function_call", "call_id");
    require(calls == field_of(items, "function_call_output", "call_id"), "calls and results differ")?;
    require(calls.iter().all(|id| (1..=64).contains(&text(id).len())), "a bad id")?;
    require(field_of(items, "function_call", "arguments").into_iter().all(is_object_text), "bad arguments")?;
    let has_reasoning = items.iter().any(|item| item["type"] == "reasoning");
    require(has_reasoning || items.iter().all(|item| item.get("id").is_none()), "an item without its reasoning")?;
    for (position, item) in items.iter().enumerate().filter(|(_, item)| item["type"] == "reasoning") {
        require(item["encrypted_content"].is_string() || item["content"].is_array(), "an item that was not kept")?;
        let follows = |next: &Value| next["role"] != "user" && next["type"] != "function_call_output";
        require(items.get(position + 1).is_some_and(follows) && item["summary"].is_array(), "a lone item")?;
    }
    Ok(())
}

fn chat(body: &Value) -> Verdict {
    let (model, messages) = (text(&body["model"]), list(&body["messages"]));
    let is_mistral = model.starts_with("mistral");
    let is_unknown = |name| body.get(name).is_some();
    require(
        !is_mistral || !["stream_options", "max_completion_tokens"].into_iter().any(is_unknown),
        "an unknown field",
    )?;
    let (mut open, mut last_role) = (Vec::new(), "");
    for (position, message) in messages.iter().enumerate() {
        let role = text(&message["role"]);
        require(role != "system" || position == 0, "the template allows one system message, first")?;
        require(role == "tool" || role != last_role, "the template needs roles to alternate")?;
        require(!is_mistral || (role, last_role) != ("user", "tool"), "the user speaks after a tool")?;
        last_role = role;
        if role == "tool" {
            require(!open.is_empty() && open.remove(0) == &message["tool_call_id"], "a result with no call")?;
            require(message["content"].is_string() || model.contains("claude"), "a result that is not text")?;
            continue;
        }
        require(open.is_empty(), "an unanswered call")?;
        let calls = list(&message["tool_calls"]);
        require(message.get("tool_calls").is_none() || !calls.is_empty(), "an empty list of calls")?;
        require(message["content"] != "" || !calls.is_empty(), "an empty message")?;
        let is_echoed = message.get("reasoning_content").is_some();
        require(role != "assistant" || is_echoed || !model.starts_with("deepseek"), "no echo")?;
        require(!is_echoed || !is_mistral, "an echo")?;
        for call in calls {
            let id = text(&call["id"]);
            let is_short = id.len() == 9 && id.chars().all(|c| c.is_ascii_alphanumeric());
            require((1..=40).contains(&id.len()) && (is_short || !is_mistral), "a bad id")?;
            require(
                is_name(&call["function"]["name"], 64) && is_object_text(&call["function"]["arguments"]),
                "a bad call",
            )?;
            open.push(&call["id"]);
        }
    }
    require(open.is_empty(), "an unanswered call")
}

fn gemini(body: &Value) -> Verdict {
    require(
        list(&body["tools"][0]["functionDeclarations"]).iter().all(|tool| tool.get("parameters").is_none()),
        "old schema",
    )?;
    let mut open = Vec::new();
    for (position, content) in list(&body["contents"]).iter().enumerate() {
        let parts = list(&content["parts"]);
        require(content["role"] == ["user", "model"][position % 2], "roles do not alternate")?;
        require(!parts.is_empty() && parts.iter().all(|part| part["text"] != ""), "an empty part")?;
        let names = |kind| parts.iter().filter_map(|part| part.get(kind)?.get("name")).collect::<Vec<_>>();
        require(names("functionResponse") == open, "calls and results differ")?;
        open = names("functionCall");
        let first = parts.iter().find(|part| part.get("functionCall").is_some());
        require(first.is_none_or(|call| call["thoughtSignature"].is_string()), "an unsigned call")?;
    }
    require(open.is_empty(), "an unanswered call")
}

fn ollama(body: &Value) -> Verdict {
    let sets_window = body["options"]["num_ctx"].is_u64() && body["truncate"] == false && body["shift"] == false;
    require(sets_window, "the prompt could be cut silently")?;
    require(!body["tools"].to_string().contains("$ref"), "a reference would be lost")?;
    let mut calls = list(&body["messages"]).iter().flat_map(|message| list(&message["tool_calls"]));
    require(calls.all(|call| call["function"]["arguments"].is_object()), "arguments are no object")
}
