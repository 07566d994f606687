//! Tests and arithmetic. Bash evaluates text in both, and an array index in that text can run commands.

use super::{Walker, syntax::Node};
use crate::safety::classifier::{
    Effect,
    word::{Value, Word},
};

const NUMERIC_TESTS: &[&str] = &["-eq", "-ne", "-lt", "-le", "-gt", "-ge"];

impl Walker {
    pub(super) fn test(&mut self, node: Node<'_>) {
        let tokens = flatten(node);
        if node.text().starts_with("[[") {
            return self.conditional(&tokens);
        }
        // `[` is an ordinary command, so what the grammar takes for comparisons are redirections.
        self.expect_one_line(&tokens);
        if tokens.iter().any(|token| matches!(token.kind(), ">" | ">>" | ">=" | ">>=")) {
            self.raise(Effect::Writes, || "`>` inside `[ ]` redirects output".into());
        }
        let (statements, arguments): (Vec<_>, Vec<_>) =
            tokens.into_iter().partition(|token| token.kind() == "redirected_statement");
        if !statements.is_empty() {
            self.misread();
            self.sequence(&statements, &Value::Any);
        }
        let mut words = self.words(arguments.get(1..).unwrap_or_default());
        words.insert(0, Word::new("test"));
        self.run(&words, &Value::Any);
    }

    fn conditional(&mut self, tokens: &[Node<'_>]) {
        let is_numeric = |at: Option<usize>| {
            at.and_then(|at| tokens.get(at)).is_some_and(|token| NUMERIC_TESTS.contains(&token.text()))
        };
        for (at, &token) in tokens.iter().enumerate() {
            if token.text() == "-v" && !tokens.get(at + 1).is_some_and(|name| is_identifier(name.text())) {
                self.doubt("`-v` evaluates its operand, which can run commands");
            }
            if is_numeric(at.checked_sub(1)) || is_numeric(Some(at + 1)) {
                self.arithmetic(token);
            } else {
                self.inert(token);
            }
        }
    }

    /// Follows an arithmetic expression, all of whose parts must be known to be numbers.
    pub(super) fn arithmetic(&mut self, node: Node<'_>) {
        self.nested(|this| {
            let value = match node.kind() {
                _ if !node.is_named() => return,
                "variable_name" | "word" if is_identifier(node.text()) => this.variables.get(node.text()),
                "variable_assignment" | "binary_expression" | "unary_expression" | "postfix_expression" => {
                    return this.operation(node);
                }
                "arithmetic_expansion" | "compound_statement" | "parenthesized_expression" | "ternary_expression" => {
                    return node.children().into_iter().for_each(|child| this.arithmetic(child));
                }
                "number" if node.children().is_empty() => return,
                "subscript" => {
                    this.inert(node);
                    Value::Any
                }
                _ => this.assigned_value(node),
            };
            if value.blurred() != Value::Number {
                this.doubt("it does arithmetic on text that may not be a number, which can run commands");
            }
        });
    }

    fn operation(&mut self, node: Node<'_>) {
        let parts = node.children();
        let operator = parts.iter().find(|part| !part.is_named()).map_or("", |part| part.kind());
        let assigns = matches!(operator, "++" | "--")
            || (operator.ends_with('=') && !matches!(operator, "==" | "!=" | "<=" | ">="));
        let target = parts.iter().find(|part| part.is_named()).filter(|_| assigns).map(|part| part.text());
        let is_replaced = operator == "=" && target.is_some_and(is_identifier);
        parts.iter().skip(usize::from(is_replaced)).for_each(|&part| self.arithmetic(part));
        if let Some(name) = target {
            self.assign(name, Value::Number);
        }
    }
}

/// A test's operands and operators, in order.
fn flatten(node: Node<'_>) -> Vec<Node<'_>> {
    const GROUPS: &[&str] = &[
        "test_command",
        "binary_expression",
        "unary_expression",
        "postfix_expression",
        "ternary_expression",
        "parenthesized_expression",
    ];
    let (mut tokens, mut pending) = (Vec::new(), vec![node]);
    while let Some(next) = pending.pop() {
        if GROUPS.contains(&next.kind()) { pending.extend(next.children().iter().rev()) } else { tokens.push(next) }
    }
    tokens
}

pub(super) fn is_identifier(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}
