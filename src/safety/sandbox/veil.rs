//! Which of the files that a sandbox could read are kept from a command: secret ones, and those that a rule denies.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use serde::{Deserialize, Serialize};

use super::Profile;
use crate::{config::PathRules, plan::is_cache, repo::Index, safety::secrets::is_env_file};

/// All paths are real ones, and in the workspace itself even for a command in a copy.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Veil {
    pub workspace: PathBuf,
    pub denied: Arc<PathRules>,
    /// Secret files show only their masked form. Builds and tests in the workspace need the real one.
    pub masks: bool,
    /// The secret files that the user allowed this command to read.
    pub allowed: Vec<PathBuf>,
    /// The secret files that were found ahead of time.
    pub known_secret: Vec<PathBuf>,
    /// The same for denied files and folders.
    pub known_denied: Vec<PathBuf>,
    /// The command runs no program that could be written to get round the broker.
    pub is_plain: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sight {
    Whole,
    Masked,
    Denied,
}

impl Veil {
    /// What the command may see of the file at `real`, which it asked for as `named`.
    pub(super) fn sight(&self, profile: &Profile, named: &Path, real: &Path) -> Sight {
        // What is hidden stays so, and what the command keeps in its temp folder is its own.
        if profile.hides(real) || profile.temp.as_ref().is_some_and(|temp| real.starts_with(temp)) {
            return Sight::Whole;
        }
        let path = self.original(profile, real);
        if self.denies(&path) {
            return Sight::Denied;
        }
        let is_secret = is_env_file(named) || is_env_file(&path) || self.known_secret.contains(&path);
        let is_allowed = || self.allowed.iter().any(|allowed| path.starts_with(allowed));
        // A file that only a copy has was made by the command.
        if self.masks && is_secret && !is_allowed() && path.is_file() { Sight::Masked } else { Sight::Whole }
    }

    /// A rule such as `*.pem` is not meant for the certificates of the system, a toolchain or an installed package.
    fn denies(&self, path: &Path) -> bool {
        let is_installed =
            |inside: &Path| is_cache(&inside.to_string_lossy()) || inside.iter().any(|it| it == "site-packages");
        match path.strip_prefix(&self.workspace) {
            Ok(inside) if !is_installed(inside) => self.denied.matches(path, Some(inside)),
            _ => self.denied.matches_absolute(path),
        }
    }

    fn original(&self, profile: &Profile, real: &Path) -> PathBuf {
        real.strip_prefix(&profile.workspace).map_or_else(|_| real.to_owned(), |inside| self.workspace.join(inside))
    }

    /// Whether git needs the file as it is, to tell what has changed. Its history holds such a file anyway.
    pub(super) fn is_gits(&self, profile: &Profile, real: &Path) -> bool {
        let path = self.original(profile, real);
        path.iter().any(|part| part == ".git") || Index::around(Path::new("/"), &path).tracks(&path)
    }

    /// The known files for the kernel itself to close. With no broker to let git in, tracked secret files stay open.
    pub(super) fn closed(&self, profile: &Profile, has_broker: bool) -> Vec<PathBuf> {
        let known = self.known_secret.iter().chain(&self.known_denied).filter(|_| !(has_broker && self.is_plain));
        let in_copy = |path: &Path| Some(profile.workspace.join(path.strip_prefix(&self.workspace).ok()?));
        let mut paths: Vec<_> = known.flat_map(|path| in_copy(path).into_iter().chain([path.clone()])).collect();
        paths.dedup();
        paths.retain(|path| match self.sight(profile, path, path) {
            Sight::Whole => false,
            Sight::Masked => has_broker || !self.is_gits(profile, path),
            Sight::Denied => true,
        });
        paths
    }
}
