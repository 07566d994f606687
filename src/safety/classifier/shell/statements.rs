//! Statements: simple commands, and the lists, pipes, loops and branches that join them.

use super::{Walker, syntax::Node};
use crate::safety::classifier::word::{Value, Word};

impl Walker {
    /// Follows a statement and returns what it prints. The grammar hangs the redirections of a list's or a pipe's last
    /// command on the whole, so they are handed down in `redirections`.
    pub(super) fn statement<'a>(&mut self, node: Node<'a>, input: &Value, redirections: &[Node<'a>]) -> Value {
        let walk = |this: &mut Self| match node.kind() {
            "redirected_statement" => this.redirected(node, input, redirections),
            "list" => this.list(node, input, redirections),
            "pipeline" => this.pipeline(node, input, redirections),
            "command" => this.simple_command(node, input, redirections),
            "negated_command" => {
                node.children().last().map_or(Value::Any, |&command| this.statement(command, input, redirections))
            }
            _ if redirections.is_empty() => this.compound(node, input),
            _ => this.with_redirections(redirections, input, |this, words, input| {
                if !words.is_empty() {
                    this.misread();
                }
                this.maybe(|this| this.compound(node, input))
            }),
        };
        self.nested(walk).unwrap_or(Value::Any)
    }

    fn compound(&mut self, node: Node<'_>, input: &Value) -> Value {
        match node.kind() {
            "compound_statement" if node.text().starts_with("((") => self.arithmetic(node),
            "subshell" if node.text().starts_with("((") => {
                self.misread();
                self.sequence(&node.children(), input);
            }
            "program" | "compound_statement" | "do_group" => return self.sequence(&node.children(), input),
            "subshell" | "elif_clause" | "else_clause" => {
                return self.maybe(|this| this.sequence(&node.children(), input));
            }
            "if_statement" => {
                let (clauses, first): (Vec<_>, Vec<_>) =
                    node.children().into_iter().partition(|child| child.kind().ends_with("_clause"));
                self.maybe(|this| this.sequence(&first, input));
                self.sequence(&clauses, input);
            }
            "while_statement" => return self.repeatedly(|this| this.sequence(&node.children(), input)),
            "for_statement" | "c_style_for_statement" => return self.for_loop(node, input),
            "case_statement" => self.case(node, input),
            "test_command" => self.test(node),
            "variable_assignment" => self.assignment(node),
            "variable_assignments" => node.children().into_iter().for_each(|child| self.assignment(child)),
            "declaration_command" | "unset_command" => self.declaration(node),
            "function_definition" => {
                self.doubt("it defines a function, which may stand in for any program");
                self.maybe(|this| this.sequence(node.children().get(1..).unwrap_or_default(), &Value::Any));
            }
            "file_redirect" | "herestring_redirect" | "heredoc_redirect" => {
                self.with_redirections(&[node], input, |this, words, input| this.run_nodes(words, input));
            }
            // What is left of a script that did not parse may still show that it writes.
            _ => {
                self.doubt("its syntax was not understood");
                self.sequence(&node.children(), &Value::Any);
            }
        }
        Value::Any
    }

