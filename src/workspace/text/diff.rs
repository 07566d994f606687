//! Unified diffs of two versions of a file.

use std::fmt::Write;

use bstr::ByteSlice;
use similar::{Algorithm, ChangeTag, DiffOp, capture_diff_slices, group_diff_ops};

use super::{MAX_COMPARED_LINES, count_lines, is_binary};
use crate::protocol::{FileChangeKind, FileDiff};

const CONTEXT: usize = 3;
const MAX_PATCH_BYTES: usize = 1 << 20;
const MAX_LINE_BYTES: usize = 4000;

/// The diff between two versions, either of which may not exist. A huge one is cut short, but counted in full.
/// With too many lines between its first change and its last, they all count as changed.
pub fn diff_bytes(path: String, old: Option<&[u8]>, new: Option<&[u8]>) -> FileDiff {
    let mut diff = note(path, old.is_some(), new.is_some(), "");
    let (old, new) = (old.unwrap_or_default(), new.unwrap_or_default());
    if is_binary(old) || is_binary(new) {
        diff.patch = format!("Binary file, {} bytes before and {} after\n", old.len(), new.len());
        return diff;
    }
    let (head, tail) = untouched(old, new);
    let skipped = count_lines(&old[..head]);
    let middles = [old, new].map(|side| &side[head..side.len() - tail]);
    let [removed, added] = middles.map(count_lines);
    if removed.max(added) > MAX_COMPARED_LINES {
        let patch = format!("Too long to compare: {removed} lines before and {added} after\n");
        return FileDiff { patch, added: added as u32, removed: removed as u32, ..diff };
    }
    let [old, new] = middles.map(|middle| middle.lines_with_terminator().collect::<Vec<_>>());
    let mut cut = false;
    for hunk in group_diff_ops(capture_diff_slices(Algorithm::Myers, &old, &new), CONTEXT) {
        if !cut {
            diff.patch += &header(&hunk, skipped);
        }
        for change in hunk.iter().flat_map(|operation| operation.iter_changes(&old, &new)) {
            diff.added += u32::from(change.tag() == ChangeTag::Insert);
            diff.removed += u32::from(change.tag() == ChangeTag::Delete);
            cut |= diff.patch.len() > MAX_PATCH_BYTES;
            if !cut {
                push_line(&mut diff.patch, change.tag(), change.value());
            }
        }
    }
    if cut {
        diff.patch += "\\ The rest of this diff is too long to show\n";
    }
    diff
}

/// A change that has no lines to show, said in words.
pub fn note(path: String, existed: bool, exists: bool, words: &str) -> FileDiff {
    let kind = match (existed, exists) {
        (false, _) => FileChangeKind::Created,
        (_, false) => FileChangeKind::Deleted,
        _ => FileChangeKind::Modified,
    };
    FileDiff { path, kind, patch: words.into(), added: 0, removed: 0 }
}

/// The lengths of the whole lines at the start and the end that are equal and not needed as context. Leaving them
/// out makes a small edit of a large file cheap.
fn untouched(old: &[u8], new: &[u8]) -> (usize, usize) {
    const BLOCK: usize = 256;
    let equal = |(a, b): &(&[u8], &[u8])| a == b;
    let head: usize = old.chunks(BLOCK).zip(new.chunks(BLOCK)).take_while(equal).map(|(block, _)| block.len()).sum();
    let blocks = old[head..].rchunks(BLOCK).zip(new[head..].rchunks(BLOCK));
    let tail: usize = blocks.take_while(equal).map(|(block, _)| block.len()).sum();
    (
        memchr::memrchr_iter(b'\n', &old[..head]).nth(CONTEXT).map_or(0, |end| end + 1),
        memchr::memchr_iter(b'\n', &old[old.len() - tail..]).nth(CONTEXT).map_or(0, |end| tail - end - 1),
    )
}

fn header(hunk: &[DiffOp], skipped: usize) -> String {
    let span = |side: fn(&DiffOp) -> std::ops::Range<usize>| {
        let start = hunk.first().map_or(0, |first| side(first).start) + skipped;
        match hunk.iter().map(|operation| side(operation).len()).sum() {
            0_usize => format!("{start},0"),
            1 => format!("{}", start + 1),
            length => format!("{},{length}", start + 1),
        }
    };
    format!("@@ -{} +{} @@\n", span(DiffOp::old_range), span(DiffOp::new_range))
}

fn push_line(patch: &mut String, tag: ChangeTag, line: &[u8]) {
    let text = line.lines().next().unwrap_or_default();
    let ellipsis = if text.len() > MAX_LINE_BYTES { "…" } else { "" };
    let _ = writeln!(patch, "{tag}{}{ellipsis}", text[..text.len().min(MAX_LINE_BYTES)].to_str_lossy());
    if !line.ends_with(b"\n") {
        patch.push_str("\\ No newline at end of file\n");
    }
}
