//! What a snapshot sees, what it keeps, and its limits.

use std::{fs, os::unix::fs::MetadataExt, path::Path, time::Duration};

use planwright::{
    config::Home,
    workspace::{ChangeSet, Limits, SnapshotError, Snapshots},
};

use super::desk::{Desk, brief, picture};

fn limited(script: &str, limits: Limits) -> Desk {
    let mut desk = Desk::with(script);
    desk.snapshots = Snapshots::new(&desk.home, &desk.root).with_limits(limits);
    desk
}

/// Waits until the stat cache trusts the files as they are now.
pub fn settle(desk: &Desk) {
    let now = std::time::SystemTime::now();
    while now.elapsed().unwrap() < Duration::from_millis(30) {
        desk.snapshots.warm().unwrap();
    }
    desk.snapshots.warm().unwrap();
}

#[test]
fn a_step_holds_what_changed_and_nothing_else() {
    let desk = Desk::with("mkdir src; echo 1 | tee src/a src/b src/c same");
    assert_eq!(brief(&desk.step("cat same; touch same; cp src/a x; mv x src/a; mkfifo pipe")), "");
    let step = desk.step("echo 2 > src/a; rm src/b; chmod +x src/c; mkdir -p new/empty; ln -s same link");
    assert_eq!(brief(&step), "+link +new +new/empty ~src/a -src/b ~src/c");
}

#[test]
fn writes_within_one_clock_tick_are_all_seen() {
    let desk = Desk::with("echo -n 000 > file");
    for number in 1..300 {
        let step = desk.step_on(None, || {
            fs::write(desk.root.join("file"), format!("{number:03}")).unwrap();
            fs::write(desk.root.join(format!("new{}", number % 2)), "").unwrap();
            let _ = fs::remove_file(desk.root.join(format!("new{}", (number + 1) % 2)));
        });
        assert_eq!(step.files.len(), if number == 1 { 2 } else { 3 });
    }
}

#[test]
fn a_write_that_restores_size_and_time_is_seen_by_the_next_process_too() {
    let mut desk = Desk::with("mkdir -p a/b; echo 1 > a/b/file; touch -d 2020-01-01 a/b/file a/b");
    settle(&desk);
    desk.snapshots = Snapshots::new(&desk.home, &desk.root);
    let step = desk.step("echo 2 > a/b/file; touch a/b/new; touch -d 2020-01-01 a/b/file a/b");
    assert_eq!(brief(&step), "~a/b/file +a/b/new");
}

#[test]
fn small_ignored_files_are_held_and_ignored_folders_are_not() {
    let desk = Desk::with(
        r"git init -q; printf '\xEF\xBB\xBF.env\r\nout/\r\n' > .gitignore; echo '*.tmp' > .git/info/exclude; mkdir out; echo A=1 > .env",
    );
    let step = desk.step("echo A=2 > .env; echo x | tee out/a scratch.tmp; git add -A");
    assert_eq!(brief(&step), "~.env! ~out/a! +scratch.tmp!");
    desk.undo(&step);
    assert_eq!(desk.read(".env"), "A=1\n");
    assert!(desk.snapshots.is_ignored(Path::new("out/deep/new")) && !desk.snapshots.is_ignored(Path::new("src/new")));
    assert_eq!(desk.undo(&desk.step("rm -r out")).unrestorable, ["out: snapshots do not hold what is in this folder"]);
}

#[test]
fn outside_git_caches_are_passed_over_and_sources_with_such_names_are_not() {
    let desk = Desk::with("mkdir -p node_modules target src/target env; touch Cargo.toml env/pyvenv.cfg");
    assert_eq!(
        brief(&desk.step("touch node_modules/a target/a src/target/a env/a; mkdir __pycache__")),
        "+__pycache__! +src/target/a"
    );
    desk.sh("git init -q");
    assert_eq!(brief(&desk.step("touch node_modules/vendored")), "+node_modules/vendored");
}

