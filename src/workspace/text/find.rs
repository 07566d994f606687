//! Finds the places in a file that an edit's old text means.

use std::{collections::HashMap, ops::Range};

use bstr::ByteSlice;
use regex::bytes::RegexBuilder;

use super::{EditError, MAX_COMPARED_LINES, count_lines};

/// For the compiled text, and for its states: with too few, a search of repetitive text costs the product of both sizes.
const MAX_REGEX_BYTES: usize = 64 << 20;
/// U+FFFD itself, a sequence that is cut short, or a stray byte.
const SHOWN_AS_REPLACEMENT: &str = r"(?-u:\xEF\xBF\xBD|[\xF0-\xF4][\x80-\xBF]{2}|[\xE0-\xF4][\x80-\xBF]|[\x80-\xFF])";
const MAX_LISTED: usize = 5;
const MAX_SHOWN_LINES: usize = 14;
const MAX_SHOWN_BYTES: usize = 200;

/// How much a match may differ from the old text. The first level that matches at all decides.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Tolerance {
    Exact,
    /// CRLF for LF and the reverse, and bytes that are not UTF-8 for the U+FFFD that they were shown as.
    Spelling,
    /// Whole lines, whatever their indentation and trailing blanks.
    Indentation,
}

pub(super) struct Matches<'a> {
    pub tolerance: Tolerance,
    /// In order, and none overlaps another.
    pub places: Box<dyn Iterator<Item = Range<usize>> + 'a>,
}

/// Gives the first match at or after a position.
type Search<'a> = Box<dyn Fn(usize) -> Option<Range<usize>> + 'a>;

pub(super) fn the_only<'a>(text: &'a [u8], old: &'a str) -> Result<Matches<'a>, EditError> {
    for tolerance in [Tolerance::Exact, Tolerance::Spelling, Tolerance::Indentation] {
        let Some(next) = search(text, old, tolerance) else { break };
        if let Some(mut place) = unique(text, next)? {
            // A match that starts at a line end takes all of it.
            if tolerance == Tolerance::Exact && old.starts_with('\n') && text[..place.start].ends_with(b"\r") {
                place.start -= 1;
            }
            return Ok(Matches { tolerance, places: Box::new(std::iter::once(place)) });
        }
    }
    Err(EditError::NotFound { hint: nearest(text, old) })
}

pub(super) fn all<'a>(text: &'a [u8], old: &'a str) -> Result<Matches<'a>, EditError> {
    let levels: &[Tolerance] = if old.contains('\u{FFFD}') {
        // Taken loosely, it would match every letter that is not ASCII.
        &[Tolerance::Exact]
    } else if old.contains('\n') && !old.contains('\r') {
        // In a file with mixed line ends, the exact matches are only some of those that the model sees.
        &[Tolerance::Spelling, Tolerance::Exact, Tolerance::Indentation]
    } else {
        &[Tolerance::Exact, Tolerance::Spelling, Tolerance::Indentation]
    };
    for &tolerance in levels {
        let Some(next) = search(text, old, tolerance) else { continue };
        if let first @ Some(_) = next(0) {
            let places = Box::new(std::iter::successors(first, move |last| next(last.end)));
            return Ok(Matches { tolerance, places });
        }
    }
    Err(EditError::NotFound { hint: nearest(text, old) })
}

fn search<'a>(text: &'a [u8], old: &'a str, tolerance: Tolerance) -> Option<Search<'a>> {
    if tolerance == Tolerance::Exact {
        let exact = memchr::memmem::Finder::new(old);
        return Some(Box::new(move |from| exact.find(&text[from..]).map(|at| from + at..from + at + old.len())));
    }
    if tolerance == Tolerance::Indentation && old.trim().is_empty() {
        return None;
    }
    // Only text of hundreds of kilobytes fails to compile, and that is no match.
    let regex = RegexBuilder::new(&pattern(old, tolerance))
        .size_limit(MAX_REGEX_BYTES)
        .dfa_size_limit(MAX_REGEX_BYTES)
        .build()
        .ok()?;
    let next = move |from: usize| {
        let inside_line_end = from > 0 && text[from - 1..].starts_with(b"\r\n");
        regex.find_at(text, from + usize::from(inside_line_end)).map(|found| found.range()).filter(|it| !it.is_empty())
    };
    Some(Box::new(move |from| {
        std::iter::successors(next(from), |last| next(last.start + 1))
            .find(|found| !is_inside_character(text, found.start) && !is_inside_character(text, found.end))
    }))
}

