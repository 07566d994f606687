//! Undo as a three-way merge into today's files.

use std::{path::Path, slice};

use planwright::workspace::{ChangeSet, Direction, Entry, SnapshotError, merge_text};

use super::desk::{Desk, brief};

/// Undo brings back every byte, mode and link, and undoing that brings back the task's.
#[track_caller]
fn round_trip(setup: &str, task: &str) {
    let desk = Desk::with(setup);
    let before = desk.picture();
    let step = desk.step(task);
    let after = desk.picture();
    assert_ne!(before, after);
    let undone = desk.undo(&step);
    assert_eq!((desk.picture(), &undone.conflicts, &undone.unrestorable), (before, &vec![], &vec![]));
    desk.undo(&undone.changes);
    assert_eq!(desk.picture(), after);
}

/// What is left of a file that a task and then the user wrote, once the task is undone.
fn undone(first: &str, task: &str, user: &str) -> Option<String> {
    let desk = Desk::with(&format!("printf '{first}' > file"));
    let step = desk.step(&format!("printf '{task}' > file"));
    desk.sh(&format!("printf '{user}' > file"));
    desk.undo(&step).conflicts.is_empty().then(|| desk.read("file").escape_ascii().to_string())
}

#[test]
fn every_kind_of_change_is_undone_and_redone() {
    round_trip(
        r"printf 'a\r\n\xE9' > text; printf '\0\1' > binary; chmod 640 text",
        r"echo x > text; printf '\0\2' > binary; chmod 755 text",
    );
    round_trip("mkdir -p a/b/empty; echo 1 > a/b/c; chmod 750 a/b", "rm -r a; mkdir -p x/y/z; touch x/y/w");
    round_trip(
        "echo 1 > file; mkdir folder; echo 2 > folder/a",
        "rm -r file folder; mkdir file; echo 3 | tee file/a folder",
    );
    round_trip(
        "echo 1 > a; ln -s a link; ln -s nowhere dangling",
        "rm link; echo 2 > link; ln -sf a dangling; mv a b; ln -s b a",
    );
    round_trip(
        "mkdir locked; echo 1 > locked/a",
        "echo 2 > locked/a; touch locked/b; chmod 444 locked/a; chmod 555 locked",
    );
    round_trip(
        "for n in $(seq 20); do mkdir $n; echo $n | tee $n/a $n/b; done",
        "for n in $(seq 20); do rm $n/a; mkdir $n/a; echo x | tee $n/a/c $n/b; done",
    );
    round_trip("seq 200000 > large", "echo more >> large");
    round_trip("echo 1 > a; ln a twin", "echo 2 >> a");
    if cfg!(target_os = "linux") {
        round_trip(r"echo 1 > $'caf\xE9'", r"mv $'caf\xE9' $'new\nline'; ln -s $'\xFF' link");
    }
}

#[test]
fn it_works_in_a_nested_repository_and_with_autocrlf_and_never_touches_git() {
    let setup = r"git init -q; git config core.autocrlf true; printf 'a\r\nb\n' > mixed; git add -A 2> /dev/null; git commit -qm first
        git init -q inner; echo 1 > inner/file";
    round_trip(setup, "echo x > mixed; echo 2 > inner/file; touch inner/new");
}

#[test]
fn only_the_tasks_lines_go() {
    assert_eq!(undone(r"a\nb\nc\nd\n", r"A\nb\nc\nd\n", r"A\nb\nc\nD\n").unwrap(), r"a\nb\nc\nD\n");
    assert_eq!(undone(r"a\nb\n", r"A\nb\n", r"A\nB\n").unwrap(), r"a\nB\n");
    assert_eq!(undone(r"a\n", r"a\ntask\n", r"a\nabove\ntask\nbelow\n").unwrap(), r"a\nabove\nbelow\n");
    assert_eq!(undone(r"a", r"a\ntask", r"a\ntask\nuser").unwrap(), r"a\nuser");
    assert_eq!(undone(r"\xE9\r\nb\r\nc", r"\xE9\r\nB\r\nc", r"\xE8\r\nB\r\nc").unwrap(), r"\xe8\r\nb\r\nc");
    assert_eq!(undone(r"a\nb\nc\n", r"A\nb\nC\n", r"a\nb\nC\nd\n").unwrap(), r"a\nb\nc\nd\n");
}

