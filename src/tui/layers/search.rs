//! Searches the conversation, from the newest match to the oldest.

use super::{Flow, Layer, Room, Sheet, hints};
use crate::{
    protocol::{Answer, Event, EventKind},
    tui::{commands::Key, composer::Field, conversation::Place, model::Model},
};

pub struct Search {
    field: Field,
    /// The last try found nothing.
    failed: bool,
    /// It goes on when the start of the conversation has come from the store.
    waiting: bool,
}

impl Search {
    pub fn new(text: &str, model: &mut Model) -> Self {
        let mut search = Self { field: Field::new(text), failed: false, waiting: false };
        search.find(None, true, model);
        search
    }

    fn find(&mut self, from: Option<Place>, older: bool, model: &mut Model) {
        let needle = self.field.text().to_lowercase();
        let found = (!needle.is_empty()).then(|| model.conversation.find(&needle, from, older, &mut model.highlighter));
        self.failed = found == Some(None);
        self.waiting = self.failed && older && model.conversation.has_earlier();
        if self.waiting {
            model.recall_earlier();
        }
        model.found = found.flatten().or(from).map(|place| (needle, place));
    }
}

impl Layer for Search {
    fn sheet(&mut self, model: &mut Model, room: Room) -> Sheet {
        let (rows, cursor) = self.field.view(room.width, 1);
        let note = match (self.failed && !self.waiting, &model.found) {
            (false, _) => "",
            (true, None) => "no match",
            (true, Some(_)) => "no more matches",
        };
        let hints = hints([("Enter ↑", "older"), ("↓", "newer"), ("Esc", "close")]);
        Sheet { title: "Search".into(), note: note.into(), rows, cursor: Some(cursor), hints, urgent: false }
    }

    fn key(&mut self, key: Key, model: &mut Model) -> Flow {
        if key.is("enter") || key.is("up") || key.is("down") {
            self.find(model.found.as_ref().map(|(_, place)| *place), !key.is("down"), model);
        } else if self.field.key(key) {
            self.find(None, true, model);
        }
        Flow::Stay
    }

    fn paste(&mut self, text: &str, model: &mut Model) {
        self.field.insert(&text.replace('\n', " "));
        self.find(None, true, model);
    }

    fn event(&mut self, event: &Event, model: &mut Model) -> Flow {
        if self.waiting && matches!(event.kind, EventKind::Answer { answer: Answer::Messages { .. } }) {
            self.find(model.found.as_ref().map(|(_, place)| *place), true, model);
        }
        Flow::Stay
    }

    fn escape(&mut self, model: &mut Model) -> Flow {
        model.found = None;
        Flow::Close
    }
}
