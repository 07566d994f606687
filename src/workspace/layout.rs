//! What a project's folders are for: repositories, and the caches that tools can make again.

use std::{
    collections::BTreeMap,
    ffi::OsStr,
    path::{Path, PathBuf},
};

use ignore::gitignore::Gitignore;
use parking_lot::Mutex;

use super::disk::{hash_file, resolve};
use crate::config::Home;

const VERSION_CONTROL: &[&str] = &[".git", ".hg", ".jj", ".svn"];

/// Folders that are certainly not the user's own work: a name, and the files of which one must lie beside it.
/// A wrong guess here would lose the undo of real sources, so `build` or `target` alone is not enough.
const CACHES: &[(&str, &[&str])] = &[
    ("node_modules", &[]),
    ("__pycache__", &[]),
    (".pytest_cache", &[]),
    (".mypy_cache", &[]),
    (".ruff_cache", &[]),
    (".tox", &[]),
    (".nox", &[]),
    (".venv", &[]),
    (".gradle", &[]),
    (".next", &[]),
    (".nuxt", &[]),
    (".turbo", &[]),
    (".parcel-cache", &[]),
    (".svelte-kit", &[]),
    (".dart_tool", &[]),
    (".terraform", &[]),
    (".zig-cache", &[]),
    ("target", &["Cargo.toml", "pom.xml", "build.sbt"]),
    ("build", &["build.gradle", "build.gradle.kts", "pubspec.yaml"]),
    ("_build", &["mix.exs", "dune-project"]),
    (".build", &["Package.swift"]),
];

/// Files by which a folder of any name declares itself a cache or a virtual environment.
pub(super) const CACHE_MARKERS: &[&str] = &["CACHEDIR.TAG", "pyvenv.cfg"];

pub(super) fn is_version_control(name: &OsStr) -> bool {
    VERSION_CONTROL.iter().any(|known| name == *known)
}

pub(super) fn is_cache_folder(folder: &Path) -> bool {
    let Some(name) = folder.file_name() else { return false };
    CACHES.iter().any(|(cache, beside)| {
        name == *cache && (beside.is_empty() || beside.iter().any(|file| folder.with_file_name(file).exists()))
    })
}

/// The root of the git repository that a folder belongs to. One that ignores the folder does not count: under a
/// repository of dot files that ignores `*`, a project is simply outside git.
pub(super) fn repository_of(folder: &Path) -> Option<&Path> {
    let top = folder.ancestors().find(|above| above.join(".git").exists())?;
    let between = folder.ancestors().skip(1).take_while(|above| above.starts_with(top));
    let ignored = between.map(|above| above.join(".gitignore")).any(|rules| ignores(rules, folder));
    (!ignored).then_some(top)
}

/// Every snapshot asks this, and compiling the rules takes longer than the snapshot, so answers are remembered.
fn ignores(rules: PathBuf, folder: &Path) -> bool {
    type Question = ([u8; 32], PathBuf, PathBuf);
    static ANSWERS: Mutex<BTreeMap<Question, bool>> = Mutex::new(BTreeMap::new());
    let Ok(Some(hash)) = hash_file(&rules) else { return false };
    let judge = || Gitignore::new(&rules).0.matched_path_or_any_parents(folder, true).is_ignore();
    *ANSWERS.lock().entry((hash.into(), rules.clone(), folder.into())).or_insert_with(judge)
}

/// The folders of planwright's data that a walk from `root` must not enter.
pub(super) fn own_folders(home: &Home, root: &Path) -> Vec<PathBuf> {
    let data = resolve(&home.data).unwrap_or_else(|_| home.data.clone());
    if data == root { ["workspaces", "copies", "sessions"].map(|name| data.join(name)).into() } else { vec![data] }
}
