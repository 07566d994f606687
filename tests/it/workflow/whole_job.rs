//! The main job with no terminal: chat, plan, approve, run.

use serde_json::json;

use super::{tagged, two_files};
use crate::support::{Model, Project, bash, call, say, write};

#[test]
fn a_programmer_chats_plans_runs_and_undoes() {
    let model = Model::scripted([
        call("read_file", json!({ "path": "README.md" })),
        say("It is a demo."),
        bash("ls | wc -l"),
        tagged(&two_files()),
        write("a.txt", "alpha\n"),
        say("Wrote a."),
        bash("echo beta $PLANWRIGHT_TASK $PLANWRIGHT_PLAN > b.txt"),
        say("Wrote b."),
    ]);
    let project = Project::with(&model);
    project.write("README.md", "# Demo\n").commit_all();

    assert_eq!(project.run(&["what is this?"]).expect(0).says("README.md").stdout, "It is a demo.\n");
    let planned = project.run(&["--continue", "--plan-mode", "greet the world"]).expect(0).prints("### 2. Write b");
    let id = planned.stdout.lines().last().unwrap().strip_prefix("Plan saved with ID: ").unwrap();
    assert!(model.last_request().text().contains("It is a demo."), "switching mode keeps the conversation");
    assert_eq!(project.plan(id)["status"], "PendingApproval");
    assert_eq!(project.git(&["status", "--porcelain"]), "");

    project.run(&["plan", "run", id]).expect(0).prints("2 of 2 tasks done (2 proved)");
    assert!(model.last_request().text().contains("what is this?"), "the run goes on in the same conversation");
    assert_eq!(project.read("b.txt"), format!("beta 2 {id}\n"));
    assert_eq!(project.plan(id)["status"], "Completed");
    assert_eq!(project.tasks(id, "evidence"), ["proved", "proved"]);
    project.run(&["plan", "diff", id]).expect(0).prints("+++ b/a.txt\n@@ -0,0 +1 @@\n+alpha");
    project
        .run(&["plan", "report", "greet", "the", "world"])
        .expect(0)
        .prints("| 2 | Write b | Completed | proved | 1 |");

    project.run(&["plan", "undo", id]).expect(0);
    assert_eq!(project.git(&["status", "--porcelain"]), "");
    assert_eq!(project.tasks(id, "status"), ["Pending", "Pending"]);
    project.run(&["plan", "redo", id]).expect(0);
    assert_eq!(project.read("a.txt"), "alpha\n");
    assert_eq!(project.plan(id)["status"], "Completed");
}
