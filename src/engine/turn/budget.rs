//! The user's limits on what one turn or run may spend.

use parking_lot::Mutex;

use crate::{
    config::Settings,
    engine::error::{EngineError, Result},
    llm::ModelInfo,
    protocol::Usage,
};

#[derive(Default)]
pub struct Budget(Mutex<Spent>);

#[derive(Default)]
struct Spent {
    requests: u32,
    dollars: f64,
}

impl Budget {
    /// Counts one more request, if the limits allow it.
    pub fn admit(&self, settings: &Settings, model: &ModelInfo) -> Result<()> {
        let mut spent = self.0.lock();
        if let Some(limit) = settings.max_turns.filter(|limit| spent.requests >= *limit) {
            return Err(EngineError::TooManyReplies(limit));
        }
        check_limits(settings, model)?;
        if let Some(limit) = settings.max_cost.filter(|limit| spent.dollars >= *limit) {
            let dollars = spent.dollars;
            return Err(EngineError::Failed(format!(
                "stopped at ${dollars:.2}, past the limit of ${limit:.2}; raise --max-cost to go on"
            )));
        }
        spent.requests += 1;
        Ok(())
    }

    pub fn spend(&self, cost: Option<f64>) {
        self.0.lock().dollars += cost.unwrap_or_default();
    }
}

/// Fails if the limits cannot be kept with this model.
pub fn check_limits(settings: &Settings, model: &ModelInfo) -> Result<()> {
    if settings.max_cost.is_some() && model.cost(&Usage::default()).is_none() {
        let id = &model.id;
        return Err(EngineError::Usage(format!(
            "the price of {id} is unknown, so --max-cost cannot hold; use --max-turns"
        )));
    }
    Ok(())
}
