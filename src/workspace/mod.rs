//! The user's files: byte-safe edits, snapshots, undo and copies.

mod attributes;
mod bytecode;
mod copies;
mod disk;
mod layout;
mod snapshots;
mod text;
mod walk;

pub use bytecode::outdate_bytecode;
pub use copies::{Copies, CopyError, WorkCopy};
pub use disk::{hash_file, open_regular, resolve_folders, write_atomically};
pub use snapshots::{ChangeSet, Direction, Entry, FileChange, Limits, Merge, Pending, SnapshotError, Snapshots};
pub use text::{
    BOM, EditError, MAX_EDIT_BYTES, diff_bytes, in_style_of, is_binary, merge_text, replace_all, replace_unique,
};
pub use walk::{list_files, walker};
