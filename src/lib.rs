//! planwright: a terminal coding assistant whose plans are contracts.
//!
//! The modules are layers, and imports only point down; `docs/architecture.md` has the picture.

pub mod acp;
pub mod cli;
pub mod config;
pub mod engine;
pub mod llm;
pub mod plan;
pub mod protocol;
mod repo;
pub mod safety;
pub mod store;
pub mod tools;
pub mod tui;
pub mod workspace;
