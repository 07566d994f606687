//! Replies of servers that depart from the format: odd calls, calls written as text, and think tags.

use planwright::llm::Stop;
use serde_json::{Value, json};

use super::{
    server::{Answer, Server},
    story::{Heard, greet, model_at},
    streams::{anthropic, chat, events},
};

async fn hear(provider: &str, answer: Answer) -> Heard {
    greet(&*model_at(&Server::script([answer]).await, provider, "m").await).await
}

/// The text, streamed in pieces of this many characters.
async fn hear_text(text: &str, piece: usize, finish: &str) -> Heard {
    let characters: Vec<_> = text.chars().collect();
    hear("vllm", chat(characters.chunks(piece).map(|piece| json!({"content": String::from_iter(piece)})), finish)).await
}

/// Each call's arguments, or `broken`.
fn outcome(heard: &Heard) -> Value {
    heard
        .calls()
        .iter()
        .map(|call| if call.broken.is_some() { "broken".into() } else { call.arguments.clone() })
        .collect()
}

#[tokio::test]
async fn calls_are_put_together_whatever_the_server_does_with_ids_and_indexes() {
    let piece = |index: Option<u64>, id: &str, name: &str, arguments: Value| json!({"tool_calls": [{"index": index, "id": id, "function": {"name": name, "arguments": arguments}}]});
    let (read, a, b, one) = ("read_file", json!({"path": "a"}), json!({"path": "b"}), Some(0));
    let (whole_a, whole_b, head, tail) =
        (json!(a.to_string()), json!(b.to_string()), json!("{\"path\":"), json!("\"a\"}"));
    for (case, pieces, expected) in [
        (
            "one index",
            vec![piece(one, "x", read, whole_a.clone()), piece(one, "y", read, whole_b.clone())],
            json!([a, b]),
        ),
        ("no index or id", vec![piece(None, "", read, head.clone()), piece(None, "", "", tail.clone())], json!([a])),
        (
            "one id",
            vec![piece(one, "x", read, whole_a.clone()), piece(Some(1), "x", read, whole_b.clone())],
            json!([a, b]),
        ),
        ("new ids", vec![piece(one, "x", read, head.clone()), piece(one, "y", "", tail.clone())], json!([a])),
        ("repeated name", vec![piece(one, "x", read, head.clone()), piece(one, "", read, tail.clone())], json!([a])),
        ("split name", vec![piece(one, "x", "read", json!("")), piece(one, "", "_file", whole_a.clone())], json!([a])),
        (
            "interleaved",
            vec![piece(one, "x", read, head.clone()), piece(Some(1), "y", read, whole_b), piece(one, "", "", tail)],
            json!([a, b]),
        ),
        ("an object", vec![piece(one, "x", read, a.clone())], json!([a])),
        ("two objects", vec![piece(one, "x", read, json!(format!("{a}{b}")))], json!([a, b])),
        ("encoded twice", vec![piece(one, "x", read, json!(whole_a.to_string()))], json!([a])),
        ("not JSON", vec![piece(one, "x", read, head)], json!(["broken"])),
        ("a list", vec![piece(one, "x", read, json!("[1]"))], json!(["broken"])),
    ] {
        let heard = hear("vllm", chat(pieces, "stop")).await;
        assert_eq!(outcome(&heard), expected, "{case}");
        let calls = heard.calls();
        assert!(calls.iter().all(|call| call.name == read && !call.id.0.is_empty()), "{case}");
        assert!(calls.len() < 2 || calls[0].id != calls[1].id, "{case}");
    }
}

#[tokio::test]
async fn a_call_that_was_cut_off_before_its_arguments_does_not_run() {
    let heard =
        hear("vllm", chat([json!({"tool_calls": [{"id": "x", "function": {"name": "read_file"}}]})], "length")).await;
    assert_eq!((outcome(&heard), &heard.reply().stop), (json!(["broken"]), &Stop::Length));
    let call = json!({"type": "tool_use", "id": "x", "name": "read_file", "input": {}});
    for stop in ["max_tokens", "refusal"] {
        assert_eq!(outcome(&hear("anthropic", anthropic(std::slice::from_ref(&call), stop)).await), json!(["broken"]));
    }
}

