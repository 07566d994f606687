//! Feeds a reply to the plan parser as it streams, and saves the plan if the reply is one.

use std::sync::Arc;

use chrono::Utc;

use crate::{
    engine::{
        error::Result,
        turn::{Conversation, Turn},
    },
    plan::{PlanDocument, PlanStatus, PlanStream, StreamedPlan, TaskStatus},
    protocol::EventKind,
};

pub struct Drafter {
    stream: PlanStream,
    /// A plan is under review, which a mere answer must not replace.
    revising: bool,
    /// Some of its tasks have been run.
    begun: bool,
    shown: bool,
}

impl Drafter {
    pub fn new(turn: &Turn) -> Result<Self> {
        let plan = super::current(&turn.session)?.filter(|plan| plan.status.is_undecided());
        let tasks = plan.map(|plan| plan.tasks).unwrap_or_default();
        let (revising, begun) = (!tasks.is_empty(), tasks.iter().any(|task| task.status != TaskStatus::Pending));
        Ok(Self { stream: PlanStream::new(revising), revising, begun, shown: false })
    }

    pub fn push(&mut self, turn: &Turn, delta: &str) {
        if let Some(content) = self.stream.push(delta) {
            let workspace = turn.session.project.workspace().to_owned();
            let draft = PlanDocument::new(content, workspace, Some(turn.session.id), String::new(), Utc::now());
            turn.events.emit(EventKind::PlanDraft {
                plan: Some(Arc::new(PlanDocument { status: PlanStatus::Draft, ..draft })),
            });
            self.shown = true;
        }
    }

    /// Forgets what has streamed, and withdraws the draft.
    pub fn restart(&mut self, turn: &Turn) {
        self.stream = PlanStream::new(self.revising);
        if std::mem::take(&mut self.shown) {
            turn.events.emit(EventKind::PlanDraft { plan: None });
        }
    }

    /// Saves the plan in a finished reply, and gives what the model should mend. A list that comes with tool calls is
    /// the model thinking aloud, unless it is marked as a plan.
    pub async fn conclude(
        self,
        turn: &Turn,
        conversation: &mut Conversation,
        text: &str,
        clean_end: bool,
        exploring: bool,
    ) -> Result<Option<String>> {
        let is_whole = |found: &StreamedPlan| clean_end || (found.tagged && found.complete);
        // Half a plan would drop the later tasks, and with them the record of their runs.
        let begun = self.begun;
        let accept = |found: &StreamedPlan| (found.tagged || !exploring) && (is_whole(found) || !begun);
        let Some(found) = self.read(turn, text, accept)? else { return Ok(None) };
        let complete = is_whole(&found);
        let plan = super::propose(turn, conversation, found.content, complete).await?;
        Ok(super::faults(&plan).filter(|_| complete))
    }

    /// Keeps what arrived of a reply that was interrupted or failed, unless half a plan would replace a whole one.
    pub async fn abandon(self, turn: &Turn, conversation: &mut Conversation, text: &str) -> Result<()> {
        let revising = self.revising;
        if let Some(found) = self.read(turn, text, |found| found.tagged && (found.complete || !revising))? {
            super::propose(turn, conversation, found.content, found.complete).await?;
        }
        Ok(())
    }

    /// The reply's final text is what counts: the adapter may have taken reasoning or a call out of what streamed.
    fn read(
        mut self,
        turn: &Turn,
        text: &str,
        accept: impl FnOnce(&StreamedPlan) -> bool,
    ) -> Result<Option<StreamedPlan>> {
        let mut whole = PlanStream::new(self.revising);
        whole.push(text);
        let found = whole.finish().map(|found| found.filter(accept));
        if !matches!(found, Ok(Some(_))) {
            self.restart(turn);
        }
        Ok(found?)
    }
}
