//! The integration tests, in one binary because linking is slow.

#![allow(clippy::unwrap_used)]

mod files;
mod fuzz;
mod gate;
mod integrations;
mod limits;
mod models;
mod plans;
mod sandbox;
mod support;
mod terminal;
mod workflow;
