//! A session of thousands of turns, in the real program.

use std::fs;

use serde_json::json;

use super::{emulator::*, pty::Pty};
use crate::support::{Model, Project, say};

const CTRL_HOME: &str = "\x1b[1;5H";

/// Answers each message with `steps` numbered replies of about 1 KB, all but the last with a call.
fn talker(steps: u32) -> (Model, Project) {
    let mut number = 0;
    let model = Model::answering(move |request| {
        if request.tools().is_empty() {
            return say("A summary.");
        }
        number += 1;
        let reply = say(&format!("{} Turn {number}.", "All is well so far. ".repeat(50)));
        if number % steps == 0 { reply } else { reply.call("glob", json!({ "pattern": format!("*.{number}") })) }
    });
    let project = Project::with(&model);
    project.configure("context_window = 8000");
    (model, project)
}

#[cfg(target_os = "linux")]
#[test]
fn memory_stays_flat_over_5000_turns_and_when_they_are_resumed() {
    let kilobytes = |pty: &Pty| -> u32 {
        let status = fs::read_to_string(format!("/proc/{}/status", pty.id())).unwrap();
        let line = status.lines().find_map(|line| line.strip_prefix("RssAnon:")).unwrap();
        line.trim_end_matches("kB").trim().parse().unwrap()
    };
    let (model, project) = talker(100);
    let mut pty = Pty::open(&project, &[], &[]);
    let mut used = Vec::new();
    for turns in (100..=5_000).step_by(100) {
        pty.say("go on").shows(&format!("{turns}.")).loses("Esc interrupt");
        model.forget_requests();
        used.push(kilobytes(&pty));
    }
    // Their text alone is 4 MB, and the screen holds more than one copy.
    let (early, late) = (used[9], used[49]);
    assert!(late < early + 2_000, "{used:?}");
    drop(pty);

    let resumed = Pty::open(&project, &["--continue"], &[]);
    assert!(kilobytes(resumed.shows("5000.")) < early, "{} against {early}", kilobytes(&resumed));
}

#[test]
fn the_start_of_a_long_session_comes_back_for_scrolling_and_searching() {
    let (_model, project) = talker(800);
    let mut pty = Pty::open(&project, &[], &[]);
    pty.say("the first words").shows("800.").loses("Esc interrupt");
    pty.press(CTRL_HOME).shows("the first words");
    pty.press(END).shows("800.");
    drop(pty);

    let mut pty = Pty::open(&project, &["--continue"], &[]);
    pty.shows("800.");
    pty.press(&ctrl('s')).press(&paste("*.7")).shows("*.799");
    pty.press(&paste("0\"")).shows("*.70\"");
}
