//! Reads the paths in a `Files` value, whether all, some or none of them are in backticks.

use super::{
    fields::Read,
    inline::{plain, split_at_spans, without_asides},
    vocabulary,
};

pub const SEPARATORS: [char; 4] = [',', ';', '、', '，'];

/// Said in place of a list, and not the name of a folder.
const VAGUE: [&str; 8] = ["all", "any", "various", "several", "multiple", "many", "unknown", "tbd"];

pub fn read(value: &str) -> (Vec<String>, Read) {
    let value = if value.contains("](") { plain(value) } else { value.into() };
    let (spans, gaps) = split_at_spans(&value);
    // Each span becomes one word, its number in backticks, so that nothing in it is taken for punctuation.
    let mut masked = gaps[0].to_owned();
    masked.extend(gaps[1..].iter().enumerate().map(|(index, gap)| format!(" `{index}` {gap}")));
    let span_at =
        |token: &str| token.strip_prefix('`')?.strip_suffix('`')?.parse().ok().filter(|&at: &usize| at < spans.len());
    let bare = without_asides(&masked);
    let parts: Vec<Vec<&str>> =
        split(&bare).map(|part| tokens(part, !spans.is_empty())).filter(|part| !part.is_empty()).collect();
    let only_paths = |part: &[&str]| part.iter().all(|token| span_at(token).is_some() || looks_like_path(token));
    // In a plain list every entry counts. In prose only what looks like a path does.
    let is_list = parts.iter().all(|part| part.len() == 1 || only_paths(part) || is_spaced_name(part));

    // Double backticks are how a name with a comma in it is written.
    let is_literal = value.contains("``");
    let mut found = Vec::new();
    let mut unread: Vec<Option<&String>> = spans.iter().map(Some).collect();
    for part in &parts {
        if is_spaced_name(part) {
            found.push(part.join(" "));
            continue;
        }
        let takes_bare = spans.is_empty() || only_paths(part);
        for &token in part {
            let is_filler = [vocabulary::NOTHING, vocabulary::PROSE].iter().any(|words| words.has(token));
            let is_entry = is_list && (parts.len() > 1 || !is_filler && !VAGUE.contains(&&*token.to_lowercase()));
            let is_remark = !token.contains('/') && vocabulary::BESIDE_FILE.has(token);
            if let Some(at) = span_at(token) {
                found.extend(unread[at].take().into_iter().flat_map(|span| in_span(span, is_list, is_literal)));
            } else if !is_remark && (is_entry || takes_bare && looks_like_path(token)) {
                found.push(token.to_owned());
            }
        }
    }
    found.extend(unread.into_iter().flatten().flat_map(|span| in_span(span, false, is_literal)));

    let cleaned: Vec<String> =
        found.iter().map(|path| without_position(path).to_owned()).filter(|path| !path.is_empty()).collect();
    let read = if cleaned.is_empty() {
        Read::Nothing
    } else if is_list && bare.len() == masked.len() && cleaned == found {
        Read::Wholly
    } else {
        Read::Partly
    };
    (cleaned, read)
}

/// Splits at commas and their like, except in a glob's braces.
fn split(text: &str) -> impl Iterator<Item = &str> {
    let mut in_braces = false;
    let separates = move |c: char| {
        in_braces = c == '{' || in_braces && c != '}';
        !in_braces && SEPARATORS.contains(&c)
    };
    text.split(separates).map(str::trim)
}

/// The words of an entry, without quotes, a full stop or "and".
fn tokens(part: &str, beside_spans: bool) -> Vec<&str> {
    let words = part
        .trim_matches(['"', '\'', '[', ']'])
        .split_whitespace()
        .map(|token| token.strip_suffix('.').filter(|rest| !rest.is_empty() && !rest.ends_with('.')).unwrap_or(token));
    let words = words.map(|token| token.strip_suffix(':').filter(|rest| looks_like_path(rest)).unwrap_or(token));
    let is_and =
        |token: &str| part.contains(' ') && token.chars().all(char::is_alphabetic) && vocabulary::AND.has(token);
    // The full stop after a span is not the current folder.
    let is_punctuation =
        |token: &str| beside_spans && !token.contains(|c: char| c.is_alphanumeric() || c == '/') || token == "/";
    words.filter(|token| !is_and(token) && !is_punctuation(token)).collect()
}

/// The paths in a code span, which may hold a whole list. `is_entry`: it is known to name files.
fn in_span(span: &str, is_entry: bool, is_literal: bool) -> Vec<String> {
    let is_path = |text: &str| looks_like_path(text) || is_spaced_name(&text.split(' ').collect::<Vec<_>>());
    let parts: Vec<&str> = split(span).filter(|part| !part.is_empty()).collect();
    let is_list = parts.iter().all(|part| is_path(part) || is_entry && span.contains(", ") && !part.contains(' '));
    match parts.len() {
        2.. if is_list && !is_literal => parts.into_iter().map(str::to_owned).collect(),
        _ => Vec::from_iter((is_entry || is_path(span)).then(|| span.to_owned())),
    }
}

/// Whether a title starts with a path.
pub fn starts(title: &str) -> bool {
    title.split(' ').next().is_some_and(looks_like_path)
}

fn looks_like_path(text: &str) -> bool {
    !text.contains([' ', '(', '=']) && (text.contains(['/', '.', '*']) || text.ends_with("file") || text == "LICENSE")
}

/// `my file.txt` is one name. `create file.txt` and `a.py b.py` are not.
fn is_spaced_name(words: &[&str]) -> bool {
    let [first, middle @ .., last] = words else { return false };
    let is_plain = |word: &str| {
        word.starts_with(char::is_alphanumeric)
            && word.chars().all(|c| c.is_alphanumeric() || "-_/".contains(c))
            && !word.ends_with('/')
            && (word.contains('/') || !looks_like_path(word))
            && !vocabulary::PROSE.has(word)
            && !vocabulary::BESIDE_FILE.has(word)
    };
    let has_ending =
        last.rsplit_once('.').is_some_and(|(stem, ending)| !stem.is_empty() && ending.starts_with(char::is_alphabetic));
    middle.len() <= 2
        && has_ending
        && !last.contains(['/', '*', '(', '`'])
        && !vocabulary::VERB.has(first)
        && !vocabulary::PROGRAM.has(first)
        && is_plain(first)
        && middle.iter().all(|word| is_plain(word))
}

/// `src/a.rs:10-20` and `src/a.rs#L10` name `src/a.rs`.
fn without_position(path: &str) -> &str {
    let is_position = |rest: &str| rest.trim_start_matches(['L', '~']).starts_with(|c: char| c.is_ascii_digit());
    path.split_once([':', '#']).filter(|(_, rest)| is_position(rest)).map_or(path, |(path, _)| path)
}
