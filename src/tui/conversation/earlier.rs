//! The start of a long conversation, which is left in the store until the user scrolls or searches back to it.

use super::{Conversation, Item};
use crate::protocol::{MessageId, Role, StoredMessage};

/// At least so many entries are kept, and about twice as many at most.
const KEPT_ENTRIES: usize = 1_000;

#[derive(Default)]
pub(super) struct Earlier {
    /// The stored messages before this one have no entries.
    end: Option<MessageId>,
    asked_for: bool,
    /// Where entries can be cut off and made again from the store: each stored reply, by its first entry.
    pub replies: Vec<(usize, MessageId)>,
}

impl Conversation {
    /// Adds a session's latest messages.
    pub fn restore(&mut self, messages: &[StoredMessage], has_earlier: bool) {
        self.earlier.end = messages.first().filter(|_| has_earlier).map(|first| first.id);
        self.add_stored(messages);
        messages.last().into_iter().for_each(|last| self.add_unanswered(&last.message, None));
    }

    fn add_stored(&mut self, messages: &[StoredMessage]) {
        for (index, StoredMessage { id, message }) in messages.iter().enumerate() {
            if message.role == Role::Assistant {
                self.earlier.replies.push((self.entries.len(), *id));
            }
            self.add_message(message);
            if let Some(next) = messages.get(index + 1) {
                self.add_unanswered(message, Some(&next.message));
            }
        }
    }

    pub fn has_earlier(&self) -> bool {
        self.earlier.end.is_some()
    }

    /// Where the missing messages end, unless they have been asked for.
    pub fn ask_for_earlier(&mut self) -> Option<MessageId> {
        self.earlier.end.filter(|_| !std::mem::replace(&mut self.earlier.asked_for, true))
    }

    /// Puts back the messages before `end`, if those are still the missing ones. Gives the number of new entries.
    pub fn put_back(&mut self, messages: &[StoredMessage], end: MessageId) -> usize {
        if self.earlier.end != Some(end) {
            return 0;
        }
        let mut start = Self { details: self.details, chatting: self.chatting, ..Self::default() };
        start.add_stored(messages);
        let added = start.entries.len();
        self.renumber(|index| index + added);
        self.entries.splice(..0, start.entries);
        start.earlier.replies.append(&mut self.earlier.replies);
        self.earlier = start.earlier;
        // Their output has a limit of its own, or that of the entries in view would be the first to go.
        self.forgotten += added;
        added
    }

    /// Lets the oldest entries go, unless the user is reading back.
    pub fn trim(&mut self) {
        if self.entries.len() <= 2 * KEPT_ENTRIES || !self.is_following() {
            return;
        }
        let replies = &mut self.earlier.replies;
        let old = replies.partition_point(|(index, _)| index + KEPT_ENTRIES <= self.entries.len());
        let Some((cut @ 1.., id)) = replies.drain(..old).next_back() else { return };
        (self.earlier.end, self.earlier.asked_for) = (Some(id), false);
        for entry in self.entries.drain(..cut).skip(self.forgotten) {
            if let Item::Tool(tool) = entry.item {
                self.output_bytes = self.output_bytes.saturating_sub(tool.output_size());
            }
        }
        self.entries.shrink_to(3 * KEPT_ENTRIES);
        self.forgotten = self.forgotten.saturating_sub(cut);
        self.renumber(|index| index.saturating_sub(cut));
    }

    /// Keeps what points at entries pointing at the same ones.
    fn renumber(&mut self, new: impl Fn(usize) -> usize) {
        self.reply_start = new(self.reply_start);
        self.open_block = self.open_block.map(&new);
        self.earlier.replies.iter_mut().for_each(|(index, _)| *index = new(*index));
        self.view.renumber(new);
    }
}
