//! A few choices, each with its consequence.

use super::{Flow, Layer, Room, Sheet, form, hints};
use crate::tui::{
    commands::Key,
    look::{text::paragraph, theme::PLAIN},
    model::{Deed, Model, deed},
};

pub struct Menu {
    title: String,
    text: String,
    choices: Vec<(String, String)>,
    deeds: Vec<Deed>,
    selected: usize,
    /// `y` and `n` answer it.
    yes_or_no: bool,
}

impl Menu {
    pub fn new(title: &str, text: &str) -> Self {
        Self {
            title: title.into(),
            text: text.into(),
            choices: Vec::new(),
            deeds: Vec::new(),
            selected: 0,
            yes_or_no: false,
        }
    }

    pub fn confirm(title: &str, label: &str, consequence: &str, yes: Deed) -> Self {
        let menu = Self::new(title, "").choice(label, consequence, yes).choice("Keep it", "", deed(|_| {}));
        Self { yes_or_no: true, ..menu }
    }

    pub fn choice(mut self, label: &str, consequence: &str, deed: Deed) -> Self {
        self.choices.push((format!("{} {label}", self.choices.len() + 1), consequence.into()));
        self.deeds.push(deed);
        self
    }

    pub fn select_last(&mut self) {
        self.selected = self.choices.len().saturating_sub(1);
    }
}

impl Layer for Menu {
    fn sheet(&mut self, _: &mut Model, room: Room) -> Sheet {
        let mut rows = if self.text.is_empty() { Vec::new() } else { paragraph(&self.text, PLAIN, room.width) };
        rows.extend(form::choices(&self.choices, self.selected, true, room));
        let mut hints = hints([("↑↓", "move"), ("Enter", "choose"), ("y", "yes"), ("n", "no"), ("Esc", "close")]);
        hints.retain(|(key, _)| self.yes_or_no || key.len() > 1);
        Sheet { title: self.title.clone(), rows, hints, ..Sheet::default() }
    }

    fn key(&mut self, key: Key, model: &mut Model) -> Flow {
        form::navigate(&mut self.selected, self.deeds.len(), key);
        let answer = ["y", "n"].iter().position(|name| self.yes_or_no && key.is(name));
        let picked = answer.or(form::numbered(key, self.deeds.len())).or(key.is("enter").then_some(self.selected));
        let Some(deed) = picked.and_then(|index| self.deeds.get(index)) else { return Flow::Stay };
        deed(model);
        Flow::Close
    }
}
