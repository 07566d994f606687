//! Snapshots on both sides of a step, from which its changes are known, shown and undone.

mod abandoned;
mod change;
mod extras;
mod fill;
mod glimpse;
mod history;
mod merge;
mod moves;
mod pending;
mod rules;
mod scan;
mod store;
mod today;
mod tree;
mod trim;
mod write;

use std::{
    collections::BTreeMap,
    io,
    path::{Path, PathBuf},
    sync::{
        Arc, OnceLock,
        atomic::{AtomicU64, Ordering},
    },
    time::{Duration, Instant},
};

pub use change::{ChangeSet, Entry, FileChange};
pub use merge::{Direction, Merge};
use parking_lot::Mutex;
pub use pending::Pending;

use self::{
    change::Digest,
    glimpse::Glimpse,
    pending::{Before, Record},
    rules::{Matchers, Outer},
    scan::Scan,
    store::Store,
    tree::Tree,
};
use super::{
    WorkCopy, copies,
    disk::{resolve_folders, sweep_temporaries},
    layout::{MAX_DEPTH, own_folders},
};
use crate::{
    config::{Home, MAX_SNAPSHOT_FILE, MAX_SNAPSHOT_IGNORED_FILE},
    repo::{Index, stamp},
};

/// How long a workspace that was too large is taken to still be so.
const REFUSAL_LASTS: Duration = Duration::from_secs(60);

#[derive(Debug, Clone)]
pub struct Limits {
    /// The most files and folders in a workspace, not counting what is in ignored folders.
    pub files: usize,
    /// The largest file that a snapshot of the whole tree keeps, and the largest ignored one.
    pub file_bytes: u64,
    pub ignored_file_bytes: u64,
    /// The most that one snapshot adds to the store.
    pub snapshot_bytes: u64,
    /// How much of earlier versions a trim leaves.
    pub history_bytes: u64,
    /// How long an object is safe from trimming without being listed.
    pub grace: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            files: 300_000,
            file_bytes: MAX_SNAPSHOT_FILE,
            ignored_file_bytes: MAX_SNAPSHOT_IGNORED_FILE,
            snapshot_bytes: 2 << 30,
            history_bytes: 1 << 30,
            grace: Duration::from_secs(600),
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum SnapshotError {
    #[error(
        "{} is too large for snapshots ({reason}), so what commands change there cannot be undone; start planwright \
         in a project's own folder, or list the large folders in .gitignore", root.display()
    )]
    TooLarge { root: PathBuf, reason: String },
    #[error("cannot keep a snapshot in {}: {source}; check that folder's permissions and free space", folder.display())]
    Store { folder: PathBuf, source: io::Error },
    #[error("{}: {source}", path.display())]
    File { path: PathBuf, source: io::Error },
    #[error("these files changed in the meantime and were left alone: {}", .0.join(", "))]
    Changed(Vec<String>),
}

impl SnapshotError {
    fn too_large(root: &Path, reason: String) -> Self {
        Self::TooLarge { root: root.into(), reason }
    }

    fn store(folder: &Path, source: io::Error) -> Self {
        Self::Store { folder: folder.into(), source }
    }

    fn at(path: &Path, source: io::Error) -> Self {
        Self::File { path: path.into(), source }
    }
}

/// What one watched folder remembers from scan to scan.
#[derive(Default)]
pub(super) struct Memory {
    latest: Option<Tree>,
    generation: u64,
    head: Option<Digest>,
    refusal: Option<(Instant, String)>,
}

pub struct Snapshots {
    home: Home,
    workspace: PathBuf,
    /// The folder that is watched: the workspace, or a copy of it.
    root: PathBuf,
    /// The store's folder.
    folder: PathBuf,
    limits: Limits,
    matchers: Arc<Matchers>,
    left_out: OnceLock<Vec<PathBuf>>,
    /// The generation of the store that was last labelled. One that was deleted comes back with another.
    labelled: AtomicU64,
    /// Held for the length of a scan.
    memory: Arc<Mutex<Memory>>,
}

impl Snapshots {
    /// `workspace` has its links resolved.
    pub fn new(home: &Home, workspace: &Path) -> Self {
        Self {
            home: home.clone(),
            workspace: workspace.into(),
            root: workspace.into(),
            folder: home.workspace_folder(workspace).join("snapshots"),
            limits: Limits::default(),
            matchers: Arc::default(),
            left_out: OnceLock::new(),
            labelled: AtomicU64::new(0),
            memory: Arc::default(),
        }
    }

    pub fn with_limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// Watches a copy. The objects are shared, so its changes can be merged by the workspace's own snapshots.
    pub fn of_copy(&self, copy: &WorkCopy) -> Snapshots {
        Self {
            root: copy.root().into(),
            limits: self.limits.clone(),
            matchers: self.matchers.clone(),
            memory: copy.memory(),
            ..Self::new(&self.home, &self.workspace)
        }
    }

