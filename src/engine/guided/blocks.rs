//! The fenced blocks of an answer that may hold a file.

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};

/// Languages in which a model speaks about a file rather than writes it, and the endings of files that are in them.
const ABOUT_A_FILE: [(&[&str], &[&str]); 2] = [
    (&["diff", "patch"], &["diff", "patch"]),
    (&["sh", "bash", "zsh", "shell", "console"], &["sh", "bash", "zsh", "bats", "env", "txt"]),
];

pub struct Block {
    pub language: String,
    pub text: String,
}

pub fn may_hold(language: &str, file: &str) -> bool {
    let ending = std::path::Path::new(file).extension().and_then(|ending| ending.to_str());
    let about = ABOUT_A_FILE.iter().find(|(languages, _)| languages.contains(&&*language.to_lowercase()));
    about.is_none_or(|(languages, endings)| {
        ending.map_or(!languages.contains(&"diff"), |ending| endings.contains(&ending))
    })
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

pub fn fences(text: &str) -> usize {
    text.lines().filter_map(fence).count()
}

/// The blocks for a file that has fences of its own. Models rarely give it the longer fence that Markdown would need, so
/// a block ends at the first bare fence that leaves those inside paired, and at least as many as `old` has.
pub fn nesting_blocks(reply: &str, old: &str) -> Vec<Block> {
    let lines: Vec<&str> = reply.split_inclusive('\n').collect();
    let found: Vec<(usize, &str)> =
        lines.iter().enumerate().filter_map(|(at, line)| Some((at, fence(line)?))).collect();
    let (mut blocks, mut left, inside) = (Vec::new(), &found[..], fences(old));
    while let Some((&(start, language), rest)) = left.split_first() {
        let end = (inside..rest.len()).step_by(2).find(|&end| rest[end].1.is_empty());
        let Some(end) = end.filter(|_| !lines[start].trim().starts_with("````")) else {
            blocks.extend(code_blocks(&lines[start..].concat()));
            break;
        };
        blocks.push(Block { language: language.into(), text: lines[start + 1..rest[end].0].concat() });
        left = &rest[end + 1..];
    }
    blocks.retain(|block| !block.text.trim().is_empty());
    blocks
}
