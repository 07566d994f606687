//! Undo and redo of a task, a whole plan or a chat turn.

use std::collections::HashSet;

use chrono::Utc;

use super::{diff::file_names, lock_workspace, merge, write};
use crate::{
    engine::{
        error::{EngineError, Result},
        plans,
        turn::Turn,
    },
    plan::{self, Graph, PlanDocument, PlanStatus, PlanTask, TaskStatus},
    protocol::{EventKind, Message, Part, Scope, TaskId, TaskRun, UndoReport, text},
    store::{Owner, Place, Progress, Step, StepKind},
    workspace::{ChangeSet, Direction},
};

pub async fn undo(turn: Turn, scope: Scope, preview: bool) -> Result<()> {
    let _lock = lock_workspace(&turn).await?;
    let (session, project) = (&turn.session, &turn.session.project);
    let Target { mut plan, tasks, mut steps, runs } = Target::find(&turn, &scope)?;
    let mut progress = plan.as_ref().map(|plan| progress_of(plan, &tasks, &runs));
    // Whichever of several undos is reversed last must know that the plan had been completed.
    if let Some(progress) = &mut progress
        && latest_undos(&steps, &runs)
            .any(|was| (was.revision, was.status) == (progress.revision, PlanStatus::Completed))
    {
        progress.status = PlanStatus::Completed;
    }
    let of_no_task = steps.iter().filter(|step| step.kind == StepKind::Tool && step.owner.task.is_none());
    let repaired: HashSet<String> = of_no_task.flat_map(|step| file_names(&step.changes)).collect();
    steps.retain(|step| step.place != Place::Rehearsal && !matches!(step.kind, StepKind::Undo | StepKind::Move));
    match &scope {
        Scope::LastTurn => {
            let last = steps.iter().rev().find_map(|step| step.owner.turn);
            steps.retain(|step| last.is_some() && step.owner.turn == last);
        }
        Scope::Plan { task: Some(_), .. } => {
            steps.retain(|step| step.owner.task.is_some_and(|task| tasks.contains(&task)))
        }
        Scope::Plan { task: None, .. } => {}
    }
    if steps.is_empty() && progress.as_ref().is_none_or(|progress| progress.tasks.is_empty()) {
        turn.events.info("There is nothing to undo.");
        return Ok(());
    }

    let uncertain = |step: &Step| matches!(step.kind, StepKind::Stray | StepKind::Job);
    let standing: Vec<Step> =
        steps.iter().filter(|step| step.place == Place::Workspace && !uncertain(step)).cloned().collect();
    let (changes, mut report) = prepare(&turn, &standing, Direction::Undo).await?;
    let strays = steps.iter().filter(|step| uncertain(step)).flat_map(|step| file_names(&step.changes));
    report.unrestorable.extend(
        strays.map(|file| format!("{file}: changed around a crash or beside a background job, perhaps by you")),
    );
    report.dependents = plan.as_ref().map(|plan| finished_dependents(plan, &tasks)).unwrap_or_default();
    if preview {
        turn.events.emit(EventKind::Undone { report, preview });
        return Ok(());
    }
    if !report.conflicts.is_empty() {
        if matches!(scope, Scope::Plan { task: Some(_), .. })
            && report.conflicts.iter().any(|file| repaired.contains(file))
        {
            turn.events
                .info("A repair of the validation changed these files too. It is undone only with the whole plan.");
        }
        return announce(&turn, report, "undone").await;
    }

    if let (Some(plan), Some(progress)) = (&mut plan, &mut progress) {
        let now = Utc::now();
        for undone in &progress.tasks {
            let task = &mut plan.tasks[undone.order as usize - 1];
            task.set_status(TaskStatus::Pending, now)?;
            task.notes = None;
        }
        if plan.status == PlanStatus::Completed {
            plan.set_status(PlanStatus::Approved, now)?;
        }
    }
    let owner = Owner { plan: plan.as_ref().map(|plan| plan.id), ..turn.owner() };
    write(project, &turn.site, owner, StepKind::Undo, changes, |tables, undo| {
        steps.iter().try_for_each(|step| tables.mark_undone(step.id, undo))?;
        let (Some(plan), Some(progress)) = (&plan, &progress) else { return Ok(()) };
        tables.save_step_progress(undo, progress)?;
        tables.drop_rehearsal(plan.id)?;
        progress.runs.iter().try_for_each(|run| tables.delete_task_run(plan.id, run.task))?;
        tables.save_statuses(plan).map(drop)
    })
    .await?;
    plan.map_or(Ok(()), |plan| plans::announce(session, &plan))?;
    announce(&turn, report, "undone").await
}

