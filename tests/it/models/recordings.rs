//! Responses recorded from real servers, where they are at hand: how they decode, and how they are replayed.

use std::{fs, path::Path, sync::Arc};

use parking_lot::Mutex;
use planwright::{
    llm::{Model, Stop},
    protocol::Part,
};
use serde_json::Value;

use super::{
    rules::{self, FORMATS, Format, list},
    server::{Answer, Server},
    story::{Heard, followed_up, greet, model_at, talk, user},
    streams::says,
};

struct Recording {
    name: String,
    format: Format,
    answer: Answer,
    expected: Value,
}

fn recordings() -> Vec<Recording> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/streams");
    if !root.exists() {
        eprintln!("skipped: there are no recordings at {}", root.display());
        return Vec::new();
    }
    let mut all = Vec::new();
    for format in FORMATS {
        for file in fs::read_dir(root.join(format!("{format:?}").to_lowercase())).unwrap() {
            let path = file.unwrap().path();
            let (name, kind) = path.file_name().unwrap().to_str().unwrap().split_once('.').unwrap();
            if kind != "expected.json" {
                let expected: Value =
                    serde_json::from_slice(&fs::read(path.with_file_name(format!("{name}.expected.json"))).unwrap())
                        .unwrap();
                let status = expected["http_status"].as_u64().unwrap() as u16;
                let answer =
                    Answer { status, ..Answer::ok(fs::read(&path).unwrap()) }.header("x-should-retry", "false");
                all.push(Recording { name: name.to_owned(), format, answer, expected });
            }
        }
    }
    assert!(all.len() >= 45);
    all.sort_by(|a, b| a.name.cmp(&b.name));
    all
}

/// A model whose server gives whatever answer is put in.
async fn player(format: Format) -> (Server, Arc<Model>, Arc<Mutex<Answer>>) {
    let answer = Arc::new(Mutex::new(Answer::error(404, "nothing yet")));
    let playing = answer.clone();
    let server = Server::start(move |_| playing.lock().clone()).await;
    let model = model_at(&server, rules::provider(format), "recorded").await;
    (server, model, answer)
}

fn compare(heard: &Heard, Recording { name, expected, .. }: &Recording) {
    let string = |field: &str| expected[field].as_str().unwrap_or_default();
    if expected["stop"] == "error" {
        let message = expected["error"]["message"].as_str().unwrap();
        assert!(heard.error().contains(&message[..message.len().min(60)]), "{name}: {}", heard.error());
        assert_eq!(heard.result.as_ref().unwrap_err().is_overflow(), name.contains("overflow"), "{name}");
        return;
    }
    let reply = heard.result.as_ref().unwrap_or_else(|error| panic!("{name}: {error}"));
    assert_eq!((heard.text.as_str(), heard.reasoning.as_str()), (string("text"), string("reasoning")), "{name}");
    // The expected values take no notice of think tags.
    let (reasoning, text) = string("text")
        .split_once("</think>")
        .map_or((string("reasoning"), string("text")), |(thought, rest)| (thought, rest.trim_start()));
    let thoughts = reply
        .message
        .parts
        .iter()
        .filter_map(|part| if let Part::Reasoning { text, .. } = part { Some(&**text) } else { None });
    assert_eq!((reply.message.text().as_str(), thoughts.collect::<String>().as_str()), (text, reasoning), "{name}");

    assert_eq!(heard.calls().len(), list(&expected["tool_calls"]).len(), "{name}");
    for (call, expected) in heard.calls().into_iter().zip(list(&expected["tool_calls"])) {
        assert_eq!(call.name, expected["name"], "{name}");
        assert!(call.id.0 == expected["id"] || expected["id"].is_null() && !call.id.0.is_empty(), "{name}");
        assert_eq!(
            call.broken.is_none().then_some(&call.arguments),
            expected["arguments"].as_object().and(Some(&expected["arguments"])),
            "{name}"
        );
    }
    assert_eq!(reply.stop == Stop::Length, expected["stop"] == "length" || name.contains("truncated"), "{name}");
    let usage = reply.usage;
    let counts = ["input_total", "output_total", "cache_read", "cache_write", "reasoning"];
    let counts = counts.map(|count| expected["usage"][count].as_u64().unwrap_or(0));
    assert_eq!([usage.input, usage.output, usage.cache_read, usage.cache_write, usage.reasoning], counts, "{name}");
}