#[test]
fn a_missing_final_line_end_takes_no_more_than_one_line_end_with_it() {
    let cases = [
        ["a\nb\n", "\r\nb", "a", "\r\n"],
        ["b\n", "\nb", "", "\n"],
        ["aaa\nb\n", "x\r\nb", "aaa", "x"],
        ["a\nb\nc\r", "A\nb\nc\r", "a\nB\nc\r", "A\nB\nc\r"],
    ];
    for [base, one, other, merged] in cases.map(|case| case.map(str::as_bytes)) {
        assert_eq!(merge_text(base, one, other).as_deref(), Some(merged));
        assert_eq!(merge_text(base, other, one).as_deref(), Some(merged));
    }
}

#[test]
fn overlapping_changes_conflict() {
    assert_eq!(undone(r"a\n", r"task\n", r"user\n"), None);
    assert_eq!(undone(r"a\nb\nc\n", r"a\nc\n", r"a\nuser\nc\n"), None);
    assert_eq!(undone(r"\0\na\nb\nc\n", r"\0\nA\nb\nc\n", r"\0\nA\nb\nC\n"), None);
}

#[test]
fn conflicts_are_named_and_nothing_is_written_while_merging() {
    let desk = Desk::with("echo 1 | tee clean edited deleted");
    let step = desk.step("echo 2 | tee clean edited deleted made");
    desk.sh("echo 3 | tee edited made; rm deleted");
    let before = desk.picture();
    assert_eq!(desk.undo(&step).conflicts, ["deleted", "edited", "made"]);
    assert_eq!(desk.picture(), before);
}

#[test]
fn the_users_new_files_and_modes_survive() {
    let desk = Desk::with("echo 1 > script");
    let step = desk.step("mkdir -p made/used made/unused; touch made/used/task made/unused/task; echo 2 > script");
    desk.sh("touch made/used/mine; chmod +x script");
    desk.undo(&step);
    assert_eq!(
        desk.sh("find . -mindepth 1 | sort; test -x script; cat script"),
        "./made\n./made/used\n./made/used/mine\n./script\n1\n"
    );
}

#[test]
fn what_later_test_runs_rewrote_does_not_block_an_undo() {
    let desk = Desk::with("echo .coverage > .gitignore");
    let step = desk
        .step(r"mkdir -p package/__pycache__; touch package/a.py package/__pycache__/a.pyc; printf '\0a' > .coverage");
    desk.sh(r"printf '\0b' | tee .coverage package/__pycache__/a.pyc");
    assert_eq!(desk.undo(&step).unrestorable, [".coverage: it is ignored, and has been rewritten since"]);
    assert!(!desk.has("package"));
}

#[test]
fn a_deleted_file_comes_back_even_if_its_folder_has_gone() {
    let desk = Desk::with("mkdir -p a/b; echo 1 > a/b/file");
    let step = desk.step("rm a/b/file");
    desk.sh("rm -r a");
    desk.undo(&step);
    assert_eq!(desk.read("a/b/file"), "1\n");
}

#[test]
fn nothing_is_written_through_a_link_to_the_outside() {
    let desk = Desk::with("mkdir src ../away; echo 1 | tee src/gone ../away/made ../away/other linked");
    let step = desk.step("rm src/gone; echo 1 > src/made");
    desk.sh("rm -r src; ln -s ../away src");
    assert_eq!(desk.undo(&step).conflicts, ["src/gone"]);
    desk.sh("rm src; echo outside > ../away/other");
    desk.undo(&desk.step("ln -f ../away/other linked"));
    assert_eq!(desk.sh("ls ../away; cat ../away/other linked"), "made\nother\noutside\n1\n");
    round_trip("mkdir src ../away; echo 1 > src/a; echo 1 > ../away/a", "rm -r src; ln -s ../away src");
}

