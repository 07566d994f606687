//! Plans in the engine: finding them, saving their revisions and announcing them.

mod carry;
pub mod digest;
mod drafter;
mod mirror;
pub mod report;
pub mod review;
pub mod stale;

use std::sync::Arc;

use chrono::Utc;
use serde_json::json;

pub use self::{
    carry::carry_task,
    drafter::Drafter,
    mirror::{MirrorEdit, take_mirror_edit},
};
use super::{
    changes,
    error::{EngineError, Result},
    project::Project,
    session::Session,
    sessions::Sessions,
    turn::{Conversation, Turn},
};
use crate::{
    config::HookEvent,
    plan::{self, FindingLevel, PlanContent, PlanDocument, PlanStatus, TaskStatus},
    protocol::{EventKind, Part, PlanRef, PlanView},
};

/// Where a revision came from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Source {
    Model,
    Import,
    /// An edit in the plan pane.
    Edit,
    /// The editor, or the mirror file.
    Editor,
    Restore,
    /// The plan of the session that this one is a copy of.
    Fork,
}

pub fn current(session: &Session) -> Result<Option<PlanDocument>> {
    let Some(id) = session.plan_id() else { return Ok(None) };
    Ok(session.project.store.read(|tables| tables.plan(id))?)
}

/// Finds a plan to look at, whichever workspace it belongs to.
pub fn find(session: &Session, wanted: &PlanRef) -> Result<PlanDocument> {
    let PlanRef::Named(name) = wanted else {
        return current(session)?
            .ok_or_else(|| EngineError::Usage("this session has no plan; ask for one in Plan mode".into()));
    };
    let (workspace, name) = (session.project.workspace(), name.trim());
    let found = session.project.store.read(|tables| {
        let ids = match tables.plan_with_name(workspace, name)? {
            Some(id) => vec![id],
            None => tables.plans_like(workspace, name)?,
        };
        Ok(match ids[..] {
            [id] => tables.plan(id)?.ok_or(0),
            _ => Err(ids.len()),
        })
    })?;
    found.map_err(|count| {
        EngineError::Usage(match count {
            0 => format!("no plan is called `{name}`; `planwright plan list` shows this workspace's plans"),
            _ => format!("`{name}` fits {count} plans; give more of the id, from `planwright plan list`"),
        })
    })
}

/// Like [`find`], with any edit of its mirror taken in, so that what is shown is what would run.
pub fn find_latest(session: &Session, wanted: &PlanRef) -> Result<PlanDocument> {
    let mut plan = find(session, wanted)?;
    if let Err(error) = take_mirror_edit(session, &mut plan) {
        session.events.warn(error.to_string());
    }
    Ok(plan)
}

/// Finds a plan to change or run, which only its own workspace may do.
pub fn find_here(session: &Session, wanted: &PlanRef) -> Result<PlanDocument> {
    let plan = find(session, wanted)?;
    if plan.workspace != session.project.workspace() {
        return Err(EngineError::Usage(format!(
            "the plan `{}` belongs to the workspace {}; go there, or export it and import it here",
            plan.name,
            plan.workspace.display()
        )));
    }
    Ok(plan)
}

pub fn revision(project: &Project, plan: &PlanDocument, number: u32) -> Result<PlanDocument> {
    let missing = || EngineError::Usage(format!("the plan has no revision {number}; its latest is {}", plan.revision));
    project.store.read(|tables| tables.revision(plan.id, number))?.ok_or_else(missing)
}

/// Makes a plan the open session's. A session that is still empty gives way to the one that last worked on the plan,
/// so that the work goes on in the same conversation.
pub fn open(sessions: &Sessions, wanted: &PlanRef) -> Result<(Arc<Session>, PlanDocument)> {
    let mut session = sessions.current();
    let plan = changes::settled(&session, find_here(&session, wanted)?)?;
    if session.plan_id() != Some(plan.id) {
        let project = session.project.clone();
        if !session.state().saved
            && let Some(record) = project.store.read(|tables| tables.session_of_plan(project.workspace(), plan.id))?
        {
            session = sessions.open_record(record)?;
        } else {
            announce(&session, &plan)?;
        }
    }
    Ok((session, plan))
}

