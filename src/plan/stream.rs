//! Reads a plan out of a model's reply while the reply arrives.

use super::{
    MAX_BYTES, ParseError, PlanContent,
    parse::{self, Certainty},
};

/// The reply is read again each time it has grown by this fraction, so all readings together cost a fixed multiple of
/// the last one. A plan of ordinary length is still redrawn every line or two.
const GROWTH: usize = 16;

pub struct PlanStream {
    reply: String,
    revising: bool,
    /// How much of the reply the last draft was read from.
    read: usize,
    /// The end of the last whole line. Half a line may still turn out to be a tag or a fence.
    whole_lines: usize,
    /// The length of the last draft's Markdown.
    shown: usize,
}

#[derive(Debug, Clone, PartialEq)]
pub struct StreamedPlan {
    pub content: PlanContent,
    /// It came in `<plan>` tags.
    pub tagged: bool,
    /// False if `<plan>` was never closed.
    pub complete: bool,
}

impl PlanStream {
    /// `revising`: the session has a plan, which an answer that happens to hold a list must not replace.
    pub fn new(revising: bool) -> Self {
        Self { reply: String::new(), revising, read: 0, whole_lines: 0, shown: 0 }
    }

    /// Takes the next piece of the reply, and gives a draft if there is a new one worth showing.
    pub fn push(&mut self, delta: &str) -> Option<PlanContent> {
        if self.reply.len() > MAX_BYTES {
            return None;
        }
        if let Some(at) = delta.rfind('\n') {
            self.whole_lines = self.reply.len() + at + 1;
        }
        self.reply.push_str(delta);
        // Until it has shown a plan, it may be a long answer that nobody needs read so often.
        let growth = if self.shown == 0 { GROWTH / 4 } else { GROWTH };
        if self.whole_lines <= self.read + self.read / growth {
            return None;
        }
        self.read = self.whole_lines;
        let draft = self.plan_in(&self.reply[..self.read]).ok()??.content;
        let is_new = std::mem::replace(&mut self.shown, draft.markdown.len().max(1)) != draft.markdown.len();
        (is_new && !draft.markdown.trim().is_empty()).then_some(draft)
    }

    /// The plan in the whole reply, if it is one.
    pub fn finish(self) -> Result<Option<StreamedPlan>, ParseError> {
        self.plan_in(&self.reply)
    }

    fn plan_in(&self, reply: &str) -> Result<Option<StreamedPlan>, ParseError> {
        if reply.len() > MAX_BYTES {
            return Err(ParseError::TooLarge);
        }
        let reply = parse::normalise(reply);
        if let Some(tagged) = parse::find_tagged(&reply) {
            let content = parse::read(&tagged.text)?;
            // Questions in plan tags are still questions.
            let only_talks =
                content.tasks.is_empty() && (self.revising || tagged.closed && content.markdown.trim().is_empty());
            return Ok((!only_talks).then_some(StreamedPlan { content, tagged: true, complete: tagged.closed }));
        }
        let untagged = |content| StreamedPlan { content, tagged: false, complete: true };
        if reply.trim_start().starts_with('{') {
            return Ok(parse::read(&reply).ok().filter(|content| !content.tasks.is_empty()).map(untagged));
        }
        let reading = parse::read_markdown(&reply)?;
        let needed = if self.revising { Certainty::Plain } else { Certainty::Likely };
        Ok((reading.certainty >= needed).then(|| untagged(reading.content)))
    }
}
