//! Edits, file tools, snapshots, undo and copies.

mod abandoned;
#[cfg(target_os = "linux")]
mod attributes;
mod copies;
mod desk;
mod edits;
mod ignored;
mod notebooks;
#[cfg(target_os = "linux")]
mod projects;
mod random_undo;
mod runs;
mod search;
mod snapshots;
mod tools;
mod undo;
