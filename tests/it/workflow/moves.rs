//! Files that a task moves into or out of what snapshots hold are never lost.

use super::{plan, worker};
use crate::support::{Model, Project, bash};

/// Task 1 runs the command, and task 2 is independent of it.
fn moving(command: &'static str, files: &str) -> (Model, Project, String) {
    let model = worker(move |task| bash(if task == 1 { command } else { "touch other" }));
    let project = Project::with(&model);
    project.write(".gitignore", "*.db\ndata/\n").commit_all();
    project.write("app/app.db", "x".repeat(2 << 20)).write("app/m", "").write("data/a.csv", "a").write("x.csv", "x");
    let id =
        project.import(&plan(&[&format!("Move it ;; Files: {files}"), "Other ;; Depends on: none ;; Files: `other`"]));
    project.program("touch").args(["-t", "202001010000", "app/app.db", "data/a.csv", "x.csv"]).status().unwrap();
    (model, project, id)
}

#[test]
fn undo_leaves_what_may_be_the_only_copy() {
    for (command, copy) in [
        ("mv app web", "web/app.db"),
        ("mv data web", "web/a.csv"),
        ("mkdir web; for f in data/*; do mv $f web/b; done", "web/b"),
    ] {
        let (_model, project, id) = moving(command, "`app`, `web`");
        project.run(&["plan", "run", &id, "--permissions", "yolo"]).expect(0);
        project.run(&["plan", "undo", &id]).expect(0).prints(&format!("{copy}: it may be the only copy"));
        assert!(project.has(copy) && project.has("app/m") && !project.has("web/m") && !project.has("other"));
    }
}

#[test]
fn a_move_that_cannot_be_carried_out_of_a_copy_is_made_in_the_workspace() {
    for (command, from, to) in [("mv app web", "app/app.db", "web/app.db"), ("mv x.csv data/", "x.csv", "data/x.csv")] {
        let (_model, project, id) = moving(command, "`app`, `web`, `x.csv`");
        project.run(&["plan", "run", &id, "--rehearse", "--permissions", "yolo"]).expect(0);
        project
            .run(&["plan", "apply", &id])
            .expect(0)
            .says("Task 1 works in an ignored folder or on a very large file");
        assert!(project.has(from) && project.has("other"));
        project.run(&["plan", "undo", &id]).expect(0);
        project.run(&["plan", "run", &id, "--jobs", "2", "--permissions", "yolo"]).expect(0);
        assert!(project.has(to) && !project.has(from));
    }
}

#[test]
fn a_task_that_declares_an_ignored_folder_is_not_applied_and_nor_is_one_that_depends_on_it() {
    let (_model, project, _) = moving("touch data/new", "`data`");
    let id = project.import(&plan(&["Fill it ;; Files: `data`", "Use it ;; Files: `other`"]));
    project.run(&["plan", "run", &id, "--rehearse"]).expect(0);
    project.run(&["plan", "apply", &id]).expect(1).says("Task 2 depends on task 1, which is not applied");
    assert_eq!((project.tasks(&id, "status"), project.has("other")), (vec!["Pending".into(); 2], false));
}

#[test]
fn a_command_that_removes_and_builds_is_no_move() {
    let command = "mv x.csv y.csv; rm app/m; echo new > web; cp web data/out; rm data/a.csv";
    let (_model, project, id) = moving(command, "`x.csv`, `y.csv`, `app`, `web`");
    project.run(&["plan", "run", &id, "--rehearse", "--permissions", "yolo"]).expect(0);
    project.run(&["plan", "apply", &id]).expect(0).says("2 of 2 tasks done");
    project.run(&["plan", "undo", &id]).expect(0);
    project.run(&["plan", "run", &id, "--permissions", "yolo"]).expect(0);
    std::fs::remove_dir_all(project.root.join("data")).unwrap();
    project.run(&["plan", "undo", &id]).expect(0);
    assert!(project.has("x.csv") && !project.has("y.csv") && !project.has("web"));
}
