//! Models' replies: the five stream formats, and the calls and reasoning that are written in their text.

use std::collections::HashSet;

use planwright::{
    llm::{Completion, Delta, Format, Stop, decode_reply},
    protocol::{Message, Part, ToolSpec},
};
use serde_json::json;

use super::{Target, pick, pieces};

#[rustfmt::skip]
pub const STREAMS: Target = Target {
    name: "streams",
    check: stream,
    samples: &[
        r#"data: {"type":"content_block_start","index":0,"content_block":{"type":"tool_use","id":"a","name":"read_file"}}

data: {"type":"content_block_delta","index":0,"delta":{"type":"input_json_delta","partial_json":"{}"}}

data: {"type":"content_block_stop","index":0}"#,
        r#"data: {"type":"response.output_text.delta","delta":"é\ud83d"}

data: {"type":"response.output_item.done","item":{"type":"function_call","call_id":"a","name":"read_file","arguments":"{}"}}"#,
        r#"data: {"choices":[{"delta":{"reasoning":"Hm","content":"Hi","tool_calls":[{"index":0,"id":"a","function":{"name":"read_file","arguments":"{}"}}]},"finish_reason":"length"}],"usage":{"prompt_tokens":1}}"#,
        r#"data: {"candidates":[{"content":{"parts":[{"text":"Hm","thought":true},{"functionCall":{"name":"read_file","args":{}},"thoughtSignature":"s"}]}}]}"#,
        r#"{"message":{"thinking":"Hm","content":"Hi","tool_calls":[{"function":{"name":"read_file","arguments":{}}}]}}"#,
    ],
    words: &[
        "\n", "\n\n", "\r", "data: ", ":", ",", "\"", "\"\"", "null", "[]", "{}", "-1", "18446744073709551615", "\\ud83d",
        "\\ude00", "<think>", "\u{feff}", "[DONE]", "\"error\":{},",
    ],
};

#[rustfmt::skip]
pub const WRITTEN_CALLS: Target = Target {
    name: "written_calls",
    check: written_calls,
    samples: &[
        "Looking.\n<tool_call>\n{\"name\": \"read_file\", \"arguments\": {\"path\": \"a\"}}\n</tool_call>",
        "<think>Hm</think>\n<function=read_file>\n<parameter=limit>\n3\n</parameter>\n</function>",
        "[TOOL_CALLS][{\"name\": \"read_file\", \"parameters\": {}}]",
        "```json\n{\"name\": \"read_file\", \"arguments\": \"{}\"}\n```",
    ],
    words: &[
        "\n", " ", "`", "```", "<", ">", "{", "}", "[", "]", "é", "<think>", "</think>", "<tool_call>", "</tool_call>",
        "<function=", "</function>", "<parameter=", "</parameter>", "[TOOL_CALLS]", "read_file",
    ],
};

/// Each format, and an event that ends a reply in it.
const ENDINGS: [(Format, &str); 5] = [
    (Format::Anthropic, r#"data: {"type":"message_delta","delta":{"stop_reason":"end_turn"}}"#),
    (Format::Responses, r#"data: {"type":"response.completed"}"#),
    (Format::Chat, r#"data: {"choices":[{"finish_reason":"stop"}]}"#),
    (Format::Gemini, r#"data: {"candidates":[{"finishReason":"STOP"}]}"#),
    (Format::Ollama, r#"{"done":true}"#),
];
const TOOL: &str = "read_file";

fn stream(input: &[u8]) {
    for (format, ending) in ENDINGS {
        let body = [input, b"\n\n", ending.as_bytes()].concat();
        let whole = hear(format, &[&body]);
        assert_eq!(hear(format, &body.chunks(pick(input, 64)).collect::<Vec<_>>()), whole, "{format:?}");
        if whole.is_some() && !body.contains(&b'\r') {
            let with_crlf = body.split(|&byte| byte == b'\n').collect::<Vec<_>>().join(&b"\r\n"[..]);
            assert_eq!(hear(format, &[&with_crlf]), whole, "{format:?}");
        }
    }
}

fn written_calls(input: &[u8]) {
    let Ok(text) = str::from_utf8(input) else { return };
    let (shown, reply) = hear_text(&[text.to_owned()]);
    assert_eq!(hear_text(&pieces(text, text.len() / 16 + pick(input, 4))), (shown.clone(), reply.clone()));
    assert!(reply.message.calls().all(|call| call.name == TOOL || call.broken.is_some()), "a tool that is not offered");
    if reply.message.calls().count() == 0 && !text.contains("think>") {
        assert_eq!((shown.as_str(), reply.message.text().as_str()), (text, text), "text was lost");
    }
    if reply.message.calls().count() > 0 && !text.contains("```") {
        let (_, quoting) = hear_text(&[format!("It wrote:\n```\n{text}\n```\n")]);
        assert_eq!(quoting.message.calls().count(), 0, "a call that is only quoted would run");
    }
}

fn hear_text(deltas: &[String]) -> (String, Completion) {
    let event = |delta| format!("data: {}\n\n", json!({"choices": [{"delta": {"content": delta}}]}));
    let body = deltas.iter().map(event).collect::<String>() + ENDINGS[2].1;
    hear(Format::Chat, &[body.as_bytes()]).expect("any text is a reply")
}

/// The text that was shown on the way, and the reply without its calls' ids, which may be random.
fn hear(format: Format, chunks: &[&[u8]]) -> Option<(String, Completion)> {
    let parameters = json!({"properties": {"path": {"type": "string"}, "limit": {"type": "integer"}}});
    let tools = [ToolSpec { name: TOOL.into(), description: String::new(), parameters }];
    let mut shown = String::new();
    let mut show = |delta: Delta<'_>| shown.extend(if let Delta::Text(text) = delta { Some(text) } else { None });
    let mut reply = decode_reply(format, chunks, false, &tools, &mut show).ok()?;

    let stored = serde_json::to_string(&reply.message).unwrap();
    serde_json::from_str::<Message>(&stored).expect("a session that holds it can be opened again");
    let runs: Vec<bool> = reply.message.calls().map(|call| call.broken.is_none()).collect();
    match reply.stop {
        Stop::Refusal(_) => assert!(!runs.contains(&true), "a refused call would run"),
        Stop::Length => assert_ne!(runs.last(), Some(&true), "a call that was cut off would run"),
        Stop::End => {}
    }
    let mut ids = HashSet::new();
    for part in &mut reply.message.parts {
        if let Part::ToolCall(call) = part {
            assert!(call.arguments.is_object() && !call.id.0.is_empty(), "{call:?}");
            assert!(ids.insert(std::mem::take(&mut call.id.0)), "two calls have one id");
        }
    }
    Some((shown, reply))
}
