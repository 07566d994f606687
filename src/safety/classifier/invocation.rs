//! One program's start, what it does, and how a user's rule matches it.

use super::{Verdict, word::Word};

/// What a program does, from the mildest to the gravest.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    #[default]
    Reads,
    Unknown,
    /// Uses the network, and may or may not change something.
    Connects,
    /// Talks to a daemon, or to another machine with the user's credentials.
    Remote,
    Writes,
    Builds,
    Downloads,
    /// Changes the system, or works with the user's credentials.
    Administers,
    /// Destroys what no snapshot holds.
    Destroys,
    /// Changes something elsewhere, for good.
    Publishes,
}

/// What a program needs that the workspace sandbox does not give.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    Workspace,
    Network,
    Outside,
}

impl Effect {
    pub fn verdict(self) -> Verdict {
        match self {
            Self::Reads => Verdict::ReadOnly,
            Self::Unknown | Self::Connects | Self::Remote => Verdict::Unknown,
            _ => Verdict::Mutating,
        }
    }

    pub fn reach(self) -> Reach {
        match self {
            Self::Connects | Self::Downloads => Reach::Network,
            Self::Remote | Self::Administers | Self::Publishes => Reach::Outside,
            _ => Reach::Workspace,
        }
    }

    pub fn is_irreversible(self) -> bool {
        self >= Self::Destroys
    }

    pub(super) fn phrase(self) -> &'static str {
        match self {
            Self::Reads => "only reads",
            Self::Unknown => "may write files or run other programs",
            Self::Connects => "uses the network",
            Self::Remote => "talks to a service or another machine",
            Self::Writes => "changes files or other state",
            Self::Builds => "builds or tests, which writes files",
            Self::Downloads => "downloads or installs",
            Self::Administers => "acts outside the workspace",
            Self::Destroys => "destroys what undo cannot bring back",
            Self::Publishes => "changes something elsewhere, which undo cannot take back",
        }
    }
}

#[derive(Debug, Clone)]
pub struct Invocation {
    pub(super) words: Vec<Word>,
    /// Where in `words` its subcommands are.
    pub(super) subcommands: Vec<usize>,
    /// Its first operand says what it runs, as in `npm run build` or `python3 report.py`.
    pub(super) runs_operand: bool,
    /// Its own effect: a plain wrapper, such as `timeout`, only reads.
    pub effect: Effect,
    /// It is started by a program whose effect includes it, as `pytest` is in `uv run pytest`.
    pub inner: bool,
}

impl Invocation {
    /// The program's name without its folder.
    pub fn program(&self) -> &str {
        self.words.first().map_or("", |word| word.raw().rsplit('/').next().unwrap_or_default())
    }

    /// Whether these are exactly its first words. This is how an allow rule matches.
    pub fn starts_with(&self, rule: &[String]) -> bool {
        !rule.is_empty()
            && rule.len() <= self.words.len()
            && rule.iter().zip(&self.words).all(|(wanted, word)| word.spelling().is_some_and(|text| text == *wanted))
    }

    /// Whether the rule is this very command, with nothing left over.
    pub fn equals(&self, rule: &[String]) -> bool {
        rule.len() == self.words.len() && self.starts_with(rule)
    }

    /// Whether it is the rule's command, whatever the program's folder and the order or clustering of the options.
    /// This is how a deny rule matches.
    pub fn resembles(&self, rule: &[String]) -> bool {
        let Some((program, rule)) = rule.split_first() else { return false };
        if program.rsplit('/').next() != Some(self.program()) {
            return false;
        }
        let spelt = |word: &Word| word.spelling().unwrap_or_default();
        let after = self.subcommands.last().map_or(1, |last| last + 1);
        let named = self.subcommands.iter().map(|&at| &self.words[at]);
        let mut operands = named.chain(&self.words[after..]).map(spelt).filter(|text| !text.starts_with('-'));
        let options: Vec<String> = self.words[1..].iter().map(spelt).filter(|text| text.starts_with('-')).collect();
        let has_letter = |letter: char| options.iter().any(|it| !it.starts_with("--") && it.contains(letter));
        rule.iter().all(|wanted| match wanted.strip_prefix('-') {
            None => operands.next().is_some_and(|operand| operand == *wanted),
            Some(long) if long.starts_with('-') => {
                options.iter().any(|it| it == wanted || it.split('=').next() == Some(wanted))
            }
            Some(letters) => letters.chars().all(has_letter),
        })
    }

    /// The words that an "always" answer should cover. None if some of them are only known when it runs.
    pub fn prefix(&self, whole: bool) -> Option<Vec<String>> {
        let named = self.subcommands.last().map_or(1, |last| last + 1);
        let end = if whole {
            self.words.len()
        } else if self.runs_operand {
            let operand = self.words[named..].iter().position(|word| !word.raw().starts_with('-'));
            operand.map_or(self.words.len(), |at| named + at + 1)
        } else {
            named
        };
        self.words[..end].iter().map(Word::spelling).collect()
    }
}