#[test]
fn editing_gitignore_neither_invents_changes_nor_hides_them() {
    let desk = Desk::with("git init -q; echo out > .gitignore; mkdir out src; echo 1 | tee out/a src/a b");
    settle(&desk);
    let step = desk.step("printf 'src\nb\nnew\nnode_modules' > .gitignore; mkdir new node_modules; echo 2 | tee src/a b new/c node_modules/d; touch src/CACHEDIR.TAG");
    assert_eq!(brief(&step), "~.gitignore ~b +new +new/c +node_modules! +src/CACHEDIR.TAG ~src/a");
    assert_eq!(brief(&desk.step("echo 3 | tee out/a src/a b")), "~b! ~out/a");
}

#[test]
fn the_rules_of_the_repository_above_apply_unless_they_ignore_the_workspace() {
    let desk = Desk::with("git init -q ..; echo /project/out > ../.gitignore; mkdir out src");
    assert_eq!(brief(&desk.step("touch out/a src/a")), "~out/a! +src/a");
    desk.sh("echo '*' > ../.gitignore");
    assert_eq!(brief(&desk.step("touch src/b")), "+src/b");
}

#[test]
fn the_data_folder_is_private_and_left_out_even_inside_the_workspace() {
    let mut desk = Desk::with("echo 1 > a");
    let data = desk.root.join("deep/data");
    desk.snapshots = Snapshots::new(&Home::at(&data), &desk.root);
    assert_eq!(brief(&desk.step("echo 2 > a; touch deep/data/database")), "~a");
    let kept = picture(&data.join("workspaces"));
    assert!(kept.len() > 3 && kept.values().all(|(mode, _)| mode.ends_with("00")), "{kept:?}");
}

#[test]
fn an_edit_tool_keeps_its_file_even_if_ignored_or_outside() {
    let desk = Desk::with("git init -q; echo out > .gitignore; mkdir out; echo 1 | tee out/a ../outside");
    let before = desk.picture();
    for (path, expected) in [
        ("out/a", "~out/a!".into()),
        ("x/y/z", "+x +x/y +x/y/z".into()),
        ("../outside", format!("~{}/outside", desk.top.display())),
    ] {
        let step = desk.step_on(Some(path), || drop(desk.sh(&format!("mkdir -p $(dirname {path}); echo 2 > {path}"))));
        assert_eq!(brief(&step), expected);
        desk.undo(&step);
    }
    assert_eq!((desk.picture(), desk.read("../outside")), (before, "1\n".into()));
}

#[test]
fn a_file_too_large_to_keep_is_seen_to_change_and_said_to_be_lost() {
    let desk =
        limited("seq 1000 > big; seq 1000 > steady; echo 1 > grows", Limits { file_bytes: 100, ..Limits::default() });
    let step = desk.step("seq 999 > big; seq 1000 | tee grows made; chmod +x steady");
    assert_eq!(brief(&step), "~big ~grows +made ~steady");
    let after = desk.picture();
    let undone = desk.undo(&step);
    assert_eq!(undone.unrestorable, ["big: it was too large to keep, or unreadable"]);
    assert!(
        desk.read("grows") == "1\n"
            && !desk.has("made")
            && desk.root.join("steady").metadata().unwrap().mode() & 0o111 == 0
    );
    desk.undo(&undone.changes);
    assert_eq!(desk.picture(), after);
}

#[test]
fn over_its_budget_a_snapshot_gives_up_the_largest_files() {
    let limits = Limits { snapshot_bytes: 100_000, ignored_file_bytes: 1000, ..Limits::default() };
    let desk = limited("seq 100000 > data; seq 1000 > source", limits);
    assert_eq!(desk.undo(&desk.step("rm data source")).unrestorable.len(), 1);
    assert!(desk.has("source"));
}

#[test]
fn a_huge_folder_is_refused_before_anything_is_copied_and_edits_are_still_kept() {
    let desk = limited("for n in $(seq 60); do echo $n > $n; done", Limits { files: 50, ..Limits::default() });
    let error = desk.snapshots.warm().unwrap_err();
    assert!(matches!(error, SnapshotError::TooLarge { .. }) && error.to_string().contains("more than 50 files"));
    assert!(desk.sh("find ../home -path '*objects*'").is_empty());
    desk.undo(&desk.step_on(Some("7"), || drop(desk.sh("rm 7"))));
    assert_eq!(desk.read("7"), "7\n");
}

