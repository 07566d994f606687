//! Markdown that grows at its end. A long text is laid out in stretches, and only the last stretch is ever laid out
//! again, so more text costs the same however much there is.

use super::split::{closes_fence, opening_fence};
use crate::tui::look::text::Row;

/// A stretch ends at the first new block after this many bytes.
const ENOUGH: usize = 4 << 10;
/// After this many it ends even inside a block. A line that is longer by itself is cut too.
pub(super) const LONGEST: usize = 8 << 10;
/// The most that is said again at the start of each stretch.
const LONGEST_OPENING: usize = 1 << 10;

#[derive(Default)]
pub struct Growing {
    source: String,
    /// How much of the source has rows.
    shown: usize,
    last: Stretch,
}

#[derive(Default)]
struct Stretch {
    first_byte: usize,
    first_row: usize,
    /// The heading of the table, or the fence of the code, that it starts inside.
    opening: String,
}

impl Growing {
    pub fn new(source: &str) -> Self {
        Self { source: source.to_owned(), ..Self::default() }
    }

    pub fn push(&mut self, more: &str) {
        self.source.push_str(more);
    }

    pub fn source(&self) -> &str {
        &self.source
    }

    /// Brings `rows` up to date. They are what the last call left, or empty to start afresh with `head`.
    pub fn lay_out(&mut self, rows: &mut Vec<Row>, head: Option<Row>, render: impl Fn(&str) -> Vec<Row>) {
        if rows.is_empty() {
            rows.extend(head);
            self.last = Stretch { first_row: rows.len(), ..Stretch::default() };
        } else if self.shown == self.source.len() {
            return;
        }
        self.shown = self.source.len();
        rows.truncate(self.last.first_row);
        loop {
            let rest = &self.source[self.last.first_byte..];
            // There is always a cut within this much.
            let text = self.last.opening.clone() + &rest[..rest.ceil_char_boundary(3 * LONGEST)];
            let Some(cut) = find_cut(&text) else { return rows.extend(render(&text)) };
            rows.extend(render(&text[..cut.at]));
            rows.extend(cut.gap.then(Row::new));
            let first_byte = self.last.first_byte + cut.at - self.last.opening.len();
            self.last = Stretch { first_byte, first_row: rows.len(), opening: cut.opening.to_owned() };
        }
    }
}

struct Cut<'a> {
    at: usize,
    /// An empty row goes there.
    gap: bool,
    opening: &'a str,
}

#[derive(Clone, Copy, PartialEq)]
enum Inside<'a> {
    Prose,
    Table { heading: &'a str },
    Code { first_line: &'a str, fence: &'a str },
}

/// Where the stretch ends, if that is known yet. No text that follows can change the answer.
fn find_cut(text: &str) -> Option<Cut<'_>> {
    let (mut inside, mut start, mut previous) = (Inside::Prose, 0, "");
    for line in text.split_inclusive('\n') {
        if matches!(inside, Inside::Table { .. }) && (line.len() > LONGEST || !line.contains('|')) {
            inside = Inside::Prose;
        }
        let (opening, gap) = match inside {
            Inside::Prose => ("", previous.trim().is_empty()),
            Inside::Table { heading } => (heading, true),
            Inside::Code { first_line, .. } => (first_line, false),
        };
        let opening = if opening.len() <= LONGEST_OPENING { opening } else { "" };
        if line.len() > LONGEST {
            return Some(Cut { at: start + cut_in_line(line), gap: false, opening });
        } else if !line.ends_with('\n') {
            return None;
        }
        let starts_block = inside == Inside::Prose && gap && !line.starts_with(char::is_whitespace);
        if start >= LONGEST || (start >= ENOUGH && starts_block) {
            return Some(Cut { at: start, gap, opening });
        }
        inside = match (inside, opening_fence(line.trim_start())) {
            (Inside::Code { fence, .. }, _) if closes_fence(line.trim_start(), fence) => Inside::Prose,
            (Inside::Code { .. }, _) => inside,
            (_, Some((fence, _))) => Inside::Code { first_line: line, fence },
            (Inside::Prose, _) if underlines_table(line) => {
                Inside::Table { heading: &text[start - previous.len()..start + line.len()] }
            }
            _ => inside,
        };
        (start, previous) = (start + line.len(), line);
    }
    None
}

/// Before a word if possible, since a mark there would be taken for the start of a list or a heading.
fn cut_in_line(line: &str) -> usize {
    let line = &line[..line.floor_char_boundary(LONGEST)];
    let mut after_spaces = line.rmatch_indices(' ').map(|(space, _)| space + 1);
    after_spaces.find(|&at| line[at..].starts_with(char::is_alphabetic)).unwrap_or(line.len())
}

fn underlines_table(line: &str) -> bool {
    line.contains('|') && line.contains('-') && line.trim().chars().all(|mark| "|-: ".contains(mark))
}
