//! What earlier versions stored opens whole. A fixture is never written again: a new format adds another.

use std::{fs, path::Path};

use planwright::{
    config::Home,
    protocol::{Command, PlanRef},
};

use crate::support::{Engine, Model, Project, Ran, say, write};

/// Where the fixtures were made. Plans and snapshots belong to a path, so they are moved to the test's own.
const ORIGIN: &str = "/tmp/fixture";

fn unpack(project: &Project, fixture: &str) {
    let (folder, archive) =
        (project.root.parent().unwrap(), Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/it/fixtures").join(fixture));
    Ran::from(
        project.program("tar").args(["--no-same-owner", "-xzf"]).arg(archive).arg("-C").arg(folder).output().unwrap(),
    )
    .expect(0);
    let home = Home::at(&project.home);
    fs::rename(home.workspace_folder(&Path::new(ORIGIN).join("work")), home.workspace_folder(&project.root)).unwrap();
    let database = rusqlite::Connection::open(project.home.join("planwright.db")).unwrap();
    for (table, column) in
        [("sessions", "workspace"), ("plans", "workspace"), ("plans", "mirror"), ("steps", "workspace")]
    {
        database
            .execute(
                &format!("UPDATE {table} SET {column} = replace({column}, ?, ?)"),
                [ORIGIN, folder.to_str().unwrap()],
            )
            .unwrap();
    }
    if database.table_exists(None, "seen_files").unwrap() {
        database
            .execute("UPDATE seen_files SET path = replace(path, ?, ?)", [ORIGIN, folder.to_str().unwrap()])
            .unwrap();
    }
}

/// It holds a chat that made a plan of two revisions. Both tasks were run, and the second was undone.
#[test]
fn format_1_opens_with_its_session_plan_evidence_and_snapshots() {
    let model = Model::scripted([say("Still here.")]);
    let project = Project::with(&model);
    unpack(&project, "format-1.tar.gz");
    let plan = "shout-list";
    assert_eq!(project.tasks(plan, "evidence"), ["proved", "null"]);
    assert_eq!(project.plan(plan)["risks"][0]["severity"], "High");
    project.run(&["plan", "compare", plan]).expect(0).prints("{+-x+}");

    project.run(&["plan", "redo", plan]).expect(0);
    assert_eq!(
        (project.read("bin/run.sh").as_str(), project.plan(plan)["status"].as_str()),
        ("cat list.txt\n", Some("Completed"))
    );
    project.run(&["plan", "report", plan]).expect(0).prints("| 2 | Add a script | Completed | proved | 1 |");
    project.run(&["plan", "undo", plan]).expect(0);
    assert_eq!((project.read("list.txt").as_str(), project.has("bin")), ("one\r\ntwo\r\n", false));

    project.run(&["--continue", "hello?"]).expect(0);
    assert!(model.last_request().text().contains("shout the list") && model.last_request().tool_results().len() == 4);
}

/// Its planner read a file. One task of two was run with `--step` and committed, beside an uncommitted line.
#[test]
fn format_2_opens_with_its_commits_options_and_files_seen() {
    let model = Model::scripted([write("read.txt", "new"), say("Refused.")]);
    let project = Project::with(&model);
    unpack(&project, "format-2.tar.gz");
    let plan = "grow-list";
    assert!(Engine::start(&project).send(Command::OpenPlan(PlanRef::Named(plan.into()))).next_plan().options.step);
    project.run(&["plan", "undo", plan]).expect(0);
    project.run(&["plan", "commit", plan]).expect(0).says("take out what was undone");
    assert_eq!(project.git(&["show", "HEAD:list.txt"]), "one\ntwo\n");

    project.write("read.txt", "edited").run(&["--continue", "--permissions", "build", "go"]).expect(0);
    assert_eq!(project.read("read.txt"), "edited");
}
