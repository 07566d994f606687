//! Keeps a conversation within the model's context: old tool output is stubbed first, and the rest summarised second.
//!
//! The mode and a running plan are in the system prompt, which this never touches. The task in hand and a plan under
//! review are put back word for word, whatever the summary says.

use std::sync::Arc;

use super::{Conversation, Role, Turn};
use crate::{
    engine::{
        error::{EngineError, Result},
        plans, prompts, transcript,
    },
    llm::{Model, Request, estimate_tokens},
    protocol::{self, EventKind, Message, Part, text},
};

// Shares of the context, in per cent.
const FULL: u64 = 80;
const ROOMY: u64 = 60;
const KEPT_OUTPUT: u64 = 25;
const KEPT_MESSAGES: u64 = 15;
const SUMMARY_INPUT: u64 = 50;

const STUB_BYTES: usize = 200;
const DETAIL_BYTES: usize = 2_000;

fn share(tokens: u64, percent: u64) -> u64 {
    tokens * percent / 100
}

/// Compacts if the next request would nearly fill the context. `fixed` of its tokens are the prompt and the tools.
pub async fn make_room(turn: &Turn, conversation: &mut Conversation, model: &Model, fixed: u64) -> Result<()> {
    let window = model.info().context_window;
    if conversation.tokens() > share(window, FULL) {
        stub_output(conversation, share(window, KEPT_OUTPUT));
        // If the prompt and the tools alone fill a small context, summarising at each step would gain nothing.
        let gain = conversation.tokens().saturating_sub(fixed) > share(window, 2 * KEPT_MESSAGES);
        if conversation.tokens() > share(window, ROOMY) && gain {
            summarise(turn, conversation, model, window, None).await?;
        }
    }
    Ok(())
}

/// The context is smaller than we took it to be, so this goes by the size of what was refused. Says whether the
/// conversation shrank.
pub async fn after_overflow(turn: &Turn, conversation: &mut Conversation, model: &Model) -> Result<bool> {
    let before = conversation.message_tokens();
    let window = conversation.tokens().min(model.info().context_window);
    stub_output(conversation, share(before.min(window), KEPT_OUTPUT));
    let halved = conversation.message_tokens() <= before / 2;
    Ok(halved || summarise(turn, conversation, model, window, None).await? || conversation.message_tokens() < before)
}

/// `/compact`: summarises everything.
pub async fn compact_now(turn: &Turn, conversation: &mut Conversation, focus: Option<&str>) -> Result<()> {
    let model = turn.model().await?;
    if !summarise(turn, conversation, &model, model.info().context_window, Some(focus.unwrap_or_default())).await? {
        turn.events.info("There is nothing to compact yet.");
    }
    Ok(())
}

/// Keeps the newest tool output, up to `budget` tokens of it.
fn stub_output(conversation: &mut Conversation, budget: u64) {
    let mut room = budget as usize * 4;
    for index in (0..conversation.messages().len()).rev() {
        let message = &conversation.messages()[index];
        let mut shortened = None::<Message>;
        for (at, part) in message.parts.iter().enumerate().rev() {
            let Part::ToolResult(result) = part else { continue };
            let kept = room.max(STUB_BYTES);
            room = room.saturating_sub(result.content.len());
            if (result.content.len() > kept + STUB_BYTES || (room == 0 && !result.images.is_empty()))
                && let Part::ToolResult(stub) = &mut shortened.get_or_insert_with(|| Message::clone(message)).parts[at]
            {
                stub.content = format!(
                    "{}\n[Shortened to save room. Call again if you need it.]",
                    text::clip(&result.content, kept)
                );
                stub.images.clear();
            }
        }
        if let Some(shortened) = shortened {
            conversation.shorten(index, shortened);
        }
    }
}

