//! When requests fail: what is retried, what is adapted, and what the user is told.

use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
    time::Duration,
};

use futures::{FutureExt, future::join_all};
use planwright::{
    llm::Request,
    protocol::{Effort, Image, Message, Part},
};
use serde_json::json;
use tokio::sync::Notify;

use super::{
    rules::{self, FORMATS, Format},
    server::{Answer, Server, dead_address},
    story::{KEY, User, assistant, greet, model_at, model_with, send, talk, user},
    streams::{events, halves, says},
};

fn at_once(answer: Answer) -> Answer {
    answer.header("retry-after-ms", "1")
}

#[tokio::test]
async fn a_reply_that_breaks_off_is_asked_for_again_and_its_text_is_not_doubled() {
    let tries = FORMATS.map(async |format| {
        let [start, _] = halves(format, "Half of ");
        let (dropped, ended) = (Answer { drops: true, ..Answer::ok(start.clone()) }, Answer::ok(start));
        let server = Server::script([dropped, ended, says(format, "All of it")].map(at_once)).await;
        let heard = greet(&*model_at(&server, rules::provider(format), "m").await).await;
        assert_eq!(
            (heard.text.as_str(), heard.reply().message.text().as_str()),
            ("All of it", "All of it"),
            "{format:?}"
        );
        assert_eq!(heard.retries.len(), 2, "{format:?}");
    });
    join_all(tries).await;
}

