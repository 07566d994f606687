//! Merges or drops what a rehearsal did in its copy.

use std::collections::HashSet;

use super::{deliverable, relocate, undo, write};
use crate::{
    engine::{
        error::{EngineError, Result},
        plans,
        session::Session,
        turn::Turn,
    },
    plan::{Graph, PlanDocument, PlanStatus, TaskStatus},
    protocol::{PlanId, PlanRef, TaskId},
    store::{Owner, Place, Progress, Step, StepKind, Tables},
    workspace::Direction,
};

/// Merges the tasks that the rehearsal completed. Those that it did not stay as they were. Only with the lock held.
pub async fn merge_rehearsal(turn: &Turn, plan: &PlanRef) -> Result<PlanDocument> {
    let (session, project) = (&turn.session, &turn.session.project);
    let (mut plan, mut progress) = rehearsed(session, plan)?;
    plans::take_mirror_edit(session, &mut plan)?;
    if progress.revision != plan.revision {
        return Err(EngineError::Failed("the plan was revised since it was rehearsed; rehearse it again".into()));
    }
    if plan.status != PlanStatus::Approved {
        let status = plan.status.to_string().to_lowercase();
        return Err(EngineError::Failed(format!(
            "the plan is {status}, so its rehearsal is not applied; run it again"
        )));
    }
    let mut steps = project.store.read(|tables| tables.plan_steps(plan.id))?;
    let is_whole = keep_applicable(turn, &plan, &steps, &mut progress)?;
    let completed: HashSet<TaskId> = progress.tasks.iter().map(|task| task.id).collect();
    // An attempt that was set aside has now been replaced.
    let is_replaced =
        |step: &mut Step| step.place == Place::Aside && step.owner.task.is_some_and(|id| completed.contains(&id));
    let replaced: Vec<Step> = steps.extract_if(.., is_replaced).collect();
    steps.retain(|step| {
        step.place == Place::Rehearsal
            && step.owner.task.map_or(is_whole, |id| {
                completed.contains(&id) || plan.task(id).is_some_and(|task| task.status.is_done())
            })
    });
    let steps = deliverable(&plan, steps);

    let (changes, report) = undo::prepare(turn, &steps, Direction::Apply).await?;
    if report.conflicts.is_empty() {
        undo::restore_tasks(&mut plan, &progress);
        write(
            project,
            &turn.site,
            Owner { plan: Some(plan.id), ..turn.owner() },
            StepKind::Move,
            changes,
            |tables, _| {
                relocate(tables, project, &steps, Place::Workspace)?;
                replaced.iter().try_for_each(|step| tables.delete_step(step.id))?;
                end_rehearsing(tables, plan.id)?;
                let mut runs = progress.runs.iter().filter(|run| completed.contains(&run.task));
                runs.try_for_each(|run| tables.save_task_run(plan.id, run))?;
                tables.save_statuses(&plan).map(drop)
            },
        )
        .await?;
        plans::announce(session, &plan)?;
    }
    undo::announce(turn, report, "applied").await?;
    Ok(plan)
}

/// Leaves in `progress` the tasks that the rehearsal completed and that can be carried out of the copy, together with
/// all that they depend on. Says whether that is all that it completed.
fn keep_applicable(turn: &Turn, plan: &PlanDocument, steps: &[Step], progress: &mut Progress) -> Result<bool> {
    let is_new =
        |index: usize| progress.tasks[index].status == TaskStatus::Completed && !plan.tasks[index].status.is_done();
    let uncarried = steps.iter().filter(|step| step.place == Place::Rehearsal && step.kind == StepKind::Tool);
    let uncarried: HashSet<TaskId> =
        uncarried.filter(|step| step.changes.uncarried().is_some()).filter_map(|step| step.owner.task).collect();
    let (graph, mut applied) = (Graph::new(plan), HashSet::new());
    for index in graph.levels().into_iter().flatten().filter(|index| is_new(*index)) {
        let task = &plan.tasks[index];
        let is_met = |on: &&usize| {
            let on = **on;
            applied.contains(&plan.tasks[on].id)
                || plan.tasks[on].status.is_done()
                || progress.tasks[on].status == TaskStatus::Skipped
        };
        let why = match graph.dependencies(index).iter().find(|on| !is_met(on)) {
            Some(on) => format!("depends on task {}, which is not applied", on + 1),
            None if !turn.site.can_carry(task) || uncarried.contains(&task.id) => {
                "works in an ignored folder or on a very large file, which is not merged".into()
            }
            None => {
                applied.insert(task.id);
                continue;
            }
        };
        turn.events.warn(format!("Task {} {why}. It is still to be run.", task.order));
    }
    if applied.is_empty() && plan.tasks_done() < plan.tasks.len() {
        return Err(EngineError::Failed(
            "the rehearsal has no task that can be merged, so there is nothing to apply".into(),
        ));
    }
    let is_whole = (0..plan.tasks.len()).filter(|index| is_new(*index)).count() == applied.len();
    progress.tasks.retain(|task| applied.contains(&task.id));
    Ok(is_whole)
}

pub fn drop_rehearsal(session: &Session, plan: &PlanRef) -> Result<()> {
    let (plan, _) = rehearsed(session, plan)?;
    session.project.store.write(|tables| end_rehearsing(tables, plan.id))?;
    session.events.info("The rehearsal is dropped.");
    plans::announce(session, &plan)
}

/// What is left after this is to be done in the files themselves.
fn end_rehearsing(tables: &Tables<'_>, plan: PlanId) -> rusqlite::Result<()> {
    tables.drop_rehearsal(plan)?;
    tables.change_run_options(plan, |options| options.rehearse = false)
}

fn rehearsed(session: &Session, plan: &PlanRef) -> Result<(PlanDocument, Progress)> {
    let plan = plans::find_here(session, plan)?;
    let missing = || {
        EngineError::Failed(format!(
            "no rehearsal is waiting; `planwright plan run {} --rehearse` makes one",
            plan.name
        ))
    };
    let progress = session.project.store.read(|tables| tables.rehearsal(plan.id))?.ok_or_else(missing)?;
    Ok((plan, progress))
}
