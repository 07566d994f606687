//! What is kept beside a plan: its mirror, the files that it rests on, its tasks' runs and its rehearsal.

use std::path::{Path, PathBuf};

use rusqlite::{Result, params};
use serde::{Deserialize, Serialize};

use super::{
    Tables,
    columns::{Json, json, path, text},
};
use crate::{
    plan::{PlanStatus, PlanTask},
    protocol::{Permissions, PlanId, RunOptions, TaskId, TaskRun},
};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Mirror {
    pub path: PathBuf,
    /// The hash of what planwright last wrote to it or read from it.
    pub hash: String,
    /// A tool call has changed it since.
    pub touched: bool,
}

/// How far some tasks had come, set aside until a redo or the applying of a rehearsal makes it true.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    pub revision: u32,
    pub status: PlanStatus,
    pub tasks: Vec<PlanTask>,
    pub runs: Vec<TaskRun>,
}

impl Tables<'_> {
    pub fn mirror(&self, plan: PlanId) -> Result<Option<Mirror>> {
        self.row(
            "SELECT mirror, mirror_hash, mirror_touched FROM plans WHERE id = ? AND mirror NOT NULL",
            [plan],
            |row| {
                Ok(Mirror {
                    path: path(row, "mirror")?,
                    hash: row.get("mirror_hash")?,
                    touched: row.get("mirror_touched")?,
                })
            },
        )
    }

    pub fn save_mirror(&self, plan: PlanId, file: &Path, hash: &str) -> Result<()> {
        let sql = "UPDATE plans SET mirror = ?, mirror_hash = ?, mirror_touched = 0 WHERE id = ?";
        self.execute(sql, params![text(file), hash, plan])
    }

    /// Whether a plan of any workspace has this mirror, even if the file has been deleted.
    pub fn is_mirror(&self, file: &Path) -> Result<bool> {
        Ok(self.row("SELECT 1 FROM plans WHERE mirror = ?", [text(file)], |_| Ok(()))?.is_some())
    }

    /// Notes that a tool call changed this file, if it is a plan's mirror.
    pub fn touch_mirror(&self, file: &Path) -> Result<()> {
        self.execute("UPDATE plans SET mirror_touched = 1 WHERE mirror = ?", [text(file)])
    }

    /// Each file that the plan rests on, with its hash; none if it does not exist.
    pub fn fingerprints(&self, plan: PlanId) -> Result<Vec<(String, Option<String>)>> {
        self.rows("SELECT path, hash FROM plan_files WHERE plan_id = ? ORDER BY 1", [plan], |row| row.try_into())
    }

    pub fn has_fingerprint(&self, plan: PlanId, file: &str) -> Result<bool> {
        let sql = "SELECT 1 FROM plan_files WHERE plan_id = ? AND path = ?";
        Ok(self.row(sql, params![plan, file], |_| Ok(()))?.is_some())
    }

    pub fn save_fingerprints(&self, plan: PlanId, files: &[(String, Option<String>)]) -> Result<()> {
        files.iter().try_for_each(|(file, hash)| {
            self.execute("INSERT OR REPLACE INTO plan_files VALUES (?, ?, ?)", params![plan, file, hash])
        })
    }

    pub fn clear_fingerprints(&self, plan: PlanId) -> Result<()> {
        self.execute("DELETE FROM plan_files WHERE plan_id = ?", [plan])
    }

    pub fn set_call_in_flight(&self, plan: PlanId, in_flight: bool) -> Result<()> {
        self.execute("UPDATE plans SET call_in_flight = ? WHERE id = ?", params![in_flight, plan])
    }

    pub fn call_in_flight(&self, plan: PlanId) -> Result<bool> {
        Ok(self.row("SELECT call_in_flight FROM plans WHERE id = ?", [plan], |row| row.get(0))?.unwrap_or(false))
    }

    pub fn run_options(&self, plan: PlanId) -> Result<RunOptions> {
        let sql = "SELECT run_options FROM plans WHERE id = ? AND run_options NOT NULL";
        Ok(self.row(sql, [plan], |row| json(row, "run_options"))?.unwrap_or_default())
    }

    /// Restrictions last, and `yolo` has to be chosen again.
    pub fn change_run_options(&self, plan: PlanId, change: impl FnOnce(&mut RunOptions)) -> Result<()> {
        let mut options = self.run_options(plan)?;
        change(&mut options);
        options.permissions.take_if(|level| *level == Permissions::Yolo);
        self.execute("UPDATE plans SET run_options = ? WHERE id = ?", params![Json(options), plan])
    }

    pub fn task_runs(&self, plan: PlanId) -> Result<Vec<TaskRun>> {
        self.rows("SELECT body FROM task_runs WHERE plan_id = ?", [plan], |row| json(row, "body"))
    }

    pub fn save_task_run(&self, plan: PlanId, run: &TaskRun) -> Result<()> {
        self.execute("INSERT OR REPLACE INTO task_runs VALUES (?, ?, ?)", params![plan, run.task, Json(run)])
    }

    pub fn delete_task_run(&self, plan: PlanId, task: TaskId) -> Result<()> {
        self.execute("DELETE FROM task_runs WHERE plan_id = ? AND task_id = ?", params![plan, task])
    }

    pub fn rehearsal(&self, plan: PlanId) -> Result<Option<Progress>> {
        self.row("SELECT body FROM rehearsals WHERE plan_id = ?", [plan], |row| json(row, "body"))
    }

    pub fn save_rehearsal(&self, plan: PlanId, progress: &Progress) -> Result<()> {
        self.execute("INSERT OR REPLACE INTO rehearsals VALUES (?, ?)", params![plan, Json(progress)])
    }

    /// Forgets the rehearsal and those of its steps that were not applied.
    pub fn drop_rehearsal(&self, plan: PlanId) -> Result<()> {
        self.execute("DELETE FROM rehearsals WHERE plan_id = ?", [plan])?;
        self.execute("DELETE FROM steps WHERE plan_id = ? AND place = ?", params![plan, Json(super::Place::Rehearsal)])
    }
}
