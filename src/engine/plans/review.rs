//! What the user does with a plan before and between runs: import, edit, reject, skip, cancel.

use std::{fmt::Write, path::Path};

use chrono::Utc;

use super::{Source, find_here, revise, save_statuses, set_status, take_mirror_edit};
use crate::{
    engine::{
        chat,
        error::{EngineError, Result},
        session::Session,
        turn::{Turn, input},
    },
    plan::{self, PlanDocument, PlanEdit, PlanStatus, PlanTask, TaskStatus},
    protocol::{AppMode, Part, PlanRef, TaskComment, TaskId, text},
};

const NOTE_BYTES: usize = 1_500;

pub fn import(session: &Session, text: &str, file_name: Option<&str>) -> Result<()> {
    // With no title, the file's name is the best that there is to name the plan after.
    let request = file_name.and_then(|name| Path::new(name).file_stem()?.to_str()).unwrap_or_default();
    let workspace = session.project.workspace().to_owned();
    let mut plan = PlanDocument::new(plan::parse(text)?, workspace, None, request.to_owned(), Utc::now());
    super::save_revision(session, &mut plan, Source::Import, Vec::new())
}

/// The session's plan, with any edit of its mirror taken in.
fn latest(session: &Session) -> Result<PlanDocument> {
    let mut plan = find_here(session, &PlanRef::Current)?;
    if plan.status == PlanStatus::InProgress {
        return Err(EngineError::Usage("the plan is running; stop that run first".into()));
    }
    take_mirror_edit(session, &mut plan)?;
    Ok(plan)
}

fn gone() -> EngineError {
    EngineError::Usage("that task is no longer in the plan".into())
}

pub fn edit(session: &Session, edit: &PlanEdit) -> Result<()> {
    let mut plan = latest(session)?;
    let content = plan.edited(edit)?;
    revise(session, &mut plan, content, Source::Edit).map(drop)
}

pub fn replace(session: &Session, text: &str) -> Result<()> {
    let content = plan::parse(text)?;
    revise(session, &mut latest(session)?, content, Source::Editor).map(drop)
}

pub fn restore(session: &Session, revision: u32) -> Result<()> {
    let mut plan = latest(session)?;
    let content = super::revision(&session.project, &plan, revision)?.content()?;
    if !revise(session, &mut plan, content, Source::Restore)? {
        session.events.info(format!("The plan already reads as revision {revision} does."));
    }
    Ok(())
}

pub fn cancel(session: &Session) -> Result<()> {
    match super::current(session)? {
        Some(plan) if plan.status == PlanStatus::Completed => {
            session.events.info("The plan is completed, so there is nothing to cancel. Undo takes it back.");
        }
        Some(mut plan) => set_status(session, &mut plan, PlanStatus::Cancelled)?,
        None => {}
    }
    session.set_mode(AppMode::Chat)
}

pub fn skip(session: &Session, task: TaskId) -> Result<()> {
    change_status(session, task, |task| {
        if task.status == TaskStatus::Skipped { TaskStatus::Pending } else { TaskStatus::Skipped }
    })
}

pub fn retry(session: &Session, task: TaskId) -> Result<()> {
    change_status(session, task, |_| TaskStatus::Pending)
}

fn change_status(session: &Session, task: TaskId, next: impl FnOnce(&PlanTask) -> TaskStatus) -> Result<()> {
    let (mut plan, now) = (latest(session)?, Utc::now());
    let task = plan.task_mut(task).ok_or_else(gone)?;
    task.set_status(next(task), now)?;
    let cause = format!("task {} ", task.order);
    let is_behind_it =
        |task: &&mut PlanTask| matches!(&task.status, TaskStatus::Blocked(why) if why.starts_with(&cause));
    plan.tasks.iter_mut().filter(is_behind_it).try_for_each(|task| task.set_status(TaskStatus::Pending, now))?;
    if plan.status == PlanStatus::Completed && plan.tasks_done() < plan.tasks.len() {
        plan.set_status(PlanStatus::Approved, now)?;
    }
    session.project.store.write(|tables| tables.drop_rehearsal(plan.id))?;
    save_statuses(session, &plan)
}

