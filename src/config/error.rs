//! What can be wrong with a settings file, said with the file, the line and the cause.

use std::{
    io,
    path::{Path, PathBuf},
};

#[derive(Debug, thiserror::Error)]
pub enum ConfigError {
    #[error("{}, line {line}: {cause}", path.display())]
    Invalid { path: PathBuf, line: usize, cause: String },
    #[error("cannot read {}: {cause}", path.display())]
    Read { path: PathBuf, cause: io::Error },
    #[error("cannot write {}: {cause}", path.display())]
    Write { path: PathBuf, cause: io::Error },
    #[error("cannot set `{key}`: {cause}")]
    Change { key: String, cause: String },
    #[error("the setting `ca_certificates` names {}, but {cause}; give it a PEM file of certificates", path.display())]
    Certificates { path: PathBuf, cause: String },
    #[error("{variable} is not a proxy's address; write it as http://HOST:PORT, or unset it")]
    Proxy { variable: &'static str },
    #[error("cannot set up TLS: {0}")]
    Tls(rustls::Error),
}

impl ConfigError {
    /// A fault at byte `offset` of a file's `text`.
    pub(super) fn at(path: &Path, text: &[u8], offset: usize, cause: impl Into<String>) -> Self {
        let line = 1 + text.iter().take(offset).filter(|&&byte| byte == b'\n').count();
        Self::Invalid { path: path.to_owned(), line, cause: cause.into() }
    }
}

/// The known word that `word` is most likely a misspelling of.
pub(super) fn closest<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let plain = |word: &str| word.to_lowercase().replace(['-', '_'], "");
    let word = plain(word);
    known
        .into_iter()
        .map(|candidate| (strsim::normalized_damerau_levenshtein(&word, &plain(candidate)), candidate))
        .filter(|(likeness, _)| *likeness >= 0.65)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, candidate)| candidate)
}

/// Turns serde's "unknown field `x`, expected one of `a`, `b`" into a user's terms, with a suggestion.
pub(super) fn in_plain_words(message: &str) -> String {
    let kind = match message.split('`').next() {
        Some("unknown field ") => "setting",
        Some("unknown variant ") => "value",
        _ => return message.trim().to_owned(),
    };
    let mut quoted = message.split('`').skip(1).step_by(2);
    let word = quoted.next().unwrap_or_default();
    let known: Vec<&str> = quoted.collect();
    match closest(word, known.iter().copied()) {
        Some(meant) => format!("unknown {kind} `{word}`; did you mean `{meant}`?"),
        None => format!("unknown {kind} `{word}`; here it can be one of: {}", known.join(", ")),
    }
}
