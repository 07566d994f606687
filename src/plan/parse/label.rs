//! Splits the first line of a task into its tick, its number and its title.

use super::{
    inline::{plain, words},
    vocabulary::{self, is_unspaced},
};
use crate::plan::TaskStatus;

/// What a number counts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Unit {
    /// A bare number: `3.`, `2.1`.
    Plain,
    /// Letters and digits: `T001`, `US2`.
    Code,
    Task,
    Step,
    Phase,
    /// Any other word that a heading counts by: `Bug 2: …`.
    Other,
    /// Options, decisions, risks and their like.
    NotWork,
}

impl Unit {
    pub fn is_work(self) -> bool {
        matches!(self, Self::Task | Self::Step | Self::Phase)
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Number {
    pub unit: Unit,
    /// The word or letters before it, in lower case.
    pub word: String,
    /// Without leading zeros, in lower case: `7`, `2.1`, `b`.
    pub value: String,
}

impl Number {
    pub fn plain(value: impl ToString) -> Self {
        Self { unit: Unit::Plain, word: String::new(), value: value.to_string() }
    }

    pub fn depth(&self) -> usize {
        self.value.matches('.').count()
    }
}

#[derive(Debug, Clone, Default)]
pub struct Label {
    pub number: Option<Number>,
    pub title: String,
    /// What its checkbox says.
    pub tick: Option<TaskStatus>,
    /// What a sign or word beside the title says.
    pub mark: Option<TaskStatus>,
    pub stars: Option<u8>,
}

const DONE_SIGNS: [char; 5] = ['✅', '✓', '✔', '☑', '☒'];
const OPEN_SIGNS: [char; 9] = ['⬜', '☐', '⏳', '🔲', '🚧', '🔄', '❌', '⏸', '□'];
const SEPARATORS: [char; 11] = [':', '：', '.', ')', '-', '–', '—', '、', '·', '．', '|'];

impl Label {
    /// `numbered`: the list marker has already given it a number, so one in the text is part of the title.
    pub fn read(text: &str, numbered: bool) -> Self {
        let mut label = Self::default();
        if text.starts_with("~~") {
            label.mark = Some(TaskStatus::Completed);
        }
        let text = plain(text);
        let mut rest = label.take_marks(&text);
        if let Some((number, after)) = leading_number(rest.trim_start_matches(is_decoration))
            && !(numbered && matches!(number.unit, Unit::Plain | Unit::NotWork))
        {
            let title = label.take_marks(after_separator(after));
            if !title.is_empty() && number.unit != Unit::NotWork {
                rest = title;
            }
            label.number = Some(number);
        }
        label.title = label.take_trailing_marks(rest).to_owned();
        label
    }

    /// Reads a heading, where a word that we do not know may number it too.
    pub fn of_heading(text: &str) -> Self {
        let mut label = Self::read(text, false);
        let (word, rest) = label.title.split_at(label.title.find(|c: char| !c.is_alphabetic()).unwrap_or(0));
        if label.number.is_none()
            && !word.is_empty()
            && let Some((number, rest)) = number(rest.trim_start()).filter(|(number, _)| number.value.len() <= 2)
            && [":", "：", " — ", " – ", " - ", ". "].iter().any(|separator| rest.starts_with(separator))
        {
            label.number = Some(Number { unit: Unit::Other, word: word.to_lowercase(), ..number });
            let title = after_separator(rest).to_owned();
            label.title = label.take_marks(&title).to_owned();
        }
        label
    }

    pub fn unit(&self) -> Option<Unit> {
        self.number.as_ref().map(|number| number.unit)
    }

    /// Whether it is numbered as a task, a step or a phase.
    pub fn names_work(&self) -> bool {
        self.unit().is_some_and(Unit::is_work)
    }

    /// Takes boxes, signs, tags such as `[P]` and time stamps from the front.
    fn take_marks<'a>(&mut self, mut text: &'a str) -> &'a str {
        loop {
            text = text.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{fe0f}');
            if let Some((status, rest)) = leading_box(text) {
                self.tick.get_or_insert(status);
                // Kiro marks an optional task `[ ]*`.
                text = rest.strip_prefix("* ").or(rest.strip_prefix("\\* ")).unwrap_or(rest);
            } else if let Some(status) = text.chars().next().and_then(sign) {
                let slot = if text.starts_with(['☐', '☑', '☒']) { &mut self.tick } else { &mut self.mark };
                slot.get_or_insert(status);
                text = &text[text.ceil_char_boundary(1)..];
            } else if let Some(rest) = after_tag(text) {
                text = rest;
            } else {
                return text;
            }
        }
    }

