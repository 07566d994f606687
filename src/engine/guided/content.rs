//! Reads a file's new content out of an answer, and refuses one that has lost part of the file.

use std::collections::HashSet;

use super::blocks::{code_blocks, has_fences, may_hold, nesting_blocks};
use crate::{
    llm::{Completion, Stop},
    plan::{PlanTask, TaskType},
    protocol::text,
};

/// From this many lines on, a file that comes back at less than half its length was abridged, not edited.
const LONG_FILE: usize = 20;
/// What a line with `...` says when it stands for lines that were left out.
const ELISIONS: [&str; 4] = ["rest of", "existing code", "unchanged", "remains the same"];
/// Words that come before a name where it is defined.
const DEFINERS: [&str; 14] = [
    "def",
    "fn",
    "func",
    "function",
    "class",
    "struct",
    "enum",
    "trait",
    "interface",
    "type",
    "const",
    "let",
    "var",
    "exports",
];
const MODIFIERS: [&str; 7] = ["pub", "crate", "export", "default", "async", "unsafe", "module"];
/// What a task that takes code away begins with. Elsewhere such a word may be the name of what is added.
const REMOVALS: [&str; 7] = ["remove", "delete", "drop", "replace", "rewrite", "refactor", "move"];

/// What a task may take out of a file.
pub struct Licence {
    may_shrink: bool,
    /// The words of the request. A definition that it names may be renamed, so it need not come back.
    named: HashSet<String>,
}

impl Licence {
    pub fn of(task: Option<&PlanTask>, request: &str) -> Self {
        let by_type = task.is_some_and(|task| matches!(task.task_type, TaskType::Delete | TaskType::Refactor));
        let verb = task.and_then(|task| identifiers(&task.title).next()).unwrap_or_default();
        let by_word = REMOVALS.iter().any(|removal| verb.eq_ignore_ascii_case(removal));
        Self { may_shrink: by_type || by_word, named: identifiers(request).map(str::to_owned).collect() }
    }
}

/// None if the model left the file as it was.
pub fn new_content(answer: &Completion, file: &str, old: &str, licence: &Licence) -> Result<Option<String>, String> {
    if answer.stop != Stop::End {
        return Err("the model's answer was cut off".into());
    }
    let reply = answer.message.text();
    let mut blocks =
        if file.ends_with(".md") || has_fences(old) { nesting_blocks(&reply, old) } else { code_blocks(&reply) };
    blocks.retain(|block| may_hold(&block.language, file));
    let blocks: Vec<String> = blocks.into_iter().map(|block| block.text).collect();
    if blocks.is_empty() {
        return Err("the model's answer has no whole code block with the file".into());
    }
    let Some(content) = choose(blocks, old) else { return Ok(None) };
    let is_elision = |line: &str| {
        line.contains("...") && ELISIONS.iter().any(|words| line.to_lowercase().contains(words)) && !old.contains(line)
    };
    if content.lines().any(is_elision) {
        return Err("the model left out part of it".into());
    }
    if licence.may_shrink {
        return Ok(Some(content));
    }
    let content = with_old_definitions(content, old, licence)?;
    let lines = old.lines().count();
    if lines >= LONG_FILE && content.lines().count() * 2 < lines {
        return Err("the model left out part of it".into());
    }
    Ok(Some(content))
}

/// Models quote the old text first, and show how to run the file after it.
fn choose(blocks: Vec<String>, old: &str) -> Option<String> {
    let (quoted, changed): (Vec<_>, Vec<_>) = blocks.into_iter().partition(|block| block.trim() == old.trim());
    let known: HashSet<&str> = identifiers(old).collect();
    let likeness = |block: &String| identifiers(block).collect::<HashSet<_>>().intersection(&known).count();
    let best = changed.into_iter().max_by_key(|block| (likeness(block), block.len()))?;
    (quoted.is_empty() || likeness(&best) > 0).then_some(best)
}

/// Asked to add something, a weak model often writes only that. A check on the new code would not notice the loss.
fn with_old_definitions(content: String, old: &str, licence: &Licence) -> Result<String, String> {
    let (before, after) = (definitions(old), definitions(&content));
    let lost = before.iter().filter(|name| !after.contains(name) && !licence.named.contains(**name));
    let lost: Vec<String> = lost.map(|name| format!("`{name}`")).collect();
    let repeats = |line: &str| line.starts_with(char::is_alphabetic) && old.lines().any(|was| was == line);
    if lost.is_empty() {
        Ok(content)
    } else if !after.is_empty() && lost.len() == before.len() && !content.lines().any(repeats) {
        Ok(format!("{}\n\n{content}", old.trim_end()))
    } else {
        Err(format!("the model left out {}", text::some_of(&lost)))
    }
}

fn identifiers(code: &str) -> impl Iterator<Item = &str> {
    code.split(|character: char| !character.is_alphanumeric() && character != '_').filter(|word| !word.is_empty())
}

/// The names that are defined at the left margin.
fn definitions(code: &str) -> Vec<&str> {
    let at_margin = code.lines().filter(|line| line.starts_with(char::is_alphabetic));
    let names = at_margin.filter_map(|line| {
        let mut words = identifiers(line).skip_while(|word| MODIFIERS.contains(word));
        words.next().filter(|word| DEFINERS.contains(word))?;
        words.next()
    });
    names.collect()
}
