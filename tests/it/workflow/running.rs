//! Running a plan: the check decides, and the user stays in control.

use planwright::{
    plan::{PlanStatus, TaskStatus},
    protocol::{AppMode, Command, EventKind, Outcome, Permissions, PlanRef, RunOptions},
};
use serde_json::json;

use super::{plan, tagged, tasks_given, two_files, worker, writes_both};
use crate::support::{Engine, Hold, Model, Project, Reply, bash, call, say, write};

fn run(id: &str) -> Command {
    Command::RunPlan { plan: PlanRef::Named(id.into()), revision: None, options: RunOptions::default() }
}

#[test]
fn a_claim_of_success_fails_and_blocks_only_what_depends_on_it() {
    let model = worker(|task| if task == 4 { write("d", "") } else { say("Done, all tests pass.") });
    let project = Project::with(&model);
    let id = project.import(&plan(&[
        "Fix it ;; Check: `echo still broken; exit 7`",
        "Use it",
        "Ship it",
        "Other ;; Depends on: none ;; Check: `test -f d`",
    ]));
    project.run(&["plan", "run", &id]).expect(1).says("still broken");
    let blocked = r#"{"Blocked":"task 1 failed"}"#;
    assert_eq!(project.tasks(&id, "status"), ["Failed", blocked, blocked, "Completed"]);
    assert_eq!(project.tasks(&id, "notes")[0], "still broken\n(exit status 7)");
    assert_eq!(project.plan(&id)["status"], "Approved");
    let repairs = model.requests().into_iter().filter(|request| request.latest().contains("The check failed"));
    assert_eq!(repairs.filter(|request| request.latest().contains("still broken")).count(), 2);
}

#[test]
fn evidence_says_what_was_seen() {
    let model = Model::scripted([
        write("a", "wrong"),
        say("Done."),
        write("a", "right"),
        say("Fixed."),
        say("Nothing to do."),
        say("Read it."),
    ]);
    let project = Project::with(&model);
    let id = project.import(&plan(&["Write ;; Check: `grep -q right a`", "Keep ;; Check: `test -f a`", "Read"]));
    project.run(&["plan", "run", &id]).expect(0).prints("(1 proved, 1 passed, 1 unchecked)");
    assert_eq!(project.tasks(&id, "evidence"), ["proved", "passed", "unchecked"]);
    project.run(&["plan", "report", &id]).prints("| 1 | Write | Completed | proved | 2 |");
    project.run(&["plan", "run", &id]).expect(0).prints("already completed");
}

#[test]
fn tasks_run_in_dependency_order_and_ticked_ones_not_at_all() {
    let model = worker(|_| say("Done."));
    let project = Project::with(&model);
    project
        .run(&[
            "plan",
            "run",
            &project.import(&plan(&["Last ;; Depends on: 3", "First ;; Depends on: none", "Second ;; Depends on: 2"])),
        ])
        .expect(0);
    project.run(&["plan", "run", &project.import("# Chores\n\n- [x] Sweep\n- [ ] Dust\n")]).expect(0);
    assert_eq!(tasks_given(&model), [2, 3, 1, 2]);
}

#[test]
fn a_later_task_that_breaks_an_earlier_one_is_caught_and_gets_one_repair() {
    for mended in [false, true] {
        let repair = if mended { bash("echo alpha > a.txt") } else { bash("true") };
        let model = Model::scripted([
            write("a.txt", "alpha"),
            say("Done."),
            bash("echo beta | tee a.txt b.txt"),
            say("Done."),
            repair,
            say("Done."),
        ]);
        let project = Project::with(&model);
        let id = project.import(&two_files().replace("Files: `b.txt`", "Files: `*.txt`"));
        project.run(&["plan", "run", &id]).expect(i32::from(!mended));
        assert!(model.requests()[4].latest().contains("the check of task 1 fails now"));
        assert_eq!(project.tasks(&id, "status"), [if mended { "Completed" } else { "Failed" }, "Completed"]);
        assert_eq!(project.plan(&id)["status"] == "Completed", mended);
    }
}

#[test]
fn a_failing_validation_fails_the_run() {
    let model = writes_both();
    let project = Project::with(&model);
    let id = project.import(&(two_files() + "## Validation\n- Check: `echo not yet; test -f c.txt`\n"));
    project.run(&["plan", "run", &id]).expect(1).says("not yet");
    assert_eq!((project.plan(&id)["status"].as_str(), model.requests().len()), (Some("Approved"), 5));
    project.write("c.txt", "").run(&["plan", "run", &id]).expect(0);
    assert_eq!(tasks_given(&model), [1, 2]);
}

