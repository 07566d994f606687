//! Walks over the files that a programmer thinks of as the project: hidden ones too, but nothing ignored, and no
//! cache that git does not track.

use std::{
    collections::BinaryHeap,
    path::{Path, PathBuf},
};

use ignore::WalkBuilder;

use super::layout::{has_cache_marker, is_cache_folder, is_version_control, own_folders};
use crate::{
    config::{Home, resolve},
    repo::{Index, repository_of},
};

/// A walk from `start`, which is entered even if it is ignored. It follows no links and leaves out planwright's folders.
pub fn walker(start: &Path, workspace: &Path, home: &Home) -> WalkBuilder {
    let mut left_out = own_folders(home, start);
    left_out.extend(resolve(&home.config));
    configure(start, start != workspace, left_out)
}

fn configure(start: &Path, below_root: bool, left_out: Vec<PathBuf>) -> WalkBuilder {
    let in_git = repository_of(start).is_some();
    let mut builder = WalkBuilder::new(start);
    builder.current_dir(start).hidden(false).require_git(in_git).git_global(in_git);
    builder.parents(in_git || (below_root && !start.ancestors().any(|above| above.join(".git").exists())));
    let start = start.to_owned();
    builder.filter_entry(move |entry| {
        let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
        let unwanted = |folder| left_out.iter().any(|own| own == folder) || is_untracked_cache(&start, folder);
        !(is_version_control(entry.file_name()) || (is_folder && unwanted(entry.path())))
    });
    builder
}

fn is_untracked_cache(start: &Path, folder: &Path) -> bool {
    // Asking every folder for a marker would slow each search, and virtual environments have such names.
    let may_be_environment = folder.file_name().is_some_and(|name| name.to_string_lossy().contains("env"));
    (is_cache_folder(folder) || (may_be_environment && has_cache_marker(folder)))
        && !Index::around(start, folder).tracks(folder)
}

/// The project's files, relative and sorted. Past the limit, those nearest to the root are kept.
pub fn list_files(root: &Path, limit: usize) -> Vec<String> {
    /// Bounds the time taken in a folder that is no project, such as a home.
    const MAX_VISITED: usize = 200_000;
    let left_out = Home::locate().map(|home| own_folders(&home, root)).unwrap_or_default();
    let mut kept = BinaryHeap::new();
    for entry in configure(root, false, left_out).build().flatten().take(MAX_VISITED.max(limit)) {
        if let (Some(kind), Ok(relative)) = (entry.file_type(), entry.path().strip_prefix(root))
            && !kind.is_dir()
        {
            kept.push((entry.depth(), relative.to_string_lossy().into_owned()));
            if kept.len() > limit {
                kept.pop();
            }
        }
    }
    let mut files: Vec<_> = kept.into_iter().map(|(_, path)| path).collect();
    files.sort_unstable();
    files
}