    fn take_trailing_marks<'a>(&mut self, mut text: &'a str) -> &'a str {
        // Nobody writes more than a few, and each round looks at the whole title.
        for _ in 0..4 {
            text = text.trim_end_matches(|c: char| c.is_whitespace() || c == '\u{fe0f}');
            let unrated = text.trim_end_matches(['★', '☆', '⭐', '\u{fe0f}']);
            if let Some(stars) = stars(&text[unrated.len()..]) {
                self.stars = Some(stars);
                text = unrated;
            } else if let Some((status, rest)) = trailing_status(text).filter(|(_, rest)| !rest.trim().is_empty()) {
                self.mark.get_or_insert(status);
                text = rest.trim_end().trim_end_matches(['-', '–', '—']);
            } else {
                break;
            }
        }
        text.trim_end()
    }
}

/// Whether a title tells someone to do something, perhaps after naming a place: "In cart.py, change…".
pub fn is_order(title: &str) -> bool {
    let after_place = title.split_once([',', ':', '—', '–']).map(|(_, rest)| rest.trim_start());
    [Some(title), after_place].into_iter().flatten().any(|text| !text.starts_with('`') && vocabulary::VERB.starts(text))
}

pub fn is_statement(title: &str) -> bool {
    vocabulary::STATEMENT.starts(title) || words(title).any(|word| word == "is" || word == "are")
}

pub fn is_question(title: &str) -> bool {
    title.ends_with(['?', '？', '؟']) || title.contains("? ") && !title.contains('`')
}

/// What follows the punctuation after a number, and a remark before that, as in `Phase 1 (week 2): …`.
fn after_separator(text: &str) -> &str {
    let text = text.trim_start();
    let text = bracketed(text, '(', ')')
        .map(|(_, rest)| rest)
        .filter(|rest| rest.trim_start().starts_with(SEPARATORS))
        .unwrap_or(text)
        .trim_start();
    // The dot of `.gitignore` and the dash of `--force` belong to the title.
    let is_part = |rest: &&str| text.starts_with(['.', '-']) && rest.starts_with(|c: char| c.is_ascii_graphic());
    text.strip_prefix(SEPARATORS).filter(|rest| !is_part(rest)).unwrap_or(text)
}

fn is_decoration(c: char) -> bool {
    c.is_whitespace() || !c.is_ascii() && !c.is_alphanumeric()
}

fn sign(c: char) -> Option<TaskStatus> {
    let done = DONE_SIGNS.contains(&c).then_some(TaskStatus::Completed);
    done.or(OPEN_SIGNS.contains(&c).then_some(TaskStatus::Pending))
}

pub fn stars(text: &str) -> Option<u8> {
    let count = text.matches(['★', '⭐']).count();
    (count > 0).then(|| count.min(5) as u8)
}

fn status_word(text: &str) -> Option<TaskStatus> {
    const WORDS: &[(&str, TaskStatus)] =
        &[("open", TaskStatus::Pending), ("skipped", TaskStatus::Skipped), ("done", TaskStatus::Completed)];
    vocabulary::exactly(text, WORDS)
}

/// The status that a word after a title gives.
fn remark(text: &str) -> Option<TaskStatus> {
    let in_capitals = text.matches(char::is_uppercase).count() > 1;
    status_word(text).filter(|_| in_capitals || !vocabulary::EVERYDAY_STATUS.has(text))
}

/// The status that a `Status:` field or a table's cell gives.
pub fn status(text: &str) -> Option<TaskStatus> {
    let text = text.trim_start_matches(['*', '`', '_', ' ']);
    let starting = [
        (vocabulary::OPEN, TaskStatus::Pending),
        (vocabulary::SKIPPED, TaskStatus::Skipped),
        (vocabulary::DONE, TaskStatus::Completed),
    ];
    let by_word = || starting.into_iter().find_map(|(list, status)| list.starts(text).then_some(status));
    leading_box(text).map(|(status, _)| status).or_else(|| text.chars().next().and_then(sign)).or_else(by_word)
}

/// `[ ]`, `[x]`, `[skipped]` and their like, and what follows.
pub fn leading_box(text: &str) -> Option<(TaskStatus, &str)> {
    let (inside, rest) = bracketed(text, '[', ']')?;
    let status = match inside.trim() {
        _ if rest.starts_with('(') && !inside.trim().is_empty() && inside.len() > 1 => return None,
        "" | "-" | "~" | "/" | ">" | "!" | "?" => TaskStatus::Pending,
        inside => inside.chars().next().and_then(sign).or_else(|| status_word(inside))?,
    };
    Some((status, rest))
}

