//! The tools that a turn has, and the one way to call them: through the gate.

mod arguments;
mod call;
mod gate;
mod question;

use std::sync::Arc;

pub use call::PendingCall;
pub use gate::Gate;
use indexmap::IndexMap;
pub(super) use question::Yes;

use super::{Prepared, Tool, ToolError};
use crate::{
    protocol::{AppMode, ToolCall, ToolSpec},
    safety::ToolExecutionContext,
};

#[derive(Clone)]
pub struct ToolRegistry {
    gate: Arc<Gate>,
    tools: IndexMap<String, Arc<dyn Tool>>,
}

impl ToolRegistry {
    pub fn new(gate: Arc<Gate>) -> Self {
        Self { gate, tools: IndexMap::new() }
    }

    /// A tool of the same name is replaced where it stands, so that the order of a request's tools holds.
    pub fn register(&mut self, tool: Arc<dyn Tool>) {
        self.tools.insert(tool.spec().name.clone(), tool);
    }

    /// What the model is offered, in the order of registration.
    pub fn specs(&self, mode: AppMode) -> Vec<ToolSpec> {
        self.offered(mode).cloned().collect()
    }

    /// Reads a call. One that is broken or unknown gives an error result when it is run.
    pub fn prepare(&self, call: &ToolCall, context: &ToolExecutionContext) -> PendingCall {
        let mut call = call.clone();
        // The gate and the hooks must see the real tool behind one that passes calls on.
        let behind = self.tools.get(&call.name).filter(|_| !self.gate.policy.denies_tool(&call.name));
        if let Some((name, arguments)) = behind.and_then(|tool| tool.stands_for(&call.arguments)) {
            (call.name, call.arguments) = (name, arguments);
        }
        let prepared = self.read(&mut call, context);
        PendingCall::new(self.gate.clone(), call, prepared)
    }

    fn read(&self, call: &mut ToolCall, context: &ToolExecutionContext) -> Result<Prepared, ToolError> {
        let (name, mode) = (&call.name, context.app_mode);
        if let Some(problem) = &call.broken {
            return Err(ToolError::Failed(format!("This call did not run: {problem}")));
        }
        let Some(tool) = self.tools.get(name) else {
            let known = self.offered(mode).map(|spec| spec.name.as_str()).collect::<Vec<_>>().join(", ");
            return Err(ToolError::Failed(format!("There is no tool named `{name}`. The tools are: {known}.")));
        };
        let fitted = if tool.keeps_to_spec() { arguments::fit(&mut call.arguments, tool.spec()) } else { Ok(()) };
        fitted.and_then(|()| tool.prepare(&call.arguments, context)).map_err(|error| {
            // Mending the arguments would not help.
            if mode == AppMode::Plan && !tool.offered(mode) && tool.offered(AppMode::Chat) {
                let message =
                    format!("Plan mode is read-only, so `{name}` is not available. Put the step in the plan.");
                return ToolError::Refused { summary: "Plan mode".into(), message };
            }
            error
        })
    }

    fn offered(&self, mode: AppMode) -> impl Iterator<Item = &ToolSpec> {
        let specs = self.tools.values().filter(move |tool| tool.offered(mode)).map(|tool| tool.spec());
        specs.filter(|spec| !self.gate.policy.denies_tool(&spec.name))
    }
}
