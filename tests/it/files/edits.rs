//! An edit changes the bytes that it was asked to, and no others.

use bstr::BString;
use planwright::workspace::{EditError, diff_bytes, in_style_of, merge_text, replace_all, replace_unique};
use serde_json::json;

use crate::support::{Model, Project, call, say};

#[track_caller]
fn edits(file: &[u8], old: &str, new: &str, expected: &[u8]) {
    assert_eq!(replace_unique(file, old, new).map(BString::from), Ok(expected.into()));
}

#[test]
fn new_lines_take_the_files_line_ends() {
    edits(b"a\r\nb\r\nc\r\n", "b", "b\nb2", b"a\r\nb\r\nb2\r\nc\r\n");
    edits(b"a\r\nb\r\nc\r\n", "a\nb\n", "A\nb\nx\n", b"A\r\nb\r\nx\r\nc\r\n");
    edits(b"a\r\nb\r\nc", "\nb", "", b"a\r\nc");
    edits(b"a\r\nb\r\nc", "\nb\nc", "\nd", b"a\r\nd");
    edits(b"a\r\nlast", "last", "last\nmore", b"a\r\nlast\r\nmore");
    edits(b"a\nb\n", "a\r\nb", "a\r\nB", b"a\nB\n");
}

#[test]
fn mixed_line_ends_stay_mixed() {
    edits(b"a\r\nb\nc\r\nd\n", "a\nb\nc\nd", "a\nb\nC\nd", b"a\r\nb\nC\r\nd\n");
}

#[test]
fn line_ends_that_are_spelt_out_are_meant() {
    edits(b"a\r\nb\r\n", "a\r\nb\r\n", "a\nb\n", b"a\nb\n");
}

#[test]
fn a_byte_order_mark_and_a_missing_final_newline_are_kept() {
    edits(b"\xEF\xBB\xBFone\ntwo", "one\ntwo", "1\n2", b"\xEF\xBB\xBF1\n2");
    edits(b"\xEF\xBB\xBFone", "\u{FEFF}one", "1", b"\xEF\xBB\xBF1");
    edits(b"\xEF\xBB\xBF\tone\n", "    one", "    1", b"\xEF\xBB\xBF\t1\n");
}

#[test]
fn bytes_that_are_not_utf8_survive_even_inside_the_match() {
    edits(b"caf\xE9 = 1\nx = 2\n", "x = 2", "x = 3", b"caf\xE9 = 1\nx = 3\n");
    edits(b"caf\xE9 = 1\nx = 2\n", "caf\u{FFFD} = 1\nx = 2", "caf\u{FFFD} = 1\nx = 3", b"caf\xE9 = 1\nx = 3\n");
    edits(
        b"\x93caf\xE9s\x94 = 1\n",
        "\u{FFFD}caf\u{FFFD}s\u{FFFD} = 1",
        "\u{FFFD}caf\u{FFFD}s\u{FFFD} = 2",
        b"\x93caf\xE9s\x94 = 2\n",
    );
    assert_eq!(replace_unique(b"\x93a\x94", "\u{FFFD}a\u{FFFD}", "\u{FFFD}b"), Err(EditError::LostBytes));
}

#[test]
fn new_lines_take_the_files_indentation() {
    let tabs = b"fn a() {\n\tif x {\n\t\tone();\n\t}\n}\n";
    let (old, new) =
        ("    if x {\n        one();\n    }", "    if x {\n        if y {\n            two();\n        }\n    }");
    edits(tabs, old, new, b"fn a() {\n\tif x {\n\t\tif y {\n\t\t\ttwo();\n\t\t}\n\t}\n}\n");
    let python = b"class A:\n    def f(self):\n        return 1  \n";
    let new = "def f(self):\n    if x:\n        pass\n\n    return 1\n";
    edits(
        python,
        "def f(self):\n    return 1\n",
        new,
        b"class A:\n    def f(self):\n        if x:\n            pass\n\n        return 1  \n",
    );
    edits(b"a:\n  b:\n    c: 1\n", "b:\nc: 1", "b:\nc: 2", b"a:\n  b:\n    c: 2\n");
}

