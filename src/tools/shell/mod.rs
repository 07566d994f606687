//! Runs shell commands: for the `bash`, `job` and `code_exec` tools, and for a plan's checks.

mod bash;
mod capture;
mod code;
mod consent;
mod jobs;
mod process;

use std::{path::Path, sync::Arc};

use self::{
    capture::OutputFiles,
    consent::Offer,
    jobs::Jobs,
    process::{Ran, Script},
};
use super::{Call, Intent, Tool, ToolError, registry::Gate};
use crate::{
    config::Home,
    protocol::AppMode,
    safety::{
        Confinement, ToolExecutionContext,
        launcher::{Child, Launch, Launcher},
        sandbox,
    },
    workspace::Copies,
};

/// One session's commands. Dropping it ends its background jobs.
pub struct Shell {
    launcher: Arc<Launcher>,
    gate: Arc<Gate>,
    copies: Arc<Copies>,
    files: Arc<OutputFiles>,
    jobs: Jobs,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Finished {
    /// None if a signal ended it.
    pub code: Option<i32>,
    /// Bounded, with secrets masked.
    pub output: String,
    pub timed_out: bool,
    /// What the sandbox stopped, if that made the command fail and no grant was given.
    pub denied: Option<String>,
}

/// Which denials are put to the user.
#[derive(Clone, Copy, PartialEq)]
enum Asks {
    Never,
    OnFailure,
    Always,
}

impl Shell {
    pub fn new(launcher: Arc<Launcher>, gate: Arc<Gate>, home: Home, copies: Arc<Copies>) -> Arc<Self> {
        Arc::new(Self { launcher, gate, copies, files: Arc::new(OutputFiles::new(home)), jobs: Jobs::default() })
    }

    pub fn tools(self: &Arc<Self>) -> Vec<Arc<dyn Tool>> {
        vec![
            Arc::new(bash::Bash::new(self.clone())),
            Arc::new(jobs::JobTool::new(self.clone())),
            Arc::new(code::CodeExec::new(self.clone())),
        ]
    }

    /// Runs a command that needs no gate, such as an approved check, for at most `call.context.timeout_secs`.
    pub async fn run(&self, command: &str, call: &Call, offer_grant: bool) -> Result<Finished, ToolError> {
        let asks = if offer_grant { Asks::OnFailure } else { Asks::Never };
        let ran = self.execute(&Script::command(command), call, asks).await?;
        let denied = ran.denial.as_ref().filter(|_| !ran.status.success() && !ran.timed_out);
        Ok(Finished {
            code: ran.status.code().filter(|_| !ran.timed_out),
            denied: denied.map(|denial| self.gate.mask(&denial.what)),
            timed_out: ran.timed_out,
            output: self.gate.mask(&ran.output_with_notes()),
        })
    }

    /// Whether a background job that can write is running in this workspace or copy.
    pub fn has_writing_jobs(&self, folder: &Path) -> bool {
        self.jobs.any_writes(folder)
    }

    /// Ends the background jobs in this workspace or copy, and waits until they are gone.
    pub async fn end_jobs(&self, folder: &Path) {
        self.jobs.end_in(folder).await;
    }

    /// Runs a script, and runs it again for as long as the user widens its sandbox.
    async fn execute(&self, script: &Script, call: &Call, asks: Asks) -> Result<Ran, ToolError> {
        let mut confinement = call.confinement.clone();
        let mut ran = self.once(script, &confinement, call).await?;
        while let Some(offer) = Offer::new(&ran, &confinement, call, asks) {
            confinement = match offer.put(script, call, &self.gate).await {
                Ok(wider) => wider,
                Err(note) => {
                    ran.notes.push(note);
                    break;
                }
            };
            // No snapshot is taken around a command that the gate made read-only.
            let unwatched = matches!(call.confinement, Confinement::ReadOnly(_));
            if unwatched {
                call.host.before_change(Intent::Anything(Vec::new())).await?;
            }
            let again = match call.host.context().app_mode {
                AppMode::Chat => self.once(script, &confinement, call).await,
                AppMode::Plan => Err(ToolError::Interrupted),
            };
            if unwatched {
                call.host.after_change().await?;
            }
            let earlier = std::mem::replace(&mut ran, again?);
            ran.notes.extend(earlier.notes);
            ran.notes.push("The sandbox stopped a first run part-way; the user allowed this one.".into());
        }
        ran.notes.dedup();
        if call.host.cancellation().is_cancelled() {
            return Err(ToolError::Interrupted);
        }
        Ok(ran)
    }

    async fn once(&self, script: &Script, confinement: &Confinement, call: &Call) -> Result<Ran, ToolError> {
        let mut launch = self.confine(script, confinement, call);
        let is_for_git = matches!(confinement, Confinement::Workspace(grants) if grants.is_for_git);
        if is_for_git && !self.has_writing_jobs(&call.context.working_directory) {
            launch = launch.for_git();
        }
        let mut ran = self.watch(self.start(launch)?, script, call).await?;
        if matches!(confinement, Confinement::ReadOnly(_)) {
            ran.notes.extend(script.notes_on_masks());
        }
        let mut set_aside = std::mem::take(&mut ran.set_aside);
        set_aside.extend(self.jobs.take_set_aside());
        ran.notes.extend(consent::review(&set_aside, call).await);
        Ok(ran)
    }

    /// Runs a script in a throw-away copy of the workspace.
    async fn experiment(&self, script: &Script, call: &Call) -> Result<Ran, ToolError> {
        let failed = |why: String| ToolError::Failed(format!("There is no scratch copy to run it in: {why}"));
        if call.context.original.is_some() {
            return Err(failed("this task already works in a copy. Run it without `scratch`.".into()));
        }
        let copies = self.copies.clone();
        let acquired = tokio::task::spawn_blocking(move || copies.acquire(sandbox::can_mount()));
        let acquired = call.host.cancellation().run_until_cancelled(acquired).await.ok_or(ToolError::Interrupted)?;
        let copy = acquired.map_err(|error| failed(error.to_string()))?.map_err(|error| failed(error.to_string()))?;
        let context = ToolExecutionContext {
            working_directory: copy.root().to_owned(),
            original: Some(call.context.working_directory.clone()),
            ..call.context.clone()
        };
        let launch = script.launch(&context).experiment(&context).veiled(self.gate.veil(&call.confinement, &context));
        let mut ran = self.watch(self.start(launch)?, script, call).await?;
        if call.host.cancellation().is_cancelled() {
            return Err(ToolError::Interrupted);
        }
        ran.notes.push("It ran in a scratch copy with no network; its changes are gone.".into());
        Ok(ran)
    }

    fn confine(&self, script: &Script, confinement: &Confinement, call: &Call) -> Launch {
        let veil = self.gate.veil(confinement, &call.context);
        script.launch(&call.context).confined(confinement.clone(), &call.context).veiled(veil)
    }

    fn start(&self, launch: Launch) -> Result<Child, ToolError> {
        self.launcher.spawn(launch).map_err(process::not_started)
    }
}
