//! What can go wrong with a model, each with its cause and its cure.

use std::{io, path::PathBuf};

use super::LocalError;
use crate::{config::ConfigError, protocol::text::count};

/// `said` is the server's own message, with keys taken out.
#[derive(Debug, thiserror::Error)]
pub enum LlmError {
    #[error("there is no provider named `{name}`; choose one of {known}")]
    UnknownProvider { name: String, known: String },
    #[error("`{provider}` has no address; give --base-url, such as --base-url {example}")]
    NoAddress { provider: String, example: &'static str },
    #[error("the address of `{provider}` is not usable: {cause}; give a base URL such as http://127.0.0.1:8080/v1")]
    BadAddress { provider: String, cause: String },
    #[error("`{provider}` needs an API key; set {variable}, or enter one with /setup")]
    NoKey { provider: String, variable: String },
    #[error("{origin} holds characters that an HTTP header cannot carry; copy it again, with no line breaks")]
    BadHeader { origin: String },
    #[error("no model is chosen for `{provider}`; give --model, or set `model` in config.toml")]
    NoModel { provider: String },
    #[error(
        "no model is set up. Set a key such as ANTHROPIC_API_KEY, OPENAI_API_KEY or GEMINI_API_KEY; or name a server \
         with --provider, --base-url and --model; or add --yes to download a model that runs on this machine"
    )]
    NothingSetUp,
    #[error("set-up was cancelled, so there is no model; start it again with /setup")]
    Cancelled,
    #[error(transparent)]
    Settings(#[from] ConfigError),
    #[error("the stored keys in {} are not usable: {cause}; mend or delete that file", path.display())]
    Keys { path: PathBuf, cause: io::Error },
    #[error("the request could not be built: {0}")]
    Encode(#[from] serde_json::Error),
    #[error("the HTTP client could not be built: {0}")]
    Client(reqwest::Error),

    #[error("could not connect to {address}: {cause}; {cure}")]
    Unreachable { address: String, cause: String, cure: &'static str },
    #[error("`{provider}` did not accept the API key ({said}); {cure}")]
    WrongKey { provider: String, said: String, cure: String },
    #[error("the account at `{provider}` has no credit or quota left ({said}); add credit, or choose another provider")]
    NoCredit { provider: String, said: String },
    #[error("`{provider}` does not offer the model `{model}` ({said}); {cure}")]
    UnknownModel { provider: String, model: String, said: String, cure: String },
    #[error("{address} is not a model's endpoint ({said}); check --provider and --base-url, which {rule}")]
    WrongEndpoint { address: String, said: String, rule: &'static str },
    #[error("the rate limit of `{provider}` did not lift ({said}); wait {wait} and try again, or choose another model")]
    RateLimited { provider: String, said: String, wait: String },
    #[error("the conversation does not fit the context window of `{model}` ({said}); use /compact or a larger model")]
    Overflow { model: String, said: String },
    #[error("`{model}` cannot call tools ({said}); set `tools = false` under [providers.{provider}] for guided mode")]
    NoTools { provider: String, model: String, said: String },
    #[error("`{provider}` refused the request ({said}); check the model and its settings")]
    Rejected { provider: String, said: String },
    #[error("`{provider}` failed {} ({said}); try again later, or choose another model", count(*tries as usize, "time"))]
    Failing { provider: String, said: String, tries: u32 },
    #[error("`{provider}` sent more than planwright takes ({said}); ask for less at once, or check --base-url")]
    TooLarge { provider: String, said: String },
    #[error(transparent)]
    Local(#[from] LocalError),
}

impl LlmError {
    pub fn is_overflow(&self) -> bool {
        matches!(self, Self::Overflow { .. })
    }

    /// The settings are wrong or incomplete, so no request was made.
    pub fn is_usage(&self) -> bool {
        matches!(
            self,
            Self::UnknownProvider { .. }
                | Self::NoAddress { .. }
                | Self::BadAddress { .. }
                | Self::NoKey { .. }
                | Self::BadHeader { .. }
                | Self::NoModel { .. }
                | Self::NothingSetUp
                | Self::Cancelled
                | Self::Settings(_)
                | Self::Local(LocalError::NeedsConsent { .. })
        )
    }

    /// The server refused tools. The model's `info().tools` is false from now on.
    pub fn is_no_tools(&self) -> bool {
        matches!(self, Self::NoTools { .. })
    }
}
