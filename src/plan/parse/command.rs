//! Tells a shell command from a sentence, so that prose is never run.

use super::{
    expectation::Subject,
    fields::Read,
    inline::{split_at_spans, without_asides, words},
    remark::{self, Token, Word},
    vocabulary,
};

/// What the prose beside a command expects, and its check does not test.
pub struct Untested {
    pub command: String,
    pub claim: String,
}

/// The checks in a field's value, and how much of it they stand for.
pub struct Found {
    pub checks: Vec<String>,
    pub untested: Vec<Untested>,
    pub read: Read,
}

/// `declared`: the label was `Check`, so the benefit of the doubt goes to a command.
pub fn from_text(value: &str, declared: bool) -> Found {
    let (spans, gaps) = split_at_spans(value);
    let is_quoted = spans.iter().any(|span| !span.is_empty());
    let commands = match is_quoted {
        true => quoted_commands(&spans, &gaps, declared),
        false => Vec::from_iter(bare_command(value, declared)),
    };
    let is_plain = commands.iter().all(|(_, remark)| remark.is_empty()) && (!is_quoted || only_signs(&gaps));
    // In other tools' plans, what "should fail" does so only until a later step.
    let lasts = |remark: &[Token]| remark.iter().all(|token| token.word != Word::Fails);
    let is_fit = declared
        || commands.iter().all(|(command, remark)| is_command(command) && is_one_shot(command) && lasts(remark));
    let mut found = Found { checks: Vec::new(), untested: Vec::new(), read: Read::Nothing };
    for (command, remark) in commands {
        let held = remark::hold(command, &remark);
        found.checks.extend(held.check);
        found.untested.extend(held.untested.map(|claim| Untested { command: command.to_owned(), claim }));
    }
    // Only a command that was both declared and quoted is worth running for a part of what is said.
    if !is_fit || !(declared && is_quoted || found.untested.is_empty()) {
        found.checks.clear();
        found.untested.clear();
    } else if !found.checks.is_empty() {
        found.read = if declared && is_plain { Read::Wholly } else { Read::Partly };
    }
    found
}

/// Whether the text around the code spans says nothing, not even by an arrow or a colon.
fn only_signs(gaps: &[&str]) -> bool {
    let points = |gap: &str| gap.trim() == ":" || remark::tokens(gap).iter().any(|sign| sign.word == Word::Gives);
    gaps.iter().all(|gap| words(gap).next().is_none() && !points(gap))
}

/// The commands in a value's code spans, each with what is said of it. The first span has to be one.
fn quoted_commands<'a>(spans: &'a [String], gaps: &[&'a str], declared: bool) -> Vec<(&'a str, Vec<Token<'a>>)> {
    if declared && only_signs(gaps) {
        return spans.iter().filter(|span| !span.is_empty()).map(|span| (span.as_str(), Vec::new())).collect();
    }
    let mut commands: Vec<(&str, Vec<Token>)> = Vec::new();
    let mut depth = 0_usize;
    for (span, pair) in spans.iter().zip(gaps.windows(2)) {
        let mut before = remark::tokens(pair[0]);
        depth = (depth + pair[0].matches('(').count()).saturating_sub(pair[0].matches(')').count());
        let lead = before
            .iter()
            .rev()
            .take_while(|token| token.word != Word::And && vocabulary::BEFORE_COMMAND.has(token.text))
            .count();
        before.truncate(before.len() - lead);
        let starts = match commands.last() {
            None => words(&without_asides(pair[0])).all(|word| vocabulary::BEFORE_COMMAND.has(&word)),
            // In "prints `a` and `b c`" the last span is more output, unless it is plainly a command.
            Some((_, remark)) => {
                let may_be_output = remark.last().is_some_and(|last| last.word == Word::Literal);
                depth == 0
                    && before.last().is_some_and(|last| last.word == Word::And)
                    && (!may_be_output || is_command(span) && (span.contains(' ') || words(pair[1]).next().is_some()))
            }
        } && is_quoted_command(span, pair[1]);
        match commands.last_mut() {
            Some((_, remark)) if starts => remark.extend(before),
            Some((_, remark)) => remark.extend(remark::tokens(pair[0]).into_iter().chain([Token::quoted(span)])),
            None if starts => {}
            None => return Vec::new(),
        }
        if starts {
            commands.push((span, Vec::new()));
        }
    }
    if let (Some(((last, remark), others)), Some(end)) = (commands.split_last_mut(), gaps.last()) {
        remark.extend(remark::tokens(end));
        // "`grep a src` and `grep b src` find nothing" is said of both.
        let of_all = remark.iter().take(2).any(|token| matches!(token.text, "both" | "each"));
        let is_search = Subject::new(last).is_search;
        for (other, own) in others.iter_mut().rev().take(MOST_SHARING) {
            if own.iter().any(|token| token.word != Word::And)
                || !(of_all || is_search && Subject::new(other).is_search)
            {
                break;
            }
            own.clone_from(remark);
        }
    }
    commands
}

