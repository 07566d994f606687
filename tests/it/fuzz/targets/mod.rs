//! What must hold for any bytes, for each thing that planwright parses itself.
//!
//! The seeded tests beside this folder and libFuzzer, in `tests/fuzz`, both run these.

mod edits;
mod markdown;
mod plans;
mod replies;
mod shell;

pub struct Target {
    pub name: &'static str,
    /// Panics if the input shows a fault.
    pub check: fn(&[u8]),
    /// Inputs to start from.
    pub samples: &'static [&'static str],
    /// Pieces of syntax to drop into them.
    pub words: &'static [&'static str],
}

const TARGETS: [Target; 8] = [
    plans::READING,
    plans::REVISING,
    shell::COMMANDS,
    replies::STREAMS,
    replies::WRITTEN_CALLS,
    edits::EDITS,
    edits::MERGES,
    markdown::LAYOUT,
];

pub fn named(name: &str) -> Target {
    TARGETS.into_iter().find(|target| target.name == name).unwrap_or_else(|| panic!("no target is named {name}"))
}

/// A number from 1 to `most` that changes with the input, so that an input is plain text with no header.
fn pick(input: &[u8], most: usize) -> usize {
    1 + input.iter().map(|&byte| usize::from(byte)).sum::<usize>() % most
}

/// The text in pieces of this many characters.
fn pieces(text: &str, size: usize) -> Vec<String> {
    text.chars().collect::<Vec<_>>().chunks(size).map(String::from_iter).collect()
}