pub fn view(project: &Project, plan: &PlanDocument) -> Result<Arc<PlanView>> {
    let (mirror, runs, rehearsal, options) = project.store.read(|tables| {
        Ok((
            tables.mirror(plan.id)?,
            tables.task_runs(plan.id)?,
            tables.rehearsal(plan.id)?,
            tables.run_options(plan.id)?,
        ))
    })?;
    // Once the work is over, what lint would have said of it is only noise.
    let open = !matches!(plan.status, PlanStatus::InProgress | PlanStatus::Completed | PlanStatus::Cancelled);
    Ok(Arc::new(PlanView {
        findings: if open { lint(plan) } else { Vec::new() },
        stale: if open { stale::changed_files(project, plan)? } else { Vec::new() },
        mirror: mirror.map(|mirror| mirror.path),
        width: plan::width(plan),
        rehearsed: rehearsal.is_some(),
        runs: rehearsal.map_or(runs, |rehearsal| rehearsal.runs),
        plan: plan.clone(),
        options,
    }))
}

/// Makes it the session's plan, and shows it.
pub fn announce(session: &Session, plan: &PlanDocument) -> Result<()> {
    if session.plan_id() != Some(plan.id) {
        session.update_record(|record| record.plan = Some(plan.id))?;
    }
    session.events.emit(EventKind::Plan { view: Some(view(&session.project, plan)?) });
    Ok(())
}

fn lint(plan: &PlanDocument) -> Vec<plan::Finding> {
    plan::lint(plan, &|path| plan.workspace.join(path).symlink_metadata().is_ok())
}

/// What keeps the plan from running, as a list.
pub fn errors(plan: &PlanDocument) -> Option<String> {
    let errors = lint(plan).into_iter().filter(|finding| finding.level == FindingLevel::Error);
    let lines: Vec<String> = errors.map(|finding| format!("- {}", finding.message)).collect();
    (!lines.is_empty()).then(|| lines.join("\n"))
}

/// Lint's errors, and the checks that would pass without what they say.
pub fn faults(plan: &PlanDocument) -> Option<String> {
    let errors = errors(plan).map(|errors| format!("The plan cannot run:\n{errors}"));
    let claims: String = plan::untested_claims(plan).iter().map(|finding| format!("\n- {}", finding.message)).collect();
    let claims = (!claims.is_empty()).then(|| format!("Only a check's exit status counts:{claims}"));
    [errors, claims].into_iter().flatten().reduce(|errors, claims| format!("{errors}\n{claims}"))
}

/// Sends lint's errors back to the model.
pub fn correction(errors: String) -> Part {
    let text = format!("{errors}\nWrite the whole plan again, corrected, between <plan> and </plan>.");
    Part::Note { text, label: Some("The plan has errors, and goes back to the model".into()) }
}

/// Stores the statuses of the plan and its tasks, and shows the plan.
pub fn save_statuses(session: &Session, plan: &PlanDocument) -> Result<()> {
    if !session.project.store.write(|tables| tables.save_statuses(plan))? {
        return Err(EngineError::NeedsPerson("the plan has just been revised elsewhere; look at it again".into()));
    }
    announce(session, plan)
}

pub fn set_status(session: &Session, plan: &mut PlanDocument, status: PlanStatus) -> Result<()> {
    plan.set_status(status, Utc::now())?;
    save_statuses(session, plan)
}

/// Saves a plan from the model's reply.
pub async fn propose(
    turn: &Turn,
    conversation: &mut Conversation,
    content: PlanContent,
    complete: bool,
) -> Result<PlanDocument> {
    let plan = save_proposal(turn, content, complete).await?;
    conversation.plan_known = Some((plan.id, plan.revision));
    Ok(plan)
}