/// `asked` is the user's own request to compact, with what to keep. Says whether there was anything to summarise.
async fn summarise(
    turn: &Turn,
    conversation: &mut Conversation,
    model: &Model,
    window: u64,
    asked: Option<&str>,
) -> Result<bool> {
    let messages = conversation.messages();
    let room = share(window, KEPT_MESSAGES).min(conversation.message_tokens() / 2);
    let counts =
        if asked.is_some() { [messages.len(); 2] } else { [start_of_tail(messages, room), start_of_tail(messages, 0)] };
    // A message that was too long to be answered would otherwise block the session for good.
    let is_worth_it = |message: &Arc<Message>| {
        message.role == protocol::Role::Assistant || estimate_tokens(message) > share(window, ROOMY)
    };
    let Some(count) = counts.into_iter().find(|count| messages[..*count].iter().any(is_worth_it)) else {
        return Ok(false);
    };
    let progress = |done| EventKind::Progress { label: "Compacting the conversation".into(), done, total: Some(1) };
    turn.events.emit(progress(0));
    let summary = ask_for_summary(turn, model, &messages[..count], window, asked.unwrap_or_default()).await;
    turn.events.emit(progress(1));

    let mut text = format!("The conversation so far, summarised:\n\n{}", summary?);
    match &turn.assignment {
        Some(assignment) if turn.role == Role::Lead => {
            text += &format!("\n\nThe task in hand:\n\n{}", assignment.brief)
        }
        _ if asked.is_none() && !turn.asked.request.is_empty() => {
            let request = text::clip(&turn.asked.request, share(window, KEPT_MESSAGES) as usize * 4);
            text += &format!("\n\nThe request in hand, word for word:\n\n{request}");
        }
        _ => {}
    }
    if turn.role == Role::Lead
        && turn.assignment.is_none()
        && let Some(plan) = plans::current(&turn.session)?.filter(|_| conversation.plan_known.is_some())
    {
        text += &format!("\n\n{}", prompts::current_plan(&plan, window));
    }
    conversation.summarise(turn, count, Message::user(vec![Part::note(text)]))?;
    turn.events.info("The conversation was summarised to make room. The transcript keeps all of it.");
    turn.session.update(|_| {});
    Ok(true)
}

/// Where the messages that are kept as they are begin: never between a call and its result, and never after a
/// message that the model has yet to answer.
fn start_of_tail(messages: &[Arc<Message>], room: u64) -> usize {
    let mut start = messages.len();
    let mut tokens = 0;
    for (index, message) in messages.iter().enumerate().rev() {
        tokens += estimate_tokens(message);
        let is_result = message.results().next().is_some();
        let unanswered = index + 1 == messages.len() && !is_result;
        if tokens > room && !unanswered {
            break;
        }
        if !is_result {
            start = index;
        }
    }
    start
}

async fn ask_for_summary(
    turn: &Turn,
    model: &Model,
    messages: &[Arc<Message>],
    window: u64,
    focus: &str,
) -> Result<String> {
    let history = transcript::render(messages, DETAIL_BYTES);
    let mut room = share(window, SUMMARY_INPUT) as usize * 4;
    loop {
        let text = format!(
            "<conversation>\n{}\n</conversation>\n\nSummarise the conversation. {focus}",
            text::clip(&history, room)
        );
        let messages = [Arc::new(Message::user(vec![Part::text(text)]))];
        let prompt_tokens = estimate_tokens(&messages[0]) + prompts::SUMMARY.len() as u64 / 4;
        let cache_key = &turn.session.id.to_string();
        let request =
            Request { system: prompts::SUMMARY, messages: &messages, cache_key, prompt_tokens, ..Request::default() };
        match turn.unless_interrupted(model.complete(request, &mut |_| {})).await? {
            Ok(completion) => {
                turn.spend(completion.usage, model.info().cost(&completion.usage));
                let summary = completion.message.text();
                // With no summary, the start and the end of the conversation are the next best thing.
                let summary = if summary.trim().is_empty() { &history } else { &summary };
                return Ok(
                    text::clip(summary, (share(window, KEPT_MESSAGES) as usize * 4).max(DETAIL_BYTES)).into_owned()
                );
            }
            Err(error) if error.is_overflow() && room > DETAIL_BYTES => room = room.min(history.len()) / 2,
            Err(error) => return Err(EngineError::Model(error)),
        }
    }
}
