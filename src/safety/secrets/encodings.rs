//! Finds secret values that a program has printed encoded: as base64, in hex, in a dump, or with escapes.
//!
//! The text is reduced to two views, and each is searched for all values at once. The *spelt* view has escapes undone.
//! The *coded* view keeps only its letters and digits, in one case, so that neither the alphabet of base64 nor line
//! breaks and separators matter.

use std::ops::Range;

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};
use base64::{Engine, prelude::BASE64_STANDARD_NO_PAD};

use super::values::{MIN_LENGTH, Secret, marker};

/// Bounds the automata. The shortest values come first.
const MAX_VALUE_BYTES: usize = 64 << 10;

/// Gives each byte of a view, with the part of the text that it stands for.
type Sink<'a> = &'a mut dyn FnMut(u8, Range<usize>);

pub struct Encodings([Search; 2]);

struct Search {
    view: fn(&str, Sink<'_>),
    automaton: Option<AhoCorasick>,
    /// For each pattern, the index of its secret.
    secrets: Vec<usize>,
}

impl Encodings {
    /// `secrets` has the longest first.
    pub fn new(secrets: &[Secret]) -> Self {
        let (mut as_spelt, mut as_coded, mut total) = (Vec::new(), Vec::new(), 0);
        for (index, secret) in secrets.iter().enumerate().rev() {
            let text = format!("{}{}", secret.after, secret.value);
            total += text.len();
            if total > MAX_VALUE_BYTES {
                break;
            }
            // A program may have undone the escapes that the file has.
            as_spelt.extend([text.bytes().map(plus_for_space).collect(), seen(spelt, &text)].map(|it| (index, it)));
            as_coded.extend(codes(text.as_bytes()).iter().map(|code| (index, seen(coded, code))));
        }
        Self([Search::new(spelt, as_spelt), Search::new(coded, as_coded)])
    }

