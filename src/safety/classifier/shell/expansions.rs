//! Turns the nodes of a command's arguments into words, following the substitutions in them.

use super::{
    Walker,
    syntax::Node,
    text::{Quoting, starts_expansion},
};
use crate::safety::classifier::word::{Value, Word, mark};

impl Walker {
    pub(super) fn words(&mut self, nodes: &[Node<'_>]) -> Vec<Word> {
        let mut words = Vec::with_capacity(nodes.len());
        for pieces in nodes.chunk_by(|left, right| left.touches(*right)) {
            let mut marked = String::new();
            pieces.iter().for_each(|&piece| self.expand(piece, false, &mut marked));
            // Each pair of braces copies the word.
            let copies = 1 + marked.matches([mark::OPEN, mark::COMMA]).count().min(16).pow(2);
            let is_quoted = || pieces.iter().any(|piece| piece.text().contains(['\'', '"']));
            if self.spend(copies * marked.len()) && (!marked.is_empty() || is_quoted()) {
                Word::split(marked, &mut words);
            }
        }
        words.iter().for_each(|word| self.mention(word));
        words
    }

    /// The value that a node gives a variable: nothing in it is split.
    pub(super) fn assigned_value(&mut self, node: Node<'_>) -> Value {
        let mut marked = String::new();
        self.expand(node, true, &mut marked);
        let text = marked.replace(mark::GLOB, "").replace(mark::BREAK, " ");
        let word = Word::new(text.replace(mark::OPEN, "{").replace(mark::COMMA, ",").replace(mark::CLOSE, "}"));
        self.mention(&word);
        word.value()
    }

    /// Appends a node's marked text. `quoted` says that what is substituted in it stays one word.
    pub(super) fn expand(&mut self, node: Node<'_>, quoted: bool, out: &mut String) {
        self.nested(|this| match node.kind() {
            "raw_string" => out.push_str(node.slice(node.start() + 1, node.end() - 1)),
            "ansi_c_string" => this.ansi_c(node, out),
            "string" => {
                let inside = node.start() + 1..node.end().saturating_sub(1);
                this.interpolate(node.source, inside, &node.children(), Quoting::Double, out);
            }
            "command_name" | "concatenation" | "translated_string" => {
                let pieces = node.children();
                for (at, &piece) in pieces.iter().enumerate() {
                    if at > 0 && !pieces[at - 1].touches(piece) {
                        this.misread();
                    }
                    this.expand(piece, quoted, out);
                }
            }
            "$" => match node.slice(node.end(), node.source.len()) {
                after if after.starts_with('"') && node.text() == "$" => {}
                after if starts_expansion(after, Quoting::None) || node.text() != "$" => this.misread(),
                _ => out.push('$'),
            },
            "simple_expansion" | "expansion" => {
                let value = this.parameter(node);
                let is_list = node.text().contains('@');
                if let Value::Text(text) = &value
                    && !this.spend(text.len())
                {
                    return;
                }
                value.expand_into(out, quoted && !is_list);
            }
            "command_substitution" if node.text().ends_with('`') => {
                this.unescape(node.text(), if quoted { Quoting::Double } else { Quoting::None }, out);
            }
            "command_substitution" => this.substitution(node).expand_into(out, quoted),
            "process_substitution" => {
                this.substitution(node);
                out.push_str("/dev/fd/63");
            }
            "arithmetic_expansion" => {
                this.arithmetic(node);
                Value::Number.expand_into(out, true);
            }
            "array" | "ERROR" => {
                let mut items = node.children();
                items.retain(|item| item.is_named());
                // `([index]=value)` evaluates the index.
                if items.iter().any(|item| item.text().starts_with('[')) {
                    this.misread();
                }
                Value::any_of(this.words(&items).iter().map(Word::value)).blurred().expand_into(out, false);
            }
            _ => this.unescape(node.text(), Quoting::None, out),
        });
    }

    /// Follows `$(…)`, `<(…)` or `>(…)`, and returns what it prints.
    pub(super) fn substitution(&mut self, node: Node<'_>) -> Value {
        // `$((` is arithmetic, which the grammar misses in a heredoc.
        if node.text().starts_with("$((") || node.is_misread_inside() {
            self.misread();
        }
        let outer = self.current.take();
        let output = self.maybe(|this| this.sequence(&node.children(), &Value::Any));
        self.current = outer;
        match output {
            Value::Text(text) => Value::Text(text.trim_end_matches('\n').to_owned()),
            output => output,
        }
    }

    /// The value of `$name` or `${…}`.
    pub(super) fn parameter(&mut self, node: Node<'_>) -> Value {
        let is_name = |text: &str| text.len() == 1 || text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        let text = node.text().trim_start_matches('$');
        let body = text.strip_prefix('{').and_then(|text| text.strip_suffix('}')).unwrap_or(text);
        if body.is_empty() {
            return Value::Number;
        } else if is_name(body) {
            return self.variables.get(body);
        } else if node.kind() == "simple_expansion" {
            self.misread();
            return Value::Any;
        }
        if body.starts_with('!') || body.ends_with("@P") {
            self.doubt("it expands a variable's value once more, which can run commands");
        }
        let parts = node.children();
        let Some(at) = parts.iter().position(|part| part.is_named()) else { return Value::Any };
        let name = parts[at].field("name").unwrap_or(parts[at]).text();
        let operator = parts.get(at + 1).map_or("}", |part| part.kind());
        self.inert(parts[at]);
        for &part in &parts[at + 1..] {
            if operator == ":" { self.arithmetic(part) } else { self.inert(part) }
        }
        match operator {
            "=" | ":=" => self.assign(name, Value::Any),
            "}" if body.starts_with('#') => return Value::Number,
            "}" | "%" | "%%" => return self.variables.get(name).blurred(),
            _ => {}
        }
        Value::Any
    }

    /// Follows the substitutions in a node whose own text does not matter: a pattern, a default, a compared value.
    pub(super) fn inert(&mut self, node: Node<'_>) {
        self.nested(|this| match node.kind() {
            "string"
            | "ansi_c_string"
            | "simple_expansion"
            | "expansion"
            | "arithmetic_expansion"
            | "command_substitution"
            | "process_substitution" => this.expand(node, true, &mut String::new()),
            "subscript" => match node.field("index") {
                Some(index) if matches!(index.text(), "@" | "*") => {}
                index => this.arithmetic(index.unwrap_or(node)),
            },
            kind => {
                let children = node.children();
                // Inside double quotes, single quotes protect nothing.
                let hides = |text: &str| ["`", "$(", "$[", "${", "<(", ">(", " ]]"].iter().any(|it| text.contains(it));
                let is_open =
                    |text: &str| text.contains('"') || (kind != "raw_string" && text.contains(['\'', ';', '\n']));
                if children.is_empty() && node.is_named() && (hides(node.text()) || is_open(node.text())) {
                    this.misread();
                }
                children.into_iter().for_each(|child| this.inert(child));
            }
        });
    }
}
