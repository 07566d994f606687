//! Guided mode, for a model that cannot call tools: planwright supplies the files, asks for one thing at a time, and
//! turns the answers into the plan and the calls that another model would have made.
//!
//! Each question stands alone, since such models have small windows and lose their way in a long conversation.

mod blocks;
mod checks;
mod content;
mod files;
mod plan;
mod rewrite;

use std::sync::Arc;

use serde_json::Value;

use super::{
    error::Result,
    plans::{self, digest},
    turn::{Conversation, Turn},
};
use crate::{
    llm::{Completion, Delta, Model, Request, Stop, estimate_tokens},
    protocol::{AppMode, Message, Part, Role, Usage, text},
};

const SYSTEM: &str = include_str!("../prompts/guided.md");
/// Code takes about this many bytes a token.
const TOKEN_BYTES: usize = 3;
const EARLIER_MESSAGES: usize = 6;

// Shares of the window, in per cent. What is left is for the answer.
const FILES: usize = 40;
const REQUEST: usize = 20;
const BACKGROUND: usize = 7;

type OnDelta<'a> = &'a mut (dyn FnMut(Delta<'_>) + Send);

/// The model, and the turn that it answers in.
struct Guided<'a> {
    turn: &'a Turn,
    model: &'a Model,
}

pub async fn reply(
    turn: &Turn,
    conversation: &Conversation,
    model: &Model,
    mode: AppMode,
    on_delta: OnDelta<'_>,
) -> Result<Completion> {
    let guided = Guided { turn, model };
    let messages = conversation.messages();
    let answered = messages.iter().rposition(|message| message.role == Role::Assistant).map_or(0, |last| last + 1);
    let (earlier, latest) = messages.split_at(answered);
    let said = words(latest);
    if let Some(assignment) = &turn.assignment {
        return match rewrite::outcome(latest) {
            Some(outcome) => Ok(completion(vec![Part::text(outcome?)], Usage::default())),
            None => rewrite::rewrite(&guided, assignment, &said, on_delta).await,
        };
    }
    if earlier.is_empty() {
        let id = model.info().id;
        turn.events.info(format!("{id} cannot call tools, so it is guided: it changes files only by a plan."));
    }
    let pending = plans::current(&turn.session)?.filter(|plan| plan.status.is_undecided() && !plan.tasks.is_empty());
    let is_question = pending.is_some() && turn.asked.request.trim_end().ends_with('?');
    if mode == AppMode::Plan && !is_question {
        return plan::plan(&guided, pending.as_ref(), &said, on_delta).await;
    }

    let recent = &earlier[earlier.len().saturating_sub(EARLIER_MESSAGES)..];
    let recent = recent.iter().map(|message| {
        let text = text::clip(&message.text(), guided.room(BACKGROUND) / 2).into_owned();
        Arc::new(Message { role: message.role, parts: vec![Part::text(text)], model: None })
    });
    let overview = files::Project::read(turn).await.overview(&said, None, guided.room(FILES)).await;
    let prompt = format!("{overview}\n{}", text::clip(&said, guided.room(REQUEST)));
    guided.ask(recent.collect(), prompt, None, on_delta).await
}

impl Guided<'_> {
    /// This share of the window, in bytes.
    fn room(&self, percent: usize) -> usize {
        self.model.info().context_window as usize * TOKEN_BYTES * percent / 100
    }

    async fn ask(
        &self,
        mut messages: Vec<Arc<Message>>,
        prompt: String,
        schema: Option<&Value>,
        on_delta: OnDelta<'_>,
    ) -> Result<Completion> {
        let instructions = text::clip(&self.turn.kit.setup.library.instructions, self.room(BACKGROUND));
        let system = format!("{SYSTEM}\n{instructions}");
        messages.push(Arc::new(Message::user(vec![Part::text(prompt)])));
        let of_messages: u64 = messages.iter().map(|message| estimate_tokens(message)).sum();
        let request = Request {
            system: system.trim_end(),
            messages: &messages,
            schema,
            cache_key: &self.turn.session.id.to_string(),
            prompt_tokens: of_messages + (system.len() / TOKEN_BYTES) as u64,
            ..Request::default()
        };
        Ok(self.model.complete(request, on_delta).await?)
    }
}

/// The text and the notes of these messages. Told how other plans went, a weak model would copy them.
fn words(messages: &[Arc<Message>]) -> String {
    let texts = messages.iter().flat_map(|message| &message.parts).filter_map(|part| match part {
        Part::Text { text, .. } | Part::Note { text, .. } => Some(text.as_str()),
        _ => None,
    });
    texts.filter(|text| !text.starts_with(digest::HEADING)).collect::<Vec<_>>().join("\n\n")
}

fn completion(parts: Vec<Part>, usage: Usage) -> Completion {
    Completion { message: Message { role: Role::Assistant, parts, model: None }, usage, stop: Stop::End }
}
