//! The YAML front matter of a plan, where Cursor keeps its name and its tasks.
//!
//! It is read by lines because much of it is not valid YAML: a task's text often has an unquoted colon.

use std::ops::Range;

use super::{
    fields::{Field, Read, field_named},
    label::{self, Label},
    lines::{Kind, Line},
    references::Reference,
    tasks::{Draft, Tick},
};

#[derive(Default)]
pub struct FrontMatter {
    pub name: String,
    pub overview: String,
    pub todos: Vec<Draft>,
    /// The lines that the fields above were read from.
    pub lines: Vec<Range<usize>>,
}

/// A key, its value with any further lines joined on, and the lines that they take.
struct Entry<'a> {
    key: &'a str,
    value: String,
    lines: Range<usize>,
}

impl FrontMatter {
    pub fn read(lines: &[Line]) -> Self {
        let length = lines.iter().take_while(|line| line.kind == Kind::FrontMatter).count();
        let mut found = Self::default();
        for entry in entries(lines, 0..length.saturating_sub(1), 0) {
            match entry.key {
                "name" | "title" => found.name = scalar(&entry.value),
                "overview" | "description" => found.overview = scalar(&entry.value),
                "todos" => found.todos = todos(lines, entry.lines.clone()),
                _ => continue,
            }
            found.lines.push(entry.lines);
        }
        found
    }
}

fn entries<'a>(lines: &[Line<'a>], range: Range<usize>, indent: usize) -> Vec<Entry<'a>> {
    let mut entries: Vec<Entry> = Vec::new();
    for at in range.clone() {
        let line = &lines[at];
        let text = if at == range.start { line.text.trim_start_matches("- ") } else { line.text };
        let pair = text.split_once(':').filter(|(key, _)| !key.contains(' ') && line.indent <= indent);
        match (pair, entries.last_mut()) {
            (Some((key, value)), _) => entries.push(Entry { key, value: value.trim().to_owned(), lines: at..at + 1 }),
            (None, Some(entry)) => {
                entry.value.push(' ');
                entry.value.push_str(text);
                entry.lines.end = at + 1;
            }
            (None, None) => {}
        }
    }
    entries
}

fn todos(lines: &[Line], range: Range<usize>) -> Vec<Draft> {
    let dashes = || range.clone().filter(|&at| lines[at].text.starts_with("- "));
    let Some(indent) = dashes().next().map(|at| lines[at].indent) else { return Vec::new() };
    let starts: Vec<usize> = dashes().filter(|&at| lines[at].indent == indent).chain([range.end]).collect();
    let mut todos: Vec<Draft> =
        starts.windows(2).filter_map(|pair| todo(lines, pair[0]..pair[1], indent + 2)).collect();
    if let Some(first) = todos.first_mut() {
        first.lines.start = range.start;
    }
    todos
}

fn todo(lines: &[Line], range: Range<usize>, indent: usize) -> Option<Draft> {
    let mut draft = Draft::new(Label::default(), range.clone(), Tick::Nowhere);
    let entries = entries(lines, range.clone(), indent);
    if entries.is_empty() {
        draft.label = Label::read(&scalar(lines[range.start].text.trim_start_matches("- ")), false);
    }
    for entry in entries {
        let value = scalar(&entry.value);
        match entry.key {
            "id" => draft.id = Some(value),
            "content" | "title" => draft.label = Label::read(&value, false),
            "status" => {
                draft.fields.status = label::status(&value);
                draft.tick = Tick::StatusKey(entry.lines.start);
            }
            "dependencies" => {
                let ids = value.split([',', '[', ']', ' ']).filter(|id| !matches!(*id, "" | "-"));
                draft.fields.dependencies.values = ids.map(|id| Reference::Name(scalar(id))).collect();
                draft.fields.dependencies.read = Read::Wholly;
            }
            key if field_named(key) == Some(Field::Files) => {
                draft.fields.read_value(Field::Files, &value.replace("- ", ", "));
            }
            key => draft.description.push_str(&format!("{key}: {value}\n")),
        }
    }
    draft.description.truncate(draft.description.trim_end().len());
    (!draft.label.title.is_empty()).then_some(draft)
}

fn scalar(value: &str) -> String {
    let value = value.trim();
    let value = [">- ", "|- ", "> ", "| "].iter().find_map(|block| value.strip_prefix(block)).unwrap_or(value);
    let quoted = |quote| value.strip_prefix(quote).and_then(|rest: &str| rest.strip_suffix(quote));
    let text = match (quoted('"'), quoted('\'')) {
        (Some(inner), _) => serde_json::from_str(value).unwrap_or_else(|_| inner.to_owned()),
        (_, Some(inner)) => inner.replace("''", "'"),
        _ => value.to_owned(),
    };
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
