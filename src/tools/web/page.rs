//! Turns what a server sent into a bounded piece of text for the model.

use std::io;

use encoding_rs::{Encoding, UTF_8};
use htmd::{
    Element, HtmlToMarkdown,
    element_handler::Handlers,
    options::{BulletListMarker, NestingDepthLimit, Options},
};
use mime::Mime;
use reqwest::StatusCode;
use url::Url;

use super::{MAX_DOWNLOAD_BYTES, image};
use crate::tools::{Output, ToolError};

const PIECE_BYTES: usize = 24_000;
const ERROR_PIECE_BYTES: usize = 2_000;
/// The converter recurses, on a thread with a small stack.
const MAX_NESTING: usize = 200;
const MAX_PARSED_NESTING: usize = 1000;
/// Elements that are empty, or that the next of their kind ends.
const NEED_NO_END: &str = "a area base br col dd dt embed hr img input li link meta option p source td th tr track wbr";
const NOT_CONTENT: [&str; 7] = ["script", "style", "noscript", "template", "svg", "iframe", "canvas"];

pub(super) struct Page {
    pub url: Url,
    pub status: StatusCode,
    pub media_type: Option<Mime>,
    pub body: Vec<u8>,
    /// The server had more than the limit.
    pub cut: bool,
}

impl Page {
    pub fn show(&self, offset: usize) -> Result<Output, ToolError> {
        let kind = self.media_type.as_ref().map_or("data of no stated type", Mime::essence_str);
        let heading = format!("{} ({})", self.url, self.status);
        let summary = format!("{}, {} KB", self.status, self.body.len().div_ceil(1000));
        if let Some(image) = image::from_bytes(&self.body).filter(|_| self.status.is_success()) {
            return Ok(Output { images: vec![image], ..Output::new(heading, summary) });
        }
        let charset = self.media_type.as_ref().and_then(|media_type| media_type.get_param(mime::CHARSET));
        let encoding = charset.and_then(|name| Encoding::for_label(name.as_str().as_bytes())).unwrap_or(UTF_8);
        let (text, ..) = encoding.decode(&self.body);
        if text.contains('\0') || kind == "application/pdf" {
            return Err(ToolError::Failed(format!("{heading} is {kind}, not text, so it cannot be shown.")));
        }
        let text = match kind {
            "text/html" | "application/xhtml+xml" => markdown(&text)
                .map_err(|error| ToolError::Failed(format!("{heading} cannot be turned into text: {error}.")))?,
            _ => text.into_owned(),
        };
        if offset > 0 && offset >= text.len() {
            return Err(ToolError::Failed(format!("The text ends at offset {}.", text.len())));
        }

        let failed = !self.status.is_success();
        let start = text.floor_char_boundary(offset);
        let end = text.floor_char_boundary(start + if failed { ERROR_PIECE_BYTES } else { PIECE_BYTES });
        let mut content = format!("{heading}\n\n{}", &text[start..end]);
        if end < text.len() {
            content += &format!("\n\n[{end} of {} bytes. To read on, fetch again with offset {end}.]", text.len());
        } else if self.cut {
            content += &format!("\n\n[Cut here: only the first {} MiB are downloaded.]", MAX_DOWNLOAD_BYTES >> 20);
        }
        Ok(Output { failed, ..Output::new(content, summary) })
    }
}

pub(super) fn markdown(html: &str) -> io::Result<String> {
    let options = Options {
        bullet_list_marker: BulletListMarker::Dash,
        ul_bullet_spacing: 1,
        ol_number_spacing: 1,
        pad_table_cells: false,
        nesting_depth_limit: NestingDepthLimit::Omit(MAX_NESTING),
        ..Options::default()
    };
    // An inline picture is kilobytes of base64 that mean nothing to a reader.
    let picture = |handlers: &dyn Handlers, element: &Element| match element.node.attr("src") {
        Some(source) if source.starts_with("data:") => element.node.attr("alt").map(|alt| alt.to_owned().into()),
        _ => handlers.fallback(element),
    };
    let builder = HtmlToMarkdown::builder().options(options).skip_tags(NOT_CONTENT.to_vec());
    let shallow = shallow_start(html);
    let text = builder.add_handler(vec!["img"], picture).build().convert(shallow)?;
    Ok(if shallow.len() < html.len() { text + "\n\n[Cut here: the page nests too deeply.]" } else { text })
}

/// The HTML as far as the first element that lies too deep. Parsing takes time with the square of the depth.
fn shallow_start(html: &str) -> &str {
    let mut open: Vec<&str> = Vec::new();
    for (at, _) in html.match_indices('<') {
        let (closes, tag) = html[at + 1..].strip_prefix('/').map_or((false, &html[at + 1..]), |tag| (true, tag));
        let name = tag.split([' ', '\t', '\r', '\n', '/', '<', '>']).next().unwrap_or_default();
        let is = |other: &str| other.eq_ignore_ascii_case(name);
        let in_drawing = || open.iter().any(|outer| matches!(*outer, "svg" | "math"));
        if closes {
            open.truncate(open.iter().rposition(|outer| is(outer)).unwrap_or(open.len()));
        } else if open.len() == MAX_PARSED_NESTING {
            return &html[..at];
        } else if name.starts_with(|c: char| c.is_ascii_alphabetic())
            && !NEED_NO_END.split(' ').any(is)
            && !(tag.split(['<', '>']).next().is_some_and(|tag| tag.ends_with('/')) && in_drawing())
            && open.last().is_none_or(|outer| !matches!(*outer, "script" | "style"))
        {
            open.push(name);
        }
    }
    html
}
