//! Edits and undo through the real program.

use std::fs;

use serde_json::json;

use super::desk::{picture, sh};
use crate::support::{Hold, Model, Project, Ran, Reply, bash, call, say, write};

const TWO_TASKS: &str = "# Two tasks\n\n## Tasks\n\n### 1. First\n\n### 2. Second\n";

/// A project, as a script sets it up, with a model that gives these replies.
fn project(script: &str, replies: impl IntoIterator<Item = Reply>) -> (Project, Model) {
    let model = Model::scripted(replies);
    let project = Project::with(&model);
    sh(&project.root, script);
    (project, model)
}

fn edit(path: &str, old: &str, new: &str) -> Reply {
    call("edit_file", json!({"path": path, "old": old, "new": new}))
}

#[test]
fn however_a_file_was_saved_only_the_replaced_bytes_differ() {
    let files = r"printf 'a\r\nold\r\nz\r\n' > crlf; printf '\xEF\xBB\xBFa\nold\n' > bom; printf '\ta\n\told\n' > tabs
        printf 'caf\xE9 a\nold\n' > latin; printf 'a\nold' > unfinished; printf 'a\nold\n' | tee script real; chmod 755 script
        ln -s real link";
    let edits =
        ["crlf", "bom", "tabs", "latin", "unfinished", "script", "link"].map(|path| edit(path, "a\nold", "a\nnew"));
    let (project, _model) = project(files, edits.into_iter().chain([say("Done.")]));
    project.run(&["--permissions", "build", "change them"]).expect(0);
    sh(&project.user, &files.replace("old", "new"));
    fs::remove_file(project.user.join(".gitconfig")).unwrap();
    assert_eq!(picture(&project.root), picture(&project.user));
}

#[test]
fn of_a_file_that_is_one_huge_line_the_model_gets_head_and_tail() {
    let reads = call("read_file", json!({"path": "huge"})).call("grep", json!({"pattern": "TAIL"}));
    let holds = [Hold::default(), Hold::default()];
    let (project, model) = project("", [reads.hold(&holds[0]), say("Done.").hold(&holds[1])]);
    project.write("huge", ["HEAD", &"x".repeat(50 << 20), "TAIL"].concat());
    let planwright = project.spawn(&["look"]);
    let [before, after] = holds.map(|hold| {
        hold.wait_until_reached();
        let status = fs::read_to_string(format!("/proc/{}/status", planwright.id())).unwrap();
        hold.release();
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next());
        peak.unwrap().parse::<usize>().unwrap() << 10
    });
    Ran::from(planwright.wait_with_output().unwrap()).expect(0);
    assert!(after < before + (40 << 20), "the peak of memory went from {before} to {after} bytes");
    let results = model.last_request().tool_results();
    assert!(results[0].len() < 5000 && results[0].starts_with("HEAD") && results[0].ends_with("TAIL"));
    assert_eq!(results[1], "huge: [not searched: a line is too long]\n");
}

#[test]
fn search_does_not_show_what_a_deny_rule_forbids_reading() {
    let (project, model) = project(
        "mkdir keys; echo needle | tee keys/a.pem notes",
        [call("grep", json!({"pattern": "needle"})), say("Done.")],
    );
    project.configure("[deny]\nread = ['*.pem']").run(&["look"]).expect(0);
    assert_eq!(model.last_request().tool_results(), ["notes:1:needle\n"]);
}

#[test]
fn undoing_one_task_keeps_the_other_and_the_users_edits() {
    let first = edit("list", "2\n", "two\n").call("bash", json!({"command": "mkdir -p made/empty; rm old"}));
    let (project, _model) =
        project("seq 6 > list; echo kept > old", [first, say("Done."), edit("list", "5\n", "five\n"), say("Done.")]);
    let id = project.import(TWO_TASKS);
    project.run(&["plan", "run", &id]).expect(0);
    project.write("list", "1\ntwo\nmine\n3\n4\nfive\n6\n").write("notes", "mine");
    let today = picture(&project.root);

    project.run(&["plan", "undo", &id, "--task", "1"]).expect(0);
    assert_eq!(sh(&project.root, "ls; cat list old"), "list\nnotes\nold\n1\n2\nmine\n3\n4\nfive\n6\nkept\n");
    project.run(&["plan", "redo", &id]).expect(0);
    assert_eq!(picture(&project.root), today);
}

