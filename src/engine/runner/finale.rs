//! The end of a run: the validation, and each distinct check once more, since a later task can break an earlier one.

use std::{
    collections::{HashSet, VecDeque},
    sync::Arc,
};

use super::{
    Assignment, Run, Verdict,
    check::{check, identity},
    drift,
    task::{self, TaskEnd},
};
use crate::{
    engine::{
        error::{EngineError, Result},
        prompts,
        turn::{Conversation, Turn},
    },
    plan::{FileScope, TaskStatus},
    protocol::{CheckPhase, Part},
};

struct FinalCheck {
    command: String,
    /// None for the validation.
    task: Option<usize>,
    repaired: bool,
}

pub async fn recheck(turn: &Turn, run: &Arc<Run>, conversation: &mut Conversation) -> Result<()> {
    let scope = FileScope::new(&run.approved.tasks.iter().flat_map(|task| task.files.clone()).collect::<Vec<_>>());
    let assign = |task, brief| Assignment::of_finale(run, task, scope.clone(), brief).given_to(turn);
    // Drift may be left from a repair that was stopped, or from a task that was then skipped.
    let (whole, assignment) = assign(None, String::new());
    drift::review(&whole).await?;
    task::halted(&assignment)?;

    let mut waiting = checks(turn, run);
    let mut decided: Vec<(FinalCheck, Option<String>)> = Vec::new();
    while let Some(mut next) = waiting.pop_front() {
        let (checking, assignment) = assign(next.task, String::new());
        let output = match check(&checking, &assignment, &next.command, CheckPhase::Final).await? {
            Verdict::Passed(_) => None,
            Verdict::Failed(output) | Verdict::TimedOut(output) => Some(task::kept(&output)),
            Verdict::Denied(why) => {
                return Err(EngineError::NeedsPerson(format!(
                    "the sandbox stopped `{}`: {}",
                    next.command,
                    task::kept(&why)
                )));
            }
        };
        let Some(output) = output.as_ref().filter(|_| !next.repaired) else {
            decided.push((next, output));
            continue;
        };
        let what = next
            .task
            .map_or_else(|| "the plan's validation".into(), |index| format!("the check of task {}", index + 1));
        let text = prompts::final_repair(&what, &next.command, output);
        let (repairing, assignment) = assign(next.task, text.clone());
        let note = Part::Note { text, label: Some(format!("At the end, {what} fails: one repair")) };
        task::work(&repairing, &assignment, conversation, vec![note]).await?;
        run.ledger.save(assignment.index)?;
        if let Some(TaskEnd::Blocked(reason)) = task::halted(&assignment)? {
            turn.events.warn(format!("The model cannot repair {what}: {reason}"));
        }
        // What was decided before the repair says nothing of the files after it.
        waiting.extend(decided.drain(..).map(|(check, _)| check));
        next.repaired = true;
        waiting.push_front(next);
    }

    let mut failures = Vec::new();
    for (check, output) in decided.into_iter().filter_map(|(check, output)| Some((check, output?))) {
        failures.push(format!("$ {}\n{output}", check.command));
        if let Some(index) = check.task {
            run.ledger.with_run(run.approved.tasks[index].id, |run| run.check_output.clone_from(&output));
            run.ledger.set(index, TaskStatus::Failed, None, Some(output))?;
        }
    }
    if failures.is_empty() {
        Ok(())
    } else {
        Err(EngineError::Failed(format!("the final checks fail:\n{}", failures.join("\n"))))
    }
}

/// A check that several tasks share belongs to the last of them. The one that has just run comes first, while its
/// result still holds.
fn checks(turn: &Turn, run: &Run) -> VecDeque<FinalCheck> {
    let key = |check: &FinalCheck| identity(&check.command, check.task.map(|index| index as u32 + 1));
    let mut checks: Vec<FinalCheck> = run.ledger.with_tasks(|tasks| {
        let completed = tasks.iter().enumerate().rev().filter(|(_, task)| task.status == TaskStatus::Completed);
        let of_tasks = completed.filter_map(|(index, task)| Some((task.check.clone()?, Some(index))));
        let validation = run.approved.validation.iter().map(|command| (command.clone(), None));
        of_tasks.chain(validation).map(|(command, task)| FinalCheck { command, task, repaired: false }).collect()
    });
    let mut distinct = HashSet::new();
    checks.retain(|check| distinct.insert(key(check)));
    checks.sort_by_cached_key(|check| (turn.site.known_check(&key(check)).is_none(), check.task.unwrap_or(usize::MAX)));
    checks.into()
}
