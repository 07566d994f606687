//! The folders that are not the user's own work: version control, caches that tools can make again, and our data.

use std::{
    ffi::OsStr,
    path::{Path, PathBuf},
};

use crate::config::{Home, resolve_or_keep};

/// Snapshots and copies enter no deeper folder, which bounds the stack.
pub(super) const MAX_DEPTH: usize = 100;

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

pub(super) fn has_cache_marker(folder: &Path) -> bool {
    CACHE_MARKERS.iter().any(|marker| folder.join(marker).exists())
}

/// The folders of planwright's data that a walk from `root` must not enter.
pub(super) fn own_folders(home: &Home, root: &Path) -> Vec<PathBuf> {
    let data = resolve_or_keep(&home.data);
    if data == root { ["workspaces", "copies", "sessions"].map(|name| data.join(name)).into() } else { vec![data] }
}
