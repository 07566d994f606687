//! What each command does.

use std::sync::Arc;

use super::{
    actor::{Actor, WorkKind},
    changes, chat,
    error::{EngineError, Result},
    plans::{self, review},
    queries, runner,
    session::Session,
    setup::Setup,
    turn::Turn,
};
use crate::{
    config::{self, Settings},
    protocol::{AppMode, Command, EventKind, Question},
};

impl Actor {
    /// Carries out the commands that need not wait for the work in hand, and passes on the rest.
    pub(super) fn dispatch(&mut self, command: Command) -> Result<()> {
        let session = self.sessions.current();
        let busy = self.busy_with();
        match command {
            Command::Submit(text) if matches!(busy, Some(WorkKind::Turn | WorkKind::Run)) => session.enqueue(text),
            Command::ClearQueue => session.clear_queue(),
            Command::Interrupt => self.interrupt(),
            Command::Answer { id, replies } => session.project.questions.answer(id, replies),
            Command::SetMode(mode) => {
                if mode == AppMode::Plan {
                    self.stop_running();
                }
                session.set_mode(mode)?;
            }
            Command::SetPermissions(level) => session.update(|state| match &mut state.run {
                Some(run) => run.permissions = level,
                None => state.choices.permissions = level,
            }),
            Command::SetModel(choice) => {
                let name = Some(choice.name());
                session.update(|state| match &mut state.run {
                    Some(run) => run.model = name,
                    None => state.choices.model = name,
                });
            }
            Command::SetEffort(effort) => session.update(|state| state.choices.effort = effort),
            Command::RenameSession(id, title) => self.sessions.rename(id, title)?,
            Command::DeleteSession(id) if id != session.id => self.sessions.delete(id)?,
            Command::Query(query) => self.errand(async move {
                let answer = queries::answer(&session, query).await?;
                session.events.emit(EventKind::Answer { answer });
                Ok(())
            }),
            Command::Finish => self.finishing = true,
            // Leaving the session or dropping its plan ends what was being done with it.
            Command::OpenSession(_) | Command::ForkSession(_) | Command::DeleteSession(_) | Command::CancelPlan
                if matches!(busy, Some(WorkKind::Turn | WorkKind::Run)) =>
            {
                self.interrupt();
                self.postpone(command)?;
            }
            Command::ReloadSettings if busy == Some(WorkKind::Run) => {
                session.events.info("The running plan keeps the settings that it began with.");
                reload(&session)?;
            }
            command if busy.is_some() => self.postpone(command)?,
            command => self.dispatch_when_idle(&session, command)?,
        }
        Ok(())
    }

    fn dispatch_when_idle(&mut self, session: &Arc<Session>, command: Command) -> Result<()> {
        use WorkKind::{Chore, Run, Turn};
        let sessions = self.sessions.clone();
        match command {
            Command::Submit(text) => self.begin(Turn, |turn| chat::submit(turn, text)),
            Command::SubmitWith { text, attachments } => {
                self.begin(Turn, |turn| chat::submit_with(turn, text, attachments))
            }
            Command::Compact(focus) => self.begin(Turn, |turn| chat::compact(turn, focus)),
            Command::Init => self.begin(Turn, chat::init),
            Command::SetUp => self.begin(Chore, set_up),
            Command::ReloadSettings => reload(session)?,

            Command::OpenSession(start) => drop(sessions.open(&start)?),
            Command::ForkSession(id) => sessions.fork(id)?,
            Command::DeleteSession(id) => sessions.delete(id)?,

            Command::OpenPlan(plan) => drop(plans::open(&sessions, &plan)?),
            Command::ImportPlan { text, file_name } => review::import(session, &text, file_name.as_deref())?,
            Command::PlanFromTemplate { template, request } => {
                self.begin(Turn, |turn| review::from_template(turn, template, request));
            }
            Command::RunPlan { plan, revision, options } => {
                self.begin(Run, |turn| runner::approve_and_run(sessions, turn, plan, revision, options));
            }
            Command::RevisePlan { feedback, comments } => {
                self.begin(Turn, |turn| review::reject(turn, feedback, comments))
            }
            Command::BreakDown(task) => self.begin(Turn, |turn| review::break_down(turn, task)),
            Command::EditPlan(edit) => review::edit(session, &edit)?,
            Command::ReplacePlan(text) => review::replace(session, &text)?,
            Command::RestoreRevision(revision) => review::restore(session, revision)?,
            Command::CancelPlan => review::cancel(session)?,
            Command::SkipTask(task) => review::skip(session, task)?,
            Command::RetryTask(task) => review::retry(session, task)?,

            Command::Undo { scope, preview } => self.begin(Chore, |turn| changes::undo(turn, scope, preview)),
            Command::Redo { scope } => self.begin(Chore, |turn| changes::redo(turn, scope)),
            Command::ApplyRehearsal(plan) => self.begin(Chore, |turn| changes::apply_rehearsal(turn, plan)),
            Command::DropRehearsal(plan) => changes::drop_rehearsal(session, &plan)?,
            Command::CommitPlan { plan, per_task } => self.begin(Chore, |turn| changes::commit(turn, plan, per_task)),

            other => return Err(EngineError::Failed(format!("the engine has no use for {other:?}"))),
        }
        Ok(())
    }

    /// With a person there: asks about the project's own settings, and starts its servers.
    pub(super) fn greet(&mut self) {
        let session = self.sessions.current();
        if session.setup().untrusted.is_some() {
            self.begin(WorkKind::Chore, ask_for_trust);
        } else {
            session.setup().servers(&session.project, &session.events);
        }
    }
}

async fn ask_for_trust(turn: Turn) -> Result<()> {
    let (session, project) = (&turn.session, &turn.session.project);
    let Some(untrusted) = &turn.kit.setup.untrusted else { return Ok(()) };
    if turn.choose(Question::trust(&untrusted.text)).await == Some(Question::TRUSTED) {
        config::trust(&project.options.home, project.workspace(), untrusted)?;
        session.replace_setup(Setup::new(project, Setup::read_config(project)?));
    }
    session.setup().servers(project, &session.events);
    Ok(())
}

async fn set_up(turn: Turn) -> Result<()> {
    let model = turn.unless_interrupted(turn.kit.setup.models.set_up(&turn)).await??;
    turn.session.update(|state| (state.choices.model, state.known_model) = (None, Some((None, model.info()))));
    Ok(())
}

/// A change of looks or keys keeps the servers, the local model and the answers given for this session.
fn reload(session: &Session) -> Result<()> {
    let (config, old) = (Setup::read_config(&session.project)?, session.setup());
    if (Settings { ui: old.settings.ui.clone(), keys: old.settings.keys.clone(), ..config.settings.clone() })
        != *old.settings
    {
        // Plan mode could not end the processes of a launcher that has been replaced.
        if session.state().run.is_none() {
            old.launcher.end_writers();
        }
        session.replace_setup(Setup::new(&session.project, config));
    }
    Ok(())
}
