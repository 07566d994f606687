//! Reads what the prose after a check's command expects of it: "prints `hello`", "finds nothing", "exits 2".

use super::{
    expectation::{Expectation, Subject},
    vocabulary,
};

/// The part that a word plays.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Word {
    Prints,
    /// "Returns" and "→", which may mean the output or the exit status.
    Gives,
    Contains,
    Not,
    Nothing,
    Lines,
    Exit,
    Fails,
    Passes,
    Errors,
    Tests,
    Exactly,
    /// An operator of the shell's `test`.
    Compare(&'static str),
    Number(u32),
    /// A code span, or quoted text.
    Literal,
    /// The rest of the clause tells why the command is the check.
    Comment,
    /// The clause tells how the check fares while the work is not done: "fails until it is there".
    Baseline,
    /// What the clause expects does not always hold.
    Proviso,
    Filler,
    Unknown,
    /// It ends a clause.
    And,
    /// A dash, after which words about tests only describe them.
    Dash,
    Open,
    Close,
}
use Word::*;

const WORDS: &[(&str, Word)] = &[
    ("remark: prints", Prints),
    ("remark: gives", Gives),
    ("remark: contains", Contains),
    ("remark: not", Not),
    ("remark: nothing", Nothing),
    ("remark: lines", Lines),
    ("remark: exit", Exit),
    ("remark: fails", Fails),
    ("remark: passes", Passes),
    ("remark: errors", Errors),
    ("remark: tests", Tests),
    ("remark: exactly", Exactly),
    ("remark: at least", Compare("-ge")),
    ("remark: at most", Compare("-le")),
    ("remark: comment", Comment),
    ("remark: baseline", Baseline),
    ("remark: proviso", Proviso),
    ("remark: and", And),
    ("remark: filler", Filler),
];

#[rustfmt::skip]
const SIGNS: &[(&str, Word)] = &[
    ("→", Gives), ("->", Gives), ("=>", Gives), ("⇒", Gives), ("==", Gives), ("=", Gives),
    ("≥", Compare("-ge")), (">=", Compare("-ge")), (">", Compare("-gt")),
    ("≤", Compare("-le")), ("<=", Compare("-le")), ("<", Compare("-lt")),
    ("—", Dash), ("–", Dash), ("- ", Dash), ("-- ", Dash), ("(", Open), (")", Close), ("（", Open), ("）", Close),
    (",", And), (";", And), ("&", And), ("+", And), ("，", And), ("。", And), (".", And),
];
const NUMBERS: [&str; 11] = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"];
const QUOTES: [(char, char); 4] = [('"', '"'), ('\'', '\''), ('“', '”'), ('‘', '’')];
/// Looking no further for the closing quote keeps a line of opening ones from costing n².
const LONGEST_QUOTE: usize = 400;

#[derive(Debug, Clone, Copy)]
pub struct Token<'a> {
    pub word: Word,
    pub text: &'a str,
}

impl<'a> Token<'a> {
    pub fn quoted(text: &'a str) -> Self {
        Self { word: number(text).unwrap_or(Literal), text }
    }
}

fn number(text: &str) -> Option<Word> {
    text.parse().ok().filter(|number: &u32| number.to_string() == text).map(Number)
}

/// The tokens of text that has no code spans.
pub fn tokens(text: &str) -> Vec<Token<'_>> {
    let (mut tokens, mut rest) = (Vec::new(), text);
    loop {
        rest = rest.trim_start_matches(|c: char| c.is_whitespace() || "*_:".contains(c));
        let quoted = QUOTES.iter().find_map(|&(open, close)| {
            let inside = rest.strip_prefix(open)?;
            let end = inside[..inside.floor_char_boundary(LONGEST_QUOTE)].find(close)?;
            Some((Token::quoted(&inside[..end]), open.len_utf8() + end + close.len_utf8()))
        });
        let sign = || SIGNS.iter().find(|(sign, _)| rest.starts_with(sign));
        let (token, length) = match quoted.or_else(|| sign().map(|&(text, word)| (Token { word, text }, text.len()))) {
            Some(found) => found,
            None if rest.is_empty() => return tokens,
            None => {
                let text =
                    rest.split(|c: char| c.is_whitespace() || ",;()（），。—".contains(c)).next().unwrap_or(rest);
                let text = text.trim_end_matches(['.', '*', '_', ':']);
                (Token { word: word(text), text }, text.len())
            }
        };
        tokens.push(token);
        rest = &rest[length..];
    }
}

