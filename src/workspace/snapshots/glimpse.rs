//! Notices changes in the ignored folders that snapshots do not hold, so that undo can say what it leaves.

use std::{
    collections::{BTreeSet, HashMap, VecDeque},
    path::{Path, PathBuf},
    time::SystemTime,
};

use rustix::fs::FileType;

use super::{
    change::{Entry, FileChange},
    tree::Tree,
};
use crate::{
    plan,
    repo::stamp::{Stamp, stamps_in},
    workspace::layout::{has_cache_marker, is_cache_folder, is_version_control},
};

/// How many names are looked at, in all folders together. Every command pays for this twice.
const MAX_NAMES: usize = 2000;
/// With more changes than this in one folder, they are named together as `folder/*`.
const MAX_NAMED: usize = 5;

/// The ignored folders as they were when a step began.
#[derive(Default)]
pub(super) struct Glimpse {
    folders: Vec<(PathBuf, Listing)>,
    names_each: usize,
    /// None after a crash.
    pub began: Option<SystemTime>,
}

/// The files in a folder and below it, the nearest first, and the folders that there was no time to enter.
#[derive(Default)]
struct Listing {
    stamps: HashMap<PathBuf, Stamp>,
    is_cut_short: bool,
}

impl Glimpse {
    pub fn take(root: &Path, tree: &Tree) -> Self {
        let mut folders = tree.ignored_folders();
        folders.retain(|folder| is_worth_a_word(root, folder));
        let names_each = MAX_NAMES / folders.len().max(1);
        let listed = |folder: PathBuf| {
            let listing = Listing::of(root, &folder, names_each);
            (folder, listing)
        };
        Self { folders: folders.into_iter().map(listed).collect(), names_each, began: Some(SystemTime::now()) }
    }

    /// What has changed since, and is in neither of the step's snapshots.
    pub fn changes(&self, root: &Path, opening: &Tree, closing: &Tree) -> Vec<FileChange> {
        let is_held = |path: &Path| opening.holds(path) || closing.holds(path);
        let mut paths = Vec::new();
        for (folder, before) in &self.folders {
            // A comparison of the trees reports such a folder as a whole.
            if !root.join(folder).is_dir() && !is_held(folder) {
                continue;
            }
            let after = Listing::of(root, folder, self.names_each);
            let all = before.stamps.keys().chain(after.stamps.keys());
            let differing = all.filter(|path| before.stamps.get(*path) != after.stamps.get(*path));
            let changed: BTreeSet<_> =
                differing.filter(|path| !is_held(path) && !plan::is_cache(&path.to_string_lossy())).collect();
            if changed.len() > MAX_NAMED || (!changed.is_empty() && (before.is_cut_short || after.is_cut_short)) {
                paths.push(folder.join("*"));
            } else {
                paths.extend(changed.into_iter().cloned());
            }
        }
        let unknown = || Some(Entry::Unwatched);
        paths
            .into_iter()
            .map(|path| FileChange { path, before: unknown(), after: unknown(), ignored: true, moved_from: None })
            .collect()
    }
}

impl Listing {
    fn of(root: &Path, folder: &Path, mut names_left: usize) -> Self {
        let mut listing = Self::default();
        let mut waiting = VecDeque::from([folder.to_owned()]);
        while let Some(folder) = waiting.pop_front() {
            listing.stamps.remove(&folder);
            for (name, stamp) in stamps_in(&root.join(&folder)).into_iter().flatten().flatten() {
                if names_left == 0 {
                    return Self { is_cut_short: true, ..listing };
                }
                names_left -= 1;
                let path = folder.join(name);
                if stamp.kind() != FileType::Directory {
                    listing.stamps.insert(path, stamp);
                } else if is_worth_a_word(root, &path) {
                    // Its stamp shows at least that a name in it has come or gone.
                    listing.stamps.insert(path.clone(), stamp);
                    waiting.push_back(path);
                }
            }
        }
        listing
    }
}

/// A cache is made again, and a repository is known to be left alone.
fn is_worth_a_word(root: &Path, folder: &Path) -> bool {
    let absolute = root.join(folder);
    !(folder.file_name().is_some_and(is_version_control)
        || plan::is_cache(&folder.to_string_lossy())
        || is_cache_folder(&absolute)
        || has_cache_marker(&absolute))
}
