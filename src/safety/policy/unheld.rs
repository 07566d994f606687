//! Finds what a removal would take with it that no snapshot holds, so that undo could not bring it back.

use std::{
    collections::{HashMap, VecDeque},
    fs::{self, Metadata},
    path::{Path, PathBuf},
};

use crate::{
    config::{MAX_SNAPSHOT_FILE, MAX_SNAPSHOT_IGNORED_FILE, resolve_or_keep},
    repo::ignored::{self, IGNORE_FILE, Rules},
};

/// Bounds the files and folders that are looked at for one command.
pub const MAX_VISITED: usize = 50_000;
/// Ignored folders that tools fill again by themselves, at no cost.
const DISPOSABLE: &[&str] = &["__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache"];

/// The first repository, ignored folder, file in one, or large file, among these paths or inside them.
pub fn first_unheld(removed: impl Iterator<Item = PathBuf>, workspace: &Path) -> Option<PathBuf> {
    // Removing a link leaves what it leads to.
    let mut removed = removed.filter(|path| path.exists() && !path.is_symlink()).peekable();
    removed.peek()?;
    let mut rules = IgnoreRules::of(workspace);
    let mut pending = VecDeque::new();
    for path in removed.map(|path| resolve_or_keep(&path)) {
        if workspace.starts_with(&path) {
            pending.extend(entries(workspace));
        } else if path.starts_with(workspace) {
            let above = path.ancestors().skip(1).take_while(|folder| *folder != workspace);
            match above.filter(|folder| rules.leaves_out(folder)).last() {
                Some(folder) if is_disposable(folder) => {}
                Some(_) => return Some(path),
                None => pending.push_back(path),
            }
        }
    }
    for _ in 0..MAX_VISITED {
        let path = pending.pop_front()?;
        match path.symlink_metadata() {
            Ok(metadata) if !metadata.is_dir() && rules.is_too_large(&path, &metadata) => return Some(path),
            Ok(metadata) if !metadata.is_dir() || is_disposable(&path) => {}
            Ok(_) if rules.leaves_out(&path) => return Some(path),
            Ok(_) => pending.extend(entries(&path)),
            Err(_) => {}
        }
    }
    None
}

fn is_disposable(folder: &Path) -> bool {
    DISPOSABLE.iter().any(|name| folder.ends_with(name))
}

pub fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// The workspace's ignore rules, each file of them read when it is first needed.
pub struct IgnoreRules<'a> {
    workspace: &'a Path,
    outer: Rules<Vec<u8>>,
    /// By each folder's path from the workspace.
    folders: HashMap<PathBuf, Rules<Vec<u8>>>,
}

impl<'a> IgnoreRules<'a> {
    pub fn of(workspace: &'a Path) -> Self {
        let files = ignored::outer_files(workspace);
        let read = files.iter().flatten().filter_map(|(file, prefix)| Some((ignored::read(file)?, prefix.clone())));
        Self { workspace, outer: Rules::new(files.is_some(), read), folders: HashMap::new() }
    }

    fn leaves_out(&mut self, folder: &Path) -> bool {
        folder.ends_with(".git") || self.ignores(folder, true)
    }

    fn is_too_large(&mut self, file: &Path, metadata: &Metadata) -> bool {
        metadata.len() > MAX_SNAPSHOT_FILE || (metadata.len() > MAX_SNAPSHOT_IGNORED_FILE && self.ignores(file, false))
    }

    pub fn ignores(&mut self, path: &Path, is_folder: bool) -> bool {
        let inside = path.strip_prefix(self.workspace).unwrap_or(path);
        let (mut rules, mut at) = (self.outer.clone(), PathBuf::new());
        for name in inside {
            let folder = self.workspace.join(&at);
            let enter = || rules.enter(&at, ignored::read(&folder.join(IGNORE_FILE)), folder.join(".git").exists());
            rules = self.folders.entry(at.clone()).or_insert_with(enter).clone();
            at.push(name);
        }
        rules.ignore(inside, is_folder, |bytes| ignored::compile(bytes))
    }
}