pub fn word(text: &str) -> Word {
    let spelt = (0..).zip(NUMBERS).find(|(_, name)| name.eq_ignore_ascii_case(text)).map(|(value, _)| Number(value));
    number(text).or(spelt).or_else(|| vocabulary::exactly(text, WORDS)).unwrap_or(match text {
        _ if text.trim_start_matches('-').parse::<f64>().is_ok() => Literal,
        _ if text.contains(char::is_alphanumeric) => Unknown,
        _ => Filler,
    })
}

/// A command, held to what is said of it.
pub struct Held {
    /// None if the remark may want the command to fail, and it is not clear how.
    pub check: Option<String>,
    /// The first thing said that the check does not test.
    pub untested: Option<String>,
}

pub fn hold(command: &str, remark: &[Token]) -> Held {
    let subject = Subject::new(command);
    let (mut expected, mut untested) = (Vec::new(), None);
    let (mut depth, mut after_dash, mut passes, mut may_invert) = (0_usize, false, false, false);
    for clause in remark.split_inclusive(|token| matches!(token.word, And | Dash | Open | Close)) {
        let is_aside = depth > 0 || after_dash && clause.iter().any(|token| token.word == Tests);
        let (end, clause) = match clause.split_last() {
            Some((end, clause)) if matches!(end.word, And | Dash | Open | Close) => (end.word, clause),
            _ => (And, clause),
        };
        depth = (depth + usize::from(end == Open)).saturating_sub(usize::from(end == Close));
        after_dash |= end == Dash;

        let said = essence(clause);
        let words: Vec<Word> = said.iter().map(|token| token.word).collect();
        let has = |wanted: &[Word]| words.iter().any(|word| wanted.contains(word));
        if words.first().is_none_or(|&first| first == Baseline) || has(&[Fails, Exit]) && has(&[Baseline]) {
            continue;
        }
        let (found, is_all) = expectations(&subject, &said, expected.last().filter(|_| !is_aside));
        let is_understood = !found.is_empty();
        expected.extend(found);
        if is_all {
            continue;
        }
        if !is_understood && only_passes(&words) && !subject.always_passes() {
            passes = true;
        } else if !is_aside || has(&[Prints, Gives, Contains, Not, Number(0), Nothing, Exit, Fails]) {
            let is_denied = has(&[Not, Nothing, Number(0)]);
            let wants_failure = has(&[Fails, Exit]) && !has(&[Not])
                || has(&[Errors]) && !is_denied
                || words.starts_with(&[Not, Passes]);
            may_invert |= !is_understood && (wants_failure || subject.is_search && is_denied);
            untested.get_or_insert_with(|| spell(clause));
        }
    }
    if passes {
        // "Fails now, passes afterwards."
        expected.retain(|expectation| *expectation != Expectation::Failure);
    } else if subject.runs_tests() && expected.iter().any(Expectation::is_failure) {
        // Tests that are written first fail only for a while, and a check has to hold when the plan is done.
        (may_invert, untested) = (true, Some(spell(remark)));
    }
    Held { check: (!may_invert).then(|| subject.check(&expected)), untested }
}

/// The clause without fillers and comment, and with only the last of several verbs: "→ should print".
fn essence<'a>(clause: &[Token<'a>]) -> Vec<Token<'a>> {
    let mut said: Vec<Token> = Vec::new();
    for &token in clause.iter().filter(|token| token.word != Filler).take_while(|token| token.word != Comment) {
        match (said.last().map(|last| last.word), token.word) {
            (Some(Prints | Contains | Exit), Gives | Lines) | (Some(Exit), Exit) => continue,
            (Some(Gives | Prints), Gives | Prints | Contains | Exit | Fails | Not)
            | (Some(Lines), Gives | Contains) => {
                said.pop();
            }
            _ => {}
        }
        said.push(token);
    }
    said
}

