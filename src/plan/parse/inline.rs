//! Inline Markdown: emphasis, links and code spans.

use std::{borrow::Cow, ops::Range};

use pulldown_cmark::{Event, Options, Parser, Tag};

/// Inline markup in a longer line is left as it is; no title or field is that long.
const LONGEST_MARKED_UP: usize = 20_000;

/// Makes the parser read a line as the middle of a paragraph, whatever it starts with.
const LEAD: &str = "a ";

/// The text without emphasis and link targets. All else stays as written, backticks too.
pub fn plain(text: &str) -> Cow<'_, str> {
    let underscored = text.starts_with('_');
    if text.len() > LONGEST_MARKED_UP || !(underscored || text.contains(['*', '~']) || text.contains("](")) {
        return Cow::Borrowed(text);
    }
    let source = format!("{LEAD}{text}");
    let mut cuts: Vec<Range<usize>> = Vec::new();
    for (event, range) in Parser::new_ext(&source, Options::ENABLE_STRIKETHROUGH).into_offset_iter() {
        let span = &source[range.clone()];
        let (before, after) = (&source[..range.start], &source[range.end..]);
        // In `__init__.py` and `src/*/tests/*.rs` the marks are part of a name.
        let in_name = before.ends_with(['/', '.']) && !span.starts_with("**")
            || before.ends_with('/') && span.contains("*/")
            || span.starts_with('_')
                && (range.start > LEAD.len() || !span.contains([' ', ':']) && !after.starts_with(':'));
        let (open, close) = match event {
            Event::Start(Tag::Emphasis) if !in_name => (1, 1),
            Event::Start(Tag::Strong) if !in_name => (2, 2),
            Event::Start(Tag::Strikethrough) if span.starts_with("~~") => (2, 2),
            Event::Start(Tag::Link { .. }) if span.starts_with('[') => match span.rfind("](") {
                Some(target) => (1, span.len() - target),
                None => continue,
            },
            _ => continue,
        };
        cuts.extend([range.start..range.start + open, range.end - close..range.end]);
    }
    cuts.sort_by_key(|cut| cut.start);
    let mut kept = String::with_capacity(text.len());
    let mut from = LEAD.len();
    for cut in cuts {
        kept.push_str(source.get(from..cut.start).unwrap_or_default());
        from = from.max(cut.end);
    }
    kept.push_str(&source[from..]);
    // The standard leaves `**名前：**値` unmatched, because of the punctuation; its author meant bold.
    if let Some((bold, rest)) = kept.strip_prefix("**").and_then(|rest| rest.split_once("**"))
        && !bold.starts_with('/')
    {
        kept = format!("{bold}{rest}");
    }
    Cow::Owned(kept)
}

/// The code spans of a line, and the text around them.
pub fn code_spans(text: &str) -> (Vec<String>, String) {
    let (spans, gaps) = split_at_spans(text);
    (spans, gaps.join(" "))
}

/// The code spans of a line, and the text before each and after the last.
pub fn split_at_spans(text: &str) -> (Vec<String>, Vec<&str>) {
    let (mut spans, mut gaps, mut from) = (Vec::new(), Vec::new(), 0);
    if text.contains('`') {
        for (event, range) in Parser::new(&format!("{LEAD}{text}")).into_offset_iter() {
            if let Event::Code(code) = event {
                spans.push(code.trim().to_owned());
                gaps.push(&text[from..range.start - LEAD.len()]);
                from = range.end - LEAD.len();
            }
        }
    }
    gaps.push(&text[from..]);
    (spans, gaps)
}

/// The text without what it has in parentheses.
pub fn without_asides(text: &str) -> String {
    let mut depth = 0_usize;
    let outside = |c: &char| {
        let before = depth;
        match c {
            '(' | '（' => depth += 1,
            ')' | '）' => depth = depth.saturating_sub(1),
            _ => {}
        }
        before == 0 && depth == 0
    };
    text.chars().filter(outside).collect()
}

/// The parts of a title that colons and dashes set off.
pub fn title_parts(title: &str) -> impl Iterator<Item = &str> {
    title
        .split([':', '：'])
        .flat_map(|part| part.split(" - "))
        .flat_map(|part| part.split(" – "))
        .flat_map(|part| part.split(" — "))
}

/// The words of a text, in lower case.
pub fn words(text: &str) -> impl Iterator<Item = String> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_lowercase)
}
