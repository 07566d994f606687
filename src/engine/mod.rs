//! Owns all state: sessions, the turn loop, planning and the plan runner. Front ends reach it through a [`Link`].

mod actor;
mod changes;
mod chat;
mod configure;
mod dispatch;
mod error;
mod events;
mod guided;
mod keywords;
mod plans;
mod project;
mod prompts;
mod queries;
mod questions;
mod runner;
mod session;
mod sessions;
mod setup;
mod tools;
mod transcript;
mod turn;

use std::{path::PathBuf, sync::Arc};

use tokio::sync::{Notify, mpsc::unbounded_channel};

use self::{error::EngineError, events::Emitter};
use crate::{
    config::{Home, McpServer, Overrides},
    protocol::{AppMode, Link, SessionId, Start},
};

#[derive(Clone)]
pub struct Options {
    pub home: Home,
    pub workspace: PathBuf,
    pub overrides: Overrides,
    pub start: Start,
    /// None keeps the session's own mode.
    pub mode: Option<AppMode>,
    /// Somebody answers questions.
    pub attended: bool,
    /// Downloads are agreed to.
    pub yes: bool,
    /// Nobody will follow up, so a reply in Plan mode is saved as a plan even if it has no tasks.
    pub one_shot: bool,
    pub extra_mcp_servers: Vec<McpServer>,
}

/// Starts an engine on a thread of its own, and returns at once. If it cannot start, an error is its only event.
pub fn start(options: Options) -> Link {
    let (commands, inbox) = unbounded_channel();
    let (outbox, events) = unbounded_channel();
    let work_ended = Arc::new(Notify::new());
    let bell = work_ended.clone();
    let early = Emitter::new(outbox.clone(), SessionId::random());
    let report = early.clone();
    let cannot_start = |error| EngineError::Failed(format!("cannot start the engine: {error}"));
    let spawned = std::thread::Builder::new().name("engine".into()).stack_size(8 << 20).spawn(move || {
        let ended = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(cannot_start).and_then(
            |runtime| {
                let ended = runtime.block_on(actor::serve(options, inbox, outbox, bell));
                // A first snapshot may still be under way in the background, and is safe to abandon.
                runtime.shutdown_background();
                ended
            },
        );
        if let Err(error) = ended {
            report.error(&error);
        }
    });
    if let Err(error) = spawned {
        early.error(&cannot_start(error));
    }
    Link { commands, events, work_ended }
}
