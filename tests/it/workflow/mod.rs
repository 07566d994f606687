//! Chat, planning and running, through the engine and the command line.

mod agents;
mod chat;
mod commit;
mod context;
mod crash;
mod drift;
mod faults;
mod formats;
mod house;
mod manual;
mod moves;
mod parallel;
mod replanning;
mod resuming;
mod review;
mod running;
mod undo;
mod whole_job;

use crate::support::{Model, Reply, say};

/// A plan whose tasks are each a title and its bullets, with `;;` between them.
fn plan(tasks: &[&str]) -> String {
    let tasks = (1..).zip(tasks).map(|(number, task)| format!("### {number}. {}\n\n", task.replace(" ;; ", "\n- ")));
    format!("# Greet the world\n\nSay hello.\n\n## Tasks\n\n{}", tasks.collect::<String>())
}

/// Two tasks that each make one file; the second depends on the first.
fn two_files() -> String {
    plan(&[
        "Write a ;; Files: `a.txt` ;; Check: `grep -q alpha a.txt`",
        "Write b ;; Files: `b.txt` ;; Check: `grep -q beta b.txt`",
    ])
}

fn tagged(plan: &str) -> Reply {
    say(&format!("Here it is.\n<plan>\n{plan}</plan>\n"))
}

/// A model that answers each new task with `work(task)`, and all else with a claim of success.
fn worker(mut work: impl FnMut(u32) -> Reply + Send + 'static) -> Model {
    Model::answering(move |request| request.new_task().map_or_else(|| say("Done, all tests pass."), &mut work))
}

/// The tasks that a model was given, in order.
fn tasks_given(model: &Model) -> Vec<u32> {
    model.requests().iter().filter_map(|request| request.new_task()).collect()
}

/// Does the tasks of [`two_files`].
fn writes_both() -> Model {
    worker(
        |task| {
            if task == 1 { crate::support::write("a.txt", "alpha\n") } else { crate::support::write("b.txt", "beta\n") }
        },
    )
}

fn signal(child: &std::process::Child, signal: rustix::process::Signal) {
    rustix::process::kill_process(rustix::process::Pid::from_child(child), signal).unwrap();
}
