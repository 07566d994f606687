//! The turn loop: ask the model, run its calls, and ask again until it has answered.

use std::hash::{DefaultHasher, Hash, Hasher};

use super::{Conversation, Role, Turn, calls, input, reply::Replier};
use crate::{
    engine::{
        error::{EngineError, Result},
        plans, tools,
    },
    llm::Stop,
    protocol::{AppMode, Message, ToolCall, ToolStatus},
};

/// How often the same calls may give the same results before the model is taken to be stuck. It may be waiting for
/// something, so this is many.
const REPEATS: u32 = 100;
/// The same, if the calls fail or a check is there to decide.
const FUTILE_REPEATS: u32 = 6;
/// How many replies in a row may have only calls that cannot run.
const BROKEN_REPLIES: u32 = 3;

/// Gives the text of the model's last reply. It ends early if the task in hand is halted.
pub async fn converse(turn: &Turn, conversation: &mut Conversation) -> Result<String> {
    let registry = tools::registry(turn).await?;
    let mut replier = Replier::new(turn, &registry);
    let mut progress = Progress::default();
    let mut lint_returned = false;
    loop {
        input::take_queued(turn, conversation).await?;
        let reply = replier.next(conversation).await?;
        let calls: Vec<&ToolCall> = reply.message.calls().collect();
        if calls.is_empty() {
            match reply.stop {
                Stop::End => {}
                Stop::Length => return Err(cut_off(turn)),
                Stop::Refusal(reason) => {
                    return Err(EngineError::Failed(format!("the model declined to answer: {reason}")));
                }
            }
            if let Some(errors) = reply.plan_errors.filter(|_| !std::mem::replace(&mut lint_returned, true)) {
                conversation.tell(turn, Message::user(vec![plans::correction(errors)]))?;
            } else if !(turn.role == Role::Lead && turn.session.has_queued()) {
                let answer = reply.message.text();
                if answer.trim().is_empty() && progress.repeats == 0 {
                    turn.events.warn("The model's reply was empty.");
                }
                return Ok(answer);
            }
            continue;
        }
        turn.check_folder()?;
        let results = calls::run_batch(turn, &registry, conversation, &calls).await?;
        turn.check_interrupt()?;
        if turn.assignment.as_ref().is_some_and(|assignment| assignment.is_halted()) {
            return Ok(reply.message.text());
        }
        progress.observe(turn, &calls, &results, &reply.stop)?;
    }
}

fn cut_off(turn: &Turn) -> EngineError {
    EngineError::CutOff(match turn.mode() {
        AppMode::Plan => "a plan must come whole, so ask for a shorter one",
        AppMode::Chat => "ask it to continue, or for less at once",
    })
}

/// Notices a model that goes round in circles.
#[derive(Default)]
struct Progress {
    last: u64,
    repeats: u32,
    broken: u32,
}

impl Progress {
    fn observe(&mut self, turn: &Turn, calls: &[&ToolCall], results: &Message, stop: &Stop) -> Result<()> {
        self.broken = if calls.iter().all(|call| call.broken.is_some()) { self.broken + 1 } else { 0 };
        if self.broken >= BROKEN_REPLIES {
            return Err(match stop {
                Stop::Length => cut_off(turn),
                _ => EngineError::Unfinished("the model keeps making malformed tool calls; try another model".into()),
            });
        }
        let mut hasher = DefaultHasher::new();
        calls.iter().for_each(|call| (&call.name, &call.arguments).hash(&mut hasher));
        results.results().for_each(|result| result.content.hash(&mut hasher));
        let batch = hasher.finish();
        self.repeats = if std::mem::replace(&mut self.last, batch) == batch { self.repeats + 1 } else { 1 };
        let futile = turn.assignment.is_some() || results.results().all(|result| result.status != ToolStatus::Ok);
        if self.repeats >= if futile { FUTILE_REPEATS } else { REPEATS } {
            let repeats = self.repeats;
            return Err(EngineError::Unfinished(format!(
                "the model made the same call {repeats} times in a row; tell it what to do instead, or try another model"
            )));
        }
        Ok(())
    }
}
