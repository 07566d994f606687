//! Takes one call through the gate, the hooks and the snapshots, runs it, and makes its result.

use std::{borrow::Cow, path::Path, sync::Arc};

use serde_json::{Value, json};

use super::gate::{Gate, Passage, refused};
use crate::{
    config::HookEvent,
    protocol::{
        AppMode, Question, ToolCall, ToolDisplay, ToolResult, ToolStatus,
        text::{clip, headline},
    },
    safety::{
        Access, Confinement, ToolExecutionContext,
        policy::{Permit, Request},
    },
    tools::{Call, Host, Intent, Output, Prepared, ToolError},
    workspace::hash_file,
};

/// The most that the model gets from one call. Tools keep to tighter bounds of their own.
const MAX_CONTENT_BYTES: usize = 128 * 1024;
const MAX_SUMMARY_CHARS: usize = 160;

pub struct PendingCall {
    gate: Arc<Gate>,
    call: ToolCall,
    ready: Result<(Request, Prepared), ToolError>,
    is_by_user: bool,
}

impl PendingCall {
    pub(super) fn new(gate: Arc<Gate>, call: ToolCall, prepared: Result<Prepared, ToolError>) -> Self {
        let ready = prepared.map(|prepared| (Request::new(&call.name, prepared.access.clone()), prepared));
        Self { gate, call, ready, is_by_user: false }
    }

    pub fn title(&self) -> &str {
        self.ready.as_ref().map_or(&self.call.name, |(_, prepared)| &prepared.title)
    }

    /// What the model says that the call is for.
    pub fn intent(&self) -> Option<&str> {
        self.call.arguments.get("intent")?.as_str().filter(|intent| !intent.trim().is_empty())
    }

    /// None if the call could not be read.
    pub fn access(&self) -> Option<&Access> {
        self.ready.as_ref().ok().map(|(request, _)| &request.access)
    }

    /// Whether it may run beside other such calls.
    pub fn is_read_only(&self) -> bool {
        self.ready.as_ref().map_or(true, |(request, _)| request.is_read_only())
    }

    /// The user typed it: it is gated like the model's in Plan mode, and simply runs in Chat.
    pub fn by_user(self) -> Self {
        Self { is_by_user: true, ..self }
    }

    pub async fn run(self, host: Arc<dyn Host>) -> ToolResult {
        let title = self.title().to_owned();
        let run = Run { gate: &self.gate, call: &self.call, host: &host, is_by_user: self.is_by_user };
        let outcome = match self.ready {
            Ok((request, prepared)) => run.all(&request, prepared).await,
            Err(error) => Err(error),
        };
        let (status, output) = match outcome {
            Ok(output) => (if output.failed { ToolStatus::Error } else { ToolStatus::Ok }, output),
            Err(ToolError::Refused { summary, message }) => {
                (ToolStatus::Refused, Output::new(self.gate.mask(&message), format!("refused: {summary}")))
            }
            Err(error @ ToolError::Interrupted) => (ToolStatus::Error, Output::new(error.to_string(), "interrupted")),
            Err(ToolError::Failed(message)) => (ToolStatus::Error, failure(&self.gate.mask(&message))),
        };
        let Output { content, summary, images, diff, .. } = output;
        let display = ToolDisplay { title, summary, diff };
        ToolResult {
            call_id: self.call.id,
            status,
            content: clip(&content, MAX_CONTENT_BYTES).into_owned(),
            images,
            display,
        }
    }
}

struct Run<'a> {
    gate: &'a Gate,
    call: &'a ToolCall,
    host: &'a Arc<dyn Host>,
    is_by_user: bool,
}

/// A call that nothing stands in the way of any more.
struct Cleared {
    permit: Permit,
    context: ToolExecutionContext,
    /// The host has taken its snapshot, and waits for `after_change`.
    is_watched: bool,
}

