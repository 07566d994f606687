//! Chooses a plan's short name, which is also the name of its mirror file.

use unicode_segmentation::UnicodeSegmentation;

use super::{PlanContent, parse::fields::split_label};

const MOST_WORDS: usize = 4;
/// Leaves room for a suffix and an extension within the 255 bytes of a file name.
const MOST_BYTES: usize = 60;
/// Words that do not help to tell one plan from another.
const FILLERS: &[&str] = &[
    "a",
    "an",
    "the",
    "to",
    "of",
    "for",
    "and",
    "in",
    "on",
    "with",
    "is",
    "it",
    "this",
    "that",
    "i",
    "we",
    "you",
    "me",
    "my",
    "please",
    "can",
    "could",
    "would",
    "want",
    "plan",
    "execplan",
    "implementation",
    "tasks",
];

/// Lower-case words joined by hyphens, from the first of the title, goal, request and first task that has any.
pub(super) fn choose(content: &PlanContent, request: &str) -> String {
    let goal = content
        .description
        .lines()
        .filter_map(split_label)
        .find(|(label, _)| label.trim_matches('*').eq_ignore_ascii_case("goal"));
    let first_task = content.tasks.first().map_or("", |task| &task.title);
    let sources =
        [content.title.as_str(), goal.map_or("", |(_, goal)| goal), request, first_task, &content.description];
    sources.into_iter().map(shorten).find(|name| !name.is_empty()).unwrap_or_else(|| "plan".into())
}

fn shorten(text: &str) -> String {
    let text = text[..text.floor_char_boundary(1000)].to_lowercase().replace(['\'', '’'], "");
    // By graphemes, so that the vowel signs of Indic scripts and Thai stay with their letters.
    let spaced: String = text
        .graphemes(true)
        .map(|letter| if letter.starts_with(char::is_alphanumeric) { letter } else { " " })
        .collect();
    let is_telling = |word: &&str| !FILLERS.contains(word);
    let words =
        spaced.split_whitespace().filter(is_telling).skip_while(|word| word.bytes().all(|byte| byte.is_ascii_digit()));
    let name = words.take(MOST_WORDS).collect::<Vec<_>>().join("-");
    name[..name.floor_char_boundary(MOST_BYTES)].trim_end_matches('-').to_owned()
}
