//! What becomes of a run's progress when the plan is revised under it.

use std::collections::HashMap;

use crate::{
    plan::{Evidence, PlanDocument, PlanTask, TaskStatus},
    protocol::{TaskId, TaskRun},
    store::Tables,
};

/// `plan`'s tasks have come with the status and evidence that they had in `old`. This keeps those true.
pub fn carry_progress(tables: &Tables<'_>, old: &PlanDocument, plan: &mut PlanDocument) -> rusqlite::Result<()> {
    let runs = tables.task_runs(plan.id)?;
    recognise_removed(&runs, old, plan);
    for mut run in runs {
        carry_task(old.task(run.task), &mut run, plan);
        tables.save_task_run(plan.id, &run)?;
    }
    Ok(())
}

/// Gives a task that has run the progress that it had, as far as that is true of its present form. `was` is its earlier
/// form, unless it had been removed. Its changes are in the files, so one that comes back is not done again.
pub fn carry_task(was: Option<&PlanTask>, run: &mut TaskRun, plan: &mut PlanDocument) {
    let Some(was) = was.cloned().map(Box::new).or(run.removed.take()) else { return };
    let Some(task) = plan.task_mut(run.task) else { return run.removed = Some(was) };
    task.take_progress(&was);
    if task.status == TaskStatus::Completed && is_new_work(&was, task) {
        (task.status, task.evidence, task.completed_at) = (TaskStatus::Pending, None, None);
    }
    // A baseline and evidence speak of one check.
    if task.check != was.check {
        (run.baseline, task.evidence) = (None, task.evidence.and(Some(Evidence::Unchecked)));
    }
}

/// A new task with the title of a removed one is that one.
fn recognise_removed(runs: &[TaskRun], old: &PlanDocument, plan: &mut PlanDocument) {
    let removed = runs.iter().filter_map(|run| run.removed.as_ref()).filter(|task| plan.task(task.id).is_none());
    let mut by_title: HashMap<String, TaskId> = removed.map(|task| (task.title.to_lowercase(), task.id)).collect();
    let recognise = |task: &PlanTask| {
        let title = task.title.to_lowercase();
        (by_title.contains_key(&title) && old.task(task.id).is_none())
            .then(|| Some((task.id, by_title.remove(&title)?)))?
    };
    let ids: HashMap<TaskId, TaskId> = plan.tasks.iter().filter_map(recognise).collect();
    for task in &mut plan.tasks {
        task.rename(&ids);
    }
}

/// Rewording a finished task, or adding a file that it drifted to, asks for nothing more. Both together do.
fn is_new_work(was: &PlanTask, task: &PlanTask) -> bool {
    task.files.iter().any(|file| !was.files.contains(file))
        && (&task.description, &task.check) != (&was.description, &was.check)
}
