//! What one command may read, write and reach, in terms that every system's sandbox can enforce.

use std::{
    ffi::OsString,
    io,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use super::{Veil, caches, git, guard::Guarded, system};
use crate::{
    config::{Home, resolve_or_keep},
    safety::{Grants, ToolExecutionContext, secrets},
};

/// The sandbox that a launch asks for.
#[derive(Debug, Clone)]
pub enum Sandbox {
    /// None, though a copy is still mounted over its original.
    Off,
    ReadOnly(Grants),
    Workspace(Grants),
    /// Writes a throw-away copy, and reaches only servers that it started itself.
    Experiment,
}

/// Which system calls are filtered.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Filter {
    ReadOnly,
    Workspace,
    Networked,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Network {
    #[default]
    Closed,
    OwnServers,
    Loopback,
    Open,
}

/// All paths are real ones, with links resolved.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Profile {
    /// None if nothing is confined, and the profile only mounts a copy.
    pub filter: Option<Filter>,
    pub network: Network,
    pub workspace: PathBuf,
    /// The path that `workspace`, a copy, is mounted over.
    pub mounted_at: Option<PathBuf>,
    pub temp: Option<PathBuf>,
    /// Everything else can be read.
    pub hidden: Vec<PathBuf>,
    /// Can be read even inside a hidden folder.
    pub readable: Vec<PathBuf>,
    pub writable: Vec<PathBuf>,
    /// Whether paths inside a writable folder are made read-only or hidden.
    pub carves: bool,
    pub guarded: Option<Guarded>,
    pub veil: Veil,
    #[serde(skip)]
    pub variables: Vec<(OsString, OsString)>,
}

impl Profile {
    /// None if there is nothing to enforce. An error if the sandbox cannot be had: a command never runs without it.
    pub fn new(
        sandbox: &Sandbox,
        context: &ToolExecutionContext,
        home: &Home,
        temp: impl FnOnce() -> io::Result<PathBuf>,
    ) -> io::Result<Option<Self>> {
        let mounted_at = context.original.clone().filter(|_| system::can_mount());
        let mut profile = Self { workspace: context.working_directory.clone(), mounted_at, ..Self::default() };
        let grants = match sandbox {
            Sandbox::Off => return Ok(profile.mounted_at.is_some().then_some(profile)),
            Sandbox::ReadOnly(grants) | Sandbox::Workspace(grants) => grants,
            Sandbox::Experiment => &Grants::default(),
        };
        profile.hidden = hidden_paths(home);
        super::check_with(home, &profile.workspace, &profile.hidden)
            .map_err(|reason| io::Error::other(format!("there is no sandbox to run it in: {reason}")))?;

        let granted: Vec<_> = grants.readable.iter().map(|path| resolve_or_keep(path)).collect();
        profile.hidden.retain(|path| !granted.contains(path));
        let own = [home.session_folder(context.session_id), home.config.join("skills"), home.config.join("hooks")];
        let own = own.into_iter().filter_map(|path| existing(&path));
        profile.readable = own.chain(granted).chain([profile.workspace.clone()]).collect();

        let temp = temp()?;
        profile.writable.push(temp.clone());
        match sandbox {
            Sandbox::Workspace(_) => {
                profile.allow_building(if grants.network || context.network {
                    Network::Open
                } else {
                    Network::Loopback
                });
                profile.open_project(grants, context, home);
                caches::open(&mut profile, home, &temp);
            }
            Sandbox::Experiment => {
                profile.allow_building(Network::OwnServers);
                caches::redirect(&mut profile, &temp);
            }
            Sandbox::ReadOnly(_) | Sandbox::Off => {
                profile.filter = Some(Filter::ReadOnly);
                // Both would try to refresh a cache in the workspace.
                profile.variables.push(("GIT_OPTIONAL_LOCKS".into(), "0".into()));
                profile.variables.push(("PYTHONDONTWRITEBYTECODE".into(), "1".into()));
                caches::redirect(&mut profile, &temp);
            }
        }
        profile.temp = Some(temp);
        Ok(Some(profile))
    }

