//! What must outlast a pause, a restart or a reload, and what must not.

use std::fs;

use planwright::protocol::{Command, EventKind, Outcome, Permissions, PlanRef, RunOptions, Scope, Start};
use rustix::process::Signal;
use serde_json::json;

use super::{plan, signal, tagged, two_files, worker, writes_both};
use crate::support::{Engine, Hold, Model, Project, Ran, Reply, bash, call, say, wait_until, write};

fn read(path: &str) -> Reply {
    call("read_file", json!({ "path": path }))
}

fn run(engine: &mut Engine, id: &str, options: RunOptions) {
    engine.send(Command::RunPlan { plan: PlanRef::Named(id.into()), revision: None, options });
}

fn held(hold: &Hold) -> Model {
    let hold = hold.clone();
    worker(move |_| Reply::default().hold(&hold).call("ls", json!({ "path": "." })))
}

#[test]
fn a_stopped_run_keeps_its_restrictions_through_a_restart_but_not_yolo() {
    for (level, kept) in [(Permissions::Ask, Some(Permissions::Ask)), (Permissions::Yolo, None)] {
        let hold = Hold::default();
        let model = held(&hold);
        let project = Project::with(&model);
        let id = project.import(&two_files());
        let options = RunOptions { permissions: Some(level), rehearse: true, step: true, ..RunOptions::default() };
        let mut engine = Engine::start(&project);
        run(&mut engine, &id, RunOptions { allow_stale: true, ..options.clone() });
        hold.wait_until_reached();
        assert_eq!(engine.send(Command::Interrupt).finished(), Outcome::Interrupted);
        drop(engine);
        let view = Engine::start(&project).send(Command::OpenPlan(PlanRef::Named(id))).next_plan();
        assert_eq!(view.options, RunOptions { permissions: kept, ..options });
    }
}

#[test]
fn a_level_lowered_during_a_run_and_words_said_to_copies_outlast_it() {
    let (first, second) = (Hold::default(), Hold::default());
    let holds = [first.clone(), second.clone()];
    let model = Model::answering(move |request| {
        let hold = &holds[usize::from(request.text().contains("use tabs"))];
        Reply::default().hold(hold).call("ls", json!({ "path": "." }))
    });
    let project = Project::with(&model);
    let id = project.configure("permissions = 'yolo'").import(&two_files());
    let mut engine = Engine::start(&project);
    run(&mut engine, &id, RunOptions { rehearse: true, ..RunOptions::default() });
    first.wait_until_reached();
    engine.send(Command::SetPermissions(Permissions::Ask)).submit("use tabs");
    engine.wait_for(|event| matches!(event, EventKind::Queued { .. }).then_some(()));
    first.release();
    second.wait_until_reached();
    engine.send(Command::Interrupt).finished();
    let options = engine.plan().options.clone();
    assert_eq!((engine.state().permissions, options.permissions), (Permissions::Ask, Some(Permissions::Ask)));
    assert_eq!(options.instructions.as_deref(), Some("use tabs"));
}

#[test]
fn a_resumed_chat_does_not_overwrite_what_changed_since_the_model_read_it() {
    let model =
        Model::scripted([read("f"), say("Read."), write("f", "new"), read("f"), write("f", "both"), say("Ok.")]);
    let project = Project::with(&model);
    project.write("f", "old").run(&["look"]).expect(0);
    project.write("f", "MINE").run(&["--continue", "--permissions", "build", "change it"]).expect(0);
    let results = model.last_request().tool_results();
    assert!(results[1].contains("changed since") && results[2].contains("MINE"), "{results:?}");
    assert_eq!(project.read("f"), "both");
}

#[test]
fn a_resumed_run_heeds_the_users_edit_and_a_later_chat_is_not_held_up_by_the_plans() {
    let replies = [read("f"), Reply::error(401, "stop"), write("f", "lost"), write("g", "run"), say("Ok.")];
    let model = Model::scripted(replies.into_iter().chain([write("g", "chat"), say("Ok.")]));
    let project = Project::with(&model);
    let id = project.write("f", "old").write("g", "old").import(&plan(&["Anything"]));
    project.run(&["plan", "run", &id]).expect(1);
    project.write("f", "MINE").run(&["plan", "run", &id]).expect(0);
    project.run(&["plan", "undo", &id]).expect(0);
    project.run(&["--continue", "--permissions", "build", "go"]).expect(0);
    assert_eq!((project.read("f"), project.read("g")), ("MINE".into(), "chat".into()));
}