#[test]
fn a_write_can_be_repeated_and_leaves_alone_what_changed_meanwhile() {
    let desk = Desk::with("echo 1 | tee a b c swapped");
    let merge =
        desk.snapshots.merge(&[desk.step("echo 2 | tee a b c; rm swapped; mkdir swapped")], Direction::Undo).unwrap();
    desk.sh("echo 1 > a; rmdir swapped; echo mine > b");
    for _ in 0..2 {
        assert!(matches!(desk.snapshots.write(&merge.changes), Err(SnapshotError::Changed(paths)) if paths == ["b"]));
        assert_eq!(desk.sh("cat a b c swapped"), "1\nmine\n1\n1\n");
    }
}

#[test]
fn a_write_that_fails_midway_is_taken_back() {
    let desk = Desk::with("echo first > a; echo second > z");
    let merge = desk.snapshots.merge(&[desk.step("echo 2 | tee a made z")], Direction::Undo).unwrap();
    let before = desk.picture();
    desk.sh("echo damage > $(grep -rlx second ../home)");
    assert!(desk.snapshots.write(&merge.changes).unwrap_err().to_string().starts_with("z: its kept copy"));
    assert_eq!(desk.picture(), before);
}

#[test]
fn the_diff_and_the_commit_of_several_steps_leave_out_what_the_user_did_between_them() {
    let desk = Desk::with("seq 9 > file; touch script");
    let first = desk.step("{ echo one; seq 2 9; } > file; touch passing; chmod +x script");
    desk.sh("echo mine >> file");
    let steps = [first, desk.step("sed -i.old 's/^3$/three/' file; rm file.old passing; ln -s file link")];
    let diffs = desk.snapshots.diff(&steps).unwrap();
    let shown: Vec<_> = diffs.iter().map(|diff| (&*diff.path, &*diff.patch)).collect();
    let patch = "@@ -1,6 +1,6 @@\n-1\n+one\n 2\n-3\n+three\n 4\n 5\n 6\n";
    assert_eq!(shown, [("file", patch), ("link", "A link to file\n"), ("script", "Mode changed from 644 to 755\n")]);
    let onto = |base: &str| desk.snapshots.onto(&steps, Path::new("file"), Some(base.as_bytes())).unwrap();
    assert_eq!(onto("1\n2\n3\n4\n5\n"), Some(Some(b"one\n2\nthree\n4\n5\n".into())));
    assert_eq!(onto("other\n2\n3\n"), None);
    desk.merge(&steps, Direction::Undo);
    assert_eq!(desk.read("file"), desk.sh("seq 9; echo mine"));
}

#[test]
fn a_change_to_a_crlf_file_goes_onto_gits_lf_version() {
    let desk = Desk::with(r"printf 'a\r\nb\r\n' > file");
    let step = desk.step(r"printf 'a\r\nB\r\n' > file");
    assert_eq!(
        desk.snapshots.onto(slice::from_ref(&step), Path::new("file"), Some(b"a\nb\n")).unwrap(),
        Some(Some(b"a\nB\n".into()))
    );
}

#[test]
fn change_sets_of_the_first_release_stay_readable() {
    let stored = r#"{"files": [
        {"path": "a", "ignored": false, "before": {"link": "b"}, "after": {"file": {"mode": 420, "inode": null,
         "content": {"kept": {"hash": "af1349b9f5f9a1a6a0404dea36dcc9499bcb25c9adc112b7cc9a93cae41f3262", "size": 0}}}}},
        {"path": [99], "ignored": true, "before": "unwatched", "after": {"folder": {"mode": 493}}}]}"#;
    let step: ChangeSet = serde_json::from_str(stored).unwrap();
    assert_eq!(brief(&step), "~a ~c!");
    assert_eq!(Desk::with("").step("touch a").files[0].after, step.files[0].after);

    // Trees and the records of unfinished steps are packed: a file, its mode, its size and time, and inode 7.
    let packed = [0, 0xA4, 3, 1, 5, 0, 1, 7];
    let entry: Entry = postcard::from_bytes(&packed).unwrap();
    assert_eq!(serde_json::to_value(&entry).unwrap()["file"]["inode"], 7);
    assert_eq!(postcard::to_stdvec(&entry).unwrap(), packed);
}
