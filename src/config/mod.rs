//! What the user and the project have set up: folders, settings, trust and instructions.

mod home;
mod settings;

pub use home::{Home, HomeError};
pub use settings::{
    Hook, HookEvent, ProviderSettings, Rules, SandboxSettings, Settings, Theme, Ui, WebSearch, WebSettings,
};
