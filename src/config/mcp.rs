//! The list of MCP servers, in the `mcpServers` form that most clients share.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use serde::Deserialize;
use serde_json::{Value, value::RawValue};

use super::{ConfigError, error::closest};

/// In the user's settings folder and in the project's.
pub(super) const FILE: &str = "mcp.json";
/// At the workspace's root, where other clients look too.
pub(super) const SHARED_FILE: &str = ".mcp.json";
pub(super) const SERVERS_KEY: &str = "mcpServers";
/// In one file. Finding a fault's line costs a pass over the text.
const MAX_SERVERS: usize = 200;

/// A server as it is written. `${VAR}` is expanded only when it starts, so no secret is kept or shown here.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct McpServer {
    pub name: String,
    pub transport: McpTransport,
    pub read_only: ReadOnly,
    pub disabled: bool,
    /// The time limit of a call, in seconds.
    pub call_timeout: Option<u64>,
    /// The file that lists it; none for a server that an editor brought.
    pub source: Option<PathBuf>,
}

impl McpServer {
    pub fn new(name: impl Into<String>, transport: McpTransport) -> Self {
        let read_only = ReadOnly::default();
        Self { name: name.into(), transport, read_only, disabled: false, call_timeout: None, source: None }
    }

    /// Where servers are listed for all of the user's projects, or for one.
    pub fn file(home: &super::Home, project: Option<&Path>) -> PathBuf {
        project.map_or(home.config.join(FILE), |workspace| workspace.join(SHARED_FILE))
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum McpTransport {
    Stdio { command: String, args: Vec<String>, env: BTreeMap<String, String>, cwd: Option<String> },
    Http { url: String, headers: BTreeMap<String, String>, oauth: OAuthClient },
}

/// For a server that does not register clients by itself, or needs particular scopes.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct OAuthClient {
    pub client_id: Option<String>,
    pub client_secret: Option<String>,
    pub callback_port: Option<u16>,
    /// Separated by spaces.
    pub scope: Option<String>,
}

/// Which of a server's tools the user vouches for. What the server says of itself does not count.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(untagged, expecting = "`readOnly` must be true, false or a list of tools' names")]
pub enum ReadOnly {
    All(bool),
    Tools(Vec<String>),
}

impl Default for ReadOnly {
    fn default() -> Self {
        Self::All(false)
    }
}

impl ReadOnly {
    pub fn covers(&self, tool: &str) -> bool {
        match self {
            Self::All(all) => *all,
            Self::Tools(tools) => tools.iter().any(|name| name == tool),
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "an object with a `command` or a `url`")]
struct Entry {
    #[serde(rename = "type")]
    kind: Option<Kind>,
    command: Option<String>,
    #[serde(default)]
    args: Vec<String>,
    #[serde(default)]
    env: BTreeMap<String, String>,
    cwd: Option<String>,
    #[serde(alias = "httpUrl", alias = "serverUrl")]
    url: Option<String>,
    #[serde(default)]
    headers: BTreeMap<String, String>,
    #[serde(default)]
    oauth: OAuthClient,
    #[serde(default, alias = "read_only", alias = "readonly")]
    read_only: ReadOnly,
    #[serde(default)]
    disabled: bool,
    enabled: Option<bool>,
    call_timeout: Option<u64>,
    #[serde(flatten)]
    other: BTreeMap<String, Value>,
}

/// Other clients keep keys of their own in the same file, so only what looks like a slip for one of these is a fault.
const KEYS: [&str; 11] =
    ["type", "command", "args", "env", "cwd", "url", "headers", "oauth", "readOnly", "disabled", "callTimeout"];

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Kind {
    #[serde(alias = "local")]
    Stdio,
    #[serde(alias = "streamable-http", alias = "streamableHttp", alias = "streamable_http", alias = "remote")]
    Http,
    Sse,
}

/// The servers that are well described, and the faults of the rest.
pub(super) fn parse(path: &Path, text: &str) -> (Vec<McpServer>, Vec<ConfigError>) {
    let file = Source { path, text };
    let (mut servers, mut faults) = (Vec::new(), Vec::new());
    match file.entries() {
        Err(fault) => faults.push(fault),
        Ok(entries) if entries.len() > MAX_SERVERS => {
            faults
                .push(file.fault(text, format!("it lists more servers than the limit of {MAX_SERVERS}; remove some")));
        }
        Ok(entries) => {
            for (name, entry) in entries {
                match file.server(name, entry.get()) {
                    Ok(server) => servers.push(server),
                    Err(fault) => faults.push(fault),
                }
            }
        }
    }
    (servers, faults)
}

pub(super) struct Source<'a> {
    pub path: &'a Path,
    pub text: &'a str,
}

type Entries<'a> = BTreeMap<String, &'a RawValue>;

impl<'a> Source<'a> {
    fn entries(&self) -> Result<Entries<'a>, ConfigError> {
        if self.text.trim().is_empty() {
            return Ok(Entries::new());
        }
        let top: Entries = self.decode(self.text)?;
        match (top.get(SERVERS_KEY), top.iter().find(|(key, _)| !key.starts_with('$'))) {
            (Some(servers), _) => self.decode(servers.get()),
            (None, Some((key, value))) => {
                Err(self.fault(value.get(), format!("unknown key `{key}`; servers go under `{SERVERS_KEY}`")))
            }
            (None, None) => Ok(Entries::new()),
        }
    }

