//! Works out what undoing or applying steps would do to today's files.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use super::{
    ChangeSet, FileChange, SnapshotError, Snapshots,
    change::{Content, Entry},
    history::{Stretch, replay, stretches, text_of},
    moves::only_copies,
    store::Store,
    today::parents,
};
use crate::workspace::{disk::entries, layout::is_cache_folder, text::is_binary};

/// A cache of at most this many files goes with the folder that it was made in.
const MAX_SWEPT: usize = 500;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Undo,
    Apply,
}

#[derive(Debug, Clone, Default)]
pub struct Merge {
    /// From today's files to the merged ones. Undoing it is redo. Not to be written if there are conflicts.
    pub changes: ChangeSet,
    /// Paths.
    pub conflicts: Vec<String>,
    /// Paths that are left as they are, each with the reason.
    pub unrestorable: Vec<String>,
}

impl Snapshots {
    /// Merges the steps, or their reverse, into today's files. It writes nothing to the workspace, and keeps every
    /// file that writing the result would replace.
    pub fn merge(&self, steps: &[ChangeSet], direction: Direction) -> Result<Merge, SnapshotError> {
        let store = self.open()?;
        let mut merger =
            Merger { snapshots: self, store: &store, direction, planned: BTreeMap::new(), result: Merge::default() };
        let paths = stretches(steps);
        merger.refuse_aliases(paths.keys().copied());
        let only_copies = if direction == Direction::Undo { only_copies(steps) } else { HashMap::new() };
        for (path, mut history) in paths {
            if let Some(origin) = only_copies.get(path) {
                merger.leave(path, &format!("it may be the only copy of {}", origin.display()));
                continue;
            }
            if direction == Direction::Undo {
                history.reverse();
                history.iter_mut().for_each(|stretch| std::mem::swap(&mut stretch.from, &mut stretch.to));
            }
            merger.path(path, history)?;
        }
        if direction == Direction::Undo {
            for path in steps.iter().flat_map(only_noticed).collect::<BTreeSet<_>>() {
                merger.leave(path, "changed in an ignored folder, which snapshots do not hold");
            }
        }
        merger.provide_parents()?;
        merger.spare_occupied_folders()?;
        let Merger { planned, mut result, .. } = merger;
        result.changes.files = planned.into_values().collect();
        result.conflicts.sort_unstable();
        result.conflicts.dedup();
        store.touch(result.changes.objects());
        Ok(result)
    }
}

/// What changed in ignored folders during a step, less the files there that it watched by name.
fn only_noticed(step: &ChangeSet) -> impl Iterator<Item = &Path> {
    let (noticed, held): (Vec<_>, Vec<_>) = step.files.iter().partition(|change| change.is_only_noticed());
    let held: BTreeSet<_> = held.into_iter().map(|change| change.path.as_path()).collect();
    noticed.into_iter().map(|change| change.path.as_path()).filter(move |path| !held.contains(path))
}

struct Merger<'a> {
    snapshots: &'a Snapshots,
    store: &'a Store,
    direction: Direction,
    planned: BTreeMap<PathBuf, FileChange>,
    result: Merge,
}

