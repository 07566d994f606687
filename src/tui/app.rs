//! The screen as a state machine with no terminal: input and events in, frames and requests out.

use std::{
    path::PathBuf,
    sync::Arc,
    time::{Duration, Instant},
};

use ratatui::layout::Rect;
use ratatui_textarea::Key as Code;
use tokio::sync::Notify;

use super::{
    commands::{self, Key, Spec},
    conversation::Tone,
    layers::{Flow, Layer, form},
    look::{canvas::Canvas, format::TICK, theme::Palette},
    model::{Edit, Model, Request},
    screen::{self, Regions},
    terminal::{Input, Painter},
};
use crate::{
    config::{Home, Settings},
    protocol::{Command, Event},
};

/// The draft is saved once typing has paused this long.
const AUTOSAVE_AFTER: Duration = Duration::from_secs(1);
const LONGEST_PASTE_MIB: usize = 8;

pub struct App {
    pub(super) model: Model,
    layers: Vec<Box<dyn Layer>>,
    /// Work on other threads says here that there is something new to show.
    pub(super) redraw: Arc<Notify>,
    palette: Palette,
    canvas: Canvas,
    painter: Painter,
    regions: Regions,
    autosave_at: Option<Instant>,
}

impl App {
    pub fn new(home: Home, workspace: PathBuf, settings: Settings, palette: Palette) -> Self {
        let redraw = Arc::new(Notify::new());
        let model = Model::new(home, workspace, settings, &redraw);
        let (layers, canvas, painter, regions) = Default::default();
        Self { model, layers, redraw, palette, canvas, painter, regions, autosave_at: None }
    }

    pub fn event(&mut self, event: &Event) {
        self.model.take_in(event);
        let count = self.layers.len();
        self.layers.retain_mut(|layer| layer.event(event, &mut self.model) == Flow::Stay);
        self.restack(self.layers.len() < count);
    }

    pub fn input(&mut self, input: Input) {
        let model = &mut self.model;
        let mut flow = Flow::Stay;
        match input {
            Input::Background { light } => self.palette.light = light,
            Input::Key(key) => {
                model.status.key_pressed();
                flow = self.key(key);
                let typing =
                    key.is_typed() && flow == Flow::Stay && (!self.layers.is_empty() || !self.model.pane.focused);
                self.model.typed_at = typing.then(Instant::now);
            }
            Input::Paste(text) if text.len() > LONGEST_PASTE_MIB << 20 => {
                model.flash(format!(
                    "That paste is over the limit of {LONGEST_PASTE_MIB} MiB. Save it, and name the file."
                ));
            }
            Input::Paste(text) => match self.layers.last_mut() {
                Some(layer) => layer.paste(&text, model),
                None => {
                    model.pane.focused = false;
                    model.composer.paste(&text);
                    self.typed();
                }
            },
            Input::Wheel(at, rows) => {
                if self.regions.pane.contains(at) {
                    model.pane.scroll(rows);
                } else if self.regions.conversation.contains(at)
                    || !self.layers.last_mut().is_some_and(|layer| layer.scroll(rows, model))
                {
                    model.conversation.scroll(rows);
                }
            }
            Input::Click(at) if self.regions.pane.contains(at) && self.layers.is_empty() => {
                model.pane.click((at.y - self.regions.pane.y).into());
            }
            Input::Click(at) if self.regions.conversation.contains(at) => {
                model.pane.focused = false;
                model.conversation.toggle_at((at.y - self.regions.conversation.y).into());
            }
            Input::Click(_) => model.pane.focused &= !self.layers.is_empty(),
        }
        if self.model.conversation.is_near_start() {
            self.model.recall_earlier();
        }
        self.layers.pop_if(|_| flow == Flow::Close);
        self.restack(flow == Flow::Close);
    }

    /// Opens the layers that were asked for, and tells the top one if it is new there.
    fn restack(&mut self, closed: bool) {
        if closed || !self.model.opening.is_empty() {
            self.layers.append(&mut self.model.opening);
            if let Some(top) = self.layers.last_mut() {
                top.surface(&mut self.model);
            }
        }
    }

