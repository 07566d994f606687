//! A user with a home, settings and an environment of their own, and the conversations that they have.

use std::{
    collections::{HashMap, VecDeque},
    sync::Arc,
    time::Duration,
};

use async_trait::async_trait;
use parking_lot::Mutex;
use planwright::{
    config::{self, Home, Overrides, Settings},
    llm::{Completion, Delta, Environment, Guide, LlmError, Model, Models, Request},
    protocol::{CallId, Message, Part, Question, Reply, Role, ToolCall, ToolDisplay, ToolResult, ToolSpec, ToolStatus},
    safety::launcher::Launcher,
};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::server::{Server, dead_address};

pub const KEY: &str = "sk-test-0123456789abcdef";

pub struct User {
    pub folder: TempDir,
    pub variables: HashMap<String, String>,
    /// Where every server that discovery looks for is said to be, unless a test says otherwise.
    nowhere: (tokio::net::TcpSocket, String),
}

impl User {
    pub fn new() -> Self {
        Self { folder: TempDir::new().unwrap(), variables: HashMap::new(), nowhere: dead_address() }
    }

    pub fn with(mut self, variable: &str, value: &str) -> Self {
        self.variables.insert(variable.to_owned(), value.to_owned());
        self
    }

    pub fn configured(self, toml: &str) -> Self {
        std::fs::write(self.folder.path().join("config.toml"), toml).unwrap();
        self
    }

    pub fn home(&self) -> Home {
        Home::at(self.folder.path())
    }

    pub fn settings(&self) -> Settings {
        let mut settings = config::load(&self.home(), self.folder.path(), &Overrides::default()).unwrap().settings;
        for name in ["ollama", "lmstudio", "llamacpp", "vllm"] {
            if name != "ollama" || !self.variables.contains_key("OLLAMA_HOST") {
                settings.providers.entry(name.to_owned()).or_default().base_url.get_or_insert(self.nowhere.1.clone());
            }
        }
        settings
    }

    /// What one start of the program has.
    pub fn models(&self) -> Models {
        let mut variables = self.variables.clone();
        for download in ["HF_ENDPOINT", "PLANWRIGHT_OLLAMA_RELEASE", "PLANWRIGHT_OLLAMA_LIBRARY"] {
            variables.entry(download.to_owned()).or_insert(self.nowhere.1.clone());
        }
        Models::new(self.home(), Arc::new(self.settings()), Arc::new(Launcher::new(self.home(), Vec::new())))
            .with_environment(Environment::Fixed(Arc::new(variables)))
    }

    pub async fn model(&self) -> Result<Arc<Model>, LlmError> {
        /// The engine needs these futures to be `Send`.
        fn send<T: Send>(future: T) -> T {
            future
        }
        send(self.models().resolve(None, &Person::absent())).await
    }
}

/// The provider's model at a test server, with a key.
pub async fn model_at(server: &Server, provider: &str, id: &str) -> Arc<Model> {
    model_with(server, provider, id, "").await
}

pub async fn model_with(server: &Server, provider: &str, id: &str, more_settings: &str) -> Arc<Model> {
    let settings = format!("provider = {provider:?}\nmodel = {id:?}\nbase_url = {:?}\n{more_settings}", server.url);
    let keys = planwright::llm::key_variables(&Settings::default());
    keys.iter()
        .fold(User::new().configured(&settings), |user, variable| user.with(variable, KEY))
        .model()
        .await
        .unwrap()
}

/// Answers questions by a list of choices' labels, or of text to type.
#[derive(Default)]
pub struct Person {
    pub answers: Option<Mutex<VecDeque<String>>>,
    pub yes: bool,
    pub asked: Mutex<Vec<Question>>,
    pub notices: Mutex<Vec<String>>,
    pub progress: Mutex<Vec<(String, u64, Option<u64>)>>,
}

impl Person {
    pub fn absent() -> Self {
        Self::default()
    }

    pub fn agreeing() -> Self {
        Self { yes: true, ..Self::default() }
    }

    pub fn answering(answers: &[&str]) -> Self {
        Self { answers: Some(Mutex::new(answers.iter().map(ToString::to_string).collect())), ..Self::default() }
    }
}

