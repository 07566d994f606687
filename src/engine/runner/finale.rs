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
        changes,
        error::{EngineError, Result},
        prompts,
        turn::{Conversation, Turn},
    },
    plan::{Evidence, FileScope, TaskStatus},
    protocol::{CheckPhase, Part},
};

struct FinalCheck {
    command: String,
    /// None for the validation.
    task: Option<usize>,
    repaired: bool,
    /// Its output, if it failed when it last ran.
    failure: Option<String>,
}

/// What no longer passes gets one repair.
pub async fn recheck(turn: &Turn, run: &Arc<Run>, conversation: &mut Conversation) -> Result<()> {
    let finale = Finale::new(turn, run);
    // Drift may be left from a repair that was stopped, or from a task that was then skipped.
    let (whole, assignment) = finale.assign(None, String::new());
    drift::review(&whole).await?;
    task::halted(&assignment)?;

    let mut waiting = checks(turn, run);
    let mut decided = Vec::new();
    while let Some(mut next) = waiting.pop_front() {
        finale.decide(&mut next).await?;
        match next.failure.take_if(|_| !next.repaired) {
            None => decided.push(next),
            Some(output) => {
                finale.repair(&next, &output, conversation).await?;
                // What was decided before the repair says nothing of the files after it.
                waiting.extend(decided.drain(..));
                waiting.push_front(FinalCheck { repaired: true, ..next });
            }
        }
    }
    record_failures(run, decided)
}

/// The same with no repairs, so that it needs no model.
pub async fn confirm(turn: &Turn, run: &Arc<Run>) -> Result<()> {
    let (finale, mut checks) = (Finale::new(turn, run), checks(turn, run));
    for next in &mut checks {
        finale.decide(next).await?;
    }
    record_failures(run, checks.into())
}

struct Finale<'a> {
    turn: &'a Turn,
    run: &'a Arc<Run>,
    /// The files of every task.
    scope: Arc<FileScope>,
}

impl<'a> Finale<'a> {
    fn new(turn: &'a Turn, run: &'a Arc<Run>) -> Self {
        Self { turn, run, scope: Arc::new(changes::declared_files(&run.approved)) }
    }

    fn assign(&self, task: Option<usize>, brief: String) -> (Turn, Arc<Assignment>) {
        Assignment::of_finale(self.run, task, self.scope.clone(), brief).given_to(self.turn)
    }

    async fn decide(&self, next: &mut FinalCheck) -> Result<()> {
        let (checking, assignment) = self.assign(next.task, String::new());
        next.failure = match check(&checking, &assignment, &next.command, CheckPhase::Final).await? {
            Verdict::Passed(_) => None,
            Verdict::Failed(output) | Verdict::TimedOut(output) => Some(task::kept(&output)),
            Verdict::Denied(why) => {
                let (command, why) = (&next.command, task::kept(&why));
                return Err(EngineError::NeedsPerson(format!("the sandbox stopped `{command}`: {why}")));
            }
        };
        Ok(())
    }

    async fn repair(&self, failed: &FinalCheck, output: &str, conversation: &mut Conversation) -> Result<()> {
        let what = match failed.task {
            Some(index) => format!("the check of task {}", index + 1),
            None => "the plan's validation".into(),
        };
        let text = prompts::final_repair(&what, &failed.command, output);
        let (repairing, assignment) = self.assign(failed.task, text.clone());
        let note = Part::Note { text, label: Some(format!("At the end, {what} fails: one repair")) };
        task::work(&repairing, &assignment, conversation, vec![note]).await?;
        self.run.ledger.save(assignment.index)?;
        if let Some(TaskEnd::Blocked(reason)) = task::halted(&assignment)? {
            self.turn.events.warn(format!("The model cannot repair {what}: {reason}"));
        }
        Ok(())
    }
}

/// A check that fails fails its task, and the run.
fn record_failures(run: &Run, checks: Vec<FinalCheck>) -> Result<()> {
    let mut failures = Vec::new();
    for check in checks {
        let Some(output) = check.failure else { continue };
        failures.push(format!("$ {}\n{output}", check.command));
        if let Some(index) = check.task {
            run.ledger.with_run(run.approved.tasks[index].id, |run| run.check_output.clone_from(&output));
            run.ledger.set(index, TaskStatus::Failed, None, Some(output))?;
        }
    }
    if !failures.is_empty() {
        return Err(EngineError::Failed(format!("the final checks fail:\n{}", failures.join("\n"))));
    }
    // A revision may have given a finished task another check, which has now run.
    for (index, task) in run.approved.tasks.iter().enumerate() {
        if task.evidence == Some(Evidence::Unchecked) && task.check.is_some() && run.ledger.has_run(task.id) {
            run.ledger.set(index, TaskStatus::Completed, Some(Evidence::Passed), None)?;
        }
    }
    Ok(())
}

/// A check that several tasks share belongs to the last of them. The one that has just run comes first, while its
/// result still holds. The validation speaks of the whole plan, so it waits until no task is left.
fn checks(turn: &Turn, run: &Run) -> VecDeque<FinalCheck> {
    let key = |check: &FinalCheck| identity(&check.command, check.task.map(|index| index as u32 + 1));
    let validation = if run.ledger.all_done() { &run.approved.validation[..] } else { &[] };
    let mut checks: Vec<FinalCheck> = run.ledger.with_tasks(|tasks| {
        let completed = tasks.iter().enumerate().rev().filter(|(_, task)| task.status == TaskStatus::Completed);
        let of_tasks = completed.filter_map(|(index, task)| Some((task.check.clone()?, Some(index))));
        let validation = validation.iter().map(|command| (command.clone(), None));
        of_tasks
            .chain(validation)
            .map(|(command, task)| FinalCheck { command, task, repaired: false, failure: None })
            .collect()
    });
    let mut distinct = HashSet::new();
    checks.retain(|check| distinct.insert(key(check)));
    checks.sort_by_cached_key(|check| (turn.site.known_check(&key(check)).is_none(), check.task.unwrap_or(usize::MAX)));
    checks.into()
}
