//! The user's files: byte-safe edits, snapshots, undo and copies.