fn bracketed(text: &str, open: char, close: char) -> Option<(&str, &str)> {
    let text = text.strip_prefix(open)?;
    let end = text[..text.floor_char_boundary(48)].find(close)?;
    Some((&text[..end], &text[end + 1..]))
}

/// What follows `[P]`, `[US1]`, `(P)` or `(2025-12-11 00:00Z)`.
fn after_tag(text: &str) -> Option<&str> {
    let (inside, rest) = bracketed(text, '[', ']').or_else(|| bracketed(text, '(', ')'))?;
    let is_date = inside.get(..5).is_some_and(|year| year.ends_with('-') && year[..4].parse::<u16>().is_ok());
    let is_story = text.starts_with('[') && inside.starts_with("US") && inside.contains(|c: char| c.is_ascii_digit());
    (inside == "P" || is_date || is_story).then_some(rest)
}

/// `… ✅`, `… ✅ DONE`, `… (done)`, `… — COMPLETE`.
fn trailing_status(text: &str) -> Option<(TaskStatus, &str)> {
    if let Some((rest, tag)) = text.strip_suffix("]`").and_then(|text| text.rsplit_once(" `[")) {
        return Some((remark(tag)?, rest));
    }
    if let Some(open) = text.rfind(['(', '[', '（']).filter(|_| text.ends_with([')', ']', '）']))
        && text[..open].ends_with(|c: char| c.is_whitespace() || !c.is_ascii())
        && let Some(status) = remark(&text[open..])
    {
        return Some((status, &text[..open]));
    }
    if let Some((at, status)) = text.char_indices().rev().find_map(|(at, c)| Some((at, sign(c)?))) {
        let after = &text[at..];
        let is_remark =
            after.chars().skip(1).all(is_decoration) || self::status(&after[after.ceil_char_boundary(1)..]).is_some();
        if is_remark && !after.contains('`') && !text[..at].ends_with('(') {
            return Some((status, &text[..at]));
        }
    }
    let (rest, word) = [" — ", " – ", " - "].iter().find_map(|dash| text.rsplit_once(dash))?;
    let shouted = word.split(" (").next().filter(|word| !word.contains(char::is_lowercase));
    let word = shouted.unwrap_or(word);
    Some((remark(word)?, rest))
}

pub fn unit_of(word: &str) -> Option<Unit> {
    const UNITS: &[(&str, Unit)] =
        &[("task", Unit::Task), ("step", Unit::Step), ("phase", Unit::Phase), ("not work", Unit::NotWork)];
    vocabulary::exactly(word, UNITS)
}

/// The number that a title starts with, and what follows it.
fn leading_number(text: &str) -> Option<(Number, &str)> {
    if let Some((inside, rest)) = bracketed(text, '[', ']')
        && let Some((number, "")) = number(inside)
    {
        return Some((number, rest));
    }
    let (number, rest) = number(text)?;
    let separated = rest.trim_start().starts_with(SEPARATORS);
    let written = &text[..text.len() - rest.len()];
    let fits = match number.unit {
        // "3 retries" and "2025-01-02" are no numbering.
        Unit::Plain => {
            let dash_joins = rest.starts_with(['-', ':']) && !rest[1..].starts_with(' ');
            !dash_joins
                && written.len() < 9
                && (separated || number.depth() > 0 || written.ends_with('\u{20e3}'))
                && (written.starts_with(|c: char| !c.is_ascii_alphabetic())
                    || rest.starts_with(". ")
                    || rest.starts_with(") "))
        }
        // Neither are "S3 bucket" and "UTF-8 support".
        Unit::Code => {
            !rest.starts_with('-')
                && (separated || number.word == "t" || number.depth() > 0 || written.contains("0") && written.len() > 3)
        }
        // Nor "Fix 3 bugs".
        _ => {
            separated
                || rest.is_empty()
                || !vocabulary::VERB.has(&number.word) && !rest.trim_start().starts_with(char::is_lowercase)
                || rest.starts_with(" (")
        }
    };
    fits.then_some((number, rest))
}

