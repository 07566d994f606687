//! Runs a task in the workspace or in a copy, and moves its changes between the two.

use std::sync::Arc;

use super::{
    Assignment, Run,
    task::{self, TaskEnd},
};
use crate::{
    engine::{
        changes::{self, Site},
        error::Result,
        turn::{Conversation, Turn},
    },
    protocol::text,
    store::{Place, Step, StepKind, Tables},
    workspace::Direction,
};

/// Held for writing while a task's changes are merged and checked in the workspace, and for reading while it is copied.
pub type Landing = tokio::sync::RwLock<()>;

/// How a task in a copy ended.
pub enum Beside {
    Ended(TaskEnd),
    /// It must run again with the workspace to itself, for this reason.
    Alone(String),
    NoCopy(String),
}

/// Runs a task in the turn's own folder. Among tasks that run side by side, one that fails leaves nothing behind.
pub async fn in_place(
    turn: &Turn,
    run: &Arc<Run>,
    index: usize,
    conversation: &mut Conversation,
    keep_failure_out: bool,
) -> Result<TaskEnd> {
    let (turn, assignment) = Assignment::of_task(run, index).given_to(turn);
    // A task that was stopped in a copy goes on from its edits, if they still fit.
    if turn.site.place == Place::Workspace
        && !shift(&turn, &assignment, Place::Aside, Place::Workspace).await?.is_empty()
    {
        forget_aside(&turn, &assignment)?;
    }
    let end = task::carry_out(&turn, &assignment, conversation).await?;
    if keep_failure_out && matches!(end, TaskEnd::Failed(_)) {
        take_out(&turn, &assignment).await?;
    }
    Ok(end)
}

pub async fn in_copy(turn: &Turn, run: &Arc<Run>, index: usize, landing: &Landing) -> Result<Beside> {
    let (home, assignment) = Assignment::of_task(run, index).given_to(turn);
    let site = {
        let _steady = landing.read().await;
        match turn.unless_interrupted(Site::copy(&turn.session.project, Place::Aside)).await?? {
            Ok(site) => site,
            Err(why) => return Ok(Beside::NoCopy(why.to_string())),
        }
    };
    let mut away = home.branch(home.role);
    (away.site, away.seen) = (site, Arc::default());
    let earlier = changes::merge(&away.site, &steps_in(&away, &assignment, Place::Aside)?, Direction::Apply).await?;
    if earlier.conflicts.is_empty() {
        away.site.with(move |snapshots| snapshots.write(&earlier.changes)).await?;
    } else {
        forget_aside(&away, &assignment)?;
    }
    let end = task::carry_out(&away, &assignment, &mut Conversation::default()).await?;
    drop(away);
    if !matches!(end, TaskEnd::Completed(_)) {
        return Ok(Beside::Ended(end));
    }

    let _landing = landing.write().await;
    home.check_interrupt()?;
    let conflicts = shift(&home, &assignment, Place::Aside, Place::Workspace).await?;
    let why = match &run.approved.tasks[index].check {
        _ if !conflicts.is_empty() => format!("its changes to {} cannot be merged", text::some_of(&conflicts)),
        None => return Ok(Beside::Ended(end)),
        Some(command) => match task::decide(&home, &assignment, command).await? {
            TaskEnd::Failed(_) => {
                take_out(&home, &assignment).await?;
                "its check passed in its copy, but fails in the workspace".into()
            }
            end => return Ok(Beside::Ended(end)),
        },
    };
    forget_aside(&home, &assignment)?;
    Ok(Beside::Alone(why))
}

/// The task's work that stands in `place`. What a check left behind in a copy is not part of it.
fn steps_in(turn: &Turn, assignment: &Assignment, place: Place) -> Result<Vec<Step>> {
    let mut steps = assignment.steps(turn)?;
    steps.retain(|step| step.place == place && matches!(step.kind, StepKind::Tool | StepKind::Check));
    Ok(if place == Place::Aside { changes::deliverable(&assignment.run.approved, steps) } else { steps })
}

/// Moves the task's changes into the workspace or out of it. If any file conflicts, it names them and moves nothing.
async fn shift(turn: &Turn, assignment: &Assignment, from: Place, to: Place) -> Result<Vec<String>> {
    let (project, steps) = (&turn.session.project, steps_in(turn, assignment, from)?);
    if steps.is_empty() {
        return Ok(Vec::new());
    }
    let inwards = to == Place::Workspace;
    let merge = changes::merge(&turn.site, &steps, if inwards { Direction::Apply } else { Direction::Undo }).await?;
    let mut obstacles = merge.conflicts;
    if inwards {
        obstacles.extend(merge.unrestorable);
        // A file too large to keep, or in an ignored folder, cannot be carried over from a copy.
        obstacles.extend(steps.iter().filter_map(|step| Some(step.changes.uncarried()?.display().to_string())));
    }
    if obstacles.is_empty() {
        let relocate = |tables: &Tables<'_>, _| changes::relocate(tables, project, &steps, to);
        changes::write(project, &turn.site, turn.owner(), StepKind::Move, merge.changes, relocate).await?;
    }
    Ok(obstacles)
}

async fn take_out(turn: &Turn, assignment: &Assignment) -> Result<()> {
    let conflicts = shift(turn, assignment, Place::Workspace, Place::Aside).await?;
    if !conflicts.is_empty() {
        turn.events.warn(format!(
            "The task's changes stay, since they conflict with later ones in {}.",
            text::some_of(&conflicts)
        ));
    }
    Ok(())
}

fn forget_aside(turn: &Turn, assignment: &Assignment) -> Result<()> {
    let steps = assignment.steps(turn)?;
    let mut aside = steps.iter().filter(|step| step.place == Place::Aside);
    Ok(turn.session.project.store.write(|tables| aside.try_for_each(|step| tables.delete_step(step.id)))?)
}