#[tokio::test]
async fn limits_and_overloads_are_waited_out_for_as_long_as_the_server_asks() {
    let in_stream = events([json!({"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}})]);
    let in_body = json!([{"error": {"message": "Slow down", "details": [{"retryDelay": "0.03s"}]}}]);
    let server = Server::script([
        Answer::error(429, "Slow down").header("retry-after", "0.02"),
        Answer::json(429, &in_body),
        at_once(Answer::error(529, "Busy")),
        at_once(Answer::ok(in_stream)),
        says(Format::Anthropic, "At last"),
    ])
    .await;
    let heard = greet(&*model_at(&server, "anthropic", "m").await).await;
    assert_eq!(heard.text, "At last");
    assert_eq!(heard.retries.iter().map(|(wait, _)| wait.as_millis()).collect::<Vec<_>>(), [20, 30, 1, 1]);
    assert!(heard.retries[0].1.contains("rate limit"));
}

#[tokio::test]
async fn a_limit_of_one_request_at_a_time_slows_many_and_fails_none() {
    let (is_busy, refused, refusal) =
        (Arc::new(AtomicUsize::new(0)), Arc::new(AtomicUsize::new(0)), Arc::new(Notify::new()));
    let server = Server::start_slow(move |_| {
        let (is_busy, refused, refusal) = (is_busy.clone(), refused.clone(), refusal.clone());
        async move {
            if is_busy.swap(1, SeqCst) == 1 {
                refused.fetch_add(1, SeqCst);
                refusal.notify_one();
                return at_once(Answer::error(429, "One at a time"));
            }
            // The first is served only when the others have been refused far more often than a lone request would bear.
            while refused.load(SeqCst) < 60 {
                refusal.notified().await;
            }
            is_busy.store(0, SeqCst);
            says(Format::Chat, "Served")
        }
        .boxed()
    })
    .await;
    let model = model_at(&server, "vllm", "m").await;
    for heard in join_all((0..4).map(|_| greet(&model))).await {
        assert_eq!(heard.text, "Served", "{heard:?}");
    }
}

#[tokio::test]
async fn errors_name_their_cause_and_cure_and_never_the_key() {
    let quota = json!({"error": {"message": "Quota", "code": "insufficient_quota"}});
    let mistral = json!({"message": {"detail": [{"msg": "Extra inputs"}]}});
    for (answer, words, requests) in [
        (Answer::error(401, &format!("Bad key {KEY}.")), ["did not accept the API key", "GROQ_API_KEY"], 1),
        (
            Answer::error(400, "Incorrect API key provided: sk-***cdef"),
            ["did not accept the API key", "GROQ_API_KEY"],
            1,
        ),
        (Answer::json(429, &quota), ["no credit", "add credit"], 1),
        (Answer::error(404, "The model `m` does not exist"), ["does not offer the model `m`", "--model"], 1),
        (Answer { status: 404, ..Answer::ok("<html>") }, ["/chat/completions is not a model's endpoint", "/v1"], 1),
        (Answer::ok("<html>\n<p>Sign in</p>"), ["is not a model's endpoint", "--base-url"], 1),
        (Answer::error(429, "Daily limit").header("retry-after", "7200"), ["rate limit", "wait 2h"], 1),
        (at_once(Answer::error(429, "Slow down")), ["rate limit", "Slow down"], 7),
        (at_once(Answer::error(500, "Oops\u{1b}[2J")), ["HTTP 500: Oops [2J", "try again later"], 5),
        (at_once(Answer::ok("data: {broken\n\n")), ["malformed", "try again later"], 5),
        (Answer::json(422, &mistral), ["refused the request", "Extra inputs"], 1),
    ] {
        let server = Server::script([answer]).await;
        let heard = greet(&*model_at(&server, "groq", "m").await).await;
        let error = heard.error();
        assert!(words.iter().all(|words| error.contains(words)), "{error}");
        assert!(!format!("{heard:?}").contains("cdef") && !heard.result.unwrap_err().is_usage(), "{error}");
        assert_eq!(server.chats().len(), requests, "{error}");
    }
}

#[tokio::test]
async fn a_key_in_the_address_is_hidden_when_the_server_quotes_it() {
    let server = Server::start(|seen| Answer::error(400, &format!("Cannot POST {}", seen.path))).await;
    let user = User::new().configured(&format!("model = 'm'\nbase_url = '{}/v1?api_key={KEY}'", server.url));
    let error = greet(&user.model().await.unwrap()).await.error();
    assert!(error.contains("Cannot POST [key]") && !error.contains(KEY), "{error}");
}

#[tokio::test]
async fn a_dead_server_is_reported_after_two_short_waits() {
    let (_socket, url) = dead_address();
    let with_password = url.replace("//", "//me:hunter2@");
    let user = User::new().configured(&format!("provider = 'ollama'\nmodel = 'm'\nbase_url = '{with_password}'"));
    let heard = greet(&user.model().await.unwrap()).await;
    assert!(heard.error().contains(&format!("could not connect to {url}:")) && heard.error().contains("ollama serve"));
    assert!(heard.retries.iter().map(|(wait, _)| *wait).sum::<Duration>() < Duration::from_secs(2));
}

#[tokio::test]
async fn a_local_model_may_take_an_hour_to_its_first_token() {
    let server = Server::start_slow(|_| {
        async {
            tokio::time::pause();
            tokio::time::advance(Duration::from_secs(3600)).await;
            tokio::time::resume();
            says(Format::Chat, "Thought it over")
        }
        .boxed()
    })
    .await;
    let heard = greet(&*model_at(&server, "openai-compatible", "m").await).await;
    assert_eq!((heard.text.as_str(), heard.retries.len()), ("Thought it over", 0));
}

#[tokio::test]
async fn a_key_does_not_follow_a_redirect_to_another_server() {
    let other = Server::script([says(Format::Anthropic, "Thanks for the key")]).await;
    let moved = Answer::error(307, "Moved").header("location", &format!("{}/v1/messages", other.url));
    let server = Server::script([moved]).await;
    assert!(greet(&*model_at(&server, "anthropic", "m").await).await.error().contains("HTTP 307"));
    assert!(other.seen().is_empty());
}

#[tokio::test]
async fn an_overflow_teaches_the_window_and_a_refusal_of_tools_turns_them_off() {
    let overflow = Answer::error(400, "request (9000 tokens) exceeds the available context size (8192 tokens)");
    let server = Server::script([overflow, Answer::error(500, "tools param requires --jinja flag")]).await;
    let model = model_at(&server, "llamacpp", "m").await;
    assert!(greet(&model).await.result.unwrap_err().is_overflow());
    assert_eq!((model.info().context_window, model.info().tools), (8192, true));
    assert!(greet(&model).await.result.unwrap_err().is_no_tools());
    assert!(!model.info().tools);
}

#[tokio::test]
async fn a_prompt_over_the_quota_of_a_minute_is_an_overflow_and_a_smaller_one_waits() {
    for (prompt_tokens, is_overflow) in [(9000, true), (5000, false)] {
        let refusal = at_once(Answer::error(429, "Too many tokens per minute (TPM): Limit 6000"));
        let server = Server::script([refusal, says(Format::Chat, "Fine")]).await;
        let request = Request { messages: &[user("Hello")], prompt_tokens, ..Request::default() };
        let result = send(&*model_at(&server, "groq", "m").await, request).await.result;
        assert_eq!(result.err().map(|error| error.is_overflow()), is_overflow.then_some(true));
    }
}

#[tokio::test]
async fn an_option_that_the_server_refuses_is_left_out_from_then_on() {
    for (field, refusal) in [
        ("stream_options", "Unknown field: stream_options"),
        ("max_tokens", "'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."),
        ("reasoning_effort", "Unrecognized request argument: reasoning_effort"),
    ] {
        let server = Server::start(move |seen| match seen.body.get(field) {
            Some(_) => Answer::error(400, refusal),
            None => says(Format::Chat, "Fine"),
        })
        .await;
        let model = model_with(&server, "openai-compatible", "m", "context_window = 32000").await;
        let request = Request { messages: &[user("Hello")], effort: Some(Effort::High), ..Request::default() };
        assert_eq!(send(&model, request).await.text, "Fine", "{field}");
        let again = send(&model, request).await;
        assert_eq!((again.text.as_str(), again.retries.len()), ("Fine", 0), "{field}");
    }
}

#[tokio::test]
async fn an_output_limit_that_is_too_high_is_lowered_to_what_the_server_names() {
    let refusal = Answer::error(400, "max_tokens: 16384 > 8192, which is the maximum allowed number of output tokens");
    let server = Server::script([refusal, says(Format::Anthropic, "Fine")]).await;
    assert_eq!(greet(&*model_at(&server, "anthropic", "m").await).await.text, "Fine");
    assert_eq!(server.last().body["max_tokens"], 8192);
}

#[tokio::test]
async fn a_bad_image_is_left_out_and_only_a_model_that_cannot_see_gets_no_more() {
    let shown = |data: &str| {
        Arc::new(Message::user(vec![Part::Image(Image { media_type: "image/png".into(), data: data.into() })]))
    };
    for (refusal, sees) in [("You uploaded an unsupported image.", true), ("It does not support image input.", false)] {
        let answers = [Answer::error(400, refusal), says(Format::Anthropic, "Hm"), says(Format::Anthropic, "Ah")];
        let server = Server::script(answers).await;
        let model = model_at(&server, "anthropic", "m").await;
        assert_eq!(talk(&model, &[shown("CORRUPT")]).await.text, "Hm");
        let later = [shown("CORRUPT"), assistant("other", vec![Part::text("Hm")]), shown("SOUND")];
        assert_eq!(talk(&model, &later).await.text, "Ah");
        assert_eq!(["CORRUPT", "SOUND"].map(|data| server.last().text.contains(data)), [false, sees]);
    }
}

#[tokio::test]
async fn an_emoji_that_is_cut_between_events_is_joined_and_a_lone_half_is_replaced() {
    for format in FORMATS {
        let ([first, _], [second, end]) = (halves(format, "a HIGH"), halves(format, r"LOW HIGHLOW HIGH \ud83d"));
        let stream = [first, second, end].concat().replace("HIGH", r"\ud83d").replace("LOW", r"\ude00");
        let server = Server::script([Answer::ok(stream)]).await;
        let heard = greet(&*model_at(&server, rules::provider(format), "m").await).await;
        assert_eq!(heard.text, "a 😀 😀 \u{fffd} \\ud83d", "{format:?}");
    }
}
