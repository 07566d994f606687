//! The open session: its mode, model, plan, conversation and queued messages.

use std::{collections::VecDeque, sync::Arc};

use parking_lot::{Mutex, MutexGuard};

use super::{
    error::Result,
    events::Emitter,
    project::Project,
    setup::{Kit, Setup},
    turn::Conversation,
};
use crate::{
    llm::ModelInfo,
    protocol::{Activity, AppMode, Effort, EventKind, Permissions, PlanId, SessionId, SessionState, text},
    store::{SessionRecord, Tables},
    tools::Seen,
};

const TITLE_LENGTH: usize = 60;

pub struct Session {
    pub id: SessionId,
    pub project: Arc<Project>,
    pub events: Emitter,
    /// Held by the turn that is using it.
    pub conversation: tokio::sync::Mutex<Conversation>,
    pub seen: Arc<Seen>,
    kit: Mutex<Arc<Kit>>,
    state: Mutex<State>,
    queue: Mutex<VecDeque<String>>,
}

pub struct State {
    pub record: SessionRecord,
    /// It is in the store. A session gets there with its first message.
    pub saved: bool,
    pub choices: Choices,
    pub activity: Activity,
    /// What the approval chose, while a plan runs.
    pub run: Option<RunChoices>,
    /// The model last looked up, and the name that it was looked up by.
    pub known_model: Option<(Option<String>, ModelInfo)>,
}

/// What the user has switched to. It carries over to the next session that they open.
#[derive(Clone)]
pub struct Choices {
    pub permissions: Permissions,
    pub model: Option<String>,
    pub effort: Option<Effort>,
}

pub struct RunChoices {
    pub permissions: Permissions,
    pub model: Option<String>,
}

impl State {
    pub fn permissions(&self) -> Permissions {
        self.run.as_ref().map_or(self.choices.permissions, |run| run.permissions)
    }

    /// The model that answers now. None is the default one.
    pub fn model_name(&self, setup: &Setup) -> Option<String> {
        let by_setting = match (&self.run, self.record.mode) {
            (Some(_), _) => setup.settings.execution_model.as_ref(),
            (None, AppMode::Plan) => setup.settings.plan_model.as_ref(),
            (None, AppMode::Chat) => None,
        };
        self.run.as_ref().and_then(|run| run.model.as_ref()).or(self.choices.model.as_ref()).or(by_setting).cloned()
    }
}

impl Session {
    pub fn new(
        project: Arc<Project>,
        setup: Arc<Setup>,
        state: State,
        conversation: Conversation,
        seen: Seen,
    ) -> Arc<Self> {
        let id = state.record.id;
        Arc::new(Self {
            id,
            events: Emitter::new(project.outbox.clone(), id),
            conversation: tokio::sync::Mutex::new(conversation),
            seen: Arc::new(seen),
            kit: Mutex::new(Kit::new(&project, setup)),
            state: Mutex::new(state),
            queue: Mutex::default(),
            project,
        })
    }

    pub fn kit(&self) -> Arc<Kit> {
        self.kit.lock().clone()
    }

    pub fn setup(&self) -> Arc<Setup> {
        self.kit.lock().setup.clone()
    }

    /// Takes effect with the next turn.
    pub fn replace_setup(&self, setup: Arc<Setup>) {
        let (old, new) = (self.setup().settings.clone(), setup.settings.clone());
        *self.kit.lock() = Kit::new(&self.project, setup);
        self.update(|state| {
            state.known_model = None;
            if old.permissions != new.permissions {
                state.choices.permissions = new.permissions;
            }
            if old.effort != new.effort {
                state.choices.effort = new.effort;
            }
        });
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock()
    }

    pub fn mode(&self) -> AppMode {
        self.state().record.mode
    }

    pub fn plan_id(&self) -> Option<PlanId> {
        self.state().record.plan
    }

    /// Changes what is not stored, and announces the result.
    pub fn update(&self, change: impl FnOnce(&mut State)) {
        let setup = self.setup();
        let mut state = self.state();
        change(&mut state);
        let name = state.model_name(&setup);
        if state.known_model.as_ref().is_none_or(|(known, _)| *known != name) {
            state.known_model = setup.models.peek(name.as_deref()).map(|info| (name, info));
        }
        let model = state.known_model.as_ref().map(|(_, info)| info);
        let state = SessionState {
            title: state.record.title.clone(),
            mode: state.record.mode,
            permissions: state.permissions(),
            provider: model.map(|info| info.provider.clone()).unwrap_or_default(),
            model: model.map(|info| info.id.clone()).unwrap_or_default(),
            effort: state.choices.effort,
            context_used: state.record.context_used,
            context_window: model.map_or(0, |info| info.context_window),
            cost: state.record.cost,
            sandboxed: setup.sandboxed,
            activity: state.activity,
        };
        self.events.emit(EventKind::State { state });
    }

    /// Changes what is stored, then announces it. The change holds even if it cannot be stored, so that a full disk
    /// never keeps anyone out of Plan mode.
    pub fn update_record(&self, change: impl FnOnce(&mut SessionRecord)) -> Result<()> {
        change(&mut self.state().record);
        let saved = self.state().saved;
        let stored = if saved { self.save_with(|_| Ok(())) } else { Ok(()) };
        self.update(|_| {});
        stored
    }

    /// Stores the session, together with `more`.
    pub fn save_with<T>(&self, more: impl FnOnce(&Tables<'_>) -> rusqlite::Result<T>) -> Result<T> {
        let record = self.state().record.clone();
        let value = self.project.store.write(|tables| {
            tables.save_session(&record)?;
            self.seen.take_unsaved().iter().try_for_each(|(file, hash)| tables.save_seen(self.id, file, *hash))?;
            more(tables)
        })?;
        self.state().saved = true;
        Ok(value)
    }

    /// Gives it a title, unless it has one.
    pub fn name_after(&self, subject: &str) {
        if self.state().record.title.is_empty() {
            self.update(|state| state.record.title = text::headline(subject, TITLE_LENGTH));
        }
    }

    pub fn set_mode(&self, mode: AppMode) -> Result<()> {
        if mode == AppMode::Plan {
            self.setup().launcher.end_writers();
        }
        self.update_record(|record| record.mode = mode)
    }

    pub fn enqueue(&self, message: String) {
        self.change_queue(|queue| queue.push_back(message));
    }

    pub fn dequeue(&self) -> Option<String> {
        self.has_queued().then(|| self.change_queue(VecDeque::pop_front)).flatten()
    }

    pub fn clear_queue(&self) {
        self.change_queue(VecDeque::clear);
    }

    pub fn has_queued(&self) -> bool {
        !self.queue.lock().is_empty()
    }

    fn change_queue<T>(&self, change: impl FnOnce(&mut VecDeque<String>) -> T) -> T {
        let mut queue = self.queue.lock();
        let value = change(&mut queue);
        self.events.emit(EventKind::Queued { messages: queue.iter().cloned().collect() });
        value
    }
}