/// A sequence that is cut short counts as a character too, since it is shown as one.
fn is_inside_character(text: &[u8], at: usize) -> bool {
    (at.saturating_sub(3)..at).any(|start| start + bstr::decode_utf8(&text[start..]).1 > at)
}

fn pattern(old: &str, tolerance: Tolerance) -> String {
    let literal = |line: &str| regex::escape(line).replace('\u{FFFD}', SHOWN_AS_REPLACEMENT);
    let lines = old.split('\n').map(|line| line.strip_suffix('\r').unwrap_or(line));
    if tolerance != Tolerance::Indentation {
        return lines.map(literal).collect::<Vec<_>>().join(r"\r?\n");
    }
    let mut parts: Vec<_> =
        lines.map(|line| format!(r"[ \t]*{}[ \t]*", literal(line.trim_matches([' ', '\t'])))).collect();
    // A line end at either edge of the old text does not claim the line beyond it.
    let (opens, closes) = (old.starts_with(['\r', '\n']), old.ends_with('\n'));
    for (edge, index) in [(opens, 0), (closes, parts.len() - 1)] {
        if edge {
            parts[index].clear();
        }
    }
    format!("(?mR){}{}{}", if opens { "" } else { "^" }, parts.join(r"\r?\n"), if closes { "" } else { "$" })
}

/// The only match, if there is any. Matches that overlap count as several.
fn unique(text: &[u8], next: impl Fn(usize) -> Option<Range<usize>>) -> Result<Option<Range<usize>>, EditError> {
    let mut found: Vec<_> = std::iter::successors(next(0), |last| next(last.start + 1)).take(MAX_LISTED + 1).collect();
    if found.len() < 2 {
        return Ok(found.pop());
    }
    let mut lines: Vec<_> = found.iter().map(|at| (count_lines(&text[..at.start]) + 1).to_string()).collect();
    if lines.len() > MAX_LISTED {
        lines[MAX_LISTED] = "and more".into();
    }
    Err(EditError::Ambiguous { lines: lines.join(", ") })
}

/// The part of the file that most resembles the old text, so that the model can mend its call without a read.
fn nearest(text: &[u8], old: &str) -> String {
    let wanted: Vec<_> = old.lines().map(str::trim).collect();
    let Some(start) = by_equal_lines(text, &wanted).or_else(|| by_similar_line(text, &wanted)) else {
        return "Nothing in it is similar.".into();
    };
    let lines = || text.lines().enumerate().skip(start);
    let differing = lines().zip(&wanted).position(|((_, line), wanted)| line.trim_ascii() != wanted.as_bytes());
    let skipped = differing.unwrap_or(0).saturating_sub(MAX_SHOWN_LINES / 2);
    let shown = lines().take(wanted.len() + 1).skip(skipped).take(MAX_SHOWN_LINES);
    let shown: Vec<_> = shown.map(|(_, line)| line[..line.len().min(MAX_SHOWN_BYTES)].to_str_lossy()).collect();
    format!("The closest text starts at line {}:\n{}", start + skipped + 1, shown.join("\n"))
}

/// Each line of the file that the old text has too votes for the start that it implies; longer lines weigh more.
fn by_equal_lines(text: &[u8], wanted: &[&str]) -> Option<usize> {
    let offsets: HashMap<_, _> =
        wanted.iter().enumerate().filter(|(_, line)| line.len() > 3).map(|(at, line)| (line.as_bytes(), at)).collect();
    let mut votes = HashMap::<usize, usize>::new();
    for (index, line) in text.lines().take(MAX_COMPARED_LINES).map(<[u8]>::trim_ascii).enumerate() {
        if let Some(offset) = offsets.get(line) {
            *votes.entry(index.saturating_sub(*offset)).or_default() += line.len();
        }
    }
    votes.into_iter().max_by_key(|&(start, weight)| (weight, std::cmp::Reverse(start))).map(|(start, _)| start)
}

fn by_similar_line(text: &[u8], wanted: &[&str]) -> Option<usize> {
    const MAX_SCORED: usize = 20_000;
    const LEAST_SIMILARITY: f64 = 0.4;
    let (offset, longest) = wanted.iter().enumerate().max_by_key(|(_, line)| line.len())?;
    let longest = &longest[..longest.floor_char_boundary(MAX_SHOWN_BYTES)];
    let score = |line: &[u8]| strsim::sorensen_dice(longest, &line[..line.len().min(MAX_SHOWN_BYTES)].to_str_lossy());
    let scored = text.lines().take(MAX_SCORED).map(score).enumerate();
    let (index, best) = scored.reduce(|best, next| if next.1 > best.1 { next } else { best })?;
    (best > LEAST_SIMILARITY).then(|| index.saturating_sub(offset))
}