    fn key(&mut self, key: Key) -> Flow {
        let model = &mut self.model;
        let command = model.keymap.command(key, model);
        let Some((layer, below)) = self.layers.split_last_mut() else {
            self.main_key(key, command);
            return Flow::Stay;
        };
        match command {
            Some(spec) if spec.anywhere => spec.run(model, ""),
            _ if key.is("esc") || key.is("ctrl+c") => return layer.escape(model),
            _ if layer.is_listening(key) => return layer.key(key, model),
            _ => match (below.last_mut(), key.character()) {
                // As a paste, it can only be text there.
                (Some(below), Some(character)) => below.paste(&character.to_string(), model),
                (None, _) if key.is_typed() && !model.pane.focused && !model.composer.field.is_empty() => {
                    model.composer.key(key)
                }
                _ => {}
            },
        }
        Flow::Stay
    }

    fn main_key(&mut self, key: Key, command: Option<&Spec>) {
        if self.complete(key) {
            return self.typed();
        }
        let model = &mut self.model;
        match (command, key.plain()) {
            (Some(spec), _) => spec.run(model, ""),
            (None, Some(Code::Up | Code::Char('k'))) if model.pane.focused => model.pane.step(-1),
            (None, Some(Code::Down | Code::Char('j'))) if model.pane.focused => model.pane.step(1),
            (None, Some(Code::Char('/'))) if model.pane.focused => {
                model.pane.focused = false;
                model.composer.key(key);
            }
            _ if model.pane.focused => {}
            (None, Some(Code::Enter)) => commands::submit(model),
            (None, _) => model.composer.key(key),
        }
        self.typed();
    }

    /// Lets the list of completions have the key, if it is open and wants it.
    fn complete(&mut self, key: Key) -> bool {
        let composer = &mut self.model.composer;
        let (completer, field) = (&mut composer.completer, &mut composer.field);
        let count = completer.choices().len();
        match key.plain().filter(|_| count > 0) {
            Some(Code::Esc) => completer.dismiss(),
            Some(Code::Tab) => completer.accept(field),
            Some(Code::Enter) if !completer.is_whole() => {
                completer.accept(field);
                // A command is run at once; after a path the message goes on.
                return !completer.is_command();
            }
            Some(_) => return form::navigate(&mut completer.selected, count, key),
            None => return false,
        }
        true
    }

    /// The message may have changed.
    fn typed(&mut self) {
        self.autosave_at = Some(Instant::now() + AUTOSAVE_AFTER);
        let composer = &mut self.model.composer;
        let Some(word) = composer.completer.follow(&composer.field) else { return };
        if composer.is_browsing() && composer.memory.history().contains(&composer.field.text()) {
            // Up must go on through the history, and not into the list.
            composer.completer.dismiss();
        } else if word.starts_with('@') {
            composer.completer.find_files(word);
        } else {
            let choices = commands::suggestions(&self.model, &word);
            self.model.composer.completer.offer(choices);
        }
    }

    /// The user's editor has closed.
    pub fn edited(&mut self, what: Edit, before: &str, after: Result<String, String>) {
        match (what, after) {
            (_, Err(problem)) => self.model.conversation.say(Tone::Bad, problem),
            (_, Ok(text)) if text == before => {}
            (Edit::Message, Ok(text)) => {
                self.model.composer.set(text.trim_start_matches('\u{feff}').replace("\r\n", "\n").trim_end());
            }
            (Edit::Plan, Ok(text)) => {
                self.model.pane.unsaved = Some(text.clone());
                self.model.send(Command::ReplacePlan(text));
            }
        }
    }

    pub fn take_requests(&mut self) -> Vec<Request> {
        std::mem::take(&mut self.model.requests)
    }

    /// What to write to a terminal of this size that shows the last frame.
    pub fn frame(&mut self, area: Rect) -> &str {
        self.canvas.reset(area);
        self.regions =
            screen::draw(&mut self.canvas, &mut self.model, self.layers.last_mut().map(|layer| &mut **layer));
        self.painter.paint(&mut self.canvas, self.palette.under(&self.model.settings.ui))
    }

    /// How many laid-out rows of the conversation are in memory: what a frame's cost depends on.
    pub fn rows_kept(&self) -> usize {
        self.model.conversation.rows_kept()
    }

    /// The terminal no longer shows the last frame.
    pub fn repaint(&mut self) {
        self.painter = Painter::default();
    }

    /// Does what was due, and says when something next is. None when idle: then no timer runs.
    pub fn tick(&mut self) -> Option<Instant> {
        let now = Instant::now();
        if self.autosave_at.take_if(|at| *at <= now).is_some() {
            let draft = self.model.composer.text();
            self.model.composer.memory.autosave(draft);
        }
        let moving = self.model.is_busy() && (!self.model.status.is_asking() || self.model.pane.running() > 1);
        self.autosave_at.into_iter().chain(moving.then_some(now + TICK)).min()
    }
}
