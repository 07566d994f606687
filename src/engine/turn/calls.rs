//! Runs the tool calls of one reply.

use std::{path::Path, sync::Arc};

use futures::{StreamExt, future::BoxFuture, stream};

use super::{Conversation, Turn};
use crate::{
    config,
    engine::{error::Result, plans::stale, runner::drift, tools::AGENT},
    protocol::{EventKind, Message, Part, ToolCall, ToolDisplay, ToolResult, ToolStatus},
    safety::Access,
    tools::{
        Host,
        registry::{PendingCall, ToolRegistry},
    },
};

const CALLS_AT_ONCE: usize = 8;

/// Adds a result for every call to the conversation, and gives that message.
pub async fn run_batch(
    turn: &Turn,
    registry: &ToolRegistry,
    conversation: &mut Conversation,
    calls: &[&ToolCall],
) -> Result<Arc<Message>> {
    let prepare = |call: &ToolCall| registry.prepare(call, &turn.context());
    let prepared: Vec<PendingCall> = calls.iter().map(|call| prepare(call)).collect();
    let edits = calls.iter().zip(&prepared).filter_map(|(call, pending)| edited_file(call, pending));
    let withheld = drift::before_edits(turn, edits.map(Path::to_owned).collect()).await?;
    let instructions = instructions(turn, conversation, &prepared);
    prepared.iter().filter_map(PendingCall::access).for_each(|access| stale::note_reading(turn, access));

    // A sub-agent records its own changes, which must not be counted again as a background job's.
    if calls.iter().any(|call| call.name == AGENT) {
        turn.recorder.settle(turn).await?;
    }

    let mut parts = Vec::new();
    let mut beside: Vec<BoxFuture<'_, ToolResult>> = Vec::new();
    let mut written = false;
    for (call, pending) in calls.iter().zip(prepared) {
        let alone = !pending.is_read_only() && call.name != AGENT;
        if alone {
            parts.extend(at_once(&mut beside).await);
        }
        // An earlier call may have changed where a path leads, and the gate must judge where it leads now.
        let pending = if written { prepare(call) } else { pending };
        written |= !pending.is_read_only();
        let refusal = edited_file(call, &pending).filter(|file| withheld.iter().any(|withheld| withheld == file));
        let refusal = refusal.map(|_| drift::WITHHELD);
        beside.push(Box::pin(run_unless(turn, call, pending, refusal)));
        if alone {
            parts.extend(at_once(&mut beside).await);
        }
    }
    parts.extend(at_once(&mut beside).await);

    let reviewed = if written && !turn.cancel.is_cancelled() { drift::review(turn).await } else { Ok(None) };
    parts.extend(reviewed.as_ref().ok().and_then(Clone::clone));
    parts.extend(instructions);
    let results = conversation.push(turn, Message::user(parts))?;
    turn.recorder.watch_jobs(turn).await?;
    reviewed.map(|_| results)
}

async fn at_once(calls: &mut Vec<BoxFuture<'_, ToolResult>>) -> Vec<Part> {
    let results: Vec<ToolResult> = stream::iter(std::mem::take(calls)).buffered(CALLS_AT_ONCE).collect().await;
    results.into_iter().map(Part::ToolResult).collect()
}

/// The file that a call edits. Making a folder is never drift.
fn edited_file<'a>(call: &ToolCall, pending: &'a PendingCall) -> Option<&'a Path> {
    match pending.access() {
        Some(Access::Edit(path)) if call.name != "create_directory" => Some(path),
        _ => None,
    }
}

/// Runs one call, and announces its start and its end.
pub async fn run(turn: &Turn, call: &ToolCall, pending: PendingCall) -> ToolResult {
    run_unless(turn, call, pending, None).await
}

async fn run_unless(turn: &Turn, call: &ToolCall, pending: PendingCall, drifted: Option<&str>) -> ToolResult {
    let title = pending.title().to_owned();
    turn.events.emit(EventKind::ToolStarted {
        call_id: call.id.clone(),
        name: call.name.clone(),
        title: title.clone(),
        intent: pending.intent().map(str::to_owned),
        arguments: call.arguments.clone(),
    });
    let refusal = if turn.cancel.is_cancelled() {
        Some(("interrupted", "The user interrupted the turn, so this call did not run."))
    } else if let Some(reason) = drifted {
        Some(("refused: outside the task's files", reason))
    } else if turn.assignment.as_ref().is_some_and(|assignment| assignment.is_halted()) {
        Some(("not run: the task stopped", "The task was stopped, so this call did not run."))
    } else {
        None
    };
    let result = match refusal {
        Some((summary, content)) => ToolResult {
            call_id: call.id.clone(),
            status: ToolStatus::Refused,
            content: content.into(),
            images: Vec::new(),
            display: ToolDisplay { title, summary: summary.into(), diff: None },
        },
        None => pending.run(turn.host()).await,
    };
    turn.events.emit(EventKind::ToolFinished { result: result.clone() });
    result
}

/// The instruction files of folders that the model enters for the first time.
fn instructions(turn: &Turn, conversation: &mut Conversation, calls: &[PendingCall]) -> Vec<Part> {
    let mut notes = Vec::new();
    for call in calls {
        let Some(Access::Read(path) | Access::Edit(path)) = call.access() else { continue };
        let Some(folder) = path.parent().filter(|folder| folder.starts_with(&turn.site.root)) else { continue };
        if !conversation.instructed.insert(folder.to_owned()) {
            continue;
        }
        let (home, context) = (&turn.session.project.options.home, turn.context());
        let denies = |file: &Path| turn.kit.gate.denies_read(file, &context);
        for (file, text) in config::nested_instructions(home, &turn.site.root, path, &denies) {
            let name = context.show(&file);
            if conversation.instructed.insert(file) {
                notes.push(Part::note(format!("The project's instructions for this folder, from {name}:\n\n{text}")));
            }
        }
    }
    notes
}
