//! What may run, and what holds it in: the classifier, the gate's policy, the sandbox and the launcher.

pub mod classifier;
mod context;
pub mod launcher;
pub mod policy;
pub mod sandbox;
pub mod secrets;

pub use context::{Access, Confinement, Grants, Reader, ToolExecutionContext};
