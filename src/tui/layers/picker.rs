//! A list that narrows as the user types.

use std::collections::HashSet;

use nucleo_matcher::Config;
use ratatui_textarea::Key as Code;

use super::{Flow, Layer, Room, Sheet, form, hints};
use crate::{
    protocol::{Answer, Command, Event, EventKind, Query},
    tui::{
        commands::Key,
        composer::{Field, fuzzy},
        look::{
            text::{fit, row_text, span},
            theme::{FAINT, MUTED},
        },
        model::{Deed, Model},
    },
};

const ROWS: usize = 12;

pub struct Entry {
    pub label: String,
    pub detail: String,
    /// For Enter, and then for each of the picker's other keys.
    pub deeds: Vec<Deed>,
}

type Asking = fn(String) -> Query;
type WithText = Box<dyn Fn(&mut Model, String)>;
type Reading = Box<dyn Fn(&Answer) -> Option<Vec<Entry>>>;

pub struct Picker {
    title: &'static str,
    /// Each key, and what it does to an entry. The first is Enter.
    keys: &'static [(&'static str, &'static str)],
    field: Field,
    /// None until the engine has answered.
    entries: Option<Vec<Entry>>,
    matches: Vec<usize>,
    selected: usize,
    /// What to ask the engine for a search, and how to read its answer.
    source: Option<(Asking, Reading)>,
    asked: Option<Query>,
    /// The engine has not answered `asked` yet. What is typed meanwhile goes in one query after that.
    waiting: bool,
    /// What Enter does with text that matches nothing.
    otherwise: Option<WithText>,
}

impl Picker {
    pub fn of(title: &'static str, keys: &'static [(&str, &str)], entries: Vec<Entry>) -> Self {
        let (field, matches) = (Field::default(), (0..entries.len()).collect());
        Self {
            title,
            keys,
            field,
            entries: Some(entries),
            matches,
            selected: 0,
            source: None,
            asked: None,
            waiting: false,
            otherwise: None,
        }
    }

    /// If the query depends on the text, the engine does the searching.
    pub fn asking(
        title: &'static str,
        keys: &'static [(&str, &str)],
        query: Asking,
        read: impl Fn(&Answer) -> Option<Vec<Entry>> + 'static,
    ) -> Self {
        Self { entries: None, source: Some((query, Box::new(read))), ..Self::of(title, keys, Vec::new()) }
    }

    pub fn otherwise(self, with_text: impl Fn(&mut Model, String) + 'static) -> Self {
        Self { otherwise: Some(Box::new(with_text)), ..self }
    }

    fn narrow(&mut self, model: &mut Model) {
        let mut text = self.field.text();
        if let Some((query, _)) = &self.source {
            let wanted = query(text.clone());
            if wanted != query(String::new()) {
                text.clear();
            }
            if !self.waiting && self.asked.as_ref() != Some(&wanted) {
                (self.asked, self.waiting) = (Some(wanted.clone()), true);
                model.send(Command::Query(wanted));
            }
        }
        let entries = self.entries.as_deref().unwrap_or_default();
        self.matches = fuzzy(&text, entries.iter().map(|entry| &*entry.label), Config::DEFAULT);
        // Details are long enough to match most things loosely, so there the very words must be found.
        let text = text.to_lowercase();
        let by_label: HashSet<usize> = self.matches.iter().copied().collect();
        let by_detail =
            |index: &usize| !by_label.contains(index) && entries[*index].detail.to_lowercase().contains(&text);
        self.matches.extend((0..entries.len()).filter(by_detail));
        self.selected = self.selected.min(self.matches.len().saturating_sub(1));
    }
}

