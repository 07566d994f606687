//! `report_blocked`: the model's way to say that the plan is wrong.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    engine::runner::{Assignment, Halt},
    protocol::{AppMode, ToolSpec},
    safety::{Access, ToolExecutionContext},
    tools::{Output, Prepared, Tool, ToolError, parse_arguments},
};

pub struct ReportBlocked {
    spec: ToolSpec,
    assignment: Arc<Assignment>,
}

#[derive(Deserialize)]
struct Arguments {
    reason: String,
}

impl ReportBlocked {
    pub fn new(assignment: &Arc<Assignment>) -> Self {
        let description = "Stop this task because it cannot be done as planned. Say why, and what would work.";
        let spec = super::spec("report_blocked", description, json!({ "reason": { "type": "string" } }), &["reason"]);
        Self { spec, assignment: assignment.clone() }
    }
}

impl Tool for ReportBlocked {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn offered(&self, mode: AppMode) -> bool {
        mode == AppMode::Chat
    }

    fn prepare(&self, arguments: &Value, _: &ToolExecutionContext) -> Result<Prepared, ToolError> {
        let Arguments { reason } = parse_arguments(arguments)?;
        let assignment = self.assignment.clone();
        Ok(Prepared::new("report blocked", Access::Internal, |_| async move {
            assignment.halt(Halt::Blocked(reason.clone()));
            Ok(Output::new("The task is marked as blocked, and the user is told why.", reason))
        }))
    }
}