impl Merger<'_> {
    fn path(&mut self, path: &Path, history: Vec<Stretch>) -> Result<(), SnapshotError> {
        let unread = self.snapshots.glance(path)?;
        let sides = || history.iter().flat_map(|stretch| [&stretch.from, &stretch.to]).flatten();
        if sides().any(|entry| *entry == Entry::Unwatched) {
            let wanted = history.last().and_then(|last| last.to.as_ref());
            let is_as_wanted = wanted.map(Entry::is_folder) == unread.as_ref().map(Entry::is_folder);
            let is_loss = wanted.is_some() && self.direction == Direction::Undo;
            if !is_as_wanted && (is_loss || !self.is_in_cache(path)) {
                self.leave(path, "snapshots do not hold what is in this folder");
            }
            return Ok(());
        }
        let is_lost = |entry: &Entry| matches!(entry.content(), Some(Content::Unkept { .. }));
        let needs_lost = |stretch: &Stretch| {
            let [from, to] = [&stretch.from, &stretch.to].map(|side| side.as_ref().and_then(Entry::content));
            stretch.to.as_ref().is_some_and(is_lost) && from != to
        };
        if history.iter().any(needs_lost) {
            self.leave(path, "it was too large to keep, or unreadable");
            return Ok(());
        }

        let today = self.snapshots.kept(self.store, path)?;
        let ignored = history.iter().all(|stretch| stretch.ignored);
        let mut merged = today.clone();
        for mut stretch in history {
            // A file that was known by size and time, and still has them, is the one that has just been kept.
            for side in [&mut stretch.from, &mut stretch.to] {
                if let (Some(Entry::File { content, .. }), Some(today)) =
                    (side, today.as_ref().and_then(Entry::content))
                    && unread.as_ref().and_then(Entry::content) == Some(content)
                {
                    *content = *today;
                }
            }
            let is_gone = |entry: &Entry| entry.object().is_some_and(|hash| !self.store.holds(hash));
            if stretch.to.as_ref().is_some_and(is_gone) {
                self.leave(path, "its kept copy is gone or damaged");
                return Ok(());
            }
            match replay(self.store, &stretch, &merged).map_err(|error| self.snapshots.store_error(error))? {
                Some(next) => merged = next,
                None => {
                    self.conflict(path, ignored, &stretch);
                    return Ok(());
                }
            }
        }
        if merged != today && today.as_ref().is_some_and(is_lost) {
            self.leave(path, "it cannot be kept, so it is not replaced");
        } else if merged != today {
            self.plan(path, today, merged, ignored);
        }
        Ok(())
    }

    /// Where the file system ignores letter case, both names of a file renamed from `a` to `A` are one file, and
    /// removing the one would remove the other.
    fn refuse_aliases<'p>(&mut self, paths: impl Iterator<Item = &'p Path>) {
        let inode = |path: &Path| self.snapshots.root.join(path).symlink_metadata().ok().map(|there| there.ino());
        let mut spellings = HashMap::new();
        for path in paths {
            let other = spellings.insert(path.to_string_lossy().to_lowercase(), path);
            if other.and_then(inode).is_some_and(|other| Some(other) == inode(path)) {
                self.result.conflicts.push(path.display().to_string());
            }
        }
    }

    fn plan(&mut self, path: &Path, before: Option<Entry>, after: Option<Entry>, ignored: bool) {
        self.planned.insert(path.into(), FileChange { path: path.into(), before, after, ignored, moved_from: None });
    }

    fn leave(&mut self, path: &Path, reason: &str) {
        self.result.unrestorable.push(format!("{}: {reason}", path.display()));
    }

    fn is_in_cache(&self, path: &Path) -> bool {
        path.ancestors().any(|at| !at.as_os_str().is_empty() && is_cache_folder(&self.snapshots.root.join(at)))
    }

    /// Every run of the tests rewrites coverage data, logs and compiled files. If those counted as conflicts, only
    /// the last task could ever be undone.
    fn conflict(&mut self, path: &Path, ignored: bool, stretch: &Stretch) {
        let sides = [&stretch.from, &stretch.to].into_iter().flatten();
        let is_output = path.extension().is_some_and(|ending| ending == "log")
            || sides.filter_map(|entry| text_of(self.store, entry)).any(|text| is_binary(&text));
        let in_cache = self.is_in_cache(path);
        if in_cache && (ignored || is_output) {
            // A cache is made again, so it is not worth a word.
        } else if ignored && is_output {
            self.leave(path, "it is ignored, and has been rewritten since");
        } else {
            self.result.conflicts.push(path.display().to_string());
        }
    }

    /// Whatever is to exist needs real folders above it.
    fn provide_parents(&mut self) -> Result<(), SnapshotError> {
        let arriving = self.planned.values().filter(|change| change.after.is_some());
        for (path, ignored) in arriving.map(|change| (change.path.clone(), change.ignored)).collect::<Vec<_>>() {
            for above in parents(&path) {
                let (today, then) = match self.planned.get(above) {
                    Some(change) => (change.before.clone(), change.after.clone()),
                    None => self.snapshots.glance(above).map(|today| (today.clone(), today))?,
                };
                match (then, today) {
                    (Some(Entry::Folder { .. }), _) => break,
                    (None, Some(Entry::Folder { .. })) => drop(self.planned.remove(above)),
                    (None, today) => self.plan(above, today, Some(Entry::Folder { mode: 0o755 }), ignored),
                    (Some(_), _) => {
                        self.result.conflicts.push(path.display().to_string());
                        break;
                    }
                }
            }
        }
        Ok(())
    }

    /// A folder goes only if everything in it goes. One that must make way for a file, and cannot, is a conflict.
    fn spare_occupied_folders(&mut self) -> Result<(), SnapshotError> {
        let is_folder = |entry: &Option<Entry>| entry.as_ref().is_some_and(Entry::is_folder);
        let leaving = self.planned.values().filter(|change| is_folder(&change.before) && !is_folder(&change.after));
        for (folder, makes_way) in leaving.rev().map(|it| (it.path.clone(), it.after.is_some())).collect::<Vec<_>>() {
            let mut staying = self.names_in(&folder);
            staying.retain(|path| self.planned.get(path).is_none_or(|change| change.after.is_some()));
            if let Some(caches) = self.small_caches(staying) {
                for path in caches {
                    let today = self.snapshots.kept(self.store, &path)?;
                    self.plan(&path, today, None, true);
                }
            } else if makes_way {
                self.result.conflicts.push(folder.display().to_string());
            } else {
                self.planned.remove(&folder);
            }
        }
        Ok(())
    }

    /// These paths and all below them, if they are nothing but small caches, such as a new package's `__pycache__`.
    fn small_caches(&self, mut paths: Vec<PathBuf>) -> Option<Vec<PathBuf>> {
        if !paths.iter().all(|path| is_cache_folder(&self.snapshots.root.join(path))) {
            return None;
        }
        let mut next = 0;
        while let Some(path) = paths.get(next) {
            let metadata = self.snapshots.root.join(path).symlink_metadata().ok()?;
            if paths.len() > MAX_SWEPT || metadata.len() > self.snapshots.limits.ignored_file_bytes {
                return None;
            }
            if metadata.is_dir() {
                paths.extend(self.names_in(path));
            }
            next += 1;
        }
        Some(paths)
    }

    fn names_in(&self, folder: &Path) -> Vec<PathBuf> {
        entries(&self.snapshots.root.join(folder)).map(|entry| folder.join(entry.file_name())).collect()
    }
}
