//! What a review deals in: lint findings, the difference between revisions, and direct edits.

use schemars::JsonSchema;
use serde::Serialize;

use super::TaskId;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Finding {
    pub level: FindingLevel,
    /// The number of the task that it is about.
    pub task: Option<u32>,
    /// A whole sentence, which names the task.
    pub message: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum FindingLevel {
    /// Blocks a run.
    Error,
    Warning,
}

/// What changed from one revision to another. Tasks that are the same are left out.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
pub struct PlanDiff {
    pub from: u32,
    pub to: u32,
    /// Changes outside the tasks: title, description, context, risks, validation and other text.
    pub fields: Vec<FieldChange>,
    pub tasks: Vec<TaskDiff>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
pub struct TaskDiff {
    /// The task's number in the newer revision; for a removed task, in the older one.
    pub order: u32,
    pub title: String,
    pub change: Change,
    /// Its number before, if it moved among the others rather than just being renumbered.
    pub moved_from: Option<u32>,
    pub fields: Vec<FieldChange>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Change {
    Added,
    Removed,
    Changed,
    /// Moved, and otherwise the same.
    Moved,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
pub struct FieldChange {
    pub field: String,
    pub words: Vec<Word>,
}

/// A run of words in a word-level diff.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Word {
    Same(String),
    Removed(String),
    Added(String),
}

/// A change that the user makes to a plan's content without the model.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum PlanEdit {
    /// Its dependents inherit its dependencies.
    Remove(TaskId),
    /// Gives the task this number. Dependencies stay as they were.
    Move(TaskId, u32),
    SetCheck(TaskId, Option<String>),
}
