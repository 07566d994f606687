//! The piece of a run that a turn has in hand: a task, or the repair of a final check.

use std::sync::Arc;

use parking_lot::Mutex;

use super::Run;
use crate::{
    engine::{
        changes,
        error::Result,
        prompts,
        turn::{Role, Turn},
    },
    plan::{FileScope, PlanTask},
    protocol::{TaskRun, Usage},
    store::Step,
};

const CHECK_TIMEOUT: u64 = 600;

pub struct Assignment {
    pub run: Arc<Run>,
    /// None for the plan's validation.
    pub task: Option<PlanTask>,
    /// The files that may change.
    pub scope: Arc<FileScope>,
    /// What the model is told to do.
    pub brief: String,
    /// The task whose record takes the tokens and the drift.
    pub(super) index: usize,
    /// It answers for the whole plan's files, and not only for its task's.
    pub(super) whole_plan: bool,
    halt: Mutex<Option<Halt>>,
}

/// Why the model must stop before it is done.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Halt {
    Blocked(String),
    /// These files are outside the task, and the user has not accepted that.
    Drift(Vec<String>),
}

impl Assignment {
    pub(super) fn of_task(run: &Arc<Run>, index: usize) -> Self {
        let task = run.approved.tasks[index].clone();
        let (scope, brief) = (
            Arc::new(changes::scope_of(&run.approved.workspace, &task.files)),
            prompts::task(&task, run.approved.tasks.len()),
        );
        Self { run: run.clone(), task: Some(task), scope, brief, index, whole_plan: false, halt: Mutex::default() }
    }

    /// For the re-check of a task, or with none for the validation, which counts towards the last task. What broke a
    /// check may be in any task's files, so `scope` is the whole plan's, unless the task itself declared none.
    pub(super) fn of_finale(run: &Arc<Run>, index: Option<usize>, scope: Arc<FileScope>, brief: String) -> Self {
        let tasks = &run.approved.tasks;
        let (task, index) = (index.map(|index| tasks[index].clone()), index.unwrap_or(tasks.len() - 1));
        let scope =
            if task.as_ref().is_some_and(|task| task.files.is_empty()) { Arc::new(FileScope::new(&[])) } else { scope };
        Self { run: run.clone(), task, scope, brief, index, whole_plan: true, halt: Mutex::default() }
    }

    /// A branch of `turn` that has this in hand.
    pub(super) fn given_to(self, turn: &Turn) -> (Turn, Arc<Self>) {
        let (mut turn, assignment) = (turn.branch(Role::Lead), Arc::new(self));
        turn.events.task = assignment.task.as_ref().map(|task| task.id);
        turn.assignment = Some(assignment.clone());
        (turn, assignment)
    }

    /// In seconds. The validation gets as long as the slowest task.
    pub fn time_limit(&self) -> u64 {
        match &self.task {
            Some(task) => task.timeout.unwrap_or(CHECK_TIMEOUT),
            None => self.run.approved.tasks.iter().filter_map(|task| task.timeout).fold(CHECK_TIMEOUT, u64::max),
        }
    }

    pub fn record<T>(&self, change: impl FnOnce(&mut TaskRun) -> T) -> T {
        self.run.ledger.with_run(self.run.approved.tasks[self.index].id, change)
    }

    pub fn spend(&self, usage: Usage, cost: Option<f64>) {
        self.record(|run| {
            run.usage += usage;
            run.cost = cost.map(|cost| cost + run.cost.unwrap_or_default()).or(run.cost);
        });
    }

    /// The steps that it answers for, wherever they stand.
    pub(super) fn steps(&self, turn: &Turn) -> Result<Vec<Step>> {
        let (plan, task) = (self.run.approved.id, self.task.as_ref().map(|task| task.id));
        Ok(turn
            .session
            .project
            .store
            .read(|tables| if self.whole_plan { tables.plan_steps(plan) } else { tables.task_steps(plan, task) })?)
    }

    pub fn halt(&self, halt: Halt) {
        let mut known = self.halt.lock();
        // Drift outranks a block: it stops the whole run, where a block lets other tasks go on.
        if !matches!(*known, Some(Halt::Drift(_))) {
            *known = Some(halt);
        }
    }

    pub fn is_halted(&self) -> bool {
        self.halt.lock().is_some()
    }

    pub(super) fn halted(&self) -> Option<Halt> {
        self.halt.lock().clone()
    }
}
