//! Lays out a table: aligned columns that wrap when they must, or a list of fields when even that is too wide.

use pulldown_cmark::Alignment;

use crate::tui::look::{
    text::{Row, fit, hang, row_width, spaces, span, wrap},
    theme::{FAINT, MUTED},
};

const GUTTER: usize = 3;
const NARROWEST: usize = 6;

pub struct Table {
    alignments: Vec<Alignment>,
    /// Row by row, the heading first.
    cells: Vec<Row>,
}

impl Table {
    pub fn new(alignments: Vec<Alignment>) -> Self {
        Self { alignments, cells: Vec::new() }
    }

    pub fn push(&mut self, cell: Row) {
        self.cells.push(cell);
    }

    pub fn rows(&self, width: usize) -> Vec<Row> {
        let Some(widths) = self.widths(width) else { return self.as_fields(width) };
        let mut rows = Vec::new();
        for (index, cells) in self.cells.chunks(widths.len().max(1)).enumerate() {
            let mut cells: Vec<_> =
                cells.iter().zip(&widths).map(|(cell, &width)| wrap(cell, width).into_iter()).collect();
            for _ in 0..cells.iter().map(ExactSizeIterator::len).max().unwrap_or(0) {
                let (mut row, mut start) = (Row::new(), 0);
                for ((cell, width), alignment) in cells.iter_mut().zip(&widths).zip(&self.alignments) {
                    let text = cell.next().unwrap_or_default();
                    let spare = width.saturating_sub(row_width(&text));
                    let before = match alignment {
                        Alignment::Right => spare,
                        Alignment::Center => spare / 2,
                        Alignment::Left | Alignment::None => 0,
                    };
                    row.push(spaces((start + before).saturating_sub(row_width(&row))));
                    row.extend(text);
                    start += width + GUTTER;
                }
                rows.push(row);
            }
            if index == 0 {
                rows.push(widths.iter().flat_map(|&width| [span("─".repeat(width), FAINT), spaces(GUTTER)]).collect());
            }
        }
        rows
    }

    /// Each column as wide as its text, with the widest cut down until all fit.
    fn widths(&self, width: usize) -> Option<Vec<usize>> {
        let columns = self.alignments.len();
        let room = width.checked_sub(GUTTER * columns.saturating_sub(1))?;
        let widest = |column| self.cells.iter().skip(column).step_by(columns).map(|cell| row_width(cell)).max();
        let wanted: Vec<usize> = (0..columns).map(|column| widest(column).unwrap_or(0).max(1)).collect();
        let capped = |cap: usize| wanted.iter().map(move |&width| width.min(cap));
        (NARROWEST..=room).rev().find(|&cap| capped(cap).sum::<usize>() <= room).map(|cap| capped(cap).collect())
    }

    fn as_fields(&self, width: usize) -> Vec<Row> {
        let mut records = self.cells.chunks(self.alignments.len().max(1));
        let names = records.next().unwrap_or_default();
        if records.len() == 0 {
            return wrap(&names.join(&span(" · ", MUTED)), width);
        }
        // Each name is said again for each record, so it is kept short.
        let names: Vec<_> = names.iter().map(|name| fit(name.clone(), width / 2)).collect();
        let mut rows = Vec::new();
        for record in records {
            for (index, (name, cell)) in names.iter().zip(record).filter(|(_, cell)| !cell.is_empty()).enumerate() {
                let field = [name.clone(), vec![span(": ", MUTED)], cell.clone()].concat();
                rows.extend(hang(vec![span(if index == 0 { "• " } else { "  " }, MUTED)], &field, width));
            }
        }
        rows
    }
}
