//! What a tool is, and what it may ask of the turn that calls it.

use std::{path::PathBuf, sync::Arc};

use async_trait::async_trait;
use futures::future::BoxFuture;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::Seen;
use crate::{
    protocol::{AppMode, CallId, FileDiff, Image, Question, Reply, ToolSpec},
    safety::{Access, Confinement, ToolExecutionContext},
};

pub trait Tool: Send + Sync {
    fn spec(&self) -> &ToolSpec;

    /// Whether the model is told of it in this mode. The gate still judges a call that is made anyway.
    fn offered(&self, _mode: AppMode) -> bool {
        true
    }

    /// Reads the arguments and says what the call would do. It changes nothing: the gate has not spoken yet.
    fn prepare(&self, arguments: &Value, context: &ToolExecutionContext) -> Result<Prepared, ToolError>;

    /// Whether the spec lists all that the tool reads. The registry then fits a call's arguments to it, and refuses others.
    fn keeps_to_spec(&self) -> bool {
        true
    }

    /// For a tool that only passes a call on: the name and arguments of the tool that it stands for. The registry
    /// gates and runs that one.
    fn stands_for(&self, _arguments: &Value) -> Option<(String, Value)> {
        None
    }
}

/// `properties` holds the JSON schema of each argument, by its name.
pub fn spec(name: &str, description: &str, properties: Value, required: &[&str]) -> ToolSpec {
    let mut parameters = json!({ "type": "object", "properties": properties });
    if !required.is_empty() {
        parameters["required"] = required.into();
    }
    ToolSpec { name: name.into(), description: description.into(), parameters }
}

/// A call that is ready for the gate.
pub struct Prepared {
    /// The call in a few words, such as `read rates.py`.
    pub title: String,
    pub access: Access,
    /// Works out an edit's diff, for the question that asks to allow it. An error spares the user the question.
    pub preview: Option<Preview>,
    pub run: Box<dyn FnOnce(Call) -> BoxFuture<'static, Result<Output, ToolError>> + Send>,
}

type Preview = Box<dyn Fn() -> Result<FileDiff, ToolError> + Send + Sync>;

impl Prepared {
    pub fn new<F>(title: impl Into<String>, access: Access, run: impl FnOnce(Call) -> F + Send + 'static) -> Self
    where
        F: Future<Output = Result<Output, ToolError>> + Send + 'static,
    {
        Self { title: title.into(), access, preview: None, run: Box::new(|call| Box::pin(run(call))) }
    }
}

/// A call that the gate has let through.
#[derive(Clone)]
pub struct Call {
    pub id: CallId,
    pub context: ToolExecutionContext,
    pub confinement: Confinement,
    pub host: Arc<dyn Host>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Output {
    /// What the model reads.
    pub content: String,
    /// The result in a few words, such as `41 lines`.
    pub summary: String,
    pub images: Vec<Image>,
    pub diff: Option<FileDiff>,
    /// It ran, but did not succeed: a command's exit status, an MCP tool's error.
    pub failed: bool,
}

impl Output {
    pub fn new(content: impl Into<String>, summary: impl Into<String>) -> Self {
        Self { content: content.into(), summary: summary.into(), ..Self::default() }
    }
}

/// The text goes to the model, so it says what to do instead.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum ToolError {
    #[error("{0}")]
    Failed(String),
    /// The gate, a hook or the user said no. `summary` is the reason in a few words, such as `Plan mode`.
    #[error("{message}")]
    Refused { summary: String, message: String },
    #[error("The user interrupted this call.")]
    Interrupted,
}

pub fn parse_arguments<T: DeserializeOwned>(arguments: &Value) -> Result<T, ToolError> {
    T::deserialize(arguments).map_err(|error| {
        ToolError::Failed(format!("Wrong arguments: {error}. Follow the tool's schema and call again."))
    })
}

/// What a call is about to change.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Intent {
    /// This file or folder, and nothing else.
    Path(PathBuf),
    /// Anything: a command that can write. These are the files that its words show it overwriting.
    Anything(Vec<PathBuf>),
}

/// The turn, as the gate and the tools see it.
#[async_trait]
pub trait Host: Send + Sync {
    /// The state of things at this moment.
    fn context(&self) -> ToolExecutionContext;

    fn cancellation(&self) -> &CancellationToken;

    /// The files that this conversation has read.
    fn seen(&self) -> &Seen;

    /// Asks the user. None if there is nobody to ask, or if they dismissed it or interrupted the turn.
    async fn ask(&self, call: Option<&CallId>, question: Question) -> Option<Vec<Reply>>;

    /// Whether there is anybody to ask.
    fn attended(&self) -> bool;

    /// Shows a running call's live output.
    fn show_output(&self, call: &CallId, text: &str);

    fn warn(&self, text: String);

    /// Comes before a call that can change files: the turn asks about drift and takes its snapshot.
    async fn before_change(&self, intent: Intent) -> Result<(), ToolError>;

    /// Follows every `before_change` that succeeded, however the call ended.
    async fn after_change(&self) -> Result<(), ToolError>;
}