    /// Takes the first snapshot, which is the slow one.
    pub fn warm(&self) -> Result<(), SnapshotError> {
        self.opening_scan(&self.open()?).map(drop)
    }

    /// Notes how things stand before a step that may change anything, or `only` one path and its missing parents.
    /// That path is kept even if it is ignored or outside; for a folder, what is in it is not.
    pub fn begin(&self, only: Option<&Path>) -> Result<Pending, SnapshotError> {
        let store = self.open()?;
        let mut record = Record { root: self.root.clone(), tree: None, paths: ChangeSet::default() };
        let before = match only {
            None => {
                let (tree, hash) = self.opening_scan(&store)?;
                record.tree = Some(hash);
                let glimpse = Glimpse::take(&self.root, &tree);
                Before::Tree(tree, glimpse)
            }
            Some(path) => {
                record.paths = self.path_and_missing_parents(&store, path)?;
                Before::Paths(record.paths.clone())
            }
        };
        let claim = record.write(&store).map_err(|error| self.store_error(error))?;
        Ok(Pending { before, generation: store.generation, _claim: claim })
    }

    /// What has changed since the step began. Until `pending` is dropped, a crash leaves that for `recover`.
    pub fn changes(&self, pending: &Pending) -> Result<ChangeSet, SnapshotError> {
        self.changes_since(&self.open()?, &pending.before, pending.generation)
    }

    /// What has changed since the steps that dead processes began and never finished. It is reported once.
    pub fn recover(&self) -> Result<ChangeSet, SnapshotError> {
        copies::sweep(&self.home);
        let orphans: Vec<_> = pending::files(&self.folder).into_iter().filter_map(pending::adopt).collect();
        let mut files = BTreeMap::new();
        // A step in a copy never reached the workspace.
        for (record, _) in orphans.iter().filter(|(record, _)| record.root == self.root) {
            let store = self.open()?;
            let before = match record.tree {
                Some(hash) => {
                    let tree = Tree::load(&store, hash).map_err(|error| self.store_error(error))?;
                    Before::Tree(tree, Glimpse::default())
                }
                None => Before::Paths(record.paths.clone()),
            };
            for change in &record.paths.files {
                self.root.join(&change.path).parent().into_iter().for_each(sweep_temporaries);
            }
            for change in self.changes_since(&store, &before, store.generation)?.files {
                files.entry(change.path.clone()).or_insert(change);
            }
        }
        Ok(ChangeSet { files: files.into_values().collect() })
    }

    /// Whether a file at this path, there or not, is ignored or in a well-known cache, and git does not track it. In
    /// doubt it is not.
    pub fn is_ignored(&self, relative: &Path) -> bool {
        let key = self.key(relative);
        self.open().and_then(|store| self.ignores(&store, &key, self.root.join(&key).is_dir())).unwrap_or(false)
    }

    /// Whether a snapshot of the whole tree holds this file: it is not in an ignored folder, or git tracks it.
    pub fn watches(&self, file: &Path) -> bool {
        let key = self.key(file);
        !key.parent().is_some_and(|folder| self.hides(folder)) || self.tracks(&key)
    }

    fn ignores(&self, store: &Store, key: &Path, is_folder: bool) -> Result<bool, SnapshotError> {
        Ok(self.rules_name(store, key, is_folder)? && !self.tracks(key))
    }

    fn rules_name(&self, store: &Store, key: &Path, is_folder: bool) -> Result<bool, SnapshotError> {
        let judge = |outer| rules::is_ignored(store, &self.matchers, &outer, &self.root, key, is_folder);
        Ok(key.is_relative()
            && Outer::read(store, &self.workspace).and_then(judge).map_err(|error| self.store_error(error))?)
    }

    /// As in a scan, a repository in an ignored folder has no say.
    fn tracks(&self, key: &Path) -> bool {
        let is_entered = |folder: &&Path| self.workspace.join(folder).join(".git").exists() && !self.hides(folder);
        let top = today::parents(key).find(is_entered).map_or(self.workspace.clone(), |top| self.workspace.join(top));
        Index::of(&top).tracks(&self.workspace.join(key))
    }

    fn hides(&self, folder: &Path) -> bool {
        self.open().and_then(|store| self.rules_name(&store, folder, true)).unwrap_or(false)
    }

    fn is_copy(&self) -> bool {
        self.root != self.workspace
    }

    fn open(&self) -> Result<Store, SnapshotError> {
        let store = Store::open(&self.folder).map_err(|error| self.store_error(error))?;
        if self.labelled.swap(store.generation, Ordering::Relaxed) != store.generation {
            // Housekeeping is no reason to fail a snapshot.
            let _ = abandoned::label(&store, &self.workspace);
            let _ = abandoned::sweep_if_due(&self.home);
        }
        Ok(store)
    }