impl Run<'_> {
    async fn all(&self, request: &Request, prepared: Prepared) -> Result<Output, ToolError> {
        let Prepared { preview, run, .. } = prepared;
        let illustrate = |question: &mut Question| {
            question.diffs.extend(preview.as_ref().map(|preview| preview()).transpose()?);
            let shows_arguments = match request.access {
                Access::Fetch { .. } => self.has_more_than_an_address(),
                ref access => matches!(access, Access::Mcp { .. }),
            };
            if shows_arguments {
                question.subject = format!("{}\n{:#}", question.subject, self.call.arguments);
            }
            Ok(())
        };
        let mut passage = Passage { request, id: Some(&self.call.id), illustrate: &illustrate, approved: None };
        let Cleared { permit, context, is_watched } = self.clear(&mut passage).await?;

        let revealed = self.gate.masker.reveal(permit.secrets);
        let (id, host) = (self.call.id.clone(), self.host.clone());
        let running = run(Call { id, context, confinement: permit.confinement, host });
        let outcome = match request.access {
            // These leave nothing half done. The others end by themselves, and say how far they got.
            Access::Read(_) | Access::Search | Access::Fetch { .. } => self.until_interrupted(running).await.flatten(),
            _ => running.await,
        };
        let mut outcome = outcome.map(|output| self.masked(output));
        drop(revealed);

        // What a hook changes, as a formatter does, belongs to the call.
        if let Ok(output) = &mut outcome {
            self.after_hooks(request, output).await;
        }
        if is_watched && let Err(error) = self.host.after_change().await {
            let (Ok(output), ToolError::Failed(problem)) = (&mut outcome, &error) else {
                return outcome.and(Err(error));
            };
            output.content += &format!("\n\n{problem}");
            output.failed = true;
        }
        outcome
    }

    fn has_more_than_an_address(&self) -> bool {
        self.call.arguments.as_object().is_some_and(|all| all.keys().any(|key| key != "url" && key != "intent"))
    }

    /// Hooks and the question about drift take time too, so it starts again if the mode or level changed meanwhile.
    async fn clear(&self, passage: &mut Passage<'_>) -> Result<Cleared, ToolError> {
        let (host, request) = (self.host.as_ref(), passage.request);
        let mut is_hooked = false;
        loop {
            if host.cancellation().is_cancelled() {
                return Err(ToolError::Interrupted);
            }
            let context = host.context();
            let (permit, context) = if self.is_exempt(&context) {
                (self.gate.policy.permit_user(request, &context), context)
            } else {
                self.refuse_masks(request)?;
                self.gate.pass(passage, host).await?
            };
            if !std::mem::replace(&mut is_hooked, true)
                && let Err(reason) = self.fire(HookEvent::BeforeTool, request, None).await?
            {
                return Err(refused("hook", format!("A hook of the user's denied this call: {reason}")));
            }
            let intent = intent(request, &permit);
            let is_watched = intent.is_some();
            if let Some(intent) = intent {
                host.before_change(intent).await?;
            }
            let now = host.context();
            let is_same = (now.app_mode, now.auto_approve) == (context.app_mode, context.auto_approve);
            if is_same && !host.cancellation().is_cancelled() {
                return Ok(Cleared { permit, context: now, is_watched });
            } else if is_watched {
                host.after_change().await?;
            }
        }
    }

    fn is_exempt(&self, context: &ToolExecutionContext) -> bool {
        self.is_by_user && context.app_mode == AppMode::Chat
    }

    /// A model that copies masked text into a file would overwrite the real value.
    fn refuse_masks(&self, request: &Request) -> Result<(), ToolError> {
        let texts = self.call.arguments.as_object().into_iter().flat_map(|all| all.values()).filter_map(Value::as_str);
        let can_write = matches!(request.access, Access::Edit(_) | Access::Shell { .. } | Access::Code { .. });
        match texts.filter(|_| can_write && !request.is_read_only()).find_map(|text| self.gate.masker.marker_in(text)) {
            None => Ok(()),
            Some(marker) => Err(ToolError::Failed(format!(
                "`{marker}` stands for a secret that was hidden from you; it is not the real text. Edit around it, and \
                 leave it out of what you write."
            ))),
        }
    }

    async fn after_hooks(&self, request: &Request, output: &mut Output) {
        if let Ok(Err(reason)) = self.fire(HookEvent::AfterTool, request, Some(output)).await {
            output.content +=
                &format!("\n\nThe call ran, but a hook of the user's objects: {}", self.gate.mask(&reason));
            output.failed = true;
        }
        if let Access::Edit(path) = &request.access
            && self.gate.hooks.has(HookEvent::AfterTool)
            && self.differs_from_seen(path).await
        {
            output.content +=
                "\n\nA hook of the user's then changed the file. Read it again before you edit it further.";
        }
    }

    async fn differs_from_seen(&self, path: &Path) -> bool {
        let (Some(seen), path) = (self.host.seen().get(path), path.to_owned()) else { return false };
        let hash = move || hash_file(&path).ok().flatten();
        tokio::task::spawn_blocking(hash).await.is_ok_and(|now| now != Some(seen))
    }

    /// The inner error is a hook's denial.
    async fn fire(
        &self,
        event: HookEvent,
        request: &Request,
        output: Option<&Output>,
    ) -> Result<Result<(), String>, ToolError> {
        if !self.gate.hooks.has(event) || self.is_exempt(&self.host.context()) {
            return Ok(Ok(()));
        }
        let mut payload = json!({ "tool": self.call.name, "arguments": self.call.arguments });
        let context = self.host.context();
        // The model may spell a path in many ways, and a guard should have to know only one.
        if let Access::Read(path) | Access::Edit(path) = &request.access {
            payload["path"] = context.show(path).into();
        }
        if let Some(output) = output {
            payload["result"] = json!({ "content": output.content, "failed": output.failed });
        }
        self.until_interrupted(self.gate.hooks.fire(event, payload, &context)).await
    }

    async fn until_interrupted<T>(&self, work: impl Future<Output = T>) -> Result<T, ToolError> {
        self.host.cancellation().run_until_cancelled(work).await.ok_or(ToolError::Interrupted)
    }

    fn masked(&self, mut output: Output) -> Output {
        let patch = output.diff.as_mut().map(|diff| &mut diff.patch);
        for text in [&mut output.content, &mut output.summary].into_iter().chain(patch) {
            if let Cow::Owned(masked) = self.gate.masker.mask(text) {
                *text = masked;
            }
        }
        output
    }
}

/// What the call can change, if anything.
fn intent(request: &Request, permit: &Permit) -> Option<Intent> {
    let can_write = !request.is_read_only() && !matches!(permit.confinement, Confinement::ReadOnly(_));
    match &request.access {
        Access::Edit(path) => Some(Intent::Path(path.clone())),
        Access::Shell { .. } | Access::Code { .. } | Access::Mcp { .. } if can_write => {
            Some(Intent::Anything(permit.written.clone()))
        }
        _ => None,
    }
}

fn failure(message: &str) -> Output {
    Output::new(message, headline(message, MAX_SUMMARY_CHARS))
}
