//! Works out what of a plan's changes to one file is still to be committed.
//!
//! People commit, revert and reset behind planwright's back, so this keeps no record of commits. It compares the
//! changes with the file in `HEAD` and with the file as it is today.

use std::{fs, path::Path};

use crate::workspace::{ChangeSet, SnapshotError, Snapshots, diff_bytes, merge_text};

/// A file's bytes or a link's target. None if there is neither.
pub type Version = Option<Vec<u8>>;

/// One file's own changes, oldest first.
#[derive(Default)]
pub struct History {
    /// Those that were undone, and may have been committed before that. Commit 0 takes them out.
    pub undone: Vec<ChangeSet>,
    pub standing: Vec<ChangeSet>,
    /// The commit that each of `standing` goes in.
    pub commits: Vec<usize>,
}

pub struct Uncommitted {
    /// The file in each commit that may change it.
    pub versions: Vec<(usize, Version)>,
    /// Some of the changes are left out, since they are no longer in the file.
    pub is_partial: bool,
}

pub struct File<'a> {
    snapshots: &'a Snapshots,
    path: &'a Path,
    today: Version,
}

impl<'a> File<'a> {
    pub fn read(snapshots: &'a Snapshots, root: &Path, path: &'a Path) -> std::io::Result<Self> {
        let full = root.join(path);
        let today = match full.symlink_metadata() {
            Ok(kind) if kind.is_symlink() => Some(fs::read_link(full)?.into_os_string().into_encoded_bytes()),
            Ok(kind) if kind.is_file() => Some(fs::read(full)?),
            _ => None,
        };
        Ok(Self { snapshots, path, today })
    }

    /// None if the changes do not fit on `head`.
    pub fn uncommitted(&self, history: &History, head: &Version) -> Result<Option<Uncommitted>, SnapshotError> {
        let History { standing, commits, .. } = history;
        // Its mode may still have changed.
        let unchanged = || commits.last().map(|&last| (last, head.clone())).into_iter().collect();
        if self.today == *head {
            return Ok(Some(Uncommitted { versions: unchanged(), is_partial: false }));
        }
        let start = self.without(&history.undone, head)?;
        let first = self.committed(standing, &start)?;
        let mut versions = vec![(0, start.clone())];
        for last in (first..standing.len()).filter(|&step| commits.get(step + 1) != Some(&commits[step])) {
            let Some(version) = self.apply(&standing[first..=last], &start)? else { return Ok(None) };
            versions.pop_if(|(commit, _)| *commit == commits[last]);
            versions.push((commits[last], version));
        }
        let mut is_partial = false;
        if !self.holds_today(&standing[first..])?
            && let Some((_, last)) = versions.last_mut()
            && let Some(whole) = merge(head, &self.today, last)
            && let Some(left) = merge(&whole, last, &self.today).filter(|left| left != last)
        {
            (*last, is_partial) = (left, true);
        }
        if versions.last().is_some_and(|(_, last)| last == head) {
            versions = unchanged();
        }
        Ok(Some(Uncommitted { versions, is_partial }))
    }

    /// `version` less whatever it holds of the undone changes, unless they have been made again since.
    fn without(&self, undone: &[ChangeSet], version: &Version) -> Result<Version, SnapshotError> {
        undone.chunks(1).rev().try_fold(version.clone(), |version, change| {
            let is_back = self.apply(change, &self.today)?.as_ref() == Some(&self.today);
            Ok(if is_back { version } else { self.take_back(change, &version)?.unwrap_or(version) })
        })
    }

    /// How many of the first changes `head` holds. It seems to hold any that cancel each other out, so the answer is
    /// the number that accounts for the most of it.
    fn committed(&self, changes: &[ChangeSet], head: &Version) -> Result<usize, SnapshotError> {
        let mut best = (0, 0);
        for count in 1..=changes.len() {
            if self.apply(&changes[..count], head)?.as_ref() == Some(head) {
                let before = self.take_back(&changes[..count], head)?.filter(|before| before != head);
                let diff = before.map(|before| diff_bytes(String::new(), before.as_deref(), head.as_deref()));
                best = best.max((diff.map_or(0, |diff| 1 + diff.added + diff.removed), count));
            }
        }
        Ok(best.1)
    }

    fn holds_today(&self, changes: &[ChangeSet]) -> Result<bool, SnapshotError> {
        let Some(before) = self.take_back(changes, &self.today)? else { return Ok(false) };
        Ok(self.apply(changes, &before)?.as_ref() == Some(&self.today))
    }

    fn apply(&self, changes: &[ChangeSet], onto: &Version) -> Result<Option<Version>, SnapshotError> {
        self.snapshots.onto(changes, self.path, onto.as_deref())
    }

    fn take_back(&self, changes: &[ChangeSet], from: &Version) -> Result<Option<Version>, SnapshotError> {
        self.apply(&changes.iter().rev().cloned().map(super::reversed).collect::<Vec<_>>(), from)
    }
}

/// Both sides' changes to `base`. None is a conflict.
pub fn merge(base: &Version, ours: &Version, theirs: &Version) -> Option<Version> {
    match (base, ours, theirs) {
        (Some(base), Some(ours), Some(theirs)) => merge_text(base, ours, theirs).map(Some),
        _ if ours == base || ours == theirs => Some(theirs.clone()),
        _ => (theirs == base).then(|| ours.clone()),
    }
}
