//! The hash of each file as the model last saw it, so that an edit never lands on text that it has not seen.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

use blake3::Hash;
use parking_lot::Mutex;

#[derive(Debug, Default)]
pub struct Seen(Mutex<Files>);

#[derive(Debug, Default)]
struct Files {
    own: HashMap<PathBuf, Hash>,
    /// Seen before the session was resumed.
    inherited: HashMap<PathBuf, Hash>,
    unsaved: HashMap<PathBuf, Option<Hash>>,
}

impl Seen {
    pub fn inheriting(files: impl IntoIterator<Item = (PathBuf, Hash)>) -> Self {
        Self(Mutex::new(Files { inherited: files.into_iter().collect(), ..Files::default() }))
    }

    pub fn record(&self, path: &Path, hash: Hash) {
        let mut files = self.0.lock();
        files.own.insert(path.to_owned(), hash);
        files.unsaved.insert(path.to_owned(), Some(hash));
    }

    pub fn forget(&self, path: &Path) {
        let mut files = self.0.lock();
        files.own.remove(path);
        files.inherited.remove(path);
        files.unsaved.insert(path.to_owned(), None);
    }

    pub fn forget_inherited(&self, path: &Path) {
        self.0.lock().inherited.remove(path);
    }

    pub fn get(&self, path: &Path) -> Option<Hash> {
        let files = self.0.lock();
        files.own.get(path).or(files.inherited.get(path)).copied()
    }

    /// Those that were seen since the session was opened.
    pub fn all(&self) -> Vec<(PathBuf, Hash)> {
        self.0.lock().own.iter().map(|(path, hash)| (path.clone(), *hash)).collect()
    }

    /// What has been recorded or forgotten since the last call.
    pub fn take_unsaved(&self) -> HashMap<PathBuf, Option<Hash>> {
        std::mem::take(&mut self.0.lock().unsaved)
    }
}
