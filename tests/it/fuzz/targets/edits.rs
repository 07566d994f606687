//! Edits, diffs and three-way merges. An input is three texts with `%` between them.

use std::collections::HashSet;

use bstr::{BString, ByteSlice};
use planwright::workspace::{BOM, EditError, diff_bytes, is_binary, merge_text, replace_unique};

use super::Target;

const WORDS: &[&str] =
    &["\n", "\n\n", "\r\n", " ", "    ", "\t", "a", "b", "a\n", "b\n", "é", "😀", "\u{fffd}", "\u{feff}"];

pub const EDITS: Target = Target {
    name: "edits",
    check: edit,
    samples: &[
        "one\ntwo\nthree\n%two\n%2\nand\n",
        "if a:\n\tb\n\t\tc\n%    b\n        c%    b\n        d\n    e",
        "café\nb%caf\u{fffd}\nb%\u{fffd}\nc",
        "a b\n%b%",
        "a😀 é%a\u{fffd}%b",
    ],
    words: WORDS,
};

pub const MERGES: Target = Target {
    name: "merges",
    check: merge,
    samples: &["a\nb\nc\n%A\nb\nc\n%a\nb\nc\nd", "a\r\nb%a\r\nb\r\nc%b", "%a\n%b\n"],
    words: WORDS,
};

fn three(input: &[u8]) -> Option<[&[u8]; 3]> {
    input.splitn_str(3, "%").collect::<Vec<_>>().try_into().ok()
}

fn edit(input: &[u8]) {
    let Some([file, old, new]) = three(input) else { return };
    let (Ok(old), Ok(new)) = (str::from_utf8(old), str::from_utf8(new)) else { return };
    let replace = |file: &[u8]| replace_unique(file, old, new).map(BString::from);
    let result = replace(file);
    if let Ok(edited) = &result {
        assert!(edited.is_utf8() || !file.is_utf8(), "it cut a character: {edited:?}");
        assert!(edited.starts_with(BOM) || !file.starts_with(BOM), "it dropped the byte order mark");
    }
    if input.contains(&b'\r') || input.contains_str(BOM) || !file.is_utf8() {
        return;
    }

    let matches = (0..file.len()).filter(|&at| file[at..].starts_with(old.as_bytes())).count();
    match matches {
        _ if old == new || old.is_empty() => {}
        0 => {}
        1 => assert_eq!(result, Ok(file.replace(old, new).into())),
        _ => assert!(matches!(result, Err(EditError::Ambiguous { .. })), "{result:?}"),
    }
    if file.contains(&b'\n') {
        let twin = replace(&file.replace("\n", "\r\n")).ok();
        assert_eq!(twin, result.as_ref().ok().map(|edited| edited.replace("\n", "\r\n").into()), "with CRLF");
    }
    if let Ok(edited) = result {
        patch_applies(file, &edited);
    }
}

fn merge(input: &[u8]) {
    let Some([base, ours, theirs]) = three(input).filter(|_| !is_binary(input)) else { return };
    let merged = merge_text(base, ours, theirs).map(BString::from);
    // A carriage return with no line feed ends a line or not, depending on what comes to follow it.
    if input.replace("\r\n", "").contains(&b'\r') {
        return;
    }
    assert_eq!(merged, merge_text(base, theirs, ours).map(BString::from), "the order of the sides matters");
    if let Some(merged) = &merged {
        let [base, ours, theirs, kept] = [base, ours, theirs, merged].map(|text| text.lines().collect::<HashSet<_>>());
        let either = &ours | &theirs;
        assert!(kept.is_subset(&either), "it has a line that neither side has: {merged:?}");
        assert!((&either - &base).is_subset(&kept), "it lost a new line: {merged:?}");
    }

    // Changes on either side of a line that is too long to be in the input always merge.
    let between = format!("\n{}\n", "-".repeat(input.len() + 1));
    let around = |above: &[u8], below: &[u8]| BString::from([above, between.as_bytes(), below].concat());
    let apart = merge_text(&around(base, base), &around(ours, base), &around(base, theirs));
    let as_lines = |text: &BString| text.lines().map(BString::from).collect::<Vec<_>>();
    assert_eq!(apart.map(|text| as_lines(&text.into())), Some(as_lines(&around(ours, theirs))));

    if input.is_utf8() && !input.contains(&b'\r') {
        // Equal lines give the diff a start and an end to skip, and two hunks that may or may not join.
        let equal = "an equal line\n".repeat(input.len() % 40);
        let spread = |first: &[u8], second: &[u8]| [b"", first, second, b""].join(equal.as_bytes());
        patch_applies(&spread(base, base), &spread(ours, theirs));
    }
}

/// Another library is the judge of our diffs.
fn patch_applies(old: &[u8], new: &[u8]) {
    if !is_binary(old) && !is_binary(new) {
        let patch = diff_bytes("file".into(), Some(old), Some(new)).patch;
        let applied = diffy::apply_bytes(old, &diffy::Patch::from_bytes(patch.as_bytes()).unwrap()).unwrap();
        assert_eq!(applied.as_bstr(), new.as_bstr(), "{patch}");
    }
}
