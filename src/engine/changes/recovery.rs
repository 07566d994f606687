//! Takes the workspace's lock, and first makes good what a crash left half done.

use std::time::Duration;

use chrono::Utc;

use crate::{
    engine::{
        error::{EngineError, Result},
        plans::stale,
        project::Project,
        session::Session,
        turn::Turn,
    },
    plan::{FileScope, PlanDocument, PlanStatus, TaskStatus},
    protocol::{TaskRun, text},
    store::{Owner, Place, RunLock, StepKind},
};

/// Another instance may hold the lock for a moment, to recover as we would.
const LOCK_TRIES: u32 = 20;
const LOCK_PAUSE: Duration = Duration::from_millis(50);

pub async fn lock_workspace(turn: &Turn) -> Result<RunLock> {
    let project = &turn.session.project;
    for _ in 0..LOCK_TRIES {
        if let Some(lock) = RunLock::take(&project.options.home, project.workspace())? {
            let session = turn.session.clone();
            tokio::task::spawn_blocking(move || recover(&session)).await??;
            return Ok(lock);
        }
        turn.unless_interrupted(tokio::time::sleep(LOCK_PAUSE)).await?;
    }
    Err(EngineError::Failed(
        "another planwright is already running a plan in this workspace; wait for it, or stop it".into(),
    ))
}

/// The plan as it really stands: one that says that it is running, with no runner, was stopped by a crash.
pub fn settled(session: &Session, plan: PlanDocument) -> Result<PlanDocument> {
    let project = &session.project;
    let suspect =
        plan.status == PlanStatus::InProgress || project.store.read(|tables| tables.call_in_flight(plan.id))?;
    if suspect && let Some(_lock) = RunLock::take(&project.options.home, project.workspace())? {
        recover(session)?;
        return Ok(project.store.read(|tables| tables.plan(plan.id))?.unwrap_or(plan));
    }
    Ok(plan)
}

/// Only with the lock held.
fn recover(session: &Session) -> Result<()> {
    let (project, store) = (&session.project, &session.project.store);
    let (root, snapshots) = (project.workspace(), &project.site.snapshots);
    for step in store.read(|tables| tables.unwritten_steps(root))? {
        if step.place == Place::Workspace {
            super::merge::take_back(snapshots, step.changes)?;
            session.events.info("An undo or a merge had been cut short, and is taken back.");
        }
        store.write(|tables| tables.delete_step(step.id))?;
    }
    // Also with no plan to answer for them, or a chat's crash would be laid at the door of some later plan.
    let mut found = snapshots.recover()?;
    for id in store.read(|tables| tables.plans_in_progress(root))? {
        let (Some(mut plan), in_flight) = store.read(|tables| Ok((tables.plan(id)?, tables.call_in_flight(id)?)))?
        else {
            continue;
        };
        let strays = if in_flight { std::mem::take(&mut found) } else { Default::default() };
        let now = Utc::now();
        let mut interrupted = None;
        for task in plan.tasks.iter_mut().filter(|task| task.status == TaskStatus::InProgress) {
            task.set_status(TaskStatus::Pending, now)?;
            interrupted = Some(task.id);
        }
        if plan.status == PlanStatus::InProgress {
            plan.set_status(PlanStatus::Approved, now)?;
        }
        store.write(|tables| {
            if !strays.is_empty() {
                let owner = Owner { session: session.id, turn: None, plan: Some(id), task: interrupted };
                tables.add_step(root, owner, StepKind::Stray, Place::Workspace, &strays)?;
            }
            // An undeclared change may be what makes the check pass, so the old baseline proves nothing.
            if let Some(task) = interrupted.and_then(|id| plan.task(id))
                && super::file_names(&strays).iter().any(|file| !FileScope::new(&task.files).allows(file))
                && let Some(run) = tables.task_runs(id)?.into_iter().find(|run| run.task == task.id)
            {
                tables.save_task_run(id, &TaskRun { baseline: None, ..run })?;
            }
            if in_flight {
                stale::accept_all(tables, id, root)?;
                tables.set_call_in_flight(id, false)?;
            }
            tables.save_statuses(&plan)
        })?;
        let files = super::file_names(&strays);
        if !files.is_empty() {
            let files = text::some_of(&files);
            session
                .events
                .warn(format!("The last run ended mid-call. These changes may be yours, so undo leaves them: {files}"));
        }
    }
    trim(project)
}

/// Keeps the snapshot store within its bound, at the cost of the oldest changes' undo.
pub fn trim(project: &Project) -> Result<()> {
    let snapshots = &project.site.snapshots;
    if snapshots.needs_trim() {
        snapshots.trim(&project.store.read(|tables| tables.all_changes(project.workspace()))?)?;
    }
    Ok(())
}
