//! The `bash` tool.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Asks, Shell, process::Script};
use crate::{
    protocol::ToolSpec,
    safety::{Access, ToolExecutionContext},
    tools::{Call, Prepared, Tool, ToolError, parse_arguments},
};

/// The longest limit that the model may ask for, unless the settings allow more.
const MAX_TIMEOUT_SECS: u64 = 3600;
const MAX_TITLE: usize = 200;

pub struct Bash {
    shell: Arc<Shell>,
    spec: ToolSpec,
}

#[derive(Deserialize)]
struct Arguments {
    command: String,
    timeout: Option<f64>,
    background: Option<bool>,
    scratch: Option<bool>,
}

impl Bash {
    pub fn new(shell: Arc<Shell>) -> Self {
        let description = "Run a command in a fresh bash at the workspace root, with no terminal. \
            Put temp files in $TMPDIR.";
        let parameters = json!({
            "type": "object",
            "properties": {
                "command": { "type": "string" },
                "timeout": { "type": "integer", "description": "Seconds" },
                "background": { "type": "boolean", "description": "Keep it running as a job" },
                "scratch": { "type": "boolean", "description": "Run in a full throw-away copy, offline; works in Plan mode" },
                "intent": { "type": "string", "description": "Why, in a few words" },
            },
            "required": ["command"],
        });
        Self { shell, spec: ToolSpec { name: "bash".into(), description: description.into(), parameters } }
    }
}

impl Tool for Bash {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn prepare(&self, arguments: &Value, _: &ToolExecutionContext) -> Result<Prepared, ToolError> {
        let Arguments { command, timeout, background, scratch } = parse_arguments(arguments)?;
        let (background, scratch) = (background.unwrap_or(false), scratch.unwrap_or(false));
        if command.trim().is_empty() || command.contains('\0') {
            return Err(ToolError::Failed("`command` is empty or holds a NUL character. Give shell text.".into()));
        }
        if background && scratch {
            return Err(ToolError::Failed("A scratch copy lasts for one call. Leave out `background`.".into()));
        }
        // Models fill in an optional number with 0.
        let timeout = timeout.filter(|seconds| *seconds > 0.0).map(|seconds| seconds.ceil() as u64);
        let (shell, script, title) = (self.shell.clone(), Script::command(&command), title(&command));
        let access = if scratch { Access::Experiment { command } } else { Access::Shell { command } };
        Ok(Prepared::new(title, access, move |mut call: Call| async move {
            if background {
                return shell.start_job(script, &call).await;
            }
            if let Some(seconds) = timeout {
                call.context.timeout_secs = seconds.min(MAX_TIMEOUT_SECS.max(call.context.timeout_secs));
            }
            let ran = match scratch {
                true => shell.experiment(&script, &call).await?,
                false => shell.execute(&script, &call, Asks::Always).await?,
            };
            Ok(ran.into_output())
        }))
    }
}

/// The start of the first line.
pub fn title(source: &str) -> String {
    let source = source.trim();
    let start: String = source.chars().take_while(|letter| *letter != '\n').take(MAX_TITLE).collect();
    if start.len() < source.len() { start + " ..." } else { start }
}
