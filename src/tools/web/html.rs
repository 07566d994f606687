//! Turns HTML into Markdown, in bounded time and memory whatever the page.

use std::{
    io,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use htmd::{
    Element, HtmlToMarkdown,
    element_handler::{HandlerResult, Handlers},
    node::Node,
    options::{BulletListMarker, NestingDepthLimit, Options},
};

use super::rehearsal::affordable_start;

/// The converter recurses, on a thread with a small stack.
const MAX_NESTING: usize = 200;
const NOT_CONTENT: [&str; 7] = ["script", "style", "noscript", "template", "svg", "iframe", "canvas"];
/// These indent, pad or escape what is in them, so their Markdown can be many times their HTML.
const GROWING: [&str; 5] = ["blockquote", "li", "table", "pre", "code"];
/// For the Markdown of all such elements together, where a nested one counts again in each one around it.
const MAX_GROWN_BYTES: usize = 32 << 20;
/// A short row of a table is filled up with empty cells, each of this length.
const EMPTY_CELL_BYTES: usize = 3;

pub(super) fn markdown(html: &str) -> io::Result<String> {
    let options = Options {
        bullet_list_marker: BulletListMarker::Dash,
        ul_bullet_spacing: 1,
        ol_number_spacing: 1,
        pad_table_cells: false,
        nesting_depth_limit: NestingDepthLimit::Omit(MAX_NESTING),
        ..Options::default()
    };
    let growth = Arc::new(Growth::default());
    let counted = growth.clone();
    let converter = HtmlToMarkdown::builder()
        .options(options)
        .skip_tags(NOT_CONTENT.to_vec())
        .add_handler(vec!["img"], picture)
        .add_handler(GROWING.to_vec(), move |handlers: &dyn Handlers, element: &Element| {
            counted.convert(handlers, element)
        })
        .build();
    let start = affordable_start(html);
    let text = converter.convert(start)?;
    if !growth.add(0) {
        return Err(io::Error::other(format!("its lists, quotes and tables take over {} MiB", MAX_GROWN_BYTES >> 20)));
    }
    Ok(if start.len() < html.len() { text + "\n\n[Cut here: the page is too complex.]" } else { text })
}

/// An inline picture is kilobytes of base64 that mean nothing to a reader.
fn picture(handlers: &dyn Handlers, element: &Element) -> Option<HandlerResult> {
    match element.node.attr("src") {
        Some(source) if source.starts_with("data:") => element.node.attr("alt").map(|alt| alt.to_owned().into()),
        _ => handlers.fallback(element),
    }
}

#[derive(Default)]
struct Growth(AtomicUsize);

impl Growth {
    /// Says whether the sum is still within the limit.
    fn add(&self, bytes: usize) -> bool {
        self.0.fetch_add(bytes, Relaxed) + bytes <= MAX_GROWN_BYTES
    }

    /// Past the limit it gives nothing, so that the conversion comes to a quick end.
    fn convert(&self, handlers: &dyn Handlers, element: &Element) -> Option<HandlerResult> {
        let cells = if element.tag == "table" { cells(element.node) } else { 0 };
        if !self.add(cells * EMPTY_CELL_BYTES) {
            return None;
        }
        handlers.fallback(element).filter(|converted| self.add(converted.content.len()))
    }
}

/// How many cells the table has once every row is as wide as the widest.
fn cells(table: &Node<'_>) -> usize {
    let (mut rows, mut widest) = (0, 0);
    for section in table.children().iter() {
        for row in section.children().iter().filter(|row| row.tag_name() == Some("tr")) {
            rows += 1;
            widest = widest.max(row.children().iter().count());
        }
    }
    rows * widest
}
