//! How far a project reaches, and whether a file of its own stays within that.

use std::{
    io,
    path::{Path, PathBuf},
};

use super::{ConfigError, Home};

/// From the workspace up to the repository's root. Outside a repository, the workspace alone.
pub(super) fn folders(home: &Home, workspace: &Path) -> Vec<PathBuf> {
    let workspace = workspace.canonicalize().unwrap_or_else(|_| workspace.to_owned());
    // A repository of dotfiles does not make the whole home folder a part of everything unpacked below it.
    let user = home.user.as_ref().and_then(|user| user.canonicalize().ok());
    let mut below_home = workspace.ancestors().take_while(|folder| Some(*folder) != user.as_deref());
    let above = below_home.position(|folder| folder.join(".git").exists()).unwrap_or(0);
    workspace.ancestors().take(above + 1).map(Path::to_owned).collect()
}

/// The outermost of the project's [`folders`].
pub(super) fn root(home: &Home, workspace: &Path) -> PathBuf {
    folders(home, workspace).pop().unwrap_or_else(|| workspace.to_owned())
}

/// Where `path` really is, unless that is outside `root`. A cloned repository chooses where its links point.
pub(super) fn inside(root: &Path, path: &Path) -> Result<PathBuf, ConfigError> {
    let failed = |cause| ConfigError::Read { path: path.to_owned(), cause };
    let real = path.canonicalize().map_err(failed)?;
    if !real.starts_with(root) {
        return Err(failed(io::Error::other("a project's link must stay inside the project")));
    }
    Ok(real)
}
