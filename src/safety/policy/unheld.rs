//! Finds what a removal would take with it that no snapshot holds, so that undo could not bring it back.

use std::{
    collections::{HashMap, VecDeque},
    fs::{self, Metadata},
    path::{Path, PathBuf},
};

use ignore::gitignore::{Gitignore, GitignoreBuilder, gitconfig_excludes_path};

use crate::{
    config::{MAX_SNAPSHOT_FILE, MAX_SNAPSHOT_IGNORED_FILE, resolve_or_keep},
    safety::sandbox::repository_outside,
};

/// Bounds the files and folders that are looked at for one command.
const MAX_VISITED: usize = 50_000;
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

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// Git's ignore rules, each file of them read when it is first needed.
struct IgnoreRules {
    /// The repository's root, or else the workspace.
    top: PathBuf,
    /// The user's global rules, and the repository's `info/exclude`.
    outer: Gitignore,
    folders: HashMap<PathBuf, Gitignore>,
}

impl IgnoreRules {
    fn of(workspace: &Path) -> Self {
        let alone = || Self { top: workspace.to_owned(), outer: Gitignore::empty(), folders: HashMap::new() };
        let Some(top) = workspace.ancestors().find(|above| above.join(".git").exists()) else { return alone() };
        let mut outer = GitignoreBuilder::new(top);
        let git = repository_outside(top).unwrap_or_else(|| top.join(".git"));
        for file in gitconfig_excludes_path().into_iter().chain([git.join("info/exclude")]) {
            outer.add(file);
        }
        let outer = outer.build().unwrap_or_else(|_| Gitignore::empty());
        let mut rules = Self { top: top.to_owned(), outer, folders: HashMap::new() };
        // Under a repository of dot files that ignores `*`, a project is simply outside git.
        if top != workspace && rules.ignores(workspace, true) { alone() } else { rules }
    }

    fn leaves_out(&mut self, folder: &Path) -> bool {
        folder.ends_with(".git") || self.ignores(folder, true)
    }

    fn is_too_large(&mut self, file: &Path, metadata: &Metadata) -> bool {
        metadata.len() > MAX_SNAPSHOT_FILE || (metadata.len() > MAX_SNAPSHOT_IGNORED_FILE && self.ignores(file, false))
    }

    /// The nearest rule that matches decides.
    fn ignores(&mut self, path: &Path, is_folder: bool) -> bool {
        for folder in path.ancestors().skip(1).take_while(|folder| folder.starts_with(&self.top)) {
            let read = || Gitignore::new(folder.join(".gitignore")).0;
            let verdict = self.folders.entry(folder.to_owned()).or_insert_with(read).matched(path, is_folder);
            if !verdict.is_none() {
                return verdict.is_ignore();
            }
        }
        self.outer.matched(path, is_folder).is_ignore()
    }
}
