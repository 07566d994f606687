//! A snapshot: a tree whose unchanged folders are shared with the snapshots before it, in memory and on disk.

use std::{
    collections::HashSet,
    ffi::OsStr,
    io,
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{
    change::{Digest, Entry, FileChange, any_path},
    rules::Outer,
    store::Store,
};
use crate::repo::stamp::Stamp;

/// Below this many files, waking other threads costs more than it saves.
pub(super) const WIDE: usize = 400;

#[derive(Clone)]
pub(super) struct Tree {
    pub outer: Outer,
    pub root: Arc<Folder>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Folder {
    /// The folder's own stamp, if it vouches for the list of names.
    pub stamp: Option<Stamp>,
    /// The `.gitignore` here that the nodes were judged by.
    pub ignore_file: Option<Digest>,
    pub is_repository: bool,
    /// Stands for all the rules that the nodes were judged by.
    pub rules: u64,
    /// How many nodes there are here and below.
    pub count: usize,
    /// Sorted by name.
    pub nodes: Vec<Node>,
    /// In a folder that is watched only for what git tracks: the tracked names at which there was nothing.
    #[serde(skip)]
    pub absent: Vec<PathBuf>,
    /// Its name in the store, once it is there.
    #[serde(skip)]
    pub saved: OnceLock<Digest>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Node {
    #[serde(with = "any_path")]
    pub name: PathBuf,
    pub entry: Entry,
    /// A file's or link's stamp, if it vouches for the entry.
    pub stamp: Option<Stamp>,
    pub standing: Standing,
    /// What is in it, for an `Entry::Folder`.
    #[serde(skip)]
    pub inside: Option<Arc<Folder>>,
}

/// Stored by number, so a new kind goes at the end.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) enum Standing {
    Plain,
    Ignored,
    /// It would be ignored, but git tracks it. Of such a folder, only the tracked files are held.
    Tracked,
}

impl Node {
    pub fn is_ignored(&self) -> bool {
        self.standing == Standing::Ignored
    }
}

impl Tree {
    /// Stores the folders that are not stored yet.
    pub fn save(&self, store: &Store) -> io::Result<Digest> {
        store.put_value(&(&self.outer, self.root.save(store)?))
    }

    pub fn load(store: &Store, hash: Digest) -> io::Result<Self> {
        let (outer, root) = store.read_value(hash)?;
        Ok(Self { outer, root: Folder::load(store, root)? })
    }

    /// Adds every object that the tree needs.
    pub fn mark(&self, marks: &mut HashSet<Digest>) {
        marks.extend(self.outer.objects());
        self.root.mark(marks);
    }

    /// Whether it knows what is at a path.
    pub fn holds(&self, path: &Path) -> bool {
        let mut above = path.parent().into_iter().flatten();
        let folder = above.try_fold(&self.root, |folder, name| folder.node(name)?.inside.as_ref());
        let node = folder.zip(path.file_name()).and_then(|(folder, name)| folder.node(name));
        node.is_some_and(|node| node.entry != Entry::Unwatched)
    }

    /// The outermost folders of which it holds nothing, or only the tracked files.
    pub fn ignored_folders(&self) -> Vec<PathBuf> {
        let (mut ignored, mut waiting) = (Vec::new(), vec![(PathBuf::new(), &self.root)]);
        while let Some((path, folder)) = waiting.pop() {
            for node in folder.nodes.iter().filter(|node| node.entry.is_folder()) {
                match &node.inside {
                    Some(inside) if node.standing == Standing::Plain => waiting.push((path.join(&node.name), inside)),
                    _ => ignored.push(path.join(&node.name)),
                }
            }
        }
        ignored
    }

    pub fn changes_since(&self, before: &Tree) -> Vec<FileChange> {
        let mut changes = Vec::new();
        compare(Path::new(""), Some(&before.root), Some(&self.root), &mut changes);
        changes
    }
}

impl Folder {
    pub fn node(&self, name: &OsStr) -> Option<&Node> {
        self.nodes.binary_search_by(|node| node.name.as_os_str().cmp(name)).ok().map(|at| &self.nodes[at])
    }

    fn subfolders(&self) -> impl Iterator<Item = &Arc<Folder>> {
        self.nodes.iter().filter_map(|node| node.inside.as_ref())
    }

    fn save(&self, store: &Store) -> io::Result<Digest> {
        if let Some(hash) = self.saved.get() {
            return Ok(*hash);
        }
        let below: Vec<_> = self.subfolders().map(|folder| folder.save(store)).collect::<Result<_, _>>()?;
        let hash = store.put_value(&(self, below))?;
        Ok(*self.saved.get_or_init(|| hash))
    }

    fn load(store: &Store, hash: Digest) -> io::Result<Arc<Self>> {
        let (mut folder, below): (Self, Vec<Digest>) = store.read_value(hash)?;
        let below = map_all(&below, folder.count > WIDE, |hash| Self::load(store, *hash))?;
        let holders = folder.nodes.iter_mut().filter(|node| matches!(node.entry, Entry::Folder { .. }));
        holders.zip(below).for_each(|(node, inside)| node.inside = Some(inside));
        folder.saved = hash.into();
        Ok(Arc::new(folder))
    }

    fn mark(&self, marks: &mut HashSet<Digest>) {
        marks.extend(self.saved.get().copied().into_iter().chain(self.ignore_file));
        marks.extend(self.nodes.iter().filter_map(|node| node.entry.object()));
        self.subfolders().for_each(|folder| folder.mark(marks));
    }
}

/// Maps in order, on all cores if `wide`.
pub(super) fn map_all<'a, T: Sync, U: Send, E: Send>(
    items: &'a [T],
    wide: bool,
    each: impl Fn(&'a T) -> Result<U, E> + Send + Sync,
) -> Result<Vec<U>, E> {
    if wide && items.len() > 1 { items.par_iter().map(each).collect() } else { items.iter().map(each).collect() }
}

fn compare(path: &Path, before: Option<&Arc<Folder>>, after: Option<&Arc<Folder>>, changes: &mut Vec<FileChange>) {
    if before.zip(after).is_some_and(|(before, after)| Arc::ptr_eq(before, after)) {
        return;
    }
    let [mut old, mut new] = [before, after].map(|side| side.into_iter().flat_map(|folder| &folder.nodes).peekable());
    while let Some(name) = [old.peek(), new.peek()].into_iter().flatten().map(|node| node.name.as_os_str()).min() {
        let [old, new] = [&mut old, &mut new].map(|side| side.next_if(|node| node.name.as_os_str() == name));
        let [before, after] = [old, new].map(|node| node.map(|node| &node.entry));
        // What was in an unwatched folder is unknown, which is not to say that it is new, or gone.
        let is_unknown = [before, after].contains(&Some(&Entry::Unwatched))
            && [before, after].iter().all(|entry| entry.is_some_and(Entry::is_folder));
        if is_unknown {
            continue;
        }
        if before != after {
            let ignored = [old, new].into_iter().flatten().all(Node::is_ignored);
            changes.push(FileChange {
                path: path.join(name),
                before: before.cloned(),
                after: after.cloned(),
                ignored,
                moved_from: None,
            });
        }
        let [old, new] = [old, new].map(|node| node.and_then(|node| node.inside.as_ref()));
        if old.or(new).is_some() {
            compare(&path.join(name), old, new, changes);
        }
    }
}
