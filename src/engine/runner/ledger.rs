//! How far a run has come. Each change is stored before it is announced; a rehearsal's are only announced.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use chrono::Utc;
use parking_lot::Mutex;

use crate::{
    engine::{error::Result, events::Emitter, project::Project, turn::Turn},
    plan::{Evidence, PlanDocument, PlanTask, TaskStatus},
    protocol::{EventKind, TaskId, TaskRun},
};

pub struct Ledger {
    project: Arc<Project>,
    events: Emitter,
    rehearsal: bool,
    plan: Mutex<PlanDocument>,
    runs: Mutex<HashMap<TaskId, TaskRun>>,
}

impl Ledger {
    pub fn open(turn: &Turn, plan: PlanDocument, rehearsal: bool) -> Result<Self> {
        let project = turn.session.project.clone();
        let runs =
            project.store.read(|tables| tables.task_runs(plan.id))?.into_iter().map(|run| (run.task, run)).collect();
        Ok(Self { project, events: turn.events.clone(), rehearsal, plan: Mutex::new(plan), runs: Mutex::new(runs) })
    }

    pub fn state(&self) -> (PlanDocument, Vec<TaskRun>) {
        (self.plan.lock().clone(), self.runs.lock().values().cloned().collect())
    }

    pub fn with_tasks<T>(&self, look: impl FnOnce(&[PlanTask]) -> T) -> T {
        look(&self.plan.lock().tasks)
    }

    pub fn all_done(&self) -> bool {
        self.with_tasks(|tasks| tasks.iter().all(|task| task.status.is_done()))
    }

    /// Reads or changes a task's record. It is stored with the task's next status, or by [`Self::save`].
    pub fn with_run<T>(&self, task: TaskId, change: impl FnOnce(&mut TaskRun) -> T) -> T {
        change(self.runs.lock().entry(task).or_insert_with(|| TaskRun::new(task)))
    }

    pub fn has_run(&self, task: TaskId) -> bool {
        self.runs.lock().contains_key(&task)
    }

    pub fn was_removed_unfinished(&self, task: TaskId) -> bool {
        let runs = self.runs.lock();
        runs.get(&task).and_then(|run| run.removed.as_ref()).is_some_and(|task| task.status != TaskStatus::Completed)
    }

    /// The undeclared files that the user has let a task change. With no task: that any task has been let change, or
    /// that a completed one did change.
    pub fn accepted_files(&self, task: Option<TaskId>) -> HashSet<String> {
        let runs = self.runs.lock();
        if let Some(task) = task {
            return runs.get(&task).into_iter().flat_map(|run| run.drift.clone()).collect();
        }
        let plan = self.plan.lock();
        let completed = plan.tasks.iter().filter(|task| task.status == TaskStatus::Completed);
        let changed = completed.filter_map(|task| runs.get(&task.id)).flat_map(|run| &run.files);
        runs.values().flat_map(|run| &run.drift).chain(changed).cloned().collect()
    }

    pub fn set(
        &self,
        index: usize,
        status: TaskStatus,
        evidence: Option<Evidence>,
        notes: Option<String>,
    ) -> Result<()> {
        {
            let task = &mut self.plan.lock().tasks[index];
            task.set_status(status, Utc::now())?;
            (task.evidence, task.notes) = (evidence, notes);
        }
        self.save(index)
    }

    pub fn save(&self, index: usize) -> Result<()> {
        let (plan, task) = {
            let plan = self.plan.lock();
            (plan.id, plan.tasks[index].clone())
        };
        let run = self.runs.lock().get(&task.id).cloned();
        if !self.rehearsal {
            self.project.store.write(|tables| {
                tables.save_task_status(&task)?;
                run.as_ref().map_or(Ok(()), |run| tables.save_task_run(plan, run))
            })?;
        }
        let mut events = self.events.clone();
        events.task = Some(task.id);
        events.emit(EventKind::TaskChanged { state: Box::new(task), run });
        Ok(())
    }
}
