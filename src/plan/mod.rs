//! Plans as pure data: types, status rules, parsing, rendering, the graph, lint and diff. No I/O.

mod code;
mod diff;
mod document;
mod graph;
mod identity;
mod ids;
mod lint;
mod mermaid;
mod name;
mod parse;
mod render;
mod review;
mod revision;
mod rewrite;
mod scope;
mod status;
mod stream;
mod template;

pub use code::{code_span, fenced};
pub use diff::diff;
pub use document::{Evidence, PlanDocument, PlanTask, Risk, Severity, TaskType};
pub use graph::{Graph, width};
pub use ids::{PlanId, SessionId, TaskId, TurnId};
pub use lint::{lint, untested_claims};
pub use parse::{MAX_BYTES, MAX_NESTING, MAX_TASKS, ParseError, PlanContent, decode, parse};
pub use review::{Change, FieldChange, Finding, FindingLevel, PlanDiff, PlanEdit, TaskDiff, Word};
pub use scope::{FileScope, is_cache};
pub use status::{IllegalChange, PlanStatus, TaskStatus};
pub use stream::{PlanStream, StreamedPlan};
pub use template::Template;
