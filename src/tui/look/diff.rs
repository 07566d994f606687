//! A file's diff as rows: line numbers, signs, and the words that changed within a line.

use similar::{Algorithm, ChangeTag, utils::diff_slices};
use unicode_segmentation::UnicodeSegmentation;

use super::{
    text::{Row, hang, span},
    theme::{ADDED, ADDED_WORD, BOLD, FAINT, MUTED, PLAIN, REMOVED, REMOVED_WORD},
};
use crate::protocol::{FileChangeKind, FileDiff};

/// Comparing words takes quadratic time at worst, so longer lines are coloured whole.
const LONGEST_COMPARED: usize = 1_000;

pub fn counts(added: u32, removed: u32) -> Row {
    vec![span(format!("+{added}"), ADDED), span(format!(" −{removed}"), REMOVED)]
}

pub fn heading(diff: &FileDiff) -> Row {
    let kind = match diff.kind {
        FileChangeKind::Created => "  new  ",
        FileChangeKind::Modified => "  ",
        FileChangeKind::Deleted => "  deleted  ",
    };
    [vec![span(diff.path.clone(), BOLD), span(kind, MUTED)], counts(diff.added, diff.removed)].concat()
}

/// The first `most` lines of the patch.
pub fn rows(diff: &FileDiff, most: usize, width: usize) -> Vec<Row> {
    let lines: Vec<&str> = diff.patch.lines().take(most).collect();
    let last = lines.iter().rev().find_map(|line| hunk_start(line)).map_or(0, |(old, new)| old.max(new));
    let digits = (last + lines.len()).to_string().len();
    let mut rows = Vec::new();
    let (mut old, mut new) = (0, 0);
    let mut rest = &lines[..];
    while let Some(&line) = rest.first() {
        let run = |from: usize, sign| rest[from..].iter().take_while(|line| line.starts_with(sign)).count();
        let removed = run(0, '-');
        let added = run(removed, '+');
        let mut push = |number: &mut usize, sign, text: Row| {
            rows.extend(hang(vec![span(format!("{number:>digits$} "), FAINT), sign], &text, width));
            *number += 1;
        };
        if removed + added > 0 {
            let (before, after) = changed(&rest[..removed], &rest[removed..removed + added]);
            before.into_iter().for_each(|text| push(&mut old, span("- ", REMOVED), text));
            after.into_iter().for_each(|text| push(&mut new, span("+ ", ADDED), text));
        } else if let Some(text) = line.strip_prefix(' ') {
            push(&mut new, span("  ", PLAIN), vec![span(text.to_owned(), MUTED)]);
            old += 1;
        } else if let Some(start) = hunk_start(line) {
            (old, new) = start;
            if !rows.is_empty() {
                rows.push(vec![span(format!("{:>digits$}", "…"), FAINT)]);
            }
        } else {
            rows.extend(hang(Row::new(), &[span(line.to_owned(), MUTED)], width));
        }
        rest = &rest[(removed + added).max(1)..];
    }
    rows
}

/// The first old and new line numbers of `@@ -3,4 +3,5 @@`.
fn hunk_start(line: &str) -> Option<(usize, usize)> {
    let mut numbers = line.strip_prefix("@@ ")?.split(' ').map(|range| range.get(1..)?.split(',').next()?.parse().ok());
    Some((numbers.next()??, numbers.next()??))
}

/// Removed lines and the added ones that follow, each compared with the one in the same place.
fn changed(removed: &[&str], added: &[&str]) -> (Vec<Row>, Vec<Row>) {
    let whole = |lines: &[&str], style| lines.iter().map(|line| vec![span(line[1..].to_owned(), style)]).collect();
    let (mut before, mut after): (Vec<Row>, Vec<Row>) = (whole(removed, REMOVED), whole(added, ADDED));
    for (index, (old, new)) in removed.iter().zip(added).enumerate() {
        if let Some(pair) = changed_words(&old[1..], &new[1..]) {
            (before[index], after[index]) = pair;
        }
    }
    (before, after)
}

/// None if the lines have too little in common for it to help.
fn changed_words(old: &str, new: &str) -> Option<(Row, Row)> {
    if old.len().max(new.len()) > LONGEST_COMPARED {
        return None;
    }
    let (mut before, mut after, mut common) = (Row::new(), Row::new(), 0);
    let words = |line| UnicodeSegmentation::split_word_bounds(line).collect::<Vec<&str>>();
    for (tag, words) in diff_slices(Algorithm::Myers, &words(old), &words(new)) {
        let words = words.concat();
        match tag {
            ChangeTag::Equal => {
                common += words.trim().len();
                before.push(span(words.clone(), REMOVED));
                after.push(span(words, ADDED));
            }
            ChangeTag::Delete => before.push(span(words, REMOVED_WORD)),
            ChangeTag::Insert => after.push(span(words, ADDED_WORD)),
        }
    }
    (common * 3 >= old.trim().len().max(new.trim().len())).then_some((before, after))
}
