//! What programs print, as far as it matters when that becomes another program's arguments.

use super::Call;
use crate::safety::classifier::word::{Value, Word};

pub fn names(_: &Call<'_>) -> Value {
    Value::Name
}

pub fn numbers(_: &Call<'_>) -> Value {
    Value::Number
}

/// `wc` names its files beside the counts.
pub fn counts(call: &Call<'_>) -> Value {
    if call.arguments.operands.is_empty() { Value::Number } else { Value::Name }
}

/// `seq` prints whatever its format and separator say.
pub fn sequence(call: &Call<'_>) -> Value {
    if call.arguments.options.is_empty() { Value::Number } else { Value::Any }
}

/// `date +%s`
pub fn time(call: &Call<'_>) -> Value {
    if matches!(call.arguments.operands[..], [format] if format.raw() == "+%s") { Value::Number } else { Value::Any }
}

pub fn copy(call: &Call<'_>) -> Value {
    let is_plain = call.arguments.operands.is_empty() && call.arguments.options.is_empty();
    if is_plain { call.input.clone() } else { Value::Any }
}

/// Some of the input's lines, whole.
pub fn lines(call: &Call<'_>) -> Value {
    let is_whole = call.arguments.operands.is_empty() && !call.arguments.has("-c --bytes --files0-from");
    if is_whole { call.input.blurred() } else { Value::Any }
}

pub fn matches(call: &Call<'_>) -> Value {
    let arguments = call.arguments;
    let reads_input =
        arguments.operands.len() == 1 && arguments.options.iter().all(|it| it.is_one_of("-v -i -E -F -w -x", false));
    if arguments.has_exactly("-l --files --files-with-matches --files-without-match --name-only") {
        Value::Name
    } else if arguments.has_exactly("-c") && arguments.operands.len() <= 2 && arguments.options.len() == 1 {
        Value::Number
    } else if reads_input && call.name.ends_with("grep") && !call.name.starts_with("git") {
        call.input.blurred()
    } else {
        Value::Any
    }
}

/// `git diff --name-only`, `git log --format=%H` and `git rev-list`.
pub fn revisions(call: &Call<'_>) -> Value {
    let arguments = call.arguments;
    let mut formats = arguments.values("--format --pretty").map(|it| it.raw().trim_start_matches("format:")).peekable();
    let only_hashes = formats.peek().is_some() && formats.all(|format| matches!(format, "%H" | "%h"));
    let only_names = call.name == "git diff" && arguments.has_exactly("--name-only");
    let only_commits = call.name == "git rev-list" && !arguments.has("--format --pretty --header");
    if only_commits && arguments.has_exactly("--count") {
        Value::Number
    } else if only_hashes || only_names || only_commits {
        Value::Name
    } else {
        Value::Any
    }
}

/// Branches, tags and their like, unless messages are printed beside them.
pub fn references(call: &Call<'_>) -> Value {
    let is_name = |format: &Word| matches!(format.raw(), "%(refname)" | "%(refname:short)" | "%(objectname)");
    let is_plain = !call.arguments.has("-n -v --verbose") && call.arguments.values("--format").all(is_name);
    if is_plain { Value::Name } else { Value::Any }
}

/// The folder that a name is in.
pub fn folder(call: &Call<'_>) -> Value {
    Value::any_of(call.arguments.operands.iter().copied().map(Word::value)).or(&Value::Name)
}

pub fn packages(call: &Call<'_>) -> Value {
    if call.arguments.has("-f -json") { Value::Any } else { Value::Name }
}
