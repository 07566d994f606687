//! Lays out paragraphs, headings, lists, quotes and tables.

use pulldown_cmark::{Event, HeadingLevel, Options, Parser, Tag, TagEnd};
use ratatui::{
    style::{Modifier, Style},
    text::Span,
};

use super::table::Table;
use crate::tui::look::{
    text::{Row, row_text, row_width, spaces, span, width, wrap},
    theme::{ACCENT, BOLD, CODE, FAINT, HEADING, MUTED, PLAIN},
};

pub fn render(markdown: &str, width: usize) -> Vec<Row> {
    let mut writer = Writer { width, ..Writer::default() };
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    Parser::new_ext(markdown, options).for_each(|event| writer.write(event));
    writer.flush();
    writer.rows
}

/// A title or a sentence with its `code` marked, and all else as it is written.
pub fn inline(text: &str, style: Style) -> Row {
    if text.matches('`').count() % 2 == 1 {
        return vec![span(text.to_owned(), style)];
    }
    let styles = [style, style.patch(CODE)].into_iter().cycle();
    text.split('`').zip(styles).map(|(part, style)| span(part.to_owned(), style)).collect()
}

/// What a list item or a quote puts before its rows.
struct Margin {
    first: Option<Span<'static>>,
    rest: Span<'static>,
}

#[derive(Default)]
struct Writer {
    width: usize,
    rows: Vec<Row>,
    text: Row,
    styles: Vec<Style>,
    margins: Vec<Margin>,
    /// For each open list, its next number if it has numbers.
    lists: Vec<Option<u64>>,
    /// For each open link, its address and where its text starts.
    links: Vec<(String, usize)>,
    table: Option<Table>,
    gap: bool,
}

impl Writer {
    fn write(&mut self, event: Event) {
        match event {
            Event::Start(tag) => self.open(tag),
            Event::End(tag) => self.close(tag),
            Event::Code(code) => self.say(&code, CODE),
            Event::InlineHtml(tag) if matches!(&*tag, "<br>" | "<br/>" | "<br />") => self.say("\n", PLAIN),
            // Models write `Vec<T>` far more often than they mean HTML.
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => self.say(&text, PLAIN),
            Event::SoftBreak | Event::HardBreak => self.say("\n", PLAIN),
            Event::TaskListMarker(done) => self.say(if done { "[x] " } else { "[ ] " }, MUTED),
            Event::Rule => {
                self.flush();
                self.emit(vec![vec![span("─".repeat(self.room().min(40)), FAINT)]]);
                self.gap = true;
            }
            _ => {}
        }
    }

    fn open(&mut self, tag: Tag) {
        let style = match tag {
            Tag::Emphasis => PLAIN.add_modifier(Modifier::ITALIC),
            Tag::Strong | Tag::TableHead => BOLD,
            Tag::Strikethrough => PLAIN.add_modifier(Modifier::CROSSED_OUT),
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                self.links.push((dest_url.into_string(), self.text.len()));
                ACCENT
            }
            block => {
                self.flush();
                self.open_block(block)
            }
        };
        self.styles.push(self.style().patch(style));
    }

    fn open_block(&mut self, tag: Tag) -> Style {
        match tag {
            Tag::Heading { level, .. } => return if level <= HeadingLevel::H2 { HEADING } else { BOLD },
            Tag::CodeBlock(_) => return CODE,
            Tag::BlockQuote(_) => self.margins.push(Margin { first: None, rest: span("▎ ", FAINT) }),
            Tag::List(start) => self.lists.push(start),
            Tag::Item => {
                let mark = match self.lists.last_mut() {
                    Some(Some(number)) => format!("{}. ", std::mem::replace(number, *number + 1)),
                    _ => "• ".into(),
                };
                self.margins.push(Margin { rest: spaces(width(&mark)), first: Some(span(mark, MUTED)) });
            }
            Tag::Table(alignments) => self.table = Some(Table::new(alignments)),
            _ => {}
        }
        PLAIN
    }

    fn close(&mut self, tag: TagEnd) {
        self.styles.pop();
        match (tag, &mut self.table) {
            (TagEnd::Emphasis | TagEnd::Strong | TagEnd::Strikethrough | TagEnd::TableHead | TagEnd::TableRow, _) => {}
            (TagEnd::Link | TagEnd::Image, _) => {
                let Some((address, start)) = self.links.pop() else { return };
                if row_text(&self.text[start..]) != address {
                    self.say(&format!(" ({address})"), MUTED);
                }
            }
            (TagEnd::TableCell, Some(table)) => table.push(std::mem::take(&mut self.text)),
            (block, _) => self.close_block(block),
        }
    }

    fn close_block(&mut self, tag: TagEnd) {
        self.flush();
        if let Some(table) = self.table.take() {
            self.emit(table.rows(self.room()));
        }
        match tag {
            TagEnd::Item | TagEnd::BlockQuote(_) => {
                // An empty item still shows its mark: `42.` alone is an answer.
                if self.margins.last().is_some_and(|margin| margin.first.is_some()) {
                    self.emit(vec![Row::new()]);
                }
                self.margins.pop();
            }
            TagEnd::List(_) => {
                self.lists.pop();
                self.gap |= self.lists.is_empty();
            }
            _ => self.gap = true,
        }
    }

    fn style(&self) -> Style {
        self.styles.last().copied().unwrap_or_default()
    }

    fn say(&mut self, text: &str, style: Style) {
        self.text.push(span(text.to_owned(), self.style().patch(style)));
    }

    /// The first margin that is shown. However deep the nesting, the innermost ones get about half of a row.
    fn first_margin(&self) -> usize {
        let mut used = 0;
        let too_wide = self.margins.iter().rposition(|margin| {
            used += width(&margin.rest.content);
            used > self.width / 2
        });
        too_wide.unwrap_or(0)
    }

    fn room(&self) -> usize {
        let margins = self.margins[self.first_margin()..].iter();
        self.width.saturating_sub(margins.map(|margin| width(&margin.rest.content)).sum())
    }

    fn flush(&mut self) {
        if !self.text.is_empty() {
            let mut rows = wrap(&std::mem::take(&mut self.text), self.room());
            rows.pop_if(|last| row_width(last) == 0);
            self.emit(rows);
        }
    }

    fn emit(&mut self, rows: Vec<Row>) {
        if std::mem::take(&mut self.gap) {
            self.rows.push(Row::new());
        }
        let first = self.first_margin();
        for row in rows {
            let margins = self.margins[first..].iter_mut();
            let margins = margins.map(|margin| margin.first.take().unwrap_or_else(|| margin.rest.clone()));
            self.rows.push(margins.chain(row).collect());
        }
    }
}
