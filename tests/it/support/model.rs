//! A scripted model that speaks Chat Completions on a loopback port.

use std::{collections::VecDeque, convert::Infallible, sync::Arc};

use axum::{Json, Router, body::Body, extract::DefaultBodyLimit, response::Response, routing::post};
use futures::{StreamExt, stream};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

pub struct Model {
    /// With `/v1`, as `--base-url` takes it.
    pub url: String,
    requests: Arc<Mutex<Vec<Request>>>,
    _running: tokio_util::sync::DropGuard,
}

impl Model {
    /// Gives these replies in order, and an error once they are used up.
    pub fn scripted(replies: impl IntoIterator<Item = Reply>) -> Self {
        let mut replies: VecDeque<Reply> = replies.into_iter().collect();
        Self::answering(move |_| {
            replies.pop_front().unwrap_or_else(|| Reply::error(400, "the script has no more replies"))
        })
    }

    pub fn answering(script: impl FnMut(&Request) -> Reply + Send + 'static) -> Self {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let url = format!("http://{}/v1", listener.local_addr().unwrap());
        let (requests, script) = (Arc::<Mutex<Vec<Request>>>::default(), Arc::new(Mutex::new(script)));
        let log = requests.clone();
        let answer = move |Json(body): Json<Value>| async move {
            let request = Request { body };
            let reply = match request.fault() {
                Some(fault) => Reply::error(400, &fault),
                None => script.lock()(&request),
            };
            let mut log = log.lock();
            log.push(request);
            reply.into_response(log.len())
        };
        let app = Router::new().route("/v1/chat/completions", post(answer)).layer(DefaultBodyLimit::disable());
        let stop = CancellationToken::new();
        let running = stop.clone().drop_guard();
        std::thread::spawn(move || {
            tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
                use axum::serve::ListenerExt;
                let listener =
                    tokio::net::TcpListener::from_std(listener).unwrap().tap_io(|socket| _ = socket.set_nodelay(true));
                stop.run_until_cancelled(axum::serve(listener, app).into_future()).await;
            });
        });
        Self { url, requests, _running: running }
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().clone()
    }

    /// Thousands of them would take more memory than the program under test.
    pub fn forget_requests(&self) {
        self.requests.lock().clear();
    }

    #[track_caller]
    pub fn last_request(&self) -> Request {
        self.requests.lock().last().expect("the model was never asked").clone()
    }
}

#[derive(Debug, Clone)]
pub struct Request {
    pub body: Value,
}

fn content(message: &Value) -> String {
    match &message["content"] {
        Value::Array(parts) => parts.iter().filter_map(|part| part["text"].as_str()).collect::<Vec<_>>().join("\n"),
        other => other.as_str().unwrap_or_default().to_owned(),
    }
}

impl Request {
    pub fn messages(&self) -> &[Value] {
        self.body["messages"].as_array().unwrap()
    }

    fn of_role(&self, role: &str) -> Vec<String> {
        self.messages().iter().filter(|message| message["role"] == role).map(content).collect()
    }

    pub fn system(&self) -> String {
        self.of_role("system").concat()
    }

    /// Every message's text.
    pub fn text(&self) -> String {
        self.messages().iter().map(content).collect::<Vec<_>>().join("\n")
    }

    /// The text of all that has come since the model last spoke.
    pub fn latest(&self) -> String {
        let start = self.messages().iter().rposition(|message| message["role"] != "user" && message["role"] != "tool");
        self.messages()[start.map_or(0, |start| start + 1)..].iter().map(content).collect::<Vec<_>>().join("\n")
    }

    pub fn tool_results(&self) -> Vec<String> {
        self.of_role("tool")
    }

    /// The names of the tools on offer.
    pub fn tools(&self) -> Vec<String> {
        let tools = self.body["tools"].as_array().into_iter().flatten();
        tools.map(|tool| tool["function"]["name"].as_str().unwrap().to_owned()).collect()
    }

    /// The number of the task that this request hands over, if it does.
    pub fn new_task(&self) -> Option<u32> {
        self.latest().lines().rev().find_map(|line| line.strip_prefix("Task ")?.split_once(" of ")?.0.parse().ok())
    }

    /// What a real server would refuse: a call with no result, or a result with no call.
    fn fault(&self) -> Option<String> {
        let mut open: Vec<&Value> = Vec::new();
        for message in self.messages() {
            if message["role"] == "tool" {
                let Some(call) = open.iter().position(|id| **id == message["tool_call_id"]) else {
                    return Some(format!("a result with no call: {message}"));
                };
                open.remove(call);
            } else if open.is_empty() {
                open.extend(message["tool_calls"].as_array().into_iter().flatten().map(|call| &call["id"]));
            } else {
                break;
            }
        }
        (!open.is_empty()).then(|| format!("calls with no result: {open:?}"))
    }
}

