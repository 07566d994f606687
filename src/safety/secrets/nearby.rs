//! Looks for files in the folders nearest to the workspace's root, at a cost that does not grow with the tree.

use std::{
    collections::VecDeque,
    fs::{self, DirEntry},
    path::{Path, PathBuf},
    time::Duration,
};

use crate::plan::is_cache;

const MAX_FOLDERS: usize = 300;
/// How long the result of a search is good for.
pub const SEARCH_INTERVAL: Duration = Duration::from_secs(10);

/// What `is_wanted` picks, nearest first and with links resolved. A folder that it picks is not entered.
pub fn find_nearby(root: &Path, is_wanted: impl Fn(&DirEntry) -> bool) -> Vec<PathBuf> {
    find_in(root, MAX_FOLDERS, is_wanted)
}

pub fn find_in(root: &Path, folders: usize, is_wanted: impl Fn(&DirEntry) -> bool) -> Vec<PathBuf> {
    let (mut found, mut pending) = (Vec::new(), VecDeque::from([root.to_owned()]));
    for _ in 0..folders {
        let Some(folder) = pending.pop_front() else { break };
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
            if is_folder && (entry.file_name() == ".git" || is_cache(&entry.file_name().to_string_lossy())) {
                continue;
            }
            if is_wanted(&entry) {
                found.extend(fs::canonicalize(entry.path()));
            } else if is_folder && folders > 1 {
                pending.push_back(entry.path());
            }
        }
    }
    found
}