#[test]
fn a_shared_suite_runs_once_a_task_and_never_before_approval() {
    let model = worker(|task| write(&format!("part{task}"), ""));
    let project = Project::with(&model);
    let check = format!("`echo run >> {}/runs`", project.user.display());
    let tasks: Vec<String> = (1..=12).map(|number| format!("Part {number} ;; Check: {check}")).collect();
    let id = project.import(
        &(plan(&tasks.iter().map(String::as_str).collect::<Vec<_>>()) + &format!("## Validation\n- Check: {check}\n")),
    );
    assert!(!project.user.join("runs").exists());
    project.run(&["plan", "run", &id, "--permissions", "yolo"]).expect(0);
    assert_eq!(
        std::fs::read_to_string(project.user.join("runs")).unwrap().lines().count(),
        13,
        "one baseline, then one for each task"
    );
}

#[test]
fn a_check_that_hangs_times_out() {
    let model = worker(|_| say("Done."));
    let project = Project::with(&model);
    let id = project.import(&plan(&["Wait ;; Check: `sleep 600` ;; Timeout: 1s"]));
    project.run(&["plan", "run", &id]).expect(1).says("timed out after 1 s");
}

#[test]
fn a_check_that_the_sandbox_stops_spends_no_repair() {
    let model = worker(|_| say("Done."));
    let project = Project::with(&model);
    let id = project.import(&plan(&[&format!("Write outside ;; Check: `touch {}/outside`", project.user.display())]));
    project.run(&["plan", "run", &id]).expect(3).says("The sandbox stopped its check");
    assert_eq!((model.requests().len(), project.user.join("outside").exists()), (1, false));
}

#[test]
fn report_blocked_needs_a_person_who_can_skip_or_re_plan() {
    let model = Model::scripted([
        write("a.txt", "alpha"),
        say("Done."),
        call("report_blocked", json!({ "reason": "b is generated" })),
        tagged(&two_files().replace("Write b", "Generate b")),
    ]);
    let project = Project::with(&model);
    let id = project.import(&two_files());
    project.run(&["plan", "run", &id]).expect(3).prints("Blocked: b is generated");

    project.run(&["plan", "revise", &id]).expect(0);
    assert!(model.last_request().latest().contains("b is generated"));
    assert_eq!(
        (project.plan(&id)["status"].as_str(), project.tasks(&id, "evidence")[0].as_str()),
        (Some("PendingApproval"), "proved")
    );
    project.run(&["plan", "skip", &id, "--task", "2"]).expect(0);
    project.run(&["plan", "run", &id]).expect(0).prints("1 proved, 1 skipped");
}

#[test]
fn step_asks_before_each_next_task() {
    let model = writes_both();
    let project = Project::with(&model);
    let id = project.import(&two_files());
    project.run(&["plan", "run", &id, "--step"]).expect(3).says("paused before task 2");
    assert_eq!(project.tasks(&id, "status"), ["Completed", "Pending"]);
    project.run(&["plan", "undo", &id]).expect(0);
    project.run_with_input(&["plan", "run", &id, "--step"], "y\n").expect(0);
}

#[test]
fn a_run_is_steered_paused_by_plan_mode_and_continued() {
    let (first, second) = (Hold::default(), Hold::default());
    let model = Model::scripted([
        Reply::default().hold(&first).call("write_file", json!({ "path": "a.txt", "content": "alpha" })),
        Reply::default().hold(&second),
        say("Already there."),
        write("b.txt", "beta"),
        say("Done."),
    ]);
    let project = Project::with(&model);
    let id = project.import(&two_files());
    let mut engine = Engine::start(&project);
    engine.send(run(&id));
    first.wait_until_reached();
    engine.submit("keep it short").wait_for(|event| matches!(event, EventKind::Queued { .. }).then_some(()));
    assert_eq!(engine.state().permissions, Permissions::Build);
    project.run(&["plan", "run", &id]).expect(1).says("already running");
    first.release();
    second.wait_until_reached();
    assert!(model.last_request().latest().ends_with("keep it short"));

    assert_eq!(engine.send(Command::SetMode(AppMode::Plan)).finished(), Outcome::Interrupted);
    let paused = engine.plan();
    assert_eq!((paused.plan.status, &paused.plan.tasks[0].status), (PlanStatus::Approved, &TaskStatus::Pending));
    assert_eq!(
        (project.read("a.txt").as_str(), engine.state().permissions, paused.stale.len()),
        ("alpha", Permissions::Ask, 0)
    );
    assert_eq!(engine.send(run(&id)).finished(), Outcome::Done);
    assert_eq!(project.tasks(&id, "evidence"), ["proved", "proved"]);
}

