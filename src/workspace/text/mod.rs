//! Text as bytes: edits, diffs and merges that leave alone whatever they were not asked to change.

mod diff;
mod edit;
mod find;
mod merge;

use std::collections::HashSet;

use bstr::ByteSlice;
pub use diff::diff_bytes;
pub(super) use diff::note;
pub use edit::{EditError, MAX_EDIT_BYTES, replace_all, replace_unique};
pub use merge::merge_text;

pub const BOM: &[u8] = b"\xEF\xBB\xBF";
/// Comparing texts takes memory for each line, however short the lines are.
const MAX_COMPARED_LINES: usize = 1_000_000;

/// Git's test: a zero byte near the start.
pub fn is_binary(bytes: &[u8]) -> bool {
    bytes[..bytes.len().min(8000)].contains(&0)
}

/// A new version of a whole file, with the old one's CRLF line ends and byte order mark, which a model never sees.
/// Text that shares little with the old file, or differs in nothing else, is meant as it is written.
pub fn in_style_of(original: &[u8], content: &str) -> Vec<u8> {
    let body = without_bom(original);
    let crlf = line_end_at(body, 0) == b"\r\n" && !content.contains('\r');
    let bom = body.len() < original.len() && !content.as_bytes().starts_with(BOM);
    let is_revision = || {
        let new: HashSet<_> = content.as_bytes().lines().collect();
        let kept = body.lines().filter(|line| new.contains(line)).count();
        kept > 0 && kept * 2 >= body.lines().count() && !body.lines().eq(content.as_bytes().lines())
    };
    if !((crlf || bom) && is_revision()) {
        return content.into();
    }
    let text = if crlf { content.replace('\n', "\r\n") } else { content.to_owned() };
    [if bom { BOM } else { b"" }, text.as_bytes()].concat()
}

fn without_bom(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix(BOM).unwrap_or(bytes)
}

/// The line end in use at a position: that of its own line, or else of the line before.
pub(super) fn line_end_at(text: &[u8], position: usize) -> &'static [u8] {
    let end = text[position..].find_byte(b'\n').map(|at| position + at).or_else(|| text.rfind_byte(b'\n'));
    if end.is_some_and(|end| text[..end].ends_with(b"\r")) { b"\r\n" } else { b"\n" }
}

fn count_lines(text: &[u8]) -> usize {
    memchr::memchr_iter(b'\n', text).count()
}

fn indentation(line: &[u8]) -> &[u8] {
    &line[..line.iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count()]
}
