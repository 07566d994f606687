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
    /// It has changed the plan's files, as a formatter does.
    has_written: bool,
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

    finale.decide_all(Some(conversation)).await
}

/// The same with no repairs, so that it needs no model.
pub async fn confirm(turn: &Turn, run: &Arc<Run>) -> Result<()> {
    Finale::new(turn, run).decide_all(None).await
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

    /// What was decided before a repair, or before a check that writes, says nothing of the files after it.
    async fn decide_all(&self, mut conversation: Option<&mut Conversation>) -> Result<()> {
        let (mut waiting, mut decided) = (checks(self.turn, self.run), Vec::new());
        while let Some(mut next) = waiting.pop_front() {
            if self.decide(&mut next).await? && !std::mem::replace(&mut next.has_written, true) {
                waiting.extend(decided.drain(..));
            }
            match conversation.as_deref_mut().filter(|_| !next.repaired).zip(next.failure.clone()) {
                None => decided.push(next),
                Some((conversation, output)) => {
                    self.repair(&next, &output, conversation).await?;
                    waiting.extend(decided.drain(..));
                    waiting.push_front(FinalCheck { repaired: true, ..next });
                }
            }
        }
        record_failures(self.run, decided)
    }

    /// Says whether the check changed any of the plan's files.
    async fn decide(&self, next: &mut FinalCheck) -> Result<bool> {
        let before = self.turn.session.project.store.read(|tables| tables.last_step())?;
        let (checking, assignment) = self.assign(next.task, String::new());
        next.failure = match check(&checking, &assignment, &next.command, CheckPhase::Final).await? {
            Verdict::Passed(_) => None,
            Verdict::Failed(output) | Verdict::TimedOut(output) => Some(task::kept(&output)),
            Verdict::Denied(why) => {
                let (command, why) = (&next.command, task::kept(&why));
                let cure = "Allow that under [sandbox] in the settings, or run the plan on the screen, which asks";
                return Err(EngineError::NeedsPerson(format!("the sandbox stopped `{command}`: {why}\n{cure}")));
            }
        };
        if self.turn.session.project.store.read(|tables| tables.last_step())? == before {
            return Ok(false);
        }
        let steps = changes::deliverable(&self.run.approved, assignment.steps(&checking)?);
        Ok(steps.last().map(|step| step.id) > before)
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
            .map(|(command, task)| FinalCheck { command, task, repaired: false, has_written: false, failure: None })
            .collect()
    });
    let mut distinct = HashSet::new();
    checks.retain(|check| distinct.insert(key(check)));
    checks.sort_by_cached_key(|check| (turn.site.known_check(&key(check)).is_none(), check.task.unwrap_or(usize::MAX)));
    checks.into()
}
