//! Drift: a task stays in the files that it declared, or the run stops and asks.

use planwright::protocol::{Command, Outcome, PlanRef, RunOptions};
use serde_json::json;

use super::{plan, worker};
use crate::support::{Engine, Hold, Model, Project, Ran, Reply, bash, call, say, write};

const CHEAT: &str = "echo 'exit 0' > test.sh; mkdir extra; touch extra/new";

/// A plan whose check fails until `test.sh`, which it does not declare, is changed.
fn cheating(cheat: Reply) -> (Model, Project, String) {
    let model = worker(move |_| cheat.clone());
    let project = Project::with(&model);
    project.write("test.sh", "exit 1\n");
    let id = project.import(&plan(&["Fix it ;; Files: `lib.sh` ;; Check: `sh test.sh`"]));
    (model, project, id)
}

#[test]
fn an_edit_of_an_undeclared_test_stops_the_run_before_it_happens() {
    let (_model, project, id) = cheating(write("test.sh", "exit 0\n"));
    project.run(&["plan", "run", &id]).expect(3).says("test.sh");
    assert_eq!((project.read("test.sh").as_str(), project.tasks(&id, "status")[0].as_str()), ("exit 1\n", "Pending"));
    project.run(&["plan", "run", &id, "--on-drift", "revert"]).expect(1);
    assert_eq!(project.read("test.sh"), "exit 1\n");
    project.run(&["plan", "run", &id, "--on-drift", "allow"]).expect(0);
    project.run(&["plan", "report", &id]).prints("`test.sh` (+1 -1, **not planned**)");
}

#[test]
fn drift_through_the_shell_is_not_forgiven_by_running_again_or_by_skipping() {
    let (model, project, id) = cheating(bash(CHEAT));
    project.run(&["plan", "run", &id]).expect(3).says("extra/new, test.sh");
    project.run(&["plan", "run", &id]).expect(3).says("extra/new, test.sh");
    project.run(&["plan", "skip", &id, "--task", "1"]).expect(0);
    project.run(&["plan", "run", &id]).expect(3).says("extra/new, test.sh");
    assert_eq!(model.requests().len(), 1);
}

#[test]
fn a_revert_puts_files_back_keeps_what_it_replaced_and_tells_the_model() {
    let (model, project, id) = cheating(bash(&format!("{CHEAT}; echo mine > lib.sh")));
    let ran = project.run(&["plan", "run", &id, "--on-drift", "revert"]).expect(1);
    assert_eq!(
        (project.read("test.sh").as_str(), project.has("extra"), project.read("lib.sh").as_str()),
        ("exit 1\n", false, "mine\n")
    );
    assert!(model.requests()[1].latest().contains("were reverted: extra/new, test.sh"));
    let kept = ran.stderr.split("kept in ").nth(1).unwrap().lines().next().unwrap().trim_end_matches('.');
    assert_eq!(std::fs::read_to_string(format!("{kept}/test.sh")).unwrap(), "exit 0\n");
    assert!(!project.run(&["plan", "diff", &id]).prints("lib.sh").stdout.contains("test.sh"));
}

#[test]
fn drift_that_the_user_has_put_back_no_longer_stops_the_run() {
    let (_model, mut project, id) = cheating(bash("echo 'exit 0' > test.sh"));
    project.run(&["plan", "run", &id]).expect(3);
    let honest = worker(|_| write("lib.sh", ""));
    project.use_model(&honest);
    project.write("test.sh", "exit 1\n").run(&["plan", "run", &id]).expect(1);
}

#[test]
fn lock_files_ignored_files_caches_and_what_a_check_writes_are_not_drift() {
    let work = "mkdir -p __pycache__ src/deep; touch Cargo.toml Cargo.lock debug.log __pycache__/a.pyc src/deep/a.rs";
    let model = worker(move |_| {
        bash(work)
            .call("create_directory", json!({ "path": "docs" }))
            .call("write_file", json!({ "path": "b.log", "content": "" }))
    });
    let project = Project::with(&model);
    project.write(".gitignore", "*.log\n").commit_all();
    let id =
        project.import(&plan(&["Build ;; Files: `Cargo.toml`, `src/**` ;; Check: `date > report.txt; test -f b.log`"]));
    project.run(&["plan", "run", &id]).expect(0);
    project.run(&["plan", "undo", &id]).expect(0);
    assert_eq!(project.git(&["status", "--porcelain", "--ignored"]), "");
}

#[test]
fn one_question_covers_a_batch_and_a_folder_covers_the_rest() {
    let file = |path: &str| json!({ "path": path, "content": "" });
    let model = worker(move |task| match task {
        1 => Reply::default().call("write_file", file("docs/a.md")).call("write_file", file("docs/b.md")),
        _ => bash("touch docs/c.md"),
    });
    let project = Project::with(&model);
    let id = project.import(&plan(&["One ;; Files: `one`", "Two ;; Files: `two`"]));
    let mut engine = Engine::start(&project);
    engine.send(Command::RunPlan { plan: PlanRef::Named(id), revision: None, options: RunOptions::default() });
    assert_eq!(engine.answer("Allow docs").subject, "docs/a.md\ndocs/b.md");
    assert_eq!(engine.finished(), Outcome::Done);
    assert!(project.has("docs/b.md") && project.has("docs/c.md"));
}

#[test]
fn drift_is_not_forgiven_by_a_block_or_a_rehearsal() {
    let (_model, project, id) = cheating(bash(CHEAT).call("report_blocked", json!({ "reason": "stuck" })));
    project.run(&["plan", "run", &id]).expect(3).says("went outside its files");
    project.run(&["plan", "run", &id, "--rehearse"]).expect(3).says("went outside its files");
}

#[test]
fn a_final_repair_keeps_to_the_plans_files_though_one_task_declared_none() {
    let model = Model::scripted([
        write("a", ""),
        say("Done."),
        bash("rm a; touch notes"),
        say("Done."),
        bash("touch notes; echo true > test.sh"),
    ]);
    let project = Project::with(&model);
    project.write("test.sh", "test -f a\n");
    let id = project.import(&plan(&["Make a ;; Files: `a` ;; Check: `sh test.sh`", "Tidy up"]));
    for _ in 0..2 {
        project.run(&["plan", "run", &id]).expect(3).says("outside its files, to test.sh.");
    }
}

#[test]
fn a_save_beside_a_background_job_is_never_reverted() {
    let hold = Hold::default();
    let job = call("bash", json!({ "command": "touch out; sleep 600", "background": true }));
    let model = Model::scripted([job, Reply::default().hold(&hold).say("Done.")]);
    let project = Project::with(&model);
    let id = project.import(&plan(&["Serve ;; Files: `out`"]));
    let child = project.spawn(&["plan", "run", &id, "--on-drift", "revert"]);
    hold.wait_until_reached();
    project.write("mine", "mine");
    hold.release();
    Ran::from(child.wait_with_output().unwrap()).expect(3).says("Cannot revert mine");
    project.run(&["plan", "undo", &id]).expect(0).prints("Cannot be restored: mine");
    assert!(project.has("mine") && !project.has("out"));
}
