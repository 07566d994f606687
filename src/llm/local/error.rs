//! What can go wrong on the way to a local model.

use std::{
    io,
    path::{Path, PathBuf},
};

#[derive(Debug, thiserror::Error)]
pub enum LocalError {
    #[error("the local model needs a download that you have not agreed to ({what}); run this again with --yes")]
    NeedsConsent { what: String },
    #[error("nothing was downloaded, so there is no local model; choose another provider with /setup")]
    Declined,
    #[error("another planwright is downloading for the local model; try again when it has finished")]
    Busy,
    #[error("`{name}` is not usable as a local model: {cause}")]
    BadModel { name: String, cause: &'static str },
    #[error("could not install Ollama ({cause}); install it from https://ollama.com/download, so that it is on PATH")]
    Install { cause: String },
    #[error("Ollama did not start ({cause}); check that `{} serve` works", program.display())]
    Start { program: PathBuf, cause: String },
    #[error("could not reach the library for {name} ({cause}); check your network and proxy variables")]
    LibraryUnreachable { name: String, cause: String },
    #[error("could not download {name} ({cause}); check its name and your network; an unfinished download resumes")]
    Download { name: String, cause: String },
    #[error("Ollama could not import {name} ({cause}); choose a model of an architecture that it supports")]
    Import { name: String, cause: String },
    #[error(
        "the disk that holds {} is full ({detail}); free some space and try again, and the download goes on from \
         where it stopped",
        folder.display()
    )]
    DiskFull { folder: PathBuf, detail: String },
    #[error("could not use {} ({cause}); check its permissions", path.display())]
    File { path: PathBuf, cause: io::Error },
}

impl LocalError {
    pub(super) fn at(path: &Path) -> impl Fn(io::Error) -> Self + '_ {
        move |cause| match cause.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
                Self::DiskFull { folder: path.parent().unwrap_or(path).to_owned(), detail: cause.to_string() }
            }
            _ => Self::File { path: path.to_owned(), cause },
        }
    }

    /// A full disk, if that is what another program's message says; else `otherwise` of the message.
    pub(super) fn reported(message: String, folder: &Path, otherwise: impl FnOnce(String) -> Self) -> Self {
        let is_full = ["no space left", "quota exceeded"].iter().any(|sign| message.to_lowercase().contains(sign));
        if is_full { Self::DiskFull { folder: folder.to_owned(), detail: message } } else { otherwise(message) }
    }
}

/// The last line that a program printed, which is where it says why it failed.
pub(super) fn last_words(output: &[u8]) -> String {
    let text = anstream::adapter::strip_str(&String::from_utf8_lossy(output)).to_string();
    let last = text.split(['\n', '\r']).map(str::trim).rfind(|line| !line.is_empty()).unwrap_or("it gave no reason");
    // Progress displays redraw without ending their line.
    let last = last.rfind("Error: ").map_or(last, |start| &last[start..]);
    last[..last.floor_char_boundary(400)].to_owned()
}
