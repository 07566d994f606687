//! `agent`: a sub-agent with a context of its own, and never more rights than its parent.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    engine::turn::{Conversation, Role, Turn, converse},
    protocol::{AppMode, Message, Part, ToolSpec, text},
    safety::{Access, ToolExecutionContext},
    tools::{Output, Prepared, Tool, ToolError, parse_arguments},
};

pub const AGENT: &str = "agent";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum AgentKind {
    Research,
    Code,
    Test,
}

pub struct Agent {
    for_chat: ToolSpec,
    for_planning: ToolSpec,
    parent: Turn,
}

#[derive(Deserialize)]
struct Arguments {
    kind: AgentKind,
    prompt: String,
}

impl Agent {
    pub fn new(parent: &Turn) -> Self {
        let spec = |kinds: &[&str]| {
            let description = "Give a self-contained job, such as a wide search, to a sub-agent that sees only `prompt` \
                               and reports back. Several run at once. `research` only reads.";
            let properties = json!({ "kind": { "type": "string", "enum": kinds }, "prompt": { "type": "string" } });
            super::spec(AGENT, description, properties, &["kind", "prompt"])
        };
        Self {
            for_chat: spec(&["research", "code", "test"]),
            for_planning: spec(&["research"]),
            parent: parent.clone(),
        }
    }
}

impl Tool for Agent {
    fn spec(&self) -> &ToolSpec {
        if self.parent.mode() == AppMode::Plan { &self.for_planning } else { &self.for_chat }
    }

    fn prepare(&self, arguments: &Value, _: &ToolExecutionContext) -> Result<Prepared, ToolError> {
        let Arguments { kind, prompt } = parse_arguments(arguments)?;
        let title = format!("{} agent: {}", format!("{kind:?}").to_lowercase(), text::headline(&prompt, 70));
        let mut turn = self.parent.branch(Role::Agent(kind)).asking(&prompt);
        turn.kit = turn.kit.with_own_shell(&turn.session.project);
        // What the planner's researchers read is what the plan rests on, so they share its record. One that edits
        // must not vouch for files that its parent has not seen.
        if self.parent.mode() == AppMode::Chat {
            turn.seen = Arc::default();
        }
        Ok(Prepared::new(title, Access::Agent { writes: kind != AgentKind::Research }, |call| async move {
            turn.events.parent_call = Some(call.id);
            let mut conversation = Conversation::default();
            conversation.push(&turn, Message::user(vec![Part::text(prompt)]))?;
            let report = converse(&turn, &mut conversation).await;
            turn.kit.shell.end_jobs(&turn.site.root).await;
            turn.recorder.settle(&turn).await?;
            let calls = conversation.messages().iter().flat_map(|message| message.calls()).count();
            Ok(Output::new(report?, text::count(calls, "call")))
        }))
    }
}
