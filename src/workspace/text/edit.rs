//! Replaces matches by splicing into the original bytes.

use std::ops::Range;

use bstr::ByteSlice;
use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::{
    find::{Matches, Tolerance, all, the_only},
    indentation, line_end_at, without_bom,
};

/// An edit holds the file in memory twice.
pub const MAX_EDIT_BYTES: u64 = 64 << 20;

/// The text goes to the model, so it says what to do instead.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum EditError {
    #[error("`old` is empty. Give the text to replace; to insert, repeat a neighbouring line in `old` and `new`.")]
    Empty,
    #[error("`old` and `new` are the same, so there is nothing to change.")]
    Unchanged,
    #[error("`old` was not found; it must be copied exactly. {hint}")]
    NotFound { hint: String },
    #[error("`old` matches more than once (lines {lines}). Include more of the text around it, so that it is unique.")]
    Ambiguous { lines: String },
    #[error(
        "\u{FFFD} stands for bytes that are not UTF-8, and `new` has a different number of them. Edit around them."
    )]
    LostBytes,
    #[error("The result would be larger than {} MiB. Use a command.", MAX_EDIT_BYTES >> 20)]
    TooLarge,
}

/// The file with the one match of `old` replaced. Lines that `new` repeats keep their bytes; the others take the
/// file's line ends and indentation.
pub fn replace_unique(original: &[u8], old: &str, new: &str) -> Result<Vec<u8>, EditError> {
    replace(original, old, new, the_only)
}

/// Like `replace_unique`, for every match.
pub fn replace_all(original: &[u8], old: &str, new: &str) -> Result<Vec<u8>, EditError> {
    replace(original, old, new, all)
}

fn replace<'a>(
    original: &'a [u8],
    old: &'a str,
    new: &'a str,
    find: fn(&'a [u8], &'a str) -> Result<Matches<'a>, EditError>,
) -> Result<Vec<u8>, EditError> {
    let text = without_bom(original);
    let mark = &original[..original.len() - text.len()];
    let [old, new] = [old, new].map(|side| if mark.is_empty() { side } else { side.trim_start_matches('\u{FEFF}') });
    if old == new {
        return Err(EditError::Unchanged);
    }
    if old.is_empty() {
        return if text.is_empty() { Ok([mark, new.as_bytes()].concat()) } else { Err(EditError::Empty) };
    }
    let Matches { tolerance, places } = find(text, old)?;
    // Whoever spells out line ends means them, and within one line there is nothing to adapt.
    let is_literal =
        tolerance == Tolerance::Exact && (old.contains('\r') || !(old.contains('\n') || new.contains('\n')));
    let mut result = Vec::with_capacity(original.len() + new.len());
    result.extend_from_slice(mark);
    let (mut copied, mut next_line, mut line_end) = (0, 0, &b""[..]);
    let may_be_cut = !is_literal && shows_only_one_depth(old);
    for mut place in places {
        // Such a match is a whole line at another depth, and new lines must move by as much.
        let cut = if may_be_cut { indentation_before(text, copied..place.start) } else { 0 };
        let cut = if cut > 0 && is_at_depth(new, cut + indentation(old.as_bytes()).len()) { 0 } else { cut };
        let tolerance = if cut > 0 { Tolerance::Indentation } else { tolerance };
        place.start -= cut;
        result.extend_from_slice(&text[copied..place.start]);
        copied = place.end;
        if is_literal {
            result.extend_from_slice(new.as_bytes());
        } else {
            // Once for each line, since one long line may hold all the matches.
            if place.start >= next_line {
                line_end = line_end_at(text, place.start);
                next_line = text[place.start..].find_byte(b'\n').map_or(text.len(), |at| place.start + at + 1);
            }
            result.extend(rewrite(&text[place], old, new, tolerance, line_end)?);
        }
        if (result.len() + text.len() - copied) as u64 > MAX_EDIT_BYTES {
            return Err(EditError::TooLarge);
        }
    }
    result.extend_from_slice(&text[copied..]);
    Ok(result)
}

/// Whether it is one indented line. Further lines that match would prove the depth right, and one space is a stray.
fn shows_only_one_depth(old: &str) -> bool {
    let (first, rest) = old.split_once('\n').unwrap_or((old, ""));
    !matches!(indentation(first.as_bytes()), b"" | b" ") && !first.trim().is_empty() && rest.trim().is_empty()
}

/// Whether the lines after the first are already indented for this depth, and not as the inside of a block.
fn is_at_depth(new: &str, depth: usize) -> bool {
    let (first, rest) = new.split_once('\n').unwrap_or((new, ""));
    let mut later = rest.lines().filter(|line| !line.trim().is_empty()).peekable();
    later.peek().is_some()
        && !first.trim_end().ends_with([':', '{', '(', '['])
        && later.all(|line| indentation(line.as_bytes()).len() >= depth)
}

/// How many blanks lie at the end of `range`, if they start a line.
fn indentation_before(text: &[u8], range: Range<usize>) -> usize {
    let blanks = text[range.clone()].iter().rev().take_while(|byte| matches!(byte, b' ' | b'\t')).count();
    if matches!(text[..range.end - blanks].last(), None | Some(b'\n')) { blanks } else { 0 }
}

