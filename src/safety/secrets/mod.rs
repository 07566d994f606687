//! Which files hold secrets, and how their values are kept out of what the model reads.

mod files;
mod masker;
mod values;

pub use files::{credential_paths, is_credential, is_env_file, is_secret_file};
pub use masker::{Masker, Revealed};
pub use values::stand_in;
