//! Opens a session, and shows the editor the history of one that it has loaded.

use std::path::PathBuf;

use agent_client_protocol::{
    Error,
    v1::schema::{self as acp, SessionUpdate},
};

use super::{ENGINE_ENDED, Session};
use crate::{
    acp::{failure, input, outbox::Outbox, updates::Updates},
    protocol::{Answer, Command, EventKind, Link, MessageId, Query, StoredMessage},
};

/// A loaded session is replayed so many messages at a time, so that a long one does not fill memory.
const PAGE: usize = 200;

impl Session {
    /// Waits for the engine to start, and replays the history of a session that is loaded.
    pub async fn open(link: Link, outbox: Outbox, workspace: PathBuf) -> Result<Self, Error> {
        let mut session = Self {
            link,
            outbox,
            updates: Updates::new(workspace),
            greeting: Vec::new(),
            prompt: None,
            work: None,
            question: None,
            awaits_words: false,
            asking: None,
        };
        // The answer to the first query marks the end of what the engine says by itself at its start.
        session.ask_for_page(MessageId::START);
        let (mut loaded, mut after_history) = (false, Vec::new());
        loop {
            let event = session.link.events.recv().await.ok_or_else(|| failure(ENGINE_ENDED))?;
            match &event.kind {
                EventKind::Answer { answer: Answer::Messages { messages, .. } } => {
                    if session.replay(messages).await {
                        continue;
                    }
                    session.outbox.send_all(after_history).await;
                    return Ok(session);
                }
                EventKind::Error { message, .. } => return Err(failure(message)),
                EventKind::SessionOpened { history, commands, .. } => {
                    (session.outbox.session, loaded) = (event.session.to_string().into(), !history.is_empty());
                    let commands = acp::AvailableCommandsUpdate::new(input::available_commands(commands));
                    session.greeting.push(SessionUpdate::AvailableCommandsUpdate(commands));
                }
                EventKind::State { state } if !loaded => session.updates.state = state.clone(),
                _ => {}
            }
            let updates = session.updates.of(&event);
            if loaded { &mut after_history } else { &mut session.greeting }.extend(updates);
            session.follow(&event);
        }
    }

    fn ask_for_page(&mut self, from: MessageId) {
        self.send(Command::Query(Query::Messages { ids: from..MessageId::END, at_most: PAGE as u32 }));
    }

    /// Shows a page of the history, and says whether another has been asked for.
    async fn replay(&mut self, page: &[StoredMessage]) -> bool {
        let mut shown = page;
        if let [before @ .., last] = page
            && page.len() == PAGE
        {
            // A call is shown with its result, which is in the message after it.
            let has_calls = last.message.calls().next().is_some();
            self.ask_for_page(if has_calls { last.id } else { last.id.next() });
            shown = if has_calls { before } else { page };
        }
        let updates = self.updates.replay(shown);
        self.outbox.send_all(updates).await;
        page.len() == PAGE
    }
}
