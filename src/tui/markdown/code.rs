//! A fenced code block. It is laid out line by line, so that a new line costs the same however long the block is.

use std::sync::Arc;

use super::{
    growing::LONGEST,
    highlight::{Colouring, Highlighter},
};
use crate::tui::look::{
    text::{Row, hang, spaces, span},
    theme::{FAINT, PLAIN},
};

pub struct CodeBlock {
    pub language: String,
    indent: usize,
    /// Each with its line end, except one that is still arriving. A very long line stands here as several.
    lines: Vec<String>,
    colouring: Arc<Colouring>,
    /// How many lines the highlighter has been given, and how many are laid out in its colours.
    sent: usize,
    coloured: usize,
    /// For each line that is laid out and has not changed since, the row after its last.
    ends: Vec<usize>,
}

impl CodeBlock {
    pub fn new(language: String, indent: usize) -> Self {
        let colouring = Arc::new(Colouring::new(&language));
        Self { language, indent, lines: Vec::new(), colouring, sent: 0, coloured: 0, ends: Vec::new() }
    }

    /// Adds to the last line, or starts the next.
    pub fn push(&mut self, text: &str) {
        let line = self.lines.pop_if(|line| !line.ends_with('\n')).unwrap_or_default() + text;
        self.ends.truncate(self.lines.len());
        let mut rest = line.as_str();
        while !rest.is_empty() {
            let (part, after) = rest.split_at(rest.floor_char_boundary(LONGEST));
            self.lines.push(part.to_owned());
            rest = after;
        }
    }

    pub fn source(&self) -> String {
        self.lines.concat()
    }

    /// Brings `rows` up to date. They are what the last call left, or empty to start afresh.
    pub fn lay_out(&mut self, rows: &mut Vec<Row>, width: usize, highlighter: &mut Highlighter) {
        let whole = self.lines.len() - usize::from(self.lines.last().is_some_and(|line| !line.ends_with('\n')));
        if whole > self.sent && !self.language.is_empty() {
            highlighter.colour(&self.colouring, self.lines[self.sent..whole].to_vec());
            self.sent = whole;
        }
        let colours = self.colouring.lines.lock();
        if rows.is_empty() {
            self.ends.clear();
        } else if colours.len() > self.coloured {
            self.ends.truncate(self.coloured);
        }
        self.coloured = colours.len();
        rows.truncate(self.ends.last().copied().unwrap_or(0));
        let indent = self.indent.min(width / 2);
        if rows.is_empty() && !self.language.is_empty() {
            rows.push(vec![spaces(indent), span(self.language.clone(), FAINT)]);
        }
        for (index, line) in self.lines.iter().enumerate().skip(self.ends.len()) {
            let line = line.trim_end_matches(['\n', '\r']);
            let (mut text, mut from) = (Row::new(), 0);
            for &(end, style) in colours.get(index).into_iter().flatten() {
                let end = end.min(line.len());
                text.push(span(line[from..end].to_owned(), style));
                from = end;
            }
            text.push(span(line[from..].to_owned(), PLAIN));
            rows.extend(hang(vec![spaces(indent + 2)], &text, width));
            self.ends.push(rows.len());
        }
    }
}
