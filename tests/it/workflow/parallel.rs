//! Tasks side by side, and rehearsals: both in copies.

use std::fs;

use rustix::process::Signal;
use serde_json::json;

use super::{plan, signal, tasks_given, two_files, worker, writes_both};
use crate::support::{Hold, Model, Project, Ran, Reply, bash, say, write};

fn independent(count: u32) -> String {
    let tasks: Vec<String> = (1..=count)
        .map(|n| format!("Part {n} ;; Depends on: none ;; Files: `part{n}` ;; Check: `grep -q {n} part{n}`"))
        .collect();
    plan(&tasks.iter().map(String::as_str).collect::<Vec<_>>())
}

fn no_copies_left(project: &Project) -> bool {
    fs::read_dir(project.home.join("copies"))
        .map_or(true, |mut copies| copies.all(|copy| !copy.unwrap().path().is_dir()))
}

#[test]
fn independent_tasks_run_at_once_and_land_only_when_they_pass() {
    let holds: Vec<Hold> = (0..3).map(|_| Hold::default()).collect();
    let held = holds.clone();
    let model = worker(move |task| {
        let command = if task == 3 { "echo wrong > part3" } else { "echo $PLANWRIGHT_TASK > part$PLANWRIGHT_TASK" };
        Reply::default().hold(&held[task as usize - 1]).call("bash", json!({ "command": command }))
    });
    let project = Project::with(&model);
    let id = project.import(&independent(3));
    let child = project.spawn(&["plan", "run", &id, "--jobs", "3"]);
    holds.iter().for_each(Hold::wait_until_reached);
    holds.iter().for_each(Hold::release);
    Ran::from(child.wait_with_output().unwrap()).expect(1);

    assert_eq!(project.tasks(&id, "evidence"), ["proved", "proved", "null"]);
    assert_eq!((project.read("part2").as_str(), project.has("part3"), no_copies_left(&project)), ("2\n", false, true));
    project.run(&["plan", "diff", &id, "--task", "3"]).prints("+wrong");
    assert!(!project.run(&["plan", "diff", &id]).stdout.contains("wrong"));
    project.run(&["plan", "undo", &id, "--task", "1"]).expect(0);
    assert!(!project.has("part1") && project.has("part2"));
}

#[test]
fn the_longest_chain_starts_first_and_overlapping_tasks_wait() {
    let model = worker(|_| say("Done."));
    let project = Project::with(&model);
    let tasks = [
        "Short ;; Depends on: none ;; Files: `src/a`",
        "Long ;; Depends on: none ;; Files: `src/**`",
        "Next ;; Depends on: 2 ;; Files: `src/**`",
    ];
    project.run(&["plan", "run", &project.import(&plan(&tasks)), "--jobs", "2"]).expect(0);
    assert_eq!(tasks_given(&model)[0], 2);
    assert!(
        model.last_request().text().contains("Task 2 of 3"),
        "tasks that ran alone share the session's conversation"
    );
}

#[test]
fn two_tasks_that_pass_alone_and_fail_together_are_caught() {
    let model = worker(|_| bash("touch part$PLANWRIGHT_TASK"));
    let project = Project::with(&model);
    let id = project.import(&plan(&[
        "One ;; Files: `part1` ;; Check: `test -f part1 && test ! -f part2`",
        "Two ;; Depends on: none ;; Files: `part2` ;; Check: `test -f part2 && test ! -f part1`",
    ]));
    project.run(&["plan", "run", &id, "--jobs", "2"]).expect(1);
    let mut statuses = project.tasks(&id, "status");
    statuses.sort();
    assert_eq!(statuses, ["Completed", "Failed"]);
    assert_ne!(project.has("part1"), project.has("part2"));
}

#[test]
fn a_task_whose_changes_conflict_runs_again_alone() {
    let holds = [Hold::default(), Hold::default()];
    let held = holds.clone();
    let command = "echo $PLANWRIGHT_TASK > part$PLANWRIGHT_TASK; sed -i \"s/$/ $PLANWRIGHT_TASK/\" shared";
    let model =
        worker(move |task| Reply::default().hold(&held[task as usize - 1]).call("bash", json!({ "command": command })));
    let project = Project::with(&model);
    project.write("shared", "by\n");
    let child = project.spawn(&["plan", "run", &project.import(&independent(2)), "--jobs", "2", "--on-drift", "allow"]);
    holds.iter().for_each(Hold::wait_until_reached);
    holds.iter().for_each(Hold::release);
    Ran::from(child.wait_with_output().unwrap()).expect(0).says("runs again alone");
    assert!(["by 1 2\n", "by 2 1\n"].contains(&project.read("shared").as_str()));
}

#[test]
fn drift_in_a_copy_stops_the_run_and_stays_out_of_the_workspace() {
    let model = worker(|task| bash(if task == 1 { "echo 1 > part1" } else { "echo 2 > part2; touch stray" }));
    let project = Project::with(&model);
    let id = project.import(&independent(2));
    for _ in 0..2 {
        project.run(&["plan", "run", &id, "--jobs", "2"]).expect(3).says("stray");
    }
    assert_eq!(project.tasks(&id, "status"), ["Completed", "Pending"]);
}

