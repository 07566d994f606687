//! What a path is to the gate: the workspace's, a secret, planwright's own, or something else.

use std::{
    ffi::OsStr,
    fs,
    path::{Path, PathBuf},
    sync::OnceLock,
};

use crate::{
    config::{Home, PROJECT_FOLDER, resolve_or_keep},
    safety::{ToolExecutionContext, secrets},
};

/// What is in these decides which programs git and planwright run.
const PROTECTED: &[&str] = &[".git", PROJECT_FOLDER, ".mcp.json"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Place {
    Workspace,
    Protected,
    /// The part of planwright's own folders that the model may read: its session's folder, and skills.
    Shared,
    /// The rest of planwright's own folders, and `/proc`.
    Private,
    /// For work in a copy, the workspace that it is a copy of.
    Original,
    Outside,
}

pub struct Places {
    home: Home,
    /// `home` with links resolved, as the paths of calls are.
    resolved: OnceLock<Home>,
    /// Where the credential paths lead, for those that are links.
    linked_credentials: OnceLock<Vec<PathBuf>>,
}

impl Places {
    pub fn new(home: Home) -> Self {
        Self { home, resolved: OnceLock::new(), linked_credentials: OnceLock::new() }
    }

    pub fn home(&self) -> &Home {
        self.resolved.get_or_init(|| Home {
            config: resolve_or_keep(&self.home.config),
            data: resolve_or_keep(&self.home.data),
            user: self.home.user.as_deref().map(resolve_or_keep),
        })
    }

    pub fn of(&self, path: &Path, context: &ToolExecutionContext) -> Place {
        let (home, workspace) = (self.home(), &context.working_directory);
        let inside = path.strip_prefix(workspace).ok();
        // Either may lie in the other, and then the inner one counts.
        let is_own = |own: &PathBuf| path.starts_with(own) && !(inside.is_some() && workspace.starts_with(own));
        if [&home.data, &home.config].into_iter().any(is_own) {
            let shared = [home.session_folder(context.session_id), home.config.join("skills")];
            return if shared.iter().any(|folder| path.starts_with(folder)) { Place::Shared } else { Place::Private };
        }
        match inside {
            _ if path.starts_with("/proc") => Place::Private,
            Some(inside) if is_protected(inside) || [&home.data, &home.config].contains(&workspace) => Place::Protected,
            Some(_) if self.is_credential(path) => Place::Protected,
            Some(_) if link_targets(workspace, is_protected).iter().any(|it| path.starts_with(it)) => Place::Protected,
            Some(_) => Place::Workspace,
            None if context.original.as_ref().is_some_and(|original| path.starts_with(original)) => Place::Original,
            None => Place::Outside,
        }
    }

    pub fn is_credential(&self, path: &Path) -> bool {
        let Some(user) = &self.home().user else { return false };
        let linked = self.linked_credentials.get_or_init(|| {
            let resolved = |path: PathBuf| fs::canonicalize(&path).ok().filter(|real| *real != path);
            secrets::credential_paths(user).into_iter().filter_map(resolved).collect()
        });
        secrets::is_credential(path, user) || linked.iter().any(|real| path.starts_with(real))
    }

    /// A folder named `.env` is a Python environment, and a file that is not there has nothing to give away.
    pub fn is_secret(&self, path: &Path, workspace: &Path) -> bool {
        let is_linked = || link_targets(workspace, secrets::is_env_file).iter().any(|target| target == path);
        self.is_credential(path) || (path.is_file() && (secrets::is_env_file(path) || is_linked()))
    }
}

pub fn is_protected(relative: &Path) -> bool {
    let is_listed = |name: &OsStr| PROTECTED.iter().any(|protected| name.eq_ignore_ascii_case(protected));
    relative.iter().any(is_listed)
}

/// Where the links at the workspace's root that have such a name lead.
fn link_targets(workspace: &Path, has_name: fn(&Path) -> bool) -> Vec<PathBuf> {
    fs::read_dir(workspace)
        .into_iter()
        .flatten()
        .flatten()
        .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_symlink()) && has_name(entry.file_name().as_ref()))
        .filter_map(|entry| fs::canonicalize(entry.path()).ok())
        .collect()
}