#[test]
fn a_match_that_starts_inside_the_indentation_is_a_line_at_another_depth() {
    let file = b"if a:\r\n        x = 1\r\n    z\r\n";
    edits(file, "    x = 1\n", "    x = 1\n    y = 2\n", b"if a:\r\n        x = 1\r\n        y = 2\r\n    z\r\n");
    edits(b"a\n\t\tx\nb\n", "\tx", "\tif y:\n\t\tx", b"a\n\t\tif y:\n\t\t\tx\nb\n");
    edits(b"a\n    x\nb\n", "  x\n", "", b"a\nb\n");
    // These give the later lines at their real depth.
    edits(b"        return 1\n", "    return 1", "    x = 1\n        return x", b"        x = 1\n        return x\n");
    edits(b"    x\n", "x", "x\n    y", b"    x\n    y\n");
    edits(b"    x\n    z\n", "  x\n    z", "  x\n    y\n    z", b"    x\n    y\n    z\n");

    let edit = json!({ "path": "a.py", "old": "    x = 1\n", "new": "    x = 1\n    y = 2\n" });
    let model = Model::scripted([call("edit_file", edit), say("Done.")]);
    let project = Project::with(&model);
    project.write("a.py", "        x = 1\n").run(&["--permissions", "build", "Add y."]).expect(0);
    assert_eq!(project.read("a.py"), "        x = 1\n        y = 2\n");
}

#[test]
fn an_exact_match_outranks_looser_ones() {
    edits(b"\tx = 1\n    x = 1\n", "    x = 1", "    x = 2", b"\tx = 1\n    x = 2\n");
}

#[test]
fn several_matches_are_refused_with_their_lines() {
    let lines = |file: &[u8], old| match replace_unique(file, old, "new") {
        Err(EditError::Ambiguous { lines }) => lines,
        other => panic!("{other:?}"),
    };
    assert_eq!(lines(b"x\ny\nx\n", "x"), "1, 3");
    assert_eq!(lines(b"aaa", "aa"), "1, 1");
    assert_eq!(lines(b"\ta\r\n\tb\r\n\t\ta\r\n\t\tb\r\n", " a\n b"), "1, 3");
    assert_eq!(lines(&b"x\n".repeat(100_000), "x"), "1, 2, 3, 4, 5, and more");
}

#[test]
fn all_matches_are_replaced_each_in_the_style_of_its_place() {
    let all = |file: &[u8], old: &str, new: &str| replace_all(file, old, new).map(BString::from);
    assert_eq!(all(b"\xEF\xBB\xBFa \xE9 a\r\naaa", "a", "ab").unwrap(), b"\xEF\xBB\xBFab \xE9 ab\r\nababab"[..]);
    assert_eq!(all(b"aaaaa", "aa", "b").unwrap(), "bba");
    assert_eq!(all(b"a\r\nb\r\na\nb\n", "a\nb", "a\nx\nb").unwrap(), "a\r\nx\r\nb\r\na\nx\nb\n");
    assert_eq!(all(b"\ta\n\tb\n\t\ta\n\t\tb\n", "a\nb", "a\nc").unwrap(), "\ta\n\tc\n\t\ta\n\t\tc\n");
    assert_eq!(all("\u{FFFD} é".as_bytes(), "\u{FFFD}", "?").unwrap(), "? é");
    assert!(matches!(all(b"\xE9 \xC3\xA9", "\u{FFFD}", "?"), Err(EditError::NotFound { .. })));
    assert_eq!(all(&[b'a'; 100_000], "a", &"b".repeat(100_000)), Err(EditError::TooLarge));
}

#[test]
fn a_failed_match_shows_what_is_near() {
    let file = b"import os\n\ndef total(items):\n    return sum(items)\n";
    let message = |old| replace_unique(file, old, "new").unwrap_err().to_string();
    assert!(
        message("def total(items):\n    return sum(item)")
            .ends_with("line 3:\ndef total(items):\n    return sum(items)")
    );
    assert!(message("return sum(item_s)").contains("line 4:\n    return sum(items)"));
    assert!(message("zzzz").contains("Nothing in it is similar"));
    assert_eq!(replace_unique(file, "", "x"), Err(EditError::Empty));
    assert_eq!(replace_unique(file, "os", "os"), Err(EditError::Unchanged));
}

#[test]
fn millions_of_lines_are_counted_and_not_compared() {
    let many = "\n".repeat(1_000_001);
    let diff = diff_bytes("file".into(), Some(many.as_bytes()), Some(b"one\n"));
    assert_eq!((diff.removed, diff.added, diff.patch.starts_with("Too long to compare")), (1_000_001, 1, true));
    let longer = format!("{many}end\n");
    assert_eq!(diff_bytes("file".into(), Some(many.as_bytes()), Some(longer.as_bytes())).added, 1);
    assert_eq!(merge_text(many.as_bytes(), format!("start\n{many}").as_bytes(), longer.as_bytes()), None);
}

#[test]
fn a_rewritten_file_keeps_its_style_and_a_replaced_one_does_not() {
    let file = b"\xEF\xBB\xBFa\r\nb\r\nc\r\n";
    assert_eq!(in_style_of(file, "a\nB\nc\n"), b"\xEF\xBB\xBFa\r\nB\r\nc\r\n");
    assert_eq!(in_style_of(file, "other\n"), b"other\n");
    assert_eq!(in_style_of(file, "a\nb\nc\n"), b"a\nb\nc\n");
}
