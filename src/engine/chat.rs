//! A turn that the user begins: a message, in either mode.

use super::{
    actor::Ending,
    changes,
    error::Result,
    plans::{self, digest},
    prompts,
    turn::{self, Conversation, Turn, input},
};
use crate::{
    plan::{self, PlanStatus},
    protocol::{AppMode, Message, Outcome, Part, ToolStatus, text},
};

pub async fn submit(turn: Turn, text: String) -> Result<Ending> {
    if let Some(command) = input::ShellLine::read(&text) {
        let (result, note) = command.run(&turn).await;
        turn.check_interrupt()?;
        if let Some(note) = note {
            turn.session.name_after(&text);
            turn.session.conversation.lock().await.push(&turn, Message::user(vec![note]))?;
        }
        let outcome = if result.status == ToolStatus::Ok { Outcome::Done } else { Outcome::Failed };
        return Ok(Ending { outcome, answer: result.content });
    }
    let parts = input::expand(&turn, &text).await;
    send(&turn, &text, parts).await.map(Into::into)
}

pub async fn submit_with(turn: Turn, text: String, attachments: Vec<Part>) -> Result<String> {
    if text.is_empty() {
        let message = Message::user(attachments);
        return send(&turn, &message.text(), message.parts).await;
    }
    let parts = input::expand(&turn, &text).await;
    send(&turn, &text, [parts, attachments].concat()).await
}

pub async fn init(turn: Turn) -> Result<String> {
    send(&turn, "Draft AGENTS.md", vec![Part::text("/init"), Part::note(prompts::INIT)]).await
}

pub async fn compact(turn: Turn, focus: Option<String>) -> Result<()> {
    turn::compact_now(&turn, &mut *turn.session.conversation.lock().await, focus.as_deref()).await
}

/// Sends a message, and lets the model work until it has answered. `request` is what the user asked, in their words.
pub async fn send(turn: &Turn, request: &str, parts: Vec<Part>) -> Result<String> {
    let (session, turn) = (&turn.session, &turn.asking(request));
    session.name_after(request);
    if session.project.options.attended {
        turn.site.warm();
    }
    let mut conversation = session.conversation.lock().await;
    let parts = background(turn, &mut conversation, request)?.into_iter().chain(parts).collect();
    conversation.tell(turn, Message::user(parts))?;
    let answer = turn::converse(turn, &mut conversation).await;
    turn.recorder.settle(turn).await?;
    let answer = answer?;
    if turn.recorder.changed_anything() {
        let project = session.project.clone();
        tokio::task::spawn_blocking(move || changes::trim(&project)).await??;
    }

    // A one-shot promises a plan's id. An answer to a question about a plan that waits is still not a plan.
    let wants_plan = session.project.options.one_shot && session.mode() == AppMode::Plan;
    if wants_plan && !plans::current(session)?.is_some_and(|plan| plan.status.is_undecided()) {
        plans::propose(turn, &mut conversation, plan::parse(&answer)?, true).await?;
    }
    Ok(answer)
}

/// What the model should know before it reads the message: a plan that it has not seen, or how past plans went.
fn background(turn: &Turn, conversation: &mut Conversation, request: &str) -> Result<Vec<Part>> {
    let session = &turn.session;
    let mut notes = Vec::new();
    let mut plan =
        plans::current(session)?.filter(|plan| !matches!(plan.status, PlanStatus::Cancelled | PlanStatus::Completed));
    if let Some(plan) = &mut plan {
        plans::take_mirror_edit(session, plan).map(drop).unwrap_or_else(|error| turn.events.warn(error.to_string()));
        if conversation.plan_known.replace((plan.id, plan.revision)) != Some((plan.id, plan.revision)) {
            notes.push(prompts::current_plan(plan, turn.window()));
        }
    }
    if session.mode() == AppMode::Plan {
        match plan.filter(|plan| plan.status.is_undecided()) {
            Some(plan) => {
                let stale = plans::stale::changed_files(&session.project, &plan)?;
                if !stale.is_empty() {
                    notes.push(format!(
                        "These files have changed since the plan was written: {}",
                        text::some_of(&stale)
                    ));
                }
            }
            None if !std::mem::replace(&mut conversation.history_known, true) => {
                notes.extend(digest::of_related_plans(&session.project, request)?);
            }
            None => {}
        }
    }
    Ok(notes.into_iter().map(Part::note).collect())
}
