//! The form of an `.env*` file that a command sees if it was not allowed to read it: the same lines, with no secret.

use super::values::{MIN_LENGTH, assignments, looks_secret, marker, stand_in};

/// Stands for a line that is not understood, since it could be anything.
const UNKNOWN_LINE: &str = "# [masked]";
/// A longer word or number is more likely a key than a setting.
const MAX_WORD: usize = 15;
/// Letters and digits mix in short words such as `utf8` or `ec2`.
const MAX_MIXED: usize = 5;

pub fn redacted(text: &str) -> String {
    let (mut shown, mut done) = (String::new(), 0);
    for (name, value) in assignments(text) {
        // Both are slices of the text, unless they are empty.
        let at = |part: &str| part.as_ptr().addr().wrapping_sub(text.as_ptr().addr());
        let Some(before) = text.get(done..at(value)).filter(|_| is_name(name) && !value.starts_with('=')) else {
            continue;
        };
        let (others, head) = before.split_at(before.rfind('\n').map_or(0, |end| end + 1));
        let is_word = |word: &str| word == name || word == "export";
        let is_head = head
            .split(|c: char| c.is_whitespace() || "#=\"'`\u{feff}".contains(c))
            .all(|it| it.is_empty() || is_word(it));
        // A line of base64 ends in `=` too.
        if !is_head || (value.is_empty() && !is_wordy(name)) {
            continue;
        }
        shown.extend(others.split_inclusive('\n').map(other_line));
        shown += head;
        shown += &masked(name, value, head);
        shown.extend(value.matches('\n'));
        done = at(value) + value.len();
        let tail = text[done..].split_inclusive('\n').next().unwrap_or_default();
        shown.extend(if is_harmless(tail) {
            [tail, ""]
        } else {
            [&tail[..usize::from(tail.starts_with(['"', '\'', '`']))], ending(tail)]
        });
        done += tail.len();
    }
    shown.extend(text[done..].split_inclusive('\n').map(other_line));
    shown
}

fn masked(name: &str, value: &str, head: &str) -> String {
    let is_plain = |text: &str| !text.contains('\n') && (text.len() < MIN_LENGTH || is_wordy(text));
    // The rest of an address says where it leads, and programs parse it as they start.
    let shown = stand_in(name, value).unwrap_or_else(|| value.to_owned());
    if is_plain(&shown) && !(head.contains('#') && looks_secret(value)) { shown } else { marker(name) }
}

fn other_line(line: &str) -> String {
    let text = line.trim_start_matches('\u{feff}').trim();
    let is_shown = text.is_empty() || (text.starts_with('#') && is_harmless(text));
    if is_shown { line.to_owned() } else { format!("{UNKNOWN_LINE}{}", ending(line)) }
}

fn ending(line: &str) -> &str {
    &line[line.trim_end_matches(['\r', '\n']).len()..]
}

fn is_name(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c))
}

fn is_harmless(comment: &str) -> bool {
    is_wordy(comment) && !comment.split_whitespace().any(looks_secret) && !comment.contains('@')
}

/// Whether it is made of words and numbers, as a setting is and a generated key is not.
fn is_wordy(text: &str) -> bool {
    text.split(|c: char| !c.is_alphanumeric()).all(|word| {
        let is_uniform = word.chars().all(char::is_alphabetic) || word.chars().all(char::is_numeric);
        word.len() <= if is_uniform { MAX_WORD } else { MAX_MIXED }
    })
}
