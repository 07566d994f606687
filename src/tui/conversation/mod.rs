//! The conversation: what was said and done, in order, and the part of it that is in view.

mod earlier;
mod feed;
mod item;
mod tool;
mod view;

pub use item::{Item, Tone};
pub use view::Place;

use super::{look::text::Row, markdown::Splitter};

/// An item, with its rows for as long as it is in view.
struct Entry {
    item: Item,
    /// An empty row goes before it.
    gap: bool,
    expanded: bool,
    /// Empty when they have to be laid out.
    rows: Vec<Row>,
}

#[derive(Default)]
pub struct Conversation {
    entries: Vec<Entry>,
    /// The reply that is arriving: its first entry, its text so far, and the block that takes more of it.
    reply_start: usize,
    reply: String,
    open_block: Option<usize>,
    splitter: Splitter,
    /// The size of the calls' output and diffs, and how many of the first entries have given theirs up.
    output_bytes: usize,
    forgotten: usize,
    /// Tool output, reasoning and plans are shown in full.
    details: bool,
    /// The next call is the user's own `!command`, whose output they want to see.
    pub own_command: bool,
    /// Outside Plan mode no pane shows a `<plan>` block, so it is not folded.
    pub chatting: bool,
    view: view::View,
    earlier: earlier::Earlier,
}

impl Conversation {
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub fn push(&mut self, item: Item) {
        self.add(item);
    }

    fn add(&mut self, item: Item) -> &mut Entry {
        let together = item.is_step() && self.entries.last().is_some_and(|last| last.item.is_step());
        self.push_with_gap(item, !together)
    }

    /// Adds an item that belongs before the latest one, though it came after it.
    pub fn push_before_last(&mut self, item: Item) {
        // A block that is still arriving has to keep its place.
        let last = self.entries.pop_if(|_| self.open_block.is_none());
        self.push(item);
        if let Some(last) = last {
            self.push(last.item);
        }
    }

    fn push_with_gap(&mut self, item: Item, gap: bool) -> &mut Entry {
        let gap = gap && !self.entries.is_empty();
        self.entries.push_mut(Entry { item, gap, expanded: self.details, rows: Vec::new() })
    }

    pub fn say(&mut self, tone: Tone, text: impl Into<String>) {
        self.push(Item::Notice(tone, text.into()));
    }

    /// Expands everything, or folds it again. Returns which.
    pub fn toggle_details(&mut self) -> bool {
        self.details = !self.details;
        for entry in &mut self.entries {
            (entry.expanded, entry.rows) = (self.details, Vec::new());
        }
        self.details
    }

    /// What can be copied, newest first: what it is, and its source.
    pub fn copyable(&self) -> impl Iterator<Item = (String, String)> {
        self.entries.iter().rev().filter_map(|entry| match &entry.item {
            Item::Answer(text) => Some(("answer".into(), text.clone())),
            Item::User(text) => Some(("your message".into(), text.clone())),
            Item::Code(code) => Some((format!("{} code", code.language).trim().into(), code.source())),
            _ => None,
        })
    }

    pub fn last_answer(&self) -> Option<&str> {
        self.entries
            .iter()
            .rev()
            .find_map(|entry| if let Item::Answer(text) = &entry.item { Some(&**text) } else { None })
    }
}
