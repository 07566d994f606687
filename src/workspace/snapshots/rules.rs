//! Git's ignore rules, taken from the store, so that a scan can judge by the rules of an earlier moment.

use std::{
    collections::HashMap,
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use ignore::gitignore::Gitignore;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::{
    change::{Digest, any_path},
    store::Store,
};
use crate::{
    repo::ignored::{self, IGNORE_FILE},
    workspace::layout::{is_cache_folder, is_version_control},
};

pub(super) type Rules = ignored::Rules<Digest>;

impl AsRef<[u8]> for Digest {
    fn as_ref(&self) -> &[u8] {
        self.0.as_bytes()
    }
}

/// The rules that reach the workspace from outside it.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Outer {
    pub in_git: bool,
    /// The weakest first.
    files: Vec<OuterFile>,
}

#[derive(Clone, Serialize, Deserialize)]
struct OuterFile {
    hash: Digest,
    /// The workspace's path from where the file's patterns start.
    #[serde(with = "any_path")]
    prefix: PathBuf,
}

impl Outer {
    pub fn read(store: &Store, workspace: &Path) -> io::Result<Self> {
        let Some(places) = ignored::outer_files(workspace) else { return Ok(Self::default()) };
        let mut files = Vec::new();
        for (file, prefix) in places {
            files.extend(keep_rules(store, &file)?.map(|hash| OuterFile { hash, prefix }));
        }
        Ok(Self { in_git: true, files })
    }

    pub fn rules(&self) -> Rules {
        Rules::new(self.in_git, self.files.iter().map(|file| (file.hash, file.prefix.clone())))
    }

    pub fn objects(&self) -> impl Iterator<Item = Digest> {
        self.files.iter().map(|file| file.hash)
    }
}

/// Stores a file of rules, if it can be read and has any.
pub(super) fn keep_rules(store: &Store, path: &Path) -> io::Result<Option<Digest>> {
    ignored::read(path).map(|bytes| store.put(&bytes)).transpose()
}

/// Compiled files of rules. Compiling takes longer than scanning a small tree, so it is put off and done once.
#[derive(Default)]
pub(super) struct Matchers(Mutex<HashMap<Digest, Arc<Gitignore>>>);

impl Matchers {
    pub fn get(&self, store: &Store, hash: Digest) -> Arc<Gitignore> {
        let compile = || ignored::compile(&store.read(hash).unwrap_or_default());
        self.0.lock().entry(hash).or_insert_with(compile).clone()
    }
}

/// Whether today's rules name one path in the workspace, or a folder above it.
pub(super) fn is_ignored(
    store: &Store,
    matchers: &Matchers,
    outer: &Outer,
    root: &Path,
    path: &Path,
    is_folder: bool,
) -> io::Result<bool> {
    let (mut rules, mut at) = (outer.rules(), PathBuf::new());
    for name in path {
        let folder = root.join(&at);
        rules = rules.enter(&at, keep_rules(store, &folder.join(IGNORE_FILE))?, folder.join(".git").exists());
        at.push(name);
        let is_folder = is_folder || at != path;
        // A repository's own settings are never mere noise.
        if is_version_control(name) {
            return Ok(false);
        }
        if (is_folder && !rules.in_git && is_cache_folder(&folder.join(name)))
            || rules.ignore(&at, is_folder, |hash| matchers.get(store, *hash))
        {
            return Ok(true);
        }
    }
    Ok(false)
}
