//! One task: its baseline, the model's work, its check, and the repairs.

use std::time::Instant;

use super::{Assignment, Halt, Verdict, check::check, drift};
use crate::{
    engine::{
        error::{EngineError, Result},
        prompts,
        turn::{Conversation, Turn, converse},
    },
    plan::Evidence,
    protocol::{CheckPhase, Message, Part, text},
};

const REPAIRS: u32 = 2;
const KEPT_OUTPUT: usize = 8_000;

/// How a task ended. What stops the whole run, as drift or a provider's failure does, is an error instead.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum TaskEnd {
    Completed(Evidence),
    Failed(String),
    Blocked(String),
}

pub async fn carry_out(turn: &Turn, assignment: &Assignment, conversation: &mut Conversation) -> Result<TaskEnd> {
    let started = Instant::now();
    let end = attempts(turn, assignment, conversation).await;
    assignment.record(|run| run.elapsed_ms += started.elapsed().as_millis() as u64);
    end
}

async fn attempts(turn: &Turn, assignment: &Assignment, conversation: &mut Conversation) -> Result<TaskEnd> {
    let task = &assignment.run.approved.tasks[assignment.index];
    // Drift that stopped an earlier run is still there, and would otherwise help the check to pass.
    let reverted = drift::review(turn).await?;
    if let Some(end) = halted(assignment)? {
        return Ok(end);
    }
    // Only the first baseline counts: a later one would see what the task itself has broken.
    if let Some(command) = &task.check
        && assignment.record(|run| run.baseline.is_none())
    {
        let baseline = match check(turn, assignment, command, CheckPhase::Baseline).await? {
            Verdict::Passed(_) => Some(true),
            Verdict::Failed(_) => Some(false),
            Verdict::TimedOut(_) | Verdict::Denied(_) => None,
        };
        assignment.record(|run| run.baseline = baseline);
    }

    let mut brief = assignment.brief.clone();
    if assignment.record(|run| run.attempts > 0) {
        brief += " It was begun before, so look at how the files stand first.";
    }
    if let Some(output) = assignment.record(|run| Some(run.check_output.clone()).filter(|output| !output.is_empty())) {
        brief += &format!("\n\nIts check last printed:\n{output}");
    }
    let mut parts = vec![Part::Note { text: brief, label: Some(format!("Task {}: {}", task.order, task.title)) }];
    parts.extend(reverted);
    let mut repairs = 0;
    loop {
        let unfinished = work(turn, assignment, conversation, parts).await?;
        if let Some(end) = halted(assignment)? {
            return Ok(end);
        }
        let Some(command) = &task.check else {
            return Ok(unfinished.map_or(TaskEnd::Completed(Evidence::Unchecked), TaskEnd::Failed));
        };
        match decide(turn, assignment, command).await? {
            TaskEnd::Failed(output) if repairs < REPAIRS => {
                repairs += 1;
                let label = Some(format!("The check failed: repair {repairs} of {REPAIRS}"));
                parts = vec![Part::Note { text: prompts::repair(command, &output), label }];
            }
            end => return Ok(end),
        }
    }
}

/// Runs the check that decides whether the task is done.
pub async fn decide(turn: &Turn, assignment: &Assignment, command: &str) -> Result<TaskEnd> {
    let verdict = check(turn, assignment, command, CheckPhase::Task).await?;
    let output = kept(verdict.output());
    let seen_to_fail = assignment.record(|run| {
        run.check_output.clone_from(&output);
        run.baseline == Some(false)
    });
    Ok(match verdict {
        Verdict::Passed(_) => TaskEnd::Completed(if seen_to_fail { Evidence::Proved } else { Evidence::Passed }),
        Verdict::Failed(_) | Verdict::TimedOut(_) => TaskEnd::Failed(output),
        Verdict::Denied(_) => TaskEnd::Blocked(format!("The sandbox stopped its check: {output}")),
    })
}

pub fn kept(output: &str) -> String {
    text::clip(output, KEPT_OUTPUT).into_owned()
}

/// One attempt of the model's. If it did not come to a proper end, this says why; a check can still decide.
pub async fn work(
    turn: &Turn,
    assignment: &Assignment,
    conversation: &mut Conversation,
    parts: Vec<Part>,
) -> Result<Option<String>> {
    assignment.record(|run| run.attempts += 1);
    assignment.run.ledger.save(assignment.index)?;
    conversation.tell(turn, Message::user(parts))?;
    let ended = converse(turn, conversation).await;
    // A check must hold by itself, and nothing may change the files behind its back.
    turn.kit.shell.end_jobs(&turn.site.root).await;
    turn.recorder.settle(turn).await?;
    let unfinished = match ended {
        Ok(_) => None,
        Err(why @ (EngineError::Unfinished(_) | EngineError::CutOff(_))) => Some(why.to_string()),
        Err(error) => return Err(error),
    };
    if let Some(why) = &unfinished {
        turn.events.warn(why);
    }
    if let Some(note) = drift::review(turn).await? {
        conversation.push(turn, Message::user(vec![note]))?;
    }
    Ok(unfinished)
}

pub fn halted(assignment: &Assignment) -> Result<Option<TaskEnd>> {
    match assignment.halted() {
        None => Ok(None),
        Some(Halt::Blocked(reason)) => Ok(Some(TaskEnd::Blocked(reason))),
        Some(Halt::Drift(files)) => Err(EngineError::NeedsPerson(format!(
            "drift: {} went outside its files, to {}. Run it again to allow or revert that (--on-drift), or revise the plan",
            drift::subject(assignment),
            text::some_of(&files)
        ))),
    }
}
