//! Approval: makes sure that what runs is what was seen, and still fits the files.

use std::path::PathBuf;

use serde_json::json;

use crate::{
    config::{Home, HookEvent},
    engine::{
        actor::Ending,
        changes,
        error::{EngineError, Result},
        plans::{self, MirrorEdit, stale},
        queries,
        session::{RunChoices, Session},
        sessions::{self, Sessions},
        turn::{self, Turn},
    },
    plan::{PlanDocument, PlanStatus},
    protocol::{
        AppMode, Choice, Message, ModelChoice, Part, Permissions, PlanRef, Question, QuestionKind, RunOptions, text,
    },
    store::SessionRecord,
};

pub async fn approve_and_run(
    sessions: Sessions,
    turn: Turn,
    wanted: PlanRef,
    revision: Option<u32>,
    options: RunOptions,
) -> Result<Ending> {
    let id = plans::find_here(&turn.session, &wanted)?.id;
    let _lock = changes::lock_workspace(&turn).await?;
    let (session, mut plan) = plans::open(&sessions, &PlanRef::Named(id.to_string()))?;
    let mut turn = turn.moved_to(session.clone());
    take_latest(&session, &mut plan, revision)?;
    if plan.status == PlanStatus::Completed {
        // Another instance may have run it.
        plans::announce(&session, &plan)?;
        return Ok(format!("The plan is already completed: {}.", plans::report::tally(&plan)).into());
    }
    if let Some(errors) = plans::errors(&plan) {
        return Err(EngineError::Failed(format!("the plan cannot run until this is mended:\n{errors}")));
    }
    if plan.status == PlanStatus::Draft {
        return Err(EngineError::Failed(
            "the plan is an unfinished draft; have the model finish it, or edit it".into(),
        ));
    }
    accept_changed_files(&turn, &plan, options.allow_stale).await?;

    // With no model to be had, the plan stays as it is.
    choose(&session, &options);
    if plan.tasks_done() < plan.tasks.len() {
        turn::check_limits(&turn.kit.setup.settings, &turn.model().await?.info())?;
    }
    let objection = turn.hook(HookEvent::PlanApproved, || json!({ "plan": plan })).await;
    turn.check_interrupt()?;
    objection.map_err(EngineError::Failed)?;
    session.project.store.write(|tables| {
        tables.drop_rehearsal(id)?;
        tables.change_run_options(id, |last| last.clone_from(&options))?;
        // Agreeing to a run in a copy is not agreeing to one in the files.
        if options.rehearse { Ok(()) } else { stale::accept_all(tables, id, &plan.workspace) }
    })?;
    plans::set_status(&session, &mut plan, PlanStatus::Approved)?;
    session.set_mode(AppMode::Chat)?;
    // Whatever has changed in the files that the plan watches has just been accepted.
    let watched = session.project.store.read(|tables| tables.fingerprints(id))?;
    watched.iter().for_each(|(file, _)| session.seen.forget_inherited(&plan.workspace.join(file)));
    if options.fresh_context {
        turn = start_afresh(&sessions, &turn, &plan).await?;
        choose(&turn.session, &options);
    }
    turn.session.name_after(plan.heading());
    super::run(turn, plan, options).await
}

/// An edit of the mirror is the user's own, so it is what they approve. Any other change needs another look.
fn take_latest(session: &Session, plan: &mut PlanDocument, seen: Option<u32>) -> Result<()> {
    let overtaken = seen.is_some_and(|seen| seen != plan.revision);
    let why = match plans::take_mirror_edit(session, plan)? {
        Some(MirrorEdit::Tool) => "a tool call has changed the plan's file",
        _ if overtaken => "the plan has changed since you saw it",
        _ => return Ok(()),
    };
    plans::announce(session, plan)?;
    Err(EngineError::NeedsPerson(format!("{why}; review revision {} and approve again", plan.revision)))
}

async fn accept_changed_files(turn: &Turn, plan: &PlanDocument, allowed: bool) -> Result<()> {
    let changed = stale::changed_files(&turn.session.project, plan)?;
    if changed.is_empty() || allowed {
        return Ok(());
    }
    plans::announce(&turn.session, plan)?;
    let choices = vec![
        Choice::new("Do not run it", "Look at the changes, or have the plan revised.").declining(),
        Choice::new("Run it anyway", "The tasks work on the files as they are now."),
    ];
    let prompt = "These files have changed since the plan was written.";
    let question = Question::choose(QuestionKind::Run, "The plan is stale", prompt, choices).about(changed.join("\n"));
    if turn.choose(question).await == Some(1) {
        return Ok(());
    }
    turn.check_interrupt()?;
    let changed = text::some_of(&changed);
    Err(EngineError::NeedsPerson(format!(
        "the plan is stale: {changed} changed since it was written. Revise it, or run it with --allow-stale"
    )))
}

/// What the approval chose holds for this run only.
fn choose(session: &Session, options: &RunOptions) {
    session.update(|state| {
        let permissions = options.permissions.unwrap_or(state.choices.permissions.max(Permissions::Build));
        state.run = Some(RunChoices { permissions, model: options.model.as_ref().map(ModelChoice::name) });
    });
}

/// Opens a new session whose model is told only where the planning transcript is. The plan is in its prompt.
async fn start_afresh(sessions: &Sessions, turn: &Turn, plan: &PlanDocument) -> Result<Turn> {
    let planning = &turn.session;
    let record = SessionRecord { plan: Some(plan.id), ..sessions::blank(&planning.project) };
    let saved = planning.state().saved;
    let transcript = saved.then(|| save_transcript(planning, &record)).transpose()?;
    let turn = turn.moved_to(sessions.open_record(record)?);
    turn.session.name_after(plan.heading());
    if let Some(path) = transcript {
        let text = format!(
            "The conversation in which this plan was made is in {}. Read it if the plan leaves you in doubt.",
            path.display()
        );
        let note = Part::Note { text, label: Some("Fresh context: the plan, and the path of its transcript".into()) };
        turn.session.conversation.lock().await.tell(&turn, Message::user(vec![note]))?;
    }
    Ok(turn)
}

fn save_transcript(planning: &Session, fresh: &SessionRecord) -> Result<PathBuf> {
    let text = queries::transcript_of(planning, planning.id)?;
    let folder = planning.project.options.home.session_folder(fresh.id);
    let path = folder.join("planning-transcript.md");
    match Home::create_private(&folder).and_then(|()| std::fs::write(&path, text)) {
        Ok(()) => Ok(path),
        Err(error) => Err(EngineError::Failed(format!("cannot write the transcript to {}: {error}", path.display()))),
    }
}
