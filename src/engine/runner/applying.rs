//! Applies a rehearsal. Today's files may differ from the copy's, so the checks that count run after the merge.

use chrono::Utc;

use super::{Run, finale};
use crate::{
    engine::{
        actor::Ending,
        changes,
        error::{EngineError, Result},
        plans::{self, report},
        turn::Turn,
    },
    plan::PlanStatus,
    protocol::{AppMode, Outcome, PlanRef, RunOptions},
};

pub async fn apply_rehearsal(turn: Turn, wanted: PlanRef) -> Result<Ending> {
    if turn.mode() == AppMode::Plan {
        return Err(EngineError::Usage("Plan mode changes nothing; leave it to apply the rehearsal".into()));
    }
    let _lock = changes::lock_workspace(&turn).await?;
    let plan = changes::merge_rehearsal(&turn, &wanted).await?;
    let run = Run::new(&turn, plan, RunOptions::default())?;
    let checked = finale::confirm(&turn, &run).await;
    let (mut plan, _) = run.ledger.state();
    if checked.is_ok() && run.ledger.all_done() {
        plan.set_status(PlanStatus::Completed, Utc::now())?;
    }
    plans::save_statuses(&turn.session, &plan)?;
    let tally = report::tally(&plan);
    let (outcome, summary) = match checked {
        Ok(()) => (Outcome::Done, format!("Applied: {tally}.")),
        Err(error) => {
            turn.events.error(&error);
            (error.outcome(), format!("Applied, but not completed: {tally}. Run the plan to go on, or undo it."))
        }
    };
    super::announce_end(&turn, &run, &plan, Ending { outcome, answer: summary }).await
}
