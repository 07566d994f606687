//! The one parser of plans, for a model's reply, `update_plan`, the editor and `plan import`.
//!
//! `lines` and `outline` find the blocks, `series` gathers the lists that might be the tasks, `candidate` scores them
//! in the light of the `genre`, `choose` picks one, and `tasks` and `sections` read the fields.

mod candidate;
mod choose;
pub(super) mod command;
mod expectation;
pub(super) mod fields;
mod front_matter;
mod genre;
pub(super) mod inline;
mod json;
mod label;
pub(super) mod lines;
mod outline;
mod paths;
mod references;
mod remark;
mod sections;
mod series;
mod table;
mod tags;
mod tasks;
pub(super) mod vocabulary;

use std::{borrow::Cow, ops::Range};

pub(super) use choose::Certainty;
pub(super) use label::leading_box;
pub(super) use paths::SEPARATORS;
pub(super) use references::MISSING;
pub(super) use tags::find as find_tagged;
pub(super) use tasks::{Tick, prose, suggests_status};

use self::{front_matter::FrontMatter, outline::Outline, sections::Sections};
use super::{PlanTask, Risk, mermaid};

pub const MAX_BYTES: usize = 8 * 1024 * 1024;
pub const MAX_TASKS: usize = 5_000;
/// Of all tasks together. Ranges make it possible to state millions in a small file.
pub const MAX_DEPENDENCIES: usize = 500_000;
/// Headings, list items and table rows.
pub const MAX_BLOCKS: usize = 500_000;
/// Headings and lists inside one another.
pub const MAX_NESTING: usize = 64;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum ParseError {
    #[error("the plan is larger than the limit of {} MiB; split it into several plans", MAX_BYTES >> 20)]
    TooLarge,
    #[error("the plan is not UTF-8 text (line {line} has a byte that is not); save it as UTF-8 Markdown or JSON")]
    NotText { line: usize },
    #[error("the plan has {0} tasks, and the limit is {MAX_TASKS}; split it into several plans")]
    TooManyTasks(usize),
    #[error("the plan's tasks have more dependencies than the limit of {MAX_DEPENDENCIES}; name only the direct ones")]
    TooManyDependencies,
    #[error(
        "the plan has more headings, list items and rows than the limit of {MAX_BLOCKS}; split it into several plans"
    )]
    TooManyBlocks,
    #[error("line {line} of the plan is nested deeper than the limit of {MAX_NESTING} levels; flatten the list")]
    TooDeep { line: usize },
    #[error("the plan's JSON cannot be read: {0}; `plan show --json` prints the expected form")]
    Json(String),
    #[error("the plan no longer has that task; it was revised in the meantime")]
    NoSuchTask,
    #[error(
        "after that change, other text in the plan would be read as part of its tasks; edit the plan's text instead"
    )]
    RivalList,
}

/// What a plan's text says. A parsed text gives its tasks fresh ids.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct PlanContent {
    pub title: String,
    pub description: String,
    pub context: String,
    pub risks: Vec<Risk>,
    pub tasks: Vec<PlanTask>,
    pub validation: Vec<String>,
    /// The text with Unix line ends, and without plan tags or the diagram that an export adds.
    pub markdown: String,
}

/// A file's bytes as text.
pub fn decode(bytes: &[u8]) -> Result<String, ParseError> {
    if bytes.len() > MAX_BYTES {
        return Err(ParseError::TooLarge);
    }
    let not_text = |at: usize| ParseError::NotText { line: memchr::memchr_iter(b'\n', &bytes[..at]).count() + 1 };
    let text = str::from_utf8(bytes).map_err(|error| not_text(error.valid_up_to()))?;
    memchr::memchr(0, bytes).map_or_else(|| Ok(text.to_owned()), |at| Err(not_text(at)))
}

/// Reads a whole document, in Markdown or our JSON. One without tasks is not an error.
pub fn parse(text: &str) -> Result<PlanContent, ParseError> {
    if text.len() > MAX_BYTES {
        return Err(ParseError::TooLarge);
    }
    let text = normalise(text);
    let is_export = json::is_json(&text) || mermaid::ends_in_diagram(&text);
    // In a saved reply the plan is between the tags. In an export, or a document that is a plan before them, they are
    // quoted.
    if !is_export
        && let Some(tagged) = tags::find(&text)
        && read_markdown(&text[..tagged.start])?.certainty < Certainty::Plain
    {
        let content = read(&tagged.text)?;
        if !content.tasks.is_empty() {
            return Ok(content);
        }
    }
    read(&text)
}

pub(super) fn read(text: &str) -> Result<PlanContent, ParseError> {
    if json::is_json(text) { json::read(text) } else { Ok(read_markdown(text)?.content) }
}

/// The text with Unix line ends, and without a byte-order mark or a terminal's colour codes.
pub(super) fn normalise(text: &str) -> Cow<'_, str> {
    let text = text.trim_start_matches('\u{feff}');
    let unix: Cow<str> =
        if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n").into() } else { text.into() };
    if !unix.contains('\x1b') {
        return unix;
    }
    // Line by line, so that a code which is never ended takes no more than its line with it.
    let lines: Vec<String> = unix.split('\n').map(|line| anstream::adapter::strip_str(line).to_string()).collect();
    lines.join("\n").into()
}

/// A plan, and where in its Markdown the parts are.
pub(super) struct Reading {
    pub content: PlanContent,
    /// The lines of each task, and where its status is written.
    pub places: Vec<(Range<usize>, Tick)>,
    pub other_text: String,
    pub certainty: Certainty,
}

pub(super) fn read_markdown(text: &str) -> Result<Reading, ParseError> {
    let markdown = lines::closed(&mermaid::without_diagram(&lines::with_plain_spaces(&normalise(text)))) + "\n";
    let outline = Outline::read(&markdown)?;
    let front = FrontMatter::read(&outline.lines);
    let choice = choose::choose(&outline).filter(|choice| choice.is_our_form || front.todos.is_empty());
    let count = choice.as_ref().map_or(front.todos.len(), |choice| choice.members.len());
    if count > MAX_TASKS {
        return Err(ParseError::TooManyTasks(count));
    }
    let (drafts, certainty) = match choice {
        Some(choice) => (tasks::drafts(&outline, &choice.members), choice.certainty),
        None if count > 0 => (front.todos, Certainty::Plain),
        None => (Vec::new(), Certainty::Possible),
    };
    let places: Vec<_> = drafts.iter().map(|draft| (draft.lines.clone(), draft.tick)).collect();

    let mut sections = Sections::new(&outline);
    places.iter().map(|(lines, _)| lines.clone()).chain(front.lines).for_each(|lines| sections.take(lines));
    let title = sections.title().unwrap_or(front.name);
    let mut description = if front.overview.is_empty() { sections.introduction() } else { front.overview };
    if description.is_empty() {
        description = sections.named("description");
    }
    let (risks, validation, context) = (sections.risks(), sections.validation(), sections.named("context"));
    let other_text = sections.rest();
    let tasks = tasks::finish(drafts)?;
    let content = PlanContent { title, description, context, risks, tasks, validation, markdown };
    Ok(Reading { content, places, other_text, certainty })
}
