//! Which session is open, and opening, forking and deleting sessions.

use std::sync::Arc;

use parking_lot::Mutex;

use super::{
    changes,
    error::{EngineError, Result},
    plans,
    project::Project,
    session::{Choices, Session, State},
    setup::Setup,
    turn::Conversation,
};
use crate::{
    protocol::{Activity, AppMode, CustomCommand, EventKind, MessageId, SessionId, Start},
    store::SessionRecord,
    tools::Seen,
};

/// How many of its latest messages a session is announced with.
const SHOWN_MESSAGES: u32 = 500;

/// Holds the open session. A run may move to another one, so it is shared with the work in hand.
#[derive(Clone)]
pub struct Sessions(Arc<Mutex<Arc<Session>>>);

impl Sessions {
    /// Opens the session that the options name.
    pub fn start(project: Arc<Project>, setup: Arc<Setup>) -> Result<Self> {
        let mut record = find(&project, &project.options.start)?;
        record.mode = project.options.mode.unwrap_or(record.mode);
        let choices = Choices { permissions: setup.settings.permissions, model: None, effort: setup.settings.effort };
        Ok(Self(Arc::new(Mutex::new(load(project, setup, record, choices, Activity::Idle)?))))
    }

    pub fn current(&self) -> Arc<Session> {
        self.0.lock().clone()
    }

    pub fn open(&self, start: &Start) -> Result<Arc<Session>> {
        let current = self.current();
        let mut record = find(&current.project, start)?;
        if *start == Start::New {
            record.mode = current.mode();
        }
        self.open_record(record)
    }

    pub fn open_record(&self, record: SessionRecord) -> Result<Arc<Session>> {
        let current = self.current();
        let (choices, activity) = {
            let state = current.state();
            (state.choices.clone(), state.activity)
        };
        let session = load(current.project.clone(), current.setup(), record, choices, activity)?;
        *self.0.lock() = session.clone();
        Ok(session)
    }

    pub fn fork(&self, id: SessionId) -> Result<()> {
        let project = self.current().project.clone();
        if project.store.read(|tables| tables.session(id))?.is_none() {
            return Err(EngineError::Usage("that session has no messages yet".into()));
        }
        let original = find(&project, &Start::Resume(id.to_string()))?;
        let fork = SessionRecord { id: SessionId::random(), title: format!("{} (fork)", original.title), ..original };
        project.store.write(|tables| tables.fork_session(id, &fork))?;
        plans::fork(&*self.open_record(fork)?)
    }

    pub fn rename(&self, id: SessionId, title: String) -> Result<()> {
        let current = self.current();
        if id == current.id {
            return current.update_record(|record| record.title = title);
        }
        Ok(current.project.store.write(|tables| tables.rename_session(id, &title))?)
    }

    pub fn delete(&self, id: SessionId) -> Result<()> {
        let current = self.current();
        current.project.store.write(|tables| tables.delete_session(id))?;
        let folder = current.project.options.home.session_folder(id);
        if let Err(error) = std::fs::remove_dir_all(&folder)
            && error.kind() != std::io::ErrorKind::NotFound
        {
            current.events.warn(format!("The session is deleted, but {} is left: {error}.", folder.display()));
        }
        if id == current.id {
            self.open(&Start::New)?;
        }
        Ok(())
    }
}

pub fn blank(project: &Project) -> SessionRecord {
    SessionRecord {
        id: SessionId::random(),
        workspace: project.workspace().to_owned(),
        title: String::new(),
        mode: AppMode::Chat,
        plan: None,
        context_used: 0,
        cost: None,
    }
}

fn find(project: &Project, start: &Start) -> Result<SessionRecord> {
    let workspace = project.workspace();
    let usage = |text: String| Err(EngineError::Usage(text));
    match start {
        Start::New => Ok(blank(project)),
        Start::Continue => match project.store.read(|tables| tables.latest_session(workspace))? {
            Some(record) => Ok(record),
            None => usage(format!("{} has no session to continue; leave out --continue", workspace.display())),
        },
        Start::Resume(name) => match &project.store.read(|tables| tables.sessions_named(workspace, name))?[..] {
            [record] if record.workspace == workspace => Ok(record.clone()),
            // Its folder was moved or renamed. Its plan stays behind, with the snapshots of that path.
            [record] if !record.workspace.exists() => {
                Ok(SessionRecord { workspace: workspace.to_owned(), plan: None, ..record.clone() })
            }
            [record] => usage(format!("that session belongs to {}; resume it there", record.workspace.display())),
            [] => usage(format!("no session is called `{name}`; `planwright sessions` lists them")),
            _ => usage(format!("`{name}` fits several sessions; give more of the id, from `planwright sessions`")),
        },
    }
}

/// Reads the session's history and announces it, with its mode and its plan.
fn load(
    project: Arc<Project>,
    setup: Arc<Setup>,
    record: SessionRecord,
    choices: Choices,
    activity: Activity,
) -> Result<Arc<Session>> {
    let id = record.id;
    let (saved, messages, summary, unshown) = project.store.read(|tables| {
        let (summary, unshown) = (tables.summary(id)?, tables.message_before_latest(id, SHOWN_MESSAGES)?);
        // What neither the model nor the user is about to see stays in the store.
        let first =
            summary.as_ref().zip(unshown).map_or(MessageId::START, |((_, from), unshown)| unshown.next().min(*from));
        Ok((tables.session(id)?.is_some(), tables.messages(id, first..MessageId::END, u32::MAX)?, summary, unshown))
    })?;
    let commands = setup.library.commands.iter();
    let opened = EventKind::SessionOpened {
        version: EventKind::VERSION,
        history: messages.iter().filter(|stored| Some(stored.id) > unshown).cloned().collect(),
        has_earlier: unshown.is_some(),
        commands: commands
            .map(|command| CustomCommand { name: command.name.clone(), description: command.description.clone() })
            .collect(),
    };
    let state = State { record, saved, choices, activity, run: None, known_model: None };
    let seen = Seen::inheriting(project.store.read(|tables| tables.seen(id))?);
    let session = Session::new(project, setup, state, Conversation::stored(messages, summary), seen);
    session.events.emit(opened);
    session.update(|_| {});
    match plans::current(&session)? {
        Some(plan) => plans::announce(&session, &changes::settled(&session, plan)?)?,
        None => session.events.emit(EventKind::Plan { view: None }),
    }
    Ok(session)
}
