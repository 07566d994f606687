//! The fenced blocks of an answer that may hold a file.

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};

const SHELLS: [&str; 5] = ["sh", "bash", "zsh", "shell", "console"];
/// Endings of files that are never shell, so that a shell block is a way to run them and not their text.
const NOT_SHELL: &str =
    "c cc cpp cs css go h html java js json jsx kt md mjs php py rb rs sql swift toml ts tsx yaml yml";

pub struct Block {
    pub language: String,
    pub text: String,
}

pub fn may_hold(language: &str, file: &str) -> bool {
    let ending = file.rsplit_once('.').map_or("", |(_, ending)| ending);
    match &*language.to_lowercase() {
        "diff" | "patch" => matches!(ending, "diff" | "patch"),
        language if SHELLS.contains(&language) => !NOT_SHELL.split(' ').any(|other| other == ending),
        _ => true,
    }
}

/// The blocks that are closed.
pub fn code_blocks(reply: &str) -> Vec<Block> {
    let (mut blocks, mut open) = (Vec::new(), None);
    for (event, span) in Parser::new(reply).into_offset_iter() {
        match (event, &mut open) {
            (Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))), _) => {
                open = Some(Block { language: language.into_string(), text: String::new() });
            }
            (Event::Text(text), Some(block)) => block.text.push_str(&text),
            (Event::End(TagEnd::CodeBlock), _) => {
                let is_closed = reply[span].trim_end().ends_with("```");
                blocks.extend(open.take().filter(|block| is_closed && !block.text.trim().is_empty()));
            }
            _ => {}
        }
    }
    blocks
}

/// What follows the backticks, if the line is a fence.
fn fence(line: &str) -> Option<&str> {
    line.trim().strip_prefix("```").map(|rest| rest.trim_start_matches('`').trim())
}

pub fn has_fences(text: &str) -> bool {
    text.lines().any(|line| fence(line).is_some())
}

/// The blocks for a file that has fences of its own. Models rarely give it the longer fence that Markdown would need. So
/// a fence with a language opens an inner block, and so does a bare one that is followed by what follows one in `old`.
pub fn nesting_blocks(reply: &str, old: &str) -> Vec<Block> {
    let old_lines: Vec<&str> = old.lines().collect();
    let old_openers = old_lines.windows(2).filter(|pair| fence(pair[0]).is_some()).step_by(2);
    let first_lines: Vec<&str> = old_openers.map(|pair| pair[1].trim()).filter(|line| !line.is_empty()).collect();
    let lines: Vec<&str> = reply.split_inclusive('\n').collect();
    let (mut blocks, mut open, mut is_inner) = (Vec::new(), None, false);
    for (at, language) in lines.iter().enumerate().filter_map(|(at, line)| Some((at, fence(line)?))) {
        let opens = || !language.is_empty() || lines.get(at + 1).is_some_and(|next| first_lines.contains(&next.trim()));
        match open {
            None if lines[at].trim().starts_with("````") => return code_blocks(reply),
            None => open = Some((at, language)),
            Some(_) if is_inner || opens() => is_inner = !is_inner,
            Some((start, language)) => {
                let margin = &lines[start][..lines[start].len() - lines[start].trim_start().len()];
                let text = lines[start + 1..at].iter().map(|line| line.strip_prefix(margin).unwrap_or(line)).collect();
                blocks.push(Block { language: language.into(), text });
                open = None;
            }
        }
    }
    // A fence that is left over shows that an inner one was taken for the end.
    blocks.retain(|block| open.is_none() && !block.text.trim().is_empty());
    blocks
}
