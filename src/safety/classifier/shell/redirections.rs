//! Redirections and heredocs.

use super::{Walker, syntax::Node, text::Quoting};
use crate::safety::classifier::{
    Effect,
    rules::is_harmless_sink,
    word::{Value, Word},
};

/// What a command's redirections turn out to hold.
struct Redirected<'a> {
    input: Value,
    /// Arguments that follow a redirection, which the grammar takes for part of it.
    words: Vec<Node<'a>>,
    /// Commands on a heredoc's first line, which the grammar also takes for part of it.
    following: Vec<Node<'a>>,
    diverts_output: bool,
}

impl Walker {
    /// Judges the redirections, and calls `command` with its further arguments and its standard input.
    pub(super) fn with_redirections<'a>(
        &mut self,
        nodes: &[Node<'a>],
        input: &Value,
        command: impl FnOnce(&mut Self, &[Node<'a>], &Value) -> Value,
    ) -> Value {
        if nodes.is_empty() {
            return command(self, &[], input);
        }
        let mut found =
            Redirected { input: input.clone(), words: Vec::new(), following: Vec::new(), diverts_output: false };
        self.expect_one_line(nodes);
        nodes.iter().for_each(|&node| self.redirection(node, &mut found));
        let mut output = self.maybe_if(!found.following.is_empty(), |this| command(this, &found.words, &found.input));
        if found.diverts_output {
            output = output.blurred();
        }
        for node in found.following {
            let input = if node.kind() == "pipeline" { output } else { Value::Any };
            self.maybe(|this| this.statement(node, &input, &[]));
            output = Value::Any;
        }
        output
    }

    fn maybe_if(&mut self, uncertain: bool, walk: impl FnOnce(&mut Self) -> Value) -> Value {
        if uncertain { self.maybe(walk) } else { walk(self) }
    }

    fn redirection<'a>(&mut self, node: Node<'a>, found: &mut Redirected<'a>) {
        let mut parts = node.children();
        let descriptor = parts.first().filter(|part| part.kind() == "file_descriptor").map(|part| part.text());
        parts.retain(|part| part.kind() != "file_descriptor");
        // `{name}>` assigns to a variable.
        if descriptor.is_some_and(|text| !text.bytes().all(|byte| byte.is_ascii_digit())) {
            self.misread();
        }
        let Some((operator, rest)) = parts.split_first().filter(|_| node.kind().ends_with("_redirect")) else {
            self.statement(node, &Value::Any, &[]);
            return;
        };
        let input = match operator.kind() {
            "<<" | "<<-" => self.heredoc(operator.kind() == "<<-", rest, found),
            "<&-" | ">&-" => {
                found.words.extend(rest);
                found.diverts_output = true;
                Value::Any
            }
            operator => {
                self.expect_one_line(&parts);
                let length = 1 + rest.windows(2).take_while(|pair| pair[0].touches(pair[1])).count();
                let (target, words) = rest.split_at(length.min(rest.len()));
                found.words.extend(words);
                match (operator, target) {
                    ("<", [source]) if source.text().starts_with("<(") => self.substitution(*source).blurred(),
                    ("<<<", _) => Value::any_of(self.words(target).iter().map(Word::value)),
                    ("<" | "<&", _) => {
                        self.found.reads_by_redirection = true;
                        if self.words(target).iter().any(|word| is_socket(word.raw())) {
                            self.raise(Effect::Connects, || "it opens a network connection".into());
                        }
                        Value::Any
                    }
                    _ => {
                        found.diverts_output = true;
                        return self.words(target).iter().for_each(|word| self.output_to(word, operator));
                    }
                }
            }
        };
        found.input = if descriptor.is_none() { input } else { Value::Any };
    }

    fn output_to(&mut self, target: &Word, operator: &str) {
        let is_descriptor = |text: &str| text.trim_end_matches('-').bytes().all(|byte| byte.is_ascii_digit());
        if target.literal().is_some_and(|text| is_harmless_sink(text) || (operator == ">&" && is_descriptor(text))) {
            return;
        }
        self.write_to(target, || format!("it redirects output to `{}`", target.raw()));
    }

    /// Returns the heredoc's text.
    fn heredoc<'a>(&mut self, strips_tabs: bool, parts: &[Node<'a>], found: &mut Redirected<'a>) -> Value {
        let Some((&start, rest)) = parts.split_first() else { return Value::Any };
        let is_body = |part: &Node<'_>| matches!(part.kind(), "heredoc_body" | "heredoc_end");
        let (first_line, body) = rest.split_at(rest.iter().position(is_body).unwrap_or(rest.len()));
        for (at, &part) in first_line.iter().enumerate().filter(|(_, part)| part.is_named()) {
            match part.kind() {
                "file_redirect" | "herestring_redirect" => self.redirection(part, found),
                "pipeline" => found.following.push(part),
                _ if first_line[..at].last().is_some_and(|it| matches!(it.kind(), "&&" | "||")) => {
                    found.following.push(part);
                }
                _ => found.words.push(part),
            }
        }

        let delimiter = start.text().trim_start_matches('\\').trim_matches(['\'', '"']);
        let is_raw = delimiter.len() < start.text().len();
        let Some((from, to, end)) = heredoc_range(start, delimiter, strips_tabs) else {
            self.misread();
            return Value::Any;
        };
        // The grammar also ends a heredoc at a line that merely starts with the delimiter.
        let agrees = body.last().is_some_and(|last| last.end() == end)
            && first_line.last().is_none_or(|last| last.end() < from)
            && delimiter.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c))
            && (is_raw || !start.slice(from, to).contains("\\\n"));
        if !agrees {
            self.misread();
        }
        let mut text = String::new();
        if is_raw {
            text.push_str(start.slice(from, to));
        } else {
            let inside = body.first().map(|body| body.children()).unwrap_or_default();
            self.interpolate(start.source, from..to, &inside, Quoting::Heredoc, &mut text);
        }
        if found.words.is_empty() && first_line.iter().any(|part| part.kind() == "herestring_redirect") {
            return Value::Any;
        }
        Word::new(text).value()
    }
}

/// Where bash starts and ends the heredoc's text, and where its closing line ends.
fn heredoc_range(start: Node<'_>, delimiter: &str, strips_tabs: bool) -> Option<(usize, usize, usize)> {
    let from = start.end() + start.source.get(start.end()..)?.find('\n')? + 1;
    let mut at = from;
    for line in start.source[from..].split('\n') {
        if delimiter == if strips_tabs { line.trim_start_matches('\t') } else { line } {
            return Some((from, at, at + line.len()));
        }
        at += line.len() + 1;
    }
    None
}

fn is_socket(path: &str) -> bool {
    path.starts_with("/dev/tcp/") || path.starts_with("/dev/udp/")
}
