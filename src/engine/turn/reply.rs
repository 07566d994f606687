//! One reply of the model: streamed to the front ends and, in Plan mode, to the plan parser.

use std::sync::Arc;

use super::{Conversation, Role, Turn, compaction};
use crate::{
    engine::{
        error::{EngineError, Result},
        guided,
        plans::Drafter,
        prompts,
    },
    llm::{Completion, Delta, Model, Request, Stop},
    protocol::{self, AppMode, EventKind, Message, Part, ToolSpec, Usage},
    tools::registry::ToolRegistry,
};

/// How often to compact and ask again when the server says that the request is too long.
const OVERFLOWS: u32 = 2;

pub struct Reply {
    pub message: Arc<Message>,
    pub stop: Stop,
    /// Lint's errors, if the reply was a plan and has any.
    pub plan_errors: Option<String>,
}

/// The part of a request that stays the same within a mode.
struct Prefix {
    key: (AppMode, u64),
    system: String,
    tools: Vec<ToolSpec>,
    tokens: u64,
}

pub struct Replier<'a> {
    turn: &'a Turn,
    registry: &'a ToolRegistry,
    prefix: Option<Prefix>,
}

impl<'a> Replier<'a> {
    pub fn new(turn: &'a Turn, registry: &'a ToolRegistry) -> Self {
        Self { turn, registry, prefix: None }
    }

    /// Gets the next reply, and adds it to the conversation.
    pub async fn next(&mut self, conversation: &mut Conversation) -> Result<Reply> {
        let turn = self.turn;
        let mut overflows = 0;
        loop {
            let model = turn.model().await?;
            let info = model.info();
            turn.budget.admit(&turn.kit.setup.settings, &info)?;
            let prefix = self.prefix(info.context_window);
            conversation.expect_overhead(prefix.tokens);
            if info.tools {
                compaction::make_room(turn, conversation, &model, prefix.tokens).await?;
            }
            match exchange(turn, conversation, &model, prefix).await {
                // The next try is guided.
                Err(EngineError::Model(error)) if error.is_no_tools() && info.tools && !model.info().tools => {}
                Err(EngineError::Model(error)) if error.is_overflow() && info.tools && overflows < OVERFLOWS => {
                    overflows += 1;
                    if !compaction::after_overflow(turn, conversation, &model).await? {
                        return Err(error.into());
                    }
                }
                done => return done,
            }
        }
    }

    fn prefix(&mut self, window: u64) -> &Prefix {
        let mode = self.turn.mode();
        self.prefix.take_if(|prefix| prefix.key != (mode, window));
        self.prefix.get_or_insert_with(|| {
            let (system, tools) = (prompts::system(self.turn, mode, window), self.registry.specs(mode));
            let tool_bytes: usize =
                tools.iter().map(|tool| tool.description.len() + tool.parameters.to_string().len()).sum();
            Prefix { key: (mode, window), tokens: (system.len() + tool_bytes) as u64 / 4, system, tools }
        })
    }
}

async fn exchange(turn: &Turn, conversation: &mut Conversation, model: &Model, prefix: &Prefix) -> Result<Reply> {
    let (events, info, mode) = (&turn.events, model.info(), prefix.key.0);
    let planning = mode == AppMode::Plan && turn.role == Role::Lead && turn.assignment.is_none();
    let mut drafter = planning.then(|| Drafter::new(turn)).transpose()?;
    let mut streamed = String::new();
    let mut on_delta = |delta: Delta<'_>| {
        events.emit(match delta {
            Delta::Text(text) => {
                streamed.push_str(text);
                drafter.iter_mut().for_each(|drafter| drafter.push(turn, text));
                EventKind::TextDelta { text: text.into() }
            }
            Delta::Reasoning(text) => EventKind::ReasoningDelta { text: text.into() },
            Delta::Call(name) => EventKind::CallStreaming { name: name.into() },
            Delta::Retry { attempt, wait, reason } => {
                streamed.clear();
                drafter.iter_mut().for_each(|drafter| drafter.restart(turn));
                EventKind::Retrying { attempt, wait_ms: wait.as_millis() as u64, reason: reason.into() }
            }
        });
    };

    // The user may edit files while the model thinks.
    turn.site.forget_check();
    events.emit(EventKind::ReplyStarted);
    let completion = if info.tools {
        let effort = turn.session.state().choices.effort;
        let request = Request {
            system: &prefix.system,
            messages: conversation.messages(),
            tools: &prefix.tools,
            effort,
            schema: None,
            cache_key: &turn.session.id.to_string(),
            prompt_tokens: conversation.tokens(),
        };
        turn.unless_interrupted(model.complete(request, &mut on_delta)).await.and_then(|done| Ok(done?))
    } else {
        turn.unless_interrupted(guided::reply(turn, conversation, model, mode, &mut on_delta)).await.flatten()
    };

    let Completion { mut message, usage, stop } = match completion {
        Ok(completion) => completion,
        Err(error) => {
            keep_partial(turn, conversation, streamed, drafter).await?;
            return Err(error);
        }
    };
    // Calls run only after a clean end: what looks whole may be the first half of what was meant.
    if !matches!(stop, Stop::End) {
        for part in &mut message.parts {
            if let Part::ToolCall(call) = part {
                call.broken.get_or_insert_with(|| {
                    "The reply was cut off, so none of its calls ran. Make fewer or smaller ones.".into()
                });
            }
        }
    }
    let cost = info.cost(&usage);
    turn.spend(usage, cost);
    if usage.input > 0 && info.tools {
        conversation.measured(usage.input);
    }
    let message = conversation.push(turn, message)?;
    let text = message.text();
    events.emit(EventKind::ReplyFinished { text: text.clone(), usage, cost, stored_as: conversation.last_id() });
    turn.session.update(|_| {});
    let plan_errors = match drafter {
        Some(drafter) => {
            let exploring = message.calls().next().is_some();
            drafter.conclude(turn, conversation, &text, matches!(stop, Stop::End), exploring).await?
        }
        None => None,
    };
    Ok(Reply { message, stop, plan_errors })
}

/// Keeps the text of a reply that was interrupted or failed.
async fn keep_partial(
    turn: &Turn,
    conversation: &mut Conversation,
    text: String,
    drafter: Option<Drafter>,
) -> Result<()> {
    if !text.trim().is_empty() {
        let message = Message { role: protocol::Role::Assistant, parts: vec![Part::text(&text)], model: None };
        conversation.push(turn, message)?;
    }
    turn.events.emit(EventKind::ReplyFinished {
        text: text.clone(),
        usage: Usage::default(),
        cost: None,
        stored_as: None,
    });
    match drafter {
        Some(drafter) => drafter.abandon(turn, conversation, &text).await,
        None => Ok(()),
    }
}
