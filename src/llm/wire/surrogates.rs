//! Mends JSON escapes for half a character, which servers that count in UTF-16 send when they cut an emoji in two.

use std::borrow::Cow;

/// The length of `\uXXXX`.
const ESCAPE: usize = 6;
const HIGH: std::ops::Range<u16> = 0xd800..0xdc00;
const LOW: std::ops::Range<u16> = 0xdc00..0xe000;

#[derive(Default)]
pub(in crate::llm) struct Surrogates {
    /// A first half that ended a string, and waits for the second in a later event.
    held: Option<u16>,
}

impl Surrogates {
    /// Joins the halves of a character that was cut between events. Any other lone half becomes U+FFFD.
    pub fn mend<'a>(&mut self, event: &'a str) -> Cow<'a, str> {
        let unit = |at: usize| u16::from_str_radix(event.get(at..at + ESCAPE)?.strip_prefix("\\u")?, 16).ok();
        let (mut mended, mut copied, mut next) = (String::new(), 0, 0);
        for at in memchr::memchr_iter(b'\\', event.as_bytes()) {
            if at < next {
                continue;
            }
            next = at + 2;
            let Some(half) = unit(at).filter(|unit| HIGH.contains(unit) || LOW.contains(unit)) else { continue };
            let end = at + ESCAPE;
            if HIGH.contains(&half) && unit(end).is_some_and(|unit| LOW.contains(&unit)) {
                next = end + ESCAPE;
                continue;
            }
            mended += &event[copied..at];
            copied = end;
            match self.held.take() {
                Some(first) if LOW.contains(&half) => mended += &String::from_utf16_lossy(&[first, half]),
                _ if HIGH.contains(&half) && event[end..].starts_with('"') => self.held = Some(half),
                _ => mended.push(char::REPLACEMENT_CHARACTER),
            }
        }
        if copied == 0 { event.into() } else { (mended + &event[copied..]).into() }
    }
}
