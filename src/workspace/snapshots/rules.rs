//! Git's ignore rules, taken from the store, so that a scan can judge by the rules of an earlier moment.

use std::{
    collections::HashMap,
    io::{self, Read},
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
};

use bstr::ByteSlice;
use ignore::gitignore::{Gitignore, GitignoreBuilder, gitconfig_excludes_path};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::{
    change::{Digest, any_path},
    store::Store,
};
use crate::workspace::{
    BOM,
    disk::open_regular,
    git::{GitFolders, repository_of},
    layout::{is_cache_folder, is_version_control},
};

pub(super) const IGNORE_FILE: &str = ".gitignore";
const MAX_IGNORE_BYTES: u64 = 1 << 20;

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
        static GLOBAL: OnceLock<Option<PathBuf>> = OnceLock::new();
        let Some(top) = repository_of(workspace) else { return Ok(Self::default()) };
        let mut places: Vec<_> = workspace
            .ancestors()
            .skip(1)
            .take_while(|above| above.starts_with(top))
            .map(|above| (above, above.join(IGNORE_FILE)))
            .collect();
        places.extend(GitFolders::behind(&top.join(".git")).map(|git| (top, git.common.join("info/exclude"))));
        places.extend(GLOBAL.get_or_init(gitconfig_excludes_path).clone().map(|file| (top, file)));
        let mut files = Vec::new();
        for (start, file) in places.into_iter().rev() {
            let prefix = workspace.strip_prefix(start).unwrap_or(workspace).into();
            files.extend(keep_rules(store, &file)?.map(|hash| OuterFile { hash, prefix }));
        }
        Ok(Self { in_git: true, files })
    }

    pub fn objects(&self) -> impl Iterator<Item = Digest> {
        self.files.iter().map(|file| file.hash)
    }
}

/// Stores a file of rules, if it can be read and has any.
pub(super) fn keep_rules(store: &Store, path: &Path) -> io::Result<Option<Digest>> {
    let mut bytes = Vec::new();
    let _ = open_regular(path).and_then(|(file, _)| file.take(MAX_IGNORE_BYTES).read_to_end(&mut bytes));
    let has_rules = bytes.lines().any(|line| !line.is_empty() && !line.starts_with(b"#"));
    has_rules.then(|| store.put(&bytes)).transpose()
}

/// Compiled files of rules. Compiling takes longer than scanning a small tree, so it is put off and done once.
#[derive(Default)]
pub(super) struct Matchers(Mutex<HashMap<Digest, Arc<Gitignore>>>);

impl Matchers {
    fn get(&self, store: &Store, hash: Digest) -> Arc<Gitignore> {
        let compile = || {
            let bytes = store.read(hash).unwrap_or_default();
            let mut builder = GitignoreBuilder::new(".");
            for line in bytes.strip_prefix(BOM).unwrap_or(&bytes).lines() {
                // Git passes over a broken pattern too.
                let _ = builder.add_line(None, &line.to_str_lossy());
            }
            Arc::new(builder.build().unwrap_or_else(|_| Gitignore::empty()))
        };
        self.0.lock().entry(hash).or_insert_with(compile).clone()
    }
}

/// The rules in force in one folder.
#[derive(Clone)]
pub(super) struct Rules {
    pub in_git: bool,
    /// Equal for equal rules, so that an earlier judgement can be reused.
    pub fingerprint: u64,
    nearest: Option<Arc<Layer>>,
}

struct Layer {
    hash: Digest,
    /// A path in the workspace, less `folder`, under `prefix`, is what the patterns are about.
    folder: PathBuf,
    prefix: PathBuf,
    matcher: OnceLock<Arc<Gitignore>>,
    above: Option<Arc<Layer>>,
}

impl Rules {
    pub fn new(outer: &Outer) -> Self {
        let none = Self::none(outer.in_git);
        outer.files.iter().fold(none, |rules, file| rules.with(file.hash, Path::new(""), &file.prefix))
    }

    fn none(in_git: bool) -> Self {
        Self { in_git, fingerprint: in_git.into(), nearest: None }
    }

    /// The rules inside a folder. A nested repository starts afresh.
    pub fn enter(&self, folder: &Path, ignore_file: Option<Digest>, is_repository: bool) -> Self {
        let is_nested = is_repository && !folder.as_os_str().is_empty();
        let rules = if is_nested { Self::none(true) } else { self.clone() };
        match ignore_file {
            Some(hash) => rules.with(hash, folder, Path::new("")),
            None => rules,
        }
    }

    fn with(self, hash: Digest, folder: &Path, prefix: &Path) -> Self {
        let mut hasher = blake3::Hasher::new();
        hasher.update(&self.fingerprint.to_le_bytes()).update(hash.0.as_bytes());
        let mut fingerprint = [0; 8];
        hasher.update(folder.as_os_str().as_encoded_bytes()).finalize_xof().fill(&mut fingerprint);
        let (folder, prefix) = (folder.into(), prefix.into());
        let layer = Layer { hash, folder, prefix, matcher: OnceLock::new(), above: self.nearest };
        Self { in_git: self.in_git, fingerprint: u64::from_le_bytes(fingerprint), nearest: Some(Arc::new(layer)) }
    }

    /// Whether the rules name this path, which is relative to the workspace.
    pub fn ignore(&self, store: &Store, matchers: &Matchers, path: &Path, is_folder: bool) -> bool {
        let layers = std::iter::successors(self.nearest.as_deref(), |layer| layer.above.as_deref());
        let mut verdicts = layers.filter_map(|layer| {
            let matcher = layer.matcher.get_or_init(|| matchers.get(store, layer.hash));
            let verdict = matcher.matched(layer.prefix.join(path.strip_prefix(&layer.folder).ok()?), is_folder);
            (!verdict.is_none()).then(|| verdict.is_ignore())
        });
        verdicts.next().unwrap_or(false)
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
    let (mut rules, mut at) = (Rules::new(outer), PathBuf::new());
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
            || rules.ignore(store, matchers, &at, is_folder)
        {
            return Ok(true);
        }
    }
    Ok(false)
}