#[test]
fn a_step_of_a_dead_process_is_recovered_once_and_a_living_ones_never() {
    let desk = Desk::with("echo 1 > a");
    let other = Snapshots::new(&desk.home, &desk.root);
    let pending = desk.snapshots.begin(None).unwrap();
    desk.sh("echo 2 > a");
    assert_eq!(brief(&other.recover().unwrap()), "");
    // A copy of the record is what a killed process leaves: the same bytes, and no lock.
    desk.sh("cd ../home/workspaces/*/snapshots/pending; cp * left");
    drop(pending);
    assert_eq!(brief(&other.recover().unwrap()), "~a");
    assert_eq!(brief(&other.recover().unwrap()), "");
}

#[test]
fn trimming_keeps_the_newest_history_and_todays_files() {
    let desk = limited(
        "seq 50000 > file; echo x > steady",
        Limits { history_bytes: 500_000, grace: Duration::ZERO, ..Limits::default() },
    );
    let mut steps: Vec<ChangeSet> = (0..8).map(|number| desk.step(&format!("echo {number} >> file"))).collect();
    steps.reverse();
    assert!(desk.snapshots.needs_trim());
    let pending = desk.snapshots.begin(None).unwrap();
    Snapshots::new(&desk.home, &desk.root)
        .with_limits(Limits { history_bytes: 500_000, grace: Duration::ZERO, ..Limits::default() })
        .trim(&steps)
        .unwrap();
    assert!(!desk.snapshots.needs_trim());
    assert!(picture(&desk.home.data).values().map(|(_, bytes)| bytes.len()).sum::<usize>() < 1_000_000);
    desk.sh("rm steady");
    desk.undo(&desk.snapshots.changes(&pending).unwrap());
    assert_eq!(desk.read("steady"), "x\n");
    assert_eq!(brief(&desk.undo(&steps[0]).changes), "~file");
    assert_eq!(desk.undo(&steps[7]).unrestorable, ["file: its kept copy is gone or damaged"]);
}

#[test]
fn a_store_that_was_deleted_or_cut_short_is_filled_again() {
    for damage in ["rm -r ../home", "find ../home -type f -exec sh -c ': > $0' {} ';'"] {
        let desk = Desk::with("echo 1 > a");
        settle(&desk);
        desk.sh(damage);
        desk.undo(&desk.step("rm a"));
        assert_eq!(desk.read("a"), "1\n");
    }
}

#[test]
fn several_users_of_one_store_do_not_get_in_each_others_way() {
    let desk = Desk::with("for n in 0 1 2 3; do mkdir $n; seq 100 > $n/file; done");
    let before = desk.picture();
    std::thread::scope(|scope| {
        for number in 0..4 {
            let (snapshots, mine) = (Snapshots::new(&desk.home, &desk.root), desk.root.join(format!("{number}/file")));
            scope.spawn(move || {
                for round in 0..10 {
                    let pending = snapshots.begin(None).unwrap();
                    fs::write(&mine, round.to_string()).unwrap();
                    let step = snapshots.changes(&pending).unwrap().only(|change| mine.ends_with(&change.path));
                    drop(pending);
                    snapshots.trim(&[]).unwrap();
                    snapshots
                        .write(&snapshots.merge(&[step], planwright::workspace::Direction::Undo).unwrap().changes)
                        .unwrap();
                }
            });
        }
    });
    assert_eq!(desk.picture(), before);
}

#[test]
fn an_edit_that_would_make_hundreds_of_folders_is_refused() {
    let desk = Desk::with("");
    let refusal = |depth| desk.snapshots.begin(Some(Path::new(&("a/".repeat(depth) + "file")))).err();
    assert!(refusal(100).is_none() && refusal(101).unwrap().to_string().contains("limit of 100 new folders"));
}
