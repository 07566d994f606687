//! Servers that send too much, or never stop.

use axum::body::Bytes;
use planwright::{llm::decode_reply, protocol::Message};
use serde_json::{Value, json};

use super::{
    rules::{FORMATS, Format},
    server::{Answer, Server},
    story::{User, greet, model_at, tools},
    streams::{chat, events, halves},
};

const MIB: usize = 1 << 20;

/// 64 GiB, of which the server holds only the one piece.
fn endless(status: u16, piece: String) -> Answer {
    Answer { status, chunks: vec![Bytes::from(piece); 64 << 10], ..Answer::default() }
}

#[tokio::test]
async fn an_endless_response_is_given_up_at_its_limit_and_not_asked_for_again() {
    let filler = "x".repeat(MIB);
    let arguments = json!({"choices": [{"delta": {"tool_calls": [{"function": {"arguments": filler}}]}}]});
    for (piece, limit) in [
        (filler.clone(), "an event of over 32 MiB"),
        (halves(Format::Chat, &filler)[0].clone(), "a reply of over 32 MiB"),
        (events([arguments]), "a reply of over 32 MiB"),
        (format!(":{filler}\n"), "a response of over 256 MiB"),
    ] {
        let server = Server::script([endless(200, piece)]).await;
        let heard = greet(&*model_at(&server, "vllm", "m").await).await;
        assert!(heard.error().contains(limit) && heard.retries.is_empty(), "{}", heard.error());
    }
}

#[tokio::test]
async fn only_the_start_of_an_endless_error_or_list_is_read() {
    let server = Server::script([endless(400, "no ".repeat(MIB / 3))]).await;
    let error = greet(&*model_at(&server, "vllm", "m").await).await.error();
    assert!(error.contains("HTTP 400: no no") && error.len() < 600, "{error}");

    let server = Server::start(|_| endless(200, " ".repeat(MIB))).await;
    let user = User::new().configured(&format!("provider = 'vllm'\nbase_url = '{}'", server.url));
    let error = user.model().await.unwrap_err().to_string();
    assert!(error.contains("a list of models of over 16 MiB"), "{error}");
}

fn calls_in(format: Format, stream: &[u8]) -> Result<usize, String> {
    decode_reply(format, &[stream], false, &tools(), &mut |_| {}).map(|reply| reply.message.calls().count())
}

#[test]
fn a_reply_may_have_a_thousand_calls_and_no_more() {
    for (count, expected) in [(1000, Ok(1000)), (1001, Err("a reply of over 1000 calls".to_owned()))] {
        let call = |index| json!({"index": index, "function": {"name": "read_file"}});
        let stream = chat([json!({"tool_calls": (0..count).map(call).collect::<Value>()})], "tool_calls");
        assert_eq!(calls_in(Format::Chat, &stream.chunks[0]), expected);

        let written = "<tool_call>{\"name\": \"read_file\"}</tool_call>\n".repeat(count);
        for format in FORMATS {
            assert_eq!(calls_in(format, halves(format, &written).concat().as_bytes()), expected, "{format:?}");
        }
    }
}

#[test]
fn whatever_a_reply_holds_can_be_read_back_from_the_store() {
    let nested = |levels| (1..levels).fold(json!({}), |inner, _| json!({"a": inner}));
    let reserved = json!({"$serde_json::private::RawValue": 1});
    for (arguments, runs) in [(nested(64), true), (nested(65), false), (nested(126), false), (reserved, false)] {
        let function = json!({"name": "read_file", "arguments": arguments.to_string()});
        let call = json!({"function": function, "extra_content": nested(100)});
        let stream = chat([json!({"reasoning_details": [nested(122)], "tool_calls": [call]})], "tool_calls");
        let message = decode_reply(Format::Chat, &[&stream.chunks[0]], false, &[], &mut |_| {}).unwrap().message;
        assert_eq!(message.calls().map(|call| call.broken.is_none()).collect::<Vec<_>>(), [runs]);
        assert_eq!(serde_json::from_str::<Message>(&serde_json::to_string(&message).unwrap()).unwrap(), message);
    }
}
