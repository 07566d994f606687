//! Moves between what snapshots hold and what they do not. Replaying only the half that removes would lose the file.

use std::{
    collections::{HashMap, HashSet},
    path::Path,
};

use super::{
    ChangeSet, FileChange,
    change::{Content, Entry},
};
use crate::plan::is_cache;

impl ChangeSet {
    /// What this step left in a form that cannot be carried out of a copy, if the step is no good without it.
    pub fn uncarried(&self) -> Option<&Path> {
        let removes =
            self.files.iter().any(|change| change.after.is_none() && !change.is_folder() && !is_by_product(change));
        let mut unheld = self.files.iter().filter(|change| is_unheld(&change.after) && !is_by_product(change));
        unheld.find(|change| removes || !change.ignored).map(|change| &*change.path)
    }
}

/// The files that the steps made, each with something that it may have been moved from and that undo cannot restore.
pub(super) fn only_copies<'a>(steps: &'a [ChangeSet], root: &Path) -> HashMap<&'a Path, &'a Path> {
    let is_gone = |change: &FileChange| {
        let is_one_path = !change.path.ends_with("*");
        change.after.is_none() || (change.is_only_noticed() && is_one_path && !root.join(&change.path).exists())
    };
    let size = |entry: &Option<Entry>| entry.as_ref()?.content().map(Content::size);
    let (mut copies, mut own) = (HashMap::new(), HashSet::new());
    for step in steps {
        // What the steps made themselves is no loss, unless that was already the only copy of something.
        let is_lost = |change: &&FileChange| {
            let is_precious = is_unheld(&change.before) && !is_by_product(change) && !own.contains(&*change.path);
            (is_precious || copies.contains_key(&*change.path)) && is_gone(change)
        };
        let lost: Vec<&FileChange> = step.files.iter().filter(is_lost).collect();
        for made in step.files.iter().filter(|change| change.before.is_none()) {
            let may_be = |lost: &&&FileChange| size(&lost.before).is_none_or(|was| Some(was) == size(&made.after));
            match lost.iter().find(may_be).filter(|_| !made.is_folder()) {
                Some(origin) => _ = copies.insert(&*made.path, &*origin.path),
                None => _ = own.insert(&*made.path),
            }
        }
    }
    copies
}

fn is_unheld(entry: &Option<Entry>) -> bool {
    matches!(entry, Some(Entry::Unwatched | Entry::File { content: Content::Unkept { .. }, .. }))
}

fn is_by_product(change: &FileChange) -> bool {
    let path = change.path.to_string_lossy();
    // Without something in it, `target` alone is not known for a cache.
    is_cache(&path) || (change.is_folder() && is_cache(&format!("{path}/debug")))
}
