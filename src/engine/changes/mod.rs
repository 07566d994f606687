//! Changes to files: recording whose they are, showing them, moving them, undoing them and committing them.

mod commit;
mod diff;
mod git;
mod merge;
mod recorder;
mod recovery;
mod rehearsal;
mod site;
mod staging;
mod uncommitted;
mod undo;
mod version;

pub use commit::commit;
pub use diff::{declared_files, deliverable, file_names, of_plan, scope_of};
pub use git::in_repository;
pub use merge::{merge, relocate, write};
pub use recorder::Recorder;
pub use recovery::{lock_workspace, settled, trim};
pub use rehearsal::{drop_rehearsal, merge_rehearsal};
pub use site::Site;
pub use undo::{redo, undo};

use crate::{store::Step, workspace::ChangeSet};

fn change_sets(steps: &[Step]) -> Vec<ChangeSet> {
    steps.iter().map(|step| step.changes.clone()).collect()
}
