//! Keeps the store's size bounded.

use std::{
    collections::HashSet,
    fs::{self, DirEntry, File},
};

use rayon::prelude::*;

use super::{
    ChangeSet, SnapshotError, Snapshots,
    change::{Content, Digest},
    pending::{self, Record},
    store::{BLOCK, GROWTH_UNIT, Store},
    tree::Tree,
};
use crate::workspace::disk::{entries, overlapping_waits};

impl Snapshots {
    /// Whether enough has been added since the last trim to make another worth its while. It costs one `stat`.
    pub fn needs_trim(&self) -> bool {
        let growth = fs::metadata(self.folder.join("growth")).map_or(0, |file| file.len());
        growth * GROWTH_UNIT > self.limits.history_bytes / 4
    }

    /// Removes what is needed neither by today's files nor by as many of `keep`, the newest first, as fit the limit.
    /// While another thread or process is using the store it does nothing, and `needs_trim` stays true.
    pub fn trim(&self, keep: &[ChangeSet]) -> Result<(), SnapshotError> {
        let failed = |error| SnapshotError::store(&self.folder, error);
        // The first snapshot starts at about the same time, and would otherwise always be in the way.
        let _scanned = self.memory.lock();
        let Some(mut store) = Store::open_alone(&self.folder).map_err(failed)? else { return Ok(()) };
        let mut marks = in_use(&store);
        let mut history = 0;
        for step in keep {
            let entries = step.files.iter().flat_map(|change| [&change.before, &change.after]).flatten();
            for content in entries.filter_map(|entry| entry.content()) {
                if let Content::Kept { hash, size } = content
                    && marks.insert(*hash)
                {
                    history += BLOCK.max(*size);
                }
            }
            if history > self.limits.history_bytes {
                break;
            }
        }
        store.start_generation().map_err(failed)?;
        let is_old = |file: &DirEntry| {
            let age = file.metadata().and_then(|file| file.modified()).ok().and_then(|time| time.elapsed().ok());
            age.is_some_and(|age| age >= self.limits.grace)
        };
        let is_marked = |group: &DirEntry, object: &DirEntry| {
            let name = [group.file_name(), object.file_name()].map(|part| part.into_encoded_bytes()).concat();
            blake3::Hash::from_hex(name).is_ok_and(|hash| marks.contains(&Digest(hash)))
        };
        let mut spent = Vec::new();
        for group in entries(&self.folder.join("objects")) {
            spent.extend(entries(&group.path()).filter(|it| !is_marked(&group, it) && is_old(it)).map(|it| it.path()));
        }
        // Nobody else is in the store, so a half-written file is a dead process's.
        let is_spent = |name: &str| name == "growth" || name.starts_with("incoming");
        spent.extend(
            entries(&self.folder).filter(|it| it.file_name().to_str().is_some_and(is_spent)).map(|it| it.path()),
        );
        overlapping_waits(|| spent.par_iter().try_for_each(fs::remove_file)).map_err(failed)
    }
}

/// The objects of the latest tree, and of every step that has begun.
fn in_use(store: &Store) -> HashSet<Digest> {
    let mut marks = HashSet::new();
    let mut trees = Vec::from_iter(store.head());
    for path in pending::files(&store.folder) {
        match File::open(&path).map(|file| Record::read(&file)) {
            Ok(Some(record)) => {
                marks.extend(record.paths.objects());
                trees.extend(record.tree);
            }
            Ok(None) => drop(fs::remove_file(path)),
            Err(_) => {}
        }
    }
    for hash in trees {
        // A tree that cannot be loaded is of no use to anybody.
        if let Ok(tree) = Tree::load(store, hash) {
            marks.insert(hash);
            tree.mark(&mut marks);
        }
    }
    marks
}
