//! The YAML block at the top of a skill or a command.

use std::{collections::HashMap, path::Path};

use yaml_rust2::{Event, ScanError, Yaml, parser::Parser};

use crate::config::{ConfigError, error::closest};

const MAX_DESCRIPTION_CHARS: usize = 1024;

/// The keys of the block, each with its value if that is one text, and otherwise with an empty one.
type Fields = HashMap<String, String>;

pub(super) struct Document<'a> {
    fields: Fields,
    pub body: &'a str,
}

impl<'a> Document<'a> {
    pub fn parse(path: &Path, text: &'a str) -> Result<Self, ConfigError> {
        let fault = |line, cause: String| ConfigError::Invalid { path: path.to_owned(), line, cause };
        let is_fence = |line: &str| line.trim_end() == "---";
        let lines: Vec<&str> = text.split_inclusive('\n').collect();
        let Some(open) = lines.iter().position(|line| !line.trim().is_empty()).filter(|&at| is_fence(lines[at])) else {
            return Ok(Self { fields: Fields::new(), body: text.trim() });
        };
        let block = &lines[open + 1..];
        let length = block.iter().position(|line| is_fence(line));
        let length =
            length.ok_or_else(|| fault(open + 1, "this `---` is never closed by a second `---` line".into()))?;
        let block = &block[..length];

        let yaml: String = block.iter().map(|line| quote_loose_text(&line.replace('\u{a0}', " "))).collect();
        let fields = fields(&yaml).map_err(|error| {
            fault(open + 1 + error.marker().line().min(length), format!("this is not valid YAML: {}", error.info()))
        })?;
        let Some(fields) = fields else {
            return Err(fault(open + 2, "between the `---` lines, write lines such as `description: ...`".into()));
        };
        if !fields.contains_key("description") {
            let keys = block.iter().enumerate().filter_map(|(at, line)| Some((at, line.split_once(':')?.0)));
            let mut slips = keys.filter(|(_, key)| !key.starts_with(' ') && closest(key, ["description"]).is_some());
            if let Some((at, key)) = slips.next() {
                return Err(fault(open + 2 + at, format!("unknown key `{key}`; did you mean `description`?")));
            }
        }
        let start: usize = lines[..open + length + 2].iter().map(|line| line.len()).sum();
        Ok(Self { fields, body: text[start..].trim() })
    }

    pub fn text(&self, key: &str) -> Option<&str> {
        self.fields.get(key).map(|text| text.trim()).filter(|text| !Yaml::from_str(text).is_null())
    }

    pub fn flag(&self, key: &str) -> Option<bool> {
        Yaml::from_str(self.text(key)?).as_bool()
    }

    /// One line: the `description`, or else the body's first line.
    pub fn description(&self) -> String {
        let first_line = || self.body.lines().next().unwrap_or_default().trim_start_matches('#');
        let words: Vec<&str> = self.text("description").unwrap_or_else(first_line).split_whitespace().collect();
        words.join(" ").chars().take(MAX_DESCRIPTION_CHARS).collect()
    }
}

/// None if the YAML is something other than keys and values. It is read as events: loading it would expand its
/// aliases, with which a few lines in a cloned repository can fill all memory.
fn fields(yaml: &str) -> Result<Option<Fields>, ScanError> {
    let mut parser = Parser::new_from_str(yaml);
    let (mut fields, mut key, mut depth) = (Fields::new(), None, 0_usize);
    loop {
        let text = match (parser.next_token()?.0, depth) {
            (Event::StreamEnd | Event::DocumentEnd, _) => return Ok(Some(fields)),
            (Event::SequenceStart(..) | Event::Scalar(..), 0) => return Ok(None),
            (Event::MappingStart(..) | Event::SequenceStart(..), _) => {
                depth += 1;
                continue;
            }
            (Event::MappingEnd | Event::SequenceEnd, _) => {
                depth = depth.saturating_sub(1);
                String::new()
            }
            (Event::Scalar(text, ..), _) => text,
            _ => String::new(),
        };
        if depth == 1 {
            match key.take() {
                Some(key) => drop(fields.insert(key, text)),
                None => key = Some(text),
            }
        }
    }
}

/// People write `description: Use when: ...` and `argument-hint: [file] [line]`. Neither is YAML, but other
/// assistants take both.
fn quote_loose_text(line: &str) -> String {
    let Some((key, value)) = line.split_once(": ") else { return line.to_owned() };
    let value = value.trim();
    let is_loose = match key {
        "argument-hint" => value.starts_with('['),
        "description" if value.starts_with(['"', '\'', '[', '{', '|', '>']) => false,
        "description" => value.contains(": ") || value.contains(" #") || value.starts_with(['`', '*', '@']),
        _ => false,
    };
    if is_loose { format!("{key}: '{}'\n", value.replace('\'', "''")) } else { line.to_owned() }
}
