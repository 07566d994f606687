//! Where planwright keeps its settings and data.

use std::{
    fs::DirBuilder,
    io,
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
};

use etcetera::BaseStrategy;

use crate::protocol::SessionId;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Home {
    /// Holds `config.toml`, `mcp.json`, and the user's instructions, skills, commands and templates.
    pub config: PathBuf,
    /// Holds the database, snapshots, plan mirrors, keys and session folders. Only its owner can read it.
    pub data: PathBuf,
    /// The user's own home folder, if they have one.
    pub user: Option<PathBuf>,
}

#[derive(Debug, thiserror::Error)]
#[error("there is no home folder to keep settings and data in; set PLANWRIGHT_HOME to a folder that you can write")]
pub struct HomeError;

impl Home {
    /// `PLANWRIGHT_HOME`, or else the platform's folders. Nothing is created.
    pub fn locate() -> Result<Self, HomeError> {
        let user = std::env::home_dir();
        if let Some(folder) = std::env::var_os("PLANWRIGHT_HOME").filter(|folder| !folder.is_empty()) {
            let folder = std::path::absolute(folder).map_err(|_| HomeError)?;
            return Ok(Self { user, ..Self::at(&folder) });
        }
        let platform = etcetera::choose_base_strategy().map_err(|_| HomeError)?;
        Ok(Self {
            config: platform.config_dir().join("planwright"),
            data: platform.data_dir().join("planwright"),
            user,
        })
    }

    /// Everything in one folder.
    pub fn at(folder: &Path) -> Self {
        Self { config: folder.to_owned(), data: folder.to_owned(), user: None }
    }

    /// A session's transcripts and long output: the one part of the data that its model may read.
    pub fn session_folder(&self, session: SessionId) -> PathBuf {
        self.data.join("sessions").join(session.to_string())
    }

    /// The data that belongs to one workspace.
    pub fn workspace_folder(&self, workspace: &Path) -> PathBuf {
        let hash = blake3::hash(workspace.as_os_str().as_encoded_bytes());
        self.data.join("workspaces").join(&hash.to_hex()[..16])
    }

    /// Replaces a leading `~` with the user's home folder.
    pub fn expand(&self, path: &Path) -> PathBuf {
        match (path.strip_prefix("~"), &self.user) {
            (Ok(rest), Some(user)) => user.join(rest),
            _ => path.to_owned(),
        }
    }

    /// Creates a folder, and those above it, for their owner alone.
    pub fn create_private(folder: &Path) -> io::Result<()> {
        DirBuilder::new().recursive(true).mode(0o700).create(folder)
    }
}
