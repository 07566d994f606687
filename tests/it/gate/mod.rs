//! The gate: the classifier, the policy's table, questions and rules, secrets, and hooks.

mod arguments;
mod classifier;
mod environment;
#[cfg(target_os = "linux")]
mod generated;
mod hooks;
mod plan_mode;
mod questions;
mod rules;
mod secrets;
mod story;
mod table;
mod veil;
