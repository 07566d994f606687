//! Turns the engine's events into the updates that an editor draws.

use std::{collections::HashMap, path::PathBuf, sync::Arc};

use agent_client_protocol::v1::schema::{self as acp, PlanEntryStatus, SessionUpdate};
use serde_json::json;

use super::{
    calls::{CHECK, Calls, Key, verbatim},
    diff::OnDisk,
    modes,
};
use crate::{
    plan::{PlanDocument, PlanTask, TaskStatus},
    protocol::{
        CallId, CheckPhase, Event, EventKind, Part, PlanView, Role, SessionState, StoredMessage, TaskId, UndoReport,
    },
};

/// They mark the plan for the parser. A Markdown renderer would take them for HTML and hide what follows.
const PLAN_TAGS: [&str; 2] = ["<plan>", "</plan>"];

/// What the editor has been told.
pub struct Updates {
    pub calls: Calls,
    pub state: SessionState,
    pub plan: Option<Arc<PlanView>>,
    /// The plan's tasks, with the changes since `plan`.
    tasks: Vec<PlanTask>,
    /// The replies in progress, by their tasks.
    streamed: HashMap<Option<TaskId>, Streamed>,
    /// The end of the text so far, if it may be the start of a tag.
    held: String,
}

#[derive(Default)]
struct Streamed {
    /// How much of the reply has been passed on.
    bytes: usize,
    /// A piece was not passed on, so all the rest waits for the end of the reply.
    stopped: bool,
}

impl Updates {
    pub fn new(workspace: PathBuf) -> Self {
        let (calls, state) = (Calls::new(workspace), SessionState::default());
        Self { calls, state, plan: None, tasks: Vec::new(), streamed: HashMap::new(), held: String::new() }
    }

    pub fn of(&mut self, event: &Event) -> Vec<SessionUpdate> {
        let key = |call| Key::new(event, call);
        let update = match &event.kind {
            EventKind::State { state } => return self.change_state(state),
            EventKind::Finished { .. } => return self.calls.abandon(),

            EventKind::ToolStarted { call_id, name, title, arguments, .. } => {
                Some(self.calls.start(key(Some(call_id)), name, title, arguments))
            }
            EventKind::ToolOutput { call_id, text } => self.calls.output(&key(Some(call_id)), text),
            EventKind::ToolFinished { result } => {
                self.calls.finish_tool(&key(Some(&result.call_id)), result, OnDisk::After)
            }
            // A baseline is expected to fail, and would look like a fault.
            EventKind::CheckStarted { command, phase } if *phase != CheckPhase::Baseline => {
                Some(self.calls.start(key(None), CHECK, &format!("check: {command}"), &json!({"command": command})))
            }
            EventKind::CheckOutput { text } => self.calls.output(&key(None), text),
            EventKind::CheckFinished { passed, output, .. } => {
                self.calls.finish(&key(None), *passed, verbatim(output).into())
            }

            EventKind::PlanDraft { plan: Some(draft) } => Some(entries(&draft.tasks)),
            EventKind::PlanDraft { plan: None } => Some(entries(&self.tasks)),
            EventKind::Plan { view } => {
                let before = std::mem::replace(&mut self.plan, view.clone());
                self.tasks = view.as_ref().map(|view| view.plan.tasks.clone()).unwrap_or_default();
                (before.is_some() || view.is_some()).then(|| entries(&self.tasks))
            }
            EventKind::TaskChanged { state, .. } => {
                // The protocol has no update for one entry, so each costs the whole list.
                let task = self.tasks.iter_mut().find(|task| task.id == state.id && **task != **state);
                task.map(|task| task.clone_from(state)).map(|()| entries(&self.tasks))
            }

            // What a sub-agent says comes back as its call's result.
            _ if event.parent_call.is_some() => None,
            kind => self.words(kind, event.task),
        };
        update.into_iter().collect()
    }

    pub fn document(&self) -> Option<&PlanDocument> {
        self.plan.as_ref().map(|view| &view.plan)
    }

    fn words(&mut self, kind: &EventKind, task: Option<TaskId>) -> Option<SessionUpdate> {
        // The replies of tasks that run side by side are sent whole, or their words would be shuffled.
        let running = self.tasks.iter().filter(|task| task.status == TaskStatus::InProgress);
        let alone = task.is_none() || running.count() < 2;
        match kind {
            EventKind::TextDelta { text } => {
                let streamed = self.streamed.entry(task).or_default();
                streamed.stopped |= !alone;
                if streamed.stopped {
                    return None;
                }
                streamed.bytes += text.len();
                self.without_tags(text, true)
            }
            EventKind::ReasoningDelta { text } if alone => Some(SessionUpdate::AgentThoughtChunk(chunk(text))),
            EventKind::ReplyFinished { text, .. } => {
                let Streamed { bytes, stopped } = self.streamed.remove(&task).unwrap_or_default();
                let apart = if stopped && bytes == 0 { "\n\n" } else { "" };
                self.without_tags(&format!("{apart}{}", text.get(bytes..).unwrap_or_default()), false)
            }
            EventKind::Retrying { wait_ms, reason, .. } => {
                self.held.clear();
                let begun = self.streamed.remove(&task).is_some_and(|streamed| streamed.bytes > 0);
                let again = if begun { " The reply starts again." } else { "" };
                Some(aside(&format!("Trying again in {} s: {reason}.{again}", wait_ms.div_ceil(1000))))
            }
            EventKind::UserMessage { message } if task.is_some() => message.parts.iter().find_map(label).map(aside),
            EventKind::Notice { text, .. } | EventKind::RunFinished { summary: text, .. } => Some(aside(text)),
            EventKind::Progress { label, done: 0, .. } => Some(aside(label)),
            EventKind::Undone { report, .. } => Some(aside(&describe_undo(report))),
            _ => None,
        }
    }

