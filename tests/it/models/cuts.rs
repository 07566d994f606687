//! A connection that is cut at every stage of a reply, in every format, by a clean close and by a reset.

use std::{collections::HashSet, sync::Arc, time::Duration};

use axum::http::{HeaderMap, HeaderName};
use futures::future::join_all;
use parking_lot::Mutex;
use planwright::llm::{Completion, Delta, decode_reply};
use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::{TcpListener, TcpStream},
};
use tokio_util::task::AbortOnDropHandle;

use super::{
    rules::{self, FORMATS, Format},
    server::Seen,
    session::run,
    streams::{events, halves},
};
use crate::support::Project;

const TEXT: &str = "Words 😀 and more.";
/// Ends every command, so it stands in a request once for each call that has been made.
const LOGGED: &str = " >> log";

/// A reply that reasons, speaks and calls `bash`.
struct Stream {
    content: String,
    /// The event that says why the model stopped.
    stop: String,
    /// Only two formats have an event after that.
    end_mark: &'static str,
}

impl Stream {
    fn new(format: Format, label: &str) -> Self {
        let arguments = json!({"command": format!("echo {label}{LOGGED}")});
        let written = arguments.to_string();
        let pieces = <[&str; 2]>::from(written.split_at(written.find(LOGGED).unwrap()));
        let (content, stop) = match format {
            Format::Anthropic => anthropic(pieces),
            Format::Responses => responses(pieces),
            Format::Chat => chat(pieces),
            Format::Gemini => gemini(&arguments),
            Format::Ollama => ollama(&arguments),
        };
        let frame = |event: &Value| match format {
            Format::Anthropic | Format::Responses => {
                format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap())
            }
            Format::Chat => events([event.clone()]),
            Format::Gemini => format!("data: {event}\r\n\r\n"),
            Format::Ollama => format!("{event}\n"),
        };
        let end_mark = match format {
            Format::Anthropic => "event: message_stop\ndata: {\"type\":\"message_stop\"}\n\n",
            Format::Chat => "data: [DONE]\n\n",
            _ => "",
        };
        Self { content: content.iter().map(frame).collect(), stop: frame(&stop), end_mark }
    }

    fn whole(&self) -> String {
        [&self.content, &self.stop, self.end_mark].concat()
    }
}

fn anthropic(arguments: [&str; 2]) -> (Vec<Value>, Value) {
    let block = |index: u64, start: Value, deltas: [Value; 2]| {
        let [one, two] = deltas.map(|delta| json!({"type": "content_block_delta", "index": index, "delta": delta}));
        let start = json!({"type": "content_block_start", "index": index, "content_block": start});
        [start, one, two, json!({"type": "content_block_stop", "index": index})]
    };
    let call = json!({"type": "tool_use", "id": "c1", "name": "bash", "input": {}});
    let blocks = [
        block(0, json!({"type": "thinking"}), [json!({"thinking": "Hmm."}), json!({"signature": "signed"})]),
        block(1, json!({"type": "text"}), [TEXT, ""].map(|text| json!({"text": text}))),
        block(2, call, arguments.map(|piece| json!({"partial_json": piece}))),
    ];
    (blocks.concat(), json!({"type": "message_delta", "delta": {"stop_reason": "tool_use"}}))
}

