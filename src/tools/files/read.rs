//! `read_file`: a window of a text file, an image or a notebook, in bounded memory.

use std::{
    io::{self, BufRead, BufReader, Read, Seek},
    sync::Arc,
};

use bstr::ByteSlice;
use serde::Deserialize;
use serde_json::Value;

use super::{MAX_OUTPUT_BYTES, Scene, blocking, notebook, stop_if_interrupted, target::Target};
use crate::{
    protocol::text::count,
    tools::{Call, Output, Prepared, ToolError, parse_arguments, web::image},
    workspace::{BOM, MAX_EDIT_BYTES, is_binary, open_regular},
};

const DEFAULT_LINES: usize = 2000;
/// Of a longer line, this much of the start and of the end is shown.
const LINE_EDGE: usize = 2000;

#[derive(Deserialize)]
struct Arguments {
    path: String,
    offset: Option<usize>,
    limit: Option<usize>,
}

pub(super) fn prepare(arguments: &Value, scene: &Arc<Scene>) -> Result<Prepared, ToolError> {
    let Arguments { path, offset, limit } = parse_arguments(arguments)?;
    let target = Target::new(&path, scene)?;
    let window =
        Window { first: offset.unwrap_or(1).max(1), limit: limit.filter(|limit| *limit > 0).unwrap_or(DEFAULT_LINES) };
    Ok(blocking(format!("read {}", target.shown), target.read(), move |call| {
        target.confirm()?;
        let output = read(&target, &window, call);
        stop_if_interrupted(call)?;
        output.map_err(|error| target.io_error(error))
    }))
}

fn read(target: &Target, window: &Window, call: &Call) -> io::Result<Output> {
    let (mut file, metadata) = open_regular(&target.path)?;
    let size = metadata.len();
    // The hash comes first: if the file changes while it is read, an edit is refused rather than let through.
    if size <= MAX_EDIT_BYTES {
        call.host.seen().record(&target.path, blake3::Hasher::new().update_reader(&file)?.finalize());
        file.rewind()?;
    }
    let mut reader = BufReader::with_capacity(64 << 10, file);
    let start = reader.fill_buf()?;
    if let Some(media_type) = image::media_type(start) {
        let limit = image::MAX_BYTES as u64;
        let image = image::checked(&rest_of(reader, size.min(limit + 1))?).map_err(io::Error::other)?;
        let images = vec![image];
        return Ok(Output { images, ..Output::new(format!("{} ({media_type}, {size} bytes)", target.shown), "image") });
    }
    if is_binary(start) {
        return Err(io::Error::other(format!(
            "it is binary, or text in UTF-16 ({size} bytes). Use a command that knows its format"
        )));
    }
    if start.starts_with(BOM) {
        reader.consume(BOM.len());
    }
    if size <= MAX_EDIT_BYTES && target.path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("ipynb")) {
        let bytes = rest_of(reader, size)?;
        // A broken notebook is shown as it is, so that it can be mended.
        let text = notebook::render(&bytes).map_or(bytes, String::into_bytes);
        return window.show(&*text, true, call);
    }
    window.show(reader, size <= MAX_EDIT_BYTES, call)
}

fn rest_of(reader: impl Read, size: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(size as usize);
    reader.take(size).read_to_end(&mut bytes).map(|_| bytes)
}

struct Window {
    first: usize,
    limit: usize,
}

impl Window {
    fn show(&self, mut reader: impl BufRead, counts_rest: bool, call: &Call) -> io::Result<Output> {
        let skipped = skip_lines(&mut reader, self.first - 1, call)?;
        let (mut text, mut shown) = (String::new(), 0);
        while shown < self.limit
            && text.len() < MAX_OUTPUT_BYTES - 3 * LINE_EDGE
            && push_line(&mut reader, &mut text, call)?
        {
            shown += 1;
        }
        let last = skipped + shown;
        if shown == 0 {
            return match skipped {
                0 => Ok(Output::new("[The file is empty.]", "empty")),
                _ => Err(io::Error::other(format!("the offset is past its end: it has {}", count(skipped, "line")))),
            };
        }
        let has_more = !reader.fill_buf()?.is_empty();
        if !has_more && skipped == 0 {
            return Ok(Output::new(text, count(shown, "line")));
        }
        let total = if counts_rest {
            format!(" of {}", last + skip_lines(&mut reader, usize::MAX, call)?)
        } else {
            String::new()
        };
        let summary = format!("lines {}-{last}{total}", self.first);
        if has_more {
            text += &format!("[Showing {summary}. Use offset {} for more.]", last + 1);
        }
        Ok(Output::new(text, summary))
    }
}

/// Passes over at most `wanted` lines, and says how many there were.
fn skip_lines(reader: &mut impl BufRead, wanted: usize, call: &Call) -> io::Result<usize> {
    let (mut skipped, mut inside_line) = (0, false);
    while skipped < wanted && !call.host.cancellation().is_cancelled() {
        let block = reader.fill_buf()?;
        if block.is_empty() {
            return Ok(skipped + usize::from(inside_line));
        }
        let ends = || memchr::memchr_iter(b'\n', block);
        let here = ends().count();
        let used =
            if here < wanted - skipped { block.len() } else { ends().nth(wanted - skipped - 1).map_or(0, |at| at + 1) };
        (skipped, inside_line) = (wanted.min(skipped + here), !block.ends_with(b"\n"));
        reader.consume(used);
    }
    Ok(skipped)
}

/// Adds the next line with a plain line end, or both ends of it if it is long. False at the end of the file.
fn push_line(reader: &mut impl BufRead, text: &mut String, call: &Call) -> io::Result<bool> {
    let (mut line, mut left_out) = (Vec::new(), 0);
    while !line.ends_with(b"\n") && reader.take(64 << 10).read_until(b'\n', &mut line)? > 0 {
        if line.len() > 2 * LINE_EDGE {
            left_out += line.drain(LINE_EDGE..line.len() - LINE_EDGE).len();
        }
        if call.host.cancellation().is_cancelled() {
            return Ok(false);
        }
    }
    let Some(content) = ByteSlice::lines(&line[..]).next() else { return Ok(false) };
    match content.split_at_checked(LINE_EDGE).filter(|_| left_out > 0) {
        Some((head, tail)) => {
            *text += &format!("{}[… {left_out} bytes of this line left out …]{}", head.as_bstr(), tail.as_bstr())
        }
        None => *text += &content.to_str_lossy(),
    }
    if line.ends_with(b"\n") {
        text.push('\n');
    }
    Ok(true)
}
