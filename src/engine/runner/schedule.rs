//! Decides which task runs next, and where: in the workspace, or side by side with others in copies.

use std::{cmp::Reverse, collections::BTreeSet, sync::Arc};

use futures::{StreamExt, stream::FuturesUnordered};
use serde_json::json;

use super::{
    Assignment, Run,
    beside::{self, Beside, Landing},
    task::{self, TaskEnd},
};
use crate::{
    config::HookEvent,
    engine::{
        changes,
        error::{EngineError, Result},
        turn::{Conversation, Turn},
    },
    plan::{FileScope, Graph, PlanTask, TaskStatus},
    protocol::{Choice, Question, QuestionKind},
};

struct Schedule<'a> {
    turn: &'a Turn,
    run: &'a Arc<Run>,
    graph: Graph,
    /// The tasks, most urgent first.
    order: Vec<usize>,
    /// The files of each task that may run in a copy.
    scopes: Vec<Option<FileScope>>,
    jobs: usize,
}

/// Runs tasks until none is ready. An error is what stopped the run early.
pub async fn run_tasks(turn: &Turn, run: &Arc<Run>, conversation: &mut Conversation) -> Result<()> {
    let mut schedule = Schedule::new(turn, run);
    let keeps_failures_out = schedule.jobs > 1;
    let landing = Landing::default();
    let mut running = FuturesUnordered::new();
    let mut active = Vec::new();
    let mut stop = None;
    let mut first = true;
    loop {
        // Once something has stopped the run nothing more starts, but what is running comes to its end.
        let batch =
            if stop.is_none() && !turn.cancel.is_cancelled() { schedule.startable(&active) } else { Vec::new() };
        if let ([index], true) = (&batch[..], active.is_empty()) {
            if run.options.step && !std::mem::take(&mut first) && !schedule.confirm(*index).await? {
                continue;
            }
            run.ledger.set(*index, TaskStatus::InProgress, None, None)?;
            let end = beside::in_place(turn, run, *index, conversation, keeps_failures_out).await;
            stop = schedule.record(*index, end).await.err();
            continue;
        }
        for index in batch {
            run.ledger.set(index, TaskStatus::InProgress, None, None)?;
            active.push(index);
            let landing = &landing;
            running.push(async move { (index, beside::in_copy(turn, run, index, landing).await) });
        }
        let Some((index, ended)) = running.next().await else { break };
        active.retain(|other| *other != index);
        let recorded = match ended {
            Ok(Beside::Ended(end)) => schedule.record(index, Ok(end)).await,
            Ok(Beside::Alone(why)) => {
                schedule.run_alone(index, &format!("Task {} runs again alone: {why}.", index + 1))
            }
            Ok(Beside::NoCopy(_)) if schedule.jobs == 1 => run.ledger.set(index, TaskStatus::Pending, None, None),
            Ok(Beside::NoCopy(why)) => {
                schedule.jobs = 1;
                schedule.run_alone(index, &format!("Tasks run one at a time: {why}"))
            }
            Err(error) => schedule.record(index, Err(error)).await,
        };
        stop = stop.or(recorded.err());
    }
    stop.map_or_else(|| turn.check_interrupt(), Err)
}

impl<'a> Schedule<'a> {
    fn new(turn: &'a Turn, run: &'a Arc<Run>) -> Self {
        let (plan, setup) = (&run.approved, &turn.kit.setup);
        let mut jobs = run.options.jobs.or(setup.settings.jobs).unwrap_or(1).max(1);
        let obstacles = [
            (run.options.step, "each is asked about first"),
            (run.options.rehearse, "a rehearsal has one copy"),
            (!setup.sandboxed, "with no sandbox, a task in a copy could change the workspace"),
        ];
        if let Some((_, why)) = obstacles.iter().find(|(applies, _)| *applies && jobs > 1) {
            turn.events.info(format!("Tasks run one at a time: {why}."));
            jobs = 1;
        }
        let graph = Graph::new(plan);
        let mut order: Vec<usize> = (0..plan.tasks.len()).collect();
        if jobs > 1 {
            order.sort_by_cached_key(|index| Reverse(graph.chain_weight(*index)));
        }
        // What a task installs goes into ignored folders, which are not merged back from a copy.
        let scope = |task: &PlanTask| {
            (jobs > 1 && !task.network && !task.files.is_empty() && turn.site.can_carry(task))
                .then(|| changes::scope_of(&plan.workspace, &task.files))
        };
        Self { turn, run, graph, order, scopes: plan.tasks.iter().map(scope).collect(), jobs }
    }

