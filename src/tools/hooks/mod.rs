//! Runs the user's hooks: commands that are told of an event as JSON, and can deny it by failing.

use std::{io, process::ExitStatus, sync::Arc, time::Duration};

use futures::FutureExt;
use globset::{Glob, GlobSet};
use serde_json::{Value, json};
use tokio::io::AsyncReadExt;

use crate::{
    config::{Hook, HookEvent},
    protocol::AppMode,
    safety::{
        Confinement, Grants, ToolExecutionContext,
        launcher::{Launch, Launcher},
    },
};

const DEFAULT_TIMEOUT: u64 = 60;
/// How much of a hook's output becomes the reason.
const MAX_REASON_BYTES: u64 = 8 * 1024;

pub struct Hooks {
    hooks: Vec<Hook>,
    launcher: Arc<Launcher>,
}

impl Hooks {
    pub fn new(hooks: Vec<Hook>, launcher: Arc<Launcher>) -> Self {
        Self { hooks, launcher }
    }

    pub fn has(&self, event: HookEvent) -> bool {
        self.hooks.iter().any(|hook| hook.on == event)
    }

    /// Runs the event's hooks in order, up to the first that denies. One that cannot run, or takes too long, denies.
    pub async fn fire(&self, event: HookEvent, payload: Value, context: &ToolExecutionContext) -> Result<(), String> {
        let mut input = json!({
            "event": event,
            "session_id": context.session_id,
            "workspace": context.original.as_ref().unwrap_or(&context.working_directory).to_string_lossy(),
            "mode": context.app_mode,
            "permissions": context.auto_approve,
            "plan_id": context.active_plan_id,
        });
        if let (Value::Object(input), Value::Object(payload)) = (&mut input, payload) {
            input.extend(payload);
        }
        let line = format!("{input}\n");
        // Approval ends planning, though the mode only changes once these hooks have agreed.
        let app_mode = if event == HookEvent::PlanApproved { AppMode::Chat } else { context.app_mode };
        let context = &ToolExecutionContext { app_mode, ..context.clone() };
        for hook in self.hooks.iter().filter(|hook| hook.on == event && applies(hook, input["tool"].as_str())) {
            let limit = hook.timeout.unwrap_or(DEFAULT_TIMEOUT);
            let command = &hook.command;
            match tokio::time::timeout(Duration::from_secs(limit), self.run(command, &line, context)).await {
                Ok(Ok((status, _))) if status.success() => {}
                Ok(Ok((status, output))) if output.is_empty() => {
                    return Err(format!("`{command}` ended with {status}"));
                }
                Ok(Ok((_, output))) => return Err(output),
                Ok(Err(error)) => return Err(format!("`{command}` could not run: {error}")),
                Err(_) => return Err(format!("`{command}` did not end within {limit} s")),
            }
        }
        Ok(())
    }

    async fn run(
        &self,
        command: &str,
        input: &str,
        context: &ToolExecutionContext,
    ) -> io::Result<(ExitStatus, String)> {
        let confinement = match context.app_mode {
            AppMode::Plan => Confinement::ReadOnly(Grants::default()),
            // Nothing may change the original of a copy.
            AppMode::Chat if context.original.is_some() => {
                Confinement::Workspace(Grants { network: true, ..Grants::default() })
            }
            AppMode::Chat => Confinement::None,
        };
        let launch = Launch::new("bash", &context.working_directory).args(["-c", command]);
        let mut child = self.launcher.spawn(launch.confined(confinement, context).stdin_piped().merge_stderr())?;
        let (feed, stdout) = (child.feed(input.as_bytes()).map(io::Result::Ok), child.stdout.take());
        let read = async {
            let mut start = Vec::new();
            if let Some(mut stdout) = stdout {
                (&mut stdout).take(MAX_REASON_BYTES).read_to_end(&mut start).await?;
                tokio::io::copy(&mut stdout, &mut tokio::io::sink()).await?;
            }
            Ok(String::from_utf8_lossy(&start).trim().to_owned())
        };
        let ((), output, status) = tokio::try_join!(feed, read, child.wait())?;
        Ok((status, output))
    }
}

/// A hook whose glob is not valid applies to every tool, since it may be a guard.
fn applies(hook: &Hook, tool: Option<&str>) -> bool {
    let glob = hook.tools.as_deref().and_then(|glob| GlobSet::new([Glob::new(glob).ok()?]).ok());
    glob.zip(tool).is_none_or(|(glob, tool)| glob.is_match(tool))
}