    pub(super) fn sequence(&mut self, nodes: &[Node<'_>], input: &Value) -> Value {
        let mut output: Option<Value> = None;
        for (at, &node) in nodes.iter().enumerate().filter(|(_, node)| node.is_named()) {
            let printed = if nodes.get(at + 1).is_some_and(|next| next.kind() == "&") {
                self.maybe(|this| this.statement(node, input, &[]))
            } else {
                self.statement(node, input, &[])
            };
            output = Some(output.map_or(printed.clone(), |earlier| earlier.blurred().or(&printed)));
        }
        output.unwrap_or(Value::Any)
    }

    fn redirected<'a>(&mut self, node: Node<'a>, input: &Value, outer: &[Node<'a>]) -> Value {
        let mut children = node.children();
        children.extend(outer);
        match node.field("body") {
            Some(body) => self.statement(body, input, &children[1..]),
            None => self.with_redirections(&children, input, |this, words, input| this.run_nodes(words, input)),
        }
    }

    /// A chain of `&&` and `||` nests to the left, and may be long, so it is flattened without recursion.
    fn list<'a>(&mut self, node: Node<'a>, input: &Value, redirections: &[Node<'a>]) -> Value {
        let (mut reversed, mut first) = (Vec::new(), node);
        while first.kind() == "list" {
            let children = first.children();
            let Some((&left, rest)) = children.split_first() else { return Value::Any };
            reversed.extend(rest.iter().rev().copied());
            first = left;
        }
        let mut output = self.statement(first, input, &[]).blurred();
        let start = self.variables.mark();
        for (from_end, &part) in reversed.iter().enumerate().rev() {
            let after_or = reversed.get(from_end + 1).is_some_and(|operator| operator.kind() == "||");
            if after_or {
                self.variables.forget_since(start);
            }
            if part.is_named() {
                let redirections = if from_end == 0 { redirections } else { &[] };
                output = output.or(&self.statement(part, input, redirections));
            }
            if after_or {
                self.variables.forget_since(start);
            }
        }
        self.variables.forget_since(start);
        output
    }

    fn pipeline<'a>(&mut self, node: Node<'a>, input: &Value, redirections: &[Node<'a>]) -> Value {
        let stages: Vec<_> = node.children().into_iter().filter(|child| child.is_named()).collect();
        let mut flowing = input.clone();
        for (at, &stage) in stages.iter().enumerate() {
            let redirections = if at + 1 == stages.len() { redirections } else { &[] };
            flowing = self.maybe(|this| this.statement(stage, &flowing, redirections));
        }
        flowing
    }

    fn simple_command<'a>(&mut self, node: Node<'a>, input: &Value, outer: &[Node<'a>]) -> Value {
        let (mut words, mut redirections, mut assignments) = (Vec::new(), Vec::new(), Vec::new());
        let children = node.children();
        self.expect_one_line(&children);
        for child in children {
            match child.kind() {
                "variable_assignment" => assignments.push(child),
                "file_redirect" | "herestring_redirect" => redirections.push(child),
                "subshell" => {
                    // Only `time (…)` is valid.
                    if node.field("name").is_none_or(|name| name.text() != "time") {
                        self.misread();
                    }
                    self.statement(child, input, &[]);
                }
                _ => words.push(child),
            }
        }
        let program = words.first().map(|name| name.text());
        let mut is_recut = false;
        for assignment in assignments {
            let (name, value) = self.assigned(assignment);
            // `IFS=, read` holds for that command alone, and only says where lines are cut.
            if program == Some("read") && assignment.text().starts_with("IFS=") {
                is_recut |= value != Value::Text(String::new());
            } else {
                self.export(name, &value, program);
            }
        }
        redirections.extend(outer);
        self.with_redirections(&redirections, input, |this, more, input| {
            words.extend(more);
            words.sort_by_key(|word| word.start());
            this.run_nodes(&words, if is_recut { &Value::Any } else { input })
        })
    }

    fn run_nodes(&mut self, nodes: &[Node<'_>], input: &Value) -> Value {
        let words = self.words(nodes);
        self.run(&words, input)
    }

    /// The grammar sometimes takes the next line for more arguments, where bash starts a new command.
    pub(super) fn expect_one_line(&mut self, nodes: &[Node<'_>]) {
        if nodes.windows(2).any(|pair| pair[0].is_on_a_line_before(pair[1])) {
            self.misread();
        }
    }

    fn for_loop(&mut self, node: Node<'_>, input: &Value) -> Value {
        let mut head = node.children();
        let Some(body) = head.pop() else { return Value::Any };
        head.retain(|child| child.is_named());
        self.maybe(|this| {
            let Some(variable) = node.field("variable") else {
                return this.repeatedly(|this| {
                    head.iter().for_each(|&part| this.arithmetic(part));
                    this.statement(body, input, &[])
                });
            };
            let words = this.words(head.get(1..).unwrap_or_default());
            let value = match words.as_slice() {
                [] => this.variables.get("@"),
                words => Value::any_of(words.iter().map(Word::value)),
            };
            this.assign(variable.text(), value);
            this.repeatedly(|this| this.statement(body, input, &[]))
        })
    }

    fn case(&mut self, node: Node<'_>, input: &Value) {
        for child in node.children() {
            if child.kind() != "case_item" {
                self.inert(child);
                continue;
            }
            let parts = child.children();
            let body = parts.iter().position(|part| part.kind() == ")").unwrap_or(0);
            parts[..body].iter().for_each(|&pattern| self.inert(pattern));
            self.maybe(|this| this.sequence(&parts[body..], input));
        }
    }

    /// Follows something that may not run, or runs in a subshell: the variables that it makes are unknown after it.
    pub(super) fn maybe<T>(&mut self, walk: impl FnOnce(&mut Self) -> T) -> T {
        let start = self.variables.mark();
        let result = walk(self);
        self.variables.forget_since(start);
        result
    }

    /// Follows a loop until another round would teach nothing new about the variables.
    fn repeatedly(&mut self, walk: impl Fn(&mut Self) -> Value) -> Value {
        loop {
            let changes = self.variables.changes();
            let output = self.maybe(&walk);
            if self.variables.changes() == changes || self.found.oversized {
                return output.blurred();
            }
        }
    }
}