    /// The ready tasks that can start beside `active` and each other.
    fn startable(&self, active: &[usize]) -> Vec<usize> {
        let apart = |one: usize, other: usize| match (&self.scopes[one], &self.scopes[other]) {
            (Some(one), Some(other)) => !one.overlaps(other),
            _ => false,
        };
        self.run.ledger.with_tasks(|tasks| {
            let mut batch = Vec::new();
            for &index in &self.order {
                if active.len() + batch.len() >= self.jobs {
                    break;
                }
                let ready = tasks[index].status == TaskStatus::Pending
                    && self.graph.dependencies(index).iter().all(|on| tasks[*on].status.is_done());
                if ready && active.iter().chain(&batch).all(|other| apart(index, *other)) {
                    batch.push(index);
                }
            }
            batch
        })
    }

    fn run_alone(&mut self, index: usize, notice: &str) -> Result<()> {
        self.turn.events.info(notice);
        self.scopes[index] = None;
        self.run.ledger.set(index, TaskStatus::Pending, None, None)
    }

    /// Asks before the next task. False if it is skipped.
    async fn confirm(&self, index: usize) -> Result<bool> {
        let task = &self.run.approved.tasks[index];
        let choices = vec![
            Choice::new("Go on", "Run this task."),
            Choice::new("Skip it", "The tasks that depend on it go on without it."),
            Choice::new("Stop", "Pause the run here.").declining(),
        ];
        let question =
            Question::choose(QuestionKind::Run, "Next task", format!("Task {}: {}", task.order, task.title), choices);
        match self.turn.choose(question).await {
            Some(0) => Ok(true),
            Some(1) => self.run.ledger.set(index, TaskStatus::Skipped, None, None).map(|()| false),
            _ => {
                self.turn.check_interrupt()?;
                let next = if self.run.options.rehearse { "apply the rehearsal" } else { "run the plan again" };
                Err(EngineError::NeedsPerson(format!("paused before task {}; {next} to go on", task.order)))
            }
        }
    }

    /// Stores how a task ended. An error leaves it unfinished, and is passed on.
    async fn record(&self, index: usize, end: Result<TaskEnd>) -> Result<()> {
        let ledger = &self.run.ledger;
        let (turn, assignment) = Assignment::of_task(self.run, index).given_to(self.turn);
        let steps = changes::deliverable(&self.run.approved, assignment.steps(&turn)?);
        let files: BTreeSet<String> = steps.iter().flat_map(|step| changes::file_names(&step.changes)).collect();
        assignment.record(|run| run.files = files.into_iter().collect());
        match end {
            Ok(TaskEnd::Completed(evidence)) => ledger.set(index, TaskStatus::Completed, Some(evidence), None)?,
            Ok(TaskEnd::Failed(output)) => {
                ledger.set(index, TaskStatus::Failed, None, Some(output))?;
                self.block_dependents(index, "failed")?;
            }
            Ok(TaskEnd::Blocked(reason)) => {
                ledger.set(index, TaskStatus::Blocked(task::kept(&reason)), None, None)?;
                self.block_dependents(index, "is blocked")?;
            }
            Err(error) => return ledger.set(index, TaskStatus::Pending, None, None).and(Err(error)),
        }
        let task = || ledger.with_tasks(|tasks| tasks[index].clone());
        let payload =
            || json!({ "plan_id": self.run.approved.id, "task": task(), "run": assignment.record(|run| run.clone()) });
        turn.notify(HookEvent::TaskFinished, payload).await;
        Ok(())
    }

    /// A task behind one that is already done, or skipped, does not wait for this one.
    fn block_dependents(&self, index: usize, how: &str) -> Result<()> {
        let mut held = BTreeSet::from([index]);
        for dependent in self.graph.levels().into_iter().flatten() {
            let pending = self.run.ledger.with_tasks(|tasks| tasks[dependent].status == TaskStatus::Pending);
            if pending && self.graph.dependencies(dependent).iter().any(|on| held.contains(on)) {
                held.insert(dependent);
                self.run.ledger.set(dependent, TaskStatus::Blocked(format!("task {} {how}", index + 1)), None, None)?;
            }
        }
        Ok(())
    }
}