/// How many commands one remark can be said of. It keeps a line of commands and words from costing n².
const MOST_SHARING: usize = 16;

/// A value without backticks as a command, and what is said of it.
fn bare_command(value: &str, declared: bool) -> Option<(&str, Vec<Token<'_>>)> {
    let bare = ["Run ", "run ", "$ "].iter().find_map(|lead| value.strip_prefix(lead)).unwrap_or(value).trim();
    let command = before_verb(before_aside(bare));
    let fits =
        is_compound(command) || (is_command(command) || declared && has_shell_syntax(command)) && !is_sentence(command);
    fits.then(|| (command, remark::tokens(&bare[command.len()..])))
}

/// Whether a code span is a command, and not a file or an identifier that the text `after` it describes.
fn is_quoted_command(span: &str, after: &str) -> bool {
    let is_described = words(&without_asides(after)).next().is_some_and(|word| vocabulary::DESCRIBES.has(&word));
    if span.contains(' ') {
        return is_command(span) || is_compound(span) || !is_described && starts_with_program(span);
    }
    let is_runnable = match span.strip_prefix("./") {
        Some(path) => path.rsplit_once('.').is_none_or(|(_, ending)| matches!(ending, "sh" | "py" | "rb" | "pl")),
        None => !span.contains(['.', '(']) && is_command(span),
    };
    is_runnable && !is_described
}

/// The command of `make lint (takes a minute)`. To a shell, a parenthesis after a word would be an error.
fn before_aside(text: &str) -> &str {
    let is_remark = |(command, remark): &(&str, &str)| {
        remark.ends_with(')') && !command.ends_with(['&', '|', ';', '!', '\\']) && shlex::split(command).is_some()
    };
    text.rsplit_once(" (").filter(is_remark).map_or(text, |(command, _)| command)
}

/// The command of `grep -r old src returns nothing`. In `grep -q returns a.py` the verb is what is searched for.
fn before_verb(text: &str) -> &str {
    let is_verb = |word: &&str| {
        matches!(*word, "→" | "->" | "=>")
            || word.chars().all(char::is_lowercase) && vocabulary::AFTER_COMMAND.has(word)
    };
    let starts = text.split(' ').skip(1).filter(is_verb).map(|verb| verb.as_ptr() as usize - text.as_ptr() as usize);
    let is_whole = |command: &&str| {
        let subject = Subject::new(command);
        shlex::split(command).is_some() && (!subject.is_search || subject.operands() > 0) && !command.contains("echo ")
    };
    starts.take(4).map(|at| text[..at].trim_end()).find(is_whole).unwrap_or(text)
}

/// A code block as one command. Simple lines are chained, so that each of them has to pass.
pub fn from_script(language: &str, script: &str, declared: bool) -> Option<String> {
    let language = language.to_lowercase();
    let prompted = script.starts_with("$ ");
    let lines = script.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
    let lines: Vec<&str> =
        lines.filter_map(|line| if prompted { line.strip_prefix("$ ") } else { Some(line) }).collect();
    let is_shell = matches!(language.as_str(), "sh" | "bash" | "shell" | "zsh" | "console");
    if !(is_shell || language.is_empty() && (declared || is_command(lines.first()?))) || lines.is_empty() {
        return None;
    }
    let stands_alone = |line: &&str| {
        let opens_block = matches!(line.split(' ').next(), Some("if" | "for" | "while" | "until" | "case"));
        !opens_block
            && !line.ends_with(['\\', '|', '&', '{', '(', ';'])
            && !line.contains("<<")
            && !line.contains(" #")
            && shlex::split(line).is_some()
    };
    Some(if lines.iter().all(stands_alone) { chain(&lines) } else { script.to_owned() })
}

/// One command that passes only if all of these do.
pub fn chain<S: AsRef<str>>(commands: &[S]) -> String {
    if let [only] = commands {
        return only.as_ref().to_owned();
    }
    let grouped = commands.iter().map(AsRef::as_ref).map(|command| match command {
        _ if command.contains(['\n', '#']) => format!("(\n{command}\n)"),
        _ if command.contains(';')
            || command.contains("||")
            || command.starts_with("cd ") && command.contains("&&") =>
        {
            format!("({command})")
        }
        _ => command.to_owned(),
    });
    grouped.collect::<Vec<_>>().join(" && ")
}

