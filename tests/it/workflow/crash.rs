//! `kill -9` at any moment: the run goes on from there to the same files.

use std::{
    fs,
    io::{BufRead, BufReader},
    time::{Duration, Instant},
};

use rustix::process::Signal;
use serde_json::{Value, json};

use super::{plan, signal, tagged, tasks_given, worker};
use crate::support::{Model, Project, bash, say, wait_until};

const TASKS: u32 = 4;

/// How many kills each test makes. `PLANWRIGHT_KILLS=200` makes the long form.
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

/// Kills the program a seeded moment after a seeded number of its events, and gives all that it announced.
fn kill_during(project: &Project, arguments: &[&str], events: usize, random: &mut fastrand::Rng) -> Vec<Value> {
    let mut child = project.spawn(&[arguments, &["--json"]].concat());
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    let early: Vec<_> = lines.by_ref().take(random.usize(..events)).collect();
    std::thread::sleep(Duration::from_micros(random.u64(..4_000)));
    signal(&child, Signal::KILL);
    child.wait().unwrap();
    early.into_iter().chain(lines).filter_map(|line| serde_json::from_str(&line.unwrap()).ok()).collect()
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

/// Kills `plan VERB` at seeded moments, each time after `prepare`. Then the parts are all there or all gone, the tasks
/// say which, and the command can be given again.
fn killed_merges_are_whole_or_taken_back(verb: &str, prepare: impl Fn(&Project, &str)) {
    let model = builder();
    let project = Project::with(&model);
    let id = project.import(&parts());
    let is_built = || {
        let statuses = project.tasks(&id, "status");
        let (is_built, is_empty) = (files(&project) == built(), fs::read_dir(&project.root).unwrap().count() == 0);
        assert!(is_built || is_empty, "{:?}", files(&project));
        assert_eq!(statuses, [if is_built { "Completed" } else { "Pending" }; TASKS as usize]);
        is_built
    };
    prepare(&project, &id);
    let started = Instant::now();
    project.run(&["plan", verb, &id]).expect(0);
    let (span, goal, mut random) = (started.elapsed(), is_built(), fastrand::Rng::with_seed(7));
    for round in 0..kills() {
        prepare(&project, &id);
        let mut child = project.spawn(&["plan", verb, &id]);
        std::thread::sleep(span.mul_f64(random.f64()));
        signal(&child, Signal::KILL);
        child.wait().unwrap();
        // Whatever takes the workspace's lock recovers first, and this goes no further.
        project.run(&["plan", "commit", &id]).says("not a git repository");
        if is_built() != goal {
            project.run(&["plan", verb, &id]).expect(0);
        }
        assert_eq!(is_built(), goal, "round {round}");
    }
}

#[test]
fn a_killed_undo_is_whole_or_taken_back() {
    killed_merges_are_whole_or_taken_back("undo", |project, id| {
        if project.run(&["plan", "redo", id]).code != Some(0) {
            project.run(&["plan", "run", id]).expect(0);
        }
        assert_eq!(files(project), built());
    });
}

#[test]
fn so_is_the_applying_of_a_rehearsal() {
    killed_merges_are_whole_or_taken_back("apply", |project, id| {
        project.run(&["plan", "undo", id]).expect(0);
        project.run(&["plan", "run", id, "--rehearse"]).expect(0);
    });
}

#[test]
fn a_plan_that_was_announced_survives_a_kill_whole() {
    let model =
        Model::answering(|request| if request.tool_results().is_empty() { bash("ls") } else { tagged(&parts()) });
    let project = Project::with(&model);
    let events = project.run(&["--plan-mode", "build the parts", "--json"]).expect(0).stdout.lines().count();
    for seed in 0..kills() {
        let mut random = fastrand::Rng::with_seed(seed);
        // Some kills come only after the last event.
        for event in kill_during(&project, &["--plan-mode", "build the parts"], events * 5 / 4, &mut random) {
            let transcript = || project.run(&["sessions", "--export", event["session"].as_str().unwrap()]).expect(0);
            match (event["type"].as_str().unwrap(), event["view"]["plan"]["id"].as_str()) {
                ("plan", Some(id)) => assert_eq!(project.plan(id)["tasks"], event["view"]["plan"]["tasks"]),
                ("user_message", _) => drop(transcript().prints("build the parts")),
                ("reply_finished", _) => drop(transcript().prints(event["text"].as_str().unwrap().trim())),
                _ => {}
            }
        }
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
