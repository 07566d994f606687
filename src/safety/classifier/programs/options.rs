//! Reads a program's arguments into options and operands, the way that its rule says the program does.

use crate::safety::classifier::{
    rules::{Rule, Style, Takes},
    word::{Word, mark},
};

pub struct Given {
    /// With its dashes: `-o`, or `--out` as it was abbreviated.
    pub name: String,
    pub value: Option<Word>,
}

impl Given {
    /// Whether it is one of these names, or, as most programs allow, the start of a long one.
    pub fn is_one_of(&self, names: &str, abbreviated: bool) -> bool {
        let may_be_short_for = abbreviated && self.name.len() > 2 && self.name.starts_with("--");
        names.split(' ').any(|name| name == self.name || (may_be_short_for && name.starts_with(&self.name)))
    }
}

#[derive(Default)]
pub struct Arguments<'a> {
    pub options: Vec<Given>,
    pub operands: Vec<&'a Word>,
    /// The words that were left unread: a wrapper's command, or a subcommand and its arguments.
    pub rest: &'a [Word],
    /// There may be options that the text does not show.
    pub is_unsure: bool,
}

impl<'a> Arguments<'a> {
    pub fn of(rule: &Rule, words: &'a [Word]) -> Self {
        match rule.style {
            Style::Own => Self { rest: words, ..Self::default() },
            Style::OptionsFirst | Style::SingleDashFirst => {
                let this = Self::read(rule, words, true);
                let is_unsure = this.is_unsure || this.rest.first().is_some_and(Word::may_hide_option);
                Self { operands: this.rest.iter().collect(), is_unsure, ..this }
            }
            _ => Self::read(rule, words, false),
        }
    }

    /// The options before a subcommand.
    pub fn leading(rule: &Rule, words: &'a [Word]) -> Self {
        // `cargo +nightly build`
        let toolchain = words.first().is_some_and(|word| word.raw().starts_with('+'));
        Self::read(rule, &words[usize::from(toolchain)..], true)
    }

    pub fn has(&self, names: &str) -> bool {
        self.options.iter().any(|option| option.is_one_of(names, true))
    }

    /// Whether one of these is spelt out, and no `--no-` option or value takes it back.
    pub fn has_exactly(&self, names: &str) -> bool {
        let is_on = |option: &Given| option.value.as_ref().is_none_or(|value| value.raw() != "false");
        let negates = |option: &Given| {
            // `--no-merged` may be one of the names itself.
            let negated = option.name.strip_prefix("--no-").filter(|_| !option.is_one_of(names, false));
            negated.is_some_and(|start| names.split(" --").any(|name| name.trim_start_matches('-').starts_with(start)))
        };
        self.options.iter().any(|option| option.is_one_of(names, false) && is_on(option))
            && !self.options.iter().any(negates)
    }

    pub fn values(&self, names: &str) -> impl Iterator<Item = &Word> {
        self.options.iter().filter(move |option| option.is_one_of(names, false)).flat_map(|option| &option.value)
    }

    fn read(rule: &Rule, words: &'a [Word], stops_at_operand: bool) -> Self {
        let mut this = Self::default();
        let mut words = words.iter();
        let is_single_dash = matches!(rule.style, Style::SingleDash | Style::SingleDashFirst);
        if rule.style == Style::Bundled
            && let Some(first) = words.as_slice().first().and_then(Word::literal).filter(|it| !it.starts_with('-'))
        {
            words.next();
            first.chars().for_each(|letter| this.option(rule, format!("-{letter}"), None, &mut words));
        }
        loop {
            let unread = words.as_slice();
            let Some(word) = words.next().filter(|_| this.rest.is_empty()) else { return this };
            let text = word.raw();
            if text == "--" {
                this.rest = words.as_slice();
                this.operands.extend(this.rest.iter().filter(|_| !stops_at_operand));
                // Had an option that the rule does not list taken `--` for its value, these would be options.
                this.is_unsure |= !stops_at_operand && this.rest.iter().any(|word| is_risky(rule, word));
                this.rest = if stops_at_operand { this.rest } else { &[] };
                return this;
            } else if text.len() < 2 || !text.starts_with('-') {
                if stops_at_operand {
                    return Self { rest: unread, ..this };
                }
                this.is_unsure |= word.may_hide_option();
                this.operands.push(word);
            } else if text.starts_with("--") || is_single_dash {
                let (name, value) = text.split_once('=').map_or((text, None), |(name, value)| (name, Some(value)));
                let name = if is_single_dash { name.replacen("--", "-", 1) } else { name.to_owned() };
                this.is_unsure |= word.may_spill();
                this.option(rule, name, value, &mut words);
            } else {
                this.is_unsure |= word.may_spill();
                this.cluster(rule, &text[1..], &mut words);
            }
        }
    }

    fn cluster(&mut self, rule: &Rule, letters: &str, words: &mut std::slice::Iter<'a, Word>) {
        for (at, letter) in letters.char_indices() {
            let name = format!("-{letter}");
            if rule.takes(&name) != Takes::Nothing {
                let attached = Some(&letters[at + letter.len_utf8()..]).filter(|value| !value.is_empty());
                return self.option(rule, name, attached, words);
            }
            // A count, as in `head -20`.
            if !(letter.is_ascii_digit() || letter == mark::NUMBER || letter == mark::SPLIT) || rule.lists(&name) {
                self.option(rule, name, None, words);
            }
        }
    }

    fn option(&mut self, rule: &Rule, name: String, attached: Option<&str>, words: &mut std::slice::Iter<'a, Word>) {
        self.is_unsure |= name.contains(mark::is_mark);
        let value = match (rule.takes(&name), attached) {
            (Takes::Rest, attached) => {
                self.is_unsure |= attached.is_some();
                self.rest = words.as_slice();
                None
            }
            (_, Some(value)) => Some(Word::new(value)),
            // Programs that share a rule, and versions of one, differ on which options take a value.
            (Takes::Value, None) => words.next().inspect(|value| self.is_unsure |= is_risky(rule, value)).cloned(),
            _ => None,
        };
        self.is_unsure |= value.as_ref().is_some_and(Word::may_spill);
        self.options.push(Given { name, value });
    }
}

/// Whether the word, read as a long option, would give the program a graver effect.
fn is_risky(rule: &Rule, word: &Word) -> bool {
    let name = word.raw().split('=').next().unwrap_or_default();
    let mut risky = rule.when.iter().flat_map(|(names, _)| names.split(' '));
    name.len() > 2 && name.starts_with("--") && risky.any(|long| long.starts_with(name))
}
