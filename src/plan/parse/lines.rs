//! Says what kind of block each line of a document is.
//!
//! Blocks are read here and not by a CommonMark parser, because models do not write CommonMark: a fence that opens
//! inside a list item and closes at the margin would, by the standard, swallow every later step.

use std::{borrow::Cow, str::Lines};

pub const LOWEST_HEADING: u8 = 6;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Blank,
    FrontMatter,
    /// Opens a code block.
    Fence,
    /// Inside a code block or a comment, or the line that closes it.
    Code,
    Heading(u8),
    /// A list item; an ordered one has its number.
    Item(Option<u32>),
    Row,
    /// A thematic break, the line under a heading, or a stray fence.
    Rule,
    Text,
}

#[derive(Debug, Clone, Copy)]
pub struct Line<'a> {
    pub raw: &'a str,
    /// What follows the indentation and the block's marker.
    pub text: &'a str,
    pub indent: usize,
    pub kind: Kind,
}

impl Line<'_> {
    pub fn is_code(&self) -> bool {
        matches!(self.kind, Kind::Fence | Kind::Code)
    }

    pub fn is_prose(&self) -> bool {
        matches!(self.kind, Kind::Text | Kind::Item(_))
    }
}

pub fn scan(text: &str) -> Vec<Line<'_>> {
    let mut lines: Vec<Line> = Vec::new();
    let front_matter = front_matter_length(text);
    let mut verbatim = Verbatim::default();
    for (raw, following) in with_following(text) {
        let trimmed = raw.trim();
        let indent = indent_of(raw);
        let (kind, text) = if lines.len() < front_matter {
            (Kind::FrontMatter, trimmed)
        } else if let Some(kind) = verbatim.read(trimmed, indent, following) {
            (kind, trimmed)
        } else {
            classify(trimmed, indent)
        };
        if let (Some(level), [.., before]) = (underline_level(kind, trimmed), lines.as_slice())
            && before.kind == Kind::Text
            && before.indent == 0
            && lines.iter().rev().nth(1).is_none_or(|line| matches!(line.kind, Kind::Blank | Kind::FrontMatter))
            && !before.text.ends_with('.')
        {
            let last = lines.len() - 1;
            lines[last].kind = Kind::Heading(level);
        }
        lines.push(Line { raw, text, indent, kind });
    }
    lines
}

/// Each line, with the lines after it.
fn with_following(text: &str) -> impl Iterator<Item = (&str, Lines<'_>)> {
    let mut lines = text.lines();
    std::iter::from_fn(move || Some((lines.next()?, lines.clone())))
}

/// The text, trimmed at its end, with any code block or comment that it leaves open closed.
pub fn closed(text: &str) -> String {
    let text = text.trim_end();
    missing_closer(text).map_or_else(|| text.to_owned(), |closer| format!("{text}\n{closer}"))
}

fn missing_closer(text: &str) -> Option<String> {
    let mut verbatim = Verbatim::default();
    for (raw, following) in with_following(text).skip(front_matter_length(text)) {
        verbatim.read(raw.trim(), indent_of(raw), following);
    }
    match verbatim {
        Verbatim::Outside => None,
        Verbatim::Comment => Some("-->".into()),
        Verbatim::Fence { mark, length, inner, .. } => {
            Some(vec![mark.to_string().repeat(length); inner + 1].join("\n"))
        }
    }
}

/// Text pasted from a web page has no-break spaces, which a shell would not split a check at. Code keeps them.
pub fn with_plain_spaces(text: &str) -> Cow<'_, str> {
    if !text.contains('\u{a0}') {
        return text.into();
    }
    let respace = |line: &Line| line.raw.replace('\u{a0}', if line.kind == Kind::Code { "\u{a0}" } else { " " }) + "\n";
    scan(text).iter().map(respace).collect()
}

/// Joins lines, without their common indentation and the blank lines around them.
pub fn dedent<'a>(lines: impl Iterator<Item = &'a str> + Clone) -> String {
    let margin = |line: &str| line.len() - line.trim_start_matches([' ', '\t']).len();
    let common = lines.clone().filter(|line| !line.trim().is_empty()).map(margin).min().unwrap_or(0);
    let kept: Vec<&str> = lines.map(|line| if line.trim().is_empty() { "" } else { &line[common..] }).collect();
    kept.join("\n").trim_start_matches('\n').trim_end().to_owned()
}

fn indent_of(raw: &str) -> usize {
    raw.chars().take_while(|c| c.is_whitespace()).map(|c| if c == '\t' { 4 } else { 1 }).sum()
}

fn front_matter_length(text: &str) -> usize {
    let mut lines = text.lines().enumerate().skip_while(|(_, line)| line.trim().is_empty());
    if lines.next().is_none_or(|(_, line)| line.trim_end() != "---") {
        return 0;
    }
    let mut lines = lines.filter(|(_, line)| !line.trim().is_empty()).peekable();
    let is_key = |line: &str| line.split_once(':').is_some_and(|(key, _)| !key.contains([' ', '*', '#']));
    if !lines.peek().is_some_and(|(_, line)| is_key(line)) {
        return 0;
    }
    lines.find(|(_, line)| line.trim_end() == "---").map_or(0, |(index, _)| index + 1)
}

