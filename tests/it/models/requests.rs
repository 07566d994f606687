//! What is sent: repaired histories, stable prefixes, limits, effort and images.

use std::sync::Arc;

use planwright::{
    llm::Request,
    protocol::{Effort, Image, Message, Part, ToolResult, ToolSpec, Usage},
};
use serde_json::{Value, json};

use super::{
    rules::{self, FORMATS, Format, list},
    server::{Answer, Server},
    story::{assistant, call, followed_up, greet, model_at, model_with, result, results, send, talk, tools, user},
    streams::{anthropic, chat, says},
};

/// Each format, and the presets whose servers have rules of their own.
fn targets() -> Vec<(Format, &'static str, &'static str)> {
    let presets = [(Format::Chat, "mistral", "mistral-large-latest"), (Format::Chat, "deepseek", "deepseek-v4-pro")];
    FORMATS.map(|format| (format, rules::provider(format), "m")).into_iter().chain(presets).collect()
}

#[tokio::test]
async fn a_session_that_ended_between_a_call_and_its_result_resumes() {
    let calls = vec![call("a", "read_file", json!({})), call("b", "read_file", json!({}))];
    let history = [user("Read"), assistant("x/y", calls), results([result("b", "second")]), user("Still there?")];
    for (format, provider, id) in targets() {
        let server = Server::script([says(format, "Yes")]).await;
        let heard = talk(&*model_at(&server, provider, id).await, &history).await;
        assert_eq!((heard.text.as_str(), server.chats().len()), ("Yes", 1), "{provider}: {heard:?}");
        assert!(["interrupted", "second", "Still there?"].iter().all(|words| server.last().text.contains(words)));
    }
}

#[tokio::test]
async fn any_jumble_of_messages_is_repaired_and_loses_no_text() {
    let mut random = fastrand::Rng::with_seed(3);
    let ids = ["", "a", "a", "c00000001", "functions.read:0", "chatcmpl-tool-0123456789abcdef0123456789abcdef"];
    for (format, provider, id) in targets() {
        let server = Server::script([says(format, "Yes")]).await;
        let model = model_at(&server, provider, id).await;
        for _ in 0..60 {
            let mut words = Vec::new();
            let mut message = || {
                let is_reply = random.bool();
                let parts = (0..random.usize(..4)).map(|_| {
                    let (id, word) = (ids[random.usize(..ids.len())], format!("word{}.", words.len()));
                    let part = match (random.usize(..5), is_reply) {
                        (0, _) => return Part::text(" \n"),
                        (1, _) => {
                            return Part::Reasoning { text: "hm".into(), opaque: Some(json!({"signature": "s"})) };
                        }
                        (2, _) => Part::text(&word),
                        (_, true) => call(id, ["read_file", "", "a b"][random.usize(..3)], json!({"path": word})),
                        (_, false) => Part::ToolResult(result(id, &word)),
                    };
                    words.push(word);
                    part
                });
                let parts = parts.collect();
                if is_reply { assistant("x/y", parts) } else { Arc::new(Message::user(parts)) }
            };
            let history: Vec<_> = (0..8).map(|_| message()).collect();
            let heard = talk(&model, &history).await;
            assert!(heard.result.is_ok() && heard.retries.is_empty(), "{provider}: {heard:?} for {history:?}");
            assert!(words.iter().all(|word| server.last().text.contains(word)), "{provider}: {history:?}");
        }
    }
}

