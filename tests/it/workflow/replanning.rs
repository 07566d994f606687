//! A plan that is revised, forked or rehearsed after work has begun: its record stays true of the files.

use std::fs;

use planwright::protocol::{AppMode, Command, Outcome, PlanRef, RunOptions};

use super::{plan, tagged, tasks_given, two_files, worker, writes_both};
use crate::support::{Engine, Model, Project, Reply, bash, write};

const WRITE_A: &str = "Write a ;; Files: `a.txt` ;; Check: `grep -q alpha a.txt`";

fn revise(project: &Project, id: &str, tasks: &[&str]) {
    let name = project.plan(id)["name"].as_str().unwrap().to_owned();
    fs::write(project.home.join(format!("plans/{name}.md")), plan(tasks)).unwrap();
    assert_eq!(project.plan(id)["status"], "PendingApproval");
}

/// Answers the tasks that it is given with these commands, in order.
fn doing(commands: &'static [&str]) -> Model {
    let mut commands = commands.iter();
    worker(move |_| bash(commands.next().unwrap()))
}

#[test]
fn replacing_a_task_does_not_forgive_its_drift() {
    let model = doing(&["echo 'exit 0' > t.sh", "touch a.txt"]);
    let project = Project::with(&model);
    project.write("t.sh", "exit 1\n");
    let id = project.import(&plan(&["Mend it ;; Files: `a.txt` ;; Check: `sh t.sh`"]));
    project.run(&["plan", "run", &id]).expect(3);
    revise(&project, &id, &["Something else entirely ;; Files: `a.txt`, `b.txt` ;; Check: `sh ./t.sh`"]);
    project.run(&["plan", "run", &id]).expect(3).says("went outside its files, to t.sh");
    project.run(&["plan", "report", &id]).prints("Removed from the plan: Mend it").prints("`t.sh`");
    project.run(&["plan", "run", &id, "--on-drift", "revert"]).expect(1).says("the final checks fail");
    assert_eq!(project.read("t.sh"), "exit 1\n");
}

#[test]
fn what_a_removed_task_left_unfinished_is_committed_only_if_it_was_built_on() {
    let model = doing(&["echo half > a.txt; echo 'broken(' > junk", "echo alpha >> a.txt"]);
    let project = Project::with(&model);
    let id = project.commit_all().import(&plan(&["First try ;; Files: `a.txt`, `junk` ;; Check: `false`"]));
    project.run(&["plan", "run", &id]).expect(1);
    revise(&project, &id, &[WRITE_A]);
    project.run(&["plan", "run", &id]).expect(3).says("to junk");
    project.run(&["plan", "commit", &id, "--per-task"]).expect(0);
    assert_eq!(project.git(&["log", "--format=%s"]), "Write a\nFirst try (unfinished)\nStart\n");
    assert_eq!(project.git(&["status", "--porcelain"]), "?? junk\n");
}

#[test]
fn a_finished_task_loses_its_proof_with_its_check_and_runs_again_for_new_work() {
    let model = doing(&["echo alpha > a.txt", "echo beta > b.txt", "touch c.txt"]);
    let project = Project::with(&model);
    let id = project.import(&two_files());
    project.run(&["plan", "run", &id]).expect(0);
    revise(
        &project,
        &id,
        &["Write a ;; Files: `a.txt` ;; Check: `test -s a.txt`", "Write b\nNow c. ;; Files: `b.txt`, `c.txt`"],
    );
    assert_eq!(project.tasks(&id, "evidence"), ["unchecked", "null"]);
    project.run(&["plan", "run", &id]).expect(0);
    assert_eq!(
        (project.tasks(&id, "evidence"), tasks_given(&model)),
        (vec!["passed".into(), "unchecked".into()], vec![1, 2, 2])
    );
}

#[test]
fn a_completed_task_that_is_restored_is_done_unless_it_was_undone() {
    let model = writes_both();
    let project = Project::with(&model);
    let id = project.import(&two_files());
    project.run(&["plan", "run", &id]).expect(0);
    revise(&project, &id, &[WRITE_A]);
    project.run(&["plan", "run", &id]).expect(0);
    project.run(&["plan", "restore", &id, "--revision", "1"]).expect(0);
    assert_eq!(project.tasks(&id, "evidence"), ["proved", "proved"]);

    revise(&project, &id, &[WRITE_A]);
    project.run(&["plan", "undo", &id]).expect(0);
    project.run(&["plan", "restore", &id, "--revision", "1"]).expect(0);
    assert_eq!((project.tasks(&id, "status"), project.has("b.txt")), (vec!["Pending".into(); 2], false));
}

