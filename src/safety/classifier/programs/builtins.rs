//! Bash's own commands that print, change folder, or assign variables.

use super::Call;
use crate::safety::classifier::{
    Effect,
    shell::Walker,
    word::{Value, Word},
};

pub fn echo(_: &mut Walker, call: &Call<'_>) -> Value {
    let words = call.arguments.rest;
    let is_switch = |word: &Word| word.raw().strip_prefix('-').is_some_and(|it| it.chars().all(|c| "neE".contains(c)));
    if words.first().is_some_and(is_switch) {
        return Value::Any;
    }
    match words.iter().map(Word::literal).collect::<Option<Vec<_>>>() {
        Some(texts) => Value::Text(texts.join(" ")),
        None => Value::any_of(words.iter().map(Word::value)),
    }
}

pub fn printf(walker: &mut Walker, call: &Call<'_>) -> Value {
    // `-v` and `%n` assign to a variable.
    let is_plain =
        |format: &Word| !format.may_hide_option() && !format.raw().starts_with("-v") && !format.raw().contains("%n");
    if !call.arguments.rest.first().is_none_or(is_plain) {
        walker.doubt("`printf` may assign to a variable");
    }
    Value::Any
}

pub fn test(walker: &mut Walker, call: &Call<'_>) -> Value {
    if call.arguments.rest.windows(2).any(|pair| pair[0].raw() == "-v" && !is_plain_name(&pair[1])) {
        walker.doubt("`-v` evaluates its operand, which can run commands");
    }
    Value::Any
}

fn is_plain_name(word: &Word) -> bool {
    word.literal().is_some_and(|name| !name.contains('['))
}

pub fn cd(walker: &mut Walker, call: &Call<'_>) -> Value {
    let folder = call.arguments.operands.first().map_or(Some("~".into()), |word| word.spelling());
    walker.found.folders.extend(folder);
    Value::Name
}

pub fn read(walker: &mut Walker, call: &Call<'_>) -> Value {
    // Cut at another place than a line's end, a name may leave a piece that looks like an option.
    let is_cut = call.arguments.has("-n -N -u") || call.arguments.values("-d").any(|it| !it.raw().is_empty());
    let value = if is_cut { Value::Any } else { call.input.blurred() };
    for name in call.arguments.operands.iter().copied().chain(call.arguments.values("-a")) {
        walker.assign(name.raw(), value.clone());
    }
    Value::Name
}

/// Lets through the options that only make a script stricter or louder.
pub fn set(walker: &mut Walker, call: &Call<'_>) -> Value {
    const NAMED: &[&str] = &["errexit", "nounset", "pipefail", "xtrace", "verbose", "noclobber", "errtrace"];
    let is_harmless = |text: &str| match text.strip_prefix(['-', '+']) {
        Some(letters) => !letters.is_empty() && letters.chars().all(|c| "euxvoCE".contains(c)),
        None => NAMED.contains(&text),
    };
    if !call.arguments.rest.iter().map(Word::raw).all(is_harmless) {
        walker.blame(Effect::Unknown, call.name);
    }
    Value::Name
}

pub fn shopt(walker: &mut Walker, call: &Call<'_>) -> Value {
    let is_harmless = |word: &&Word| matches!(word.raw(), "globstar" | "nullglob" | "nocaseglob" | "failglob");
    if call.arguments.has("-s -u") && !call.arguments.operands.iter().all(is_harmless) {
        walker.blame(Effect::Unknown, call.name);
    }
    Value::Name
}
