//! Programs that find, write and remove files.

use super::Call;
use crate::safety::classifier::{
    Effect, NamedPath,
    rules::{environment::TEMP_FOLDER, is_harmless_sink},
    shell::Walker,
    word::{Value, Word},
};

/// `find`'s tests and options that take one value, which may look like an action.
const FIND_VALUED: &str = "-name -iname -path -ipath -wholename -iwholename -regex -iregex -lname -ilname -type \
    -xtype -size -perm -user -group -uid -gid -newer -anewer -cnewer -mtime -atime -ctime -mmin -amin -cmin -used \
    -links -inum -samefile -maxdepth -mindepth -regextype -fstype -printf -newermt -newerat -newerct";

pub fn find(walker: &mut Walker, call: &Call<'_>) -> Value {
    let all = call.arguments.rest;
    let (roots, expression) = all.split_at(all.iter().take_while(|word| !word.raw().starts_with('-')).count());
    if matches!(expression.iter().map(Word::raw).collect::<Vec<_>>()[..], ["-delete"] | ["-type", "f", "-delete"]) {
        walker.found.removed.extend(roots.iter().filter_map(Word::path));
    }
    let mut output = Value::Name;
    let mut words = all.iter();
    while let Some(word) = words.next() {
        match word.raw() {
            action @ ("-delete" | "-fprint" | "-fprint0" | "-fprintf" | "-fls") => {
                walker.blame(Effect::Writes, format_args!("find {action}"));
            }
            "-exec" | "-execdir" | "-ok" | "-okdir" => {
                let mut command: Vec<Word> = Vec::new();
                let mut many = false;
                for word in words.by_ref() {
                    many = word.raw() == "+" && command.last().is_some_and(|last| last.raw() == "{}");
                    if many || word.raw() == ";" {
                        break;
                    }
                    // It could be the `;` that ends the command.
                    if word.may_hide_option() {
                        walker.blame(Effect::Unknown, "find -exec");
                    }
                    command.push(word.clone());
                }
                output = output.or(&run_on_found(walker, &command, &["{}"], many));
            }
            text if FIND_VALUED.split(' ').any(|name| name == text) => {
                let value = words.next();
                if value.is_some_and(Word::may_spill) {
                    walker.doubt("`find` gets arguments that are only known when it runs");
                }
                output = if text == "-printf" { Value::Any } else { output };
            }
            text if word.may_hide_option() || (text.starts_with('-') && word.literal().is_none()) => {
                walker.doubt("`find` gets arguments that are only known when it runs");
            }
            _ => {}
        }
    }
    output
}

pub fn fd(walker: &mut Walker, call: &Call<'_>) -> Value {
    const PLACEHOLDERS: &[&str] = &["{}", "{/}", "{//}", "{.}", "{/.}"];
    let mut parts = call.arguments.rest.splitn(2, |word| word.raw() == ";");
    let mut command = parts.next().unwrap_or_default().to_vec();
    if parts.next().is_some_and(|more| !more.is_empty()) || command.iter().any(Word::may_hide_option) {
        walker.blame(Effect::Unknown, "fd --exec");
    }
    if command.is_empty() {
        return if call.arguments.has("--format") { Value::Any } else { Value::Name };
    }
    if !command.iter().any(|word| PLACEHOLDERS.iter().any(|it| word.raw().contains(it))) {
        command.push(Word::new("{}"));
    }
    run_on_found(walker, &command, PLACEHOLDERS, call.arguments.has_exactly("-X --exec-batch"))
}

fn run_on_found(walker: &mut Walker, command: &[Word], placeholders: &[&str], many: bool) -> Value {
    let found = Word::filled(&Value::Name, many);
    let fill = |word: &Word| placeholders.iter().fold(word.clone(), |word, it| word.replace(it, &found));
    walker.run(&command.iter().map(fill).collect::<Vec<_>>(), &Value::Any).blurred()
}

fn write_to<'a>(walker: &mut Walker, culprit: &str, files: impl IntoIterator<Item = &'a Word>) -> Value {
    for file in files.into_iter().filter(|file| !is_harmless_sink(file.raw())) {
        walker.write_to(file, || format!("`{culprit}` {}", Effect::Writes.phrase()));
    }
    Value::Any
}

pub fn writes_operands(walker: &mut Walker, call: &Call<'_>) -> Value {
    write_to(walker, call.name, call.arguments.operands.iter().copied())
}

