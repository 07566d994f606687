//! All that the screen knows, and the ways in which its parts ask for things.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    rc::Rc,
    sync::Arc,
    time::Instant,
};

use tokio::sync::Notify;

use super::{
    commands::Keymap,
    composer::{Completer, Composer, Memory},
    conversation::{Conversation, Place, Tone},
    layers::Layer,
    markdown::Highlighter,
    pane::Pane,
    screen::Status,
};
use crate::{
    config::{self, Home, Overrides, Settings},
    protocol::{
        Activity, Answer, AppMode, Command, CustomCommand, MessageId, Query, Scope, SessionId, SessionState, TaskId,
        text::count,
    },
};

/// What only the event loop can do.
#[derive(Debug, PartialEq)]
pub enum Request {
    Send(Command),
    Copy(String),
    /// Have the user edit this text in their editor.
    Edit(Edit, String),
    Page(String),
    AskBackground,
    Ring,
    Repaint,
    Suspend,
    Quit,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Edit {
    Message,
    Plan,
}

/// What a choice does when it is picked.
pub type Deed = Rc<dyn Fn(&mut Model)>;

pub fn deed(deed: impl Fn(&mut Model) + 'static) -> Deed {
    Rc::new(deed)
}

/// Takes the answer to a query, and says whether it was the one that it waited for.
type Awaiting = Box<dyn Fn(&mut Model, &Answer) -> bool>;

pub struct Model {
    pub home: Home,
    pub workspace: PathBuf,
    pub settings: Settings,
    pub keymap: Keymap,

    pub session: Option<SessionId>,
    /// As the engine last gave it.
    pub state: SessionState,
    /// The mode that has been asked for and not yet confirmed.
    pub asked_mode: Option<AppMode>,
    /// Work has been asked for, and the engine has not yet said that it has begun.
    pub asked_work: bool,
    pub custom_commands: Vec<CustomCommand>,
    pub queued: Vec<String>,
    pub can_commit: bool,

    pub conversation: Conversation,
    /// Each task's own part of a run.
    pub tasks: HashMap<TaskId, Conversation>,
    /// Of the tasks that run side by side, the one that the main conversation shows.
    pub followed: Option<TaskId>,
    /// What a search looks for, and the match that it is at.
    pub found: Option<(String, Place)>,
    pub pane: Pane,
    pub composer: Composer,
    /// When the last key came, if it typed something.
    pub typed_at: Option<Instant>,
    pub status: Status,
    pub highlighter: Highlighter,

    /// What the undo that is being previewed is of.
    pub previewing: Option<Scope>,
    pub awaiting: Option<Awaiting>,
    pub opening: Vec<Box<dyn Layer>>,
    pub requests: Vec<Request>,
}

impl Model {
    pub fn new(home: Home, workspace: PathBuf, settings: Settings, redraw: &Arc<Notify>) -> Self {
        let memory = Memory::new(home.workspace_folder(&workspace));
        let (keymap, problems) = Keymap::new(&settings.keys);
        let mut model = Self {
            composer: Composer::new(memory, Completer::new(workspace.clone(), redraw.clone())),
            highlighter: Highlighter::new(redraw.clone()),
            home,
            workspace,
            settings,
            keymap,
            session: None,
            state: SessionState::default(),
            asked_mode: None,
            asked_work: false,
            custom_commands: Vec::new(),
            queued: Vec::new(),
            can_commit: false,
            conversation: Conversation::default(),
            tasks: HashMap::new(),
            followed: None,
            found: None,
            pane: Pane::default(),
            typed_at: None,
            status: Status::default(),
            previewing: None,
            awaiting: None,
            opening: Vec::new(),
            requests: Vec::new(),
        };
        model.warn_of(&problems);
        model
    }

    pub fn is_busy(&self) -> bool {
        self.state.activity != Activity::Idle
    }

    /// Keys can come together, so Esc may follow Enter before the engine has been heard from.
    pub fn can_interrupt(&self) -> bool {
        self.is_busy() || self.asked_work
    }

    pub fn is_running(&self) -> bool {
        self.state.activity == Activity::Run
    }

    /// What to press or type for a command, from where the focus is.
    pub fn label(&self, command: &str) -> String {
        self.keymap.label(command, self.pane.focused)
    }

    /// A path as the user typed it.
    pub fn path(&self, typed: &str) -> PathBuf {
        self.workspace.join(self.home.expand(Path::new(typed.trim_start_matches('@').trim_matches('"'))))
    }

    pub fn request(&mut self, request: Request) {
        self.requests.push(request);
    }

    pub fn send(&mut self, command: Command) {
        self.asked_work |= command.begins_work() && !self.is_busy();
        self.request(Request::Send(command));
    }

    pub fn open(&mut self, layer: impl Layer + 'static) {
        self.opening.push(Box::new(layer));
    }

    /// Says something until the next key.
    pub fn flash(&mut self, text: impl Into<String>) {
        self.status.flash = Some(text.into());
    }

    pub fn ring(&mut self) {
        if self.settings.ui.bell {
            self.request(Request::Ring);
        }
    }

    pub fn copy(&mut self, text: &str) {
        self.flash(format!("Sent {} to the clipboard", count(text.lines().count(), "line")));
        self.request(Request::Copy(text.to_owned()));
    }

    pub fn ask(&mut self, query: Query, then: impl Fn(&mut Model, &Answer) -> bool + 'static) {
        self.awaiting = Some(Box::new(then));
        self.send(Command::Query(query));
    }

    pub fn ask_text(&mut self, query: Query, then: impl Fn(&mut Model, &str) + 'static) {
        self.ask(query, move |model, answer| {
            let Answer::Text(text) = answer else { return false };
            then(model, text);
            true
        });
    }

    /// Asks for the start of the conversation, if that is only in the store.
    pub fn recall_earlier(&mut self) {
        if let Some(end) = self.conversation.ask_for_earlier() {
            self.send(Command::Query(Query::Messages { ids: MessageId::START..end, at_most: u32::MAX }));
        }
    }

    /// The mode once the engine has caught up, so that two quick switches make two changes.
    pub fn next_mode(&self) -> AppMode {
        self.asked_mode.unwrap_or(self.state.mode)
    }

    pub fn set_mode(&mut self, mode: AppMode) {
        self.asked_mode = Some(mode);
        self.send(Command::SetMode(mode));
    }

    pub fn reload_settings(&mut self) {
        // The engine reports a file that cannot be read.
        self.send(Command::ReloadSettings);
        if let Ok(config) = config::load(&self.home, &self.workspace, &Overrides::default()) {
            let (keymap, problems) = Keymap::new(&config.settings.keys);
            (self.settings, self.keymap) = (config.settings, keymap);
            self.warn_of(&problems);
        }
    }

    fn warn_of(&mut self, problems: &[String]) {
        problems.iter().for_each(|problem| self.conversation.say(Tone::Warning, problem));
    }
}
