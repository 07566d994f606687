//! How the values of secrets are kept out of what the model reads.

mod encodings;
mod masker;
mod nearby;
mod values;

pub use masker::{Masker, Revealed};
pub use nearby::{SEARCH_INTERVAL, find_nearby};
pub use values::stand_in;

pub use crate::config::secret_files::{credential_paths, is_credential, is_env_file, is_secret_file};
