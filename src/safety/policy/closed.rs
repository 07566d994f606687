//! Finds the files that `deny.read` covers, and picks the secret and denied files that are closed to a command.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::Instant,
};

use super::{Policy, unheld::IgnoreRules};
use crate::{
    config::names_at_links,
    plan::is_cache,
    protocol::AppMode,
    repo::{Index, repository_of},
    safety::{Confinement, Grants, Reader, ToolExecutionContext, sandbox::Veil, secrets},
};

/// Each costs a command rules in the kernel.
const MAX_CLOSED: usize = 256;
/// Folders of other people's code, besides those that count as caches.
const VENDORED: &[&str] = &["site-packages", "vendor", "vendored", "third_party", "third-party"];

/// What a search found that a rule denies reading, with links resolved.
pub struct Denied {
    searched: Instant,
    paths: Vec<PathBuf>,
    /// Those that only the name of a link to them matches.
    linked: Vec<PathBuf>,
}

/// A rule such as `*.pem` is not meant for a package's certificates, and a package's `.envrc` is under its checksum.
pub fn is_installed(path: &Path, workspace: &Path) -> bool {
    let folder = path.strip_prefix(workspace).unwrap_or(path).parent().unwrap_or(Path::new(""));
    is_cache(&folder.to_string_lossy()) || folder.iter().any(|name| VENDORED.iter().any(|it| name == *it))
}

impl Policy {
    /// `path` has its links resolved.
    pub fn denies_read(&self, path: &Path, context: &ToolExecutionContext) -> bool {
        let is_linked = |path: &Path| self.denied().linked.iter().any(|target| path.starts_with(target));
        !self.deny.rules.read.is_empty()
            && self.matches(path, context, |target| self.deny.has_read(target) || is_linked(target.absolute))
    }

    /// Whether a rule matches the path as it is named at one of its links, wherever that leads.
    pub fn denies_link(&self, named: &Path, context: &ToolExecutionContext) -> bool {
        !self.deny.rules.read.is_empty() && names_at_links(named).any(|path| self.denies_read(&path, context))
    }

    fn denied(&self) -> Arc<Denied> {
        let (rules, mut known) = (self.deny.read(self.places.home()), self.denied.lock());
        known.take_if(|known| known.searched.elapsed() > secrets::SEARCH_INTERVAL);
        let matches = |path: &Path| rules.matches(path, path.strip_prefix(&self.workspace).ok());
        let search = || {
            let is_wanted = |path: PathBuf| matches(&path) && !is_installed(&path, &self.workspace);
            let nearby = secrets::find_nearby(&self.workspace, |entry| is_wanted(entry.path()));
            // A link to a folder above would close the whole project.
            let nearby = nearby.into_iter().filter(|path| !self.workspace.starts_with(path));
            let paths: Vec<_> = rules.named().chain(nearby).take(MAX_CLOSED).collect();
            let linked = paths.iter().filter(|path| !matches(path)).cloned().collect();
            Arc::new(Denied { searched: Instant::now(), paths, linked })
        };
        known.get_or_insert_with(search).clone()
    }

    /// What is closed to a command. `secret_files` gives those that have been found.
    pub fn veil(
        &self,
        confinement: &Confinement,
        context: &ToolExecutionContext,
        secret_files: impl FnOnce() -> Vec<PathBuf>,
    ) -> Veil {
        let has_rules = !self.deny.rules.read.is_empty() && *confinement != Confinement::None;
        let mut closed = if has_rules { self.denied().paths.clone() } else { Vec::new() };
        let mut tracked = Vec::new();
        match confinement {
            Confinement::None => {}
            Confinement::ReadOnly(grants) => {
                match grants.reader {
                    Reader::Git => closed.retain(|path| !is_tracked(path)),
                    Reader::Script => tracked.extend(closed.iter().filter(|path| is_tracked(path)).cloned()),
                    Reader::KnownPrograms => {}
                }
                closed.extend(self.unallowed(secret_files(), grants, context).take(MAX_CLOSED));
            }
            Confinement::Workspace(grants) => self.keep_unseen_by_git(&mut closed, grants.reader),
        }
        // A profile is sent as JSON.
        closed.retain(|path| path.to_str().is_some());
        let in_copy = |path: &PathBuf| Some(context.working_directory.join(path.strip_prefix(&self.workspace).ok()?));
        closed.extend(closed.iter().filter_map(in_copy).collect::<Vec<_>>());
        closed.sort_unstable();
        closed.dedup();
        Veil { closed, tracked }
    }

    /// Git needs the files that it tracks, and shows them anyway.
    fn unallowed(
        &self,
        files: Vec<PathBuf>,
        grants: &Grants,
        context: &ToolExecutionContext,
    ) -> impl Iterator<Item = PathBuf> {
        let original = move |path: &Path| self.matches(path, context, |target| target.absolute.to_owned());
        let granted: Vec<_> = grants.secrets.iter().map(|path| original(path)).collect();
        let allow = (context.app_mode == AppMode::Chat).then(|| self.answers.lock().allow());
        files.into_iter().map(move |path| original(&path)).filter(move |path| {
            let target = self.target(path, path.strip_prefix(&self.workspace).ok());
            let is_allowed = granted.iter().any(|granted| path.starts_with(granted))
                || allow.as_ref().is_some_and(|allow| allow.has_read(&target));
            !is_allowed && !is_installed(path, &self.workspace) && !is_tracked(path)
        })
    }

    /// A command that can commit must find all that git looks at as it is.
    fn keep_unseen_by_git(&self, paths: &mut Vec<PathBuf>, reader: Reader) {
        if paths.is_empty() {
            return;
        }
        // A visible git may be about to make the repository.
        let has_git = reader == Reader::Git || repository_of(&self.workspace).is_some();
        let mut rules = IgnoreRules::of(&self.workspace);
        paths.retain(|path| {
            let mut inside = path.ancestors().take_while(|above| *above != self.workspace);
            !path.starts_with(&self.workspace)
                || (!is_tracked(path) && (!has_git || inside.any(|above| rules.ignores(above, above.is_dir()))))
        });
    }
}

fn is_tracked(path: &Path) -> bool {
    Index::around(Path::new("/"), path).tracks(path)
}
