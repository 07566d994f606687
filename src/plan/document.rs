//! What a plan holds. The serialised form is public: `plan show --json` prints it.

use std::{fmt, path::PathBuf};

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{PlanId, PlanStatus, SessionId, TaskId, TaskStatus};

/// A plan. `markdown` owns the content; the fields from `title` to `validation` are what the parser read in it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PlanDocument {
    pub id: PlanId,
    /// At most four words, unique in its workspace. It names the mirror file.
    pub name: String,
    /// The session that wrote it; none for an imported plan.
    pub session_id: Option<SessionId>,
    pub workspace: PathBuf,
    pub title: String,
    pub description: String,
    pub user_request: String,
    pub context: String,
    pub risks: Vec<Risk>,
    pub tasks: Vec<PlanTask>,
    /// Shell commands that must pass once every task is done.
    pub validation: Vec<String>,
    pub status: PlanStatus,
    /// Counts from 1.
    pub revision: u32,
    pub markdown: String,
    pub created_at: DateTime<Utc>,
    pub updated_at: DateTime<Utc>,
    pub approved_at: Option<DateTime<Utc>>,
}

impl PlanDocument {
    /// Its title, or its name if it has none.
    pub fn heading(&self) -> &str {
        if self.title.is_empty() { &self.name } else { &self.title }
    }

    pub fn task(&self, id: TaskId) -> Option<&PlanTask> {
        self.tasks.iter().find(|task| task.id == id)
    }

    pub fn task_mut(&mut self, id: TaskId) -> Option<&mut PlanTask> {
        self.tasks.iter_mut().find(|task| task.id == id)
    }

    /// The task with this number, counting from 1.
    pub fn task_at(&self, order: u32) -> Option<&PlanTask> {
        self.tasks.get((order as usize).checked_sub(1)?)
    }

    /// How many tasks are completed or skipped.
    pub fn tasks_done(&self) -> usize {
        self.tasks.iter().filter(|task| task.status.is_done()).count()
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PlanTask {
    pub id: TaskId,
    /// The task's number, counting from 1.
    pub order: u32,
    pub title: String,
    pub description: String,
    pub task_type: TaskType,
    pub dependencies: Vec<TaskId>,
    /// Dependencies as written that name no task. Lint reports them as errors.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unknown_dependencies: Vec<String>,
    /// From 1 to 5.
    pub complexity: u8,
    /// Paths and globs that the task may change. Empty means that it declared none, so any.
    pub files: Vec<String>,
    /// The shell command that decides whether the task is done.
    pub check: Option<String>,
    pub network: bool,
    /// The time limit of the check and of the task's commands, in seconds.
    pub timeout: Option<u64>,
    pub status: TaskStatus,
    pub evidence: Option<Evidence>,
    /// What the runner has to say of the outcome, such as a failed check's output.
    pub notes: Option<String>,
    pub completed_at: Option<DateTime<Utc>>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum TaskType {
    Research,
    Edit,
    Create,
    Delete,
    Test,
    Refactor,
    Documentation,
    Configuration,
    Build,
    Other(String),
}

impl fmt::Display for TaskType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Other(name) => f.pad(name),
            named => f.pad(&format!("{named:?}")),
        }
    }
}

/// Why a completed task is believed to be done.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Evidence {
    /// Its check failed before the task and passes now.
    Proved,
    /// Its check passes, but was not seen to fail before.
    Passed,
    /// It has no check.
    Unchecked,
}

impl fmt::Display for Evidence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Proved => "proved",
            Self::Passed => "passed",
            Self::Unchecked => "unchecked",
        })
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Risk {
    pub description: String,
    pub severity: Severity,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub enum Severity {
    Low,
    Medium,
    High,
    Critical,
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}