/// Revises the session's undecided plan, or else starts a new one. One that is not `complete` stays a draft.
pub async fn save_proposal(turn: &Turn, content: PlanContent, complete: bool) -> Result<PlanDocument> {
    let (session, now) = (&turn.session, Utc::now());
    let (mut plan, changed) = match current(session)?.filter(|plan| plan.status.is_undecided()) {
        Some(mut plan) => {
            // The mirror is about to be written again, so an edit in it is kept as a revision first.
            take_mirror_edit(session, &mut plan)?;
            let changed = plan.revise(content, now)?;
            (plan, changed)
        }
        None => {
            let workspace = session.project.workspace().to_owned();
            (PlanDocument::new(content, workspace, Some(session.id), turn.asked.request.clone(), now), true)
        }
    };
    let ready = complete && !plan.tasks.is_empty();
    plan.set_status(if ready { PlanStatus::PendingApproval } else { PlanStatus::Draft }, now)?;
    if changed {
        save_revision(session, &mut plan, Source::Model, stale::read_in(turn))?;
    } else {
        save_statuses(session, &plan)?;
    }
    if ready && turn.kit.setup.hooks.has(HookEvent::PlanReady) && errors(&plan).is_none() {
        turn.notify(HookEvent::PlanReady, || json!({ "plan": plan })).await;
    }
    Ok(plan)
}

/// Gives a fork a plan of its own, so that revising it leaves the original's alone. One that has begun stays shared,
/// since there is only one set of files.
pub fn fork(session: &Session) -> Result<()> {
    let is_untouched = |plan: &PlanDocument| {
        plan.status.is_undecided() && plan.tasks.iter().all(|task| task.status == TaskStatus::Pending)
    };
    let Some(original) = current(session)?.filter(is_untouched) else { return Ok(()) };
    let (content, now) = (plan::parse(&original.markdown)?, Utc::now());
    let mut plan = PlanDocument::new(content, original.workspace, Some(session.id), original.user_request, now);
    plan.set_status(original.status, now)?;
    let read = session.project.store.read(|tables| tables.fingerprints(original.id))?;
    save_revision(session, &mut plan, Source::Fork, read)
}

/// Makes `content` the plan's next revision, if it differs.
pub fn revise(session: &Session, plan: &mut PlanDocument, content: PlanContent, source: Source) -> Result<bool> {
    let changed = plan.revise(content, Utc::now())?;
    if changed {
        save_revision(session, plan, source, Vec::new())?;
    }
    Ok(changed)
}

/// Stores a new plan or revision with the files that it rests on, mirrors it and announces it.
fn save_revision(session: &Session, plan: &mut PlanDocument, source: Source, read: stale::Fingerprints) -> Result<()> {
    let project = &session.project;
    let named = stale::named_in(plan);
    let folder = mirror::folder(session);
    project.store.write(|tables| {
        let old = tables.plan(plan.id)?;
        match &old {
            None => plan.name = mirror::free_name(tables, plan, &folder)?,
            Some(old) => carry::carry_progress(tables, old, plan)?,
        }
        tables.save_revision(plan, &format!("{source:?}").to_lowercase())?;
        tables.drop_rehearsal(plan.id)?;
        let known = tables.fingerprints(plan.id)?;
        tables.clear_fingerprints(plan.id)?;
        // The model was told what had changed. The user's edit says nothing of that, so what was stale stays so.
        let layers = match old.filter(|_| source == Source::Model) {
            Some(old) => [stale::still_read(&old, known), named, read],
            None => [named, read, known],
        };
        layers.iter().try_for_each(|files| tables.save_fingerprints(plan.id, files))
    })?;
    mirror::write(session, plan, &folder)?;
    // Finding an edit in the mirror of some other plan does not make that plan the session's.
    if source == Source::Editor && session.plan_id() != Some(plan.id) { Ok(()) } else { announce(session, plan) }
}
