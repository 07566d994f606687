//! Slash commands from Markdown files: a prompt with places for the user's arguments.

use super::{front_matter::Document, places::Source};
use crate::config::ConfigError;

/// Past this, placeholders stay as they are: a file of nothing else would multiply its arguments without bound.
const MAX_FILLED_BYTES: usize = 8 << 20;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SlashCommand {
    pub name: String,
    pub description: String,
    prompt: String,
}

impl SlashCommand {
    pub fn new(name: String, description: String, prompt: String) -> Self {
        Self { name, description, prompt }
    }

    pub(super) fn load(name: String, file: &Source) -> Result<Self, ConfigError> {
        let text = file.read()?;
        let document = Document::parse(&file.path, &text)?;
        Ok(Self::new(name, document.description(), document.body.to_owned()))
    }

    /// The prompt with `$ARGUMENTS`, `$1` to `$9`, `$ARGUMENTS[0]` and `$NAME` (from `NAME=value`) filled in.
    /// Arguments that it has no place for follow it.
    pub fn expand(&self, arguments: &str) -> String {
        let all = arguments.trim();
        let words = split_words(all);
        let mut pieces = self.prompt.split('$');
        let mut text = pieces.next().unwrap_or_default().to_owned();
        let mut placed = false;
        for piece in pieces {
            let filled = fill(piece, all, &words).filter(|_| text.len() < MAX_FILLED_BYTES);
            placed |= filled.is_some();
            let (value, rest) = filled.unwrap_or(("$", piece));
            text.extend([value, rest]);
        }
        if placed || all.is_empty() { text } else { format!("{text}\n\n{all}") }
    }
}

/// If the text after a `$` starts with a placeholder: its value, and the text that follows it.
fn fill<'a>(text: &'a str, all: &'a str, words: &'a [String]) -> Option<(&'a str, &'a str)> {
    let word = |index: usize| words.get(index).map_or("", String::as_str);
    let (name, rest) = text.split_at(text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(text.len()));
    match name.as_bytes() {
        [] => None,
        b"ARGUMENTS" => {
            let indexed = rest.strip_prefix('[').and_then(|rest| rest.split_once(']'));
            indexed.and_then(|(index, rest)| Some((word(index.parse().ok()?), rest))).or(Some((all, rest)))
        }
        [digit @ b'1'..=b'9'] => {
            let is_price = matches!(rest.as_bytes(), [b'.' | b',', b'0'..=b'9', ..]);
            (!is_price).then(|| (word(usize::from(digit - b'1')), rest))
        }
        _ => words.iter().find_map(|word| word.strip_prefix(name)?.strip_prefix('=')).map(|value| (value, rest)),
    }
}

/// Splits at spaces, except in double quotes. This is prose and not shell: apostrophes, `#` and `\` mean nothing.
fn split_words(text: &str) -> Vec<String> {
    let mut quoted = false;
    let is_gap = |c: char| {
        quoted ^= c == '"';
        c.is_whitespace() && !quoted
    };
    text.split(is_gap).filter(|word| !word.is_empty()).map(|word| word.replace('"', "")).collect()
}