#[test]
fn edits_in_copies_outlast_a_kill() {
    let holds = [Hold::default(), Hold::default()];
    let held = holds.clone();
    let model = Model::answering(move |request| match request.new_task() {
        Some(task) => write(&format!("part{task}"), &task.to_string()),
        None => Reply::default().hold(&held[usize::from(request.text().contains("Task 2 of"))]),
    });
    let mut project = Project::with(&model);
    let id = project.import(&independent(2));
    let mut child = project.spawn(&["plan", "run", &id, "--jobs", "2"]);
    holds.iter().for_each(Hold::wait_until_reached);
    signal(&child, Signal::KILL);
    child.wait().unwrap();
    assert!(!project.has("part1"));

    let idle = worker(|_| say("It is there already."));
    project.use_model(&idle);
    project.run(&["plan", "run", &id, "--jobs", "2"]).expect(0).prints("2 proved");
    assert!(no_copies_left(&project));
}

#[test]
fn a_rehearsal_changes_nothing_until_it_is_applied_onto_todays_files() {
    let model = worker(|task| bash(if task == 1 { "sed -i s/one/alpha/ a.txt" } else { "echo beta > b.txt" }));
    let project = Project::with(&model);
    project.write("a.txt", "one\ntwo\nthree\n").commit_all();
    let id = project.import(&two_files());
    project.run(&["plan", "run", &id, "--rehearse"]).expect(0).prints("Rehearsed");
    assert_eq!((project.git(&["status", "--porcelain"]).as_str(), no_copies_left(&project)), ("", true));
    assert_eq!(project.tasks(&id, "status"), ["Pending", "Pending"]);
    project.run(&["plan", "diff", &id]).prints("+alpha");
    project.run(&["plan", "report", &id]).prints("| Completed | proved |");

    project.write("a.txt", "uno\ntwo\nthree\n").run(&["plan", "apply", &id]).expect(1).says("a.txt");
    assert!(!project.has("b.txt"));
    project.write("a.txt", "one\ntwo\nmine\n").run(&["plan", "apply", &id]).expect(0);
    assert_eq!(
        (project.read("a.txt").as_str(), project.plan(&id)["status"].as_str()),
        ("alpha\ntwo\nmine\n", Some("Completed"))
    );
    project.run(&["plan", "undo", &id]).expect(0);
    assert_eq!((project.read("a.txt").as_str(), project.has("b.txt")), ("one\ntwo\nmine\n", false));
}

#[test]
fn a_rehearsal_cannot_reach_the_workspace_and_can_be_dropped() {
    let mut project = Project::new();
    let absolute = project.root.join("a.txt").display().to_string();
    let model = worker(move |_| {
        write(&absolute, "alpha").call("bash", json!({ "command": format!("echo alpha > {absolute}") }))
    });
    project.use_model(&model);
    let id = project.import(&two_files());
    project.run(&["plan", "run", &id, "--rehearse", "--permissions", "yolo", "--on-drift", "allow"]).expect(1);
    project.run(&["plan", "drop", &id]).expect(0);
    project.run(&["plan", "apply", &id]).expect(1).says("no rehearsal");
    assert!(!project.has("a.txt"));
    let model = writes_both();
    project.use_model(&model);
    project.run(&["plan", "run", &id]).expect(0).prints("2 proved");
}

#[test]
fn work_in_an_ignored_folder_is_done_in_the_workspace_or_not_at_all() {
    let model = worker(|task| bash(if task == 1 { "mkdir -p out; touch out/app" } else { "touch notes" }));
    let project = Project::with(&model);
    project.write(".gitignore", "out/\n").commit_all();
    let id = project.import(&plan(&["Build ;; Files: `out/app`", "Note ;; Depends on: none ;; Files: `notes`"]));
    project.run(&["plan", "run", &id, "--rehearse"]).expect(0);
    project.run(&["plan", "apply", &id]).expect(0).says("Task 1 works in an ignored folder");
    assert_eq!(project.tasks(&id, "status"), ["Pending", "Completed"]);
    project.run(&["plan", "undo", &id]).expect(0);
    project.run(&["plan", "run", &id, "--jobs", "2"]).expect(0);
    assert!(project.has("out/app"));
}

#[test]
fn an_undo_drops_the_rehearsal_that_built_on_it() {
    let model = writes_both();
    let project = Project::with(&model);
    let id = project.import(&two_files());
    project.run(&["plan", "run", &id, "--step"]).expect(3);
    project.run(&["plan", "run", &id, "--rehearse"]).expect(0);
    project.run(&["plan", "undo", &id]).expect(0);
    project.run(&["plan", "apply", &id]).expect(1).says("no rehearsal");
}

#[test]
fn a_rehearsal_that_merges_cleanly_but_no_longer_passes_is_not_completed() {
    let model = worker(|_| bash("echo 'include lib' > main"));
    let project = Project::with(&model);
    project.write("lib", "");
    let id = project.import(&plan(&["Use the library ;; Files: `main` ;; Check: `grep -q lib main && test -f lib`"]));
    project.run(&["plan", "run", &id, "--rehearse"]).expect(0);
    fs::remove_file(project.root.join("lib")).unwrap();
    let asked = model.requests().len();
    project.run(&["plan", "apply", &id, "--plan-mode"]).expect(2).says("Plan mode");
    project.run(&["plan", "apply", &id]).expect(1).says("Applied, but not completed");
    assert_eq!((project.tasks(&id, "status"), model.requests().len()), (vec!["Failed".into()], asked));
    assert_eq!(project.plan(&id)["status"], "Approved");
    project.run(&["plan", "run", &id]).expect(1);
    assert!(model.requests()[asked].latest().contains("Its check last printed"));
    project.run(&["plan", "undo", &id]).expect(0);
    project.run(&["plan", "run", &id, "--rehearse"]).expect(1);
    project.run(&["plan", "cancel", &id]).expect(0);
    project.run(&["plan", "apply", &id]).expect(1).says("cancelled");
    assert!(!project.has("main"));
}
