//! Walks over what the model may see: for `glob` and `grep`, and to find a file that it has misplaced.

use std::{
    ffi::OsStr,
    path::{Path, PathBuf},
};

use ignore::{DirEntry, WalkState};

use super::{Scene, names::Names, stop_if_interrupted, target::Target};
use crate::{
    config::resolve,
    safety::{ToolExecutionContext, secrets::is_secret_file},
    tools::{Call, ToolError},
    workspace::walker,
};

/// Visits, on all cores, the files and links that a search may see. Each thread gets a visitor of its own.
pub(super) fn search<Visitor: FnMut(DirEntry) + Send>(
    start: &Target,
    names: Option<&Names>,
    call: &Call,
    visitor: impl Fn() -> Visitor,
) -> Result<(), ToolError> {
    start.path.metadata().map_err(|error| start.io_error(error))?;
    let is_secret = secrecy(&start.path, &start.scene, &call.context);
    let is_wanted = |entry: &DirEntry| entry.depth() == 0 || names.is_none_or(|names| names.selects(entry.path()));
    let mut walk = walker(&start.path, &call.context.working_directory, &start.scene.home);
    walk.max_depth(names.and_then(|names| names.depth)).build_parallel().run(|| {
        let (mut visit, is_secret, is_wanted) = (visitor(), &is_secret, &is_wanted);
        Box::new(move |entry| {
            let Ok(entry) = entry else { return WalkState::Continue };
            if entry.file_type().is_some_and(|kind| kind.is_dir()) {
                if call.host.cancellation().is_cancelled() {
                    return WalkState::Quit;
                }
                if entry.path() == Path::new("/proc") || is_secret(entry.path()) {
                    return WalkState::Skip;
                }
            } else if is_wanted(&entry) && !is_secret(entry.path()) {
                visit(entry);
            }
            WalkState::Continue
        })
    });
    stop_if_interrupted(call)
}

/// A few of the workspace's files and folders that have this name, the nearest to its root first.
pub(super) fn namesakes(name: &OsStr, scene: &Scene) -> Vec<PathBuf> {
    const MAX_VISITED: usize = 20_000;
    const MAX_NAMED: usize = 3;
    let root = &scene.context.working_directory;
    let is_secret = secrecy(root, scene, &scene.context);
    let entries = walker(root, root, &scene.home).build().flatten().skip(1).take(MAX_VISITED);
    let mut found: Vec<_> = entries.filter(|entry| entry.file_name() == name).map(DirEntry::into_path).collect();
    found.sort_by_cached_key(|path| (path.iter().count(), path.clone()));
    let is_visible = |path: &PathBuf| !path.ancestors().take_while(|above| above != root).any(&is_secret);
    found.into_iter().filter(is_visible).take(MAX_NAMED).collect()
}

/// A test for whether a walk from `start` must leave out a path.
fn secrecy(start: &Path, scene: &Scene, context: &ToolExecutionContext) -> impl Fn(&Path) -> bool + Sync {
    let user = scene.home.user.as_deref().and_then(|user| resolve(user).ok());
    // A secret place that the call names itself has been put to the user by the gate.
    let is_allowed = is_secret_file(start, user.as_deref());
    move |path| (!is_allowed && is_secret_file(path, user.as_deref())) || scene.gate.denies_read(path, context)
}
