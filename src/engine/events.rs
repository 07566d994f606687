//! Sends events, stamped with where they come from.

use tokio::sync::mpsc::UnboundedSender;

use super::error::EngineError;
use crate::protocol::{CallId, Event, EventKind, NoticeLevel, SessionId, TaskId, TurnId};

#[derive(Clone)]
pub struct Emitter {
    outbox: UnboundedSender<Event>,
    pub session: SessionId,
    pub turn: Option<TurnId>,
    pub task: Option<TaskId>,
    pub parent_call: Option<CallId>,
}

impl Emitter {
    pub fn new(outbox: UnboundedSender<Event>, session: SessionId) -> Self {
        Self { outbox, session, turn: None, task: None, parent_call: None }
    }

    pub fn emit(&self, kind: EventKind) {
        let Self { session, turn, task, .. } = *self;
        // With the front end gone there is nobody to tell, and the engine is about to end.
        let _ = self.outbox.send(Event { kind, session, turn, task, parent_call: self.parent_call.clone() });
    }

    pub fn info(&self, text: impl Into<String>) {
        self.emit(EventKind::Notice { level: NoticeLevel::Info, text: text.into() });
    }

    pub fn warn(&self, text: impl Into<String>) {
        self.emit(EventKind::Notice { level: NoticeLevel::Warning, text: text.into() });
    }

    /// Reports a failure. An interrupt is none.
    pub fn error(&self, error: &EngineError) {
        if !matches!(error, EngineError::Interrupted) {
            self.emit(EventKind::Error { message: error.to_string(), outcome: error.outcome(), limit: error.limit() });
        }
    }
}
