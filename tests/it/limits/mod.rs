//! The real program at and past the limits, under a cap on memory and CPU time. The figures come from the manual.

mod files;
mod input;
mod replies;
mod screen;
mod tools;
mod undo;
mod web;

use std::{fs::File, path::Path, process::Stdio};

use crate::support::{Model, Project, Ran, say};

/// Far more than any of these runs needs, and far less than one would that grew without bound.
const CAPS: &str = "ulimit -d 600000 && ulimit -t 30 && exec \"$0\" \"$@\"";
/// Enough levels to overflow the stack of anything that recurses.
const DEEP: usize = 100_000;

/// The figure in the row of `docs/limits.md` that starts with `what`, in bytes if it has a unit.
#[track_caller]
fn stated(what: &str) -> usize {
    let row = include_str!("../../../docs/limits.md").lines().find(|row| row.starts_with(&format!("| {what} |")));
    let mut words = row.unwrap_or_else(|| panic!("no row for {what}")).split('|').nth(2).unwrap().split_whitespace();
    let number: usize = words.next().unwrap().replace([',', ';'], "").parse().unwrap();
    match words.next().map(|unit| unit.trim_end_matches(',')) {
        Some("KiB") => number << 10,
        Some("MiB") => number << 20,
        Some("GiB") => number << 30,
        _ => number,
    }
}

/// A size as an error names it.
fn mib(bytes: usize) -> String {
    format!("{} MiB", bytes >> 20)
}

fn run(project: &Project, arguments: &[&str]) -> Ran {
    run_on(project, arguments, Stdio::null())
}

fn run_on(project: &Project, arguments: &[&str], input: impl Into<Stdio>) -> Ran {
    let mut command = project.program("bash");
    command.args(["-c", CAPS, Project::BINARY]).args(project.model_arguments());
    command.args(["--context-window", "100000000"]).args(arguments).stdin(input).output().unwrap().into()
}

fn endless() -> File {
    File::open("/dev/zero").unwrap()
}

/// Makes a file of any size that starts as text, and takes no room.
fn sparse(path: &Path, size: usize) {
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, "text\n".repeat(2000)).unwrap();
    File::options().write(true).open(path).unwrap().set_len(size as u64).unwrap();
}

fn talking() -> (Model, Project) {
    let model = Model::answering(|_| say("Done."));
    let project = Project::with(&model);
    (model, project)
}

fn numbered(count: usize, line: impl Fn(usize) -> String) -> String {
    (1..=count).map(line).collect()
}
