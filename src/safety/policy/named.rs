//! Finds the files behind the paths that a command spells out.

use std::{
    fs,
    path::{Path, PathBuf},
};

use globset::{Glob, GlobSet};

use crate::{
    config::{Home, MAX_PATH_BYTES},
    safety::{ToolExecutionContext, classifier::NamedPath},
};

/// Bounds the folders and matches that are looked at for one command.
const MAX_FOLDERS: usize = 16;
const MAX_MATCHES: usize = 2000;
/// No pattern for one name is longer, and compiling a much longer one could exhaust the stack.
const MAX_PATTERN_BYTES: usize = 512;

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
        starts.retain(|start| start.as_os_str().len() <= MAX_PATH_BYTES);
        starts.sort_unstable();
        starts.dedup();
        Self { home, context, starts }
    }

    pub fn starts(&self) -> &[PathBuf] {
        &self.starts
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
        let is_pattern = text.contains(['*', '?', '[']) && text.len() <= MAX_PATTERN_BYTES;
        let Some(matcher) = is_pattern.then(|| GlobSet::new([Glob::new(&text).ok()?]).ok()).flatten() else {
            found.iter_mut().for_each(|path| path.push(part));
            continue;
        };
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
