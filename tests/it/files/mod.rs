//! Edits, file tools, snapshots, undo and copies.

mod copies;
mod desk;
mod edits;
mod notebooks;
mod random_undo;
mod search;
mod snapshots;
mod tools;
mod undo;
