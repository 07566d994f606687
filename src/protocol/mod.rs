//! The language between the engine and its front ends: commands in, events out, and the data that they carry.

mod command;
mod event;
mod message;
mod mode;
mod question;
pub mod text;
mod view;

pub use command::{Command, DriftPolicy, ModelChoice, PlanRef, Query, RunOptions, Scope, Start, TaskComment};
pub use event::{Answer, CheckPhase, Event, EventKind, Limit, NoticeLevel, Outcome};
pub use message::{
    CallId, Image, Message, MessageId, Part, Role, StoredMessage, ToolCall, ToolDisplay, ToolResult, ToolSpec,
    ToolStatus, Usage,
};
pub use mode::{AppMode, Effort, Permissions};
pub use question::{Choice, Inquiry, Question, QuestionId, QuestionKind, Reply};
pub use view::{
    Activity, CustomCommand, FileChangeKind, FileDiff, ModelSummary, PlanSummary, PlanView, RevisionSummary,
    SessionState, SessionSummary, TaskChanges, TaskRun, UndoReport,
};

pub use crate::plan::{PlanId, SessionId, TaskId, TurnId};

/// A front end's connection to an engine. Dropping `commands` interrupts the work in hand and ends the engine;
/// `events` closes once it has ended.
#[derive(Debug)]
pub struct Link {
    pub commands: tokio::sync::mpsc::UnboundedSender<Command>,
    pub events: tokio::sync::mpsc::UnboundedReceiver<Event>,
    /// Rung when a piece of work has ended, so that a front end that takes events in batches shows the last at once.
    pub work_ended: std::sync::Arc<tokio::sync::Notify>,
}