fn responses(arguments: [&str; 2]) -> (Vec<Value>, Value) {
    let delta = |kind: &str, delta: &str| json!({"type": format!("response.{kind}.delta"), "delta": delta});
    let item = |state: &str, item: Value| json!({"type": format!("response.output_item.{state}"), "item": item});
    let call = |text: &str| json!({"type": "function_call", "call_id": "c1", "name": "bash", "arguments": text});
    let content = vec![
        delta("reasoning_summary_text", "Hmm."),
        item("done", json!({"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "signed"})),
        delta("output_text", TEXT),
        item("done", json!({"type": "message", "id": "m1"})),
        item("added", call("")),
        delta("function_call_arguments", arguments[0]),
        delta("function_call_arguments", arguments[1]),
        item("done", call(&arguments.concat())),
    ];
    (content, json!({"type": "response.completed"}))
}

fn chat(arguments: [&str; 2]) -> (Vec<Value>, Value) {
    let deltas = [
        json!({"reasoning_content": "Hmm."}),
        json!({"content": TEXT}),
        json!({"tool_calls": [{"index": 0, "id": "c1", "function": {"name": "bash", "arguments": arguments[0]}}]}),
        json!({"tool_calls": [{"index": 0, "function": {"arguments": arguments[1]}}]}),
    ];
    let content = deltas.map(|delta| json!({"choices": [{"delta": delta}]}));
    (content.into(), json!({"choices": [{"delta": {}, "finish_reason": "tool_calls"}]}))
}

fn gemini(arguments: &Value) -> (Vec<Value>, Value) {
    let parts = [
        json!({"text": "Hmm.", "thought": true}),
        json!({"text": TEXT}),
        json!({"functionCall": {"id": "c1", "name": "bash", "args": arguments}, "thoughtSignature": "signed"}),
    ];
    let content = parts.map(|part| json!({"candidates": [{"content": {"parts": [part]}}]}));
    (content.into(), json!({"candidates": [{"finishReason": "STOP"}]}))
}

fn ollama(arguments: &Value) -> (Vec<Value>, Value) {
    let call = json!({"id": "c1", "function": {"name": "bash", "arguments": arguments}});
    let messages = [json!({"thinking": "Hmm."}), json!({"content": TEXT}), json!({"tool_calls": [call]})];
    (messages.map(|message| json!({"message": message})).into(), json!({"done": true}))
}

/// The reply or the fault, and the text that was shown on the way.
fn decode(format: Format, bytes: &[u8], is_lost: bool) -> (Result<Completion, String>, String) {
    let mut shown = String::new();
    let result = decode_reply(format, &[bytes], is_lost, &[], &mut |delta| {
        if let Delta::Text(text) = delta {
            shown.push_str(text);
        }
    });
    (result, shown)
}

#[test]
fn a_stream_that_is_cut_at_any_byte_is_the_whole_reply_or_a_broken_one() {
    for (format, ending) in cases() {
        let stream = Stream::new(format, "hello");
        let bytes = stream.whole().into_bytes();
        let whole = decode(format, &bytes, false).0.unwrap();
        let commands: Vec<_> = whole.message.calls().map(|call| &call.arguments["command"]).collect();
        assert_eq!((whole.message.text().as_str(), commands), (TEXT, vec![&json!("echo hello >> log")]));

        let stopped_at = stream.content.len() + stream.stop.trim_end().len();
        for cut in 0..=bytes.len() {
            let (result, shown) = decode(format, &bytes[..cut], ending == Ending::Reset);
            let case = format!("{format:?}, {ending:?} at {cut}: {result:?}");
            assert!(shown.is_empty() || shown == TEXT, "{case}");
            if cut >= stopped_at {
                assert_eq!(result.as_ref(), Ok(&whole), "{case}");
            } else {
                let is_broken = |fault: String| ["broke off", "malformed", "lost"].iter().any(|w| fault.contains(w));
                assert!(result.is_err_and(is_broken), "{case}");
            }
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Ending {
    /// The body has no stated length, so HTTP sees nothing wrong.
    Close,
    Reset,
}

fn cases() -> impl Iterator<Item = (Format, Ending)> {
    FORMATS.into_iter().flat_map(|format| [(format, Ending::Close), (format, Ending::Reset)])
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Stage {
    BeforeHeaders,
    InHeaders,
    AfterHeaders,
    InFirstField,
    InEvent,
    /// Two bytes into the first place where this stands.
    Inside(&'static str),
    AfterCall,
    InStop,
    /// The only stage at which the reply is known to be whole.
    AfterStop,
}

const STAGES: [Stage; 12] = [
    Stage::BeforeHeaders,
    Stage::InHeaders,
    Stage::AfterHeaders,
    Stage::InFirstField,
    Stage::InEvent,
    Stage::Inside("Hmm"),
    Stage::Inside("Words"),
    Stage::Inside("😀"),
    Stage::Inside(LOGGED),
    Stage::AfterCall,
    Stage::InStop,
    Stage::AfterStop,
];

/// For a reset the body is one chunk, whose length is part of this.
fn head(body: &str, ending: Ending) -> String {
    let head = "HTTP/1.1 200 OK\r\nRetry-After-Ms: 1\r\nConnection: close\r\n";
    match ending {
        Ending::Close => format!("{head}\r\n"),
        Ending::Reset => format!("{head}Transfer-Encoding: chunked\r\n\r\n{:x}\r\n", body.len()),
    }
}

/// What a server sends, and how it then ends the connection.
struct Sending(Vec<u8>, Ending);

impl Sending {
    fn whole(body: &str) -> Self {
        Self([head(body, Ending::Close).as_str(), body].concat().into(), Ending::Close)
    }

    fn cut(stream: &Stream, stage: Stage, ending: Ending) -> Self {
        let body = stream.whole();
        let head = head(&body, ending);
        let length = match stage {
            Stage::BeforeHeaders => 0,
            Stage::InHeaders => head.find("After").unwrap(),
            Stage::AfterHeaders => head.len(),
            Stage::InFirstField => head.len() + 2,
            Stage::InEvent => head.len() + body.find('{').unwrap() + 5,
            Stage::Inside(text) => head.len() + body.find(text).unwrap() + 2,
            Stage::AfterCall => head.len() + stream.content.len(),
            Stage::InStop => head.len() + stream.content.len() + stream.stop.len() - 8,
            Stage::AfterStop => head.len() + stream.content.len() + stream.stop.len(),
        };
        Self((head + &body).as_bytes()[..length].to_vec(), ending)
    }
}

/// A server below HTTP, since no HTTP library sends half a header.
struct CuttingServer {
    url: String,
    chats: Arc<Mutex<Vec<Seen>>>,
    _task: AbortOnDropHandle<()>,
}

impl CuttingServer {
    async fn start(mut answer: impl FnMut(&Seen) -> Sending + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (url, chats) = (format!("http://{}", listener.local_addr().unwrap()), Arc::new(Mutex::new(Vec::new())));
        let log = chats.clone();
        let serve = async move {
            loop {
                let mut socket = listener.accept().await.unwrap().0;
                let seen = read_request(&mut socket).await;
                let is_chat = rules::format_of(&seen.path).is_some();
                let Sending(bytes, ending) = if is_chat { answer(&seen) } else { Sending::whole("{}") };
                log.lock().extend(is_chat.then_some(seen));
                socket.write_all(&bytes).await.unwrap();
                if ending == Ending::Reset {
                    rustix::net::sockopt::set_socket_linger(&socket, Some(Duration::ZERO)).unwrap();
                }
            }
        };
        Self { url, chats, _task: AbortOnDropHandle::new(tokio::spawn(serve)) }
    }

    /// The last request, once all are known to be ones that the real API takes.
    fn last_of_valid_requests(&self) -> String {
        let chats = self.chats.lock();
        chats.iter().for_each(|seen| assert_eq!(rules::check(seen), Ok(()), "{}", seen.text));
        chats.last().unwrap().text.clone()
    }
}

async fn read_request(socket: &mut TcpStream) -> Seen {
    let mut lines = BufReader::new(socket).lines();
    let path = lines.next_line().await.unwrap().unwrap().split(' ').nth(1).unwrap().to_owned();
    let mut headers = HeaderMap::new();
    while let Some((name, value)) = lines.next_line().await.unwrap().unwrap().split_once(": ") {
        headers.insert(name.parse::<HeaderName>().unwrap(), value.parse().unwrap());
    }
    let mut bytes = vec![0; headers["content-length"].to_str().unwrap().parse().unwrap()];
    lines.into_inner().read_exact(&mut bytes).await.unwrap();
    let text = String::from_utf8(bytes).unwrap();
    Seen { path, headers, body: serde_json::from_str(&text).unwrap(), text }
}

/// One turn of twelve calls. The first try at each reply is cut, one stage later than the one before.
#[tokio::test]
async fn a_reply_that_is_cut_at_any_stage_is_asked_for_again_and_its_call_runs_once() {
    join_all(cases().map(async |(format, ending)| {
        let mut tried = HashSet::new();
        let server = CuttingServer::start(move |seen| {
            let step = seen.text.matches(LOGGED).count();
            match STAGES.get(step) {
                Some(stage) if tried.insert(step) => {
                    Sending::cut(&Stream::new(format, &format!("cut{step}")), *stage, ending)
                }
                Some(_) => Sending::whole(&Stream::new(format, &format!("again{step}")).whole()),
                None => Sending::whole(&halves(format, "Done").concat()),
            }
        })
        .await;
        let (project, case) = (Project::new(), format!("{format:?}, {ending:?}"));
        let ran = run(&project, format, &server.url, &["--permissions", "yolo", "Go"]).await.expect(0);
        assert_eq!(ran.stdout, "Done\n", "{case}");

        // A reset may overtake the bytes before it, and then the last reply is asked for again, too.
        let (log, last) = (project.read("log"), STAGES.len() - 1);
        let log =
            if ending == Ending::Reset { log.replace(&format!("again{last}"), &format!("cut{last}")) } else { log };
        let again: String = (0..last).map(|step| format!("again{step}\n")).collect();
        assert_eq!(log, format!("{again}cut{last}\n"), "{case}");
        assert!(ran.stderr.matches("Trying again in").count() >= last, "{case}: {}", ran.stderr);
        assert_eq!(server.last_of_valid_requests().matches(TEXT).count(), STAGES.len(), "{case}");
    }))
    .await;
}

/// One session, in which each turn's reply is cut at one stage however often it is asked for.
#[tokio::test]
async fn a_reply_that_is_always_cut_gives_a_clear_error_runs_nothing_and_the_session_resumes() {
    join_all(cases().map(async |(format, ending)| {
        let stage = Arc::new(Mutex::new(None));
        let cutting = stage.clone();
        let server = CuttingServer::start(move |_| match *cutting.lock() {
            Some(stage) => Sending::cut(&Stream::new(format, "cut"), stage, ending),
            None => Sending::whole(&halves(format, "Here").concat()),
        })
        .await;
        let project = Project::new();
        let ask =
            async |prompt| run(&project, format, &server.url, &["--permissions", "yolo", "--continue", prompt]).await;
        run(&project, format, &server.url, &["Hello"]).await.expect(0);
        let failing = &STAGES[..STAGES.len() - 1];
        for cut in failing {
            *stage.lock() = Some(*cut);
            let ran = ask("Do it").await.expect(1).says("failed 5 times").says("try again later");
            assert!(ran.stdout.matches(TEXT).count() <= 1 && !project.has("log"), "{format:?}, {ending:?}, {cut:?}");
        }
        *stage.lock() = None;
        assert_eq!(ask("Still there?").await.expect(0).stdout, "Here\n");

        // What had been shown of a reply is kept, once. Three stages come after the text.
        let request = server.last_of_valid_requests();
        assert_eq!(request.matches("Do it").count(), failing.len(), "{request}");
        assert!(request.matches(TEXT).count() <= 3 && !request.contains(LOGGED), "{request}");
    }))
    .await;
}
