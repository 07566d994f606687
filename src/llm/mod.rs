//! Talks to models: five wire formats behind one client.
//!
//! [`Models`] turns settings into a [`Model`]. Its `complete` repairs the history (`history`), has the provider's
//! format (`wire`) encode what is new (`precedent`), reads the stream into a reply (`reading`, `reply`), and
//! retries what is worth retrying (`fault`, `retry`).

mod catalogue;
mod endpoint;
mod error;
mod fault;
mod first_run;
mod guide;
mod history;
mod keys;
mod listing;
mod local;
mod markup;
mod model;
mod models;
mod precedent;
mod presets;
mod profile;
mod reading;
mod reply;
mod request;
mod retry;
mod schema;
mod wire;

pub use catalogue::Price;
pub use endpoint::{Environment, key_variables};
pub use error::LlmError;
pub use guide::Guide;
pub use local::LocalError;
pub use model::Model;
pub use models::Models;
pub use profile::ModelInfo;
pub use reading::decode_reply;
pub use request::{Completion, Delta, Request, Stop, estimate_tokens};
pub use wire::Format;
