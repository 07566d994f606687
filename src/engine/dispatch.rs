//! What each command does, and when.

use std::sync::Arc;

use super::{
    actor::{Actor, WorkKind},
    changes, chat, configure,
    error::Result,
    plans::{self, review},
    queries, runner,
    session::Session,
};
use crate::protocol::{AppMode, Command, EventKind, SessionId, Start};

/// What a command does about the work in hand.
enum Timing {
    AtOnce,
    Afterwards,
    /// It leaves the session or drops its plan, so it ends what was being done with that.
    Instead,
}

fn timing(command: &Command, busy: WorkKind, open: SessionId) -> Timing {
    use Command::*;
    match command {
        ClearQueue | Interrupt | Answer { .. } | RenameSession(..) | Query(_) | Finish => Timing::AtOnce,
        SetMode(_) | SetPermissions(_) | SetModel(_) | SetEffort(_) => Timing::AtOnce,
        DeleteSession(id) if *id != open => Timing::AtOnce,
        Submit(_) if busy != WorkKind::Chore => Timing::AtOnce,
        ReloadSettings if busy == WorkKind::Run => Timing::AtOnce,
        OpenSession(_) | ForkSession(_) | DeleteSession(_) | CancelPlan if busy != WorkKind::Chore => Timing::Instead,
        _ => Timing::Afterwards,
    }
}

impl Actor {
    pub(super) fn dispatch(&mut self, command: Command) -> Result<()> {
        let session = self.sessions.current();
        match self.busy_with().map_or(Timing::AtOnce, |busy| timing(&command, busy, session.id)) {
            Timing::AtOnce => self.carry_out(session, command),
            Timing::Afterwards => {
                if command == Command::ReloadSettings && self.busy_with() == Some(WorkKind::Turn) {
                    session.events.info("The settings take effect when this turn ends.");
                }
                self.postpone(command)
            }
            Timing::Instead => {
                self.interrupt();
                self.postpone(command)
            }
        }
    }

    fn carry_out(&mut self, session: Arc<Session>, command: Command) -> Result<()> {
        use WorkKind::{Chore, Run, Turn};
        let sessions = self.sessions.clone();
        match command {
            Command::Submit(text) if self.busy_with().is_some() => session.enqueue(text),
            Command::Submit(text) => self.begin(Turn, |turn| chat::submit(turn, text)),
            Command::SubmitWith { text, attachments } => {
                self.begin(Turn, |turn| chat::submit_with(turn, text, attachments))
            }
            Command::ClearQueue => session.clear_queue(),
            Command::Interrupt => self.interrupt(),
            Command::Answer { id, replies } => session.project.questions.answer(id, replies),
            Command::Compact(focus) => self.begin(Turn, |turn| chat::compact(turn, focus)),
            Command::Init => self.begin(Turn, chat::init),

            Command::SetMode(mode) => {
                if mode == AppMode::Plan {
                    self.stop_running();
                }
                session.set_mode(mode)?;
            }
            Command::SetPermissions(level) => configure::set_permissions(&session, level)?,
            Command::SetModel(choice) => configure::set_model(&session, choice)?,
            Command::SetEffort(effort) => session.update(|state| state.choices.effort = effort),
            Command::SetUp => self.begin(Chore, configure::set_up),
            Command::ReloadSettings => self.ask_anew(configure::reload(&session)?),

            Command::OpenSession(start) => {
                // A new conversation starts from today's instruction files.
                let reloaded = if start == Start::New { configure::reload(&session) } else { Ok(false) };
                sessions.open(&start)?;
                self.ask_anew(reloaded?);
            }
            Command::RenameSession(id, title) => sessions.rename(id, title)?,
            Command::ForkSession(id) => sessions.fork(id)?,
            Command::DeleteSession(id) => sessions.delete(id)?,

            Command::OpenPlan(plan) => drop(plans::open(&sessions, &plan)?),
            Command::ImportPlan { text, file_name } => review::import(&session, &text, file_name.as_deref())?,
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
            Command::EditPlan(edit) => review::edit(&session, &edit)?,
            Command::ReplacePlan(text) => review::replace(&session, &text)?,
            Command::RestoreRevision(revision) => review::restore(&session, revision)?,
            Command::CancelPlan => review::cancel(&session)?,
            Command::SkipTask(task) => review::skip(&session, task)?,
            Command::RetryTask(task) => review::retry(&session, task)?,

            Command::Undo { scope, preview } => self.begin(Chore, |turn| changes::undo(turn, scope, preview)),
            Command::Redo { scope } => self.begin(Chore, |turn| changes::redo(turn, scope)),
            Command::ApplyRehearsal(plan) => self.begin(Run, |turn| runner::apply_rehearsal(turn, plan)),
            Command::DropRehearsal(plan) => changes::drop_rehearsal(&session, &plan)?,
            Command::CommitPlan { plan, per_task } => self.begin(Chore, |turn| changes::commit(turn, plan, per_task)),

            Command::Query(query) => self.errand(async move {
                let answer = queries::answer(&session, query).await?;
                session.events.emit(EventKind::Answer { answer });
                Ok(())
            }),
            Command::Finish => self.finishing = true,
        }
        Ok(())
    }

    fn ask_anew(&mut self, needs_trust: bool) {
        if needs_trust && self.busy_with().is_none() {
            self.greet();
        }
    }

    /// With a person there: asks about the project's own settings, and starts its servers.
    pub(super) fn greet(&mut self) {
        let session = self.sessions.current();
        if session.setup().untrusted.is_some() {
            self.begin(WorkKind::Chore, configure::ask_for_trust);
        } else {
            session.setup().servers(&session.project, &session.events);
        }
    }
}
