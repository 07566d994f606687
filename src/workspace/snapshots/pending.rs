//! The record of a step that has begun, which outlives a crash.

use std::{
    fs::{self, File},
    io::{self, Read, Write},
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use super::{
    change::{ChangeSet, Digest, any_path},
    glimpse::Glimpse,
    store::{Store, open_private},
    tree::Tree,
};
use crate::{
    repo::stamp::now,
    workspace::disk::{Lock, entries},
};

/// How things stood when a step began. Dropping it forgets the step.
pub struct Pending {
    pub(super) before: Before,
    pub(super) generation: u64,
    pub(super) _claim: Claim,
}

pub(super) enum Before {
    Tree(Tree, Glimpse),
    /// Only the `before` sides are filled in.
    Paths(ChangeSet),
}

#[derive(Serialize, Deserialize)]
pub(super) struct Record {
    /// The folder that was watched: the workspace, or a copy of it.
    #[serde(with = "any_path")]
    pub root: PathBuf,
    pub tree: Option<Digest>,
    pub paths: ChangeSet,
}

/// A record's file. It is locked while its owner lives, and removed when this is dropped.
pub(super) struct Claim {
    path: PathBuf,
    lock: Lock,
}

impl Drop for Claim {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

impl Record {
    pub fn write(&self, store: &Store) -> io::Result<Claim> {
        let path = folder(&store.folder).join(format!("{:020}-{:08x}", now(), fastrand::u32(..)));
        let claim = Claim { lock: Lock::wait(open_private(&path)?)?, path };
        claim.lock.file().write_all(&postcard::to_stdvec(self).map_err(io::Error::other)?)?;
        Ok(claim)
    }

    /// The record in a file. There is none in one that its owner has only just created.
    pub fn read(mut file: &File) -> Option<Self> {
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).ok()?;
        postcard::from_bytes(&bytes).ok()
    }
}

/// The files of all records, the oldest first.
pub(super) fn files(store: &Path) -> Vec<PathBuf> {
    let mut files: Vec<_> = entries(&folder(store)).map(|entry| entry.path()).collect();
    files.sort_unstable();
    files
}

/// Takes over a record whose owner has died.
pub(super) fn adopt(path: PathBuf) -> Option<(Record, Claim)> {
    let lock = Lock::if_free(File::open(&path).ok()?)?;
    // An owner that finishes removes the file before it lets go of the lock.
    let record = Record::read(lock.file()).filter(|_| path.exists())?;
    Some((record, Claim { path, lock }))
}

fn folder(store: &Path) -> PathBuf {
    store.join("pending")
}