    /// None if the text holds none of the secrets that `is_hidden` picks.
    pub fn mask(&self, text: &str, secrets: &[Secret], is_hidden: impl Fn(&Secret) -> bool) -> Option<String> {
        let found = self.0.iter().flat_map(|search| search.find(text));
        let mut found: Vec<_> = found.filter(|(_, index)| is_hidden(&secrets[*index])).collect();
        found.first()?;
        found.sort_unstable_by_key(|(span, _)| span.start);
        let (mut masked, mut done) = (String::new(), 0);
        for (span, index) in found {
            masked += text.get(done..text.floor_char_boundary(span.start)).unwrap_or_default();
            if span.end > done {
                masked += &marker(&secrets[index].name);
                done = text.ceil_char_boundary(span.end);
            }
        }
        Some(masked + &text[done..])
    }
}

impl Search {
    fn new(view: fn(&str, Sink<'_>), mut patterns: Vec<(usize, Vec<u8>)>) -> Self {
        patterns.retain(|(_, pattern)| pattern.len() >= MIN_LENGTH);
        patterns.dedup();
        let (secrets, patterns): (_, Vec<_>) = patterns.into_iter().unzip();
        let mut builder = AhoCorasick::builder();
        builder.match_kind(MatchKind::LeftmostLongest).kind(Some(AhoCorasickKind::ContiguousNFA));
        Self { view, automaton: builder.build(&patterns).ok().filter(|_| !patterns.is_empty()), secrets }
    }

    /// Where values are in the text, and whose they are.
    fn find(&self, text: &str) -> Vec<(Range<usize>, usize)> {
        let Some(automaton) = &self.automaton else { return Vec::new() };
        let hits: Vec<_> = automaton.find_iter(&seen(self.view, text)).collect();
        let (mut found, mut at, mut start) = (Vec::new(), 0, 0);
        if !hits.is_empty() {
            (self.view)(text, &mut |_, span| {
                if let Some(hit) = hits.get(found.len()) {
                    if at == hit.start() {
                        start = span.start;
                    }
                    if at + 1 == hit.end() {
                        found.push((start..span.end, self.secrets[hit.pattern().as_usize()]));
                    }
                }
                at += 1;
            });
        }
        found
    }
}

fn seen(view: fn(&str, Sink<'_>), text: &str) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(text.len());
    view(text, &mut |byte, _| bytes.push(byte));
    bytes
}

/// What a value looks like in base64 and in hex, wherever in the encoded data it starts.
fn codes(value: &[u8]) -> Vec<String> {
    let hex = |bytes: Vec<u8>| bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>();
    let base64 = (0..3).map(|before| {
        // The characters at both ends also depend on the value's neighbours.
        let code = BASE64_STANDARD_NO_PAD.encode([&[0; 2][..before], value].concat());
        code.get((before * 8).div_ceil(6)..(before + value.len()) * 8 / 6).unwrap_or_default().to_owned()
    });
    // `hexdump` and `od -x` print words of two bytes, the second byte first.
    let swapped = (0..2).map(|before| value[before.min(value.len())..].chunks_exact(2).flat_map(|it| [it[1], it[0]]));
    base64.chain(swapped.map(|bytes| hex(bytes.collect()))).chain([hex(value.to_vec())]).collect()
}

fn spelt(text: &str, sink: Sink<'_>) {
    decode(text, &mut |byte, span| sink(plus_for_space(byte), span));
}

fn coded(text: &str, sink: Sink<'_>) {
    decode(text, &mut |byte, span| {
        if byte.is_ascii_alphanumeric() {
            sink(byte.to_ascii_lowercase(), span);
        }
    });
}

/// A form's fields have `+` for a space.
fn plus_for_space(byte: u8) -> u8 {
    if byte == b' ' { b'+' } else { byte }
}

/// The text with escapes undone, and of a dump only its data. That stands for its whole line, since a dump shows the
/// same bytes again as text.
fn decode(text: &str, sink: &mut impl FnMut(u8, Range<usize>)) {
    let mut start = 0;
    for line in text.split_inclusive('\n') {
        if let Some(data) = dumped(line) {
            let whole = start..start + line.trim_end().len();
            data.bytes().filter(|byte| !byte.is_ascii_whitespace()).for_each(|byte| sink(byte, whole.clone()));
        } else {
            let mut at = 0;
            while let Some(&byte) = line.as_bytes().get(at) {
                let escape = if matches!(byte, b'%' | b'\\' | b' ') { unescape(&line[at..]) } else { None };
                let span = |length| start + at..start + at + length;
                match escape {
                    Some((Unit::Letter(letter), length)) => {
                        letter.encode_utf8(&mut [0; 4]).bytes().for_each(|byte| sink(byte, span(length)));
                    }
                    Some((Unit::Byte(byte), length)) => sink(byte, span(length)),
                    None => sink(byte, span(1)),
                }
                at += escape.map_or(1, |(_, length)| length);
            }
        }
        start += line.len();
    }
}

#[derive(Clone, Copy)]
enum Unit {
    Byte(u8),
    Letter(char),
}

/// The escape that the text starts with, and its length.
fn unescape(text: &str) -> Option<(Unit, usize)> {
    let number = |digits: Range<usize>| u32::from_str_radix(text.get(digits).filter(|it| is_hex(it))?, 16).ok();
    Some(match text.as_bytes() {
        [b'%', ..] => (Unit::Byte(number(1..3)? as u8), 3),
        // A list of bytes, as `xxd -i` prints it.
        [b' ', b'0', b'x', ..] => (Unit::Byte(b' '), 3),
        [b'\\', b'x', ..] => (Unit::Byte(number(2..4)? as u8), 4),
        [b'\\', b'u', ..] => (Unit::Letter(char::from_u32(number(2..6)?)?), 6),
        [b'\\', b'n', ..] => (Unit::Byte(b'\n'), 2),
        [b'\\', b'r', ..] => (Unit::Byte(b'\r'), 2),
        [b'\\', b't', ..] => (Unit::Byte(b'\t'), 2),
        [b'\\', other, ..] if other.is_ascii_punctuation() || *other == b' ' => (Unit::Byte(*other), 2),
        _ => return None,
    })
}

/// The data in a line of `xxd`, `hexdump` or `od`: what lies between its offset and its column of text.
fn dumped(line: &str) -> Option<&str> {
    // `od -c` gives each character four columns, and `-An` leaves the offset out.
    let is_cell =
        |cell: &[u8]| matches!(cell, [b' ', b' ', b' ' | b'\\', _] | [b' ', b'0'..=b'3', b'0'..=b'7', b'0'..=b'7']);
    if line.starts_with(' ') && line.trim_end_matches('\n').as_bytes().chunks(4).all(is_cell) {
        return Some(line);
    }
    let digits = line.bytes().take(9).take_while(u8::is_ascii_hexdigit).count();
    let rest = line.get(digits..).filter(|_| (6..=8).contains(&digits))?;
    if rest.starts_with("   ") || rest.starts_with("  \\") {
        return Some(rest);
    }
    let data = match rest.strip_prefix(": ") {
        Some(xxd) => xxd.split("  ").next()?,
        None => rest.strip_prefix(' ')?.split(['|', '>']).next()?,
    };
    data.split_whitespace().all(is_hex).then_some(data)
}

fn is_hex(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_hexdigit())
}
