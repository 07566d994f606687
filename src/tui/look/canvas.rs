//! The grid that a frame is drawn on. All text gets there through [`Canvas::put`], which lets no control code pass.

use std::ops::Range;

use ratatui::{
    buffer::Buffer,
    layout::{Margin, Position, Rect},
    style::{Modifier, Style},
    text::Span,
    widgets::{Block, BorderType, Widget},
};

use super::text::{Row, cells, fit, row_width, spaces, stand_in};

/// The styles that show on a space.
pub const SEEN_ON_SPACE: Modifier = Modifier::REVERSED.union(Modifier::UNDERLINED).union(Modifier::CROSSED_OUT);

#[derive(Default)]
pub struct Canvas {
    /// The second cell of a wide character has an empty symbol.
    pub buffer: Buffer,
    pub cursor: Option<Position>,
    /// The rows whose content is likely to have moved up or down since the last frame.
    pub scrolling: Range<u16>,
}

impl Canvas {
    pub fn reset(&mut self, area: Rect) {
        self.buffer.resize(area);
        self.buffer.reset();
        (self.cursor, self.scrolling) = (None, 0..0);
    }

    /// Draws a row at line `line` of `area`, as far as it fits.
    pub fn put(&mut self, area: Rect, line: usize, row: &[Span]) {
        let area = area.intersection(self.buffer.area);
        if line >= usize::from(area.height) || area.is_empty() {
            return;
        }
        let start = self.buffer.index_of(area.x, area.y + line as u16);
        let mut free = &mut self.buffer.content[start..start + usize::from(area.width)];
        for span in row {
            let marks_spaces = span.style.bg.is_some() || span.style.add_modifier.intersects(SEEN_ON_SPACE);
            for (_, grapheme, width) in cells(&span.content) {
                let Some((taken, rest)) = std::mem::take(&mut free).split_at_mut_checked(width) else { return };
                free = rest;
                let [cell, covered @ ..] = taken else { continue };
                if grapheme == " " && !marks_spaces {
                    cell.reset();
                    continue;
                }
                match grapheme.chars().next().and_then(stand_in) {
                    Some(shown) => cell.set_char(shown),
                    None => cell.set_symbol(grapheme),
                };
                cell.modifier = span.style.add_modifier;
                (cell.fg, cell.bg) = (span.style.fg.unwrap_or_default(), span.style.bg.unwrap_or_default());
                for cell in covered {
                    cell.set_symbol("");
                }
            }
        }
    }

    pub fn put_rows<'a>(&mut self, area: Rect, rows: impl IntoIterator<Item = &'a Row>) {
        for (line, row) in rows.into_iter().take(area.height.into()).enumerate() {
            self.put(area, line, row);
        }
    }

    /// Puts the cursor at a column and line of `area`, if that is inside it.
    pub fn point(&mut self, area: Rect, (column, line): (usize, usize)) {
        if column <= usize::from(area.width) && line < usize::from(area.height) {
            self.cursor = Some(Position::new(area.x + column as u16, area.y + line as u16));
        }
    }

    /// Draws a box with a title on the left of its top edge and a note on the right. Returns the room inside.
    pub fn frame(&mut self, area: Rect, style: Style, title: Row, note: Row) -> Rect {
        Block::bordered().border_type(BorderType::Rounded).border_style(style).render(area, &mut self.buffer);
        let inside = area.inner(Margin::new(2, 1));
        let taken = self.on_edge(area, area.y, note);
        if !title.is_empty() {
            let title = fit(title, usize::from(inside.width).saturating_sub(taken + 2));
            self.put(Rect { x: area.x + 1, width: inside.width, ..area }, 0, &spaced(title));
        }
        inside
    }

    /// Puts a note on the right of a box's edge at row `y`. Returns its width.
    pub fn on_edge(&mut self, area: Rect, y: u16, note: Row) -> usize {
        let width = row_width(&note) + 2;
        if note.is_empty() || width + 4 > usize::from(area.width) {
            return 0;
        }
        self.put(Rect::new(area.right() - 2 - width as u16, y, width as u16, 1), 0, &spaced(note));
        width
    }
}

fn spaced(row: Row) -> Row {
    [vec![spaces(1)], row, vec![spaces(1)]].concat()
}