/// Reads `3`, `#3`, `2.1`, `T001`, `Task 3`, `Phase B`, `第一步` or `1단계`, and gives what follows.
pub fn number(text: &str) -> Option<(Number, &str)> {
    let is_ordinal = text.starts_with('第');
    let text = text.strip_prefix(['#', '第']).unwrap_or(text);
    if let Some((value, rest)) = value(text) {
        // In "1.1 修改…"  the word starts the title.
        let suffix = if is_ordinal { rest.trim_start() } else { rest };
        let unit = (1..=3).rev().find_map(|length| {
            let end = suffix.char_indices().map(|(at, c)| at + c.len_utf8()).nth(length - 1)?;
            let word = Some(&suffix[..end])
                .filter(|word| word.chars().all(is_unspaced) && (is_ordinal || !value.contains('.')))?;
            Some((unit_of(word)?, word, &suffix[end..]))
        });
        match unit {
            Some((unit, word, rest)) => return Some((Number { unit, word: word.into(), value }, rest)),
            None if !rest.starts_with(char::is_alphanumeric)
                || value.contains('.') && rest.starts_with(is_unspaced) =>
            {
                return Some((Number::plain(value), rest));
            }
            None => {}
        }
    }
    let letters = text.find(|c: char| !c.is_alphabetic() || chinese_digit(c).is_some())?;
    let (word, after) = text.split_at(letters);
    let two_words = after.strip_prefix(' ').and_then(|rest| rest.find(' ')).map(|end| text.split_at(letters + 1 + end));
    for (word, after) in
        [(word, after)].into_iter().chain(two_words.filter(|(words, _)| words.ends_with(char::is_alphabetic)))
    {
        let Some(unit) = unit_of(word) else { continue };
        let after = after.trim_start_matches([' ', '\u{a0}', '#', '-', '_']);
        let coded = || code(after).map(|(number, rest)| (format!("{}{}", number.word, number.value), rest));
        if let Some((value, rest)) = coded().or_else(|| value(after))
            && !rest.starts_with(|c: char| c.is_ascii_alphanumeric())
        {
            return Some((Number { unit, word: word.to_lowercase(), value }, rest));
        }
    }
    code(text)
}

fn code(text: &str) -> Option<(Number, &str)> {
    let letters = text.bytes().take_while(u8::is_ascii_uppercase).count();
    let after = &text[letters..];
    let after = after.strip_prefix(['-', '.']).unwrap_or(after);
    let (value, rest) =
        value(after).filter(|_| (1..=5).contains(&letters) && after.starts_with(|c: char| c.is_ascii_digit()))?;
    let number = Number { unit: Unit::Code, word: text[..letters].to_lowercase(), value };
    (!rest.starts_with(|c: char| c.is_ascii_alphanumeric())).then_some((number, rest))
}

fn chinese_digit(c: char) -> Option<usize> {
    "零一二三四五六七八九十".chars().position(|digit| digit == c)
}

/// Digits with dots and perhaps a letter (`2.1`, `3b`), a capital letter, or a Roman or Chinese numeral.
fn value(text: &str) -> Option<(String, &str)> {
    let first = text.chars().next()?;
    if chinese_digit(first).is_some() {
        let rest = text.trim_start_matches(|c| chinese_digit(c).is_some());
        let digits = text[..text.len() - rest.len()].chars().filter_map(chinese_digit).take(3);
        let value = digits.fold(0, |sum, digit| if digit == 10 { sum.max(1) * 10 } else { sum + digit });
        return Some((value.to_string(), rest));
    }
    if first.is_ascii_uppercase() {
        let length = text.bytes().take_while(|byte| b"IVX".contains(byte)).count().clamp(1, 4);
        let rest = &text[length..];
        let goes_on = rest.trim_start_matches(['.', '-']).starts_with(|c: char| c.is_ascii_digit());
        return (!goes_on).then(|| (text[..length].to_lowercase(), rest));
    }
    let (mut parts, mut rest) = (Vec::new(), text);
    loop {
        let digits = rest.bytes().take_while(u8::is_ascii_digit).count();
        parts.push(rest[..digits].parse::<u32>().ok()?.to_string());
        rest = &rest[digits..];
        match rest.strip_prefix('.').filter(|next| parts.len() < 6 && next.starts_with(|c: char| c.is_ascii_digit())) {
            Some(next) => rest = next,
            None => break,
        }
    }
    let mut value = parts.join(".");
    if let [letter, after @ ..] = rest.as_bytes()
        && letter.is_ascii_alphabetic()
        && !after.first().is_some_and(u8::is_ascii_alphanumeric)
    {
        value.push(letter.to_ascii_lowercase().into());
        rest = &rest[1..];
    }
    Some((value, rest.strip_prefix("\u{fe0f}\u{20e3}").unwrap_or(rest)))
}