#[tokio::test]
async fn each_request_starts_with_the_bytes_of_the_last_and_reuses_its_connection() {
    for format in FORMATS {
        let server = Server::script([says(format, "Yes")]).await;
        let model = model_at(&server, rules::provider(format), "m").await;
        let mut history = vec![user("Read")];
        for _ in 0..12 {
            talk(&model, &history).await.reply();
            history.extend([
                assistant("x/y", vec![call("same", "read_file", json!({"b": 1, "a": 2}))]),
                results([result("same", "text")]),
            ]);
        }
        let unmarked =
            server.chats().into_iter().map(|seen| seen.text.replace(r#","cache_control":{"type":"ephemeral"}"#, ""));
        for pair in unmarked.collect::<Vec<_>>().windows(2) {
            let conversation_end = pair[0].rfind("}]").unwrap();
            let conversation_end =
                if format == Format::Gemini { pair[0].rfind("]}]").unwrap() } else { conversation_end };
            assert_eq!(pair[0][..conversation_end], pair[1][..conversation_end], "{format:?}");
        }
        assert!(server.connections() <= 4, "{format:?} took {} connections", server.connections());
        assert_eq!(server.seen().len() - server.chats().len(), usize::from(format == Format::Ollama), "{format:?}");
    }
}

#[tokio::test]
async fn a_request_is_the_same_whatever_the_model_was_asked_before() {
    let mut random = fastrand::Rng::with_seed(5);
    for (format, provider, id) in targets().into_iter().chain([(Format::Chat, "openrouter", "anthropic/claude-x")]) {
        let server = Server::script([says(format, "Yes")]).await;
        let used = model_at(&server, provider, id).await;
        let (mut messages, mut system, mut tools) = (vec![user("Read")], "Be brief.", tools());
        for step in 0..60 {
            let word = format!("word{step}[");
            match random.usize(..16) {
                0 => system = if system.is_empty() { "Plan." } else { "" },
                1 => tools[0].description = word,
                2 => messages.truncate(messages.len() / 2 + 1),
                3 => *random.choice(messages.iter_mut()).unwrap() = user(&word),
                4..7 => messages.push(user(&word)),
                7..10 => messages.push(results([result("a", &word)])),
                _ => messages.push(assistant("x/y", vec![call("a", "read_file", json!({ "path": word }))])),
            }
            let effort = random.bool().then_some(Effort::High);
            let request = Request { system, messages: &messages, tools: &tools, effort, ..Request::default() };
            send(&used, request).await.reply();
            let sent = server.last().text;
            send(&*model_at(&server, provider, id).await, request).await.reply();
            assert_eq!(sent, server.last().text, "{provider}, step {step}");
        }
    }
}

#[tokio::test]
async fn claude_gets_cache_marks_on_the_prompt_and_the_last_two_user_turns() {
    let reply = || assistant("x/y", vec![Part::text("Yes")]);
    let history = [user("One"), reply(), user("Two"), reply(), user("Three")];
    for (format, provider, id, marks) in [
        (Format::Anthropic, "anthropic", "m", 3),
        (Format::Chat, "openrouter", "anthropic/claude-sonnet-5.5", 3),
        (Format::Chat, "openrouter", "openai/gpt-6-sol", 0),
    ] {
        let server = Server::script([says(format, "Yes")]).await;
        talk(&*model_at(&server, provider, id).await, &history).await.reply();
        let sent = server.last().text;
        assert_eq!(sent.matches("cache_control").count(), marks);
        assert!(
            marks == 0
                || ["Be brief.", "Two", "Three"].iter().all(|text| sent.contains(&format!("{text}\",\"cache_control")))
        );
    }
}

pub fn thinks_and_calls() -> Answer {
    let thinking = json!({"type": "thinking", "thinking": "hm", "signature": "SIGNED"});
    anthropic(
        &[thinking, json!({"type": "tool_use", "id": "t1", "name": "read_file", "input": {"path": "a"}})],
        "tool_use",
    )
}

#[tokio::test]
async fn thinking_is_left_out_once_what_came_before_it_has_changed() {
    let server = Server::script([thinks_and_calls(), says(Format::Anthropic, "Done")]).await;
    let model = model_at(&server, "anthropic", "claude-sonnet-5-5").await;
    let mut history = followed_up(&[user("Hello")], greet(&model).await.reply());

    talk(&model, &history).await.reply();
    assert!(server.last().text.contains("SIGNED"));
    send(&model, Request { system: "Plan.", messages: &history, tools: &tools(), ..Request::default() }).await.reply();
    assert!(!server.last().text.contains("SIGNED"), "after a change of mode");
    history[0] = user("A summary");
    talk(&model, &history).await.reply();
    assert!(!server.last().text.contains("SIGNED"), "after compaction");
}

#[tokio::test]
async fn thinking_that_the_server_refuses_is_dropped_for_good() {
    let refusal = Answer::error(400, "The thinking block is bound to a different conversation");
    let server = Server::script([thinks_and_calls(), refusal, says(Format::Anthropic, "Done")]).await;
    let model = model_at(&server, "anthropic", "claude-sonnet-5-5").await;
    let history = followed_up(&[user("Hello")], greet(&model).await.reply());
    assert_eq!(talk(&model, &history).await.text, "Done");
    assert_eq!(talk(&model, &history).await.text, "Done");
    let has_signature: Vec<_> = server.chats().iter().map(|seen| seen.text.contains("SIGNED")).collect();
    assert_eq!(has_signature, [false, true, false, false]);
}

#[tokio::test]
async fn reasoning_goes_back_in_the_field_that_it_came_in() {
    let called = json!({"tool_calls": [{"id": "a", "function": {"name": "read_file"}}]});
    for (provider, field, is_echoed) in
        [("vllm", "reasoning", true), ("llamacpp", "reasoning_content", true), ("groq", "reasoning", false)]
    {
        let server = Server::script([chat([json!({field: "hm"}), called.clone()], "tool_calls")]).await;
        let model = model_at(&server, provider, "m").await;
        talk(&model, &followed_up(&[user("Hello")], greet(&model).await.reply())).await.reply();
        assert_eq!(server.last().body["messages"][2][field] == "hm", is_echoed, "{provider}");
    }
}

#[tokio::test]
async fn effort_is_put_in_each_models_own_terms() {
    use {Effort::*, Format::*};
    for (format, provider, id, effort, pointer, expected) in [
        (Anthropic, "anthropic", "claude-sonnet-5-6", Max, "/output_config/effort", json!("max")),
        (Anthropic, "anthropic", "claude-sonnet-5-5", Off, "/thinking", Value::Null),
        (Anthropic, "anthropic", "claude-haiku-4-5", Medium, "/thinking/budget_tokens", json!(8192)),
        (Responses, "openai", "gpt-6.2-sol", Off, "/reasoning/effort", json!("low")),
        (Responses, "openai", "gpt-4o", High, "/reasoning", Value::Null),
        (Gemini, "gemini", "gemini-3.8-flash", Max, "/generationConfig/thinkingConfig/thinkingLevel", json!("HIGH")),
        (Gemini, "gemini", "gemini-2.5-pro", Low, "/generationConfig/thinkingConfig/thinkingBudget", json!(2048)),
        (Chat, "openrouter", "some/model", High, "/reasoning/effort", json!("high")),
        (Chat, "deepseek", "deepseek-v4-pro", Off, "/thinking/type", json!("disabled")),
        (Chat, "vllm", "m", Low, "/reasoning_effort", json!("low")),
        (Ollama, "ollama", "m", Off, "/think", json!(false)),
    ] {
        let server = Server::script([says(format, "Yes")]).await;
        let request = Request { messages: &[user("Hello")], effort: Some(effort), ..Request::default() };
        send(&*model_at(&server, provider, id).await, request).await.reply();
        assert_eq!(server.last().body.pointer(pointer).unwrap_or(&Value::Null), &expected, "{provider} {id}");
    }
}

#[tokio::test]
async fn the_output_limit_shrinks_to_fit_a_small_window_and_a_schema_is_passed_on() {
    let limits = [
        "/max_tokens",
        "/max_output_tokens",
        "/max_tokens",
        "/generationConfig/maxOutputTokens",
        "/options/num_predict",
    ];
    let schema = json!({"type": "object", "required": ["wanted_field"]});
    for (format, limit) in FORMATS.into_iter().zip(limits) {
        let server = Server::script([says(format, "{}")]).await;
        let model = model_with(&server, rules::provider(format), "m", "context_window = 8192").await;
        let request =
            Request { messages: &[user("Hello")], prompt_tokens: 7000, schema: Some(&schema), ..Request::default() };
        send(&model, request).await.reply();
        assert!((256..=1192).contains(&server.last().body.pointer(limit).unwrap().as_u64().unwrap()), "{format:?}");
        assert!(server.last().text.contains("wanted_field"), "{format:?}");
    }
}

#[tokio::test]
async fn ollama_is_told_the_window_and_asked_what_the_model_can_do() {
    let server = Server::start(|seen| match seen.path.as_str() {
        "/api/show" => {
            let facts = json!({"general.architecture": "llama", "llama.context_length": 8192});
            Answer::json(200, &json!({"capabilities": ["completion"], "model_info": facts}))
        }
        _ => says(Format::Ollama, "Yes"),
    })
    .await;
    let model = model_at(&server, "ollama", "mistral:7b").await;
    assert_eq!((model.info().context_window, model.info().tools), (8192, false));
    let history =
        [user("Read"), assistant("x/y", vec![call("a", "read_file", json!({}))]), results([result("a", "text")])];
    talk(&model, &history).await.reply();
    let body = server.last().body;
    assert_eq!(
        (&body["model"], &body["options"]["num_ctx"], &body["tools"]),
        (&json!("mistral:7b"), &json!(8192), &Value::Null)
    );
    assert!(list(&body["messages"]).iter().all(|message| message["role"] != "tool" && message["tool_calls"].is_null()));
}

#[tokio::test]
async fn images_reach_models_that_can_see_and_are_named_to_those_that_cannot() {
    let image = |data: &str| Image { media_type: "image/png".into(), data: data.into() };
    let history = [
        Arc::new(Message::user(vec![Part::Image(image("FROMUSER"))])),
        assistant("x/y", vec![call("a", "read_file", json!({}))]),
        results([ToolResult { images: vec![image("FROMTOOL")], ..result("a", "") }]),
    ];
    for (format, provider, id) in targets() {
        let server = Server::script([says(format, "Yes")]).await;
        talk(&*model_at(&server, provider, id).await, &history).await.reply();
        let shown = ["FROMUSER", "FROMTOOL", "cannot see images"].map(|words| server.last().text.contains(words));
        assert_eq!(
            shown,
            if provider == "deepseek" { [false, false, true] } else { [true, true, false] },
            "{provider}"
        );
    }
}

#[tokio::test]
async fn awkward_tool_schemas_are_reshaped() {
    let node = json!({"type": "object", "properties": {"leaf": {"type": "string"}, "next": {"$ref": "#/$defs/node"}}});
    let parameters =
        json!({"$defs": {"node": node}, "anyOf": [{"$ref": "#/$defs/node"}, {"properties": {"other": {}}}]});
    let tools = [ToolSpec { name: "tree".into(), description: String::new(), parameters }];
    for format in FORMATS {
        let server = Server::script([says(format, "Yes")]).await;
        let request = Request { messages: &[user("Hello")], tools: &tools, ..Request::default() };
        send(&*model_at(&server, rules::provider(format), "m").await, request).await.reply();
        assert!(["leaf", "other"].iter().all(|name| server.last().text.contains(name)), "{format:?}");
    }
}

#[tokio::test]
async fn cost_follows_the_catalogue_and_is_unknown_for_a_model_that_is_newer() {
    let server = Server::script([]).await;
    let usage = Usage { input: 100_000, cache_read: 80_000, cache_write: 10_000, output: 1000, reasoning: 0 };
    let haiku = model_at(&server, "anthropic", "claude-haiku-4-5").await.info();
    assert!((haiku.cost(&usage).unwrap() - (0.01 + 0.008 + 0.0125 + 0.005)).abs() < 1e-9);
    let long = Usage { input: 300_000, ..Usage::default() };
    assert!((model_at(&server, "openai", "gpt-6.2-sol").await.info().cost(&long).unwrap() - 1.2).abs() < 1e-9);
    let newer = model_at(&server, "anthropic", "claude-opus-5-99").await.info();
    assert_eq!((newer.context_window, newer.cost(&usage)), (1_000_000, None));
    assert_eq!(model_at(&server, "openai-compatible", "whatever").await.info().context_window, 128_000);
}

#[tokio::test]
async fn ollamas_window_grows_for_a_long_prompt_up_to_what_the_model_or_the_user_allows() {
    let facts = json!({"model_info": {"general.architecture": "llama", "llama.context_length": 100_000}});
    let server = Server::start(move |seen| match seen.path.as_str() {
        "/api/show" => Answer::json(200, &facts),
        _ => says(Format::Ollama, "Yes"),
    })
    .await;
    for (settings, windows) in [("", [32_768, 65_536, 100_000]), ("context_window = 16000", [16_000; 3])] {
        let model = model_with(&server, "ollama", "m", settings).await;
        for (prompt_tokens, window) in [5000, 40_000, 90_000].into_iter().zip(windows) {
            send(&model, Request { messages: &[user("Hello")], prompt_tokens, ..Request::default() }).await.reply();
            assert_eq!(server.last().body["options"]["num_ctx"], window);
        }
    }
}