/// What a clause expects, and whether that is all that it says. `before` is what the last clause expected.
fn expectations(subject: &Subject, said: &[Token], before: Option<&Expectation>) -> (Vec<Expectation>, bool) {
    use Expectation as E;
    let words: Vec<Word> = said.iter().map(|token| token.word).collect();
    let value = said.iter().find(|token| matches!(token.word, Literal | Number(_))).or(said.last());
    let text = value.map_or("", |token| token.text);
    let (part, is_plain) = (|| E::Part(text.into()), !words.contains(&Proviso) && !words.contains(&Baseline));
    let counted = match words[..] {
        [Prints | Gives | Contains, ref rest @ ..] => rest,
        _ => &words,
    };
    let (found, is_all) = match (&words[..], counted) {
        ([Exit, Number(code)] | [Fails, Exit, Number(code)], _) => (vec![E::Status(*code)], true),
        ([Fails] | [Exit, Fails] | [Fails, Exit] | [Exit | Fails, Errors] | [Exit, Not, Number(0)], _) => {
            (vec![E::Failure], true)
        }
        ([Fails, Literal] | [Fails | Exit, Errors | Contains | Prints, Literal], _) => (vec![E::Failure, part()], true),
        ([Errors] | [Not, Passes], _) => (vec![E::Failure], true),
        ([Errors, Literal], _) => (vec![E::Failure, part()], true),
        ([Exit, Number(code), Literal], _) => (vec![E::Status(*code), E::Part(said[2].text.into())], true),
        ([Exit, Number(code), ..], _) if is_plain => (vec![E::Status(*code)], false),
        ([Fails, ..] | [Exit, Fails, ..], _) if is_plain => (vec![E::Failure], false),
        (_, [Nothing] | [Nothing, Lines] | [Lines, Nothing] | [Not | Number(0), Lines] | [Not, Prints | Contains]) => {
            (vec![subject.nothing()], true)
        }
        (_, [Not, Prints | Gives | Contains | Lines, Literal] | [Not, Literal]) => (vec![E::Absent(text.into())], true),
        ([Lines] | [Gives | Contains, Lines] | [Contains], _) if subject.is_search => (vec![E::Status(0)], true),
        (_, [Number(count), Lines] | [Exactly, Number(count), Lines]) => (vec![subject.lines("-eq", *count)], true),
        (_, [Compare(by), Number(count), Lines]) => (vec![subject.lines(by, *count)], true),
        (_, [Compare(by), Number(count)]) => (vec![subject.number(by, *count)], true),
        ([Gives, Number(code @ 0..=1)], _) if !subject.prints_a_value() => (vec![E::Status(*code)], true),
        ([Gives, Number(_)], _) if subject.hides_http_status() => (Vec::new(), false),
        ([Prints | Gives | Contains, ..], [Number(count)] | [Exactly, Number(count)]) if subject.counts() => {
            (vec![subject.number("-eq", *count)], true)
        }
        ([Prints | Gives, Exactly, Literal | Number(_)], _) => (vec![E::Whole(text.into())], true),
        ([Prints | Gives, Literal | Number(_)] | [Gives, Lines, Literal | Number(_)], _) => {
            (vec![subject.line(text)], true)
        }
        ([Prints, Unknown | Passes], _) if is_value(text) => (vec![E::Word(text.into())], true),
        ([Contains, Number(_)], _) => (vec![E::Word(text.into())], true),
        ([Contains | Lines, Literal] | [Prints | Gives | Contains, Errors, Literal], _) => (vec![part()], true),
        ([Prints | Gives | Contains, Literal, ..], _) if is_plain => (vec![part()], false),
        // "Prints `a` and `b`."
        ([Literal], _) => match before {
            Some(E::Line(_)) => (vec![subject.line(text)], true),
            Some(E::Part(_)) => (vec![part()], true),
            Some(E::Absent(_)) => (vec![E::Absent(text.into())], true),
            _ => (Vec::new(), false),
        },
        _ => (Vec::new(), false),
    };
    if found.is_empty() || !found.iter().all(E::is_testable) { (Vec::new(), false) } else { (found, is_all) }
}

/// "Prints hello", as opposed to "prints JSON" and "prints statistics".
fn is_value(word: &str) -> bool {
    !word.ends_with('s') && !vocabulary::KIND_OF_OUTPUT.has(word)
}

/// Whether the words say no more than a zero exit status does: "all 12 parser tests pass", "with no errors".
fn only_passes(words: &[Word]) -> bool {
    let words = words.split(|&word| word == Baseline).next().unwrap_or_default();
    let says_so = |at: usize| match words[at] {
        Errors | Fails => words[..at].iter().rev().take(3).any(|word| matches!(word, Not | Number(0))),
        word => word == Passes && !words[..at].ends_with(&[Not]),
    };
    let Some(last) = (0..words.len()).rfind(|&at| says_so(at)) else { return words == [Tests] };
    let is_vague = |word: &Word| matches!(word, Unknown | Literal);
    let has_own_subject = words.iter().take_while(|word| !matches!(word, Not | Number(0))).any(is_vague);
    (!has_own_subject || words.contains(&Tests))
        && words[last + 1..].iter().all(|word| matches!(word, Tests | Number(_)))
}

fn spell(tokens: &[Token]) -> String {
    let words = tokens.iter().filter(|token| !matches!(token.word, Open | Close | Dash)).take(12);
    let spelt = words.map(|token| if token.word == Literal { format!("`{}`", token.text) } else { token.text.into() });
    spelt.collect::<Vec<_>>().join(" ").trim_matches([' ', '→', '.']).to_owned()
}
