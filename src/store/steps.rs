//! The record of changes to files: who made each, where it stands, and whether it has been undone.

use std::path::Path;

use rusqlite::{Result, Row, params};
use serde::{Deserialize, Serialize};

use super::{
    Progress, Tables,
    columns::{Json, json, text},
};
use crate::{
    protocol::{PlanId, SessionId, TaskId, TurnId},
    workspace::ChangeSet,
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct StepId(i64);

/// Whose change a step is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Owner {
    pub session: SessionId,
    pub turn: Option<TurnId>,
    pub plan: Option<PlanId>,
    pub task: Option<TaskId>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum StepKind {
    /// A tool call's change, or the reverting of one that drifted.
    Tool,
    /// What a check wrote.
    Check,
    /// Found after a crash. It may be the user's, so nothing reverts it.
    Stray,
    /// Changed outside the task's files between its calls, while its background job could write. It counts as drift,
    /// but may be the user's, so nothing reverts it.
    Job,
    Undo,
    /// The writing that moved other steps into or out of the workspace. They, not this, are what can be undone.
    Move,
}

/// Where a step's change stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Place {
    Workspace,
    /// Made in a task's copy, or taken back out of the workspace.
    Aside,
    Rehearsal,
}

#[derive(Debug, Clone)]
pub struct Step {
    pub id: StepId,
    pub owner: Owner,
    pub kind: StepKind,
    pub place: Place,
    pub changes: ChangeSet,
    pub progress: Option<Progress>,
}

fn step(row: &Row<'_>) -> Result<Step> {
    Ok(Step {
        id: StepId(row.get("id")?),
        owner: Owner {
            session: row.get("session_id")?,
            turn: row.get("turn_id")?,
            plan: row.get("plan_id")?,
            task: row.get("task_id")?,
        },
        kind: json(row, "kind")?,
        place: json(row, "place")?,
        changes: json(row, "changes")?,
        progress: row.get::<_, Option<Json<_>>>("progress")?.map(|progress| progress.0),
    })
}

impl Tables<'_> {
    pub fn add_step(
        &self,
        workspace: &Path,
        owner: Owner,
        kind: StepKind,
        place: Place,
        changes: &ChangeSet,
    ) -> Result<StepId> {
        self.execute(
            "INSERT INTO steps (workspace, session_id, turn_id, plan_id, task_id, kind, place, unwritten, changes)
             VALUES (?, ?, ?, ?, ?, ?, ?, 0, ?)",
            params![
                text(workspace),
                owner.session,
                owner.turn,
                owner.plan,
                owner.task,
                Json(kind),
                Json(place),
                Json(changes)
            ],
        )?;
        Ok(StepId(self.0.last_insert_rowid()))
    }

    /// While a step is unwritten, it does not count, and recovery from a crash takes it back.
    pub fn set_unwritten(&self, step: StepId, unwritten: bool) -> Result<()> {
        self.execute("UPDATE steps SET unwritten = ? WHERE id = ?", params![unwritten, step.0])
    }

    pub fn unwritten_steps(&self, workspace: &Path) -> Result<Vec<Step>> {
        self.rows("SELECT * FROM steps WHERE workspace = ? AND unwritten ORDER BY id", [text(workspace)], step)
    }

    pub fn save_step_progress(&self, step: StepId, progress: &Progress) -> Result<()> {
        self.execute("UPDATE steps SET progress = ? WHERE id = ?", params![Json(progress), step.0])
    }

    pub fn mark_undone(&self, step: StepId, by: StepId) -> Result<()> {
        self.execute("UPDATE steps SET undone_by = ? WHERE id = ?", [by.0, step.0])
    }

    /// Makes the steps that `undo` undid count again.
    pub fn revive(&self, undo: &Step) -> Result<()> {
        self.execute("UPDATE steps SET undone_by = NULL WHERE undone_by = ?", [undo.id.0])
    }

    pub fn delete_step(&self, step: StepId) -> Result<()> {
        self.execute("DELETE FROM steps WHERE id = ?", [step.0])
    }

    /// The plan's steps that have not been undone, oldest first.
    pub fn plan_steps(&self, plan: PlanId) -> Result<Vec<Step>> {
        self.rows(
            "SELECT * FROM steps WHERE plan_id = ? AND undone_by IS NULL AND NOT unwritten ORDER BY id",
            [plan],
            step,
        )
    }

    /// The newest step of any plan or chat.
    pub fn last_step(&self) -> Result<Option<StepId>> {
        self.row("SELECT id FROM steps ORDER BY id DESC LIMIT 1", [], |row| row.get(0).map(StepId))
    }

    /// The plan's steps that have been undone, oldest first.
    pub fn undone_steps(&self, plan: PlanId) -> Result<Vec<Step>> {
        self.rows("SELECT * FROM steps WHERE plan_id = ? AND undone_by NOT NULL ORDER BY id", [plan], step)
    }

    /// Like [`Self::plan_steps`], for one task; with none, for the plan's validation.
    pub fn task_steps(&self, plan: PlanId, task: Option<TaskId>) -> Result<Vec<Step>> {
        let sql = "SELECT * FROM steps WHERE plan_id = ? AND task_id IS ? AND undone_by IS NULL AND NOT unwritten ORDER BY id";
        self.rows(sql, params![plan, task], step)
    }

    /// The steps of the session's chat turns that have not been undone, oldest first.
    pub fn chat_steps(&self, session: SessionId) -> Result<Vec<Step>> {
        let sql = "SELECT * FROM steps WHERE session_id = ? AND plan_id IS NULL AND undone_by IS NULL AND NOT unwritten ORDER BY id";
        self.rows(sql, [session], step)
    }

    /// Every change recorded for the workspace, newest first.
    pub fn all_changes(&self, workspace: &Path) -> Result<Vec<ChangeSet>> {
        let sql = "SELECT changes FROM steps WHERE workspace = ? ORDER BY id DESC";
        self.rows(sql, [text(workspace)], |row| json(row, "changes"))
    }
}
