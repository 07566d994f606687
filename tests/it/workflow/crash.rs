//! `kill -9` at any moment: the run goes on from there to the same files.

use std::{
    fs,
    io::{BufRead, BufReader},
    time::{Duration, Instant},
};

use rustix::process::Signal;
use serde_json::json;

use super::{plan, signal, tagged, tasks_given, worker};
use crate::support::{Model, Project, bash, say, wait_until};

const TASKS: u32 = 4;

/// How many kills each test makes. `PLANWRIGHT_KILLS=250` makes the long form.
fn kills() -> u64 {
    std::env::var("PLANWRIGHT_KILLS").map_or(10, |count| count.parse().unwrap())
}

fn parts() -> String {
    let task = |n| {
        format!(
            "Part {n} ;; Depends on: none ;; Files: `out{n}/**`, `note{n}` ;; Check: `grep -q {n} out{n}/file note{n} && test -s note{n}`"
        )
    };
    let tasks: Vec<String> = (1..=TASKS).map(task).collect();
    plan(&tasks.iter().map(String::as_str).collect::<Vec<_>>())
}

fn builder() -> Model {
    worker(|n| {
        bash(&format!("mkdir -p out{n}; echo {n} > out{n}/file"))
            .call("write_file", json!({ "path": format!("note{n}"), "content": n.to_string() }))
    })
}

fn files(project: &Project) -> Vec<(String, String)> {
    planwright::workspace::list_files(&project.root, 100).into_iter().map(|file| (project.read(&file), file)).collect()
}

fn built() -> Vec<(String, String)> {
    let notes = (1..=TASKS).map(|n| (n.to_string(), format!("note{n}")));
    notes.chain((1..=TASKS).map(|n| (format!("{n}\n"), format!("out{n}/file")))).collect()
}

/// Kills the program a seeded moment after a seeded number of its events.
fn kill_during(project: &Project, arguments: &[&str], events: usize, random: &mut fastrand::Rng) {
    let mut child = project.spawn(&[arguments, &["--json"]].concat());
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    lines.by_ref().take(random.usize(..events)).for_each(drop);
    std::thread::sleep(Duration::from_micros(random.u64(..4_000)));
    signal(&child, Signal::KILL);
    child.wait().unwrap();
}

fn killed_runs_resume(jobs: &str) {
    for seed in 0..kills() {
        let model = builder();
        let project = Project::with(&model);
        let id = project.import(&parts());
        let run = ["plan", "run", &id, "--jobs", jobs];
        kill_during(&project, &run, 90, &mut fastrand::Rng::with_seed(seed));

        // A model of its own, since a request of the killed process may still be on its way to the first.
        let (statuses, second) = (project.tasks(&id, "status"), builder());
        let mut project = project;
        project.use_model(&second);
        project.run(&run).expect(0);
        assert_eq!(files(&project), built(), "seed {seed}");
        assert!(
            tasks_given(&second).iter().all(|task| statuses[*task as usize - 1] != "Completed"),
            "seed {seed}: a task was redone"
        );
        assert_eq!(project.tasks(&id, "evidence"), ["proved"; TASKS as usize], "seed {seed}");
    }
}

#[test]
fn a_killed_run_resumes_to_the_same_files_with_no_task_redone() {
    killed_runs_resume("1");
}

#[test]
fn so_does_one_killed_while_it_merges_copies() {
    killed_runs_resume("3");
}

#[test]
fn a_killed_undo_is_whole_or_taken_back() {
    let model = builder();
    let project = Project::with(&model);
    let id = project.import(&parts());
    project.run(&["plan", "run", &id]).expect(0);
    let started = Instant::now();
    project.run(&["plan", "undo", &id]).expect(0);
    let (span, mut random) = (started.elapsed(), fastrand::Rng::with_seed(7));
    for round in 0..kills() {
        project.run(&["plan", "redo", &id]).expect(0);
        assert_eq!(files(&project), built(), "round {round}");
        let mut child = project.spawn(&["plan", "undo", &id]);
        std::thread::sleep(span.mul_f64(random.f64()));
        signal(&child, Signal::KILL);
        child.wait().unwrap();
        project.run(&["plan", "undo", &id]).expect(0);
        assert_eq!(fs::read_dir(&project.root).unwrap().count(), 0, "round {round}");
    }
}

#[test]
fn a_plan_that_was_announced_survives_a_kill_whole() {
    let model =
        Model::answering(|request| if request.tool_results().is_empty() { bash("ls") } else { tagged(&parts()) });
    let project = Project::with(&model);
    project.run(&["--plan-mode", "build the parts"]).expect(0);
    for seed in 0..kills() {
        kill_during(&project, &["--plan-mode", "build the parts"], 60, &mut fastrand::Rng::with_seed(seed));
        project.run(&["--continue", "go on"]).expect(0).prints("Plan saved with ID");
    }
    let plans = project.run(&["plan", "list", "--json"]).json();
    assert!(plans.as_array().unwrap().iter().all(|plan| plan["tasks"].as_array().unwrap().len() == TASKS as usize));
}

#[test]
fn what_a_killed_command_changed_is_neither_stale_nor_reverted_unasked() {
    let model = Model::scripted([
        bash("echo half > a.txt; echo $$ > pid; exec sleep 600"),
        bash("echo whole >> a.txt"),
        say("Done."),
    ]);
    let project = Project::with(&model);
    let id = project.import(&plan(&["Write a ;; Files: `a.txt` ;; Check: `grep -q whole a.txt`"]));
    let mut child = project.spawn(&["plan", "run", &id]);
    wait_until("the command has started", || project.has("pid") && project.read("pid").ends_with('\n'));
    signal(&child, Signal::KILL);
    child.wait().unwrap();
    let sleeper = rustix::process::Pid::from_raw(project.read("pid").trim().parse().unwrap()).unwrap();
    wait_until("the command has ended", || rustix::process::test_kill_process(sleeper).is_err());

    project.run(&["plan", "run", &id, "--on-drift", "revert"]).expect(0).says("a.txt, pid");
    project.run(&["plan", "undo", &id]).expect(0).prints("Cannot be restored: pid");
    assert_eq!((project.read("a.txt").as_str(), project.has("pid")), ("half\n", true));
}