    fn server(&self, name: String, part: &'a str) -> Result<McpServer, ConfigError> {
        let entry: Entry = self.decode(part)?;
        let fault = |at: &str, cause: &str| self.fault(at, format!("the server `{name}` {cause}"));
        let slip = entry.other.keys().filter(|key| *key != "timeout").find_map(|key| Some((key, closest(key, KEYS)?)));
        if let Some((key, meant)) = slip {
            let at = self.decode::<Entries>(part)?.get(key).map_or(part, |value| value.get());
            return Err(fault(at, &format!("has the unknown key `{key}`; did you mean `{meant}`?")));
        }
        let transport = match (entry.kind, entry.command, entry.url) {
            (Some(Kind::Sse), ..) => {
                let cause = "uses the deprecated `sse` transport; give its streamable HTTP address and the type `http`";
                return Err(fault(part, cause));
            }
            (None | Some(Kind::Stdio), Some(command), None) => {
                McpTransport::Stdio { command, args: entry.args, env: entry.env, cwd: entry.cwd }
            }
            (None | Some(Kind::Http), None, Some(url)) => {
                McpTransport::Http { url, headers: entry.headers, oauth: entry.oauth }
            }
            _ => return Err(fault(part, "needs either a `command` (type `stdio`) or a `url` (type `http`)")),
        };
        Ok(McpServer {
            name,
            transport,
            read_only: entry.read_only,
            disabled: entry.disabled || entry.enabled == Some(false),
            call_timeout: entry.call_timeout,
            source: Some(self.path.to_owned()),
        })
    }

    /// Reads `part`, a slice of the file's text.
    pub fn decode<T: Deserialize<'a>>(&self, part: &'a str) -> Result<T, ConfigError> {
        serde_json::from_str(part).map_err(|error| {
            let message = error.to_string();
            let cause = message.rsplit_once(" at line ").map_or(message.as_str(), |(cause, _)| cause);
            let skipped: usize = part.split_inclusive('\n').take(error.line().saturating_sub(1)).map(str::len).sum();
            let kind = if error.is_data() { "" } else { "this is not plain JSON: " };
            ConfigError::unparsed(self.path, self.text, self.offset_of(part) + skipped, &format!("{kind}{cause}"))
        })
    }

    /// A fault at the start of `part`, a slice of the file's text.
    fn fault(&self, part: &str, cause: String) -> ConfigError {
        ConfigError::at(self.path, self.text.as_bytes(), self.offset_of(part), cause)
    }

    fn offset_of(&self, part: &str) -> usize {
        part.as_ptr().addr() - self.text.as_ptr().addr()
    }
}
