//! Something long to read, on the whole screen: help, a report, diffs. It may have several pages.

use ratatui_textarea::Key as Code;

use super::{Flow, Layer, Room, Sheet, hints};
use crate::tui::{
    commands::Key,
    look::text::Row,
    markdown,
    model::{Deed, Model, deed},
};

/// The parts of a page at some width, such as a diff's files.
type Layout = Box<dyn Fn(usize) -> Vec<Vec<Row>>>;

#[derive(Default)]
pub struct Reader {
    pages: Vec<(String, Layout)>,
    page: usize,
    /// A key, what it does, and doing it, which also closes the reader.
    offers: Vec<(&'static str, &'static str, Deed)>,
    /// The page as it is laid out for this width, and where each part starts.
    width: Option<usize>,
    rows: Vec<Row>,
    parts: Vec<usize>,
    top: usize,
    height: usize,
}

impl Reader {
    pub fn markdown(title: &str, text: String) -> Self {
        let source = text.clone();
        let reader = Self::default().page(title, move |width| vec![markdown::render(&text, width)]);
        reader.offer("y", "copy", deed(move |model| model.copy(&source)))
    }

    pub fn page(mut self, title: &str, layout: impl Fn(usize) -> Vec<Vec<Row>> + 'static) -> Self {
        self.pages.push((title.into(), Box::new(layout)));
        self
    }

    pub fn starting_at(self, page: usize) -> Self {
        Self { page, ..self }
    }

    pub fn offer(mut self, key: &'static str, does: &'static str, deed: Deed) -> Self {
        self.offers.push((key, does, deed));
        self
    }

    fn turn(&mut self, by: usize) {
        (self.page, self.top, self.width) = ((self.page + by) % self.pages.len(), 0, None);
    }
}

/// How far a key scrolls something that shows `height` rows.
pub fn scrolling(key: Key, height: usize) -> Option<isize> {
    let page = height.saturating_sub(1).max(1) as isize;
    Some(match key.plain()? {
        Code::Up | Code::Char('k') => -1,
        Code::Down | Code::Char('j') => 1,
        Code::PageUp | Code::Char('b') => -page,
        Code::PageDown | Code::Char(' ') => page,
        Code::Home | Code::Char('g') => i32::MIN as isize,
        Code::End | Code::Char('G') => i32::MAX as isize,
        _ => return None,
    })
}

impl Layer for Reader {
    fn sheet(&mut self, _: &mut Model, room: Room) -> Sheet {
        let (title, layout) = &self.pages[self.page];
        if self.width.replace(room.width) != Some(room.width) {
            (self.rows, self.parts) = Default::default();
            for part in layout(room.width).into_iter().filter(|part| !part.is_empty()) {
                self.rows.extend((!self.rows.is_empty()).then(Row::new));
                self.parts.push(self.rows.len());
                self.rows.extend(part);
            }
        }
        let last = self.rows.len().saturating_sub(room.height);
        (self.top, self.height) = (self.top.min(last), room.height);
        let mut rows: Vec<Row> = self.rows.iter().skip(self.top).take(room.height).cloned().collect();
        rows.resize(room.height, Row::new());

        let several = self.pages.len() > 1;
        let page = several.then(|| format!("{} of {}", self.page + 1, self.pages.len()));
        let read = (last > 0).then(|| format!("{}%", self.top * 100 / last));
        let note = [page, read].into_iter().flatten().collect::<Vec<_>>().join(" · ");
        let offers = self.offers.iter().map(|&(key, does, _)| Some((key, does)));
        let moves = [
            several.then_some(("←→", "task")),
            (last > 0).then_some(("↑↓", "scroll")),
            (last > 0 && self.parts.len() > 2).then_some(("n p", "next, previous")),
            Some(("Esc", "close")),
        ];
        let hints = offers.chain(moves).flatten().flat_map(|hint| hints([hint])).collect();
        Sheet { title: title.clone(), note, rows, hints, ..Sheet::default() }
    }

    fn key(&mut self, key: Key, model: &mut Model) -> Flow {
        if let Some((.., deed)) = self.offers.iter().find(|(name, ..)| key.is(name)) {
            deed(model);
            return Flow::Close;
        }
        match key.plain() {
            Some(Code::Char('q')) => return Flow::Close,
            Some(Code::Right | Code::Tab) => self.turn(1),
            Some(Code::Left) => self.turn(self.pages.len() - 1),
            Some(Code::Char('n')) => {
                self.top = *self.parts.iter().find(|&&start| start > self.top).unwrap_or(&self.top)
            }
            Some(Code::Char('p')) => self.top = *self.parts.iter().rfind(|&&start| start < self.top).unwrap_or(&0),
            _ => _ = self.scroll(scrolling(key, self.height).unwrap_or(0), model),
        }
        Flow::Stay
    }

    fn scroll(&mut self, rows: isize, _: &mut Model) -> bool {
        self.top = self.top.saturating_add_signed(rows);
        true
    }
}
