//! What the user and the project have set up: folders, settings, trust and instructions.

mod edit;
mod error;
mod file;
mod home;
mod http;
mod layers;
mod library;
mod mcp;
mod path_rules;
mod paths;
mod project;
pub mod secret_files;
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
pub use path_rules::{Globs, PathRules};
pub use paths::{MAX_PATH_BYTES, names_at_links, resolve, resolve_or_keep};
pub use settings::{
    Hook, HookEvent, ProviderSettings, Rules, SandboxSettings, Settings, Theme, Ui, WebSearch, WebSettings,
};
pub use trust::{Untrusted, trust};

/// The folder of a project's own settings, at the workspace's root.
pub const PROJECT_FOLDER: &str = ".planwright";

/// The largest file whose bytes a snapshot keeps. The gate asks before a command removes a larger one.
pub const MAX_SNAPSHOT_FILE: u64 = 100 << 20;
/// The same for a file that git ignores.
pub const MAX_SNAPSHOT_IGNORED_FILE: u64 = 1 << 20;
