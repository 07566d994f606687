//! What the engine tells its front ends. The serialised form is public: `--json` prints one event a line.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::{
    CallId, CustomCommand, FileDiff, Message, MessageId, ModelSummary, PlanSummary, PlanView, Question, QuestionId,
    RevisionSummary, SessionId, SessionState, SessionSummary, StoredMessage, TaskChanges, TaskId, TaskRun, ToolResult,
    TurnId, UndoReport, Usage,
};
use crate::plan::{PlanDiff, PlanDocument, PlanTask};

#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct Event {
    #[serde(flatten)]
    pub kind: EventKind,
    pub session: SessionId,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub turn: Option<TurnId>,
    /// The task that this is part of. The events of tasks that run side by side are interleaved.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task: Option<TaskId>,
    /// The `agent` call whose sub-agent this comes from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent_call: Option<CallId>,
}

#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum EventKind {
    /// The first event, and the one that follows any change of session: forget the old one and its plan.
    SessionOpened {
        /// The version of this event format.
        version: u32,
        // The latest messages. `Query::Messages` gives any before them.
        #[serde(skip)]
        history: Vec<StoredMessage>,
        #[serde(skip)]
        has_earlier: bool,
        #[serde(skip)]
        commands: Vec<CustomCommand>,
    },
    State {
        state: SessionState,
    },
    /// A message went to the model: the user's own words, or notes such as a task.
    UserMessage {
        message: Arc<Message>,
    },
    /// All the messages that now wait for the next tool boundary.
    Queued {
        messages: Vec<String>,
    },

    /// A request went out, and the model has said nothing yet.
    ReplyStarted,
    TextDelta {
        text: String,
    },
    ReasoningDelta {
        text: String,
    },
    /// The model is writing a call, which can take a while.
    CallStreaming {
        name: String,
    },
    /// The request failed and will be sent again: discard what has streamed since `reply_started`.
    Retrying {
        attempt: u32,
        wait_ms: u64,
        reason: String,
    },
    /// `text` is the reply's whole text, and replaces the deltas.
    ReplyFinished {
        text: String,
        usage: Usage,
        cost: Option<f64>,
        // None unless it is in the session's own conversation.
        #[serde(skip)]
        stored_as: Option<MessageId>,
    },

    ToolStarted {
        call_id: CallId,
        name: String,
        title: String,
        intent: Option<String>,
        arguments: Value,
    },
    /// Live output of a running command.
    ToolOutput {
        call_id: CallId,
        text: String,
    },
    ToolFinished {
        result: ToolResult,
    },

    /// Questions come one at a time. The next follows when this one is closed.
    Question {
        id: QuestionId,
        call_id: Option<CallId>,
        question: Question,
    },
    /// It was answered, or is no longer needed.
    QuestionClosed {
        id: QuestionId,
    },

    /// The plan as far as it has streamed. It is not saved. None withdraws it.
    PlanDraft {
        plan: Option<Arc<PlanDocument>>,
    },
    /// The session's plan, after any change but a single task's. It replaces a draft. None when there is none.
    Plan {
        view: Option<Arc<PlanView>>,
    },
    TaskChanged {
        state: Box<PlanTask>,
        run: Option<TaskRun>,
    },
    CheckStarted {
        command: String,
        phase: CheckPhase,
    },
    CheckOutput {
        text: String,
    },
    CheckFinished {
        command: String,
        phase: CheckPhase,
        passed: bool,
        output: String,
        elapsed_ms: u64,
    },
    /// Follows the `plan` event that shows how the run ended.
    RunFinished {
        outcome: Outcome,
        summary: String,
        changed_files: usize,
        can_commit: bool,
    },
    /// The result of an undo, a redo or applying a rehearsal.
    Undone {
        report: UndoReport,
        preview: bool,
    },

    /// A download or another long wait. `done == total` ends it.
    Progress {
        label: String,
        done: u64,
        total: Option<u64>,
    },
    Notice {
        level: NoticeLevel,
        text: String,
    },
    /// Something failed, or a command could not be carried out.
    Error {
        message: String,
        outcome: Outcome,
        #[serde(skip)]
        limit: Option<Limit>,
    },
    /// The turn or run is over. `answer` is the text of a turn's last reply.
    Finished {
        outcome: Outcome,
        answer: String,
    },
    Answer {
        answer: Answer,
    },
}

impl EventKind {
    /// Raised when an event or a field is removed or changes its meaning; additions do not raise it.
    pub const VERSION: u32 = 1;
}

/// A limit that has ended a turn.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Limit {
    /// On the length of a reply.
    Output,
    Replies,
}

/// How some work ended, from best to worst.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Done,
    /// Nothing failed, but it needs a person: drift, a stale plan, `report_blocked`.
    NeedsPerson,
    Failed,
    /// The request made no sense, or the settings are wrong.
    WrongUsage,
    Interrupted,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum CheckPhase {
    /// Before the task, when failing is expected.
    Baseline,
    Task,
    /// After the last task: the validation and the re-check.
    Final,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum NoticeLevel {
    Info,
    Warning,
}

/// The answer to a [`super::Query`].
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    Sessions(Vec<SessionSummary>),
    // `end` is that of the ids that were asked for.
    #[serde(skip)]
    Messages {
        messages: Vec<StoredMessage>,
        end: MessageId,
    },
    Plans(Vec<PlanSummary>),
    PlanDocuments(Vec<PlanDocument>),
    Plan(Arc<PlanView>),
    Revisions(Vec<RevisionSummary>),
    RevisionDiff(PlanDiff),
    Changes {
        combined: Vec<FileDiff>,
        tasks: Vec<TaskChanges>,
    },
    Models(Vec<ModelSummary>),
    /// Names, with what each is for.
    Templates(Vec<CustomCommand>),
    Text(String),
}