impl Layer for Picker {
    fn sheet(&mut self, _: &mut Model, room: Room) -> Sheet {
        let (mut rows, cursor) = self.field.view(room.width, 1);
        // The mark is for the selected entry.
        rows[0][0] = span("  ", FAINT);
        if self.field.is_empty() {
            rows[0].push(span("Type to search", FAINT));
        }
        let height = room.height.saturating_sub(1).min(ROWS);
        let first = (self.selected + 1).saturating_sub(height);
        let entries = self.entries.as_deref().unwrap_or_default();
        let cut = |text: &str, width| {
            row_text(&fit(vec![span(text[..text.floor_char_boundary(1_000)].replace('\n', " "), MUTED)], width))
        };
        let item = |&index: &usize| {
            let Entry { label, detail, .. } = &entries[index];
            (cut(label, if detail.is_empty() { room.width.saturating_sub(4) } else { room.width / 2 }), detail.clone())
        };
        let items: Vec<_> = self.matches.iter().skip(first).take(height).map(item).collect();
        rows.extend(form::choices(&items, self.selected.saturating_sub(first), false, Room { height, ..room }));
        if items.is_empty() {
            let text = match (&self.entries, &self.otherwise) {
                (_, Some(_)) if !self.field.is_empty() => "  Enter takes it as typed",
                (None, _) => "  Looking…",
                _ if self.field.is_empty() => "  There are none yet",
                _ => "  Nothing matches",
            };
            rows.push(vec![span(text, MUTED)]);
        }
        // The height stays the same while the list narrows, so that the text does not move.
        rows.resize(rows.len().max(1 + if self.field.is_empty() { 0 } else { entries.len().min(height) }), Vec::new());
        let mut keys: Vec<_> = self.keys.iter().flat_map(|&hint| hints([hint])).collect();
        // Where there are many keys, the row is full without the one that everybody knows.
        if keys.len() < 5 {
            keys.extend(hints([("Esc", "close")]));
        }
        let note =
            if items.is_empty() { String::new() } else { format!("{} of {}", self.selected + 1, self.matches.len()) };
        Sheet { title: self.title.into(), note, rows, cursor: Some(cursor), hints: keys, urgent: false }
    }

    fn key(&mut self, key: Key, model: &mut Model) -> Flow {
        if let Some(action) = self.keys.iter().position(|(name, _)| key.is(name)) {
            let entry = self.matches.get(self.selected).zip(self.entries.as_ref()).map(|(&index, all)| &all[index]);
            match (entry.and_then(|entry| entry.deeds.get(action)), &self.otherwise) {
                (Some(deed), _) => deed(model),
                (None, Some(with_text)) if !self.field.is_empty() => with_text(model, self.field.text().trim().into()),
                (None, _) => return Flow::Stay,
            }
            // It waits below what another key opens, such as the question whether to delete.
            return if action > 0 && !model.opening.is_empty() { Flow::Stay } else { Flow::Close };
        }
        if let Some(code @ (Code::PageUp | Code::PageDown)) = key.plain() {
            self.scroll(if code == Code::PageUp { -(ROWS as isize) } else { ROWS as isize }, model);
        } else if !form::navigate(&mut self.selected, self.matches.len(), key) && self.field.key(key) {
            self.selected = 0;
            self.narrow(model);
        }
        Flow::Stay
    }

    fn paste(&mut self, text: &str, model: &mut Model) {
        self.field.insert(&text.replace('\n', " "));
        self.narrow(model);
    }

    fn scroll(&mut self, rows: isize, _: &mut Model) -> bool {
        self.selected = self.selected.saturating_add_signed(rows).min(self.matches.len().saturating_sub(1));
        true
    }

    fn event(&mut self, event: &Event, model: &mut Model) -> Flow {
        match (&event.kind, &self.source) {
            (EventKind::Answer { answer }, Some((_, read))) => {
                if let Some(entries) = read(answer) {
                    (self.entries, self.waiting) = (Some(entries), false);
                    self.narrow(model);
                }
            }
            (EventKind::Error { .. }, _) => {
                self.entries.get_or_insert_default();
                self.waiting = false;
            }
            _ => {}
        }
        Flow::Stay
    }

    fn surface(&mut self, model: &mut Model) {
        (self.asked, self.waiting) = (None, false);
        self.narrow(model);
    }
}
