//! Text that is being typed, with readline's keys.
//!
//! ratatui-textarea does the editing. The layout is ours, because it measures by character where a terminal goes by
//! grapheme, and the real cursor has to be in the right cell for an input method.

use std::ops::Range;

use ratatui_textarea::{CursorMove, DataCursor, Input, Key as Code, TextArea};

use crate::tui::{
    commands::Key,
    look::{
        text::{Row, cells, pieces, span, width},
        theme::{HEADING, PLAIN},
    },
};

const MARK_WIDTH: usize = 2;

/// A line's index, and some of its bytes.
type Part = (usize, Range<usize>);

pub struct Field {
    area: TextArea<'static>,
    /// The width that it was last shown at.
    width: usize,
}

impl Default for Field {
    fn default() -> Self {
        let mut area = TextArea::default();
        area.set_max_histories(1_000);
        Self { area, width: usize::MAX / 2 }
    }
}

impl Field {
    pub fn new(text: &str) -> Self {
        let mut field = Self::default();
        field.insert(text);
        field
    }

    pub fn text(&self) -> String {
        self.area.lines().join("\n")
    }

    pub fn is_empty(&self) -> bool {
        self.area.is_empty()
    }

    pub fn is_at_start(&self) -> bool {
        matches!(self.area.cursor(), DataCursor(0, 0))
    }

    pub fn insert(&mut self, text: &str) {
        self.area.insert_str(text);
    }

    /// Can be undone.
    pub fn set(&mut self, text: &str) {
        self.area.clear();
        self.insert(text);
    }

    /// The cursor's line, up to the cursor and from it on.
    pub fn around_cursor(&self) -> (&str, &str) {
        let DataCursor(row, column) = self.area.cursor();
        let line = &self.area.lines()[row];
        line.split_at(line.char_indices().nth(column).map_or(line.len(), |(offset, _)| offset))
    }

    /// Replaces this many characters before the cursor.
    pub fn replace_before(&mut self, characters: usize, text: &str) {
        (0..characters).for_each(|_| self.area.move_cursor(CursorMove::Back));
        self.area.delete_str(characters);
        self.insert(text);
    }

    /// Returns false for a key that means nothing here, and for Up on the first row or Down on the last.
    pub fn key(&mut self, key: Key) -> bool {
        let (before, after) = self.around_cursor();
        let length = |cell: Option<(usize, &str, usize)>| cell.map_or(1, |(_, grapheme, _)| grapheme.chars().count());
        let (previous, next) = (length(cells(before).last()), length(cells(after).next()));
        let area = &mut self.area;
        match (key.code, key.ctrl, key.alt) {
            (Code::Up, false, false) => return self.change_row(-1),
            (Code::Down, false, false) => return self.change_row(1),
            (Code::Left, false, false) | (Code::Char('b'), true, false) => {
                (0..previous).for_each(|_| area.move_cursor(CursorMove::Back));
            }
            (Code::Right, false, false) | (Code::Char('f'), true, false) => {
                (0..next).for_each(|_| area.move_cursor(CursorMove::Forward));
            }
            (Code::Backspace, false, false) | (Code::Char('h'), true, false) => {
                (0..previous).for_each(|_| _ = area.delete_char());
            }
            (Code::Delete, false, false) | (Code::Char('d'), true, false) => _ = area.delete_str(next),
            (Code::Left, false, true) => area.move_cursor(CursorMove::WordBack),
            (Code::Right, false, true) => area.move_cursor(CursorMove::WordForward),
            (Code::Backspace, true, _) => _ = area.delete_word(),
            (Code::Char('u'), true, false) => _ = area.delete_line_by_head(),
            // Ctrl+_ arrives as Ctrl+7 from most terminals.
            (Code::Char('_' | '-' | '7'), true, false) => _ = area.undo(),
            (Code::Char('a' | 'e' | 'k' | 'w' | 'y'), true, false)
            | (Code::Char('b' | 'd' | 'f' | '<' | '>'), false, true)
            | (Code::Char(_), false, false)
            | (Code::Home | Code::End | Code::Left | Code::Right | Code::Backspace | Code::Delete, ..) => {
                area.input(Input { key: key.code, ctrl: key.ctrl, alt: key.alt, shift: false });
            }
            _ => return false,
        }
        true
    }

    /// At most `height` rows that hold the cursor, after a prompt mark, and the cursor's column and row among them.
    pub fn view(&mut self, width: usize, height: usize) -> (Vec<Row>, (usize, usize)) {
        // A cell is kept for the space at which a line breaks, and for the cursor at the end of a full row.
        self.width = width.saturating_sub(MARK_WIDTH + 1).max(1);
        let (rows, (column, row)) = self.layout();
        let first = (row + 1).saturating_sub(height.max(1));
        let text = |(line, bytes): &Part| self.area.lines()[*line][bytes.clone()].to_owned();
        let mark = |index| span(if index == 0 { "› " } else { "  " }, HEADING);
        let shown = rows.iter().enumerate().skip(first).take(height.max(1));
        let shown = shown.map(|(index, row)| vec![mark(index), span(text(row), PLAIN)]);
        (shown.collect(), (MARK_WIDTH + column, row - first))
    }

    /// Each row as a part of a line, and the cursor's column and row.
    fn layout(&self) -> (Vec<Part>, (usize, usize)) {
        let (line, before) = (self.area.cursor().0, self.around_cursor().0);
        let lines = self.area.lines().iter().enumerate();
        let rows: Vec<_> =
            lines.flat_map(|(index, text)| pieces(text, self.width).into_iter().map(move |row| (index, row))).collect();
        let row = rows.iter().rposition(|(index, bytes)| *index == line && bytes.start <= before.len()).unwrap_or(0);
        let column = width(&before[rows[row].1.start..]);
        (rows, (column, row))
    }

    fn change_row(&mut self, by: isize) -> bool {
        let (rows, (mut left, row)) = self.layout();
        let Some((line, bytes)) = row.checked_add_signed(by).and_then(|row| rows.get(row)) else { return false };
        let text = &self.area.lines()[*line];
        let mut offset = bytes.start;
        for (start, grapheme, width) in cells(&text[bytes.clone()]) {
            let end = bytes.start + start + grapheme.len();
            // The end of a row that goes on is the start of the next.
            if width > left || (end == bytes.end && end < text.len()) {
                break;
            }
            (offset, left) = (end, left - width);
        }
        let clamp = |number: usize| u16::try_from(number).unwrap_or(u16::MAX);
        self.area.move_cursor(CursorMove::Jump(clamp(*line), clamp(text[..offset].chars().count())));
        true
    }
}
