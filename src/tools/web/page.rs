//! Turns what a server sent into text for the model, which reads it piece by piece.

use encoding_rs::{Encoding, UTF_8};
use mime::Mime;
use reqwest::StatusCode;
use url::Url;

use super::{MAX_DOWNLOAD_BYTES, html::markdown, image};
use crate::{
    config::Body,
    protocol::Image,
    tools::{Output, ToolError},
};

const PIECE_BYTES: usize = 24_000;
const ERROR_PIECE_BYTES: usize = 2_000;

pub(super) struct Download {
    pub url: Url,
    pub status: StatusCode,
    pub media_type: Option<Mime>,
    pub body: Body,
}

pub(super) struct Page {
    heading: String,
    summary: String,
    text: String,
    image: Option<Image>,
    failed: bool,
    is_cut: bool,
}

impl Download {
    pub fn into_page(self) -> Result<Page, ToolError> {
        let (heading, failed) = (format!("{} ({})", self.url, self.status), !self.status.is_success());
        let image = image::from_bytes(&self.body.bytes).filter(|_| !failed);
        let text = if image.is_some() { Ok(String::new()) } else { self.text() };
        let text = text.map_err(|problem| ToolError::Failed(format!("{heading} {problem}.")))?;
        let summary = format!("{}, {} KB", self.status, self.body.bytes.len().div_ceil(1000));
        Ok(Page { heading, summary, text, image, failed, is_cut: self.body.is_cut })
    }

    fn text(&self) -> Result<String, String> {
        let kind = self.media_type.as_ref().map_or("data of no stated type", Mime::essence_str);
        let charset = self.media_type.as_ref().and_then(|media_type| media_type.get_param(mime::CHARSET));
        let encoding = charset.and_then(|name| Encoding::for_label(name.as_str().as_bytes())).unwrap_or(UTF_8);
        let (text, ..) = encoding.decode(&self.body.bytes);
        if text.contains('\0') || kind == "application/pdf" {
            return Err(format!("is {kind}, not text, so it cannot be shown"));
        }
        match kind {
            "text/html" | "application/xhtml+xml" => {
                markdown(&text).map_err(|error| format!("cannot be turned into text: {error}"))
            }
            _ => Ok(text.into_owned()),
        }
    }
}

impl Page {
    fn piece_bytes(&self) -> usize {
        if self.failed { ERROR_PIECE_BYTES } else { PIECE_BYTES }
    }

    pub fn has_several_pieces(&self) -> bool {
        self.text.len() > self.piece_bytes()
    }

    pub fn piece(&self, offset: usize) -> Result<Output, ToolError> {
        let Self { heading, summary, text, .. } = self;
        if let Some(image) = &self.image {
            return Ok(Output { images: vec![image.clone()], ..Output::new(heading, summary) });
        }
        if offset > 0 && offset >= text.len() {
            return Err(ToolError::Failed(format!("The text ends at offset {}.", text.len())));
        }
        let start = text.floor_char_boundary(offset);
        let end = text.floor_char_boundary(start + self.piece_bytes());
        let mut content = format!("{heading}\n\n{}", &text[start..end]);
        if end < text.len() {
            content += &format!("\n\n[{end} of {} bytes. To read on, repeat the call with offset {end}.]", text.len());
        } else if self.is_cut {
            content += &format!("\n\n[Cut here: only the first {} MiB are downloaded.]", MAX_DOWNLOAD_BYTES >> 20);
        }
        Ok(Output { failed: self.failed, ..Output::new(content, summary) })
    }
}
