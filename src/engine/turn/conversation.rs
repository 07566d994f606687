//! The messages that a model is sent, and what it is known to have been told.

use std::{collections::HashSet, path::PathBuf, sync::Arc};

use super::Turn;
use crate::{
    engine::error::Result,
    llm::estimate_tokens,
    protocol::{EventKind, Message, MessageId, PlanId, StoredMessage},
};

/// By default it is kept nowhere: a sub-agent's, or that of a task in a copy.
#[derive(Default)]
pub struct Conversation {
    messages: Vec<Arc<Message>>,
    /// For the session's own conversation, each message's id in the store.
    ids: Option<Vec<MessageId>>,
    /// Our estimate of the messages' tokens.
    estimate: u64,
    /// What a request takes beyond that: the prompt, the tools, and what the server says that we missed.
    overhead: u64,
    /// The revision of the plan that the model has seen.
    pub plan_known: Option<(PlanId, u32)>,
    /// It has been told how earlier plans went.
    pub history_known: bool,
    /// Folders that have been searched for instruction files, and the files that it has been given.
    pub instructed: HashSet<PathBuf>,
    /// How many of the user's messages to the run it has been given.
    pub steered: usize,
}

impl Conversation {
    /// A session's conversation. `summary` stands for the messages before its id.
    pub fn stored(mut history: Vec<StoredMessage>, summary: Option<(Message, MessageId)>) -> Self {
        if let Some((summary, from)) = summary {
            let summarised = history.partition_point(|stored| stored.id < from);
            history.splice(..summarised, [StoredMessage { id: MessageId::START, message: Arc::new(summary) }]);
        }
        let (ids, messages): (_, Vec<_>) = history.into_iter().map(|stored| (stored.id, stored.message)).unzip();
        Self { estimate: total(&messages), messages, ids: Some(ids), ..Self::default() }
    }

    pub fn messages(&self) -> &[Arc<Message>] {
        &self.messages
    }

    /// The id of the latest message, if it is stored.
    pub fn last_id(&self) -> Option<MessageId> {
        self.ids.as_ref()?.last().copied()
    }

    /// The size of the next request.
    pub fn tokens(&self) -> u64 {
        self.estimate + self.overhead
    }

    /// The part of that which compaction can shrink.
    pub fn message_tokens(&self) -> u64 {
        self.estimate
    }

    /// Takes the overhead to be at least that of the prompt and the tools.
    pub fn expect_overhead(&mut self, tokens: u64) {
        self.overhead = self.overhead.max(tokens);
    }

    /// Takes the server's word for the size of the request that has just been answered.
    pub fn measured(&mut self, tokens: u64) {
        self.overhead = tokens.saturating_sub(self.estimate);
    }

    pub fn push(&mut self, turn: &Turn, message: Message) -> Result<Arc<Message>> {
        let tokens = estimate_tokens(&message);
        if let Some(ids) = &mut self.ids {
            let session = &turn.session;
            session.state().record.context_used = self.estimate + self.overhead + tokens;
            ids.push(session.save_with(|tables| tables.add_message(session.id, &message))?);
        }
        self.estimate += tokens;
        let message = Arc::new(message);
        self.messages.push(message.clone());
        Ok(message)
    }

    /// Adds a message for the model, and announces it.
    pub fn tell(&mut self, turn: &Turn, message: Message) -> Result<()> {
        let message = self.push(turn, message)?;
        turn.events.emit(EventKind::UserMessage { message });
        Ok(())
    }

    /// Changes what the model is sent of a message. The store keeps the original.
    pub fn shorten(&mut self, index: usize, message: Message) {
        self.estimate = self.estimate - estimate_tokens(&self.messages[index]) + estimate_tokens(&message);
        self.messages[index] = Arc::new(message);
    }

    /// Lets `summary` stand for the first `count` messages.
    pub fn summarise(&mut self, turn: &Turn, count: usize, summary: Message) -> Result<()> {
        let mut messages = vec![Arc::new(summary)];
        messages.extend_from_slice(&self.messages[count..]);
        let estimate = total(&messages);
        if let Some(ids) = &mut self.ids {
            let session = &turn.session;
            let from =
                ids.get(count).copied().unwrap_or_else(|| ids.last().map_or(MessageId::START, |last| last.next()));
            session.state().record.context_used = estimate;
            session.save_with(|tables| tables.save_summary(session.id, &messages[0], from))?;
            // The summary takes the place of the last message that it stands for.
            ids.splice(..count, [MessageId(from.0 - 1)]);
        }
        (self.messages, self.estimate, self.overhead) = (messages, estimate, 0);
        self.instructed.clear();
        Ok(())
    }
}

fn total(messages: &[Arc<Message>]) -> u64 {
    messages.iter().map(|message| estimate_tokens(message)).sum()
}