    fn store_error(&self, error: io::Error) -> SnapshotError {
        SnapshotError::store(&self.folder, error)
    }

    /// A path as change sets name it.
    fn key(&self, path: &Path) -> PathBuf {
        path.strip_prefix(&self.root).unwrap_or(path).into()
    }

    fn opening_scan(&self, store: &Store) -> Result<(Tree, Digest), SnapshotError> {
        let mut memory = self.memory.lock();
        if let Some((_, reason)) = memory.refusal.as_ref().filter(|(when, _)| when.elapsed() < REFUSAL_LASTS) {
            return Err(SnapshotError::too_large(&self.root, reason.clone()));
        }
        if memory.generation != store.generation {
            let head = store.head().filter(|_| !self.is_copy());
            let latest = head.and_then(|hash| Tree::load(store, hash).ok());
            *memory = Memory { latest, generation: store.generation, head, refusal: None };
        }
        let outer = Outer::read(store, &self.workspace).map_err(|error| self.store_error(error))?;
        let tree = self.scan(store, memory.latest.as_ref(), outer, false).inspect_err(|error| {
            if let SnapshotError::TooLarge { reason, .. } = error {
                memory.refusal = Some((Instant::now(), reason.clone()));
            }
        })?;
        let hash = tree.save(store).map_err(|error| self.store_error(error))?;
        if !self.is_copy() && memory.head != Some(hash) {
            store.set_head(hash).map_err(|error| self.store_error(error))?;
        }
        (memory.latest, memory.head) = (Some(tree.clone()), Some(hash));
        Ok((tree, hash))
    }

    fn scan(&self, store: &Store, old: Option<&Tree>, outer: Outer, closing: bool) -> Result<Tree, SnapshotError> {
        let old = old.map(|tree| &tree.root);
        let scan = Scan {
            store,
            matchers: &self.matchers,
            limits: &self.limits,
            root: &self.root,
            workspace: &self.workspace,
            left_out: self.left_out.get_or_init(|| own_folders(&self.home, &self.root)),
            closing,
            started: stamp::now(),
            reliable_device: stamp::reliable_device(&self.root),
            expected: old.map_or(0, |old| old.count),
            seen: 0.into(),
        };
        let mut root = scan.run(old, outer.rules())?;
        fill::fill(store, &self.limits, &self.root, &mut root, old.map(|old| &**old))?;
        Ok(Tree { outer, root })
    }

    fn changes_since(&self, store: &Store, before: &Before, generation: u64) -> Result<ChangeSet, SnapshotError> {
        let mut files = Vec::new();
        match before {
            Before::Tree(before, glimpse) => {
                let mut memory = self.memory.lock();
                let after = self.scan(store, Some(before), before.outer.clone(), true)?;
                files = after.changes_since(before);
                files.extend(glimpse.changes(&self.root, before, &after));
                files.sort_by(|one, other| one.path.cmp(&other.path));
                if let Some(began) = glimpse.began {
                    moves::note_moves(&self.root, &mut files, began);
                }
                if [generation, memory.generation] == [store.generation; 2] {
                    memory.latest = Some(after);
                }
            }
            Before::Paths(paths) => {
                for change in &paths.files {
                    let after = self.kept(store, &change.path)?;
                    files.extend((after != change.before).then(|| FileChange { after, ..change.clone() }));
                }
            }
        }
        let changes = ChangeSet { files };
        store.touch(changes.objects());
        Ok(changes)
    }

    fn path_and_missing_parents(&self, store: &Store, path: &Path) -> Result<ChangeSet, SnapshotError> {
        let path = self.root.join(path);
        let path = resolve_folders(&path).map_err(|error| SnapshotError::at(&path, error))?;
        let mut files = Vec::new();
        let missing: Vec<_> = path.ancestors().skip(1).take_while(|above| above.symlink_metadata().is_err()).collect();
        // Each of them is checked against all the folders above it.
        if missing.len() > MAX_DEPTH {
            let reason = format!("it would need more than the limit of {MAX_DEPTH} new folders");
            return Err(SnapshotError::at(&self.key(&path), io::Error::other(reason)));
        }
        for at in std::iter::once(&*path).chain(missing) {
            let key = self.key(at);
            let before = self.kept(store, &key)?;
            let is_folder = at != path || before.as_ref().is_some_and(Entry::is_folder);
            let ignored = self.ignores(store, &key, is_folder)?;
            files.insert(0, FileChange { path: key, before, after: None, ignored, moved_from: None });
        }
        Ok(ChangeSet { files })
    }
}