pub async fn redo(turn: Turn, scope: Scope) -> Result<()> {
    let _lock = lock_workspace(&turn).await?;
    let (session, project) = (&turn.session, &turn.session.project);
    let Target { mut plan, tasks, steps, runs } = Target::find(&turn, &scope)?;
    let concerned = |step: &&Step| match (&scope, &step.progress) {
        (Scope::Plan { task: Some(_), .. }, Some(progress)) => {
            progress.tasks.iter().any(|task| tasks.contains(&task.id))
        }
        _ => true,
    };
    let undo = steps.iter().filter(|step| step.kind == StepKind::Undo).rfind(concerned);
    let undo = undo.ok_or_else(|| EngineError::Failed("there is no undo to reverse".into()))?;
    let mut revived = undo.progress.as_ref().map(|progress| progress.runs.clone()).unwrap_or_default();
    if let (Some(plan), Some(progress)) = (&mut plan, &undo.progress) {
        if let Some(task) = progress.tasks.iter().find(|task| runs.iter().any(|run| run.task == task.id)) {
            return Err(EngineError::Failed(format!(
                "task {} has been run again since it was undone, so there is nothing to redo",
                task.order
            )));
        }
        restore_tasks(plan, progress);
        // The plan may have been revised since the undo.
        for run in &mut revived {
            plans::carry_task(progress.tasks.iter().find(|task| task.id == run.task), run, plan);
        }
        let same = plan.revision == progress.revision && plan.status == PlanStatus::Approved;
        let is_last = latest_undos(&steps, &runs).count() <= 1;
        if same && is_last && progress.status == PlanStatus::Completed && plan.tasks_done() == plan.tasks.len() {
            plan.set_status(PlanStatus::Completed, Utc::now())?;
        }
    }
    let (changes, report) = prepare(&turn, std::slice::from_ref(undo), Direction::Undo).await?;
    if report.conflicts.is_empty() {
        write(project, &turn.site, undo.owner, StepKind::Move, changes, |tables, redo| {
            tables.revive(undo)?;
            tables.mark_undone(undo.id, redo)?;
            let Some(plan) = &plan else { return Ok(()) };
            revived.iter().try_for_each(|run| tables.save_task_run(plan.id, run))?;
            tables.drop_rehearsal(plan.id)?;
            tables.save_statuses(plan).map(drop)
        })
        .await?;
        plan.map_or(Ok(()), |plan| plans::announce(session, &plan))?;
    }
    announce(&turn, report, "redone").await
}

/// The plan and tasks that a scope names, and every step of that plan or of the session's chat.
struct Target {
    plan: Option<PlanDocument>,
    tasks: HashSet<TaskId>,
    steps: Vec<Step>,
    runs: Vec<TaskRun>,
}

impl Target {
    fn find(turn: &Turn, scope: &Scope) -> Result<Self> {
        let store = &turn.session.project.store;
        let Scope::Plan { plan, task } = scope else {
            return Ok(Self {
                plan: None,
                tasks: HashSet::new(),
                steps: store.read(|tables| tables.chat_steps(turn.session.id))?,
                runs: Vec::new(),
            });
        };
        let plan = plans::find_here(&turn.session, plan)?;
        let (steps, runs) = store.read(|tables| Ok((tables.plan_steps(plan.id)?, tables.task_runs(plan.id)?)))?;
        let mut tasks: HashSet<TaskId> =
            plan.tasks.iter().filter(|each| task.is_none_or(|order| order == each.order)).map(|task| task.id).collect();
        if let Some(order) = task.filter(|_| tasks.is_empty()) {
            return Err(EngineError::Usage(format!(
                "the plan has no task {order}; it has {}",
                text::count(plan.tasks.len(), "task")
            )));
        }
        // The whole plan includes the tasks that revisions have removed.
        tasks.extend(runs.iter().map(|run| run.task).filter(|_| task.is_none()));
        Ok(Self { plan: Some(plan), tasks, steps, runs })
    }
}