pub fn writes_target(walker: &mut Walker, call: &Call<'_>) -> Value {
    let target = call.arguments.values("-t --target-directory").last().or(call.arguments.operands.last().copied());
    write_to(walker, call.name, target)
}

pub fn removes(walker: &mut Walker, call: &Call<'_>) -> Value {
    walker.found.removed.extend(call.arguments.operands.iter().filter_map(|word| word.path()));
    writes_operands(walker, call)
}

/// What `mv` or `cp` takes: its operands, without the one that says where to.
fn sources(call: &Call<'_>) -> Vec<NamedPath> {
    let (operands, has_target) = (&call.arguments.operands, call.arguments.has("-t --target-directory"));
    operands.iter().rev().skip(usize::from(!has_target)).filter_map(|word| word.path()).collect()
}

pub fn moves(walker: &mut Walker, call: &Call<'_>) -> Value {
    walker.found.moved.extend(sources(call));
    write_to(walker, call.name, call.arguments.values("-t --target-directory"));
    writes_operands(walker, call)
}

pub fn copies(walker: &mut Walker, call: &Call<'_>) -> Value {
    if call.arguments.has("-r -R -a --recursive --archive") {
        walker.found.copied.extend(sources(call));
    }
    writes_target(walker, call)
}

pub fn git_moves(walker: &mut Walker, call: &Call<'_>) -> Value {
    if !call.arguments.has("-n --dry-run") {
        walker.found.moved.extend(sources(call));
    }
    Value::Any
}

pub fn git_removes(walker: &mut Walker, call: &Call<'_>) -> Value {
    if !call.arguments.has("-n --dry-run --cached") {
        walker.found.moved.extend(call.arguments.operands.iter().filter_map(|word| word.path()));
    }
    Value::Any
}

pub fn tee(walker: &mut Walker, call: &Call<'_>) -> Value {
    writes_operands(walker, call);
    call.input.clone()
}

/// With no template or folder of its own, `mktemp` uses the temp folder.
pub fn mktemp(walker: &mut Walker, call: &Call<'_>) -> Value {
    if !call.arguments.operands.is_empty() || call.arguments.has("-p --tmpdir") {
        walker.blame(Effect::Writes, call.name);
        return Value::Any;
    }
    Value::Text(format!("{TEMP_FOLDER}/tmp"))
}

pub fn dd(walker: &mut Walker, call: &Call<'_>) -> Value {
    for operand in call.arguments.rest {
        match operand.raw().split_once('=') {
            Some(("of", file)) => drop(write_to(walker, "dd of=", [&Word::new(file)])),
            Some((key, _)) if key.bytes().all(|byte| byte.is_ascii_lowercase()) && !operand.may_be_many() => {}
            _ => walker.blame(Effect::Unknown, "dd"),
        }
    }
    Value::Any
}

/// For programs whose `-o FILE` may be standard output.
pub fn output_option(walker: &mut Walker, call: &Call<'_>) -> Value {
    for option in call.arguments.options.iter().filter(|option| option.is_one_of("-o --output", true)) {
        let file = option.value.clone().unwrap_or_else(|| Word::filled(&Value::Any, false));
        write_to(walker, &format!("{} {}", call.name, option.name), [&file]);
    }
    Value::Any
}

/// To save a page takes the network as well as the right to write.
pub fn curl(walker: &mut Walker, call: &Call<'_>) -> Value {
    output_option(walker, call);
    if walker.invocation().is_some_and(|curl| curl.effect == Effect::Writes) {
        walker.blame(Effect::Downloads, "curl -o");
    }
    Value::Any
}

/// For programs that read all the files in a folder.
pub fn descends(walker: &mut Walker, _: &Call<'_>) -> Value {
    walker.found.reads_unnamed = true;
    Value::Any
}

pub fn descends_on_request(walker: &mut Walker, call: &Call<'_>) -> Value {
    walker.found.reads_unnamed |= call.arguments.has("-r -R -d --recursive --dereference-recursive --directories");
    Value::Any
}

/// `less +COMMAND` runs a command of its own, which may be a shell escape.
pub fn pager(walker: &mut Walker, call: &Call<'_>) -> Value {
    if call.arguments.operands.iter().any(|word| word.raw().starts_with('+')) {
        walker.blame(Effect::Unknown, "less +");
    }
    Value::Any
}
