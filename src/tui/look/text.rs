//! Measuring, wrapping and cutting styled text.

use std::{borrow::Cow, ops::Range};

use ratatui::{style::Style, text::Span};
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use super::theme::PLAIN;

/// One row of the screen, or text that is yet to be wrapped.
pub type Row = Vec<Span<'static>>;

pub fn span(text: impl Into<Cow<'static, str>>, style: Style) -> Span<'static> {
    Span::styled(text, style)
}

pub fn spaces(count: usize) -> Span<'static> {
    span(" ".repeat(count), PLAIN)
}

/// What is shown for a character that would command the terminal or reorder the text around it. It is shown rather
/// than dropped, so that nothing can hide in a command that the user is asked to approve.
pub fn stand_in(character: char) -> Option<char> {
    match character {
        '\t' | '\n' => Some(' '),
        '\x1b' => Some('␛'),
        '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => Some('▯'),
        _ => character.is_control().then_some('▯'),
    }
}

/// Text that is safe to print as it is, with its lines and tabs.
pub fn printable(text: &str) -> String {
    let shown = |character| if matches!(character, '\n' | '\t') { None } else { stand_in(character) };
    text.replace("\r\n", "\n").chars().map(|character| shown(character).unwrap_or(character)).collect()
}

/// A program's output as a terminal would leave it: no colour codes, and only the last state of a progress bar.
pub fn output_line(line: &str) -> String {
    let last = line.trim_end_matches('\r').rsplit('\r').next().unwrap_or_default();
    anstream::adapter::strip_str(last).to_string()
}

/// Each grapheme, with its offset and the number of cells that it takes.
pub fn cells(text: &str) -> impl Iterator<Item = (usize, &str, usize)> {
    let mut offset = 0;
    std::iter::from_fn(move || {
        let (start, rest) = (offset, &text[offset..]);
        let plain = rest.as_bytes().first()?.is_ascii() && rest.as_bytes().get(1).is_none_or(u8::is_ascii);
        let grapheme = if plain { &rest[..1] } else { rest.graphemes(true).next()? };
        offset += grapheme.len();
        let single = plain || grapheme.starts_with(|first| stand_in(first).is_some());
        Some((start, grapheme, if single { 1 } else { grapheme.width().min(2) }))
    })
}

pub fn width(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { cells(text).map(|(_, _, width)| width).sum() }
}

pub fn row_width(row: &[Span]) -> usize {
    row.iter().map(|span| width(&span.content)).sum()
}

pub fn row_text(row: &[Span]) -> String {
    row.iter().map(|span| &*span.content).collect()
}

/// Where to cut one line so that each piece fits: after a space or beside a wide character if possible. The pieces
/// cover the line, so the space at a cut stays on the piece before it, and may be one cell past `limit`.
pub fn pieces(line: &str, limit: usize) -> Vec<Range<usize>> {
    let mut pieces = Vec::new();
    let (mut start, mut used) = (0, 0);
    let mut cut = None;
    for (offset, grapheme, width) in cells(line) {
        if width == 2 && offset > start {
            cut = Some((offset, used));
        }
        while used + width > limit + usize::from(grapheme == " ") && offset > start {
            let (end, before) = cut.take().unwrap_or((offset, used));
            pieces.push(start..end);
            (start, used) = (end, used - before);
        }
        used += width;
        if grapheme == " " || width == 2 {
            cut = Some((offset + grapheme.len(), used));
        }
    }
    pieces.push(start..line.len());
    pieces
}

/// Wraps text, which may have line ends of its own. There is always at least one row.
pub fn wrap(spans: &[Span], limit: usize) -> Vec<Row> {
    let mut text = String::new();
    let mut runs = Vec::with_capacity(spans.len());
    for span in spans {
        if span.content.contains(['\t', '\r']) {
            text.push_str(&span.content.replace('\t', "    ").replace("\r\n", "\n"));
        } else {
            text.push_str(&span.content);
        }
        runs.push((text.len(), span.style));
    }
    let mut rows = Vec::new();
    let (mut base, mut run) = (0, 0);
    for line in text.split('\n') {
        for piece in pieces(line, limit.max(1)) {
            let (mut from, to) = (base + piece.start, base + piece.end);
            let mut row = Row::new();
            while from < to {
                let (end, style) = runs[run];
                if end > from {
                    row.push(span(text[from..end.min(to)].to_owned(), style));
                    from = end.min(to);
                } else {
                    run += 1;
                }
            }
            rows.push(row);
        }
        base += line.len() + 1;
    }
    rows
}

pub fn paragraph(text: &str, style: Style, limit: usize) -> Vec<Row> {
    wrap(&[Span::styled(text, style)], limit)
}

/// Wraps text after a lead, such as a bullet; further rows are indented as far.
pub fn hang(lead: Row, spans: &[Span], limit: usize) -> Vec<Row> {
    let indent = row_width(&lead);
    let mut lead = Some(lead);
    let rows = wrap(spans, limit.saturating_sub(indent)).into_iter();
    rows.map(|row| lead.take().unwrap_or_else(|| vec![spaces(indent)]).into_iter().chain(row).collect()).collect()
}

pub fn indented(by: usize, rows: Vec<Row>) -> impl Iterator<Item = Row> {
    rows.into_iter().map(move |mut row| {
        row.insert(0, spaces(by));
        row
    })
}

/// Cuts a row that is too long, and marks the cut.
pub fn fit(row: Row, limit: usize) -> Row {
    if row_width(&row) <= limit {
        return row;
    }
    let mut left = limit.saturating_sub(1);
    let mut fitted = Row::new();
    for whole in row {
        let over =
            cells(&whole.content).find(|&(_, _, width)| left.checked_sub(width).map(|rest| left = rest).is_none());
        if let Some((end, ..)) = over {
            fitted.push(span(format!("{}…", &whole.content[..end]), whole.style));
            break;
        }
        fitted.push(whole);
    }
    fitted
}

/// One row with `right` against the right edge. `left` gives way.
pub fn spread(left: Row, right: Row, limit: usize) -> Row {
    let right_width = row_width(&right);
    let mut row = fit(left, limit.saturating_sub(right_width + usize::from(right_width > 0)));
    row.push(spaces(limit.saturating_sub(row_width(&row) + right_width)));
    row.extend(right);
    row
}

pub fn padded(text: &str, to: usize) -> String {
    format!("{text}{}", " ".repeat(to.saturating_sub(width(text))))
}

pub fn first_line(text: &str) -> &str {
    text.lines().find(|line| !line.trim().is_empty()).unwrap_or_default().trim()
}

/// The last `count` lines of a program's output, wrapped, and at most that many rows.
pub fn tail(output: &str, count: usize, style: Style, limit: usize) -> Vec<Row> {
    let lines: Vec<_> = output.trim_end().lines().rev().take(count).collect();
    let mut rows: Vec<_> = lines.iter().rev().flat_map(|line| paragraph(&output_line(line), style, limit)).collect();
    rows.split_off(rows.len().saturating_sub(count))
}

/// Appends live output, and forgets its start once it is long.
pub fn append_output(output: &mut String, more: &str) {
    const KEPT: usize = 16 * 1024;
    output.push_str(more);
    if output.len() > 2 * KEPT {
        *output = output[output.ceil_char_boundary(output.len() - KEPT)..].to_owned();
    }
}
