//! What the engine shows of its state: sessions, plans, runs, diffs and models.

use std::path::PathBuf;

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{AppMode, Effort, Permissions, PlanId, RunOptions, SessionId, TaskId, Usage};
use crate::plan::{Finding, PlanDocument, PlanStatus, PlanTask};

/// All that a header shows.
#[derive(Debug, Clone, Default, PartialEq, Serialize, JsonSchema)]
pub struct SessionState {
    /// Empty until the first message.
    pub title: String,
    pub mode: AppMode,
    /// The level in force: during a run, the run's.
    pub permissions: Permissions,
    /// The provider and model that would answer now; empty until one is chosen.
    pub provider: String,
    pub model: String,
    pub effort: Option<Effort>,
    pub context_used: u64,
    pub context_window: u64,
    /// In US dollars; none when the model's price is unknown.
    pub cost: Option<f64>,
    /// Whether the kernel sandbox is available here.
    pub sandboxed: bool,
    pub activity: Activity,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Activity {
    #[default]
    Idle,
    /// Answering a message, or some other work that Esc interrupts.
    Turn,
    /// Running a plan.
    Run,
}

#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct SessionSummary {
    pub id: SessionId,
    pub title: String,
    pub workspace: PathBuf,
    pub mode: AppMode,
    pub messages: u32,
    pub updated_at: DateTime<Utc>,
}

/// A plan with all that its pane shows.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct PlanView {
    pub plan: PlanDocument,
    pub findings: Vec<Finding>,
    /// Files that the plan read or names, and that someone else has changed since.
    pub stale: Vec<String>,
    /// The mirror file. What is saved there becomes a revision.
    pub mirror: Option<PathBuf>,
    /// How many of the unfinished tasks could run side by side.
    pub width: usize,
    /// One for each task that has been started.
    pub runs: Vec<TaskRun>,
    /// A rehearsal waits to be applied or dropped.
    pub rehearsed: bool,
    // How it was last run, less any permission above the usual. A stopped run goes on with these.
    #[serde(skip)]
    pub options: RunOptions,
}

/// What it took to carry out a task. The store keeps it as this JSON.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TaskRun {
    pub task: TaskId,
    /// How often the model has been given the task: 1, plus repairs.
    pub attempts: u32,
    pub elapsed_ms: u64,
    pub usage: Usage,
    pub cost: Option<f64>,
    /// Whether the check passed before the task began; none if it has no check or did not end in time.
    pub baseline: Option<bool>,
    /// The last output of the check.
    pub check_output: String,
    /// The files that it changed.
    pub files: Vec<String>,
    /// Those of them that it had not declared.
    pub drift: Vec<String>,
    /// The task as it stood when a revision took it out of the plan.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub removed: Option<Box<PlanTask>>,
}

impl TaskRun {
    pub fn new(task: TaskId) -> Self {
        Self {
            task,
            attempts: 0,
            elapsed_ms: 0,
            usage: Usage::default(),
            cost: None,
            baseline: None,
            check_output: String::new(),
            files: Vec::new(),
            drift: Vec::new(),
            removed: None,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct PlanSummary {
    pub id: PlanId,
    pub name: String,
    pub title: String,
    pub status: PlanStatus,
    pub revision: u32,
    pub tasks: u32,
    pub done: u32,
    pub failed: u32,
    pub updated_at: DateTime<Utc>,
}

#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct RevisionSummary {
    pub revision: u32,
    /// Where it came from, such as `model`, `editor` or `import`.
    pub source: String,
    pub created_at: DateTime<Utc>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct FileDiff {
    /// Relative to the workspace if it is inside.
    pub path: String,
    pub kind: FileChangeKind,
    /// Unified hunks from the first `@@` on; for a binary file or a change of mode, one line that says so.
    pub patch: String,
    pub added: u32,
    pub removed: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum FileChangeKind {
    Created,
    Modified,
    Deleted,
}

#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct TaskChanges {
    pub order: u32,
    pub title: String,
    pub files: Vec<FileDiff>,
}

/// What an undo, a redo or the applying of a rehearsal did or would do.
#[derive(Debug, Clone, Default, PartialEq, Serialize, JsonSchema)]
pub struct UndoReport {
    /// The change to today's files.
    pub files: Vec<FileDiff>,
    /// Files that could not be merged. If there are any, nothing is changed.
    pub conflicts: Vec<String>,
    /// What no snapshot holds, each with the reason.
    pub unrestorable: Vec<String>,
    /// Finished tasks that depend on the undone one, as `3. Title`.
    pub dependents: Vec<String>,
}

impl UndoReport {
    /// What the user must know beside the changed files: the lists that are not empty, each with its heading.
    pub fn warnings(&self) -> impl Iterator<Item = (&'static str, &[String])> {
        let lists = [
            ("Nothing is changed, because later edits conflict in", &self.conflicts[..]),
            ("Cannot be restored", &self.unrestorable),
            ("Finished tasks that depend on it", &self.dependents),
        ];
        lists.into_iter().filter(|(_, list)| !list.is_empty())
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct ModelSummary {
    pub provider: String,
    pub id: String,
    pub context_window: Option<u64>,
    /// US dollars for a million tokens in, and out.
    pub price: Option<(f64, f64)>,
}

/// A slash command that comes from a file. `Command::Submit` with `/name arguments` runs it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
pub struct CustomCommand {
    pub name: String,
    pub description: String,
}
