//! The words that plans are recognised by. They are data, in `vocabulary.txt`.

use std::{collections::HashMap, sync::LazyLock};

use super::inline::words;

/// A list of phrases in `vocabulary.txt`, by the name in its `[header]`.
#[derive(Clone, Copy)]
pub struct List(&'static str);

pub const DONE: List = List("done");
pub const SKIPPED: List = List("skipped");
pub const OPEN: List = List("open");
pub const EVERYDAY_STATUS: List = List("everyday status");
pub const NOTHING: List = List("nothing");
pub const YES: List = List("yes");
pub const VERB: List = List("verb");
pub const PROSE: List = List("prose");
pub const STATEMENT: List = List("statement");
pub const PROGRAM: List = List("program");
pub const BEFORE_COMMAND: List = List("before a command");
pub const AFTER_COMMAND: List = List("after a command");
pub const SEARCH: List = List("search");
pub const TEST_RUNNER: List = List("test runner");
pub const PRINTS_A_VALUE: List = List("prints a value");
pub const KIND_OF_OUTPUT: List = List("kind of output");
pub const OUTCOME: List = List("outcome");
pub const DESCRIBES: List = List("describes");
pub const BESIDE_FILE: List = List("beside a file");
pub const PLAN: List = List("plan");
pub const TASK_LIST: List = List("task list");
pub const PREAMBLE: List = List("preamble");
pub const REPORT: List = List("report");
pub const MANUAL: List = List("manual");
pub const OF_A_PLAN: List = List("chapter of a plan");
pub const OF_A_MANUAL: List = List("chapter of a manual");
pub const REVISED: List = List("revised");
pub const ABOUT: List = List("about");
pub const PROGRESS: List = List("progress");
pub const CHOICE: List = List("choice");
pub const ALL_BEFORE: List = List("all before");
pub const AND: List = List("and");
pub const THROUGH: List = List("through");

struct Vocabulary {
    lists_of: HashMap<&'static str, Vec<&'static str>>,
    /// Phrases in scripts that put no space between words, or that glue particles to them.
    unspaced: Vec<(&'static str, &'static str)>,
}

static VOCABULARY: LazyLock<Vocabulary> = LazyLock::new(|| {
    let mut vocabulary = Vocabulary { lists_of: HashMap::new(), unspaced: Vec::new() };
    let mut list = "";
    for line in include_str!("vocabulary.txt").lines().filter(|line| !line.starts_with('#')) {
        if let Some(name) = line.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
            list = name;
            continue;
        }
        for phrase in line.split(',').map(str::trim).filter(|phrase| !phrase.is_empty()) {
            vocabulary.lists_of.entry(phrase).or_default().push(list);
            if phrase.starts_with(is_unspaced) {
                vocabulary.unspaced.push((phrase, list));
            }
        }
    }
    vocabulary
});

/// Whether the character is Chinese, Japanese or Korean.
pub fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{3040}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}')
}

fn lists_of(phrase: &str) -> &'static [&'static str] {
    VOCABULARY.lists_of.get(phrase).map_or(&[], Vec::as_slice)
}

/// A text's meaning shows in its first words; looking no further keeps the cost of a long line down.
const BYTES_READ: usize = 160;

fn start_of(text: &str) -> &str {
    &text[..text.floor_char_boundary(BYTES_READ)]
}

/// The lists that have a phrase of up to three words that occurs in `text`.
fn lists_in(text: &str) -> Vec<&'static str> {
    let start = start_of(text);
    let words: Vec<String> = words(start).collect();
    let mut found = Vec::new();
    for phrase in (1..=3).flat_map(|length| words.windows(length)) {
        found.extend(lists_of(&phrase.join(" ")));
    }

    if start.contains(is_unspaced) {
        found.extend(VOCABULARY.unspaced.iter().filter(|(phrase, _)| start.contains(phrase)).map(|(_, list)| list));
    }
    found
}

/// The value of the first list in `table` that has exactly this phrase, whatever its case and punctuation.
pub fn exactly<T: Clone>(text: &str, table: &[(&str, T)]) -> Option<T> {
    let phrase: Vec<String> = words(start_of(text)).take(6).collect();
    first_of(lists_of(&phrase.join(" ")), table)
}

/// The value of the first list in `table` that has a phrase which occurs in `text`.
pub fn within<T: Clone>(text: &str, table: &[(&str, T)]) -> Option<T> {
    first_of(&lists_in(text), table)
}

fn first_of<T: Clone>(found: &[&str], table: &[(&str, T)]) -> Option<T> {
    table.iter().find(|(list, _)| found.contains(list)).map(|(_, value)| value.clone())
}

impl List {
    pub fn has(self, phrase: &str) -> bool {
        exactly(phrase, &[(self.0, ())]).is_some()
    }

    pub fn occurs_in(self, text: &str) -> bool {
        lists_in(text).contains(&self.0)
    }

    /// Whether `text` starts with one of the list's phrases.
    pub fn starts(self, text: &str) -> bool {
        let words: Vec<String> = words(start_of(text)).take(3).collect();
        (1..=words.len()).any(|length| lists_of(&words[..length].join(" ")).contains(&self.0))
    }

    /// Whether `text` ends with one of the list's phrases, but for numbers.
    pub fn ends(self, text: &str) -> bool {
        let words: Vec<String> = words(start_of(text)).filter(|word| word.contains(char::is_alphabetic)).collect();
        let Some(last) = words.last() else { return false };
        (words.len().saturating_sub(3)..words.len()).any(|from| lists_of(&words[from..].join(" ")).contains(&self.0))
            || VOCABULARY.unspaced.iter().any(|(phrase, list)| *list == self.0 && last.ends_with(phrase))
    }
}

/// What a heading, or the line that introduces a list, says about what follows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// Never work to do now, whatever is nested in it: risks, criteria, rejected options.
    Aside,
    /// Either how to verify the work or, among other work, the writing of tests.
    Testing,
    /// Explanation, which may still hold a section of tasks.
    Background,
    Neutral,
    /// Holds the tasks only if nothing better does: files to change, next steps.
    Hint,
    /// Describes the work: changes, implementation, approach.
    Work,
    Tasks,
}

impl Role {
    pub fn of(heading: &str) -> Self {
        const ROLES: &[(&str, Role)] = &[
            ("section: tasks despite", Role::Tasks),
            ("section: aside", Role::Aside),
            ("risks", Role::Aside),
            ("section: testing", Role::Testing),
            ("section: hint", Role::Hint),
            ("section: tasks", Role::Tasks),
            ("section: work", Role::Work),
            ("section: background", Role::Background),
            ("context", Role::Background),
            ("description", Role::Background),
        ];
        let role = within(heading, ROLES).unwrap_or(Self::Neutral);
        // "Migration plan" is one; "Plan editor" is not.
        let is_plan = matches!(role, Self::Neutral | Self::Work | Self::Background)
            && List("section: tasks, as last word").ends(heading);
        if is_plan { Self::Tasks } else { role }
    }
}
