//! Looks at one path as it is today, never through a link.

use std::{fs, path::Path};

use rustix::fs::FileType;

use super::{
    SnapshotError, Snapshots,
    change::{Content, Digest, Entry},
    fill::keep,
    scan::unread,
    store::Store,
};
use crate::{
    repo::stamp::Stamp,
    workspace::disk::{hash_file, if_present},
};

impl Snapshots {
    /// What `stat` says is at a path. Behind a folder that has become a link there is nothing: what the link leads
    /// to is another place, perhaps outside the workspace.
    pub(super) fn glance(&self, key: &Path) -> Result<Option<Entry>, SnapshotError> {
        let path = self.root.join(key);
        if parents(key).any(|above| self.root.join(above).is_symlink()) {
            return Ok(None);
        }
        let failed = |error| SnapshotError::at(key, error);
        let Some(stat) = if_present(rustix::fs::lstat(&path).map_err(Into::into)).map_err(failed)? else {
            return Ok(None);
        };
        let stamp = Stamp::of(&stat);
        Ok(Some(match stamp.kind() {
            FileType::Directory => Entry::Folder { mode: stamp.permissions() },
            FileType::Symlink => Entry::Link(fs::read_link(&path).map_err(failed)?),
            _ => unread(&stamp),
        }))
    }

    /// What is at a path, with a file's bytes put in the store.
    pub(super) fn kept(&self, store: &Store, key: &Path) -> Result<Option<Entry>, SnapshotError> {
        let mut entry = self.glance(key)?;
        if let Some(entry) = &mut entry
            && entry.content().is_some_and(|content| content.size() <= self.limits.snapshot_bytes)
        {
            keep(store, &self.root.join(key), entry).map_err(|error| self.store_error(error))?;
        }
        Ok(entry)
    }

    /// What is at a path, with a file of at most `limit` bytes named by its hash, but not stored.
    pub(super) fn hashed(&self, key: &Path, limit: u64) -> Result<Option<Entry>, SnapshotError> {
        let mut entry = self.glance(key)?;
        if let Some(Entry::File { content, .. }) = &mut entry
            && content.size() <= limit
            && let Ok(Some(hash)) = hash_file(&self.root.join(key))
        {
            *content = Content::Kept { hash: Digest(hash), size: content.size() };
        }
        Ok(entry)
    }
}

/// The folders above a path, the nearest first, short of the workspace's root.
pub(super) fn parents(key: &Path) -> impl Iterator<Item = &Path> {
    key.ancestors().skip(1).take_while(|above| !above.as_os_str().is_empty())
}