/// How far those of `tasks` that a run has touched have come. One that was imported as done, or skipped unstarted,
/// is not a run's doing.
fn progress_of(plan: &PlanDocument, tasks: &HashSet<TaskId>, runs: &[TaskRun]) -> Progress {
    let runs: Vec<TaskRun> = runs.iter().filter(|run| tasks.contains(&run.task)).cloned().collect();
    let started: HashSet<TaskId> = runs.iter().map(|run| run.task).collect();
    let touched = |task: &&PlanTask| {
        started.contains(&task.id)
            || (tasks.contains(&task.id) && !task.status.is_done() && task.status != TaskStatus::Pending)
    };
    Progress {
        revision: plan.revision,
        status: plan.status,
        tasks: plan.tasks.iter().filter(touched).cloned().collect(),
        runs,
    }
}

/// What the undos since the plan last ran have set aside.
fn latest_undos<'a>(steps: &'a [Step], runs: &'a [TaskRun]) -> impl Iterator<Item = &'a Progress> {
    let since_the_run = steps.iter().rev().take_while(|step| matches!(step.kind, StepKind::Undo | StepKind::Move));
    let has_run_again = |task: &PlanTask| runs.iter().any(|run| run.task == task.id);
    since_the_run.filter_map(|step| step.progress.as_ref()).filter(move |was| !was.tasks.iter().any(has_run_again))
}

/// Makes `progress` true again of the tasks that the plan still has.
pub(super) fn restore_tasks(plan: &mut PlanDocument, progress: &Progress) {
    for was in &progress.tasks {
        if let Some(task) = plan.task_mut(was.id) {
            task.take_progress(was);
        }
    }
}

fn finished_dependents(plan: &PlanDocument, undone: &HashSet<TaskId>) -> Vec<String> {
    let (Some(index), 1) = (plan.tasks.iter().position(|task| undone.contains(&task.id)), undone.len()) else {
        return Vec::new();
    };
    let mut dependents = Graph::new(plan).dependents(index);
    dependents.sort_unstable();
    let finished =
        dependents.into_iter().map(|index| &plan.tasks[index]).filter(|task| task.status == TaskStatus::Completed);
    finished.map(|task| format!("{}. {}", task.order, task.title)).collect()
}

/// The changes that a merge would make, and what to tell the user of them.
pub(super) async fn prepare(turn: &Turn, steps: &[Step], direction: Direction) -> Result<(ChangeSet, UndoReport)> {
    let merge = merge(&turn.site, steps, direction).await?;
    let shown =
        merge.changes.only(|change| merge.conflicts.is_empty() && !plan::is_cache(&change.path.to_string_lossy()));
    let files = turn.site.with(move |snapshots| snapshots.diff(&[shown])).await?;
    Ok((
        merge.changes,
        UndoReport { files, conflicts: merge.conflicts, unrestorable: merge.unrestorable, dependents: Vec::new() },
    ))
}

/// Tells the user, and the model, which would otherwise believe the files to be as it left them.
pub(super) async fn announce(turn: &Turn, report: UndoReport, done: &str) -> Result<()> {
    let (conflicts, files) =
        (report.conflicts.clone(), report.files.iter().map(|file| file.path.clone()).collect::<Vec<_>>());
    turn.events.emit(EventKind::Undone { report, preview: false });
    if !conflicts.is_empty() {
        let conflicts = text::some_of(&conflicts);
        return Err(EngineError::Failed(format!("nothing was {done}: later changes conflict with it in {conflicts}")));
    }
    if !files.is_empty() && turn.session.state().saved {
        let note = Part::note(format!(
            "At the user's word, earlier work was {done}, which changed: {}",
            text::some_of(&files)
        ));
        turn.session.conversation.lock().await.push(turn, Message::user(vec![note]))?;
    }
    Ok(())
}
