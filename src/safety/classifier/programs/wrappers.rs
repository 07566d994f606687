//! Programs that start other programs.

use super::Call;
use crate::safety::classifier::{
    Effect,
    shell::Walker,
    word::{Value, Word, mark},
};

/// The command follows the options.
pub fn command(walker: &mut Walker, call: &Call<'_>) -> Value {
    walker.run(call.arguments.rest, call.input)
}

/// The command follows one operand, such as `timeout`'s duration.
pub fn command_after_operand(walker: &mut Walker, call: &Call<'_>) -> Value {
    let Some((operand, command)) = call.arguments.rest.split_first() else { return Value::Any };
    if operand.may_hide_option() || operand.value() == Value::Name {
        walker.blame(Effect::Unknown, call.name);
    }
    walker.run(command, call.input)
}

/// `command -v` only looks the name up.
pub fn command_or_lookup(walker: &mut Walker, call: &Call<'_>) -> Value {
    if call.arguments.has("-v -V") { Value::Name } else { command(walker, call) }
}

pub fn env(walker: &mut Walker, call: &Call<'_>) -> Value {
    walker.found.folders.extend(call.arguments.values("-C --chdir").filter_map(Word::spelling));
    let mut words = Vec::new();
    for string in call.arguments.values("-S --split-string") {
        // Its quoting is much like the shell's, but not the same.
        walker.blame(Effect::Unknown, "env -S");
        words.extend(string.literal().and_then(shlex::split).into_iter().flatten().map(Word::new));
    }
    words.extend_from_slice(call.arguments.rest);
    let assignments: Vec<_> =
        words.iter().map_while(|word| word.raw().split_once('=').filter(|_| !word.may_be_many())).collect();
    let command = &words[assignments.len()..];
    // With no command, it prints its environment.
    let program = command.first().map_or(Some("printenv"), Word::literal);
    for (name, value) in assignments {
        walker.export(name, &Word::new(value).value(), program.filter(|_| !name.contains(mark::is_mark)));
    }
    walker.run(command, call.input)
}

pub fn xargs(walker: &mut Walker, call: &Call<'_>) -> Value {
    let arguments = call.arguments;
    let is_recut = arguments.has("-a --arg-file") || arguments.values("-d --delimiter").any(|it| it.raw() != "\\n");
    let items = if is_recut { &Value::Any } else { call.input };
    let mut words = arguments.rest.to_vec();
    if words.is_empty() {
        return items.blurred();
    }
    if arguments.has("-I -i --replace") {
        let placeholder = arguments.values("-I -i --replace").last().map_or("{}", Word::raw);
        if placeholder.is_empty() || placeholder.contains(mark::is_mark) {
            walker.blame(Effect::Unknown, "xargs -I");
        } else {
            words.iter_mut().for_each(|word| *word = word.replace(placeholder, &Word::filled(items, false)));
        }
    }
    // `-L` or `-n` after `-I` cancels it.
    if !arguments.has("-I -i --replace") || arguments.has("-L -l -n --max-lines --max-args") {
        words.push(Word::filled(items, true));
    }
    walker.run(&words, &Value::Any).blurred()
}

/// `sh -c SCRIPT`, or a script on standard input.
pub fn shell(walker: &mut Walker, call: &Call<'_>) -> Value {
    let arguments = call.arguments;
    let is_strict = |option: &Word| matches!(option.raw(), "pipefail" | "errexit" | "nounset" | "xtrace");
    if !arguments.values("-o").all(is_strict) || !matches!(call.name, "sh" | "bash" | "dash") {
        walker.blame(Effect::Unknown, call.name);
    }
    if arguments.has("-n") {
        return Value::Any;
    }
    match (arguments.rest.split_first(), call.input) {
        (Some((script, parameters)), _) if arguments.has("-c") => {
            let parameters = Value::any_of(parameters.iter().map(Word::value));
            let script = script_text(walker, std::slice::from_ref(script));
            walker.child_script(&script, parameters, call.input)
        }
        (None, Value::Text(script)) => {
            // A command in it may read the rest of the script, so that the shell runs something else.
            walker.blame(Effect::Unknown, call.name);
            walker.child_script(script, Value::Any, &Value::Any)
        }
        _ => {
            walker.raise(Effect::Unknown, || format!("`{}` runs a script that is not in the command", call.name));
            Value::Any
        }
    }
}

pub fn eval(walker: &mut Walker, call: &Call<'_>) -> Value {
    let script = script_text(walker, call.arguments.rest);
    walker.script(&script, call.input)
}

/// The operands are joined and given to a shell, as `watch` does.
pub fn joined_script(walker: &mut Walker, call: &Call<'_>) -> Value {
    let script = script_text(walker, call.arguments.rest);
    walker.child_script(&script, Value::Any, call.input)
}

/// `su -c SCRIPT`
pub fn script_option(walker: &mut Walker, call: &Call<'_>) -> Value {
    for script in call.arguments.values("-c --command") {
        let script = script_text(walker, std::slice::from_ref(script));
        walker.child_script(&script, Value::Any, call.input);
    }
    Value::Any
}

/// `python -m MODULE` does what the program of that name does.
pub fn python(walker: &mut Walker, call: &Call<'_>) -> Value {
    let arguments = call.arguments;
    let module = arguments.rest.first().filter(|_| arguments.options.last().is_some_and(|it| it.name == "-m"));
    if module.is_none_or(|module| !matches!(module.raw(), "pip" | "json.tool")) {
        walker.raise(Effect::Unknown, || format!("`{}` runs code that may do anything", call.name));
    }
    if module.is_some() { walker.run(arguments.rest, call.input) } else { Value::Any }
}

/// Text that is filled in when it runs becomes code, so the script is unknown; the rest may still show that it writes.
fn script_text(walker: &mut Walker, words: &[Word]) -> String {
    let text = words.iter().map(Word::raw).collect::<Vec<_>>().join(" ");
    if text.contains(mark::is_mark) {
        walker.doubt("it runs a script that is only known when it runs");
    }
    text.replace([mark::SPLIT, mark::GLOB], "").replace(mark::is_mark, "${unknown}")
}

/// `cargo fmt` takes `--check` on either side of `--`.
pub fn cargo_fmt(walker: &mut Walker, call: &Call<'_>) -> Value {
    let mut words = call.arguments.rest.iter().map(Word::raw);
    if !words.clone().any(|text| text == "--check") {
        walker.blame(Effect::Writes, call.name);
    } else if !words.all(|text| matches!(text, "--check" | "--" | "--all" | "-q" | "-v")) {
        walker.blame(Effect::Unknown, call.name);
    }
    Value::Any
}
