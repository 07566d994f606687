//! Turns a frame into the fewest bytes that bring the terminal up to date.
//!
//! ratatui's own back end writes every changed cell, which is most of the screen each time a reply scrolls by a row.
//! This one has the terminal scroll, clears ends of rows with one code, and writes only the style that changed.

use std::{fmt::Write, ops::Range};

use ratatui::{
    buffer::{Buffer, Cell},
    layout::Position,
    style::{Color, Modifier},
};

use crate::tui::look::{
    canvas::{Canvas, SEEN_ON_SPACE},
    theme::Palette,
};

const ATTRIBUTES: [(Modifier, &str); 6] = [
    (Modifier::BOLD, "1;"),
    (Modifier::DIM, "2;"),
    (Modifier::ITALIC, "3;"),
    (Modifier::UNDERLINED, "4;"),
    (Modifier::REVERSED, "7;"),
    (Modifier::CROSSED_OUT, "9;"),
];
/// A longer frame may reach the terminal in pieces, so it is marked as one update.
const ONE_PIECE: usize = 1024;

#[derive(Clone, Copy, Default, PartialEq)]
struct Pen {
    foreground: Option<u8>,
    background: Option<u8>,
    modifier: Modifier,
}

#[derive(Default)]
pub struct Painter {
    shown: Buffer,
    /// A digest of the text of each row that is shown; 0 for an empty one.
    digests: Vec<u64>,
    palette: Option<Palette>,
    pen: Pen,
    /// None when it is not certain where the terminal's cursor is.
    at: Option<Position>,
    cursor_shown: Option<bool>,
    out: String,
}

impl Painter {
    pub fn paint(&mut self, canvas: &mut Canvas, palette: Palette) -> &str {
        self.out.clear();
        let area = canvas.buffer.area;
        if area.is_empty() {
            return "";
        }
        if self.shown.area != area || self.palette != Some(palette) {
            *self = Self { shown: Buffer::empty(area), palette: Some(palette), ..Self::default() };
            self.out.push_str("\x1b[m\x1b[2J");
        }
        let width = usize::from(area.width);
        let digests: Vec<u64> = canvas.buffer.content.chunks(width).map(digest).collect();
        let rows = canvas.scrolling.start.into()..canvas.scrolling.end.into();
        let moved = self.scroll(&digests, &rows);
        self.digests = digests;

        let (shown, blank) = (std::mem::take(&mut self.shown), vec![Cell::EMPTY; width]);
        for (y, new) in canvas.buffer.content.chunks(width).enumerate() {
            // The row of the last frame that the terminal now has here.
            let from = if rows.contains(&y) {
                y.checked_add_signed(moved).filter(|from| rows.contains(from))
            } else {
                Some(y)
            };
            self.paint_row(y as u16, from.map_or(&blank, |from| &shown.content[from * width..][..width]), new, palette);
        }
        self.shown = std::mem::replace(&mut canvas.buffer, shown);

        if let Some(cursor) = canvas.cursor {
            self.go_to(cursor);
        }
        let visible = canvas.cursor.is_some();
        if self.cursor_shown.replace(visible) != Some(visible) {
            self.out.push_str(if visible { "\x1b[?25h" } else { "\x1b[?25l" });
        }
        if self.out.len() > ONE_PIECE {
            self.out.insert_str(0, "\x1b[?2026h");
            self.out.push_str("\x1b[?2026l");
        }
        &self.out
    }

    /// Scrolls the rows by whatever distance leaves most of them right, and returns it. Positive is up.
    fn scroll(&mut self, digests: &[u64], rows: &Range<usize>) -> isize {
        let (Some(old), Some(new)) = (self.digests.get(rows.clone()), digests.get(rows.clone())) else { return 0 };
        let same = |old: &[u64], new: &[u64]| old.iter().zip(new).filter(|&(old, new)| old == new && *old != 0).count();
        let moves = (1..rows.len())
            .flat_map(|by| [(same(&old[by..], new), by as isize), (same(old, &new[by..]), -(by as isize))]);
        let Some((_, by)) = moves.max().filter(|&(kept, _)| kept > same(old, new) + 1) else { return 0 };
        self.clear_pen();
        let _ = write!(
            self.out,
            "\x1b[{};{}r\x1b[{}{}\x1b[r",
            rows.start + 1,
            rows.end,
            by.abs(),
            if by > 0 { 'S' } else { 'T' }
        );
        self.at = None;
        by
    }

