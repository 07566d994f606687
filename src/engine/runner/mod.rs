//! Runs an approved plan as a contract: task by task, each held to its check and its files.

mod applying;
mod approval;
mod assignment;
mod beside;
mod check;
pub mod drift;
mod finale;
mod ledger;
mod schedule;
mod task;

use std::sync::Arc;

use chrono::Utc;
use parking_lot::Mutex;
use serde_json::json;

pub use self::{
    applying::apply_rehearsal,
    approval::approve_and_run,
    assignment::{Assignment, Halt},
    check::Verdict,
};
use self::{drift::Allowances, ledger::Ledger};
use super::{
    actor::Ending,
    changes::{self, Site},
    error::{EngineError, Result},
    plans::{self, report},
    turn::{Conversation, Turn},
};
use crate::{
    config::HookEvent,
    plan::{PlanDocument, PlanStatus, TaskStatus},
    protocol::{EventKind, Message, Outcome, Part, RunOptions},
    store::{Place, Progress},
};

/// One run of a plan.
pub struct Run {
    /// The plan as the run found it. How far it has come is in the ledger.
    pub approved: PlanDocument,
    pub options: RunOptions,
    ledger: Ledger,
    allowances: Mutex<Allowances>,
    /// What the user has said since the run began.
    steering: Mutex<Vec<Message>>,
}

impl Run {
    fn new(turn: &Turn, plan: PlanDocument, options: RunOptions) -> Result<Arc<Self>> {
        let ledger = Ledger::open(turn, plan.clone(), options.rehearse)?;
        Ok(Arc::new(Self { approved: plan, options, ledger, allowances: Mutex::default(), steering: Mutex::default() }))
    }

    pub fn steer(&self, message: Message) {
        self.steering.lock().push(message);
    }

    pub fn steering_since(&self, told: usize) -> Vec<Message> {
        self.steering.lock().iter().skip(told).cloned().collect()
    }
}

/// Runs what is left of a plan that has just been approved.
async fn run(mut turn: Turn, mut plan: PlanDocument, options: RunOptions) -> Result<Ending> {
    let (session, now) = (turn.session.clone(), Utc::now());
    let project = &session.project;
    turn.kit = turn.kit.with_own_shell(project);
    if options.rehearse {
        let copy = turn.unless_interrupted(Site::copy(project, Place::Rehearsal)).await??;
        turn.site = copy.map_err(|why| EngineError::Failed(format!("cannot rehearse: {why}")))?;
        turn.seen = Arc::default();
    }
    turn.site.forget_check();
    turn.site.warm();
    for task in plan.tasks.iter_mut().filter(|task| !task.status.is_done()) {
        task.set_status(TaskStatus::Pending, now)?;
    }
    plan.set_status(PlanStatus::InProgress, now)?;
    if options.rehearse { plans::announce(&session, &plan) } else { plans::save_statuses(&session, &plan) }?;
    let run = Run::new(&turn, plan, options)?;

    // A rehearsal has a conversation of its own, or the session's model would believe that the files have changed.
    let (mut own, mut sessions) = (Conversation::default(), session.conversation.lock().await);
    let conversation = if run.options.rehearse { &mut own } else { &mut *sessions };
    conversation.steered = 0;
    let ended = match schedule::run_tasks(&turn, &run, conversation).await {
        Ok(()) if run.ledger.all_done() => finale::recheck(&turn, &run, conversation).await,
        other => other,
    };
    conclude(&turn, &run, &mut sessions, ended).await
}

/// Stores how the run ended, then says so.
async fn conclude(turn: &Turn, run: &Run, conversation: &mut Conversation, ended: Result<()>) -> Result<Ending> {
    let (session, project, rehearsal) = (&turn.session, &turn.session.project, run.options.rehearse);
    let (mut plan, runs) = run.ledger.state();
    let left = plan.tasks.iter().map(|task| match task.status {
        TaskStatus::Completed | TaskStatus::Skipped => Outcome::Done,
        TaskStatus::Failed => Outcome::Failed,
        _ => Outcome::NeedsPerson,
    });
    let outcome = left.chain(ended.as_ref().err().map(EngineError::outcome)).max().unwrap_or(Outcome::Done);
    if let Err(error) = &ended {
        turn.events.error(error);
    }
    plan.set_status(if outcome == Outcome::Done { PlanStatus::Completed } else { PlanStatus::Approved }, Utc::now())?;
    let state = match (outcome, rehearsal) {
        (Outcome::Done, true) => "Rehearsed",
        (Outcome::Done, false) => "Completed",
        (Outcome::Interrupted, _) => "Paused",
        (Outcome::NeedsPerson, _) => "Stopped",
        (Outcome::Failed | Outcome::WrongUsage, _) => "Failed",
    };
    keep_steering(turn, run)?;
    let summary = format!("{state}: {}.", report::tally(&plan));
    if rehearsal {
        let progress = Progress { revision: plan.revision, status: plan.status, tasks: plan.tasks.clone(), runs };
        project.store.write(|tables| tables.save_rehearsal(plan.id, &progress))?;
        plans::announce(session, &project.store.read(|tables| tables.plan(plan.id))?.unwrap_or_else(|| plan.clone()))?;
    } else {
        plans::save_statuses(session, &plan)?;
        let note =
            Part::note(format!("The run of the plan ended here. {summary} Work on a task only if you are given it."));
        conversation.push(turn, Message::user(vec![note]))?;
    }
    announce_end(turn, run, &plan, Ending { outcome, answer: summary }).await
}

/// The conversations of tasks in copies end with the run, so what the user told them becomes an instruction.
fn keep_steering(turn: &Turn, run: &Run) -> Result<()> {
    let uses_copies = run.options.rehearse || run.options.jobs.or(turn.kit.setup.settings.jobs) > Some(1);
    let said: Vec<String> = run.steering.lock().iter().map(Message::text).filter(|text| !text.is_empty()).collect();
    if !uses_copies || said.is_empty() {
        return Ok(());
    }
    let instructions = run.options.instructions.iter().cloned().chain(said).collect::<Vec<_>>().join("\n");
    let keep = |options: &mut RunOptions| options.instructions = Some(instructions);
    Ok(turn.session.project.store.write(|tables| tables.change_run_options(run.approved.id, keep))?)
}

async fn announce_end(turn: &Turn, run: &Run, plan: &PlanDocument, ending: Ending) -> Result<Ending> {
    let (project, rehearsal, outcome) = (&turn.session.project, run.options.rehearse, ending.outcome);
    let changed_files = changes::of_plan(project, plan).await?.0.len();
    let can_commit = !rehearsal && changed_files > 0 && changes::in_repository(project.workspace());
    turn.events.emit(EventKind::RunFinished { outcome, summary: ending.answer.clone(), changed_files, can_commit });
    turn.notify(HookEvent::RunFinished, || json!({ "plan": plan, "outcome": outcome, "rehearsal": rehearsal })).await;
    Ok(ending)
}
