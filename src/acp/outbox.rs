//! A session's updates on their way to the editor.
//!
//! Each update costs the editor a redraw, so pieces of text are joined and sent at most once a frame. While the editor
//! is not reading, updates wait here, where a later one replaces those that it outdates.

use std::time::Duration;

use agent_client_protocol::{
    Error,
    v1::schema::{self as acp, ContentBlock, SessionUpdate},
};
use futures::future::BoxFuture;
use tokio::time::{Instant, sleep_until};

use super::{Editor, output::Backlog};

const FRAME: Duration = Duration::from_millis(10);

pub type PendingAnswer = BoxFuture<'static, Result<acp::RequestPermissionResponse, Error>>;

pub struct Outbox {
    pub session: acp::SessionId,
    editor: Editor,
    backlog: Backlog,
    waiting: Vec<SessionUpdate>,
    /// Text and the task list wait until then.
    next_frame: Instant,
}

impl Outbox {
    /// The session's id is filled in once the engine has given it.
    pub fn new(editor: Editor, backlog: Backlog) -> Self {
        Self { session: String::new().into(), editor, backlog, waiting: Vec::new(), next_frame: Instant::now() }
    }

    pub fn push(&mut self, update: SessionUpdate) {
        use SessionUpdate::{AgentMessageChunk, AgentThoughtChunk, Plan};
        let can_wait = matches!(update, AgentMessageChunk(_) | AgentThoughtChunk(_) | Plan(_));
        if !self.waiting.last_mut().is_some_and(|last| join(last, &update)) {
            self.waiting.retain(|earlier| !outdates(&update, earlier));
            self.waiting.push(update);
        }
        if (!can_wait || Instant::now() >= self.next_frame) && !self.backlog.is_full() {
            self.flush();
        }
    }

    /// Ends when there are updates that can be sent now.
    pub async fn due(&mut self) {
        if self.waiting.is_empty() {
            return std::future::pending().await;
        }
        sleep_until(self.next_frame).await;
        self.backlog.has_room().await;
    }

    /// Sends these at once, and waits for the editor to keep up.
    pub async fn send_all(&mut self, updates: Vec<SessionUpdate>) {
        updates.into_iter().for_each(|update| self.push(update));
        self.flush();
        // The connection's own task has to pass them on before they count as a backlog.
        tokio::task::yield_now().await;
        self.backlog.has_room().await;
    }

    /// Must come before a response, which would otherwise overtake the updates.
    pub fn flush(&mut self) {
        for update in self.waiting.drain(..) {
            // If the editor has gone, the session is about to be closed.
            let _ = self.editor.send_notification(acp::SessionNotification::new(self.session.clone(), update));
            self.next_frame = Instant::now() + FRAME;
        }
    }

    /// Dropping the answer withdraws the request.
    pub fn ask(&mut self, call: acp::ToolCallUpdate, options: Vec<acp::PermissionOption>) -> PendingAnswer {
        self.flush();
        let request = acp::RequestPermissionRequest::new(self.session.clone(), call, options);
        Box::pin(self.editor.send_request(request).block_task())
    }
}

/// Adds `next` to `last` if both are text of one kind, and says whether they were.
fn join(last: &mut SessionUpdate, next: &SessionUpdate) -> bool {
    use SessionUpdate::{AgentMessageChunk, AgentThoughtChunk};
    let ((AgentMessageChunk(last), AgentMessageChunk(next)) | (AgentThoughtChunk(last), AgentThoughtChunk(next))) =
        (last, next)
    else {
        return false;
    };
    let (ContentBlock::Text(last), ContentBlock::Text(next)) = (&mut last.content, &next.content) else { return false };
    last.text.push_str(&next.text);
    true
}

fn outdates(later: &SessionUpdate, earlier: &SessionUpdate) -> bool {
    use SessionUpdate::{Plan, ToolCallUpdate, UsageUpdate};
    match (later, earlier) {
        (Plan(_), Plan(_)) | (UsageUpdate(_), UsageUpdate(_)) => true,
        (ToolCallUpdate(later), ToolCallUpdate(earlier)) => {
            let is_live_output = earlier.fields.status.is_none();
            is_live_output && later.fields.content.is_some() && later.tool_call_id == earlier.tool_call_id
        }
        _ => false,
    }
}
