//! What the user and the project have set up: folders, settings, trust and instructions.

mod edit;
mod error;
mod file;
mod home;
mod http;
mod layers;
mod library;
mod mcp;
mod project;
mod settings;
mod trust;

pub use edit::{set, set_mcp_server};
pub use error::ConfigError;
pub use file::write_private;
pub use home::{Home, HomeError};
pub use http::{Body, http_client, is_proxied, root_cause, same_origin_redirects};
pub use layers::{Config, Overrides, load};
pub use library::{Library, Skill, SlashCommand, nested_instructions};
pub use mcp::{McpServer, McpTransport, OAuthClient, ReadOnly};
pub use settings::{
    Hook, HookEvent, ProviderSettings, Rules, SandboxSettings, Settings, Theme, Ui, WebSearch, WebSettings,
};
pub use trust::{Untrusted, trust};

/// The folder of a project's own settings, at the workspace's root.
pub const PROJECT_FOLDER: &str = ".planwright";