#[tokio::test]
async fn a_call_written_as_text_runs_only_if_it_is_whole_and_known() {
    let call = r#"{"name": "read_file", "arguments": {"path": "7"}}"#;
    let xml =
        "<function=read_file>\n<parameter=path>\n7\n</parameter>\n<parameter=limit>\n3\n</parameter>\n</function>";
    let read = json!({"path": "7"});
    for (text, finish, kept, expected) in [
        (format!("Looking.\n<tool_call>\n{call}\n</tool_call>"), "stop", "Looking.", json!([read])),
        (format!("<tool_call>[{call}, {call}]</tool_call>\n<tool_call>{call}"), "stop", "", json!([read, read, read])),
        (format!("<tool_call>\n{xml}\n</tool_call>"), "stop", "", json!([{"path": "7", "limit": 3}])),
        (
            format!("```\nls\n```\nNow `a`:\n<tool_call>{call}</tool_call>"),
            "stop",
            "```\nls\n```\nNow `a`:",
            json!([read]),
        ),
        (format!("[TOOL_CALLS][{call}]"), "stop", "", json!([read])),
        (format!("```json\n{call}\n```"), "stop", "", json!([read])),
        (format!("<tool_call>{}", &call[..40]), "length", "", json!(["broken"])),
        (xml[..50].to_owned(), "stop", "", json!(["broken"])),
        (r#"<tool_call>{"name": "launch"}</tool_call>"#.to_owned(), "stop", "", json!(["broken"])),
    ] {
        for piece in [1, 1000] {
            let heard = hear_text(&text, piece, finish).await;
            assert_eq!((heard.reply().message.text().as_str(), &outcome(&heard)), (kept, &expected), "{text}");
            assert!(!heard.text.contains('<'), "{text}");
        }
    }
}

#[tokio::test]
async fn talk_about_calls_and_tags_stays_text() {
    let call = r#"{"name": "read_file", "arguments": {}}"#;
    for text in [
        format!("Qwen writes:\n```\n<tool_call>{call}</tool_call>\n```\nas you see."),
        format!("Write `<tool_call>{call}</tool_call>` and `</think>`."),
        format!("~~~\n<tool_call>{call}</tool_call>\n~~~"),
        format!("````md\n```\n<tool_call>{call}</tool_call>\n```\n````"),
        format!("<example>\n```\n<tool_call>{call}</tool_call>\n```\n</example>"),
        format!("- ```\n  <tool_call>{call}</tool_call>\n  ```"),
        format!("Like this:\n\n    <tool_call>{call}</tool_call>"),
        format!("The page says:\n> <tool_call>{call}</tool_call>"),
        format!("Write ``<tool_call>{call}</tool_call>``."),
        "~~~\n</think>\n~~~".to_owned(),
        "<tool_call> is a tag.\n<thing> and <think> are too.\n<".to_owned(),
        format!("Send {call} to it."),
        r#"{"name": "left-pad", "arguments": {}}"#.to_owned(),
        "  <plan>é\n``".to_owned(),
    ] {
        for piece in [1, 3, 1000] {
            let heard = hear_text(&text, piece, "stop").await;
            assert_eq!((&heard.text, &heard.reply().message.text(), heard.calls().len()), (&text, &text, 0));
        }
    }
}

#[tokio::test]
async fn think_tags_become_reasoning_wherever_they_are_split() {
    for piece in 1..12 {
        let heard = hear_text("\n<think>a < b, é</think>\n\nAnswer <b>", piece, "stop").await;
        assert_eq!((heard.reasoning.as_str(), heard.text.as_str()), ("a < b, é", "Answer <b>"));
        assert_eq!(heard.reply().message.text(), "Answer <b>");
    }
    assert_eq!(hear_text("<think>never done </thi", 4, "length").await.reasoning, "never done </thi");
    assert_eq!(hear_text("Let me see.\n</think>\n\nAnswer", 4, "stop").await.reply().message.text(), "Answer");
}

#[tokio::test]
async fn a_server_that_does_not_stream_is_understood() {
    let body = json!({"choices": [{"message": {"content": "Whole"}, "finish_reason": "stop"}]});
    assert_eq!(hear("vllm", Answer::ok(format!("{body:#}"))).await.text, "Whole");
}

#[tokio::test]
async fn a_message_that_repeats_the_deltas_does_not_double_them() {
    let choices =
        [json!({"delta": {"content": "Once"}}), json!({"message": {"content": "Once"}, "finish_reason": "stop"})];
    let heard = hear("vllm", Answer::ok(events(choices.map(|choice| json!({"choices": [choice]}))))).await;
    assert_eq!((heard.text.as_str(), heard.reply().message.text().as_str()), ("Once", "Once"));
}

#[tokio::test]
async fn a_call_on_the_line_after_a_quotation_is_not_part_of_it() {
    let text = "It says:\n> no such file\n<tool_call>{\"name\": \"read_file\", \"arguments\": {}}</tool_call>";
    assert_eq!(hear_text(text, 7, "stop").await.calls().len(), 1);
}