#[tokio::test]
async fn every_recording_decodes_as_expected_however_its_bytes_are_split() {
    let mut random = fastrand::Rng::with_seed(1);
    for recording in recordings() {
        let (_server, model, answer) = player(recording.format).await;
        // Single bytes put a boundary at every place at once.
        for longest in [1, 40, usize::MAX] {
            *answer.lock() = recording.answer.clone().split(|| random.usize(1..=longest));
            compare(&greet(&model).await, &recording);
        }
    }
}

#[tokio::test]
async fn the_next_request_replays_each_call_and_signature_but_only_to_their_own_model() {
    for recording in recordings().into_iter().filter(|recording| recording.expected["stop"] != "error") {
        let (server, model, answer) = player(recording.format).await;
        *answer.lock() = recording.answer.clone();
        let heard = greet(&model).await;
        let conversation = followed_up(&[user("Hello")], heard.reply());
        let signatures: Vec<_> = list(&recording.expected["reasoning_opaque"]).iter().map(Value::to_string).collect();

        *answer.lock() = says(recording.format, "Done");
        assert_eq!(talk(&model, &conversation).await.reply().message.text(), "Done", "{}", recording.name);
        let sent = server.last().text;
        assert!(signatures.iter().all(|signature| sent.contains(signature)), "{}: {sent}", recording.name);
        for call in heard.calls() {
            let arguments = call.arguments.to_string();
            assert!(
                sent.contains(&arguments) || sent.contains(&Value::from(arguments).to_string()),
                "{}",
                recording.name
            );
            assert!(sent.contains(&format!("result of {}", call.name)), "{}", recording.name);
            assert!(recording.format == Format::Gemini || sent.matches(&call.id.0).count() == 2, "{}", recording.name);
        }

        for format in FORMATS {
            let other = Server::script([says(format, "Done")]).await;
            let heard = talk(&*model_at(&other, rules::provider(format), "other").await, &conversation).await;
            assert!(heard.result.is_ok() && heard.retries.is_empty(), "{} to {format:?}: {heard:?}", recording.name);
            assert!(!signatures.iter().any(|signature| other.last().text.contains(signature)), "{}", recording.name);
        }
    }
}

#[tokio::test]
async fn a_mangled_recording_ends_in_a_reply_that_can_be_replayed_or_in_an_error() {
    let mut random = fastrand::Rng::with_seed(2);
    let junk = ["null", "[]", "{}", "-1", "18446744073709551615", "\"\"", "\"<think>\"", "\u{fffd}", "\n\n", "\r"];
    for recording in recordings().into_iter().filter(|recording| recording.answer.status == 200) {
        let (_server, model, answer) = player(recording.format).await;
        for _ in 0..8 {
            let text = String::from_utf8(recording.answer.chunks.concat()).unwrap();
            let values: Vec<_> = text.match_indices("\":").map(|(at, _)| at + 2).collect();
            let start = values[random.usize(..values.len())];
            let end = text[start..].find([',', '}']).map_or(text.len(), |length| start + length);
            let mangled = match random.usize(..4) {
                0 => text[..start].to_owned(),
                1 => text.split_inclusive('\n').filter(|_| random.usize(..8) > 0).collect(),
                _ => [&text[..start], junk[random.usize(..junk.len())], &text[end..]].concat(),
            };
            *answer.lock() = Answer { chunks: vec![mangled.into()], ..recording.answer.clone() };
            if let Ok(reply) = greet(&model).await.result {
                assert!(reply.message.calls().all(|call| call.arguments.is_object() && !call.id.0.is_empty()));
                *answer.lock() = says(recording.format, "Done");
                let heard = talk(&model, &followed_up(&[user("Hello")], &reply)).await;
                assert!(heard.result.is_ok(), "{}: {heard:?}", recording.name);
            }
        }
    }
}