/// Rejects the plan, and has the model revise it as the user says.
pub async fn reject(turn: Turn, feedback: String, comments: Vec<TaskComment>) -> Result<String> {
    let plan = send_back(&turn)?;
    let mut request = feedback.trim().to_owned();
    for comment in comments {
        let task = plan.task(comment.task).ok_or_else(gone)?;
        let _ = write!(request, "\n- Task {} ({}): {}", task.order, task.title, comment.text);
    }
    let (request, progress) = (request.trim_start(), progress(&plan));
    if request.is_empty() && progress.is_empty() {
        turn.events.info("The plan is rejected. Say what to change.");
        return Ok(String::new());
    }
    let request = if request.is_empty() { "Re-plan what remains." } else { request };
    let mut parts = input::expand(&turn, request).await;
    parts.push(Part::note(format!("Revise the plan accordingly, and leave the rest of it word for word.{progress}")));
    chat::send(&turn, request, parts).await
}

pub async fn break_down(turn: Turn, task: TaskId) -> Result<String> {
    let plan = send_back(&turn)?;
    let task = plan.task(task).ok_or_else(gone)?;
    let request = format!("Break down task {} ({}).", task.order, task.title);
    let note = "Replace it with smaller tasks, each with its own files and check. Estimate their complexity afresh, and \
                mend the dependencies of the tasks that follow. Leave the rest of the plan word for word.";
    chat::send(&turn, &request, vec![Part::text(&request), Part::note(format!("{note}{}", progress(&plan)))]).await
}

pub async fn from_template(turn: Turn, name: String, request: String) -> Result<String> {
    let templates = &turn.kit.setup.library.templates;
    let template = templates.iter().find(|template| template.name.eq_ignore_ascii_case(&name)).ok_or_else(|| {
        let names: Vec<&str> = templates.iter().map(|template| template.name.as_str()).collect();
        EngineError::Usage(format!("there is no template `{name}`; there are: {}", names.join(", ")))
    })?;
    turn.session.set_mode(AppMode::Plan)?;
    let mut parts = input::expand(&turn, &request).await;
    let text = format!(
        "Shape the plan after this template. Fit it to the project, and drop what does not apply.\n\n{}",
        template.markdown
    );
    parts.push(Part::Note { text, label: Some(format!("template {}", template.name)) });
    chat::send(&turn, &request, parts).await
}

/// Makes the plan undecided again, so that the model's next plan revises it.
fn send_back(turn: &Turn) -> Result<PlanDocument> {
    let mut plan = latest(&turn.session)?;
    if matches!(plan.status, PlanStatus::Completed | PlanStatus::Cancelled) {
        let status = plan.status.to_string().to_lowercase();
        return Err(EngineError::Usage(format!("the plan is {status}; ask for a new plan, or edit this one yourself")));
    }
    set_status(&turn.session, &mut plan, PlanStatus::Rejected)?;
    turn.session.set_mode(AppMode::Plan)?;
    Ok(plan)
}

/// How far a run has come, for the model that re-plans the rest. Empty before any run.
fn progress(plan: &PlanDocument) -> String {
    let mut out = String::new();
    for task in plan.tasks.iter().filter(|task| task.status != TaskStatus::Pending) {
        let _ = write!(out, "\n- Task {} ({}): {}", task.order, task.title, task.status);
        match (&task.status, &task.notes) {
            (TaskStatus::Blocked(why), _) | (TaskStatus::Failed, Some(why)) => {
                out += &format!("\n{}", text::clip(why, NOTE_BYTES))
            }
            _ => {}
        }
    }
    if out.is_empty() {
        return out;
    }
    format!(" The plan has been partly run. Keep completed tasks as they are, and re-plan only what remains.{out}")
}
