//! What a front end can ask of the engine.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{AppMode, Effort, MessageId, Part, Permissions, QuestionId, Reply, SessionId, TaskId};
use crate::plan::PlanEdit;

/// A command that cannot be carried out is answered with an `Error` event.
#[derive(Debug, Clone, PartialEq)]
pub enum Command {
    /// A message. `@path` attaches a file, `!cmd` and `!!cmd` run a command, `/name` a custom command.
    /// While the engine is busy it is queued for the next tool boundary.
    Submit(String),
    /// A message with parts that stay as they are whatever they hold: piped input, an editor's selection, an image.
    SubmitWith {
        text: String,
        attachments: Vec<Part>,
    },
    /// Takes back the queued messages.
    ClearQueue,
    /// Ends the turn, or pauses the run with its edits kept.
    Interrupt,
    /// One reply for each inquiry; none dismisses the question, which counts as no.
    Answer {
        id: QuestionId,
        replies: Option<Vec<Reply>>,
    },
    SetMode(AppMode),
    SetPermissions(Permissions),
    SetModel(ModelChoice),
    SetEffort(Option<Effort>),
    /// Asks the set-up questions: which provider, and its key.
    SetUp,
    /// Reads the settings files again.
    ReloadSettings,
    /// Summarises the conversation, with an optional word on what to keep.
    Compact(Option<String>),
    /// Has the model draft `AGENTS.md`.
    Init,

    OpenSession(Start),
    RenameSession(SessionId, String),
    /// Copies the session and opens the copy.
    ForkSession(SessionId),
    DeleteSession(SessionId),

    /// Makes the plan this session's plan.
    OpenPlan(PlanRef),
    /// Saves Markdown or our JSON as a new plan, and opens it.
    ImportPlan {
        text: String,
        file_name: Option<String>,
    },
    /// Enters Plan mode and plans `request` after the named template.
    PlanFromTemplate {
        template: String,
        request: String,
    },
    /// Approves the plan and runs what is left of it, in Chat mode. With `revision`, only if that is still the latest.
    RunPlan {
        plan: PlanRef,
        revision: Option<u32>,
        options: RunOptions,
    },
    /// Rejects the plan and has the model revise it. After a run has begun, this re-plans what remains.
    RevisePlan {
        feedback: String,
        comments: Vec<TaskComment>,
    },
    /// Has the model split the task.
    BreakDown(TaskId),
    EditPlan(PlanEdit),
    /// The plan's whole new Markdown, from an editor.
    ReplacePlan(String),
    /// Makes an earlier revision the latest.
    RestoreRevision(u32),
    /// Cancels the plan and returns to Chat mode.
    CancelPlan,
    /// Skips the task; a skipped one becomes pending again.
    SkipTask(TaskId),
    /// Makes a failed or blocked task pending. `RunPlan` does that to all of them.
    RetryTask(TaskId),

    /// Answered with `Undone`. A preview changes nothing.
    Undo {
        scope: Scope,
        preview: bool,
    },
    /// Reverses the last undo in the scope.
    Redo {
        scope: Scope,
    },
    /// Merges a rehearsal into today's files. Answered with `Undone`.
    ApplyRehearsal(PlanRef),
    DropRehearsal(PlanRef),
    /// Commits the plan's changes and nothing else.
    CommitPlan {
        plan: PlanRef,
        per_task: bool,
    },

    /// Answered with an `Answer` event, busy or not.
    Query(Query),
    /// Ends the engine once the work in hand is done.
    Finish,
}

impl Command {
    /// Whether it makes an idle engine busy with a model or with checks.
    pub fn begins_work(&self) -> bool {
        use Command::*;
        matches!(
            self,
            Submit(_)
                | SubmitWith { .. }
                | Compact(_)
                | Init
                | PlanFromTemplate { .. }
                | RevisePlan { .. }
                | BreakDown(_)
                | RunPlan { .. }
                | ApplyRehearsal(_)
        )
    }
}

#[derive(Debug, Clone, PartialEq)]
pub enum Query {
    /// This workspace's sessions whose title or messages hold the text, newest first.
    Sessions {
        search: String,
    },
    /// A session as Markdown. Answered with `Text`.
    Transcript(SessionId),
    /// The open session's messages with these ids, from the oldest on.
    Messages {
        ids: Range<MessageId>,
        at_most: u32,
    },
    /// This workspace's plans that hold the text, newest first.
    Plans {
        search: String,
    },
    /// All of this workspace's plans, whole.
    PlanDocuments,
    Plan(PlanRef),
    Revisions(PlanRef),
    /// By default, from the revision before the latest to the latest.
    RevisionDiff {
        plan: PlanRef,
        from: Option<u32>,
        to: Option<u32>,
    },
    /// What the plan's tasks changed, or its rehearsal if one waits.
    Changes(PlanRef),
    /// The plan as Markdown, with its graph. Answered with `Text`.
    Export(PlanRef),
    /// Planned against actual, as Markdown. Answered with `Text`.
    Report(PlanRef),
    Models,
    Templates,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum PlanRef {
    /// This session's plan.
    #[default]
    Current,
    /// A UUID, a unique prefix of one, or a name.
    Named(String),
}

/// Which session to open.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Start {
    #[default]
    New,
    /// The workspace's latest.
    Continue,
    /// A UUID, a unique prefix of one, or a title.
    Resume(String),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Scope {
    /// The session's last chat turn that changed files.
    LastTurn,
    /// A whole plan, or its task with this number.
    Plan { plan: PlanRef, task: Option<u32> },
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ModelChoice {
    /// None keeps the provider.
    pub provider: Option<String>,
    pub model: String,
}

impl ModelChoice {
    /// As the settings spell it: `provider:id`, or the id alone.
    pub fn name(&self) -> String {
        self.provider.as_ref().map_or_else(|| self.model.clone(), |provider| format!("{provider}:{}", self.model))
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TaskComment {
    pub task: TaskId,
    pub text: String,
}

/// How a plan is to run. What is skipped here holds for one start only, and is not stored.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct RunOptions {
    /// For this run only. None is `build`, or the session's level if that is higher.
    pub permissions: Option<Permissions>,
    /// Run in a new session that holds only the plan, the transcript's path and `instructions`.
    #[serde(skip)]
    pub fresh_context: bool,
    /// Ask before each next task.
    pub step: bool,
    /// How many tasks may run side by side. None is the `jobs` setting.
    pub jobs: Option<usize>,
    /// Run in a copy, to be applied or dropped.
    pub rehearse: bool,
    #[serde(skip)]
    pub allow_stale: bool,
    /// None asks, and stops if there is nobody to ask.
    #[serde(skip)]
    pub on_drift: Option<DriftPolicy>,
    /// None is the `execution_model` setting, else the session's model.
    pub model: Option<ModelChoice>,
    pub instructions: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum DriftPolicy {
    /// Leave the task unfinished and end the run
    Stop,
    /// Keep the change and go on
    Allow,
    /// Put the files back and go on
    Revert,
}
