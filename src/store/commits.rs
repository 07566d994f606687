//! Which of a plan's steps planwright has committed.

use std::path::{Path, PathBuf};

use rusqlite::{Result, params};
use serde::{Deserialize, Serialize};

use super::{
    StepId, Tables,
    columns::{Json, json, path, text},
};
use crate::protocol::PlanId;

/// What one file in a commit holds of a plan.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Held {
    /// The commit that the first of `applied` went on top of. None if there was none.
    pub base: Option<String>,
    /// The steps that planwright committed, and that it can take out again.
    pub applied: Vec<StepId>,
    /// The steps that it found committed by hand.
    pub found: Vec<StepId>,
}

impl Tables<'_> {
    pub fn add_committed_file(&self, plan: PlanId, commit: &str, file: &Path, held: &Held) -> Result<()> {
        let sql = "INSERT INTO committed_files (plan_id, commit_id, path, holds) VALUES (?, ?, ?, ?)";
        self.execute(sql, params![plan, commit, text(file), Json(held)])
    }

    /// Each with its commit, oldest first.
    pub fn committed_files(&self, plan: PlanId) -> Result<Vec<(String, PathBuf, Held)>> {
        self.rows("SELECT * FROM committed_files WHERE plan_id = ? ORDER BY id", [plan], |row| {
            Ok((row.get("commit_id")?, path(row, "path")?, json(row, "holds")?))
        })
    }
}
