//! Tells a shell command from a sentence, so that prose is never run.

use super::{
    fields::Read,
    inline::{code_spans, without_asides, words},
    vocabulary,
};

/// The commands in a field's value. `declared`: the label was `Check`, so a lone code span is taken at its word.
pub fn from_text(value: &str, declared: bool) -> (Vec<String>, Read) {
    let (mut spans, around) = code_spans(value);
    spans.retain(|span| !span.is_empty());
    let (commands, read) = if spans.is_empty() {
        let bare = ["Run ", "run ", "$ "].iter().find_map(|lead| value.strip_prefix(lead)).unwrap_or(value).trim();
        (Vec::from_iter((is_command(bare) && !is_sentence(bare)).then(|| bare.to_owned())), Read::Wholly)
    } else if declared && words(&around).next().is_none() {
        (spans, Read::Wholly)
    } else {
        // "`grep old src` finds nothing" asks for the opposite of a zero exit status.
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

/// A code block as one command. Simple lines are chained, so that each of them has to pass.
pub fn from_script(language: &str, script: &str) -> Option<String> {
    let language = language.to_lowercase();
    let prompted = script.starts_with("$ ");
    let lines = script.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
    let lines: Vec<&str> =
        lines.filter_map(|line| if prompted { line.strip_prefix("$ ") } else { Some(line) }).collect();
    let is_shell = matches!(language.as_str(), "sh" | "bash" | "shell" | "zsh" | "console");
    if !(is_shell || language.is_empty() && is_command(lines.first()?)) || lines.is_empty() {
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

fn is_command(text: &str) -> bool {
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
    let unquoted = text.split(['"', '\'']).step_by(2).flat_map(str::split_whitespace);
    let has_syntax = text.contains(['|', '&', '>', '$']) || text.contains(" -");
    let is_prose =
        |token: &str| token.chars().all(|c| c.is_alphabetic() || c == ',' || c == '.') && vocabulary::PROSE.has(token);
    let prose = unquoted
        .clone()
        .skip(1)
        .filter(|token| is_prose(token) && (*token != "all" || !text.starts_with("make")))
        .count();
    let ends_in_prose = unquoted.last().is_some_and(|last| last.len() > 3 && is_prose(last));
    let full_stop = text.strip_suffix('.').is_some_and(|rest| rest.ends_with(char::is_alphabetic));
    // `test login flow` is English; the shell's `test` needs an operator.
    let bare_test = text.starts_with("test ") && !has_syntax && !text.contains('=');
    prose > usize::from(has_syntax) || ends_in_prose || full_stop || bare_test || shlex::split(text).is_none()
}
