//! Tells a shell command from a sentence, so that prose is never run.

use super::{
    fields::Read,
    inline::{code_spans, split_at_spans, without_asides, words},
    vocabulary,
};

/// The commands in a field's value. `declared`: the label was `Check`, so the benefit of the doubt goes to a command.
pub fn from_text(value: &str, declared: bool) -> (Vec<String>, Read) {
    let (mut spans, around) = code_spans(value);
    spans.retain(|span| !span.is_empty());
    let (commands, read) = if spans.is_empty() {
        let bare = ["Run ", "run ", "$ "].iter().find_map(|lead| value.strip_prefix(lead)).unwrap_or(value).trim();
        let (bare, remark) = split_remark(bare);
        let fits = is_compound(bare) || (is_command(bare) || declared && has_shell_syntax(bare)) && !is_sentence(bare);
        let command = (fits && !expects_failure(bare, remark)).then(|| bare.to_owned());
        (Vec::from_iter(command), if remark.is_empty() { Read::Wholly } else { Read::Partly })
    } else if declared && words(&around).next().is_none() {
        (spans, Read::Wholly)
    } else if let Some(commands) = declared.then(|| leading_commands(value)).flatten() {
        (commands, Read::Partly)
    } else {
        let only_asks_to_pass = words(&without_asides(&around)).all(|word| vocabulary::AROUND_COMMAND.has(&word))
            && !words(&around).any(|word| word.starts_with("fail") || word == "nothing" || word == "empty");
        let in_asides = code_spans(&without_asides(value)).0.len();
        spans.truncate(in_asides.max(1));
        spans.retain(|span| only_asks_to_pass && is_command(span));
        (spans, Read::Partly)
    };
    match commands {
        commands if commands.is_empty() || !declared && !commands.iter().all(|command| is_one_shot(command)) => {
            (Vec::new(), Read::Nothing)
        }
        commands => (commands, if declared { read } else { Read::Partly }),
    }
}

/// The commands in the code spans that a value starts with, whatever it goes on to say about them.
fn leading_commands(value: &str) -> Option<Vec<String>> {
    let (spans, gaps) = split_at_spans(value);
    let only_links = |gap: &str| words(&without_asides(gap)).all(|word| vocabulary::AROUND_COMMAND.has(&word));
    let joins = |gap: &str| {
        gap.matches('(').count() == gap.matches(')').count()
            && (gap.contains([',', ';', '&']) || words(gap).any(|word| word == "and" || word == "then"))
    };
    let leads = |&at: &usize| {
        only_links(gaps[at]) && (at == 0 || joins(gaps[at])) && is_quoted_command(&spans[at], gaps[at + 1])
    };
    let count = (0..spans.len()).take_while(leads).count();
    let last = spans[..count].last()?;
    (!expects_failure(last, &gaps[count..].join(" "))).then(|| spans[..count].to_vec())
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

/// "`grep old src` finds nothing" asks for the opposite of a zero exit status. "Fails until it is done" does not.
fn expects_failure(command: &str, remark: &str) -> bool {
    let remark: Vec<String> = words(remark).collect();
    let says = |wanted: &[&str]| remark.iter().any(|word| wanted.contains(&word.as_str()));
    let is_search = !command.starts_with('!')
        && words(command.rsplit('|').next().unwrap_or(command)).take(2).any(|word| word == "grep" || word == "rg");
    let has_bad_status = remark.windows(2).any(|pair| {
        matches!(pair[0].as_str(), "exit" | "exits" | "code" | "status")
            && pair[1].parse::<u8>().is_ok_and(|code| code > 0)
            || pair == ["non", "zero"]
    });
    let fails = (says(&["fail", "fails", "nonzero"]) || has_bad_status) && !says(&["not", "no", "never"]);
    (fails || is_search && says(&["nothing", "empty", "no"]))
        && !remark.iter().any(|word| vocabulary::CONDITION.has(word))
}

/// Splits `make lint (takes a minute)`. To a shell, a parenthesis after a word would be an error.
fn split_remark(text: &str) -> (&str, &str) {
    let is_remark = |(command, remark): &(&str, &str)| {
        remark.ends_with(')') && !command.ends_with(['&', '|', ';', '!', '\\']) && shlex::split(command).is_some()
    };
    text.rsplit_once(" (").filter(is_remark).unwrap_or((text, ""))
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
    !has_placeholder && !words(command).any(|word| UNFIT.contains(&word.as_str()))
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
