//! The screen with no engine: the test sends the events, and reads the commands.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use chrono::{Local, TimeZone};
use planwright::{
    config::{Home, Settings},
    plan::{self, PlanDocument},
    protocol::*,
    tui::{App, Decoder, Depth, Palette, Request},
};
use ratatui::layout::Rect;
use tempfile::TempDir;

use super::emulator::{self, Emulator, emulator};

pub const RATES: &str = "\
# Cache the exchange rates

Fetch each rate at most once an hour.

## Context
- `rates.py` calls the API on every conversion.

## Risks
- (high) A stale rate after midnight.

## Tasks

### 1. Add a TTL cache
A small class with an injected clock.
- Type: Create
- Complexity: 2
- Depends on: none
- Files: `cache.py`
- Check: `python3 -m unittest tests.test_cache`

### 2. Use it for rates
- Type: Edit
- Complexity: 1
- Depends on: 1
- Files: `rates.py`
- Check: `python3 -m unittest tests.test_rates`
- Network: yes

### 3. Describe it
- Type: Documentation
- Complexity: 1
- Depends on: 1

## Validation
- Check: `python3 -m unittest`
";

pub const COLOUR: Palette = Palette { depth: Depth::Full, light: false, ascii: false };

pub fn moment() -> chrono::DateTime<chrono::Utc> {
    Local.with_ymd_and_hms(2026, 3, 14, 9, 26, 0).unwrap().to_utc()
}

pub fn view_of(markdown: &str) -> PlanView {
    let plan = PlanDocument::new(plan::parse(markdown).unwrap(), "/project".into(), None, String::new(), moment());
    let (findings, stale, runs, options) = Default::default();
    PlanView { width: plan::width(&plan), plan, findings, stale, mirror: None, runs, rehearsed: false, options }
}

pub fn file_diff() -> FileDiff {
    let patch = "@@ -7,3 +7,3 @@\n def rate(pair):\n-    return fetch(pair)\n+    return cache.get(pair)\n \n";
    FileDiff { path: "rates.py".into(), kind: FileChangeKind::Modified, patch: patch.into(), added: 1, removed: 1 }
}

pub fn tool_result(id: &str, status: ToolStatus, title: &str, summary: &str, content: &str) -> ToolResult {
    let display = ToolDisplay { title: title.into(), summary: summary.into(), diff: None };
    ToolResult { call_id: CallId(id.into()), status, content: content.into(), images: Vec::new(), display }
}

pub fn tool_started(id: &str, title: &str) -> EventKind {
    let (call_id, name, title) = (CallId(id.into()), "bash".into(), title.into());
    EventKind::ToolStarted { call_id, name, title, intent: None, arguments: serde_json::json!({}) }
}

pub struct Fed {
    pub app: App,
    pub terminal: Emulator,
    pub state: SessionState,
    pub session: SessionId,
    pub home: TempDir,
    area: Rect,
}

impl Fed {
    pub fn new(columns: u16, rows: u16) -> Self {
        Self::with(columns, rows, Settings::default(), COLOUR)
    }

    pub fn with(columns: u16, rows: u16, settings: Settings, palette: Palette) -> Self {
        let home = TempDir::new().unwrap();
        let app = App::new(Home::at(home.path()), "/project".into(), settings, palette);
        let state = SessionState {
            model: "qwen3-coder".into(),
            context_window: 100_000,
            sandboxed: true,
            ..Default::default()
        };
        let (terminal, area) = (emulator(columns, rows), Rect::new(0, 0, columns, rows));
        let mut fed = Self { app, terminal, state, session: SessionId::random(), home, area };
        fed.open_session(Vec::new());
        fed.app.take_requests();
        fed
    }

    pub fn open_session(&mut self, history: Vec<Arc<Message>>) {
        let history = (1..).zip(history).map(|(id, message)| StoredMessage { id: MessageId(id), message }).collect();
        let commands = vec![CustomCommand { name: "review".into(), description: "Review the branch".into() }];
        self.event(EventKind::SessionOpened { version: 1, has_earlier: false, history, commands });
        self.set(|_| {});
    }

    pub fn event(&mut self, kind: EventKind) {
        self.event_of(None, kind);
    }

    pub fn event_of(&mut self, task: Option<TaskId>, kind: EventKind) {
        self.app.event(&Event { kind, session: self.session, turn: None, task, parent_call: None });
    }