#[test]
fn files_that_the_planner_read_in_any_way_stay_watched_through_a_revision() {
    let research = call("agent", json!({ "kind": "research", "prompt": "Look." }));
    let exploring = [read("one"), bash("(cd src && cat two); cat zero"), research, bash("cat three"), say("Seen.")];
    let model = Model::scripted(
        exploring.into_iter().chain([tagged(&plan(&["Wide ;; Files: `a.txt`, `lib/**`"])), tagged(&plan(&["Other"]))]),
    );
    let project = Project::with(&model);
    let write_all = |text| ["one", "src/two", "three", "zero", "lib/x"].map(|file| project.write(file, text));
    write_all("old");
    project.run(&["--plan-mode", "greet"]).expect(0);
    project.run(&["plan", "revise", "greet the world", "-m", "less"]).expect(0);
    write_all("new");
    project.write("a.txt", "no longer in the plan");
    project.run(&["plan", "run", "greet the world"]).expect(3).says("stale: one, src/two, three, zero changed");
}

#[test]
fn a_message_too_long_to_answer_does_not_block_the_session() {
    let model = Model::answering(|request| match request.text().len() {
        60_000.. => Reply::error(400, "This model's maximum context length is 16000 tokens"),
        _ => say("Here."),
    });
    let project = Project::with(&model);
    project.configure("context_window = 16000").run_with_input(&["read this"], "word ".repeat(60_000)).expect(1);
    project.run(&["--continue", "hello?"]).expect(0).prints("Here.");
}

#[test]
fn undoing_a_turn_spares_the_users_queued_command_and_lists_a_jobs_changes() {
    let hold = Hold::default();
    let job = json!({ "command": "until [ -e go ]; do sleep 0.01; done; echo made > made", "background": true });
    let model = Model::scripted([
        call("bash", job),
        Reply::default().hold(&hold).call("write_file", json!({ "path": "x", "content": "" })),
        say("Done."),
    ]);
    let project = Project::with(&model);
    let mut engine = Engine::start(project.configure("permissions = 'build'"));
    engine.submit("go");
    hold.wait_until_reached();
    project.write("go", "");
    wait_until("the job has written", || project.has("made"));
    engine.submit("!!touch mine").wait_for(|event| matches!(event, EventKind::Queued { .. }).then_some(()));
    hold.release();
    engine.finished();
    let report = engine.send(Command::Undo { scope: Scope::LastTurn, preview: false }).wait_for(|event| match event {
        EventKind::Undone { report, .. } => Some(report.clone()),
        _ => None,
    });
    assert!(report.unrestorable.iter().any(|line| line.starts_with("made: ")), "{report:?}");
    assert!(!project.has("x") && project.has("mine"));
}

#[test]
fn a_reload_or_a_new_session_reads_new_instructions_and_asks_about_new_settings() {
    let model = Model::answering(|_| say("Yes."));
    let project = Project::with(&model);
    let mut engine = Engine::start(&project);
    engine.submit("hello").finished();
    for (rule, command) in [("RULE ONE", Command::ReloadSettings), ("RULE TWO", Command::OpenSession(Start::New))] {
        project.write("AGENTS.md", rule);
        engine.send(command).submit("again").finished();
        assert!(model.last_request().system().contains(rule));
    }
    project.write(".planwright/config.toml", "permissions = 'build'");
    engine.send(Command::ReloadSettings).answer("Trust");
    engine.wait_for(|event| {
        matches!(event, EventKind::State { state } if state.permissions == Permissions::Build).then_some(())
    });
    project.write(".planwright/config.toml", "permissions = 'yolo'");
    engine.send(Command::OpenSession(Start::New)).answer("Trust");
}

#[test]
fn an_interrupt_ends_a_plans_hook() {
    let model = writes_both();
    let project = Project::with(&model);
    let started = project.user.join("started");
    project.configure(&format!(
        "[[hooks]]\non = 'plan_approved'\ncommand = 'touch {}; sleep 600'\ntimeout = 600",
        started.display()
    ));
    let child = project.spawn(&["plan", "run", &project.import(&two_files())]);
    wait_until("the hook has started", || fs::exists(&started).unwrap());
    signal(&child, Signal::INT);
    Ran::from(child.wait_with_output().unwrap()).expect(130);
    assert!(model.requests().is_empty());
}
