//! `update_plan`: replaces the plan's or one passage of it.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    engine::{
        error::{EngineError, Result},
        plans,
        turn::Turn,
    },
    plan,
    protocol::{AppMode, ToolSpec, text},
    safety::{Access, ToolExecutionContext},
    tools::{Output, Prepared, Tool, ToolError, parse_arguments},
    workspace,
};

pub struct UpdatePlan {
    spec: ToolSpec,
    turn: Turn,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "either `old` and `new`, or `text`")]
enum Arguments {
    Passage {
        old: String,
        new: String,
    },
    Whole {
        #[serde(alias = "plan", alias = "markdown", alias = "content")]
        text: String,
    },
}

impl UpdatePlan {
    pub fn new(turn: &Turn) -> Self {
        let description = "Revise the plan: replace the unique passage `old` with `new`, or all of it with `text`.";
        let properties =
            json!({ "old": { "type": "string" }, "new": { "type": "string" }, "text": { "type": "string" } });
        Self { spec: super::spec("update_plan", description, properties, &[]), turn: turn.clone() }
    }
}

impl Tool for UpdatePlan {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn offered(&self, mode: AppMode) -> bool {
        mode == AppMode::Plan
    }

    fn keeps_to_spec(&self) -> bool {
        false
    }

    fn prepare(&self, arguments: &Value, _: &ToolExecutionContext) -> Result<Prepared, ToolError> {
        let (arguments, turn) = (parse_arguments(arguments)?, self.turn.clone());
        Ok(Prepared::new("update the plan", Access::Internal, |_| async move { Ok(update(&turn, arguments).await?) }))
    }
}

async fn update(turn: &Turn, arguments: Arguments) -> Result<Output> {
    let failed = |text: &str| EngineError::Failed(text.into());
    if turn.mode() != AppMode::Plan {
        return Err(failed("Plans are written in Plan mode, which only the user can enter."));
    }
    let text = match arguments {
        Arguments::Whole { text } => text,
        Arguments::Passage { old, new } => {
            let mut plan = plans::current(&turn.session)?
                .filter(|plan| plan.status.is_undecided())
                .ok_or_else(|| failed("There is no plan under review. Write a whole one."))?;
            plans::take_mirror_edit(&turn.session, &mut plan)?;
            let edited = workspace::replace_unique(plan.markdown.as_bytes(), &old, &new);
            String::from_utf8_lossy(&edited.map_err(|error| failed(&error.to_string()))?).into_owned()
        }
    };
    let content = plan::parse(&text)?;
    if content.tasks.is_empty() && plans::current(&turn.session)?.is_some_and(|plan| !plan.tasks.is_empty()) {
        return Err(failed("That text has no tasks, so the plan is unchanged. Answer a question in your reply."));
    }
    let plan = plans::save_proposal(turn, content, true).await?;
    let summary = format!("revision {}, {}", plan.revision, text::count(plan.tasks.len(), "task"));
    Ok(match plans::faults(&plan) {
        Some(faults) => Output { failed: true, ..Output::new(format!("Saved as {summary}. {faults}"), summary) },
        None => Output::new(format!("Saved as {summary}. The user sees it, so do not repeat it."), summary),
    })
}
