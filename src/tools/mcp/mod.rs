//! The MCP client: starts the user's servers in the background and offers their tools to the model.

mod catalogue;
mod connection;
mod flood;
mod oauth;
mod server;
mod tool;
mod variables;

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

pub use oauth::{log_in, log_out};
use server::Server;
use tokio_util::task::AbortOnDropHandle;
use tool::McpTool;

use super::Tool;
use crate::{
    config::{Home, McpServer, Settings, root_cause},
    safety::launcher::Launcher,
};

/// How long the first turn waits for servers. A person would rather begin; a script has no second turn.
const ATTENDED_WAIT: Duration = Duration::from_secs(2);
const UNATTENDED_WAIT: Duration = Duration::from_secs(10);

/// What MCP tools may add to every request. The rest are found by search.
const DIRECT_BYTES: usize = 20 << 10;
const DIRECT_TOOLS: usize = 40;

pub type Warn = Arc<dyn Fn(String) + Send + Sync>;

#[derive(Debug, thiserror::Error)]
pub enum McpError {
    #[error("it needs the environment variable {0}, which is not set")]
    Variable(String),
    #[error("`{command}` cannot be started: {cause}")]
    Spawn { command: String, cause: std::io::Error },
    #[error("it needs authorisation; run `planwright mcp login {0}`, or check its headers")]
    Unauthorised(String),
    #[error("it did not answer within {0} seconds")]
    Timeout(u64),
    #[error("it sent a message of over {} MiB; ask it for less at once", .most_bytes >> 20)]
    TooLarge { most_bytes: usize },
    #[error(transparent)]
    Config(#[from] crate::config::ConfigError),
    #[error("{0}")]
    Other(String),
}

impl McpError {
    /// With the innermost cause, which the libraries leave out of their own messages.
    fn other(error: &(dyn std::error::Error + 'static)) -> Self {
        let (message, cause) = (error.to_string(), root_cause(error));
        Self::Other(if message.contains(&cause) { message } else { format!("{message}: {cause}") })
    }
}

/// What every server of a session needs.
struct Surroundings {
    settings: Settings,
    home: Home,
    workspace: PathBuf,
    launcher: Arc<Launcher>,
    warn: Warn,
}

/// A session's servers. They end when this and their tools are dropped.
pub struct Servers {
    servers: Vec<(Arc<Server>, AbortOnDropHandle<()>)>,
    waited: AtomicBool,
}

impl Servers {
    /// Returns at once. It needs a tokio runtime, unless there are no servers.
    pub fn start(
        mut servers: Vec<McpServer>,
        settings: &Settings,
        home: &Home,
        workspace: &Path,
        launcher: Arc<Launcher>,
        warn: Warn,
    ) -> Self {
        // Of two with one name, the later counts.
        servers.reverse();
        servers.sort_by(|a, b| a.name.cmp(&b.name));
        servers.dedup_by(|a, b| a.name == b.name);
        servers.retain(|server| !server.disabled);
        let (settings, home, workspace) = (settings.clone(), home.clone(), workspace.to_owned());
        let surroundings = Arc::new(Surroundings { settings, home, workspace, launcher, warn });
        let start = |config: &McpServer| {
            let label = tool::label(&config.name, &servers);
            let server = Arc::new(Server::new(config.clone(), label, surroundings.clone()));
            (server.clone(), AbortOnDropHandle::new(tokio::spawn(server.start())))
        };
        Self { servers: servers.iter().map(start).collect(), waited: AtomicBool::new(false) }
    }

    /// The tools of the servers that are up. Only the first call waits for the others, and not for long.
    pub async fn tools(&self, attended: bool) -> Vec<Arc<dyn Tool>> {
        if !self.servers.is_empty() && !self.waited.swap(true, Ordering::Relaxed) {
            let all = futures::future::join_all(self.servers.iter().map(|(server, _)| server.outcome()));
            if tokio::time::timeout(if attended { ATTENDED_WAIT } else { UNATTENDED_WAIT }, all).await.is_err() {
                self.servers.iter().for_each(|(server, _)| server.warn_if_starting());
            }
        }
        let mut listings: Vec<_> = self.servers.iter().map(|(server, _)| (server, server.listing())).collect();
        // Small servers go first, so that one huge server does not push them all behind the search.
        listings.sort_by_key(|(_, listing)| listing.bytes);

        let (mut bytes, mut count, mut names) = (0, 0, HashSet::new());
        let (mut tools, mut deferred) = (Vec::<Arc<dyn Tool>>::new(), Vec::new());
        for (server, listing) in &listings {
            (bytes, count) = (bytes + listing.bytes, count + listing.tools.len());
            let direct = bytes <= DIRECT_BYTES && count <= DIRECT_TOOLS;
            for listed in listing.tools.iter().filter(|listed| names.insert(&listed.spec.name)) {
                let tool = Arc::new(McpTool { server: Arc::clone(server), listed: listed.clone(), direct });
                deferred.extend((!direct).then(|| tool.clone()));
                tools.push(tool);
            }
        }
        tools.extend(catalogue::tools(deferred));
        tools
    }

    /// Waits for one server to start: its tools' names, or why it has none. None if it is not to be started.
    pub async fn tools_of(&self, name: &str) -> Option<Result<Vec<String>, String>> {
        let (server, _) = self.servers.iter().find(|(server, _)| server.config.name == name)?;
        let names = |()| server.listing().tools.iter().map(|tool| tool.remote_name.clone()).collect();
        Some(server.outcome().await.map(names))
    }
}
