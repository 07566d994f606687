//! Finds the files behind the paths that a command spells out.

use std::{
    fs,
    path::{Path, PathBuf},
};

use globset::Glob;
use ignore::gitignore::Gitignore;

use crate::{
    config::{Home, resolve_or_keep},
    safety::{ToolExecutionContext, classifier::NamedPath},
};

/// Bounds the folders and matches that are looked at for one command.
const MAX_FOLDERS: usize = 16;
const MAX_MATCHES: usize = 2000;
/// Ignored folders that tools fill again by themselves, at no cost.
const DISPOSABLE: &[&str] = &["__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache"];

pub struct Locator<'a> {
    home: &'a Home,
    context: &'a ToolExecutionContext,
    /// The folders that a relative path may start at.
    starts: Vec<PathBuf>,
}

impl<'a> Locator<'a> {
    pub fn new(home: &'a Home, context: &'a ToolExecutionContext, folders: &[String]) -> Self {
        let mut starts = vec![context.working_directory.clone()];
        let mut current = context.working_directory.clone();
        for folder in folders.iter().take(MAX_FOLDERS) {
            let folder = home.expand(Path::new(folder));
            current = context.locate(&current.join(&folder));
            // The change before this one may have been in a subshell.
            starts.extend([current.clone(), context.locate(&folder)]);
        }
        starts.sort_unstable();
        starts.dedup();
        Self { home, context, starts }
    }

    /// The absolute paths that it may mean, links unresolved. With `expand`, a glob also means what it matches.
    pub fn locate(&self, named: &NamedPath, expand: bool) -> Vec<PathBuf> {
        let path = self.home.expand(Path::new(&named.text));
        let starts = if path.is_absolute() { &self.starts[..1] } else { &self.starts };
        let mut found: Vec<_> = starts.iter().map(|start| self.context.locate(&start.join(&path))).collect();
        if named.is_glob && expand {
            found.extend(found.iter().flat_map(|pattern| matches(pattern)).collect::<Vec<_>>());
        }
        found
    }
}

/// Expands wildcards as the shell does: one that starts a name does not match a dot.
fn matches(pattern: &Path) -> Vec<PathBuf> {
    let mut found = vec![PathBuf::new()];
    for part in pattern {
        let text = part.to_string_lossy();
        let Some(glob) = text.contains(['*', '?', '[']).then(|| Glob::new(&text).ok()).flatten() else {
            found.iter_mut().for_each(|path| path.push(part));
            continue;
        };
        let matcher = glob.compile_matcher();
        let entries = found.iter().filter_map(|folder| fs::read_dir(folder).ok()).flatten().flatten();
        found = entries
            .filter(|entry| text.starts_with('.') || !entry.file_name().as_encoded_bytes().starts_with(b"."))
            .filter(|entry| matcher.is_match(entry.file_name()))
            .map(|entry| entry.path())
            .take(MAX_MATCHES)
            .collect();
    }
    found
}

/// A folder that removing `path` takes with it and that no snapshot holds: an ignored one, or a repository.
pub fn unheld_folder(path: &Path, workspace: &Path) -> Option<PathBuf> {
    if !fs::symlink_metadata(path).is_ok_and(|metadata| metadata.is_dir()) {
        return None;
    }
    let path = resolve_or_keep(path);
    let inside = if workspace.starts_with(&path) { Path::new("") } else { path.strip_prefix(workspace).ok()? };
    let mut rules = vec![Gitignore::new(workspace.join(".gitignore")).0];
    let mut folder = workspace.to_owned();
    for name in inside {
        folder.push(name);
        if let Some(is_lost) = enter(&folder, &mut rules) {
            return is_lost.then_some(path);
        }
    }
    let mut pending = vec![folder];
    for _ in 0..MAX_MATCHES {
        for entry in fs::read_dir(pending.pop()?).into_iter().flatten().flatten() {
            match entry.file_type().is_ok_and(|kind| kind.is_dir()).then(|| enter(&entry.path(), &mut rules)) {
                Some(Some(true)) => return Some(entry.path()),
                Some(None) => pending.push(entry.path()),
                _ => {}
            }
        }
    }
    None
}

/// For a folder that snapshots leave out, whether it matters. For another, adds its ignore rules.
fn enter(folder: &Path, rules: &mut Vec<Gitignore>) -> Option<bool> {
    let name = folder.file_name()?;
    let applying = rules.iter().rev().filter(|rules| folder.starts_with(rules.path()));
    let verdict = applying.map(|rules| rules.matched(folder, true)).find(|verdict| !verdict.is_none());
    if name == ".git" || verdict.is_some_and(|verdict| verdict.is_ignore()) {
        return Some(!DISPOSABLE.iter().any(|disposable| name == *disposable));
    }
    rules.extend(Some(Gitignore::new(folder.join(".gitignore")).0).filter(|own| !own.is_empty()));
    None
}
