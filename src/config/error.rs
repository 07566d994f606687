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

    /// The same for a parser's own `message`.
    pub(super) fn unparsed(path: &Path, text: &str, offset: usize, message: &str) -> Self {
        let line_start = text[..text.floor_char_boundary(offset)].rfind('\n').map_or(0, |at| at + 1);
        let slip = text[line_start..].lines().next().and_then(pasting_slip);
        let hint = slip.map(|slip| format!(" ({slip})")).unwrap_or_default();
        Self::at(path, text.as_bytes(), offset, in_plain_words(message) + &hint)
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

/// What is wrong with a line that a parser refuses, if it is one of the things that come along with pasted text.
fn pasting_slip(line: &str) -> Option<&'static str> {
    match line.trim_start() {
        line if line.starts_with("```") => Some("this line is Markdown; remove it"),
        line if line.starts_with("//") || line.starts_with("/*") => Some("such comments are not allowed; remove it"),
        _ if line.contains('\u{a0}') => Some("the line has a no-break space; type a plain one"),
        _ => None,
    }
}

const TYPE_NAMES: [(&str, &str); 5] = [
    ("usize", "a whole number"),
    ("u64", "a whole number"),
    ("u32", "a whole number"),
    ("u16", "a whole number up to 65535"),
    ("f64", "a number"),
];

/// Turns serde's "unknown field `x`, expected one of `a`, `b`" into a user's terms, with a suggestion.
fn in_plain_words(message: &str) -> String {
    let kind = match message.split('`').next() {
        Some("unknown field ") => "setting",
        Some("unknown variant ") => "value",
        _ => {
            let plain = |message: String, (name, words): &(&str, &str)| {
                message.replace(&format!("expected {name}"), &format!("expected {words}"))
            };
            return TYPE_NAMES.iter().fold(message.trim().to_owned(), plain);
        }
    };
    let mut quoted = message.split('`').skip(1).step_by(2);
    let word = quoted.next().unwrap_or_default();
    let known: Vec<&str> = quoted.collect();
    match closest(word, known.iter().copied()) {
        Some(meant) => format!("unknown {kind} `{word}`; did you mean `{meant}`?"),
        None => format!("unknown {kind} `{word}`; here it can be one of: {}", known.join(", ")),
    }
}
