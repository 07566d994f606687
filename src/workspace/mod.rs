//! The user's files: byte-safe edits, snapshots, undo and copies.

mod copies;
mod disk;
mod layout;
mod snapshots;
mod stamp;
mod text;
mod walk;

pub use copies::{Copies, CopyError, WorkCopy};
pub use disk::{hash_file, open_regular, resolve, write_atomically};
pub use snapshots::{ChangeSet, Direction, Entry, FileChange, Limits, Merge, Pending, SnapshotError, Snapshots};
pub use text::{BOM, EditError, diff_bytes, in_style_of, is_binary, replace_unique};
pub use walk::{list_files, walker};
