//! What a script's variables may hold, and which assignments change what programs do.

use super::{Walker, conditions::is_identifier, syntax::Node};
use crate::safety::classifier::{
    Effect,
    rules::environment,
    word::{Value, Word},
};

/// Variables past this many are treated as unknown, so that looking one up stays cheap.
const MAX_VARIABLES: usize = 200;

/// A variable is here only while it has surely been assigned, with all that it has been given so far. That holds
/// whichever branches ran.
#[derive(Default)]
pub struct Variables {
    known: Vec<Variable>,
}

struct Variable {
    name: String,
    value: Value,
    /// How often it has taken on something new since it was made.
    changes: usize,
}

impl Variables {
    pub fn with_arguments(arguments: Value) -> Self {
        let mut variables = Self::default();
        variables.set("@", arguments.blurred());
        variables
    }

    pub fn get(&self, name: &str) -> Value {
        let is_positional = name == "*" || name.bytes().all(|byte| byte.is_ascii_digit());
        let name = if is_positional { "@" } else { name };
        let known = self.known.iter().find(|known| known.name == name);
        known.map_or_else(|| environment::preset(name), |known| known.value.clone())
    }

    fn set(&mut self, name: &str, value: Value) {
        if let Some(known) = self.known.iter_mut().find(|known| known.name == name) {
            let either = known.value.or(&value);
            known.changes += usize::from(either != known.value);
            known.value = either;
        } else if self.known.len() < MAX_VARIABLES {
            self.known.push(Variable { name: name.to_owned(), value, changes: 0 });
        }
    }

    /// Forgotten variables do not count: a loop makes its own anew in each round, and would never settle.
    pub fn changes(&self) -> usize {
        self.known.iter().map(|known| known.changes).sum()
    }

    pub fn mark(&self) -> usize {
        self.known.len()
    }

    pub fn forget_since(&mut self, mark: usize) {
        self.known.truncate(mark);
    }
}

impl Walker {
    /// Notes that a shell variable gets a value.
    pub fn assign(&mut self, name: &str, value: Value) {
        let is_preset = environment::preset(name) != Value::Any;
        if !is_identifier(name) || is_preset || environment::may_steer_programs(name, &value) {
            self.raise(Effect::Unknown, || format!("setting `{name}` can change what programs do"));
        }
        // Bash itself rewrites `_`, `REPLY` and their like.
        self.variables.set(name, if environment::is_volatile(name) { Value::Any } else { value });
    }

    /// Notes that a variable is put in the environment of one program, or else of all that follow.
    pub fn export(&mut self, name: &str, value: &Value, program: Option<&str>) {
        if !environment::is_harmless_to(program.unwrap_or_default(), name, value) {
            self.raise(Effect::Unknown, || format!("setting `{name}` can change what programs do"));
        }
    }

    /// Follows a `name=value` that stands alone.
    pub(super) fn assignment(&mut self, node: Node<'_>) {
        let (name, value) = self.assigned(node);
        self.assign(name, value);
    }

    pub(super) fn assigned<'a>(&mut self, node: Node<'a>) -> (&'a str, Value) {
        let target = node.field("name").unwrap_or(node);
        self.expect_one_line(&node.children());
        let value = node.field("value").map_or(Value::Text(String::new()), |value| self.assigned_value(value));
        if target.kind() == "subscript" {
            self.inert(target);
        }
        let is_whole = target.kind() == "variable_name" && node.slice(target.end(), node.end()).starts_with('=');
        (target.field("name").unwrap_or(target).text(), if is_whole { value } else { Value::Any })
    }

    /// Follows `export`, `declare`, `unset` and their like.
    pub(super) fn declaration(&mut self, node: Node<'_>) {
        let parts = node.children();
        self.expect_one_line(&parts);
        let Some((keyword, parts)) = parts.split_first() else { return };
        let only_lists = parts.first().is_some_and(|part| matches!(part.text(), "-p" | "-f" | "-F"));
        for (at, &part) in parts.iter().enumerate() {
            if parts.get(at + 1).is_some_and(|&next| part.touches(next)) {
                self.misread();
            }
            let (name, value) = match part.kind() {
                "variable_assignment" => self.assigned(part),
                _ if only_lists && (at == 0 || is_identifier(part.text())) && keyword.kind() != "unset" => continue,
                _ => {
                    let words = self.words(&[part]);
                    if !words.iter().map(Word::raw).all(is_identifier) {
                        self.raise(Effect::Unknown, || format!("`{}` can change what variables do", keyword.kind()));
                    }
                    (part.text(), Value::Any)
                }
            };
            if keyword.kind() == "export" {
                self.export(name, &value, None);
            }
            // Outside a function, `local` fails and assigns nothing.
            self.assign(name, if keyword.kind() == "local" { Value::Any } else { value });
        }
    }
}
