//! `planwright mcp`: adds, lists, removes and logs in to MCP servers.

use std::{io, path::Path, sync::Arc};

use anyhow::{Context, bail};
use clap::{Args, Subcommand};
use serde_json::{Map, Value, json};

use super::{WrongUsage, output};
use crate::{
    config::{self, Config, Home, McpServer, McpTransport, Overrides},
    llm,
    safety::launcher::{self, Launcher},
    tools::mcp::{self, Servers},
};

#[derive(Debug, Args)]
pub struct McpArgs {
    #[command(subcommand)]
    action: Action,
}

#[derive(Debug, Subcommand)]
enum Action {
    /// Add a server: a URL, or after `--` a command
    Add(NewServer),
    /// Start each server, and show its tools or why it failed
    List,
    /// Remove a server
    Remove {
        name: String,
        /// From the project's .mcp.json instead of your own file
        #[arg(long)]
        project: bool,
    },
    /// Log in to a remote server with OAuth, in the browser
    Login { name: String },
    /// Forget a server's OAuth tokens
    Logout { name: String },
}

#[derive(Debug, Args)]
struct NewServer {
    #[arg(value_parser = server_name)]
    name: String,
    /// A URL, or a command and its arguments
    #[arg(required = true)]
    target: Vec<String>,
    /// A variable for the command
    #[arg(long, short, value_name = "NAME=VALUE", value_parser = |text: &str| pair(text, '='))]
    env: Vec<(String, String)>,
    /// A header for the URL; ${NAME} in it comes from the environment
    #[arg(long, short = 'H', value_name = "NAME: VALUE", value_parser = |text: &str| pair(text, ':'))]
    header: Vec<(String, String)>,
    /// Vouch that its tools change nothing, so that Plan mode may use them
    #[arg(long)]
    read_only: bool,
    /// To the project's .mcp.json instead of your own file
    #[arg(long)]
    project: bool,
}

fn server_name(text: &str) -> Result<String, &'static str> {
    let fits = !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    if fits { Ok(text.to_owned()) } else { Err("a server's name may hold letters, digits, `-` and `_`") }
}

fn pair(text: &str, separator: char) -> Result<(String, String), String> {
    let (name, value) = text.split_once(separator).ok_or_else(|| format!("`{separator}` must follow the name"))?;
    Ok((name.trim().to_owned(), value.trim_start().to_owned()))
}

pub fn run(args: &McpArgs, home: &Home, workspace: &Path) -> anyhow::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let file = |project: bool| McpServer::file(home, project.then_some(workspace));
    match &args.action {
        Action::Add(server) => {
            config::set_mcp_server(&file(server.project), &server.name, Some(server.entry()?))?;
            output::text(&format!("Added `{}` to {}.\n", server.name, file(server.project).display()))?;
            if server.project {
                output::text("It starts once you have trusted the project's settings: run `planwright trust`.\n")?;
            }
        }
        Action::Remove { name, project } => {
            config::set_mcp_server(&file(*project), name, None)?;
            output::text(&format!("Removed `{name}` from {}.\n", file(*project).display()))?;
        }
        Action::List => runtime.block_on(list(&load(home, workspace)?, home, workspace))?,
        Action::Login { name } => {
            let config = load(home, workspace)?;
            let login = mcp::log_in(find(&config, name)?, &config.settings, home, async |url| browse(url, workspace));
            runtime.block_on(login).with_context(|| format!("cannot log in to `{name}`"))?;
            output::text(&format!("Logged in to `{name}`.\n"))?;
        }
        Action::Logout { name } => {
            mcp::log_out(find(&load(home, workspace)?, name)?, home)?;
            output::text(&format!("Logged out of `{name}`.\n"))?;
        }
    }
    Ok(())
}

impl NewServer {
    fn entry(&self) -> anyhow::Result<Value> {
        let object = |pairs: &[(String, String)]| -> Map<String, Value> {
            pairs.iter().map(|(name, value)| (name.clone(), json!(value))).collect()
        };
        let is_url = |text: &str| text.starts_with("http://") || text.starts_with("https://");
        let mut entry = match self.target.as_slice() {
            [url] if is_url(url) && self.env.is_empty() => json!({"type": "http", "url": url}),
            [command, args @ ..] if !is_url(command) && self.header.is_empty() => {
                json!({"command": command, "args": args})
            }
            _ => bail!(WrongUsage("give a URL with any --header, or a command with any --env".into())),
        };
        for (key, pairs) in [("env", &self.env), ("headers", &self.header)] {
            if !pairs.is_empty() {
                entry[key] = object(pairs).into();
            }
        }
        if self.read_only {
            entry["readOnly"] = true.into();
        }
        Ok(entry)
    }
}

fn load(home: &Home, workspace: &Path) -> anyhow::Result<Config> {
    let config = config::load(home, workspace, &Overrides::default())?;
    config.warnings.iter().for_each(|warning| output::progress(&format!("warning: {warning}\n")));
    if config.untrusted.is_some() {
        output::progress("warning: this project's own servers are not trusted yet; see `planwright trust`\n");
    }
    Ok(config)
}

fn find<'a>(config: &'a Config, name: &str) -> anyhow::Result<&'a McpServer> {
    let server = config.mcp_servers.iter().find(|server| server.name == name);
    Ok(server
        .ok_or_else(|| WrongUsage(format!("there is no MCP server `{name}`; `planwright mcp list` shows them")))?)
}

async fn list(config: &Config, home: &Home, workspace: &Path) -> io::Result<()> {
    if config.mcp_servers.is_empty() {
        return output::text("No MCP servers. Add one with `planwright mcp add`.\n");
    }
    let launcher = Arc::new(Launcher::new(home.clone(), llm::key_variables(&config.settings)));
    let servers =
        Servers::start(config.mcp_servers.clone(), &config.settings, home, workspace, launcher, Arc::new(drop));
    for server in &config.mcp_servers {
        // Arguments, queries and headers are left out, since that is where people put keys.
        let target = match &server.transport {
            McpTransport::Stdio { command, .. } => command,
            McpTransport::Http { url, .. } => url.split('?').next().unwrap_or(url),
        };
        let state = match servers.tools_of(&server.name).await {
            None => "disabled".into(),
            Some(Ok(tools)) => format!("tools ({}): {}", tools.len(), tools.join(", ")),
            Some(Err(cause)) => format!("failed: {cause}"),
        };
        let source = server.source.as_deref().unwrap_or(workspace).display();
        output::text(&format!("{}: {target} ({source})\n  {state}\n", server.name))?;
    }
    Ok(())
}

/// Opens the login page where there is a desktop to open it on. The printed address serves everywhere.
fn browse(url: &url::Url, workspace: &Path) {
    let _ = output::text(&format!("Open this address to log in:\n{url}\n"));
    let has_desktop = ["DISPLAY", "WAYLAND_DISPLAY"].iter().any(|name| std::env::var_os(name).is_some());
    let usual = if cfg!(target_os = "macos") { Some("open") } else { has_desktop.then_some("xdg-open") };
    if let Some(browser) = std::env::var("BROWSER").ok().or(usual.map(String::from)) {
        let (url, workspace) = (url.to_string(), workspace.to_owned());
        std::thread::spawn(move || launcher::foreground(&browser, url.as_ref(), &workspace));
    }
}