    /// What a command keeps in its temp folder is its own.
    pub fn draw(&mut self, mut veil: Veil) {
        veil.closed.retain(|path| !self.temp.as_ref().is_some_and(|temp| path.starts_with(temp)));
        self.veil = veil;
    }

    fn allow_building(&mut self, network: Network) {
        self.filter = Some(if network == Network::Open { Filter::Networked } else { Filter::Workspace });
        self.network = network;
        self.carves = system::can_carve();
        self.writable.push(self.workspace.clone());
        self.writable.extend(existing(Path::new("/dev/shm")));
    }

    /// Adds the repository and what the user granted, except where that would let a copy change its original.
    fn open_project(&mut self, grants: &Grants, context: &ToolExecutionContext, home: &Home) {
        let repository = context.original.is_none().then(|| git::repository_outside(&self.workspace)).flatten();
        let granted = grants.writable.iter().filter_map(|path| existing(path));
        self.writable.extend(granted.filter(|path| !context.opens_original(path)));
        self.writable.extend(repository.clone());
        let aside = home.session_folder(context.session_id).join("set-aside");
        let journal = home.workspace_folder(context.original.as_ref().unwrap_or(&self.workspace)).join("taken-back");
        self.guarded =
            Some(Guarded { workspace: self.workspace.clone(), repository, aside, journal, is_for_git: false });
    }

    /// A real path as the command sees it.
    pub fn as_seen(&self, path: &Path) -> PathBuf {
        moved(path, Some(&self.workspace), self.mounted_at.as_deref())
    }

    /// The real path of one that the command sees.
    pub fn as_real(&self, path: &Path) -> PathBuf {
        // A copy may lie inside its original.
        let from = self.mounted_at.as_deref().filter(|_| !path.starts_with(&self.workspace));
        moved(path, from, Some(&self.workspace))
    }

    pub fn can_write(&self, path: &Path) -> bool {
        self.writable.iter().any(|folder| path.starts_with(folder)) && !self.hides(path)
    }

    pub fn hides(&self, path: &Path) -> bool {
        self.hidden.iter().filter(|hidden| path.starts_with(hidden)).any(|hidden| {
            let mut open = self.readable.iter().chain(&self.writable);
            !open.any(|open| open.starts_with(hidden) && path.starts_with(open))
        })
    }

    /// A socket lends its server's rights, so a granted folder is not enough: it is the command's own, or named.
    #[cfg(target_os = "linux")]
    pub fn can_connect(&self, socket: &Path) -> bool {
        let own_workspace = Some(&self.workspace).filter(|_| self.filter != Some(Filter::ReadOnly));
        self.temp.iter().chain(own_workspace).any(|folder| socket.starts_with(folder))
            || self.writable.iter().any(|granted| granted == socket)
    }
}

fn moved(path: &Path, from: Option<&Path>, to: Option<&Path>) -> PathBuf {
    match (from.and_then(|from| path.strip_prefix(from).ok()), to) {
        (Some(inside), Some(to)) => to.components().chain(inside.components()).collect(),
        _ => path.to_owned(),
    }
}

/// The credentials that exist, and planwright's own folders even if they do not exist yet.
pub fn hidden_paths(home: &Home) -> Vec<PathBuf> {
    let credentials = home.user.iter().flat_map(|user| secrets::credential_paths(user));
    let mut paths: Vec<_> = credentials.filter_map(|path| existing(&path)).collect();
    paths.extend([resolve_or_keep(&home.data), resolve_or_keep(&home.config)]);
    // A credential file that is linked to /dev/null holds nothing.
    paths.retain(|path| path != Path::new("/dev/null"));
    paths.dedup();
    paths
}

/// The real path, if there is such a file. Most are missing, which one `stat` finds out.
pub fn existing(path: &Path) -> Option<PathBuf> {
    path.exists().then(|| path.canonicalize().ok()).flatten()
}