    fn without_tags(&mut self, text: &str, more_follows: bool) -> Option<SessionUpdate> {
        let mut text = PLAN_TAGS.iter().fold(std::mem::take(&mut self.held) + text, |text, tag| text.replace(tag, ""));
        let open =
            text.rfind('<').filter(|&at| more_follows && PLAN_TAGS.iter().any(|tag| tag.starts_with(&text[at..])));
        self.held = open.map(|at| text.split_off(at)).unwrap_or_default();
        (!text.is_empty()).then(|| SessionUpdate::AgentMessageChunk(chunk(&text)))
    }

    fn change_state(&mut self, state: &SessionState) -> Vec<SessionUpdate> {
        let old = std::mem::replace(&mut self.state, state.clone());
        let mut updates = Vec::new();
        if modes::current(&old) != modes::current(state) {
            updates.push(SessionUpdate::CurrentModeUpdate(acp::CurrentModeUpdate::new(modes::current(state))));
        }
        if old.title != state.title {
            updates.push(SessionUpdate::SessionInfoUpdate(acp::SessionInfoUpdate::new().title(state.title.clone())));
        }
        if old.context_used != state.context_used && state.context_window > 0 {
            let cost = state.cost.map(|dollars| acp::Cost::new(dollars, "USD"));
            let usage = acp::UsageUpdate::new(state.context_used, state.context_window).cost(cost);
            updates.push(SessionUpdate::UsageUpdate(usage));
        }
        updates
    }

    /// A call whose result is not among the messages is shown as failed.
    pub fn replay(&mut self, history: &[StoredMessage]) -> Vec<SessionUpdate> {
        let key = |call: &CallId| Key { call: Some(call.clone()), ..Key::default() };
        let mut updates = Vec::new();
        for StoredMessage { message, .. } in history {
            updates.extend(message.parts.iter().filter_map(|part| match part {
                Part::Text { text, .. } if message.role == Role::User => {
                    Some(SessionUpdate::UserMessageChunk(chunk(text)))
                }
                Part::Text { text, .. } => self.without_tags(text, false),
                Part::Reasoning { text, .. } if !text.is_empty() => Some(SessionUpdate::AgentThoughtChunk(chunk(text))),
                Part::ToolCall(call) => Some(self.calls.start(key(&call.id), &call.name, &call.name, &call.arguments)),
                Part::ToolResult(result) => self.calls.finish_tool(&key(&result.call_id), result, OnDisk::Unknown),
                other => label(other).map(aside),
            }));
        }
        updates.extend(self.calls.abandon());
        with_calls_ended(updates)
    }
}

/// A call from the past needs only one update, which shows it as it ended.
fn with_calls_ended(updates: Vec<SessionUpdate>) -> Vec<SessionUpdate> {
    let (mut merged, mut positions) = (Vec::new(), HashMap::new());
    for update in updates {
        match update {
            SessionUpdate::ToolCall(call) => {
                positions.insert(call.tool_call_id.clone(), merged.len());
                merged.push(SessionUpdate::ToolCall(call));
            }
            SessionUpdate::ToolCallUpdate(end) => {
                let start = positions.remove(&end.tool_call_id).and_then(|position| merged.get_mut(position));
                if let Some(SessionUpdate::ToolCall(call)) = start {
                    call.update(end.fields);
                }
            }
            other => merged.push(other),
        }
    }
    merged
}

fn label(part: &Part) -> Option<&str> {
    if let Part::Note { label, .. } = part { label.as_deref() } else { None }
}

fn chunk(text: &str) -> acp::ContentChunk {
    acp::ContentChunk::new(text.into())
}

/// planwright's own words, set apart from the model's.
pub fn aside(text: &str) -> SessionUpdate {
    SessionUpdate::AgentMessageChunk(chunk(&format!("\n\n> {}\n\n", text.trim().replace('\n', "\n> "))))
}

/// The protocol knows three statuses, so the others are said in the text.
fn entries(tasks: &[PlanTask]) -> SessionUpdate {
    let entry = |task: &PlanTask| {
        let (status, remark) = match &task.status {
            TaskStatus::Pending => (PlanEntryStatus::Pending, None),
            TaskStatus::InProgress => (PlanEntryStatus::InProgress, None),
            TaskStatus::Completed => (PlanEntryStatus::Completed, task.evidence.map(|evidence| evidence.to_string())),
            TaskStatus::Skipped => (PlanEntryStatus::Completed, Some("skipped".into())),
            TaskStatus::Failed => (PlanEntryStatus::Pending, Some("failed".into())),
            TaskStatus::Blocked(reason) => (PlanEntryStatus::Pending, Some(format!("blocked: {reason}"))),
        };
        let content = remark.map_or_else(|| task.title.clone(), |remark| format!("{} ({remark})", task.title));
        acp::PlanEntry::new(content, acp::PlanEntryPriority::Medium, status)
    };
    SessionUpdate::Plan(acp::Plan::new(tasks.iter().map(entry).collect()))
}

fn describe_undo(report: &UndoReport) -> String {
    let files: Vec<String> = report.files.iter().map(|file| file.path.clone()).collect();
    let lists = (!files.is_empty()).then_some(("Changed", &files[..])).into_iter().chain(report.warnings());
    let paragraphs: Vec<_> = lists.map(|(name, list)| format!("{name}: {}", list.join(", "))).collect();
    if paragraphs.is_empty() { "No file changed.".into() } else { paragraphs.join("\n\n") }
}
