//! Tool calls and checks as an editor shows them.

use std::{collections::HashMap, path::PathBuf};

use agent_client_protocol::v1::schema::{self as acp, SessionUpdate, ToolCallStatus, ToolKind};
use serde_json::Value;

use super::diff::{self, OnDisk};
use crate::{
    plan::fenced,
    protocol::{CallId, Event, TaskId, ToolResult, ToolStatus},
};

/// Each update replaces a call's content, so a running command shows only the end of its output.
const LIVE_BYTES: usize = 4 << 10;

const KINDS: [(ToolKind, &[&str]); 7] = [
    (ToolKind::Read, &["read_file", "ls", "docs", "skill"]),
    (ToolKind::Search, &["grep", "glob", "web_search", "mcp_search"]),
    (ToolKind::Edit, &["write_file", "edit_file", "notebook_edit", "create_directory"]),
    (ToolKind::Delete, &["delete_file"]),
    (ToolKind::Execute, &["bash", "code_exec", CHECK]),
    (ToolKind::Fetch, &["web_fetch"]),
    (ToolKind::Think, &["agent", "update_plan"]),
];
pub const CHECK: &str = "check";

/// Names a call while it runs. Models reuse their ids, and an editor's must be unique in the session.
#[derive(Default, PartialEq, Eq, Hash)]
pub struct Key {
    pub task: Option<TaskId>,
    pub parent: Option<CallId>,
    /// None for a check.
    pub call: Option<CallId>,
}

impl Key {
    pub fn new(event: &Event, call: Option<&CallId>) -> Self {
        Self { task: event.task, parent: event.parent_call.clone(), call: call.cloned() }
    }
}

pub struct Running {
    pub id: acp::ToolCallId,
    pub title: String,
    pub kind: ToolKind,
    pub arguments: Value,
    output: String,
}

pub struct Calls {
    pub workspace: PathBuf,
    running: HashMap<Key, Running>,
    count: u64,
}

impl Calls {
    pub fn new(workspace: PathBuf) -> Self {
        Self { workspace, running: HashMap::new(), count: 0 }
    }

    pub fn next_id(&mut self) -> acp::ToolCallId {
        self.count += 1;
        format!("call-{}", self.count).into()
    }

    pub fn get(&self, key: &Key) -> Option<&Running> {
        self.running.get(key)
    }

    pub fn start(&mut self, key: Key, name: &str, title: &str, arguments: &Value) -> SessionUpdate {
        let id = self.next_id();
        let kind = KINDS.iter().find(|(_, names)| names.contains(&name)).map_or(ToolKind::Other, |(kind, _)| *kind);
        let path = arguments["path"].as_str().filter(|_| kind != ToolKind::Other);
        let call = acp::ToolCall::new(id.clone(), title)
            .kind(kind)
            .status(ToolCallStatus::InProgress)
            .locations(path.map(|path| acp::ToolCallLocation::new(self.workspace.join(path))).into_iter().collect())
            .raw_input(arguments.clone());
        let arguments = arguments.clone();
        self.running.insert(key, Running { id, title: title.to_owned(), kind, arguments, output: String::new() });
        SessionUpdate::ToolCall(call)
    }

    pub fn output(&mut self, key: &Key, text: &str) -> Option<SessionUpdate> {
        let Running { id, output, .. } = self.running.get_mut(key)?;
        output.push_str(text);
        output.drain(..output.ceil_char_boundary(output.len().saturating_sub(LIVE_BYTES)));
        Some(update(id.clone(), acp::ToolCallUpdateFields::new().content(vec![verbatim(output).into()])))
    }

    pub fn finish_tool(&mut self, key: &Key, result: &ToolResult, on_disk: OnDisk) -> Option<SessionUpdate> {
        let content = match &result.display.diff {
            Some(change) => diff::content(&self.workspace, change, on_disk),
            None => verbatim(&result.content).into(),
        };
        if let Some(running) = self.running.get_mut(key).filter(|_| !result.display.title.is_empty()) {
            running.title.clone_from(&result.display.title);
        }
        self.finish(key, result.status == ToolStatus::Ok, content)
    }

    pub fn finish(&mut self, key: &Key, succeeded: bool, content: acp::ToolCallContent) -> Option<SessionUpdate> {
        let Running { id, title, .. } = self.running.remove(key)?;
        Some(update(id, ended(succeeded).title(title).content(vec![content])))
    }

    /// Calls that a turn left open would spin in the editor for ever.
    pub fn abandon(&mut self) -> Vec<SessionUpdate> {
        self.running.drain().map(|(_, running)| update(running.id, ended(false))).collect()
    }
}

pub fn ended(succeeded: bool) -> acp::ToolCallUpdateFields {
    acp::ToolCallUpdateFields::new().status(if succeeded { ToolCallStatus::Completed } else { ToolCallStatus::Failed })
}

pub fn update(id: acp::ToolCallId, fields: acp::ToolCallUpdateFields) -> SessionUpdate {
    SessionUpdate::ToolCallUpdate(acp::ToolCallUpdate::new(id, fields))
}

/// Editors render Markdown, so text that must be seen as it is goes in a fence that it cannot close.
pub fn verbatim(text: &str) -> String {
    fenced("", text.trim_end())
}
