//! The statuses of plans and tasks, and the one place that says how they may change.

use std::fmt;

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{PlanDocument, PlanTask};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum PlanStatus {
    Draft,
    PendingApproval,
    Approved,
    InProgress,
    Completed,
    Rejected,
    Cancelled,
}

impl PlanStatus {
    /// Whether the user has yet to accept or drop it, so that the planner's next plan revises this one.
    pub fn is_undecided(self) -> bool {
        matches!(self, Self::Draft | Self::PendingApproval | Self::Rejected)
    }

    fn may_become(self, next: Self) -> bool {
        use PlanStatus::*;
        match next {
            // Any plan that is not running can be revised.
            Draft | PendingApproval => self != InProgress,
            // By an approval, or when a run stops or is undone.
            Approved => self != Draft,
            InProgress => self == Approved,
            Completed => matches!(self, InProgress | Approved),
            Rejected => matches!(self, Draft | PendingApproval | Approved),
            Cancelled => !matches!(self, InProgress | Completed),
        }
    }
}

impl fmt::Display for PlanStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Draft => "Draft",
            Self::PendingApproval => "Pending approval",
            Self::Approved => "Approved",
            Self::InProgress => "In progress",
            Self::Completed => "Completed",
            Self::Rejected => "Rejected",
            Self::Cancelled => "Cancelled",
        })
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum TaskStatus {
    Pending,
    InProgress,
    Completed,
    Skipped,
    Failed,
    Blocked(String),
}

impl TaskStatus {
    /// Whether the tasks that depend on this one may start.
    pub fn is_done(&self) -> bool {
        matches!(self, Self::Completed | Self::Skipped)
    }

    fn may_become(&self, next: &Self) -> bool {
        use TaskStatus::*;
        match next {
            // Retry, undo, or a run that stopped.
            Pending => true,
            InProgress => *self == Pending,
            // From `Pending` by redo, or by applying a rehearsal.
            Completed => matches!(self, InProgress | Pending),
            Skipped => *self != Completed,
            // From `Completed` when the final re-check finds it broken.
            Failed => matches!(self, InProgress | Completed),
            Blocked(_) => matches!(self, Pending | InProgress | Blocked(_)),
        }
    }
}

impl fmt::Display for TaskStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Pending => "Pending",
            Self::InProgress => "In progress",
            Self::Completed => "Completed",
            Self::Skipped => "Skipped",
            Self::Failed => "Failed",
            Self::Blocked(_) => "Blocked",
        })
    }
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{subject} is {from}, so it cannot become {to}")]
pub struct IllegalChange {
    subject: String,
    from: String,
    to: String,
}

impl IllegalChange {
    fn new(subject: String, from: &dyn fmt::Display, to: &dyn fmt::Display) -> Self {
        Self { subject, from: from.to_string().to_lowercase(), to: to.to_string().to_lowercase() }
    }
}

impl PlanDocument {
    pub fn set_status(&mut self, next: PlanStatus, now: DateTime<Utc>) -> Result<(), IllegalChange> {
        if self.status != next && !self.status.may_become(next) {
            return Err(IllegalChange::new("the plan".into(), &self.status, &next));
        }
        self.approved_at = match next {
            PlanStatus::Approved => self.approved_at.or(Some(now)),
            PlanStatus::InProgress | PlanStatus::Completed | PlanStatus::Cancelled => self.approved_at,
            PlanStatus::Draft | PlanStatus::PendingApproval | PlanStatus::Rejected => None,
        };
        self.status = next;
        self.updated_at = now;
        Ok(())
    }
}

impl PlanTask {
    /// Takes over what became of an earlier form of this task.
    pub fn take_progress(&mut self, was: &Self) {
        (self.status, self.notes) = (was.status.clone(), was.notes.clone());
        (self.evidence, self.completed_at) = (was.evidence, was.completed_at);
    }

    /// Changes the status. Evidence and the time of completion belong to `Completed` alone.
    pub fn set_status(&mut self, next: TaskStatus, now: DateTime<Utc>) -> Result<(), IllegalChange> {
        if self.status != next && !self.status.may_become(&next) {
            return Err(IllegalChange::new(format!("task {}", self.order), &self.status, &next));
        }
        if next == TaskStatus::Completed {
            self.completed_at.get_or_insert(now);
        } else {
            (self.completed_at, self.evidence) = (None, None);
        }
        self.status = next;
        Ok(())
    }
}
