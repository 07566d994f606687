//! Says from a shell command's text whether it changes anything.
//!
//! `shell` follows bash's syntax to every program that would start, `rules` is the table of what programs do, and
//! `programs` applies that table. Whatever cannot be shown to only read is `unknown`.

mod invocation;
mod programs;
mod rules;
mod shell;
mod word;

use std::fmt;

pub use invocation::{Effect, Invocation, Reach};

/// The longest command that is judged.
pub const MAX_BYTES: usize = 256 * 1024;
/// How deeply commands, substitutions and wrappers may nest.
pub const MAX_DEPTH: usize = 100;
/// How many `|` a command may hold, quoted ones included.
pub const MAX_PIPES: usize = 2000;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    #[default]
    ReadOnly,
    Unknown,
    Mutating,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::ReadOnly => "read-only",
            Self::Unknown => "unknown",
            Self::Mutating => "mutating",
        })
    }
}

#[derive(Debug, Clone, Default)]
pub struct Classification {
    pub verdict: Verdict,
    /// Why, as a clause: "`sed -i` changes files or other state".
    pub reason: String,
    /// The gravest effect of any part.
    pub effect: Effect,
    /// Every program that it would start, outermost first.
    pub commands: Vec<Invocation>,
    /// Some effect belongs to none of `commands`: a redirection, a variable, syntax that was not understood.
    pub unattributed: bool,
    /// It is past the limits on size or nesting, so parts of it were not looked at.
    pub oversized: bool,
    /// Words that may name a file to read.
    pub mentioned: Vec<NamedPath>,
    /// The shell itself opens a file for it, as with `< file`.
    pub reads_by_redirection: bool,
    /// It searches folders, or passes on names that it finds as it runs.
    pub reads_unnamed: bool,
    /// Files that it visibly writes or removes.
    pub written: Vec<NamedPath>,
    /// Files that it visibly removes, and folders that it removes with all that they hold.
    pub removed: Vec<NamedPath>,
    /// Files and folders that it visibly moves elsewhere, or has git move or remove.
    pub moved: Vec<NamedPath>,
    /// Folders that it visibly copies with all that they hold.
    pub copied: Vec<NamedPath>,
    /// Folders that it changes to, in order. A relative path may start at any of them.
    pub folders: Vec<String>,
}

/// These change refs or files along with the settings that describe them.
const TIED_TO_SETTINGS: &[&str] =
    &["git remote rename", "git remote remove", "git remote rm", "git sparse-checkout", "git submodule"];

impl Classification {
    /// Whether git does all in it that is more than reading, and in a way that leaves a whole repository even if its
    /// settings are then taken back.
    pub fn only_git_acts(&self) -> bool {
        let is_tied = |it: &Invocation| {
            TIED_TO_SETTINGS.iter().any(|rule| it.resembles(&rule.split(' ').map(String::from).collect::<Vec<_>>()))
        };
        let mut acting = self.commands.iter().filter(|it| it.effect != Effect::Reads).peekable();
        !self.unattributed && acting.peek().is_some() && acting.all(|it| it.program() == "git" && !is_tied(it))
    }
}

/// A path as a command spells it: relative, absolute, or starting with `~`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct NamedPath {
    pub text: String,
    /// The shell would expand its wildcards.
    pub is_glob: bool,
}

pub fn classify(command: &str) -> Classification {
    shell::Walker::judge(command)
}

/// The parts of a program's source that may be paths.
pub fn paths_in_source(source: &str) -> impl Iterator<Item = NamedPath> {
    source
        .split(|c: char| c.is_whitespace() || "'\"`()[]{}<>,;=:|&".contains(c))
        .filter(|part| part.starts_with(['.', '/', '~']) || part.contains('/'))
        .map(|part| NamedPath { text: part.to_owned(), is_glob: false })
}
