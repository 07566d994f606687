//! Builds the conversation from stored messages and from live events.

use super::{Conversation, Item, Tone, item::Check, tool::Tool};
use crate::{
    protocol::{CallId, CheckPhase, EventKind, Message, Part, Role, ToolResult},
    tui::{
        look::text::append_output,
        markdown::{CodeBlock, Growing, Piece},
    },
};

/// How far back the entry that an event updates is looked for. Calls and checks finish soon after they start.
const RECENT: usize = 512;
/// How much of the calls' output and diffs is kept, so that a long session does not fill memory. The store has it all.
const KEPT_OUTPUT: usize = 8 << 20;

impl Conversation {
    pub(super) fn add_message(&mut self, message: &Message) {
        for part in &message.parts {
            match part {
                Part::Text { text, .. } if message.role == Role::User => self.push(Item::User(text.clone())),
                Part::Text { text, .. } => {
                    self.start_reply();
                    self.finish_reply(text);
                }
                Part::Note { label: Some(label), .. } => match self.entries.last().map(|entry| &entry.item) {
                    // A task's baseline runs before the model is given the task, and reads better under its title.
                    Some(Item::Check(check)) if check.phase == CheckPhase::Baseline => {
                        self.push_before_last(Item::Label(label.clone()))
                    }
                    _ => self.push(Item::Label(label.clone())),
                },
                Part::Image(_) => self.push(Item::Label("image".into())),
                Part::Reasoning { text, .. } if !text.trim().is_empty() => {
                    self.push(Item::Reasoning { text: Growing::new(text), live: false });
                }
                Part::ToolResult(result) => self.finish_tool(result),
                Part::Note { .. } | Part::Reasoning { .. } | Part::ToolCall(_) => {}
            }
        }
    }

    /// A call is shown by its result. One with none was cut short by a crash, and may have changed files.
    pub(super) fn add_unanswered(&mut self, reply: &Message, next: Option<&Message>) {
        let results = || next.into_iter().flat_map(Message::results);
        for call in reply.calls().filter(|call| !results().any(|result| result.call_id == call.id)) {
            let mut tool = Tool::new(call.id.clone(), format!("{} {}", call.name, call.arguments));
            tool.stop();
            self.push(Item::Tool(Box::new(tool)));
        }
    }

    pub fn apply(&mut self, event: &EventKind) {
        match event {
            EventKind::UserMessage { message } => {
                // Results have been shown as their calls finished.
                let said = message.parts.iter().filter(|part| !matches!(part, Part::ToolResult(_)));
                self.add_message(&Message::user(said.cloned().collect()));
            }
            EventKind::ReplyStarted => self.start_reply(),
            EventKind::TextDelta { text } => self.add_text(text),
            EventKind::ReasoningDelta { text } => self.add_reasoning(text),
            EventKind::Retrying { .. } => self.discard_reply(|item| item.is_reply_text() || item.is_reasoning()),
            EventKind::ReplyFinished { text, stored_as, .. } => {
                self.earlier.replies.extend(stored_as.map(|id| (self.reply_start, id)));
                self.finish_reply(text);
            }
            EventKind::ToolStarted { call_id, title, .. } => {
                let own = std::mem::take(&mut self.own_command);
                self.add(Item::Tool(Box::new(Tool::new(call_id.clone(), title.clone())))).expanded |= own;
            }
            EventKind::ToolOutput { call_id, text } => {
                if let Some(tool) = self.running_tool(call_id) {
                    append_output(&mut tool.output, text);
                }
            }
            EventKind::ToolFinished { result } => self.finish_tool(result),
            EventKind::CheckStarted { command, phase } => {
                self.push(Item::Check(Check {
                    command: command.clone(),
                    phase: *phase,
                    output: String::new(),
                    end: None,
                }));
            }
            EventKind::CheckOutput { text } => {
                if let Some(check) = self.running_check() {
                    append_output(&mut check.output, text);
                }
            }
            EventKind::CheckFinished { command, phase, passed, output, elapsed_ms } => {
                let end = Some((*passed, *elapsed_ms));
                let finished = Check { command: command.clone(), phase: *phase, output: output.clone(), end };
                match self.running_check() {
                    Some(check) => *check = finished,
                    None => self.push(Item::Check(finished)),
                }
            }
            EventKind::Notice { level, text } => self.say((*level).into(), text),
            EventKind::Error { message, .. } => self.say(Tone::Bad, message),
            _ => {}
        }
    }

    /// An event of the sub-agent that `call` started.
    pub fn apply_below(&mut self, call: &CallId, event: &EventKind) {
        if let Some(tool) = self.running_tool(call) {
            tool.follow(event);
        }
    }

