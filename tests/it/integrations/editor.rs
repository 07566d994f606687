//! A bare editor that speaks the Agent Client Protocol to the real binary.

use std::{
    io::{BufRead, BufReader, Write},
    process::{Child, Stdio},
    sync::{
        Arc,
        mpsc::{Receiver, channel},
    },
};

use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::support::{PATIENCE, Project};

pub struct Editor {
    agent: Child,
    messages: Receiver<Value>,
    sent: u64,
    pub session: Value,
    /// While this is locked, the editor reads no further.
    pub reading: Arc<Mutex<()>>,
    /// Every `session/update` so far.
    pub updates: Vec<Value>,
}

impl Editor {
    pub fn connect(project: &Project) -> Self {
        let mut agent = project.command(&["acp"]).stdin(Stdio::piped()).stderr(Stdio::inherit()).spawn().unwrap();
        let (sender, messages) = channel();
        let mut lines = BufReader::new(agent.stdout.take().unwrap()).lines();
        let reading = Arc::<Mutex<()>>::default();
        let gate = reading.clone();
        std::thread::spawn(move || {
            lines.try_for_each(|line| {
                let _reading = gate.lock();
                sender.send(serde_json::from_str(&line.unwrap()).unwrap())
            })
        });
        let mut editor = Self { agent, messages, sent: 0, session: Value::Null, reading, updates: Vec::new() };
        editor.call("initialize", json!({"protocolVersion": 1}));
        editor
    }

    pub fn open(project: &Project, servers: Value) -> Self {
        let mut editor = Self::connect(project);
        let opened = editor.call("session/new", json!({"cwd": project.root, "mcpServers": servers}));
        editor.session = opened["result"]["sessionId"].clone();
        assert!(editor.session.is_string(), "{opened}");
        editor
    }

    pub fn write(&mut self, line: &str) {
        writeln!(self.agent.stdin.as_mut().unwrap(), "{line}").unwrap();
    }

    /// The session's id is added, if there is one.
    pub fn send(&mut self, method: &str, mut params: Value) -> &mut Self {
        if self.session.is_string() {
            params["sessionId"] = self.session.clone();
        }
        self.sent += 1;
        let mut message = json!({"jsonrpc": "2.0", "method": method, "params": params});
        if method != "session/cancel" {
            message["id"] = self.sent.into();
        }
        self.write(&message.to_string());
        self
    }

    pub fn call(&mut self, method: &str, params: Value) -> Value {
        self.send(method, params).next()
    }

    pub fn prompt(&mut self, text: &str) -> &mut Self {
        self.send("session/prompt", json!({"prompt": [{"type": "text", "text": text}]}))
    }

    /// The next response or request.
    #[track_caller]
    pub fn next(&mut self) -> Value {
        loop {
            if let Some(message) = self.receive() {
                return message;
            }
        }
    }

    /// Reads updates until one of them holds this text.
    #[track_caller]
    pub fn sees(&mut self, text: &str) {
        while !self.updates.last().is_some_and(|update| update.to_string().contains(text)) {
            assert_eq!(self.receive(), None, "it came before {text:?}");
        }
    }

    /// None for an update, which is kept.
    #[track_caller]
    fn receive(&mut self) -> Option<Value> {
        let message =
            self.messages.recv_timeout(PATIENCE).unwrap_or_else(|_| panic!("silence after {:#?}", self.updates));
        self.updates.extend(message["params"].get("update").cloned());
        message.get("id").is_some().then_some(message)
    }

    #[track_caller]
    pub fn ends(&mut self, reason: &str) {
        let message = self.next();
        assert_eq!(message["result"]["stopReason"], reason, "{message}");
    }

    /// Waits for a permission request, picks the option whose name starts with `name`, and gives the request's call.
    #[track_caller]
    pub fn choose(&mut self, name: &str) -> Value {
        let request = self.next();
        let mut options = request["params"]["options"].as_array().into_iter().flatten();
        let option =
            options.find(|option| option["name"].as_str().unwrap().starts_with(name) || option["kind"] == name);
        let id = &option.unwrap_or_else(|| panic!("no option {name:?} in {request}"))["optionId"];
        self.reply(&request, json!({"outcome": "selected", "optionId": id}));
        request["params"]["toolCall"].clone()
    }

    pub fn reply(&mut self, request: &Value, outcome: Value) {
        self.write(&json!({"jsonrpc": "2.0", "id": request["id"], "result": {"outcome": outcome}}).to_string());
    }

    /// Hangs up, and gives the exit code.
    pub fn close(&mut self) -> Option<i32> {
        self.agent.stdin.take();
        self.agent.wait().unwrap().code()
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        self.close();
    }
}

pub fn of_kind<'a>(updates: &'a [Value], kind: &str) -> Vec<&'a Value> {
    updates.iter().filter(|update| update["sessionUpdate"] == kind).collect()
}

/// All that the agent has said.
pub fn said(updates: &[Value]) -> String {
    of_kind(updates, "agent_message_chunk").iter().map(|chunk| chunk["content"]["text"].as_str().unwrap()).collect()
}
