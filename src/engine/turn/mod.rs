//! A turn: the model and its tools at work in one conversation and one folder, until done or interrupted.

mod budget;
mod calls;
mod compaction;
mod conversation;
mod converse;
mod host;
pub mod input;
mod reply;

use std::{collections::HashMap, path::PathBuf, sync::Arc};

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

pub use self::{budget::check_limits, compaction::compact_now, conversation::Conversation, converse::converse};
use super::{
    changes::{Recorder, Site},
    error::{EngineError, Result},
    events::Emitter,
    runner::Assignment,
    session::Session,
    setup::Kit,
    tools::AgentKind,
};
use crate::{
    config::HookEvent,
    llm::{Model, ModelInfo},
    protocol::{AppMode, Question, TurnId, Usage},
    store::Owner,
    tools::{Host, Seen},
};

/// The context to assume until a model is known.
const USUAL_WINDOW: u64 = 128_000;

#[derive(Clone)]
pub struct Turn {
    pub session: Arc<Session>,
    pub kit: Arc<Kit>,
    pub events: Emitter,
    pub cancel: CancellationToken,
    pub site: Arc<Site>,
    pub seen: Arc<Seen>,
    pub role: Role,
    /// The task in hand, during a run.
    pub assignment: Option<Arc<Assignment>>,
    pub recorder: Arc<Recorder>,
    pub asked: Arc<Asked>,
    budget: Arc<budget::Budget>,
}

/// What a turn was begun for.
#[derive(Default)]
pub struct Asked {
    pub request: String,
    /// The files that had been read before it.
    pub seen_before: HashMap<PathBuf, blake3::Hash>,
    /// The files that the planner and its researchers have named in a search or a command.
    pub consulted: Arc<Mutex<Vec<PathBuf>>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// The model that the user or the runner talks to.
    Lead,
    Agent(AgentKind),
    /// No model: a check, with its time limit in seconds.
    Check(u64),
}

impl Turn {
    pub fn new(session: Arc<Session>) -> Self {
        let mut events = session.events.clone();
        events.turn = Some(TurnId::random());
        Self {
            kit: session.kit(),
            events,
            cancel: CancellationToken::new(),
            site: session.project.site.clone(),
            seen: session.seen.clone(),
            role: Role::Lead,
            assignment: None,
            recorder: Arc::default(),
            asked: Arc::default(),
            budget: Arc::default(),
            session,
        }
    }

    pub fn asking(&self, request: &str) -> Self {
        let asked = Asked {
            request: request.into(),
            seen_before: self.seen.all().into_iter().collect(),
            consulted: self.asked.consulted.clone(),
        };
        Self { asked: Arc::new(asked), ..self.clone() }
    }

    /// The same turn, carried on in another session.
    pub fn moved_to(&self, session: Arc<Session>) -> Self {
        let mut turn = Self { cancel: self.cancel.clone(), ..Self::new(session) };
        turn.events.turn = self.events.turn;
        turn
    }

    /// Work that is part of this turn, shares its limits and ends with it, but whose changes are recorded apart.
    pub fn branch(&self, role: Role) -> Self {
        Self { role, recorder: Arc::default(), ..self.clone() }
    }

    /// A research agent is gated as Plan mode is, whatever the session's mode.
    pub fn mode(&self) -> AppMode {
        if self.role == Role::Agent(AgentKind::Research) { AppMode::Plan } else { self.session.mode() }
    }

    pub fn owner(&self) -> Owner {
        let plan = self.assignment.as_ref().map(|assignment| assignment.run.approved.id);
        Owner { session: self.session.id, turn: self.events.turn, plan, task: self.events.task }
    }

    pub fn host(&self) -> Arc<dyn Host> {
        Arc::new(self.clone())
    }

    /// The size of the model's context in tokens, as far as it is known.
    pub fn window(&self) -> u64 {
        self.session.state().known_model.as_ref().map_or(USUAL_WINDOW, |(_, info)| info.context_window)
    }

    /// The model that answers now. The first time, this may ask the user, or start a local server.
    pub async fn model(&self) -> Result<Arc<Model>> {
        let setup = &self.kit.setup;
        let own = setup.settings.agent_model.as_deref().filter(|_| matches!(self.role, Role::Agent(_)));
        let name = self.session.state().model_name(setup);
        let model = self.unless_interrupted(setup.models.resolve(own.or(name.as_deref()), self)).await??;
        let info = model.info();
        let known = |(known, old): &(Option<String>, ModelInfo)| {
            *known == name && old.id == info.id && old.context_window == info.context_window
        };
        if own.is_none() && !self.session.state().known_model.as_ref().is_some_and(known) {
            self.session.update(|state| state.known_model = Some((name, info)));
        }
        Ok(model)
    }

    /// Counts a reply against the turn's limits, its task and its session.
    pub fn spend(&self, usage: Usage, cost: Option<f64>) {
        self.budget.spend(cost);
        if let Some(assignment) = &self.assignment {
            assignment.spend(usage, cost);
        }
        if let Some(cost) = cost {
            *self.session.state().record.cost.get_or_insert_default() += cost;
        }
    }

    pub fn check_interrupt(&self) -> Result<()> {
        if self.cancel.is_cancelled() { Err(EngineError::Interrupted) } else { Ok(()) }
    }

    /// Work must not go on where the folder has been moved or deleted, least of all make it again.
    pub fn check_folder(&self) -> Result<()> {
        if self.site.root.is_dir() {
            return Ok(());
        }
        Err(EngineError::Failed(format!("the folder {} is gone; put it back to go on", self.site.root.display())))
    }

    /// Drops `work` if the turn is interrupted. That is for waiting only: what changes files must run to its end.
    pub async fn unless_interrupted<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        self.cancel.run_until_cancelled(work).await.ok_or(EngineError::Interrupted)
    }

    /// Asks a question that has one inquiry, and gives the choice that was picked.
    pub async fn choose(&self, question: Question) -> Option<usize> {
        Host::ask(self, None, question).await?.first()?.picked.first().copied()
    }

    /// Runs the user's hooks for a plan's event. An error is a hook's objection.
    pub async fn hook(&self, event: HookEvent, payload: impl FnOnce() -> serde_json::Value) -> Result<(), String> {
        let hooks = &self.kit.setup.hooks;
        if !hooks.has(event) {
            return Ok(());
        }
        self.site.forget_check();
        let context = self.context();
        let fired = hooks.fire(event, payload(), &context);
        // Those that tell of an interrupted run must still be heard.
        if self.cancel.is_cancelled() { fired.await } else { self.unless_interrupted(fired).await.unwrap_or(Ok(())) }
    }

    /// Like [`Self::hook`], for what has already happened.
    pub async fn notify(&self, event: HookEvent, payload: impl FnOnce() -> serde_json::Value) {
        if let Err(reason) = self.hook(event, payload).await {
            self.events.warn(reason);
        }
    }
}
