//! The main job, by keys: chat, plan, review, approve, run, and what comes after.

use super::{emulator::*, pty::Pty};
use crate::support::{Hold, Model, Project, bash, say, write};

const FIRST: &str =
    "# Greet the world\n\n## Tasks\n\n### 1. Write a\n- Files: `a.txt`\n- Check: `grep alpha a.txt`\n\n";
const SECOND: &str = "### 2. Write b\n- Files: `b.txt`\n- Check: `grep beta b.txt`\n";

#[test]
fn a_programmer_chats_plans_approves_commits_and_undoes() {
    let (writing, running) = (Hold::default(), Hold::default());
    let model = Model::scripted([
        say("It is a demo."),
        say(&format!("<plan>\n{FIRST}")).hold(&writing).say(&format!("{SECOND}</plan>\n")),
        write("a.txt", "alpha\n"),
        say("Wrote a."),
        bash("echo beta > b.txt").hold(&running),
        say("Wrote b."),
    ]);
    let project = Project::with(&model);
    project.write("README.md", "# Demo\n").commit_all();
    let mut pty = Pty::open(&project, &["--permissions", "ask"], &[]);

    pty.say("what is this?").shows("It is a demo.").loses("Esc interrupt");
    assert!(!pty.screen().contains("PLAN"));
    pty.press(SHIFT_TAB).shows("PLAN");
    pty.say("greet the world").shows("Draft").shows("1 Write a");
    writing.release();
    pty.shows("Pending approval").shows("grep beta b.txt");
    assert!(!pty.screen().contains("<plan>") && !project.has("a.txt"));

    pty.insist(&ctrl('a'), "Pending approval");
    pty.shows("1/2").shows("proved").loses("PLAN");
    pty.wait("the title", |pty| pty.terminal().callbacks().titles.last().is_some_and(|title| title.starts_with("1/2")));
    let bells = pty.terminal().callbacks().bells;
    running.release();
    pty.shows("Completed")
        .shows("2/2")
        .shows("+ beta")
        .wait("the bell", |pty| pty.terminal().callbacks().bells > bells);
    assert_eq!([project.read("a.txt"), project.read("b.txt")], ["alpha\n", "beta\n"]);

    pty.press(&ctrl('t')).shows("2 files changed");
    pty.press("C").press("2").wait("the commits", |_| project.git(&["log", "--oneline"]).lines().count() == 3);
    pty.say("/undo 2").shows("Undo task 2?").shows("- beta");
    assert!(project.has("b.txt"));
    pty.press(ENTER).shows("1/2");
    assert!(!project.has("b.txt") && project.has("a.txt"));
}

#[test]
fn a_plan_is_rejected_then_edited_and_the_edited_text_runs() {
    let model = Model::scripted([
        say(&format!("<plan>\n{FIRST}{SECOND}</plan>")),
        say(&format!("<plan>\n{FIRST}</plan>")),
        write("a.txt", "gamma\n"),
        say("Wrote a."),
    ]);
    let project = Project::with(&model);
    let mut pty = Pty::open(&project, &["--plan-mode"], &[("EDITOR", "perl -pi -e s/alpha/gamma/")]);
    pty.say("greet the world").shows("Ctrl+R revise");
    pty.press(&ctrl('r')).say("only a").shows("rev 2").shows("Ctrl+R revise");
    assert!(model.last_request().latest().contains("only a"));
    pty.press(&ctrl('g')).shows("rev 3").shows("grep gamma a.txt");
    pty.insist(&ctrl('a'), "Pending approval");
    pty.shows("Completed").shows("proved");
}

#[test]
fn an_edit_waits_for_a_yes() {
    let model = Model::scripted([write("a.txt", "alpha\n"), say("Wrote it.")]);
    let project = Project::with(&model);
    let mut pty = Pty::open(&project, &[], &[]);
    pty.say("write a").shows("+ alpha").shows("no, with a reason");
    assert!(!project.has("a.txt"));
    pty.insist(ENTER, "no, with a reason");
    pty.shows("Wrote it.");
    assert_eq!(project.read("a.txt"), "alpha\n");
}

#[test]
fn esc_pauses_a_run_which_goes_on_after_a_restart() {
    let stuck = Hold::default();
    let model = Model::scripted([say("Thinking").hold(&stuck), write("a.txt", "alpha\n"), say("Wrote a.")]);
    let project = Project::with(&model);
    let id = project.import(FIRST);
    let mut pty = Pty::open(&project, &[], &[]);
    pty.say(&format!("/plan run {id}")).shows("Thinking");
    pty.press(ESC).shows("Ctrl+N continue");
    pty.say("/quit");
    assert_eq!(pty.exit_code(), 0);

    let mut pty = Pty::open(&project, &["--continue"], &[]);
    pty.shows("Ctrl+N continue");
    pty.press(&ctrl('n')).shows("Completed");
    assert_eq!(project.read("a.txt"), "alpha\n");
}
