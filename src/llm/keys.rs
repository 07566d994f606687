//! The keys that the user entered during set-up, in a file that only they can read.

use std::{collections::BTreeMap, fs, io, path::PathBuf};

use serde::{Deserialize, Serialize};
use url::Url;

use super::LlmError;
use crate::config::{Home, write_private};

#[derive(Serialize, Deserialize)]
struct Stored {
    /// The server that the key was entered for. It goes to no other, whatever the provider's address becomes.
    origin: String,
    key: String,
}

fn path(home: &Home) -> PathBuf {
    home.data.join("keys.json")
}

fn read(home: &Home) -> io::Result<BTreeMap<String, Stored>> {
    match fs::read(path(home)) {
        // The parser's own message could quote a key.
        Ok(bytes) => serde_json::from_slice(&bytes)
            .map_err(|error| io::Error::other(format!("line {} is not in the expected form", error.line()))),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(BTreeMap::new()),
        Err(error) => Err(error),
    }
}

pub(super) fn find(home: &Home, provider: &str, address: &Url) -> Result<Option<String>, LlmError> {
    let mut keys = read(home).map_err(|cause| LlmError::Keys { path: path(home), cause })?;
    let origin = address.origin().ascii_serialization();
    Ok(keys.remove(provider).filter(|stored| stored.origin == origin).map(|stored| stored.key))
}

pub(super) fn save(home: &Home, provider: &str, address: &Url, key: String) -> Result<(), LlmError> {
    let write = || {
        let mut keys = read(home)?;
        keys.insert(provider.to_owned(), Stored { origin: address.origin().ascii_serialization(), key });
        write_private(&path(home), &serde_json::to_vec_pretty(&keys)?)
    };
    write().map_err(|cause| LlmError::Keys { path: path(home), cause })
}
