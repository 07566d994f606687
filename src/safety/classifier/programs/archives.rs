//! Archivers and compressors, which read or write by their mode.

use super::Call;
use crate::safety::classifier::{Effect, rules::is_harmless_sink, shell::Walker, word::Value};

pub fn tar(walker: &mut Walker, call: &Call<'_>) -> Value {
    let arguments = call.arguments;
    let archives = || arguments.values("-f --file").map(|word| word.raw());
    let to_output = archives().count() > 0 && archives().all(|file| file == "-" || is_harmless_sink(file));
    let (extracts, creates) = (arguments.has("-x --extract --get"), arguments.has("-c --create"));
    walker.found.reads_unnamed |= creates;
    if (extracts && !arguments.has_exactly("-O --to-stdout")) || (creates && !to_output) {
        walker.blame(Effect::Writes, if extracts { "tar -x" } else { "tar -c" });
    } else if !(extracts || creates || arguments.has("-t --list -d --diff --compare")) {
        walker.blame(Effect::Unknown, "tar");
    }
    // `host:file` is fetched through a remote shell.
    if archives().any(|file| file.contains(':')) {
        walker.blame(Effect::Unknown, "tar -f HOST:FILE");
    }
    Value::Any
}

/// `ar t` and `jar tf` list an archive.
pub fn lister(walker: &mut Walker, call: &Call<'_>) -> Value {
    let mode = call.arguments.rest.first().map_or("", |word| word.raw().trim_start_matches('-'));
    if !(mode.contains('t') && mode.chars().all(|letter| "tvf".contains(letter))) {
        walker.blame(Effect::Unknown, call.name);
    }
    Value::Any
}