struct Line<'a> {
    text: &'a [u8],
    end: &'a [u8],
}

/// As many lines as there are line ends, and one more.
fn split(text: &[u8]) -> Vec<Line<'_>> {
    let mut lines: Vec<_> = text
        .lines_with_terminator()
        .map(|line| {
            let (text, end) = line.split_at(line.lines().next().map_or(0, <[u8]>::len));
            Line { text, end }
        })
        .collect();
    if lines.last().is_none_or(|last| !last.end.is_empty()) {
        lines.push(Line { text: b"", end: b"" });
    }
    lines
}

/// What `matched`, which has a line for each line of `old`, becomes.
fn rewrite(matched: &[u8], old: &str, new: &str, tolerance: Tolerance, line_end: &[u8]) -> Result<Vec<u8>, EditError> {
    let actual = split(matched);
    let [old, new] = [old, new].map(|side| split(side.as_bytes()).iter().map(|line| line.text).collect::<Vec<_>>());
    let indents = (tolerance == Tolerance::Indentation).then(|| Indents::new(&old, &actual));
    let mut result = Vec::with_capacity(matched.len());
    for operation in capture_diff_slices(Algorithm::Myers, &old, &new) {
        let (tag, from, to) = operation.as_tag_tuple();
        let mut piece = Vec::new();
        for (step, index) in to.enumerate() {
            let counterpart = from.clone().nth(step).map(|at| &actual[at]);
            match (counterpart, &indents) {
                (Some(line), _) if tag == DiffTag::Equal => piece.extend(line.text),
                (_, Some(indents)) => piece.extend(indents.apply(new[index], from.start + step.min(from.len()))),
                _ => piece.extend(new[index]),
            }
            if index + 1 < new.len() {
                piece.extend(counterpart.map(|line| line.end).filter(|end| !end.is_empty()).unwrap_or(line_end));
            }
        }
        result.extend(if tag == DiffTag::Equal { piece } else { restore_bytes(piece, &actual[from])? });
    }
    Ok(result)
}

/// Puts the bytes that the model saw as U+FFFD back where it repeated that character.
fn restore_bytes(piece: Vec<u8>, replaced: &[Line]) -> Result<Vec<u8>, EditError> {
    let chunks = replaced.iter().flat_map(|line| <[u8]>::utf8_chunks(line.text));
    let originals: Vec<_> = chunks.map(|chunk| chunk.invalid()).filter(|bytes| !bytes.is_empty()).collect();
    let parts: Vec<_> = piece.split_str("\u{FFFD}").collect();
    if originals.is_empty() || parts.len() == 1 {
        return Ok(piece);
    }
    if parts.len() != originals.len() + 1 {
        return Err(EditError::LostBytes);
    }
    Ok(parts
        .iter()
        .zip(originals.into_iter().chain([&b""[..]]))
        .flat_map(|(part, bytes)| [*part, bytes].concat())
        .collect())
}

/// How the old text's indentation corresponds to the file's.
struct Indents<'a> {
    /// For each line that is not blank: its index, its indentation as given, and as it is in the file.
    pairs: Vec<(usize, &'a [u8], &'a [u8])>,
}

impl<'a> Indents<'a> {
    fn new(old: &[&'a [u8]], actual: &[Line<'a>]) -> Self {
        let lines = old.iter().zip(actual).enumerate().filter(|(_, (given, _))| !given.trim_ascii().is_empty());
        Self { pairs: lines.map(|(at, (given, real))| (at, indentation(given), indentation(real.text))).collect() }
    }

    /// Indents a new line as the file does the nearest old line of that depth, or of the depth closest to it.
    fn apply(&self, line: &[u8], near: usize) -> Vec<u8> {
        let own = indentation(line);
        let closest =
            self.pairs.iter().min_by_key(|(at, given, _)| (given.len().abs_diff(own.len()), at.abs_diff(near)));
        let Some((_, given, real)) = closest.filter(|_| own.len() < line.len()) else { return line.into() };
        let (given_step, real_step) = self.steps();
        let distance = given.len().abs_diff(own.len()) * real_step / given_step;
        let mut result = real.to_vec();
        if own.len() < given.len() {
            result.truncate(real.len().saturating_sub(distance));
        } else {
            let filler = self.pairs.iter().find_map(|(_, _, real)| real.first()).or(own.first());
            result.extend(std::iter::repeat_n(filler.copied().unwrap_or(b' '), distance));
        }
        result.extend(&line[own.len()..]);
        result
    }

    /// How many characters of the given indentation stand for how many of the file's, such as four for one tab.
    fn steps(&self) -> (usize, usize) {
        let widths = || self.pairs.iter().map(|(_, given, real)| (given.len(), real.len()));
        match (widths().min(), widths().max()) {
            (Some(low), Some(high)) if high.0 > low.0 && high.1 > low.1 => (high.0 - low.0, high.1 - low.1),
            _ => {
                let unlike = |(_, given, real): &&(usize, &[u8], &[u8])| {
                    given.first().zip(real.first()).is_some_and(|(given, real)| given != real)
                };
                self.pairs.iter().find(unlike).map_or((1, 1), |(_, given, real)| (given.len(), real.len()))
            }
        }
    }
}
