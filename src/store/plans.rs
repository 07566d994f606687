//! Plans, their tasks and their revisions.

use std::{collections::HashMap, path::Path};

use rusqlite::{Result, Row, params};

use super::{
    Tables,
    columns::{Json, json, path, text},
};
use crate::{
    plan::{PlanDocument, PlanTask, Risk},
    protocol::{PlanId, PlanSummary, RevisionSummary, TaskId},
};

/// A plan's name as it is compared: `Cache the rates` and `cache-the-rates` are one name.
pub fn name_key(name: &str) -> String {
    let words = name.split(|c: char| c.is_whitespace() || c.is_ascii_punctuation()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("-").to_lowercase()
}

fn task(row: &Row<'_>) -> Result<PlanTask> {
    Ok(PlanTask {
        id: row.get("id")?,
        order: row.get("position")?,
        title: row.get("title")?,
        description: row.get("description")?,
        task_type: json(row, "task_type")?,
        dependencies: Vec::new(),
        unknown_dependencies: json(row, "unknown_dependencies")?,
        complexity: row.get("complexity")?,
        files: json(row, "files")?,
        check: row.get("check_command")?,
        network: row.get("network")?,
        timeout: row.get::<_, Option<i64>>("timeout")?.map(|seconds| seconds as u64),
        status: json(row, "status")?,
        evidence: json(row, "evidence")?,
        notes: row.get("notes")?,
        completed_at: row.get("completed_at")?,
    })
}

impl Tables<'_> {
    /// Saves a new plan or a new revision. It fails if another instance has saved a revision of that number.
    pub fn save_revision(&self, plan: &PlanDocument, source: &str) -> Result<()> {
        self.execute(
            "INSERT INTO plans (id, workspace, name, name_key, session_id, status, revision, created_at, updated_at,
                 approved_at, title, user_request, description, context, validation)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15)
             ON CONFLICT (id) DO UPDATE SET status = ?6, revision = ?7, updated_at = ?9, approved_at = ?10, title = ?11,
                 description = ?13, context = ?14, validation = ?15",
            params![
                plan.id,
                text(&plan.workspace),
                plan.name,
                name_key(&plan.name),
                plan.session_id,
                Json(plan.status),
                plan.revision,
                plan.created_at,
                plan.updated_at,
                plan.approved_at,
                plan.title,
                plan.user_request,
                plan.description,
                plan.context,
                Json(&plan.validation)
            ],
        )?;
        let document = PlanDocument { markdown: String::new(), ..plan.clone() };
        self.execute(
            "INSERT INTO plan_revisions VALUES (?, ?, ?, ?, ?, ?)",
            params![plan.id, plan.revision, source, plan.updated_at, plan.markdown, Json(document)],
        )?;
        self.execute("DELETE FROM plan_tasks WHERE plan_id = ?", [plan.id])?;
        self.execute("DELETE FROM task_dependencies WHERE plan_id = ?", [plan.id])?;
        self.execute("DELETE FROM plan_risks WHERE plan_id = ?", [plan.id])?;
        for task in &plan.tasks {
            self.insert_task(plan.id, task)?;
        }
        let edges = plan.tasks.iter().flat_map(|task| task.dependencies.iter().map(|on| (task.id, on)));
        for (position, (task, on)) in (0u32..).zip(edges) {
            self.execute("INSERT INTO task_dependencies VALUES (?, ?, ?, ?)", params![plan.id, position, task, on])?;
        }
        for (position, risk) in (0u32..).zip(&plan.risks) {
            let row = params![plan.id, position, risk.description, Json(risk.severity)];
            self.execute("INSERT INTO plan_risks VALUES (?, ?, ?, ?)", row)?;
        }
        Ok(())
    }

    fn insert_task(&self, plan: PlanId, task: &PlanTask) -> Result<()> {
        self.execute(
            "INSERT INTO plan_tasks VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            params![
                task.id,
                plan,
                task.order,
                Json(&task.status),
                Json(task.evidence),
                task.completed_at,
                task.notes,
                task.title,
                task.description,
                Json(&task.task_type),
                task.complexity,
                Json(&task.files),
                task.check,
                task.network,
                task.timeout.map(|seconds| seconds as i64),
                Json(&task.unknown_dependencies)
            ],
        )
    }

    fn save_plan_status(&self, plan: &PlanDocument) -> Result<bool> {
        self.execute(
            "UPDATE plans SET status = ?, updated_at = ?, approved_at = ? WHERE id = ? AND revision = ?",
            params![Json(plan.status), plan.updated_at, plan.approved_at, plan.id, plan.revision],
        )?;
        Ok(self.0.changes() == 1)
    }

    pub fn save_task_status(&self, task: &PlanTask) -> Result<()> {
        self.execute(
            "UPDATE plan_tasks SET status = ?, evidence = ?, completed_at = ?, notes = ? WHERE id = ?",
            params![Json(&task.status), Json(task.evidence), task.completed_at, task.notes, task.id],
        )
    }

    /// Saves the status of the plan and of every task, unless a later revision has taken its place. Says whether it did.
    pub fn save_statuses(&self, plan: &PlanDocument) -> Result<bool> {
        let latest = self.save_plan_status(plan)?;
        plan.tasks.iter().filter(|_| latest).try_for_each(|task| self.save_task_status(task))?;
        Ok(latest)
    }

    pub fn plan(&self, id: PlanId) -> Result<Option<PlanDocument>> {
        let sql = "SELECT plans.*, markdown FROM plans
                   JOIN plan_revisions AS saved ON plan_id = id AND saved.revision = plans.revision WHERE id = ?";
        self.row(sql, [id], |row| {
            Ok(PlanDocument {
                id,
                name: row.get("name")?,
                session_id: row.get("session_id")?,
                workspace: path(row, "workspace")?,
                title: row.get("title")?,
                description: row.get("description")?,
                user_request: row.get("user_request")?,
                context: row.get("context")?,
                risks: self.rows("SELECT * FROM plan_risks WHERE plan_id = ? ORDER BY position", [id], |row| {
                    Ok(Risk { description: row.get("description")?, severity: json(row, "severity")? })
                })?,
                tasks: self.tasks(id)?,
                validation: json(row, "validation")?,
                status: json(row, "status")?,
                revision: row.get("revision")?,
                markdown: row.get("markdown")?,
                created_at: row.get("created_at")?,
                updated_at: row.get("updated_at")?,
                approved_at: row.get("approved_at")?,
            })
        })
    }

    fn tasks(&self, plan: PlanId) -> Result<Vec<PlanTask>> {
        let mut dependencies = HashMap::<TaskId, Vec<TaskId>>::new();
        self.rows(
            "SELECT task_id, depends_on FROM task_dependencies WHERE plan_id = ? ORDER BY position",
            [plan],
            |row| {
                dependencies.entry(row.get(0)?).or_default().push(row.get(1)?);
                Ok(())
            },
        )?;
        self.rows("SELECT * FROM plan_tasks WHERE plan_id = ? ORDER BY position", [plan], |row| {
            let task = task(row)?;
            Ok(PlanTask { dependencies: dependencies.remove(&task.id).unwrap_or_default(), ..task })
        })
    }

    pub fn plan_with_name(&self, workspace: &Path, name: &str) -> Result<Option<PlanId>> {
        let sql = "SELECT id FROM plans WHERE workspace = ? AND name_key = ?";
        self.row(sql, [text(workspace), name_key(name)], |row| row.get(0))
    }

    /// Plans whose id starts with `prefix`, and this workspace's with that title. This workspace's hide the others.
    pub fn plans_like(&self, workspace: &Path, prefix: &str) -> Result<Vec<PlanId>> {
        let found = self.rows(
            "SELECT id, workspace = ?1 FROM plans
             WHERE ?3 <> '' AND (instr(id, ?2) = 1 OR (workspace = ?1 AND name_key(title) = ?3))",
            params![text(workspace), prefix.to_lowercase(), name_key(prefix)],
            |row| Ok((row.get::<_, PlanId>(0)?, row.get::<_, bool>(1)?)),
        )?;
        let any_here = found.iter().any(|(_, here)| *here);
        Ok(found.into_iter().filter(|(_, here)| *here == any_here).map(|(id, _)| id).collect())
    }

    /// Newest first.
    pub fn plan_summaries(&self, workspace: &Path, search: &str) -> Result<Vec<PlanSummary>> {
        self.rows(
            r#"SELECT id, name, title, status, revision, updated_at,
                   (SELECT count(*) FROM plan_tasks WHERE plan_id = plans.id) AS tasks,
                   (SELECT count(*) FROM plan_tasks AS t
                    WHERE plan_id = plans.id AND t.status IN ('"Completed"', '"Skipped"')) AS done,
                   (SELECT count(*) FROM plan_tasks AS t WHERE plan_id = plans.id AND t.status = '"Failed"') AS failed
               FROM plans
               WHERE workspace = ?1 AND (?2 = '' OR instr(lowercase(name || ' ' || user_request || ' ' || status), ?2)
                   OR EXISTS (SELECT 1 FROM plan_revisions AS saved WHERE plan_id = plans.id
                       AND saved.revision = plans.revision AND instr(lowercase(markdown), ?2)))
               ORDER BY updated_at DESC"#,
            params![text(workspace), search.to_lowercase()],
            |row| {
                Ok(PlanSummary {
                    id: row.get("id")?,
                    name: row.get("name")?,
                    title: row.get("title")?,
                    status: json(row, "status")?,
                    revision: row.get("revision")?,
                    tasks: row.get("tasks")?,
                    done: row.get("done")?,
                    failed: row.get("failed")?,
                    updated_at: row.get("updated_at")?,
                })
            },
        )
    }

    /// The latest plans that have been run, each with its title and request.
    pub fn plans_that_ran(&self, workspace: &Path, limit: u32) -> Result<Vec<(PlanId, String)>> {
        self.rows(
            "SELECT id, title || ' ' || substr(user_request, 1, 1000) FROM plans
             WHERE workspace = ? AND EXISTS (SELECT 1 FROM task_runs WHERE plan_id = plans.id)
             ORDER BY updated_at DESC LIMIT ?",
            params![text(workspace), limit],
            |row| Ok((row.get(0)?, row.get(1)?)),
        )
    }

    pub fn plans_in_progress(&self, workspace: &Path) -> Result<Vec<PlanId>> {
        let sql = r#"SELECT id FROM plans WHERE workspace = ? AND (status = '"InProgress"' OR call_in_flight)"#;
        self.rows(sql, [text(workspace)], |row| row.get(0))
    }

    pub fn revisions(&self, plan: PlanId) -> Result<Vec<RevisionSummary>> {
        self.rows(
            "SELECT revision, source, created_at FROM plan_revisions WHERE plan_id = ? ORDER BY 1",
            [plan],
            |row| Ok(RevisionSummary { revision: row.get(0)?, source: row.get(1)?, created_at: row.get(2)? }),
        )
    }

    pub fn revision(&self, plan: PlanId, revision: u32) -> Result<Option<PlanDocument>> {
        self.row("SELECT * FROM plan_revisions WHERE plan_id = ? AND revision = ?", params![plan, revision], |row| {
            Ok(PlanDocument { markdown: row.get("markdown")?, ..json(row, "document")? })
        })
    }
}
