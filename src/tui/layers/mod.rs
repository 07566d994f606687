//! What opens in place of the composer or over the whole screen. Layers are stacked, and the top one has the keys.

mod approval;
pub mod documents;
pub mod form;
pub mod lists;
mod menu;
mod picker;
mod prompt;
mod question;
mod reader;
mod search;
pub mod settings;
mod task;

pub use approval::ApprovalMenu;
pub use menu::Menu;
pub use prompt::Prompt;
pub use question::QuestionBox;
pub use reader::Reader;
pub use search::Search;
pub use task::TaskView;

use super::{commands::Key, look::text::Row, model::Model};
use crate::protocol::Event;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Flow {
    Stay,
    Close,
}

/// A key, and what it does now.
pub type Hint = (String, String);

pub fn hints<const N: usize>(hints: [(&str, &str); N]) -> Vec<Hint> {
    hints.into_iter().map(|(key, does)| (key.to_owned(), does.to_owned())).collect()
}

/// What a layer shows. The screen puts the frame around it.
#[derive(Default)]
pub struct Sheet {
    pub title: String,
    /// On the right of the top edge.
    pub note: String,
    pub rows: Vec<Row>,
    /// A column and a row of `rows`.
    pub cursor: Option<(usize, usize)>,
    pub hints: Vec<Hint>,
    /// The work waits for it.
    pub urgent: bool,
}

/// The columns and rows that a sheet may take.
#[derive(Clone, Copy)]
pub struct Room {
    pub width: usize,
    pub height: usize,
}

pub trait Layer {
    fn sheet(&mut self, model: &mut Model, room: Room) -> Sheet;

    fn key(&mut self, key: Key, model: &mut Model) -> Flow;

    /// Whether a key is meant for it. If not, it is still part of what was being typed below it.
    fn is_listening(&mut self, _key: Key) -> bool {
        true
    }

    fn escape(&mut self, _model: &mut Model) -> Flow {
        Flow::Close
    }

    fn paste(&mut self, _text: &str, _model: &mut Model) {}

    /// Returns false to leave the wheel to what is behind.
    fn scroll(&mut self, _rows: isize, _model: &mut Model) -> bool {
        false
    }

    /// Every layer sees every event.
    fn event(&mut self, _event: &Event, _model: &mut Model) -> Flow {
        Flow::Stay
    }

    /// It has come to the top, for the first time or again.
    fn surface(&mut self, _model: &mut Model) {}
}
