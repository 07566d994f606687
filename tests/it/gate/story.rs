//! Two ways to have a scripted model make calls: in a one-shot of the real binary, and with a user who answers.

use std::{collections::VecDeque, sync::Arc};

use parking_lot::Mutex;
use planwright::protocol::{AppMode, Command, EventKind, Question, ToolResult, ToolStatus};
use serde_json::json;

use crate::support::{Engine, Model, Project, Ran, Reply, call, say};

pub const PLAN: &[&str] = &["--plan-mode"];
pub const ASK: &[&str] = &[];
pub const BUILD: &[&str] = &["--permissions", "build"];
pub const YOLO: &[&str] = &["--permissions", "yolo"];

pub fn read(path: &str) -> Reply {
    call("read_file", json!({ "path": path }))
}

/// The results of the calls, with nobody to ask.
#[track_caller]
pub fn unattended(project: &mut Project, options: &[&str], calls: impl IntoIterator<Item = Reply>) -> Vec<ToolResult> {
    unattended_with(project, options, &[], calls)
}

#[track_caller]
pub fn unattended_with(
    project: &mut Project,
    options: &[&str],
    variables: &[(&str, &str)],
    calls: impl IntoIterator<Item = Reply>,
) -> Vec<ToolResult> {
    let mut calls: VecDeque<Reply> = calls.into_iter().collect();
    let model = Model::answering(move |_| calls.pop_front().unwrap_or_else(|| say("Done.")));
    project.use_model(&model);
    let mut command = project.command(&[options, &["--json", "--context-window", "10000000", "Go on."]].concat());
    let ran = Ran::from(command.envs(variables.iter().copied()).output().unwrap()).expect(0);
    ran.events("tool_finished").iter().map(|event| serde_json::from_value(event["result"].clone()).unwrap()).collect()
}

/// `ok`, `failed`, or the reason for a refusal in a few words.
pub fn outcome(result: &ToolResult) -> &str {
    match result.status {
        ToolStatus::Ok => "ok",
        ToolStatus::Error => "failed",
        ToolStatus::Refused => result.display.summary.trim_start_matches("refused: "),
    }
}

#[track_caller]
pub fn assert_outcomes(results: &[ToolResult], expected: &[&str]) {
    assert_eq!(results.iter().map(outcome).collect::<Vec<_>>(), expected, "{results:#?}");
}

#[track_caller]
pub fn assert_says(result: &ToolResult, text: &str) {
    assert!(result.content.contains(text), "no {text:?} in {result:#?}");
}

/// A session in which each message makes the model do one thing.
pub struct Chat {
    pub engine: Engine,
    pub project: Project,
    pub model: Model,
    next: Arc<Mutex<Option<Reply>>>,
}

impl Chat {
    pub fn new(mut project: Project) -> Self {
        let next = Arc::<Mutex<Option<Reply>>>::default();
        let script = next.clone();
        let model = Model::answering(move |_| script.lock().take().unwrap_or_else(|| say("Done.")));
        project.use_model(&model);
        Self { engine: Engine::start(&project), project, model, next }
    }

    /// Ends the session and starts another in the same project.
    pub fn restart(self) -> Self {
        drop(self.engine);
        Self::new(self.project)
    }

    pub fn start(&mut self, message: &str, reply: Reply) {
        *self.next.lock() = Some(reply);
        self.engine.submit(message);
    }

    /// The last call's result, once the turn has ended with no further question.
    #[track_caller]
    pub fn result(&mut self) -> ToolResult {
        self.engine.finished();
        self.engine
            .last(|event| if let EventKind::ToolFinished { result } = event { Some(result.clone()) } else { None })
    }

    #[track_caller]
    pub fn unasked(&mut self, reply: Reply) -> ToolResult {
        self.start("Go on.", reply);
        self.result()
    }

    /// The call must raise a question, which gets the choice that starts with `label`.
    #[track_caller]
    pub fn asked(&mut self, reply: Reply, label: &str) -> (Question, ToolResult) {
        self.start("Go on.", reply);
        (self.engine.answer(label), self.result())
    }
}

pub fn labels(question: &Question) -> Vec<&str> {
    question.inquiries[0].choices.iter().map(|choice| choice.label.as_str()).collect()
}

/// A web server on loopback that answers every request with `page`, for as long as the test runs.
pub fn web_server() -> String {
    use std::io::{BufRead, BufReader, Write};
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            BufReader::new(&stream).lines().map_while(Result::ok).find(String::is_empty);
            let _ = stream.write_all(
                b"HTTP/1.1 200 OK\r\ncontent-type: text/plain\r\ncontent-length: 4\r\nconnection: close\r\n\r\npage",
            );
        }
    });
    url
}

#[track_caller]
pub fn enter_plan_mode(engine: &mut Engine) {
    engine.send(Command::SetMode(AppMode::Plan));
    engine.wait_for(|event| matches!(event, EventKind::State { state } if state.mode == AppMode::Plan).then_some(()));
}