#[test]
fn a_fresh_context_gets_the_plan_and_a_transcript_that_it_can_read() {
    let planner = Model::scripted([tagged(&plan(&["Write a ;; Files: `a.txt`"]))]);
    let runner = Model::answering(|request| {
        match request.text().split_whitespace().find(|word| word.contains("planning-transcript")) {
            Some(path) if request.new_task().is_some() => {
                call("read_file", json!({ "path": path.trim_end_matches('.') }))
            }
            _ => say("Done."),
        }
    });
    let project = Project::with(&planner);
    project.configure(&format!("[providers.second]\nlike = 'openai-compatible'\nbase_url = '{}'\n", runner.url));
    let models = ["--plan-model", "thinker", "--execution-model", "second:doer"];
    project.run(&[&models[..], &["--plan-mode", "the original wish"]].concat()).expect(0);
    project
        .run(&[&models[..], &["plan", "run", "greet the world", "--clear", "--instructions", "Be kind."]].concat())
        .expect(0);

    let first = &runner.requests()[0];
    assert_eq!((&planner.last_request().body["model"], &first.body["model"]), (&json!("thinker"), &json!("doer")));
    assert!(
        first.system().contains("### 1. Write a")
            && first.system().contains("Be kind.")
            && !first.text().contains("original wish")
    );
    assert!(runner.last_request().tool_results()[0].contains("the original wish"));
    assert_eq!(project.run(&["sessions", "--json"]).json().as_array().unwrap().len(), 2);
}

#[test]
fn hooks_follow_a_plan_and_can_deny_its_approval() {
    let model = Model::answering(|request| {
        if request.system().contains("# Plan mode") { tagged(&plan(&["Think"])) } else { say("Done.") }
    });
    let project = Project::with(&model);
    let hook = |event: &str, command: &str| format!("[[hooks]]\non = '{event}'\ncommand = '{command}'\n");
    project
        .configure(&(hook("plan_ready", "grep -o Think; exit 1") + &hook("plan_approved", "echo not today; exit 1")));
    project.run(&["--plan-mode", "greet"]).expect(0).says("Think");
    project.run(&["plan", "run", "greet the world"]).expect(1).says("not today");

    project.configure(
        &(hook("task_finished", "echo task $PLANWRIGHT_TASK >> log")
            + &hook("run_finished", "grep -o outcome.:.done >> log")),
    );
    project.run(&["plan", "run", "greet the world"]).expect(0);
    assert_eq!(project.read("log"), "task 1\noutcome\":\"done\n");
}

#[test]
fn mending_its_own_damage_proves_nothing() {
    let mut tries = 0;
    let model = worker(move |_| {
        tries += 1;
        bash(if tries == 1 { "rm a" } else { "touch a" })
    });
    let project = Project::with(&model);
    let id = project.write("a", "").import(&plan(&["Keep a ;; Check: `test -f a`"]));
    project.run(&["plan", "run", &id]).expect(1);
    project.run(&["plan", "run", &id]).expect(0).prints("1 passed");
}

#[test]
fn half_a_revision_does_not_replace_a_plan_that_has_run() {
    let half = say("<plan>\n# Greet the world\n\n## Tasks\n\n### 1. Oth").cut_off();
    let model = Model::scripted([write("a.txt", "alpha"), say("Done."), half]);
    let project = Project::with(&model);
    let id = project.import(&two_files());
    project.run(&["plan", "run", &id, "--step"]).expect(3);
    project.run(&["plan", "revise", &id]).expect(1).says("cut off");
    assert_eq!(project.tasks(&id, "status"), ["Completed", "Pending"]);
}

#[test]
fn old_bytecode_does_not_pass_a_check_for_a_file_that_a_command_broke() {
    // Both versions get one time, as they would within one second.
    let dated = "touch -d @4000000000 m.py";
    let model = worker(move |task| bash(&format!("echo 'n = {task}' > m.py; {dated}")));
    let project = Project::with(&model);
    let id = project.import(&plan(&["One ;; Check: `python3 -c 'import m; assert m.n == 1'`", "Two"]));
    project.run(&["plan", "run", &id]).expect(1).says("final checks fail");
}

#[test]
fn a_final_check_that_rewrites_the_plans_files_has_the_earlier_ones_run_again() {
    let model = worker(|_| bash("echo import > a"));
    let project = Project::with(&model);
    let tasks = plan(&["Write a ;; Files: `a` ;; Check: `grep -q import a`"]);
    let id = project.import(&format!("{tasks}## Validation\n- Check: `sed -i /import/d a`\n"));
    project.run(&["plan", "run", &id]).expect(1).says("$ grep -q import a");
}

#[test]
fn skipping_a_failed_task_frees_those_behind_it() {
    let model = worker(|_| say("Done."));
    let project = Project::with(&model);
    let id = project.import(&two_files());
    project.run(&["plan", "run", &id]).expect(1);
    project.run(&["plan", "skip", &id, "--task", "1"]).expect(0);
    assert_eq!(project.tasks(&id, "status"), ["Skipped", "Pending"]);
}

#[test]
fn a_test_that_only_quotes_a_permission_error_has_failed_and_was_not_stopped() {
    let model = worker(|_| say("Done."));
    let project = Project::with(&model);
    let quoted = format!("AssertionError: 'ok' != \"Permission denied: '{}/app.conf'\"", project.user.display());
    let id = project.write("printed", quoted).import(&plan(&["Mend it ;; Check: `cat printed; false`"]));
    project.run(&["plan", "run", &id]).expect(1);
    assert_eq!(project.tasks(&id, "status"), ["Failed"]);
}
