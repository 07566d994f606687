//! Takes the quotes and escapes out of text, as bash does.

use std::ops::Range;

use super::{Walker, syntax::Node};
use crate::safety::classifier::word::{Value, mark};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Quoting {
    None,
    Double,
    Heredoc,
}

impl Walker {
    /// Expands a string or a heredoc: the expansions among `parts`, and the text of `range` around them.
    pub(super) fn interpolate(
        &mut self,
        source: &str,
        range: Range<usize>,
        parts: &[Node<'_>],
        quoting: Quoting,
        out: &mut String,
    ) {
        let mut at = range.start;
        for &part in parts.iter().filter(|part| part.is_named() && !part.kind().ends_with("_content")) {
            self.unescape(source.get(at..part.start()).unwrap_or_default(), quoting, out);
            self.expand(part, true, out);
            at = part.end();
        }
        self.unescape(source.get(at..range.end).unwrap_or_default(), quoting, out);
    }

    /// Appends text that the grammar saw nothing in. Backquotes are followed here, since it misreads many of them.
    pub(super) fn unescape(&mut self, text: &str, quoting: Quoting, out: &mut String) {
        let bare = quoting == Quoting::None;
        let mut chars = text.chars();
        while let Some(c) = chars.next() {
            match c {
                '\\' => match chars.next() {
                    Some('\n') => {}
                    Some(next) if bare || "$`\\".contains(next) || (next == '"' && quoting == Quoting::Double) => {
                        out.push(next);
                    }
                    next => out.extend([c].into_iter().chain(next)),
                },
                '`' => self.backquoted(&mut chars, quoting).expand_into(out, !bare),
                '$' if starts_expansion(chars.as_str(), quoting) => {
                    self.misread();
                    Value::Any.expand_into(out, false);
                }
                '"' if quoting == Quoting::Double => self.misread(),
                _ if !bare => out.push(c),
                ' ' | '\t' => out.push(mark::BREAK),
                '\n' | '\'' | '"' | ';' | '&' | '|' | '<' | '>' | '(' | ')' => self.misread(),
                '*' | '?' | '[' => out.extend([mark::GLOB, c]),
                '{' => out.push(mark::OPEN),
                ',' => out.push(mark::COMMA),
                '}' => out.push(mark::CLOSE),
                _ => out.push(c),
            }
        }
    }

    /// Follows the script up to the closing backquote, and returns what it prints.
    fn backquoted(&mut self, chars: &mut std::str::Chars<'_>, quoting: Quoting) -> Value {
        let mut script = String::new();
        while let Some(c) = chars.next() {
            match c {
                '`' => return self.maybe(|this| this.script(&script, &Value::Any)),
                '\\' => match chars.next() {
                    Some(next) if "$`\\".contains(next) || (next == '"' && quoting == Quoting::Double) => {
                        script.push(next);
                    }
                    next => script.extend([c].into_iter().chain(next)),
                },
                _ => script.push(c),
            }
        }
        self.misread();
        Value::Any
    }

    /// Appends the text of `$'…'`.
    pub(super) fn ansi_c(&mut self, node: Node<'_>, out: &mut String) {
        let mut chars = node.slice(node.start() + 2, node.end() - 1).chars();
        while let Some(c) = chars.next() {
            match (c, if c == '\\' { chars.next() } else { None }) {
                // The grammar reads past a closing quote that follows an escaped backslash.
                ('\'', _) | ('\\', None) => self.misread(),
                ('\\', Some('n')) => out.push('\n'),
                ('\\', Some('t')) => out.push('\t'),
                ('\\', Some('r')) => out.push('\r'),
                ('\\', Some(next @ ('\\' | '\'' | '"'))) => out.push(next),
                ('\\', _) => out.push(mark::ANY),
                _ => out.push(c),
            }
        }
    }
}

/// Whether bash expands a dollar sign that has this text after it.
pub(super) fn starts_expansion(after: &str, quoting: Quoting) -> bool {
    after.trim_start_matches("\\\n").starts_with(|c: char| {
        c.is_ascii_alphanumeric() || "_({[@*#?!$-".contains(c) || (quoting == Quoting::None && "'\"".contains(c))
    })
}
