//! Applies the table of rules to one program and its arguments.

pub(super) mod archives;
pub(super) mod awk;
pub(super) mod builtins;
pub(super) mod files;
pub(super) mod git;
mod options;
pub(super) mod outputs;
pub(super) mod sed;
pub(super) mod system;
pub(super) mod wrappers;

pub(super) use options::Arguments;

use super::{
    Effect,
    rules::{self, Rule},
    shell::Walker,
    word::{Value, Word},
};

/// A program that is named by a path is taken for the well-known one only in these folders.
const SYSTEM_FOLDERS: &[&str] = &["/bin", "/sbin", "/usr/bin", "/usr/sbin", "/usr/local/bin", "/opt/homebrew/bin"];

/// A program or subcommand with its arguments read, as a rule's own check gets it.
pub(super) struct Call<'a> {
    /// Such as `git stash`.
    pub name: &'a str,
    pub arguments: &'a Arguments<'a>,
    pub input: &'a Value,
}

impl Walker {
    /// Judges a program's start, and returns what it prints.
    pub fn run(&mut self, words: &[Word], input: &Value) -> Value {
        let Some((program, arguments)) = words.split_first() else { return Value::Any };
        self.invoke(words, |this| {
            let output = match program.literal() {
                Some(path) => this.program(path, arguments, input),
                None => {
                    this.doubt("the program to run is only known when it runs");
                    Value::Any
                }
            };
            if this.invocation().is_some_and(|invocation| invocation.effect == Effect::Unknown) {
                arguments.iter().for_each(|word| this.mention_source(word.raw()));
                if let Value::Text(text) = input {
                    this.mention_source(text);
                }
            }
            output
        })
    }

    /// Notes an effect, with the usual reason.
    pub fn blame(&mut self, effect: Effect, culprit: impl std::fmt::Display) {
        self.raise(effect, || format!("`{culprit}` {}", effect.phrase()));
    }

    fn program(&mut self, path: &str, words: &[Word], input: &Value) -> Value {
        let (folder, name) = path.rsplit_once('/').map_or((None, path), |(folder, name)| (Some(folder), name));
        let rule = rules::find(name);
        if rule.is_none() || folder.is_some_and(|folder| !SYSTEM_FOLDERS.contains(&folder)) {
            self.raise(Effect::Unknown, || format!("planwright does not know what `{path}` does"));
        }
        rule.map_or(Value::Any, |rule| self.apply(rule, name, words, input))
    }

    fn apply(&mut self, rule: &Rule, name: &str, words: &[Word], input: &Value) -> Value {
        if rule.only_tells_about_itself(words) {
            return Value::Any;
        }
        if !rule.subcommands.is_empty() {
            let head = Arguments::leading(rule, words);
            if let Some((first, rest)) = head.rest.split_first() {
                if first.literal().is_none() {
                    self.raise(Effect::Unknown, || format!("the subcommand of `{name}` is only known when it runs"));
                } else if let Some(subcommand) = rules::find_in(rule.subcommands, first.raw()) {
                    let call = Call { name, arguments: &head, input };
                    self.judge_options(rule, &call, Some(rule.flags.unwrap_or_default()), false);
                    if let Some(check) = rule.check {
                        check(self, &Call { arguments: &Arguments { rest: &[], ..head }, name, input });
                    }
                    if let Some(invocation) = self.invocation() {
                        invocation.subcommands.push(invocation.words.len() - rest.len() - 1);
                    }
                    return self.apply(subcommand, &format!("{name} {}", first.raw()), rest, input);
                }
            }
        }
        self.apply_last(rule, name, words, input)
    }

    fn apply_last(&mut self, rule: &Rule, name: &str, words: &[Word], input: &Value) -> Value {
        let arguments = Arguments::of(rule, words);
        let call = Call { name, arguments: &arguments, input };
        if let Some(invocation) = self.invocation() {
            invocation.runs_operand = rule.runs_operand || !rule.subcommands.is_empty();
        }
        let is_spared = arguments.has_exactly(rule.unless.0);
        if is_spared {
            self.blame(rule.unless.1, name);
        } else if arguments.is_unsure && !rule.unless.0.is_empty() && rule.effect < Effect::Destroys {
            self.blame(rule.effect.min(Effect::Unknown), name);
        } else {
            self.blame(rule.effect, name);
            if let Some((most, effect)) = rule.operands {
                self.judge_operands(&call, most, effect);
            }
        }
        self.judge_options(rule, &call, rule.flags, is_spared);
        let output = rule.check.map(|check| check(self, &call));
        match rule.prints {
            Some(prints) if !arguments.is_unsure => prints(&call),
            _ => output.unwrap_or(Value::Any),
        }
    }

    fn judge_operands(&mut self, call: &Call<'_>, most: usize, effect: Effect) {
        let operands = &call.arguments.operands;
        match operands.get(most) {
            // It may be an output that is no file.
            Some(extra) if extra.raw() == "-" || rules::is_harmless_sink(extra.raw()) => {
                self.blame(Effect::Unknown, call.name);
            }
            Some(extra) if extra.literal().is_some() || !call.arguments.is_unsure => {
                self.blame(effect, format_args!("{} {}", call.name, extra.raw()));
            }
            _ if operands.iter().any(|operand| operand.may_be_many()) => self.blame(Effect::Unknown, call.name),
            _ => {}
        }
    }

    /// With `known` options, any other is unknown. `is_spared` says that it is a dry run.
    fn judge_options(&mut self, rule: &Rule, call: &Call<'_>, known: Option<&str>, is_spared: bool) {
        let Call { name, arguments, .. } = call;
        if arguments.is_unsure && rule.minds_options() {
            self.raise(Effect::Unknown, || format!("`{name}` gets arguments that are only known when it runs"));
        }
        for option in &arguments.options {
            let is_known = rule.lists(&option.name);
            let mut matching = rule.when.iter().filter(|(names, _)| option.is_one_of(names, !is_known));
            match matching.next() {
                Some((_, effect)) if is_spared && effect.is_irreversible() => {}
                Some(&(_, effect)) => self.blame(effect, format_args!("{name} {}", option.name)),
                None if known.is_some() && !is_known => {
                    let reason = || format!("planwright does not know what `{name} {}` does", option.name);
                    self.raise(Effect::Unknown, reason);
                }
                None => {}
            }
        }
    }
}
