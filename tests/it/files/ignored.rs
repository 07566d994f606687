//! Ignored folders: the files that git tracks in them are held, and undo names the rest.

use std::path::Path;

use planwright::workspace::{Limits, Snapshots};

use super::{
    desk::{Desk, brief},
    snapshots::settle,
};

const FILES: &str = r"printf 'out/\n*.log\n' > .gitignore; mkdir -p out/deep
    echo 1 | tee a out/kept out/deep/kept out/loose kept.log loose.log";
const TRACK: &str = "git add -A; git add -f out/kept out/deep/kept kept.log; git commit -qm first";

fn repository() -> Desk {
    Desk::with(&format!("git init -q; {FILES}; {TRACK}"))
}

fn left(desk: &Desk, task: &str) -> Vec<String> {
    let notes = desk.undo(&desk.step(task)).unrestorable;
    notes.iter().map(|note| note.split_once(':').unwrap().0.to_owned()).collect()
}

#[test]
fn a_tracked_file_is_held_and_not_ignored_in_every_kind_of_repository() {
    let long_names = "mkdir long; touch long/$(printf 'x%.0s' $(seq 200)) long/y";
    for setup in [
        format!("git init -q; {FILES}; {TRACK}"),
        format!("git init -q; {FILES}; {TRACK}; touch b; git add -N b"),
        format!("git init -q; {FILES}; {long_names}; {TRACK}; git update-index --index-version 4"),
        format!("git init -q; {FILES}; {TRACK}; git update-index --split-index; echo 0 > a; git add a"),
        format!("git init -q --object-format=sha256; {FILES}; {TRACK}"),
        format!("git init -q ..; {FILES}; {TRACK}"),
        format!(
            "git init -q ../main; cd ../main; {FILES}; {TRACK}; git worktree add -q ../project; echo 1 > ../project/loose.log"
        ),
    ] {
        let desk = Desk::with(&setup);
        let before = desk.picture();
        let step = desk.step("echo 2 | tee out/kept kept.log loose.log; rm -r out/deep");
        assert_eq!(brief(&step), "~kept.log ~loose.log! -out/deep -out/deep/kept ~out/kept", "{setup}");
        assert_eq!((desk.undo(&step).unrestorable, desk.picture()), (vec![], before), "{setup}");
        let ignored = ["out/kept", "kept.log", "out/loose"].map(|path| desk.snapshots.is_ignored(Path::new(path)));
        assert_eq!(ignored, [false, false, true], "{setup}");
    }
}

#[test]
fn so_is_one_in_a_nested_repository_in_a_marked_cache_or_above_the_size_of_ignored_files() {
    let mut desk = Desk::with(&format!(
        "git init -q; mkdir cache; seq 100 | tee cache/CACHEDIR.TAG cache/kept; git add cache/kept
         git init -q inner; cd inner; {FILES}; seq 100 > out/kept; {TRACK}"
    ));
    desk.snapshots =
        Snapshots::new(&desk.home, &desk.root).with_limits(Limits { ignored_file_bytes: 50, ..Limits::default() });
    let before = desk.picture();
    assert!(left(&desk, "rm cache/kept inner/out/kept").is_empty());
    assert_eq!(desk.picture(), before);
}

#[test]
fn a_command_is_judged_by_what_was_tracked_before_it() {
    let desk = repository();
    settle(&desk);
    assert_eq!(brief(&desk.step("git add -f out/loose loose.log; git rm -q --cached out/kept kept.log")), "");
    assert_eq!(
        brief(&desk.step("echo 22 | tee out/kept out/loose kept.log loose.log")),
        "~kept.log! ~loose.log ~out/kept! ~out/loose"
    );
}

#[test]
fn a_tracked_file_that_one_command_removes_and_the_next_builds_again_is_undone() {
    for clean in ["rm -r out", "rm out/kept"] {
        let desk = repository();
        let steps = [desk.step(clean), desk.step("mkdir -p out; echo 2 > out/kept")];
        assert!(brief(&steps[1]).ends_with("+out/kept"), "{clean}");
        desk.merge(&steps, planwright::workspace::Direction::Undo);
        assert_eq!(desk.read("out/kept"), "1\n", "{clean}");
    }
}

#[test]
fn a_damaged_index_tracks_nothing() {
    for damage in ["head -c 100 .git/index > cut; mv cut .git/index", "rm .git/index; mkfifo .git/index"] {
        let desk = repository();
        desk.sh(damage);
        assert_eq!(brief(&desk.step("echo 22 | tee a out/kept")), "~a ~out/kept!");
    }
}

#[test]
fn a_linked_work_tree_obeys_the_repositorys_own_excludes() {
    let desk = Desk::with(
        "git init -q ../main; cd ../main; git commit -qm first --allow-empty; echo .env > .git/info/exclude
         git worktree add -q ../project",
    );
    assert_eq!(brief(&desk.step("touch .env")), "+.env!");
}

#[test]
fn undo_names_what_changed_in_an_ignored_folder_and_leaves_it() {
    for setup in [FILES.to_owned(), format!("git init -q; {FILES}; {TRACK}")] {
        let desk = Desk::with(&setup);
        assert!(left(&desk, "echo 2 > a; cat out/loose").is_empty());
        assert_eq!(left(&desk, "echo 22 | tee a out/loose out/deep/new"), ["out/deep/new", "out/loose"]);
        assert_eq!(desk.sh("cat a out/loose out/deep/new"), "1\n22\n22\n");
        assert_eq!(left(&desk, "rm out/loose"), ["out/loose"]);
        assert_eq!(left(&desk, "cd out; touch $(seq 9)"), ["out/*"]);
    }
}

#[test]
fn caches_are_not_worth_a_word() {
    let desk = Desk::with(
        r"printf 'out\nnode_modules\nenv\n' > .gitignore; git init -q; mkdir -p out/__pycache__ node_modules env; touch env/pyvenv.cfg",
    );
    assert_eq!(brief(&desk.step("touch out/__pycache__/a.pyc node_modules/a env/a .git/a")), "");
}

#[test]
fn in_a_large_ignored_folder_a_new_file_is_noticed_without_a_look_at_every_name() {
    let desk = Desk::with("echo out > .gitignore; mkdir -p out/{a,b,c}; touch out/{a,b,c}/{1..1100}");
    settle(&desk);
    assert!(left(&desk, "touch source").is_empty());
    assert_eq!(left(&desk, "touch out/{a,b,c}/new"), ["out/*"]);
}
