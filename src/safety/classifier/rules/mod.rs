//! The table of what programs do, written from their manuals.
//!
//! Names and options are separated by spaces. A long option also stands for its abbreviations.

pub(super) mod environment;
mod files;
mod git;
mod shell;
mod system;
mod text;
mod toolchains;

use super::{
    Effect,
    programs::Call,
    shell::Walker,
    word::{Value, Word},
};

const TABLES: &[&[Rule]] = &[text::RULES, files::RULES, git::RULES, shell::RULES, toolchains::RULES, system::RULES];

/// Judges what a table cannot, such as a script or an inner command, and returns what the program prints.
pub type Check = fn(&mut Walker, &Call<'_>) -> Value;

pub struct Rule {
    names: &'static str,
    pub effect: Effect,
    pub style: Style,
    /// Options that take a value. `-i?` takes one only if it is attached, and `-x...` takes all that follows.
    valued: &'static str,
    /// The other harmless options. If they are given, an option that the rule does not list makes the verdict unknown.
    pub flags: Option<&'static str>,
    /// Options that have a graver effect. The first match counts.
    pub when: &'static [(&'static str, Effect)],
    /// Options, such as a dry run's, that replace `effect` and lift the limit on operands.
    pub unless: (&'static str, Effect),
    /// The most operands that are harmless, and the effect of more.
    pub operands: Option<(usize, Effect)>,
    /// Arguments that, alone, only print its help or version.
    pub about: &'static str,
    pub subcommands: &'static [Rule],
    /// Its first operand says what it runs.
    pub runs_operand: bool,
    pub check: Option<Check>,
    pub prints: Option<fn(&Call<'_>) -> Value>,
}

/// How a program reads its arguments.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Style {
    /// Letters cluster, and options may follow operands.
    Gnu,
    /// The first operand ends the options.
    OptionsFirst,
    /// Options are whole words after one dash or two, as in Go's tools.
    SingleDash,
    /// The same, and the first operand ends them: `xxd file -p` writes a file named `-p`.
    SingleDashFirst,
    /// The first word is a cluster even without a dash, as in `tar xf`.
    Bundled,
    /// The rule's check reads them.
    Own,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Takes {
    Nothing,
    Value,
    AttachedValue,
    Rest,
}

const fn rule(effect: Effect, names: &'static str) -> Rule {
    Rule {
        names,
        effect,
        style: Style::Gnu,
        valued: "",
        flags: None,
        when: &[],
        unless: ("", Effect::Reads),
        operands: None,
        about: "--help --version",
        subcommands: &[],
        runs_operand: false,
        check: None,
        prints: None,
    }
}

const fn reads(names: &'static str) -> Rule {
    rule(Effect::Reads, names)
}

/// A subcommand that hands even `--help` on to a script of the project's.
const fn script(effect: Effect, names: &'static str) -> Rule {
    rule(effect, names).about("").running()
}

/// A program whose options are followed by a command.
const fn wrapper(effect: Effect, names: &'static str, check: Check) -> Rule {
    rule(effect, names).style(Style::OptionsFirst).flags("").check(check).running()
}

impl Rule {
    const fn style(self, style: Style) -> Self {
        Self { style, ..self }
    }

    const fn valued(self, valued: &'static str) -> Self {
        Self { valued, ..self }
    }

    const fn flags(self, flags: &'static str) -> Self {
        Self { flags: Some(flags), ..self }
    }

    const fn when(self, when: &'static [(&'static str, Effect)]) -> Self {
        Self { when, ..self }
    }

    const fn unless(self, options: &'static str, effect: Effect) -> Self {
        Self { unless: (options, effect), ..self }
    }

    const fn operands(self, most: usize, effect: Effect) -> Self {
        Self { operands: Some((most, effect)), ..self }
    }

    const fn about(self, about: &'static str) -> Self {
        Self { about, ..self }
    }

    const fn subcommands(self, subcommands: &'static [Rule]) -> Self {
        Self { subcommands, ..self }
    }

    const fn running(self) -> Self {
        Self { runs_operand: true, ..self }
    }

    const fn check(self, check: Check) -> Self {
        Self { check: Some(check), ..self }
    }

    const fn prints(self, prints: fn(&Call<'_>) -> Value) -> Self {
        Self { prints: Some(prints), ..self }
    }

    pub fn takes(&self, option: &str) -> Takes {
        let mut endings = self.valued.split(' ').filter_map(|name| name.strip_prefix(option));
        let takes = endings.find_map(|ending| match ending {
            "" => Some(Takes::Value),
            "?" => Some(Takes::AttachedValue),
            "..." => Some(Takes::Rest),
            _ => None,
        });
        takes.unwrap_or(Takes::Nothing)
    }

    /// Whether the rule spells this option out as a flag or as taking a value.
    pub fn lists(&self, option: &str) -> bool {
        let flags = [self.flags.unwrap_or_default(), self.unless.0];
        self.takes(option) != Takes::Nothing || flags.iter().any(|names| has_name(names, option))
    }

    /// Whether these arguments only ask for its help or version, maybe in more detail.
    pub fn only_tells_about_itself(&self, words: &[Word]) -> bool {
        let is_about = |word: &Word| !word.raw().is_empty() && has_name(self.about, word.raw());
        match words {
            [only] => is_about(only),
            [first, second] => first.raw() == "--version" && is_about(first) && second.raw() == "--verbose",
            _ => false,
        }
    }

    /// Whether any option could make it do more than `effect`.
    pub fn minds_options(&self) -> bool {
        self.flags.is_some() || !self.when.is_empty() || !self.unless.0.is_empty() || self.operands.is_some()
    }
}

fn has_name(names: &str, wanted: &str) -> bool {
    names.contains(wanted) && names.split(' ').any(|name| name == wanted)
}

/// The rule of a program. A version at the end of its name, as in `python3.12`, is ignored.
pub fn find(program: &str) -> Option<&'static Rule> {
    let look_up = |name: &str| TABLES.iter().find_map(|table| find_in(table, name));
    look_up(program).or_else(|| {
        let name = program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.' || c == '-');
        look_up(name).filter(|_| has_name("python pip pypy ruby perl php lua gcc g++ clang clang++", name))
    })
}

pub fn find_in(table: &'static [Rule], name: &str) -> Option<&'static Rule> {
    table.iter().find(|rule| has_name(rule.names, name))
}

/// Whether writing to this path changes no file.
pub fn is_harmless_sink(path: &str) -> bool {
    matches!(path, "/dev/null" | "/dev/tty" | "/dev/stdout" | "/dev/stderr" | "/dev/fd/1" | "/dev/fd/2" | "/dev/fd/63")
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    fn assert_distinct<'a>(rules: impl Iterator<Item = &'a Rule>) {
        let mut seen = HashSet::new();
        for rule in rules {
            for name in rule.names.split(' ') {
                assert!(!name.is_empty() && seen.insert(name), "`{name}` in `{}` is empty or listed twice", rule.names);
            }
            assert_distinct(rule.subcommands.iter());
        }
    }

    #[test]
    fn no_rule_is_hidden_by_an_earlier_one() {
        assert_distinct(TABLES.iter().copied().flatten());
    }
}