    fn paint_row(&mut self, y: u16, old: &[Cell], new: &[Cell], palette: Palette) {
        let Some(first) = old.iter().zip(new).position(|(old, new)| old != new) else { return };
        let end = new.iter().rposition(|cell| !is_blank(cell)).map_or(0, |last| last + 1);
        for x in (first..end).filter(|&x| old[x] != new[x] && !new[x].symbol().is_empty()) {
            let here = Position::new(x as u16, y);
            // Writing a space is shorter than stepping over it.
            if x > 0 && self.at == Some(Position::new(here.x - 1, y)) && is_blank(&new[x - 1]) {
                self.write_cell(&new[x - 1], palette);
            } else {
                self.go_to(here);
            }
            self.write_cell(&new[x], palette);
            let next = x + 1 + usize::from(new.get(x + 1).is_some_and(|cell| cell.symbol().is_empty()));
            // Terminals disagree on the width of emoji and of joined characters.
            let certain = next < new.len() && new[x].symbol().len() <= 3;
            self.at = certain.then_some(Position::new(next as u16, y));
        }
        if !old[end..].iter().all(is_blank) {
            self.go_to(Position::new(end as u16, y));
            self.clear_pen();
            self.out.push_str("\x1b[K");
        }
    }

    fn write_cell(&mut self, cell: &Cell, palette: Palette) {
        if is_blank(cell) {
            self.clear_pen();
        } else {
            let modifier = cell.modifier | palette.stand_in(cell.fg, cell.bg);
            self.set_pen(Pen { foreground: palette.colour(cell.fg), background: palette.colour(cell.bg), modifier });
        }
        match palette.ascii_for(cell.symbol()) {
            Some(ascii) => self.out.push(ascii),
            None => self.out.push_str(cell.symbol()),
        }
    }

    fn go_to(&mut self, to: Position) {
        let _ = match self.at.replace(to) {
            Some(at) if at == to => Ok(()),
            Some(at) if at.y == to.y => write!(self.out, "\x1b[{}G", to.x + 1),
            Some(at) if at.y + 1 == to.y && to.x == 0 => write!(self.out, "\r\n"),
            _ => write!(self.out, "\x1b[{};{}H", to.y + 1, to.x + 1),
        };
    }

    /// Puts down a pen that would leave a mark on empty cells.
    fn clear_pen(&mut self) {
        if self.pen.background.is_some() || self.pen.modifier.intersects(SEEN_ON_SPACE) {
            self.set_pen(Pen::default());
        }
    }

    fn set_pen(&mut self, pen: Pen) {
        let mut old = std::mem::replace(&mut self.pen, pen);
        if old == pen {
            return;
        }
        self.out.push_str("\x1b[");
        let loses = |old: Option<u8>, new: Option<u8>| old.is_some() && new.is_none();
        if !pen.modifier.contains(old.modifier)
            || loses(old.foreground, pen.foreground)
            || loses(old.background, pen.background)
        {
            self.out.push_str(if pen == Pen::default() { ";" } else { "0;" });
            old = Pen::default();
        }
        let gained = pen.modifier - old.modifier;
        self.out.extend(ATTRIBUTES.iter().filter(|(modifier, _)| gained.contains(*modifier)).map(|&(_, code)| code));
        for (base, old, new) in [(30, old.foreground, pen.foreground), (40, old.background, pen.background)] {
            let _ = match new.filter(|_| old != new) {
                None => Ok(()),
                Some(colour @ ..8) => write!(self.out, "{};", base + colour),
                Some(colour @ 8..16) => write!(self.out, "{};", base + 52 + colour),
                Some(colour) => write!(self.out, "{};5;{colour};", base + 8),
            };
        }
        self.out.pop();
        self.out.push('m');
    }
}

fn is_blank(cell: &Cell) -> bool {
    cell.symbol() == " " && cell.bg == Color::Reset && !cell.modifier.intersects(SEEN_ON_SPACE)
}

/// It only chooses how far to scroll, so a collision costs some bytes and is never seen.
fn digest(row: &[Cell]) -> u64 {
    row.iter().fold(0, |digest: u64, cell| {
        digest.wrapping_mul(31).wrapping_add(u64::from(cell.symbol().bytes().last().unwrap_or(0) ^ b' '))
    })
}
