//! Drives an engine with no screen: sends commands, shows events, passes on signals and asks questions.

use std::{io, sync::Arc};

use tokio::{
    runtime::Runtime,
    signal::unix::{Signal, SignalKind, signal},
    sync::oneshot,
};

use super::{ask, output, progress::Progress};
use crate::{
    engine,
    protocol::{
        Answer, Command, Event, EventKind, Link, Outcome, PlanView, Query, QuestionId, Reply, SessionId, UndoReport,
    },
};

pub struct Driver {
    runtime: Runtime,
    inner: Inner,
}

struct Inner {
    link: Link,
    show: Show,
    signals: [Signal; 3],
    interrupted: bool,
    /// The question that is being answered at the terminal.
    asking: Option<(QuestionId, oneshot::Receiver<Option<Vec<Reply>>>)>,
    result: Ended,
}

/// How events are shown.
pub enum Show {
    /// One a line, on standard output.
    Json,
    Progress(Box<Progress>),
}

/// What the events came to.
pub struct Ended {
    /// The worst of them.
    pub outcome: Outcome,
    pub answer: String,
    pub session: Option<SessionId>,
    /// The session's plan as it was last shown, and whether it was shown once the work had begun.
    pub plan: Option<Arc<PlanView>>,
    pub plan_changed: bool,
    pub undone: Option<UndoReport>,
    replied: bool,
}

impl Driver {
    /// For commands whose result is all that they print, beside errors and notices.
    pub fn quiet(options: engine::Options) -> io::Result<Self> {
        Self::start(options, Show::Progress(Box::default()))
    }

    pub fn start(options: engine::Options, show: Show) -> io::Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
        let signals = {
            let _inside = runtime.enter();
            [signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?, signal(SignalKind::hangup())?]
        };
        let result = Ended {
            outcome: Outcome::Done,
            answer: String::new(),
            session: None,
            plan: None,
            plan_changed: false,
            undone: None,
            replied: false,
        };
        let link = engine::start(options);
        Ok(Self { runtime, inner: Inner { link, show, signals, interrupted: false, asking: None, result } })
    }

    pub fn send(&mut self, command: Command) {
        self.inner.send(command);
    }

    /// None if the engine could not start, which has been shown.
    pub fn session(&mut self) -> Option<SessionId> {
        while self.inner.result.session.is_none() {
            self.runtime.block_on(self.inner.next())?;
        }
        self.inner.result.session
    }

    /// None if it, or a command before it, failed; that has been shown.
    pub fn query(&mut self, query: Query) -> Option<Answer> {
        self.send(Command::Query(query));
        while self.inner.result.outcome == Outcome::Done {
            if let EventKind::Answer { answer } = self.runtime.block_on(self.inner.next())? {
                return Some(answer);
            }
        }
        None
    }

    /// Waits for all that was sent to be done.
    pub fn finish(mut self) -> Ended {
        self.send(Command::Finish);
        self.runtime.block_on(async { while self.inner.next().await.is_some() {} });
        self.inner.result
    }
}

async fn any_of(signals: &mut [Signal]) {
    futures::future::select_all(signals.iter_mut().map(|signal| Box::pin(signal.recv()))).await;
}

impl Inner {
    /// An engine that has ended has said why.
    fn send(&self, command: Command) {
        let _ = self.link.commands.send(command);
    }

    /// The next event, after it has been shown. None once the engine has ended.
    async fn next(&mut self) -> Option<EventKind> {
        loop {
            tokio::select! {
                event = self.link.events.recv() => return Some(self.take(event?)),
                Some((id, replies)) = async { let (id, reply) = self.asking.as_mut()?; Some((*id, reply.await.ok().flatten())) } => {
                    self.asking = None;
                    self.send(Command::Answer { id, replies });
                }
                _ = any_of(&mut self.signals) => {
                    self.result.outcome = Outcome::Interrupted;
                    // The first signal lets the engine stop in good order. The second does not wait for that.
                    if std::mem::replace(&mut self.interrupted, true) {
                        return None;
                    }
                    self.send(Command::Interrupt);
                }
            }
        }
    }

    fn take(&mut self, event: Event) -> EventKind {
        let shown = match &mut self.show {
            Show::Json if matches!(event.kind, EventKind::Answer { .. }) => Ok(()),
            Show::Json => output::json(&event),
            Show::Progress(progress) => progress.show(&event),
        };
        let result = &mut self.result;
        if let Err(error) = shown
            && result.outcome < Outcome::Failed
        {
            output::progress(&format!("planwright: cannot write the output: {error}\n"));
            result.outcome = Outcome::Failed;
        }
        result.session =
            Some(event.session).filter(|_| matches!(event.kind, EventKind::SessionOpened { .. })).or(result.session);
        match &event.kind {
            EventKind::ReplyStarted => result.replied = true,
            EventKind::Plan { view } => (result.plan, result.plan_changed) = (view.clone(), result.replied),
            EventKind::Undone { report, .. } => result.undone = Some(report.clone()),
            EventKind::Error { message, outcome, .. } => {
                output::progress(&format!("planwright: {message}\n"));
                result.outcome = result.outcome.max(*outcome);
            }
            EventKind::Finished { outcome, answer } => {
                (result.outcome, result.answer) = (result.outcome.max(*outcome), answer.clone())
            }
            EventKind::Question { id, question, .. } => self.asking = Some((*id, ask::in_background(question.clone()))),
            EventKind::QuestionClosed { .. } => self.asking = None,
            _ => {}
        }
        event.kind
    }
}
