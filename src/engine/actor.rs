//! The engine's loop: takes commands, and keeps at most one piece of work in hand.

use std::{collections::VecDeque, sync::Arc};

use tokio::{
    sync::{
        Notify,
        mpsc::{UnboundedReceiver, UnboundedSender},
    },
    task::{JoinHandle, JoinSet},
};
use tokio_util::sync::CancellationToken;

use super::{
    Options, chat,
    error::{EngineError, Result},
    events::Emitter,
    project::Project,
    sessions::Sessions,
    setup::Setup,
    turn::Turn,
};
use crate::protocol::{Activity, Command, Event, EventKind, Outcome, TurnId};

pub struct Actor {
    pub sessions: Sessions,
    work: Option<Work>,
    /// Commands that wait for the work in hand to end.
    waiting: VecDeque<Command>,
    /// Queries, which go on beside the work.
    errands: JoinSet<()>,
    /// End once there is nothing left to do.
    pub finishing: bool,
}

struct Work {
    kind: WorkKind,
    turn: Option<TurnId>,
    cancel: CancellationToken,
    task: JoinHandle<Result<Ending>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum WorkKind {
    Turn,
    Run,
    /// Work with no model in it, such as an undo. No `Finished` event follows.
    Chore,
}

pub struct Ending {
    pub outcome: Outcome,
    pub answer: String,
}

impl From<String> for Ending {
    fn from(answer: String) -> Self {
        Self { outcome: Outcome::Done, answer }
    }
}

impl From<()> for Ending {
    fn from((): ()) -> Self {
        String::new().into()
    }
}

pub async fn serve(
    options: Options,
    mut inbox: UnboundedReceiver<Command>,
    outbox: UnboundedSender<Event>,
    work_ended: Arc<Notify>,
) -> Result<()> {
    let project = Arc::new(Project::open(options, outbox)?);
    let setup = Setup::new(&project, Setup::read_config(&project)?);
    let sessions = Sessions::start(project.clone(), setup)?;
    let mut actor = Actor { sessions, work: None, waiting: VecDeque::new(), errands: JoinSet::new(), finishing: false };
    if project.options.attended {
        actor.greet();
    }
    let mut connected = true;
    while !(actor.finishing && actor.work.is_none() && actor.errands.is_empty()) {
        tokio::select! {
            // The user's word comes first: a change of mode must reach the very next call.
            biased;
            command = inbox.recv(), if connected => match command {
                Some(command) => actor.take(command),
                None => {
                    (connected, actor.finishing) = (false, true);
                    actor.errands.abort_all();
                    actor.interrupt();
                }
            },
            Some(ended) = async { Some((&mut actor.work.as_mut()?.task).await) } => {
                actor.finish(ended.map_err(Into::into).flatten());
                work_ended.notify_one();
            }
            Some(_) = actor.errands.join_next() => {}
        }
    }
    Ok(())
}

impl Actor {
    fn take(&mut self, command: Command) {
        if let Err(error) = self.dispatch(command) {
            self.sessions.current().events.error(&error);
        }
    }

    pub fn busy_with(&self) -> Option<WorkKind> {
        self.work.as_ref().map(|work| work.kind)
    }

    /// Keeps a command until the work in hand ends. A run takes too long for that, unless it is already stopping.
    pub fn postpone(&mut self, command: Command) -> Result<()> {
        if self.work.as_ref().is_some_and(|work| work.kind == WorkKind::Run && !work.cancel.is_cancelled()) {
            return Err(EngineError::Usage("a plan is running; pause it first with Esc".into()));
        }
        self.waiting.push_back(command);
        Ok(())
    }

    pub fn interrupt(&mut self) {
        self.waiting.clear();
        if let Some(work) = &self.work {
            work.cancel.cancel();
        }
    }

    /// Pauses a run, and forgets an approval that waits: either would write.
    pub fn stop_running(&mut self) {
        self.waiting.retain(|command| !matches!(command, Command::RunPlan { .. }));
        if self.busy_with() == Some(WorkKind::Run) {
            self.interrupt();
        }
    }

    /// Takes up a piece of work, in a new turn of the open session.
    pub fn begin<F, E>(&mut self, kind: WorkKind, work: impl FnOnce(Turn) -> F)
    where
        F: Future<Output = Result<E>> + Send + 'static,
        E: Into<Ending>,
    {
        let session = self.sessions.current();
        session.update(|state| state.activity = if kind == WorkKind::Run { Activity::Run } else { Activity::Turn });
        let turn = Turn::new(session);
        let (id, cancel) = (turn.events.turn, turn.cancel.clone());
        let work = work(turn);
        let task = tokio::spawn(async move { work.await.map(Into::into) });
        self.work = Some(Work { kind, turn: id, cancel, task });
    }

    pub fn errand(&mut self, errand: impl Future<Output = Result<()>> + Send + 'static) {
        let events = self.sessions.current().events.clone();
        self.errands.spawn(async move { errand.await.unwrap_or_else(|error| events.error(&error)) });
    }

    fn finish(&mut self, ended: Result<Ending>) {
        let Some(work) = self.work.take() else { return };
        let session = self.sessions.current();
        let mut events: Emitter = session.events.clone();
        events.turn = work.turn;
        let Ending { outcome, answer } = ended.unwrap_or_else(|error| {
            events.error(&error);
            Ending { outcome: error.outcome(), answer: String::new() }
        });
        session.update(|state| (state.activity, state.run) = (Activity::Idle, None));
        if work.kind != WorkKind::Chore {
            events.emit(EventKind::Finished { outcome, answer });
        }
        while self.work.is_none()
            && let Some(command) = self.waiting.pop_front()
        {
            self.take(command);
        }
        // What was queued for a run that stopped is kept for when it goes on.
        let kept = outcome != Outcome::Done && (work.kind == WorkKind::Run || self.finishing);
        if self.work.is_none()
            && !kept
            && let Some(text) = self.sessions.current().dequeue()
        {
            self.begin(WorkKind::Turn, |turn| chat::submit(turn, text));
        }
    }
}
