//! Tells the planner, briefly, how this project's related plans went.

use std::fmt::Write;

use crate::{
    engine::{error::Result, keywords::keywords, project::Project},
    plan::{PlanDocument, TaskStatus},
    protocol::{TaskRun, text},
};

pub const HEADING: &str = "How related plans in this project went:";
const CONSIDERED: u32 = 200;
const PLANS: usize = 3;
const BYTES_A_PLAN: usize = 600;

pub fn of_related_plans(project: &Project, request: &str) -> Result<Option<String>> {
    let wanted = keywords(request);
    let digest = project.store.read(|tables| {
        let past = tables.plans_that_ran(project.workspace(), CONSIDERED)?.into_iter();
        let mut related: Vec<_> =
            past.map(|(id, about)| (keywords(&about).intersection(&wanted).count(), id)).collect();
        related.retain(|(shared, _)| *shared > 0);
        // The sort is stable, so the newer of two equals comes first.
        related.sort_by_key(|(shared, _)| std::cmp::Reverse(*shared));
        let mut digest = String::new();
        for (_, id) in related.into_iter().take(PLANS) {
            if let Some(plan) = tables.plan(id)? {
                digest += &lessons(&plan, &tables.task_runs(id)?);
            }
        }
        Ok(digest)
    })?;
    Ok((!digest.is_empty()).then(|| format!("{HEADING}\n{digest}")))
}

/// What went wrong comes first, since the end may be cut.
fn lessons(plan: &PlanDocument, runs: &[TaskRun]) -> String {
    let mut out =
        format!("- \"{}\": {}/{} tasks done.", text::headline(&plan.title, 80), plan.tasks_done(), plan.tasks.len());
    let mut worked = Vec::new();
    for task in &plan.tasks {
        let title = text::headline(&task.title, 60);
        let _ = match (&task.status, &task.check) {
            (TaskStatus::Failed, Some(check)) => write!(out, " \"{title}\" failed its check `{check}`."),
            (TaskStatus::Blocked(reason), _) if runs.iter().any(|run| run.task == task.id) => {
                write!(out, " \"{title}\" was blocked: {}.", text::headline(reason, 120))
            }
            (TaskStatus::Completed, Some(check)) if !worked.contains(&format!("`{check}`")) => {
                worked.push(format!("`{check}`"));
                Ok(())
            }
            _ => Ok(()),
        };
    }
    let drift: Vec<String> = runs.iter().flat_map(|run| run.drift.clone()).collect();
    if !drift.is_empty() {
        let _ = write!(out, " It needed undeclared files: {}.", text::some_of(&drift));
    }
    if !worked.is_empty() {
        let _ = write!(out, " Checks that worked: {}.", text::some_of(&worked));
    }
    out.truncate(out.floor_char_boundary(BYTES_A_PLAN));
    out + "\n"
}
