//! Why the engine could not do something, and what that means for an exit code.

use crate::{
    config::ConfigError,
    llm::LlmError,
    plan::{IllegalChange, ParseError},
    protocol::{Limit, Outcome},
    store::StoreError,
    tools::ToolError,
    workspace::SnapshotError,
};

pub type Result<T, E = EngineError> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum EngineError {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error(transparent)]
    Model(#[from] LlmError),
    #[error(transparent)]
    Snapshot(#[from] SnapshotError),
    #[error(transparent)]
    Parse(#[from] ParseError),
    #[error(transparent)]
    Status(#[from] IllegalChange),
    #[error("the work stopped on an internal error ({0}); what was saved is intact")]
    Panicked(#[from] tokio::task::JoinError),
    #[error("the reply was cut off at the model's output limit; {0}")]
    CutOff(&'static str),
    #[error("stopped at the limit of {0} replies; raise --max-turns to go on")]
    TooManyReplies(u32),
    /// The model has not done what it was asked, or keeps repeating itself.
    #[error("{0}")]
    Unfinished(String),
    #[error("{0}")]
    Usage(String),
    #[error("{0}")]
    Failed(String),
    #[error("{0}")]
    NeedsPerson(String),
    #[error("interrupted")]
    Interrupted,
}

impl EngineError {
    pub fn limit(&self) -> Option<Limit> {
        match self {
            Self::CutOff(_) => Some(Limit::Output),
            Self::TooManyReplies(_) => Some(Limit::Replies),
            _ => None,
        }
    }

    pub fn outcome(&self) -> Outcome {
        match self {
            Self::Interrupted => Outcome::Interrupted,
            Self::NeedsPerson(_) => Outcome::NeedsPerson,
            Self::Usage(_) | Self::Config(_) => Outcome::WrongUsage,
            Self::Model(error) if error.is_usage() => Outcome::WrongUsage,
            _ => Outcome::Failed,
        }
    }
}

impl From<ToolError> for EngineError {
    fn from(error: ToolError) -> Self {
        match error {
            ToolError::Interrupted => Self::Interrupted,
            other => Self::Failed(other.to_string()),
        }
    }
}

impl From<EngineError> for ToolError {
    fn from(error: EngineError) -> Self {
        match error {
            EngineError::Interrupted => Self::Interrupted,
            other => Self::Failed(other.to_string()),
        }
    }
}
