//! What becomes of a run's progress when the plan is revised under it.

use crate::{
    plan::{Evidence, PlanDocument, PlanTask, TaskStatus},
    store::Tables,
};

/// `plan`'s tasks have come with the status and evidence that they had in `old`. This keeps those true.
pub fn carry_progress(tables: &Tables<'_>, old: &PlanDocument, plan: &mut PlanDocument) -> rusqlite::Result<()> {
    let id = plan.id;
    for mut run in tables.task_runs(id)? {
        let Some(was) = old.task(run.task).cloned().map(Box::new).or(run.removed.take()) else { continue };
        match plan.task_mut(run.task) {
            None => run.removed = Some(was),
            Some(task) => {
                // Its changes are still in the files, so one that comes back is not done again.
                (task.status, task.notes) = (was.status.clone(), was.notes.clone());
                (task.evidence, task.completed_at) = (was.evidence, was.completed_at);
                if task.status == TaskStatus::Completed && is_new_work(&was, task) {
                    (task.status, task.evidence, task.completed_at) = (TaskStatus::Pending, None, None);
                }
                // A baseline and evidence speak of one check.
                if task.check != was.check {
                    (run.baseline, task.evidence) = (None, task.evidence.and(Some(Evidence::Unchecked)));
                }
            }
        }
        tables.save_task_run(id, &run)?;
    }
    Ok(())
}

/// Rewording a finished task, or adding a file that it drifted to, asks for nothing more. Both together do.
fn is_new_work(was: &PlanTask, task: &PlanTask) -> bool {
    task.files.iter().any(|file| !was.files.contains(file))
        && (&task.description, &task.check) != (&was.description, &was.check)
}
