//! Undo and redo of tasks, plans and chat turns.

use planwright::protocol::{Command, EventKind, Scope, UndoReport};
use serde_json::json;

use super::{plan, tasks_given, two_files, worker, writes_both};
use crate::support::{Engine, Hold, Model, Project, Ran, Reply, bash, call, say, write};

#[test]
fn one_task_goes_and_the_users_edits_stay_even_those_made_while_it_ran() {
    let hold = Hold::default();
    let model = Model::scripted([
        bash("sed -i s/one/ONE/ list.txt; mkdir -p new/deep; touch new/deep/file"),
        Reply::default().hold(&hold).say("Done."),
        call("edit_file", json!({ "path": "list.txt", "old": "five", "new": "FIVE" })),
        say("Done."),
    ]);
    let project = Project::with(&model);
    project.write("list.txt", "one\ntwo\nthree\nfour\nfive\n");
    let id = project.import(&plan(&["First ;; Files: `list.txt`, `new/**`", "Second ;; Files: `list.txt`"]));
    let child = project.spawn(&["plan", "run", &id]);
    hold.wait_until_reached();
    project.write("list.txt", "ONE\ntwo\nmine\nfour\nfive\n").write("mine.txt", "mine");
    hold.release();
    Ran::from(child.wait_with_output().unwrap()).expect(0);

    project.run(&["plan", "undo", &id, "--task", "1"]).expect(0).prints("depend on it: 2. Second");
    assert_eq!(
        (project.read("list.txt").as_str(), project.has("new"), project.has("mine.txt")),
        ("one\ntwo\nmine\nfour\nFIVE\n", false, true)
    );
    assert_eq!(project.tasks(&id, "status"), ["Pending", "Completed"]);
    project.run(&["plan", "undo", &id]).expect(0);
    assert_eq!(project.read("list.txt"), "one\ntwo\nmine\nfour\nfive\n");
    for _ in 0..2 {
        project.run(&["plan", "redo", &id]).expect(0);
    }
    assert_eq!(
        (project.read("list.txt").as_str(), project.has("new/deep/file")),
        ("ONE\ntwo\nmine\nfour\nFIVE\n", true)
    );
    assert_eq!(project.plan(&id)["status"], "Completed");
    project.run(&["plan", "redo", &id]).expect(1).says("no undo");
    project.run(&["plan", "undo", &id, "--task", "3"]).expect(2);
}

#[test]
fn a_conflict_changes_nothing_and_names_the_file() {
    let model = writes_both();
    let project = Project::with(&model);
    let id = project.import(&two_files());
    project.run(&["plan", "run", &id]).expect(0);
    project.write("b.txt", "rewritten\n").run(&["plan", "undo", &id]).expect(1).says("b.txt");
    assert_eq!((project.read("a.txt").as_str(), project.plan(&id)["status"].as_str()), ("alpha\n", Some("Completed")));
}

#[test]
fn an_undone_task_runs_again_without_being_stale() {
    let model = writes_both();
    let project = Project::with(&model);
    let id = project.import(&two_files());
    project.run(&["plan", "run", &id]).expect(0);
    project.run(&["plan", "undo", &id, "--task", "2"]).expect(0);
    project.run(&["plan", "run", &id]).expect(0);
    assert_eq!(tasks_given(&model), [1, 2, 2]);
    project.run(&["plan", "redo", &id]).expect(1).says("run again");
}

#[test]
fn a_log_that_every_check_appends_to_does_not_stand_in_the_way() {
    let model = worker(|task| write(&format!("part{task}"), ""));
    let project = Project::with(&model);
    let id = project.import(&plan(&["One ;; Check: `echo 1 >> log`", "Two ;; Check: `echo 2 >> log`"]));
    project.run(&["plan", "run", &id]).expect(0);
    project.run(&["plan", "undo", &id, "--task", "1"]).expect(0).prints("Cannot be restored: log");
    assert!(!project.has("part1") && project.has("part2"));
}

#[test]
fn a_chat_turn_is_previewed_undone_and_redone() {
    fn undone(engine: &mut Engine, command: Command) -> UndoReport {
        engine
            .send(command)
            .wait_for(|event| if let EventKind::Undone { report, .. } = event { Some(report.clone()) } else { None })
    }
    let model = Model::scripted([
        write("first", "1"),
        say("Done."),
        bash("rm first; echo 2 > second"),
        say("Done."),
        say("Noted."),
    ]);
    let project = Project::with(&model);
    project.configure("permissions = 'build'");
    let mut engine = Engine::start(&project);
    engine.submit("one").finished();
    engine.submit("two").finished();
    assert_eq!(undone(&mut engine, Command::Undo { scope: Scope::LastTurn, preview: true }).files.len(), 2);
    assert!(project.has("second"));
    undone(&mut engine, Command::Undo { scope: Scope::LastTurn, preview: false });
    assert!(project.has("first") && !project.has("second"));
    engine.submit("three").finished();
    assert!(model.last_request().latest().contains("was undone, which changed: first, second"));
    undone(&mut engine, Command::Redo { scope: Scope::LastTurn });
    assert!(!project.has("first") && project.has("second"));
}

#[test]
fn a_declared_file_in_an_ignored_folder_is_undone() {
    let model = worker(|_| bash("echo new > out/app; touch notes"));
    let project = Project::with(&model);
    project.write(".gitignore", "out/\n").write("out/app", "old\n").commit_all();
    let id = project.import(&plan(&["Build ;; Files: `out/app`, `notes`"]));
    project.run(&["plan", "run", &id]).expect(0);
    project.run(&["plan", "undo", &id]).expect(0);
    assert_eq!((project.read("out/app").as_str(), project.has("notes")), ("old\n", false));
}

#[test]
fn so_is_one_that_a_clone_in_that_folder_tracks() {
    let model = worker(|_| bash("echo theirs > deps/lib/x.c"));
    let project = Project::with(&model);
    project.write(".gitignore", "deps/\n").commit_all().write("deps/lib/x.c", "mine\n");
    project.git(&["init", "-q", "deps/lib"]);
    project.git(&["-C", "deps/lib", "add", "x.c"]);
    let id = project.import(&plan(&["Patch it ;; Files: `deps/lib/x.c`"]));
    project.run(&["plan", "run", &id]).expect(0);
    project.run(&["plan", "undo", &id]).expect(0);
    assert_eq!(project.read("deps/lib/x.c"), "mine\n");
}

#[test]
fn so_is_an_ignored_file_that_a_command_visibly_overwrites() {
    let model = worker(|_| bash("echo lost > data/a.csv; sed -i s/mine/lost/ data/*.tsv; echo lost > big.db"));
    let project = Project::with(&model);
    let large = "mine\n".repeat(400_000);
    project.write(".gitignore", "data/\n*.db\n").commit_all();
    project.write("data/a.csv", "mine\n").write("data/b.tsv", "mine\n").write("big.db", &large);
    let id = project.import(&plan(&["Convert"]));
    project.run(&["plan", "run", &id]).expect(0);
    assert_eq!(project.read("data/b.tsv"), "lost\n");
    assert!(!project.run(&["plan", "undo", &id]).expect(0).stdout.contains("Cannot"));
    assert!(
        ["data/a.csv", "data/b.tsv"].map(|file| project.read(file)) == ["mine\n"; 2] && project.read("big.db") == large
    );
}