#[async_trait]
impl Guide for Person {
    async fn ask(&self, question: Question) -> Option<Vec<Reply>> {
        self.asked.lock().push(question.clone());
        let answer = self.answers.as_ref()?.lock().pop_front()?;
        let picked = question.inquiries[0].choices.iter().position(|choice| choice.label.contains(&answer));
        assert!(picked.is_some() || question.inquiries[0].free_text, "{answer} is no choice of {question:?}");
        Some(vec![picked.map_or(Reply { picked: Vec::new(), text: Some(answer) }, Reply::pick)])
    }

    fn attended(&self) -> bool {
        self.answers.is_some()
    }

    fn agreed_to_downloads(&self) -> bool {
        self.yes
    }

    fn progress(&self, label: &str, done: u64, total: Option<u64>) {
        self.progress.lock().push((label.to_owned(), done, total));
    }

    fn notice(&self, text: String) {
        self.notices.lock().push(text);
    }
}

/// What a front end would show of one request.
#[derive(Debug)]
pub struct Heard {
    pub result: Result<Completion, LlmError>,
    pub text: String,
    pub reasoning: String,
    pub retries: Vec<(Duration, String)>,
}

impl Heard {
    pub fn reply(&self) -> &Completion {
        self.result.as_ref().unwrap()
    }

    pub fn error(&self) -> String {
        self.result.as_ref().unwrap_err().to_string()
    }

    pub fn calls(&self) -> Vec<&ToolCall> {
        self.reply().message.calls().collect()
    }
}

pub async fn send(model: &Model, request: Request<'_>) -> Heard {
    let (mut text, mut reasoning, mut retries) = (String::new(), String::new(), Vec::new());
    let mut on_delta = |delta: Delta<'_>| match delta {
        Delta::Text(more) => text.push_str(more),
        Delta::Reasoning(more) => reasoning.push_str(more),
        Delta::Call(_) => {}
        Delta::Retry { wait, reason, .. } => {
            (text, reasoning) = Default::default();
            retries.push((wait, reason.to_owned()));
        }
    };
    let result = futures::FutureExt::boxed(model.complete(request, &mut on_delta)).await;
    Heard { result, text, reasoning, retries }
}

pub async fn talk(model: &Model, messages: &[Arc<Message>]) -> Heard {
    send(model, Request { system: "Be brief.", messages, tools: &tools(), cache_key: "talk", ..Request::default() })
        .await
}

pub async fn greet(model: &Model) -> Heard {
    talk(model, &[user("Hello")]).await
}

pub fn tools() -> Vec<ToolSpec> {
    let parameters =
        json!({"type": "object", "properties": {"path": {"type": "string"}, "limit": {"type": "integer"}}});
    vec![ToolSpec { name: "read_file".into(), description: "Reads a file.".into(), parameters }]
}

pub fn user(text: &str) -> Arc<Message> {
    Arc::new(Message::user(vec![Part::text(text)]))
}

pub fn assistant(author: &str, parts: Vec<Part>) -> Arc<Message> {
    Arc::new(Message { role: Role::Assistant, parts, model: Some(author.to_owned()) })
}

pub fn call(id: &str, name: &str, arguments: Value) -> Part {
    Part::ToolCall(ToolCall { id: CallId(id.into()), name: name.into(), arguments, broken: None, opaque: None })
}

pub fn result(id: &str, content: &str) -> ToolResult {
    let (call_id, content) = (CallId(id.into()), content.into());
    ToolResult { call_id, status: ToolStatus::Ok, content, images: Vec::new(), display: ToolDisplay::default() }
}

pub fn results(results: impl IntoIterator<Item = ToolResult>) -> Arc<Message> {
    Arc::new(Message::user(results.into_iter().map(Part::ToolResult).collect()))
}

/// The conversation after this reply and a result for each of its calls, as it would come back from the store.
pub fn followed_up(before: &[Arc<Message>], reply: &Completion) -> Vec<Arc<Message>> {
    let stored: Message = serde_json::from_str(&serde_json::to_string(&reply.message).unwrap()).unwrap();
    let answers = results(stored.calls().map(|call| result(&call.id.0, &format!("result of {}", call.name))));
    let next = if answers.parts.is_empty() { user("Go on") } else { answers };
    [before, &[Arc::new(stored), next]].concat()
}
