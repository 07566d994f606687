//! The settings, as `config.toml` spells them.

use std::{collections::BTreeMap, path::PathBuf};

use serde::{Deserialize, Serialize};

use crate::protocol::{Effort, Permissions};

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub provider: Option<String>,
    /// The address of `provider`.
    pub base_url: Option<String>,
    pub model: Option<String>,
    /// This and the next two are a model's id, or `provider:id` for another provider's.
    pub plan_model: Option<String>,
    pub execution_model: Option<String>,
    pub agent_model: Option<String>,
    pub context_window: Option<u64>,
    pub effort: Option<Effort>,
    pub permissions: Permissions,
    /// Where plans are mirrored. A relative path starts at the workspace.
    pub plans_dir: Option<PathBuf>,
    /// How many tasks may run side by side.
    pub jobs: Option<usize>,
    /// The time limit of a shell command, in seconds.
    pub shell_timeout: Option<u64>,
    /// The most replies in one turn or run.
    pub max_turns: Option<u32>,
    /// The most US dollars for one turn or run.
    pub max_cost: Option<f64>,
    /// A PEM file of certificates to trust beside the system's.
    pub ca_certificates: Option<PathBuf>,
    pub providers: BTreeMap<String, ProviderSettings>,
    pub allow: Rules,
    pub deny: Rules,
    pub sandbox: SandboxSettings,
    pub web: WebSettings,
    pub hooks: Vec<Hook>,
    pub ui: Ui,
    /// A command's name, and the keys that replace its usual ones.
    pub keys: BTreeMap<String, Vec<String>>,
}

/// Changes to a built-in provider, or a provider of the user's own.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ProviderSettings {
    /// The built-in provider that it behaves like.
    pub like: Option<String>,
    pub base_url: Option<String>,
    /// The environment variable that holds its key.
    pub key_variable: Option<String>,
    pub headers: BTreeMap<String, String>,
    /// `false` for models that cannot call tools, which get guided mode.
    pub tools: Option<bool>,
}

/// What to allow without a question, or to refuse. No rule loosens Plan mode.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Rules {
    /// The first words of shell commands, such as `cargo test`.
    pub commands: Vec<String>,
    pub hosts: Vec<String>,
    /// Globs of files to read.
    pub read: Vec<String>,
    /// Globs of files to edit.
    pub edit: Vec<String>,
    /// Globs of tools' names.
    pub tools: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SandboxSettings {
    /// More folders that the workspace sandbox may write.
    pub writable: Vec<PathBuf>,
    /// Opens the network to the workspace sandbox.
    pub network: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct WebSettings {
    pub search: Option<WebSearch>,
    /// The search service's address; SearXNG has no default.
    pub search_url: Option<String>,
    /// Lets `web_fetch` reach loopback and private addresses.
    pub private_addresses: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum WebSearch {
    Searxng,
    Brave,
    Tavily,
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Hook {
    pub on: HookEvent,
    pub command: String,
    /// For the two tool events, a glob of the tools that it applies to.
    pub tools: Option<String>,
    /// In seconds.
    pub timeout: Option<u64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum HookEvent {
    BeforeTool,
    AfterTool,
    PlanReady,
    PlanApproved,
    TaskFinished,
    RunFinished,
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Ui {
    pub theme: Theme,
    /// None goes by the locale.
    pub ascii: Option<bool>,
    pub mouse: bool,
    pub bell: bool,
}

impl Default for Ui {
    fn default() -> Self {
        Self { theme: Theme::Auto, ascii: None, mouse: true, bell: true }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Theme {
    #[default]
    Auto,
    Dark,
    Light,
}
