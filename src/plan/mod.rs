//! Plans as pure data: types, status rules, parsing, rendering, the graph, lint and diff. No I/O.

mod document;
mod ids;
mod review;
mod status;

pub use document::{Evidence, PlanDocument, PlanTask, Risk, Severity, TaskType};
pub use ids::{PlanId, SessionId, TaskId, TurnId};
pub use review::{Change, FieldChange, Finding, FindingLevel, PlanDiff, PlanEdit, TaskDiff, Word};
pub use status::{IllegalChange, PlanStatus, TaskStatus};