/// Stalls a reply until the test lets it go on.
#[derive(Debug, Clone, Default)]
pub struct Hold {
    reached: CancellationToken,
    released: CancellationToken,
}

impl Hold {
    #[track_caller]
    pub fn wait_until_reached(&self) {
        super::wait_until("the reply reaches its hold", || self.reached.is_cancelled());
    }

    pub fn release(&self) {
        self.released.cancel();
    }
}

#[derive(Debug, Clone)]
enum Piece {
    Text(String),
    Call(String, String),
    Hold(Hold),
}

#[derive(Debug, Clone, Default)]
pub struct Reply {
    pieces: Vec<Piece>,
    cut_off: bool,
    error: Option<(u16, String)>,
    prompt_tokens: Option<u64>,
}

pub fn say(text: &str) -> Reply {
    Reply::default().say(text)
}

pub fn call(tool: &str, arguments: Value) -> Reply {
    Reply::default().call(tool, arguments)
}

pub fn bash(command: &str) -> Reply {
    call("bash", json!({ "command": command }))
}

pub fn write(path: &str, content: &str) -> Reply {
    call("write_file", json!({ "path": path, "content": content }))
}

impl Reply {
    pub fn error(status: u16, message: &str) -> Self {
        Self { error: Some((status, message.into())), ..Self::default() }
    }

    /// Streams a line at a time.
    pub fn say(mut self, text: &str) -> Self {
        self.pieces.extend(text.split_inclusive('\n').map(|line| Piece::Text(line.into())));
        self
    }

    /// A string is sent as it is, so it can be malformed.
    pub fn call(mut self, tool: &str, arguments: Value) -> Self {
        self.pieces
            .push(Piece::Call(tool.into(), arguments.as_str().map_or_else(|| arguments.to_string(), Into::into)));
        self
    }

    pub fn hold(mut self, hold: &Hold) -> Self {
        self.pieces.push(Piece::Hold(hold.clone()));
        self
    }

    /// Ends as a reply does that reaches the output limit.
    pub fn cut_off(self) -> Self {
        Self { cut_off: true, ..self }
    }

    pub fn prompt_tokens(self, tokens: u64) -> Self {
        Self { prompt_tokens: Some(tokens), ..self }
    }

    fn into_response(self, number: usize) -> Response {
        if let Some((status, message)) = self.error {
            let body = json!({ "error": { "message": message, "type": "invalid_request_error" } });
            return Response::builder().status(status).body(body.to_string().into()).unwrap();
        }
        let chunk = |delta: Value| format!("data: {}\n\n", json!({ "choices": [{ "index": 0, "delta": delta }] }));
        let mut calls = 0;
        let mut pieces: Vec<Result<String, Hold>> = Vec::new();
        for piece in self.pieces {
            pieces.push(match piece {
                Piece::Text(text) => Ok(chunk(json!({ "content": text }))),
                Piece::Call(name, arguments) => {
                    calls += 1;
                    let (id, function) = (format!("call_{number}_{calls}"), json!({ "name": name, "arguments": arguments }));
                    Ok(chunk(json!({ "tool_calls": [{ "index": calls - 1, "id": id, "type": "function", "function": function }] })))
                }
                Piece::Hold(hold) => Err(hold),
            });
        }
        let finish = [(self.cut_off, "length"), (calls > 0, "tool_calls"), (true, "stop")]
            .into_iter()
            .find(|end| end.0)
            .unwrap()
            .1;
        let usage = json!({ "prompt_tokens": self.prompt_tokens.unwrap_or(100), "completion_tokens": 10 });
        let end = json!({ "choices": [{ "index": 0, "delta": {}, "finish_reason": finish }], "usage": usage });
        pieces.push(Ok(format!("data: {end}\n\ndata: [DONE]\n\n")));
        let body = stream::iter(pieces).then(|piece| async move {
            let Err(hold) = piece else { return Ok::<_, Infallible>(piece.unwrap()) };
            // Lets what came before go out first.
            tokio::task::yield_now().await;
            hold.reached.cancel();
            hold.released.cancelled().await;
            Ok(": released\n\n".to_owned())
        });
        Response::builder().header("content-type", "text/event-stream").body(Body::from_stream(body)).unwrap()
    }
}
