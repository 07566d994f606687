//! What earlier versions stored opens whole. A fixture is never written again: a new format adds another.

use std::{fs, path::Path};

use planwright::config::Home;

use crate::support::{Model, Project, Ran, say};

/// Where the fixtures were made. Plans and snapshots belong to a path, so they are moved to the test's own.
const ORIGIN: &str = "/tmp/fixture";

fn unpack(project: &Project, fixture: &str) {
    let (folder, archive) =
        (project.root.parent().unwrap(), Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/it/fixtures").join(fixture));
    Ran::from(project.program("tar").arg("-xzf").arg(archive).arg("-C").arg(folder).output().unwrap()).expect(0);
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
