//! Runs a check in its task's sandbox.

use std::time::Instant;

use super::Assignment;
use crate::{
    engine::{
        error::Result,
        turn::{Role, Turn},
    },
    protocol::{CallId, CheckPhase, EventKind},
    safety::classifier,
    tools::{Call, Host, Intent},
};

const BASELINE_SECONDS: u64 = 30;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Verdict {
    Passed(String),
    Failed(String),
    TimedOut(String),
    /// The sandbox stopped it, so it says nothing of the task.
    Denied(String),
}

impl Verdict {
    pub fn output(&self) -> &str {
        match self {
            Self::Passed(output) | Self::Failed(output) | Self::TimedOut(output) | Self::Denied(output) => output,
        }
    }
}

/// What makes two checks the same check. One that asks which task it is differs from task to task.
pub fn identity(command: &str, task: Option<u32>) -> String {
    if command.contains("PLANWRIGHT_TASK") { format!("{task:?} {command}") } else { command.to_owned() }
}

/// The last result is used again if it is this check's, and nothing has run or changed since.
pub async fn check(turn: &Turn, assignment: &Assignment, command: &str, phase: CheckPhase) -> Result<Verdict> {
    let key = identity(command, assignment.task.as_ref().map(|task| task.order));
    let started = Instant::now();
    turn.events.emit(EventKind::CheckStarted { command: command.into(), phase });
    let verdict = match turn.site.known_check(&key).filter(|_| phase != CheckPhase::Task) {
        Some(verdict) => verdict,
        None => run(turn, assignment, command, phase, key).await?,
    };
    turn.events.emit(EventKind::CheckFinished {
        command: command.into(),
        phase,
        passed: matches!(verdict, Verdict::Passed(_)),
        output: verdict.output().into(),
        elapsed_ms: started.elapsed().as_millis() as u64,
    });
    Ok(verdict)
}

async fn run(turn: &Turn, assignment: &Assignment, command: &str, phase: CheckPhase, key: String) -> Result<Verdict> {
    let baseline = phase == CheckPhase::Baseline;
    let limit = if baseline { assignment.time_limit().min(BASELINE_SECONDS) } else { assignment.time_limit() };
    let turn = &turn.branch(Role::Check(limit));
    turn.check_interrupt()?;
    turn.check_folder()?;
    turn.site.forget_check();
    let can_write = classifier::classify(command).verdict != classifier::Verdict::ReadOnly;
    if can_write {
        turn.recorder.begin(turn, Intent::Anything(Vec::new())).await?;
    }
    let context = turn.context();
    let call = Call {
        id: CallId("check".into()),
        confinement: turn.kit.gate.check_confinement(&context),
        context,
        host: turn.host(),
    };
    let finished = turn.kit.shell.run(command, &call, !baseline).await;
    turn.recorder.finish(turn).await?;
    turn.check_interrupt()?;
    let finished = finished?;
    let output = finished.output.trim_end();
    let verdict = match (finished.timed_out, finished.code, finished.denied) {
        (true, ..) => Verdict::TimedOut(format!("{output}\n(timed out after {limit} s)").trim_start().into()),
        (_, Some(0), _) => Verdict::Passed(output.into()),
        (_, _, Some(denied)) => Verdict::Denied(format!("{denied}\n{output}")),
        (_, Some(code), _) => Verdict::Failed(format!("{output}\n(exit status {code})").trim_start().into()),
        (_, None, _) => Verdict::Failed(format!("{output}\n(ended by a signal)").trim_start().into()),
    };
    if matches!(verdict, Verdict::Passed(_) | Verdict::Failed(_)) && !turn.recorder.changed_anything() {
        turn.site.remember_check(key, verdict.clone());
    }
    Ok(verdict)
}
