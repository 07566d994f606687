//! The parts of git that a table of options cannot express.

use super::Call;
use crate::safety::classifier::{
    Effect,
    shell::Walker,
    word::{Value, Word},
};

/// Settings, and the starts of settings, that name no program and no file to write.
const HARMLESS_SETTINGS: &str = "color. advice. column. grep. status. user.name user.email core.quotepath \
    core.abbrev core.autocrlf core.filemode core.ignorecase core.whitespace diff.algorithm diff.context diff.rename \
    diff.noprefix diff.mnemonicprefix diff.colormoved diff.relative log.date log.decorate log.follow log.mailmap \
    blame.date format.pretty i18n. tag.sort branch.sort safe.directory init.defaultbranch";
/// Settings that name a program, and so are harmless only when they turn it off.
const SWITCHES: &str = "core.pager pager. core.fsmonitor log.showsignature commit.gpgsign";

pub fn global_options(walker: &mut Walker, call: &Call<'_>) -> Value {
    walker.found.folders.extend(call.arguments.values("-C").filter_map(Word::spelling));
    for setting in call.arguments.values("-c") {
        let (key, value) = setting.raw().split_once('=').unwrap_or((setting.raw(), "true"));
        let key = key.to_ascii_lowercase();
        let is_in = |starts: &str| starts.split(' ').any(|start| key.starts_with(start));
        let is_off = matches!(value, "" | "false") || (value == "cat" && key.contains("pager"));
        if !(is_in(HARMLESS_SETTINGS) || (is_in(SWITCHES) && is_off)) {
            walker.blame(Effect::Unknown, format_args!("git -c {key}"));
        }
    }
    Value::Any
}

/// Moving the branch to another commit rewrites history; unstaging does not.
pub fn reset(walker: &mut Walker, call: &Call<'_>) -> Value {
    let is_commit = |text: &str| {
        text.contains(['~', '^', '@'])
            || text.starts_with("origin/")
            || (text.len() >= 7 && text.bytes().all(|byte| byte.is_ascii_hexdigit()))
    };
    if let [target] = call.arguments.operands[..]
        && is_commit(target.raw())
    {
        walker.blame(Effect::Destroys, format_args!("git reset {}", target.raw()));
    }
    Value::Any
}
