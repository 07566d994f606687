//! A three-way merge by lines.
//!
//! Git and the merge libraries call it a conflict when two changes merely touch. Here they merge: a user who adds a
//! line right under a task's line must still be able to undo that task.

use std::{borrow::Cow, ops::Range};

use bstr::ByteSlice;
use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::{MAX_COMPARED_LINES, count_lines, is_binary, line_end_at};

/// Lines of the base, and what takes their place.
#[derive(PartialEq)]
struct Hunk<'a> {
    base: Range<usize>,
    lines: &'a [&'a [u8]],
}

/// Both sides' changes to `base`, or `None` if they overlap or cannot be compared by lines.
pub fn merge_text(base: &[u8], ours: &[u8], theirs: &[u8]) -> Option<Vec<u8>> {
    if ours == base || ours == theirs {
        return Some(theirs.into());
    }
    if theirs == base {
        return Some(ours.into());
    }
    let sides = [base, ours, theirs];
    if sides.into_iter().any(|side| is_binary(side) || count_lines(side) > MAX_COMPARED_LINES) {
        return None;
    }
    // A missing final line end is merged as a fact of its own, so that adding a line does not change the one above.
    let unfinished = sides.map(|side| !side.is_empty() && !side.ends_with(b"\n"));
    let longest = sides.into_iter().max_by_key(|side| (side.len(), *side)).unwrap_or(base);
    let line_end = line_end_at(longest, longest.len());
    let texts: [Cow<[u8]>; 3] =
        std::array::from_fn(|at| if unfinished[at] { [sides[at], line_end].concat().into() } else { sides[at].into() });
    let [base, ours, theirs] = texts.each_ref().map(|text| text.lines_with_terminator().collect::<Vec<_>>());

    let mut hunks: Vec<_> = hunks(&base, &ours).chain(hunks(&base, &theirs)).collect();
    hunks.sort_by_key(|hunk| (hunk.base.start, hunk.base.end));
    hunks.dedup();
    // Two changes of one line overlap; two insertions at one place have no order.
    if hunks.windows(2).any(|pair| pair[0].base.end > pair[1].base.start || pair[0].base == pair[1].base) {
        return None;
    }
    let mut lines: Vec<&[u8]> = Vec::with_capacity(ours.len());
    let mut next = 0;
    for hunk in hunks {
        lines.extend(&base[next..hunk.base.start]);
        lines.extend(hunk.lines);
        next = hunk.base.end;
    }
    lines.extend(&base[next..]);
    let ends_unfinished = if unfinished[1] == unfinished[0] { unfinished[2] } else { unfinished[1] };
    if ends_unfinished && let Some(last) = lines.last_mut() {
        // A line that was given an end above loses just that. An empty line is nothing but its end, and keeps it.
        let was_given_one = last
            .strip_suffix(line_end)
            .filter(|text| sides.iter().any(|side| side.ends_with(text) && !text.is_empty()));
        *last = was_given_one.or(last.lines().next()).filter(|text| !text.is_empty()).unwrap_or(last);
    }
    Some(lines.concat())
}

fn hunks<'a>(base: &[&'a [u8]], side: &'a [&'a [u8]]) -> impl Iterator<Item = Hunk<'a>> + use<'a> {
    let (mut in_base, mut in_side) = (0, 0);
    let mut spans: Vec<(Range<usize>, Range<usize>)> = Vec::new();
    for operation in capture_diff_slices(Algorithm::Myers, base, side) {
        let old = in_base..in_base + operation.old_range().len();
        let new = in_side..in_side + operation.new_range().len();
        (in_base, in_side) = (old.end, new.end);
        match spans.last_mut() {
            _ if operation.tag() == DiffTag::Equal => {}
            Some(last) if last.0.end == old.start => (last.0.end, last.1.end) = (old.end, new.end),
            _ => spans.push((old, new)),
        }
    }
    spans.into_iter().map(move |(base, new)| Hunk { base, lines: &side[new] })
}
