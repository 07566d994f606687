//! Asks for a piece of text.

use super::{Flow, Layer, Room, Sheet, hints};
use crate::tui::{
    commands::Key,
    composer::Field,
    look::{text::paragraph, theme::MUTED},
    model::Model,
};

type Then = Box<dyn Fn(&mut Model, &str)>;

pub struct Prompt {
    title: String,
    field: Field,
    /// With a note, an empty answer means something too.
    note: Option<String>,
    then: Then,
}

impl Prompt {
    pub fn new(title: &str, text: &str, then: impl Fn(&mut Model, &str) + 'static) -> Self {
        Self { title: title.into(), field: Field::new(text), note: None, then: Box::new(then) }
    }

    pub fn optional(self, note: String) -> Self {
        Self { note: Some(note), ..self }
    }
}

impl Layer for Prompt {
    fn sheet(&mut self, model: &mut Model, room: Room) -> Sheet {
        let (mut rows, cursor) = self.field.view(room.width, room.height.min(8));
        rows.extend(self.note.iter().flat_map(|note| paragraph(note, MUTED, room.width)));
        let hints = hints([("Enter", "done"), (&model.label("newline"), "new line"), ("Esc", "close")]);
        Sheet { title: self.title.clone(), rows, cursor: Some(cursor), hints, ..Sheet::default() }
    }

    fn key(&mut self, key: Key, model: &mut Model) -> Flow {
        let text = self.field.text();
        if key.is("enter") && (self.note.is_some() || !text.trim().is_empty()) {
            (self.then)(model, text.trim());
            return Flow::Close;
        } else if model.keymap.keys("newline").any(|newline| newline == key) {
            self.field.insert("\n");
        } else {
            self.field.key(key);
        }
        Flow::Stay
    }

    fn paste(&mut self, text: &str, _: &mut Model) {
        self.field.insert(text);
    }
}
