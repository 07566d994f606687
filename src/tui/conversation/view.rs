//! The part of the conversation that is in view: scrolling and searching. Only that part is ever laid out.

use std::collections::BTreeSet;

use super::Conversation;
use crate::tui::{
    look::text::{Row, row_text},
    markdown::Highlighter,
};

/// An entry, and a row of it. The empty row before an entry is its row 0.
pub type Place = (usize, usize);

/// In entries: a few screenfuls.
const NEAR_START: usize = 100;

static EMPTY: Row = Row::new();

#[derive(Default)]
pub(super) struct View {
    /// The first row in view. None follows the end. Being tied to an entry, it stays put while more arrives.
    top: Option<Place>,
    /// The user has asked for the very start, which may be before the first entry.
    wants_start: bool,
    /// Rows to scroll by at the next frame.
    owed: isize,
    width: usize,
    shown: Vec<Place>,
    /// The entries that have rows.
    laid_out: BTreeSet<usize>,
}

impl View {
    /// Entries have come or gone before the others.
    pub fn renumber(&mut self, new: impl Fn(usize) -> usize) {
        let places = self.top.iter_mut().filter(|_| !self.wants_start).chain(&mut self.shown);
        places.for_each(|place| place.0 = new(place.0));
        self.laid_out = self.laid_out.iter().map(|&index| new(index)).collect();
    }
}

impl Conversation {
    pub fn scroll(&mut self, rows: isize) {
        (self.view.owed, self.view.wants_start) = (self.view.owed + rows, false);
    }

    pub fn scroll_pages(&mut self, pages: isize) {
        self.scroll(pages * self.view.shown.len().saturating_sub(2).max(1) as isize);
    }

    /// Shows this place at the top; with none, follows the end.
    pub fn go_to(&mut self, place: Option<Place>) {
        (self.view.top, self.view.owed, self.view.wants_start) = (place, 0, false);
    }

    pub fn go_to_start(&mut self) {
        self.go_to(Some((0, 0)));
        self.view.wants_start = true;
    }

    pub fn is_following(&self) -> bool {
        self.view.top.is_none()
    }

    /// Whether the user has scrolled so far back that what comes before the first entry is about to be needed.
    pub fn is_near_start(&self) -> bool {
        let View { top, owed, .. } = self.view;
        let from = top.map(|top| top.0).or((owed < 0).then_some(self.entries.len()));
        from.is_some_and(|index| index.saturating_add_signed(owed) < NEAR_START)
    }

    /// Expands or folds what is on this line of the view.
    pub fn toggle_at(&mut self, line: usize) {
        let Some(&(index, _)) = self.view.shown.get(line) else { return };
        if let Some(entry) = self.entries.get_mut(index) {
            (entry.expanded, entry.rows) = (!entry.expanded, Vec::new());
            self.view.top = self.view.shown.first().copied();
        }
    }

    /// The rows in view.
    pub fn window(&mut self, width: usize, height: usize, highlighter: &mut Highlighter) -> Vec<&Row> {
        if std::mem::replace(&mut self.view.width, width) != width {
            self.entries.iter_mut().for_each(|entry| entry.rows = Vec::new());
        }
        let (last, owed) =
            (self.back((self.entries.len(), 0), height, highlighter), std::mem::take(&mut self.view.owed));
        let from = self.view.top.unwrap_or(last);
        let top = match owed {
            ..0 => self.back(from, owed.unsigned_abs(), highlighter),
            _ => self.places(from, owed as usize + 1, highlighter).last().copied().unwrap_or(last),
        };
        self.view.top = (top < last).then_some(top);
        self.view.shown = self.places(top.min(last), height, highlighter);
        // The last screenful is needed for each frame, wherever the view is.
        let in_view = top.min(last).0..self.view.shown.last().map_or(0, |place| place.0 + 1);
        self.forget_rows(|index| index < last.0 && !in_view.contains(&index));
        let row = |&(index, row): &Place| {
            let entry = &self.entries[index];
            row.checked_sub(entry.gap.into()).map_or(&EMPTY, |row| &entry.rows[row])
        };
        self.view.shown.iter().map(row).collect()
    }

    /// The nearest row before `from`, or after it, that holds `needle`, which is in lower case. It is brought into view.
    pub fn find(
        &mut self,
        needle: &str,
        from: Option<Place>,
        older: bool,
        highlighter: &mut Highlighter,
    ) -> Option<Place> {
        let (from, all) = (from.unwrap_or((self.entries.len(), 0)), self.entries.len());
        let order: Vec<usize> = if older { (0..all.min(from.0 + 1)).rev().collect() } else { (from.0..all).collect() };
        let found = order.into_iter().find_map(|index| {
            let rows = self.rows_with(needle, index, highlighter);
            let mut places = rows.into_iter().map(|row| (index, row));
            if older { places.rfind(|&place| place < from) } else { places.find(|&place| place > from) }
        })?;
        self.go_to(Some(found));
        self.scroll(-3);
        Some(found)
    }

    pub fn rows_kept(&self) -> usize {
        self.entries.iter().map(|entry| entry.rows.len()).sum()
    }

    /// The line of the view that shows this place.
    pub fn line_of(&self, place: Place) -> Option<usize> {
        self.view.shown.iter().position(|&shown| shown == place)
    }

    /// An entry that has a match only where it is folded is expanded.
    fn rows_with(&mut self, needle: &str, index: usize, highlighter: &mut Highlighter) -> Vec<usize> {
        if !self.entries[index].item.text().to_lowercase().contains(needle) {
            return Vec::new();
        }
        loop {
            self.height(index, highlighter);
            let entry = &mut self.entries[index];
            let rows = entry.rows.iter().enumerate().filter(|(_, row)| row_text(row).to_lowercase().contains(needle));
            let rows: Vec<usize> = rows.map(|(row, _)| row + usize::from(entry.gap)).collect();
            if !rows.is_empty() {
                return rows;
            } else if entry.expanded {
                // The match is split over two rows.
                return vec![0];
            }
            (entry.expanded, entry.rows) = (true, Vec::new());
        }
    }

    /// Lays the entry out if it needs that.
    fn height(&mut self, index: usize, highlighter: &mut Highlighter) -> usize {
        let entry = &mut self.entries[index];
        entry.item.lay_out(&mut entry.rows, self.view.width, entry.expanded, highlighter);
        self.view.laid_out.insert(index);
        entry.rows.len() + usize::from(entry.gap)
    }

    fn back(&mut self, (mut index, mut row): Place, mut rows: usize, highlighter: &mut Highlighter) -> Place {
        index = index.min(self.entries.len());
        while rows > row && index > 0 {
            rows -= row;
            index -= 1;
            row = self.height(index, highlighter);
        }
        (index, row.saturating_sub(rows))
    }

    /// At most `count` places, from `from` on.
    fn places(&mut self, from: Place, count: usize, highlighter: &mut Highlighter) -> Vec<Place> {
        let mut places = Vec::new();
        for index in from.0..self.entries.len() {
            if places.len() == count {
                break;
            }
            let rows = if index == from.0 { from.1 } else { 0 }..self.height(index, highlighter);
            places.extend(rows.take(count - places.len()).map(|row| (index, row)));
        }
        places
    }

    fn forget_rows(&mut self, unneeded: impl Fn(usize) -> bool) {
        for index in self.view.laid_out.extract_if(.., |&index| unneeded(index)) {
            if let Some(entry) = self.entries.get_mut(index) {
                entry.rows = Vec::new();
            }
        }
    }
}