#[test]
fn a_conflict_changes_nothing_and_names_the_file() {
    let (project, _model) =
        project("echo 1 | tee a b", [write("a", "2\n"), say("Done."), write("b", "2\n"), say("Done.")]);
    let id = project.import(TWO_TASKS);
    project.run(&["plan", "run", &id]).expect(0);
    project.write("b", "mine\n");
    let ran = project.run(&["plan", "undo", &id]).expect(1);
    assert!((ran.stdout + &ran.stderr).split_whitespace().any(|word| word.trim_matches(['.', ',', ';']) == "b"));
    assert_eq!(sh(&project.root, "cat a b"), "2\nmine\n");
}

#[test]
fn undo_is_exact_outside_git_in_a_nested_repository_and_with_autocrlf() {
    let files = r"mkdir inner; printf 'a\r\nb\n' | tee mixed inner/file .env; echo .env > .gitignore; chmod 700 mixed";
    let repositories = [
        "",
        "git init -q; git init -q inner",
        "git init -q; git config core.autocrlf true; git add -A; git commit -qm start",
    ];
    for repository in repositories {
        let command = bash("echo x | tee mixed inner/file inner/new .e''nv; chmod 644 mixed; ln -s mixed link");
        let (project, _model) =
            project(&format!("{files}; {repository}"), [command, say("Done."), write("deep/new", ""), say("Done.")]);
        let before = picture(&project.root);
        let id = project.import(TWO_TASKS);
        project.run(&["plan", "run", &id, "--permissions", "yolo"]).expect(0);
        assert_eq!(project.read(".env"), "x\n");
        project.run(&["plan", "undo", &id]).expect(0);
        assert_eq!(picture(&project.root), before);
    }
}

#[test]
fn a_tracked_file_in_an_ignored_folder_drifts_and_undo_names_the_untracked_ones() {
    let files = "git init -q; echo out > .gitignore; mkdir out; echo 1 | tee out/declared out/kept out/loose
        git add -f .gitignore out/declared out/kept; git commit -qm start";
    let command = bash("echo 22 | tee out/declared out/kept; echo out/loose | xargs sed -i s/1/22/");
    let (project, _model) = project(files, [command, say("Done."), say("Done.")]);
    let id = project.import("# Build\n\n## Tasks\n\n### 1. Build\n- Files: `out/declared`\n");
    project.run(&["plan", "run", &id, "--on-drift", "revert"]).expect(0).says("Reverted out/kept.");
    assert_eq!(sh(&project.root, "cat out/*"), "22\n1\n22\n");
    let undone = project.run(&["plan", "undo", &id]).expect(0);
    assert!((undone.stdout + &undone.stderr).contains("out/loose: changed in an ignored folder"));
    assert_eq!(sh(&project.root, "cat out/*"), "1\n1\n22\n");
}

#[test]
fn a_hard_links_twin_follows_a_rehearsal_through_apply_undo_and_redo() {
    let (project, _model) = project("echo 1 > file; ln file twin", [write("file", "2\n"), say("Done.")]);
    let id = project.import("# Change\n\n## Tasks\n\n### 1. Change\n");
    project.run(&["plan", "run", &id, "--rehearse"]).expect(0);
    for (command, text) in [("apply", "2\n"), ("undo", "1\n"), ("redo", "2\n")] {
        project.run(&["plan", command, &id]).expect(0);
        assert_eq!(sh(&project.root, "test file -ef twin; cat twin"), text, "{command}");
    }
}

/// A limit on the size of files stands in for a full disk.
#[test]
fn a_full_disk_leaves_a_file_with_hard_links_as_it_was() {
    let growth = json!({"path": "file", "old": "x", "new": "y".repeat(100), "replace_all": true});
    let (project, model) = project("touch file; ln file twin", [call("edit_file", growth), say("Done.")]);
    project.write("file", "x\n".repeat(100_000));
    let mut limited = project.program("bash");
    limited.args(["-c", "trap '' XFSZ; ulimit -f 4000; exec \"$@\"", "bash", Project::BINARY]);
    limited.args(project.model_arguments()).args(["--permissions", "build", "grow it"]).output().unwrap();
    assert!(model.last_request().tool_results()[0].contains("too large"));
    assert!(project.read("twin") == "x\n".repeat(100_000));
}
