//! The words by which a request is matched with files and with past plans.

use std::collections::HashSet;

/// Words so common in requests that sharing one says nothing.
const COMMON: [&str; 16] = [
    "the", "and", "for", "with", "that", "this", "from", "into", "add", "use", "make", "fix", "new", "plan", "please",
    "should",
];
/// From here on, Unicode's scripts are mostly written without spaces.
const FIRST_UNSPACED: char = '\u{2e80}';

/// In lower case and in the singular, with `snake_case` and `camelCase` taken apart. Text without spaces gives each
/// pair of characters.
pub fn keywords(text: &str) -> HashSet<String> {
    let mut found = HashSet::new();
    for run in text.split(|character: char| !character.is_alphanumeric()).collect::<HashSet<_>>() {
        let letters: Vec<char> = run.chars().collect();
        if letters.iter().any(|letter| *letter >= FIRST_UNSPACED) {
            found.extend(letters.windows(2).map(String::from_iter));
            continue;
        }
        let words = letters.chunk_by(|one, next| !(one.is_lowercase() && next.is_uppercase()));
        let words = words.filter(|word| word.len() > 2).map(|word| String::from_iter(word).to_lowercase());
        found.extend(
            words.filter(|word| !COMMON.contains(&word.as_str())).map(|word| word.trim_end_matches('s').into()),
        );
    }
    found
}