/// Whether a command that was not declared as a check could serve as one: it ends by itself and changes no history.
pub fn is_one_shot(command: &str) -> bool {
    const UNFIT: &[&str] =
        &["dev", "start", "serve", "watch", "up", "commit", "push", "deploy", "publish", "rm", "curl", "install"];
    let has_placeholder = command.contains('<') && command.contains('>');
    !has_placeholder && !command.ends_with('&') && !words(command).any(|word| UNFIT.contains(&word.as_str()))
}

/// The shell's own `if`, `for` and their like, whose keywords are English.
fn is_compound(text: &str) -> bool {
    let has = |keyword: &str| text.split(';').skip(1).any(|part| part.split_whitespace().next() == Some(keyword));
    match text.split(' ').next() {
        Some("if") => has("then") && has("fi"),
        Some("for" | "while" | "until") => has("do") && has("done"),
        Some("case") => has("esac"),
        _ => false,
    }
}

/// Whether the first word could name a program that we do not know.
fn starts_with_program(text: &str) -> bool {
    let mut tokens = text.trim_start_matches(['!', '(', ' ']).split_whitespace();
    let first = tokens.next().unwrap_or_default();
    let is_name = first.chars().all(|c| c.is_ascii_alphanumeric() || "-_./+~$".contains(c));
    let starts_well = first.starts_with(|c: char| c.is_ascii_lowercase())
        || first.contains('/') && first.starts_with(['.', '~', '$']);
    is_name && starts_well && !matches!(tokens.next(), Some("=" | "==" | "=>" | "->"))
}

/// Whether text that starts with no known program shows by its form that it is a command. Words alone do not:
/// nothing tells `mytool verify` from "lint clean".
fn has_shell_syntax(text: &str) -> bool {
    let first = text.split_whitespace().next().unwrap_or_default();
    let is_script = first.starts_with(['.', '~', '$'])
        || first.contains("bin/")
        || first.starts_with("scripts/")
        || first == text && first.contains('/') && first.ends_with(".py");
    starts_with_program(text) && (is_script || unquoted_words(text).any(|word| matches!(word, "|" | "||")))
}

fn unquoted_words(text: &str) -> impl Iterator<Item = &str> {
    text.split(['"', '\'']).step_by(2).flat_map(str::split_whitespace)
}

pub fn is_command(text: &str) -> bool {
    let mut tokens = text.trim_start_matches(['!', '(', ' ']).split_whitespace();
    let Some(first) = tokens.next() else { return false };
    let is_program =
        !first.contains(char::is_uppercase) && vocabulary::PROGRAM.has(first.split('.').next().unwrap_or(first));
    let is_script =
        first.starts_with("./") || first.starts_with('/') && first.contains("bin/") || first.ends_with(".sh");
    let is_assignment = first
        .split_once('=')
        .is_some_and(|(name, _)| !name.is_empty() && name.chars().all(|c| c.is_ascii_uppercase() || c == '_'));
    let has_options = first.starts_with(|c: char| c.is_ascii_lowercase())
        && tokens.any(|token| token == "&&" || token.starts_with('-') && token.contains(char::is_alphabetic));
    is_program || is_script || is_assignment || has_options || matches!(first, "[" | "[[")
}

/// "make sure that it builds" and "pytest passes" start like commands.
fn is_sentence(text: &str) -> bool {
    let has_syntax = text.contains(['|', '&', '>', '$']) || text.contains(" -");
    let is_in = |list: vocabulary::List, word: &str| {
        word.chars().all(|c| c.is_alphabetic() || c == ',' || c == '.') && list.has(word)
    };
    let is_target = |word: &str| word == "all" && (text.starts_with("make") || text.ends_with(" all"));
    let prose = unquoted_words(text).skip(1).filter(|word| is_in(vocabulary::PROSE, word) && !is_target(word)).count();
    let (first, last) =
        (unquoted_words(text).next().unwrap_or_default(), unquoted_words(text).last().unwrap_or_default());
    let is_order = is_in(vocabulary::VERB, first) && !vocabulary::PROGRAM.has(first) && !text.contains("&&");
    let ends_in_prose =
        last.len() > 3 && is_in(vocabulary::PROSE, last) || !has_syntax && is_in(vocabulary::OUTCOME, last);
    let full_stop = text.strip_suffix('.').is_some_and(|rest| rest.ends_with(char::is_alphabetic));
    // `test login flow` is English; the shell's `test` needs an operator.
    let bare_test = text.starts_with("test ") && !has_syntax && !text.contains('=');
    prose > usize::from(has_syntax)
        || is_order
        || ends_in_prose
        || full_stop
        || bare_test
        || shlex::split(text).is_none()
}
