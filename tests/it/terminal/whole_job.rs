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

#[test]
fn an_imported_plan_is_rehearsed_reviewed_applied_and_exported() {
    let model = Model::scripted([write("a.txt", "alpha\n"), say("Wrote a.")]);
    let project = Project::with(&model);
    project.write("idea.md", FIRST);
    let mut pty = Pty::open(&project, &[], &[]);
    pty.say("/import idea.md").shows("Pending approval");
    pty.press(TAB).insist("a", "a approve…");
    pty.press(&[DOWN, DOWN, DOWN, RIGHT].concat()).shows("‹ a copy ›");
    pty.press(ENTER).shows("Ctrl+T review");
    pty.press(&ctrl('t')).shows("+ alpha").shows("A apply");
    assert!(!project.has("a.txt"));
    pty.press("A").shows("Completed");
    assert_eq!(project.read("a.txt"), "alpha\n");

    pty.say("/export-plan idea.md").shows("Cannot save");
    assert_eq!(project.read("idea.md"), FIRST);
    pty.say("/export-plan done.md").shows("Saved");
    assert!(project.read("done.md").contains("grep alpha a.txt"));
}

#[test]
fn sessions_are_renamed_forked_found_and_resumed() {
    let model = Model::scripted([say("Apples."), say("Pears.")]);
    let project = Project::with(&model);
    let mut pty = Pty::open(&project, &[], &[]);
    pty.say("name a fruit").shows("Apples.").loses("Esc interrupt");
    pty.say("/rename Orchard").shows("planwright  Orchard");
    pty.say("/fork").say("another").shows("Pears.").loses("Esc interrupt");
    pty.say("/new").loses("Apples.");
    pty.say("/sessions").shows("1 of 2");
    pty.press("pears").shows("1 of 1");
    pty.press(ENTER).shows("Apples.").shows("Pears.");
    pty.say("/export talk.md").shows("Saved");
    assert!(project.read("talk.md").contains("Pears."));
}

#[test]
fn a_template_starts_a_plan_whose_revisions_can_be_gone_back_to() {
    let model = Model::scripted([say(&format!("<plan>\n{FIRST}{SECOND}</plan>"))]);
    let project = Project::with(&model);
    let mut pty = Pty::open(&project, &[], &[]);
    pty.say("/template").press("bug").shows("1 of");
    pty.press(ENTER).say("no greeting").shows("PLAN").shows("Ctrl+R revise");
    pty.say("/remove 2").shows("rev 2").loses("Write b");
    pty.say("/revisions").shows("Revision 1");
    pty.press(DOWN).press(ENTER).shows("2. Write b  removed");
    pty.press("R").shows("rev 3").shows("grep beta b.txt");
    pty.press(ESC).shows("Cancel this plan?");
    pty.press("y").loses("PLAN").loses("grep beta");
    pty.say("/plans").shows("Cancelled · 0/2");
}

#[test]
fn a_call_that_a_kill_cut_short_is_shown_on_resuming() {
    let model = Model::scripted([bash("touch begun; sleep 600")]);
    let project = Project::with(&model);
    let mut pty = Pty::open(&project, &["--permissions", "yolo"], &[]);
    pty.say("go").wait("the command to begin", |_| project.has("begun")).signal(rustix::process::Signal::KILL);
    Pty::open(&project, &["--continue"], &[]).shows("touch begun; sleep 600").shows("stopped");
}
