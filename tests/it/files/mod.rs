//! Files, snapshots, undo and copies.
