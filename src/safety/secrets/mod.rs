//! Which files hold secrets, and how their values are kept out of what the model reads.

mod files;

pub use files::{credential_paths, is_env_file, is_secret_file};
