//! What the model can do, and the one gate that every call goes through.

pub mod files;
pub mod hooks;
pub mod mcp;
pub mod reference;
pub mod registry;
mod seen;
pub mod shell;
mod tool;
pub mod web;

pub use seen::Seen;
pub use tool::{Call, Host, Intent, Output, Prepared, Tool, ToolError, parse_arguments, spec};
