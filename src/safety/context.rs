//! The terms that the gate decides in: what a call wants, where it runs, and what then confines it.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use crate::protocol::{AppMode, Permissions, PlanId, SessionId};

/// The state of things when a call runs. It is built for each call, and again after any wait.
#[derive(Debug, Clone, PartialEq)]
pub struct ToolExecutionContext {
    pub session_id: SessionId,
    /// The workspace's root with links resolved; for work in a copy, the copy's real folder.
    pub working_directory: PathBuf,
    /// For work in a copy, the workspace that it is a copy of. Nothing may change that one, at any level.
    pub original: Option<PathBuf>,
    /// Variables to add for children, such as `PLANWRIGHT_TASK`.
    pub env_vars: BTreeMap<String, String>,
    pub auto_approve: Permissions,
    pub timeout_secs: u64,
    pub app_mode: AppMode,
    pub active_plan_id: Option<PlanId>,
    /// The task says `Network: yes`.
    pub network: bool,
}

impl ToolExecutionContext {
    /// The absolute path that a tool's `path` argument means, links unresolved. In a copy, commands print paths under
    /// the original, so those mean the copy's files.
    pub fn locate(&self, path: &Path) -> PathBuf {
        let inside = self.original.as_ref().and_then(|original| path.strip_prefix(original).ok());
        self.working_directory.join(inside.unwrap_or(path))
    }

    /// Whether the right to write this path would let work in a copy change its original.
    pub fn opens_original(&self, path: &Path) -> bool {
        self.original.as_ref().is_some_and(|original| path.starts_with(original) || original.starts_with(path))
    }

    /// A path as people and the model should see it: relative to the workspace if it is inside.
    pub fn show(&self, path: &Path) -> String {
        match path.strip_prefix(&self.working_directory) {
            Ok(inside) if inside.as_os_str().is_empty() => ".".into(),
            Ok(inside) => inside.display().to_string(),
            Err(_) => path.display().to_string(),
        }
    }
}

/// What a call wants to do, as far as the gate cares. Paths are absolute, with links resolved.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Access {
    /// Reads, lists or searches.
    Read(PathBuf),
    /// Creates, changes or deletes.
    Edit(PathBuf),
    Shell {
        command: String,
    },
    /// A command in a throw-away copy with no network.
    Experiment {
        command: String,
    },
    /// Runs a program that the model wrote.
    Code {
        source: String,
    },
    Fetch {
        method: String,
        url: url::Url,
    },
    Search,
    Mcp {
        read_only: bool,
    },
    /// Starts a sub-agent, whose own calls are gated in turn.
    Agent {
        writes: bool,
    },
    /// Touches only planwright's own state: a question, the plan, the manual.
    Internal,
}

/// The sandbox that a call's processes run in.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Confinement {
    None,
    ReadOnly(Grants),
    Workspace(Grants),
}

/// What a sandbox allows beyond its usual rights. The read-only sandbox heeds only those to read.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Grants {
    pub network: bool,
    pub writable: Vec<PathBuf>,
    /// Credential files or folders that the user allowed this command to read.
    pub readable: Vec<PathBuf>,
    /// All secret files that the user allowed it to read.
    pub secrets: Vec<PathBuf>,
    pub reader: Reader,
    /// Git does all of its writing, and so may rewrite git's settings.
    pub is_for_git: bool,
}

/// What a command's text says of who reads files in it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Reader {
    /// Anything may, git included.
    #[default]
    Script,
    /// Only programs that are known to read, and git is not among them.
    KnownPrograms,
    /// Git does, and nothing in it searches through files.
    Git,
}
