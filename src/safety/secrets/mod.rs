//! How the values of secrets are kept out of what the model reads.

mod encodings;
mod masker;
mod nearby;
mod redacted;
mod values;

pub use masker::{Masker, Revealed};
pub use nearby::{SEARCH_INTERVAL, find_nearby};
pub use redacted::redacted;
pub use values::stand_in;

pub use crate::config::secret_files::{credential_paths, is_credential, is_env_file, is_secret_file};

/// A larger `.env*` file is not searched for values, and has no masked form.
pub const MAX_FILE_BYTES: u64 = 1 << 20;