    pub fn set(&mut self, change: impl FnOnce(&mut SessionState)) {
        change(&mut self.state);
        self.event(EventKind::State { state: self.state.clone() });
    }

    pub fn user(&mut self, text: &str) {
        self.event(EventKind::UserMessage { message: Arc::new(Message::user(vec![Part::text(text)])) });
    }

    pub fn delta(&mut self, text: &str) {
        self.event(EventKind::TextDelta { text: text.into() });
    }

    pub fn finish_reply(&mut self, text: &str) {
        self.event(EventKind::ReplyFinished {
            text: text.into(),
            usage: Usage::default(),
            cost: None,
            stored_as: None,
        });
    }

    pub fn reply(&mut self, text: &str) {
        self.event(EventKind::ReplyStarted);
        self.delta(text);
        self.finish_reply(text);
    }

    pub fn answer(&mut self, answer: Answer) {
        self.event(EventKind::Answer { answer });
    }

    pub fn plan(&mut self, view: &PlanView) {
        self.event(EventKind::Plan { view: Some(Arc::new(view.clone())) });
    }

    /// In Plan mode, with the usual plan pending.
    pub fn reviewing(columns: u16, rows: u16) -> (Self, PlanView) {
        let (mut fed, view) = (Self::new(columns, rows), view_of(RATES));
        fed.set(|state| (state.mode, state.title) = (AppMode::Plan, "Cache the rates".into()));
        fed.user("cache the exchange rates");
        fed.reply(&format!("Here is the plan.\n\n<plan>\n{RATES}</plan>\n"));
        fed.plan(&view);
        (fed, view)
    }

    /// Each is one read from the terminal.
    pub fn press(&mut self, keys: &[&str]) -> &mut Self {
        for keys in keys {
            Decoder::default().decode(keys.as_bytes(), false).into_iter().for_each(|input| self.app.input(input));
            self.screen();
        }
        self
    }

    pub fn commands(&mut self) -> Vec<Command> {
        let sent = |request| if let Request::Send(command) = request { Some(command) } else { None };
        self.app.take_requests().into_iter().filter_map(sent).collect()
    }

    /// Presses a key until it is heard, as one must while something that has just appeared is guarded.
    pub fn insist(&mut self, key: &str, heard: impl Fn(&mut Self) -> bool) {
        self.wait("the key to be heard", |fed| heard(fed.press(&[key])));
    }

    pub fn insist_on_command(&mut self, key: &str) -> Command {
        let mut sent = None;
        self.wait("a command", |fed| {
            sent = fed.press(&[key]).commands().pop();
            sent.is_some()
        });
        sent.unwrap()
    }

    pub fn wait(&mut self, what: &str, mut holds: impl FnMut(&mut Self) -> bool) {
        let deadline = Instant::now() + Duration::from_secs(60);
        while !holds(self) {
            assert!(Instant::now() < deadline, "waited in vain for {what}:\n{}", self.screen());
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    /// Draws a frame, and returns the bytes that it took.
    pub fn frame(&mut self) -> String {
        let frame = self.app.frame(self.area).to_owned();
        self.terminal.process(frame.as_bytes());
        frame
    }

    pub fn screen(&mut self) -> String {
        self.frame();
        emulator::text(&self.terminal)
    }

    #[track_caller]
    pub fn shows(&mut self, text: &str) -> &mut Self {
        let screen = self.screen();
        assert!(screen.contains(text), "{text:?} is not on the screen:\n{screen}");
        self
    }

    #[track_caller]
    pub fn lacks(&mut self, text: &str) -> &mut Self {
        let screen = self.screen();
        assert!(!screen.contains(text), "{text:?} is on the screen:\n{screen}");
        self
    }

    /// Compares the screen with its snapshot, but for what depends on the clock.
    #[track_caller]
    pub fn snapshot(&mut self, name: &str) {
        let steady = |line: &str| match regex::Regex::new("[⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏]").unwrap().replace(line, "⠋")
        {
            ticking if ticking.contains('⠋') => {
                regex::Regex::new(r" \d+s\b").unwrap().replace_all(&ticking, " 0s").into_owned()
            }
            still => still.into_owned(),
        };
        let screen: Vec<_> = self.screen().lines().map(steady).collect();
        insta::with_settings!({ prepend_module_to_snapshot => false, omit_expression => true }, {
            insta::assert_snapshot!(name, screen.join("\n").replace(env!("CARGO_PKG_VERSION"), "x.y.z"));
        });
    }
}
