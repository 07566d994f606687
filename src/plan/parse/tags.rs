//! Finds the plan between `<plan>` and `</plan>` in a reply.

use super::lines::{self, Kind};

const OPEN: &str = "<plan>";
const CLOSE: &str = "</plan>";

pub struct Tagged {
    pub text: String,
    pub closed: bool,
    /// Where in the reply it starts.
    pub start: usize,
}

/// The last block in plan tags. A tag in code, or in the middle of a sentence, is only being talked about.
pub fn find(reply: &str) -> Option<Tagged> {
    let lower = reply.to_ascii_lowercase();
    if !lower.contains(OPEN) {
        return None;
    }
    let mut open: Option<usize> = None;
    let mut last = None;
    // Where it ends if a code block in it was left open.
    let mut close_in_code = None;
    for line in lines::scan(&lower) {
        let start = line.raw.as_ptr() as usize - lower.as_ptr() as usize;
        if line.is_code() {
            close_in_code = if line.text == CLOSE {
                Some(start)
            } else {
                close_in_code.filter(|_| lines::fence(line.text).is_none())
            };
            continue;
        }
        if !matches!(line.kind, Kind::Item(_) | Kind::Row)
            && !line.text.starts_with('#')
            && let Some(at) = line.raw.rfind(OPEN).filter(|&at| opens(&line.raw[..at], &line.raw[at + OPEN.len()..]))
        {
            (open, close_in_code) = (Some(start + at + OPEN.len()), None);
        }
        if let Some(from) = open
            && let Some(at) = line
                .raw
                .rfind(CLOSE)
                .filter(|&at| start + at >= from && closes(&line.raw[..at], &line.raw[at + CLOSE.len()..]))
        {
            last = Some(from..start + at);
            open = None;
        }
    }
    let (range, closed) = match open {
        Some(from) => (from..close_in_code.unwrap_or(reply.len()), close_in_code.is_some()),
        None => (last?, true),
    };
    let text = lines::dedent(reply[range.clone()].lines());
    Some(Tagged { text: unfenced(&text).unwrap_or(text) + "\n", closed, start: range.start })
}

fn opens(before: &str, after: &str) -> bool {
    let (before, after) = (before.trim(), after.trim());
    let starts_block = after.starts_with(['#', '{']) || after.starts_with("1.") || after.starts_with("- ");
    let ends_sentence = before.is_empty() || before.ends_with([':', '.', '!', '>', '：', '。']);
    let is_talk = after.starts_with(|c: char| c.is_ascii_punctuation())
        || ["tag", "block", "and ", "is ", "element"].iter().any(|word| after.starts_with(word));
    !in_code_span(before) && (starts_block || after.is_empty() && ends_sentence || before.is_empty() && !is_talk)
}

fn closes(before: &str, after: &str) -> bool {
    let is_talk = before.contains(OPEN)
        && !before.trim_start().starts_with(OPEN)
        && !before.contains('#')
        && !before.contains("1.");
    !in_code_span(before) && !is_talk && (before.trim().is_empty() || after.trim().is_empty())
}

fn in_code_span(before: &str) -> bool {
    !before.matches('`').count().is_multiple_of(2) && !before.trim_start().starts_with("```")
}

/// The inside of a text that is one Markdown or JSON code block.
pub fn unfenced(text: &str) -> Option<String> {
    let (_, _, language) = lines::fence(text.trim_start().lines().next()?.trim())?;
    let scanned = lines::scan(text.trim());
    let is_one_block = scanned[1..].iter().all(|line| line.kind == Kind::Code);
    let end = scanned.len()
        - usize::from(scanned.len() > 1 && scanned.last().is_some_and(|line| lines::fence(line.text).is_some()));
    (is_one_block && matches!(language, "" | "markdown" | "md" | "json"))
        .then(|| lines::dedent(scanned[1..end].iter().map(|line| line.raw)))
}