    /// The work is over: whatever still looks as if it were running was cut short.
    pub fn settle(&mut self) {
        let text = self.reply.clone();
        self.finish_reply(&text);
        for entry in self.entries.iter_mut().rev().take(RECENT) {
            match &mut entry.item {
                Item::Check(check) if check.end.is_none() => {
                    entry.item = Item::Label(format!("check stopped: {}", check.command));
                }
                Item::Tool(tool) if tool.is_running() => tool.stop(),
                _ => continue,
            }
            entry.rows.clear();
        }
    }

    fn start_reply(&mut self) {
        self.splitter.finish();
        self.reply.clear();
        (self.reply_start, self.open_block) = (self.entries.len(), None);
    }

    /// Takes back part of the reply. Notices that came in between stay.
    fn discard_reply(&mut self, void: fn(&Item) -> bool) {
        let start = self.reply_start.min(self.entries.len());
        self.entries.extract_if(start.., |entry| void(&entry.item)).for_each(drop);
        self.start_reply();
        self.reply_start = start;
    }

    fn finish_reply(&mut self, text: &str) {
        if text != self.reply {
            self.discard_reply(Item::is_reply_text);
            self.add_text(text);
        }
        let pieces = self.splitter.finish();
        self.add_pieces(pieces);
        self.end_reasoning();
        if !text.trim().is_empty() {
            self.push_with_gap(Item::Answer(text.to_owned()), false);
        }
        self.start_reply();
    }

    fn add_text(&mut self, text: &str) {
        if self.reply.is_empty() {
            self.end_reasoning();
        }
        self.reply.push_str(text);
        let pieces = self.splitter.push(text);
        self.add_pieces(pieces);
    }

    fn add_pieces(&mut self, pieces: Vec<Piece>) {
        for piece in pieces {
            let (item, gap) = match piece {
                Piece::Prose { gap, indent } => (Item::Prose { text: Growing::default(), indent }, gap),
                Piece::Code { language, indent } => (Item::Code(CodeBlock::new(language, indent)), true),
                Piece::Plan => (Item::Plan(Growing::default()), true),
                Piece::Text(more) => {
                    self.extend_block(&more);
                    continue;
                }
            };
            self.open_block = Some(self.entries.len());
            let unfolded = self.chatting && matches!(item, Item::Plan(_));
            self.push_with_gap(item, gap).expanded |= unfolded;
        }
    }

    fn extend_block(&mut self, more: &str) {
        let Some(entry) = self.open_block.and_then(|index| self.entries.get_mut(index)) else { return };
        match &mut entry.item {
            Item::Code(code) => code.push(more),
            Item::Prose { text, .. } | Item::Plan(text) => text.push(more),
            _ => {}
        }
    }

    fn add_reasoning(&mut self, more: &str) {
        let mut recent = self.entries.iter_mut().rev().take(RECENT).map(|entry| &mut entry.item);
        match recent.find(|item| matches!(item, Item::Reasoning { live: true, .. })) {
            Some(Item::Reasoning { text, .. }) => text.push(more),
            _ => self.push(Item::Reasoning { text: Growing::new(more), live: true }),
        }
    }

    fn end_reasoning(&mut self) {
        for entry in self.entries.iter_mut().skip(self.reply_start) {
            if let Item::Reasoning { live, .. } = &mut entry.item {
                (*live, entry.rows) = (false, Vec::new());
            }
        }
    }

    fn finish_tool(&mut self, result: &ToolResult) {
        match self.running_tool(&result.call_id) {
            Some(tool) => tool.finish(result),
            None => {
                let mut tool = Tool::new(result.call_id.clone(), String::new());
                tool.finish(result);
                self.push(Item::Tool(Box::new(tool)));
            }
        }
        self.output_bytes += result.content.len() + result.display.diff.as_ref().map_or(0, |diff| diff.patch.len());
        self.forget_old_output();
    }

    fn forget_old_output(&mut self) {
        while self.output_bytes > KEPT_OUTPUT && self.forgotten + RECENT < self.entries.len() {
            let entry = &mut self.entries[self.forgotten];
            if let Item::Tool(tool) = &mut entry.item {
                self.output_bytes = self.output_bytes.saturating_sub(tool.forget_output());
                entry.rows.clear();
            }
            self.forgotten += 1;
        }
    }

    fn running_tool(&mut self, call: &CallId) -> Option<&mut Tool> {
        match self.recent(|item| matches!(item, Item::Tool(tool) if tool.is_running() && tool.call == *call))? {
            Item::Tool(tool) => Some(tool),
            _ => None,
        }
    }

    fn running_check(&mut self) -> Option<&mut Check> {
        match self.recent(|item| matches!(item, Item::Check(check) if check.end.is_none()))? {
            Item::Check(check) => Some(check),
            _ => None,
        }
    }

    /// The latest such item, to be changed.
    fn recent(&mut self, wanted: impl Fn(&Item) -> bool) -> Option<&mut Item> {
        let entry = self.entries.iter_mut().rev().take(RECENT).find(|entry| wanted(&entry.item))?;
        entry.rows.clear();
        Some(&mut entry.item)
    }
}
