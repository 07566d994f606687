//! Changes of the settings while the engine runs: trust, the provider, the model, permissions and edited files.

use super::{error::Result, session::Session, setup::Setup, turn::Turn};
use crate::{
    config,
    protocol::{Activity, ModelChoice, Permissions, Question, RunOptions},
};

pub async fn ask_for_trust(turn: Turn) -> Result<()> {
    let (session, project) = (&turn.session, &turn.session.project);
    let Some(untrusted) = &turn.kit.setup.untrusted else { return Ok(()) };
    if turn.choose(Question::trust(&untrusted.text)).await == Some(Question::TRUSTED) {
        config::trust(&project.options.home, project.workspace(), untrusted)?;
        session.replace_setup(Setup::new(project, Setup::read_config(project)?));
    }
    session.setup().servers(project, &session.events);
    Ok(())
}

pub async fn set_up(turn: Turn) -> Result<()> {
    let model = turn.unless_interrupted(turn.kit.setup.models.set_up(&turn)).await??;
    turn.session.update(|state| (state.choices.model, state.known_model) = (None, Some((None, model.info()))));
    Ok(())
}

/// During a run this is for the run, even after a pause. Lowering the level also lowers the session's.
pub fn set_permissions(session: &Session, level: Permissions) -> Result<()> {
    session.update(|state| match &mut state.run {
        Some(run) => (run.permissions, state.choices.permissions) = (level, level.min(state.choices.permissions)),
        None => state.choices.permissions = level,
    });
    remember_for_run(session, |options| options.permissions = Some(level))
}

pub fn set_model(session: &Session, choice: ModelChoice) -> Result<()> {
    session.update(|state| match &mut state.run {
        Some(run) => run.model = Some(choice.name()),
        None => state.choices.model = Some(choice.name()),
    });
    remember_for_run(session, |options| options.model = Some(choice))
}

fn remember_for_run(session: &Session, change: impl FnOnce(&mut RunOptions)) -> Result<()> {
    let Some(plan) = session.plan_id().filter(|_| session.state().run.is_some()) else { return Ok(()) };
    Ok(session.project.store.write(|tables| tables.change_run_options(plan, change))?)
}

/// Reads the settings and instruction files again, and says whether there is something new to trust. A change of
/// looks or keys alone keeps the servers, the local model, background jobs and the answers given for this session.
pub fn reload(session: &Session) -> Result<bool> {
    let (new, old) = (Setup::new(&session.project, Setup::read_config(&session.project)?), session.setup());
    if new.works_like(&old) {
        return Ok(false);
    }
    if session.state().activity == Activity::Run {
        session.events.info("The running plan keeps the settings that it began with.");
    } else {
        if session.kit().shell.has_writing_jobs(session.project.workspace()) {
            session.events.info("The new settings end the background jobs.");
        }
        // Plan mode could not end the processes of a launcher that has been replaced.
        old.launcher.end_writers();
    }
    let needs_trust = new.untrusted.is_some() && new.untrusted != old.untrusted;
    session.replace_setup(new);
    Ok(needs_trust)
}