#[test]
fn redo_and_a_task_that_is_typed_back_follow_the_same_rules() {
    let model = writes_both();
    let project = Project::with(&model);
    let id = project.import(&two_files());
    project.run(&["plan", "run", &id]).expect(0);
    project.run(&["plan", "undo", &id]).expect(0);
    revise(&project, &id, &["Write a ;; Files: `a.txt` ;; Check: `test -s a.txt`"]);
    project.run(&["plan", "redo", &id]).expect(0);
    revise(
        &project,
        &id,
        &[WRITE_A, "Write b ;; Files: `b.txt` ;; Check: `grep -q beta b.txt`", "Rest ;; Depends on: 2"],
    );
    assert_eq!(project.tasks(&id, "evidence"), ["unchecked", "proved", "null"]);
    assert_eq!(project.plan(&id)["tasks"][2]["dependencies"][0], project.tasks(&id, "id")[1]);
}

#[test]
fn undos_redone_in_any_order_complete_the_plan_again() {
    let model = writes_both();
    let project = Project::with(&model);
    let id = project.import(&two_files());
    project.run(&["plan", "run", &id]).expect(0);
    for (verb, task) in [("undo", "2"), ("undo", "1"), ("redo", "2")] {
        project.run(&["plan", verb, &id, "--task", task]).expect(0);
        assert_eq!(project.plan(&id)["status"], "Approved");
    }
    project.run(&["plan", "redo", &id]).expect(0);
    assert_eq!(project.plan(&id)["status"], "Completed");
    project.run(&["plan", "revise", &id, "-m", "more"]).expect(2).says("ask for a new plan");
    project.run(&["plan", "cancel", &id]).says("nothing to cancel");
}

#[test]
fn a_rehearsal_outlasts_a_refused_run_and_leaves_the_plan_stale() {
    let model = writes_both();
    let project = Project::with(&model);
    let id = project.import(&two_files());
    project.write("a.txt", "mine\n");
    project.run(&["plan", "run", &id, "--rehearse", "--allow-stale"]).expect(0);
    project.run(&["plan", "run", &id, "--max-cost", "1", "--allow-stale"]).expect(2);
    project.run(&["plan", "drop", &id]).expect(0);
    assert!(!Engine::start(&project).send(Command::OpenPlan(PlanRef::Named(id.clone()))).next_plan().options.rehearse);
    project.run(&["plan", "run", &id]).expect(3).says("stale: a.txt");
}

#[test]
fn a_rehearsal_that_did_nothing_is_not_applied() {
    let model = Model::answering(|_| Reply::error(401, "the key is wrong"));
    let project = Project::with(&model);
    let id = project.import(&two_files());
    project.run(&["plan", "run", &id, "--rehearse"]).expect(1);
    project.run(&["plan", "apply", &id]).expect(1).says("nothing to apply");
}

#[test]
fn a_declared_link_covers_its_target_and_no_more() {
    let model =
        worker(|task| if task == 1 { bash("echo alpha > a.txt; touch docs/b.md") } else { write("real/c", "") });
    let project = Project::with(&model);
    project.write("real/a", "");
    for (link, target) in [("a.txt", "real/a"), ("docs", "real")] {
        std::os::unix::fs::symlink(target, project.root.join(link)).unwrap();
    }
    let id = project.import(&plan(&["Write a ;; Files: `a.txt`, `docs/*.md`", "Stray ;; Files: `docs/*.md`"]));
    project.run(&["plan", "run", &id]).expect(3).says("task 2 went outside its files, to real/c");
}

#[test]
fn a_fork_revises_a_plan_of_its_own() {
    let model = Model::scripted([tagged(&two_files()), tagged(&plan(&[WRITE_A]))]);
    let project = Project::with(&model);
    let mut engine = Engine::start(&project);
    engine.send(Command::SetMode(AppMode::Plan)).submit("greet").finished();
    let (session, original) = (engine.events[0].session, engine.plan().plan.id.to_string());
    engine.send(Command::ForkSession(session)).submit("only a").finished();
    assert_eq!((engine.plan().plan.tasks.len(), engine.plan().plan.revision), (1, 2));
    assert_eq!(project.tasks(&original, "title"), ["Write a", "Write b"]);
}

#[test]
fn approving_a_plan_that_another_instance_has_run_shows_it_as_it_is() {
    let model = writes_both();
    let project = Project::with(&model);
    let id = project.import(&two_files());
    let mut engine = Engine::start(&project);
    engine.send(Command::OpenPlan(PlanRef::Named(id.clone()))).next_plan();
    project.run(&["plan", "run", &id]).expect(0);
    engine.send(Command::RunPlan { plan: PlanRef::Current, revision: Some(1), options: RunOptions::default() });
    assert_eq!(engine.finished(), Outcome::Done);
    assert_eq!(engine.plan().plan.tasks_done(), 2);
}
