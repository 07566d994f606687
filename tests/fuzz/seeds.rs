//! Writes a target's first corpus and its dictionary, from the project's own source, tests and samples.

use std::{collections::BTreeSet, fs, path::Path};

use planwright::workspace::list_files;
use regex::Regex;

use crate::targets::Target;

/// For the targets whose names start so: the source whose short strings are words, and the files that are inputs or,
/// if they are Rust, hold them. What is not there is left out.
const PLACES: [(&str, &str, &[&str]); 5] = [
    ("plan", "src/plan", &["tests/it/plans", "src/plan/templates", "../shared/plans"]),
    ("shell", "src/safety/classifier", &["tests/it/gate/commands"]),
    ("streams", "src/llm/wire", &["../shared/streams"]),
    ("written_calls", "src/llm/wire", &["tests/it/models"]),
    ("markdown", "src/tui/markdown", &["tests/it/terminal", "src/plan/templates"]),
];
const LONGEST_WORD: usize = 48;
const LONGEST_INPUT: usize = 1024;

pub fn write(target: &Target) {
    let owned = |texts: &[&str]| texts.iter().map(|&text| text.to_owned()).collect::<BTreeSet<_>>();
    let (mut words, mut inputs) = (owned(target.words), owned(target.samples));
    let literal = Regex::new(r#"'"'|//.*|"(?s:[^"\\]|\\.)*""#).unwrap();
    for (_, source, samples) in PLACES.iter().filter(|(start, ..)| target.name.starts_with(start)) {
        for (_, text) in files(source) {
            for string in strings(&literal, &text) {
                words.extend(string.split(' ').chain([&*string]).map(str::to_owned));
            }
        }
        for (name, text) in samples.iter().flat_map(|folder| files(folder)) {
            match name.rsplit('.').next() {
                Some("rs") => inputs.extend(strings(&literal, &text)),
                Some("txt") => inputs.extend(text.lines().map(|line| line.replace('␤', "\n"))),
                Some("md" | "sse" | "ndjson") => inputs.extend(stretches(&text)),
                _ => {}
            }
        }
    }
    for (number, input) in inputs.iter().enumerate() {
        fs::write(format!("corpus/seed-{number}"), input).unwrap();
    }
    let entry =
        |word: &String| format!("\"{}\"\n", word.bytes().map(|byte| format!("\\x{byte:02x}")).collect::<String>());
    let entries = words.iter().filter(|word| (1..=LONGEST_WORD).contains(&word.len())).map(entry);
    fs::write("words", entries.collect::<String>()).unwrap();
}

fn files(folder: &str) -> Vec<(String, String)> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(folder);
    let read = |name: String| fs::read_to_string(folder.join(&name)).ok().map(|text| (name, text));
    list_files(&folder, usize::MAX).into_iter().filter_map(read).collect()
}

/// The string literals in Rust source that JSON can read too.
fn strings(literal: &Regex, source: &str) -> Vec<String> {
    let as_json = |found: regex::Match| found.as_str().replace("\\\n", "").replace('\n', "\\n");
    literal.find_iter(source).filter_map(|found| serde_json::from_str(&as_json(found)).ok()).collect()
}

/// The text in runs of whole lines, each short enough to be an input.
fn stretches(text: &str) -> Vec<String> {
    let mut stretches: Vec<String> = Vec::new();
    for line in text.split_inclusive('\n') {
        match stretches.last_mut().filter(|last| last.len() + line.len() <= LONGEST_INPUT) {
            Some(last) => last.push_str(line),
            None => stretches.push(line.to_owned()),
        }
    }
    stretches
}