/// Follows the blocks whose lines mean nothing to a plan.
#[derive(Default)]
enum Verbatim {
    #[default]
    Outside,
    Comment,
    /// `inner` counts the fences open inside a quoted Markdown document, whose authors seldom lengthen the outer one.
    Fence {
        mark: char,
        length: usize,
        indent: usize,
        markdown: bool,
        inner: usize,
    },
}

impl Verbatim {
    fn read(&mut self, line: &str, line_indent: usize, following: Lines) -> Option<Kind> {
        match self {
            Self::Outside => {
                if let Some((mark, length, info)) = fence(line) {
                    if info.is_empty() && starts_section(following) {
                        return Some(Kind::Rule);
                    }
                    let markdown = matches!(info, "markdown" | "md");
                    *self = Self::Fence { mark, length, indent: line_indent, markdown, inner: 0 };
                    return Some(Kind::Fence);
                }
                if !line.starts_with("<!--") || line.contains("-->") {
                    return None;
                }
                *self = Self::Comment;
            }
            Self::Comment if line.contains("-->") => *self = Self::Outside,
            Self::Comment => {}
            Self::Fence { mark, length, indent, markdown, inner } => match fence(line) {
                Some((found, _, _)) if found != *mark || line_indent > *indent + 3 => {}
                Some((_, found, "")) if found == *length && *inner > 0 => *inner -= 1,
                Some((_, found, "")) if found >= *length => *self = Self::Outside,
                Some((_, found, _)) if found == *length && *markdown => *inner += 1,
                _ => {}
            },
        }
        Some(Kind::Code)
    }
}

/// Whether a blank line and a heading come next, and no fence closes that one section. A bare fence before them is left
/// over from a block that one inside it closed too early.
fn starts_section(mut lines: Lines) -> bool {
    let is_heading = |line: &str| matches!(classify(line, 0).0, Kind::Heading(2..));
    let is_bare_fence = |line: &str| fence(line).is_some_and(|(.., info)| info.is_empty());
    lines.next().is_some_and(|line| line.trim().is_empty())
        && lines.next().is_some_and(is_heading)
        && !lines.map(str::trim).find(|line| is_heading(line) || fence(line).is_some()).is_some_and(is_bare_fence)
}

/// A fence's character, length and language.
pub fn fence(line: &str) -> Option<(char, usize, &str)> {
    let mark = line.chars().next().filter(|c| matches!(c, '`' | '~'))?;
    let info = line.trim_start_matches(mark);
    let length = line.len() - info.len();
    (length >= 3 && !info.contains(mark)).then(|| (mark, length, info.trim()))
}

fn underline_level(kind: Kind, line: &str) -> Option<u8> {
    let made_of = |mark| kind == Kind::Rule && line.bytes().all(|byte| byte == mark);
    [(b'=', 1), (b'-', 2)].into_iter().find_map(|(mark, level)| made_of(mark).then_some(level))
}

fn classify(line: &str, indent: usize) -> (Kind, &str) {
    let Some(first) = line.chars().next() else { return (Kind::Blank, line) };
    let after_first = &line[first.len_utf8()..];
    let spaced = |rest: &str| rest.starts_with(char::is_whitespace);
    match first {
        '-' | '*' | '_' | '=' if line.len() >= 3 && line.chars().all(|c| c == first || c == ' ') => (Kind::Rule, line),
        '#' if indent < 4 => {
            let rest = line.trim_start_matches('#');
            let level = line.len() - rest.len();
            if level > usize::from(LOWEST_HEADING) || !spaced(rest) {
                return (Kind::Text, line);
            }
            let unclosed = rest.trim_end_matches('#');
            (Kind::Heading(level as u8), if unclosed.ends_with(' ') { unclosed } else { rest }.trim())
        }
        '|' => (Kind::Row, line),
        '-' | '*' | '+' | '–' | '—' if spaced(after_first) || after_first.starts_with("[ ]") => {
            (Kind::Item(None), after_first.trim_start())
        }
        '•' | '◦' | '▪' | '‣' | '●' | '・' | '·' => (Kind::Item(None), after_first.trim_start()),
        '☐' | '☑' | '☒' => (Kind::Item(None), line),
        '[' if ["[ ] ", "[x] ", "[X] "].iter().any(|tick| line.starts_with(tick)) => (Kind::Item(None), line),
        _ => ordered_item(line).map_or((Kind::Text, line), |(number, rest)| (Kind::Item(Some(number)), rest)),
    }
}

fn ordered_item(line: &str) -> Option<(u32, &str)> {
    let line = line.strip_prefix(['(', '（']).unwrap_or(line);
    let digits = line.bytes().take_while(u8::is_ascii_digit).count();
    let number = line[..digits].parse().ok()?;
    let rest = &line[digits..];
    let wide = rest.strip_prefix(['、', '．', '）']);
    let narrow =
        rest.strip_prefix(['.', ')']).filter(|rest| rest.starts_with(|c: char| c.is_whitespace() || !c.is_ascii()));
    Some((number, wide.or(narrow)?.trim_start()))
}
