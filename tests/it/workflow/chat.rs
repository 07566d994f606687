//! Chat: one-shots, attachments, modes, interrupts and sessions.

use planwright::protocol::{Answer, AppMode, Command, EventKind, Outcome, Query, Start};
use rustix::process::Signal;
use serde_json::json;

use super::signal;
use crate::support::{Engine, Hold, Model, Project, Ran, Reply, bash, call, say, wait_until, write};

#[test]
fn standard_output_holds_only_the_answer() {
    let model = Model::scripted([say("Let me look.").call("ls", json!({})), say("It is \u{1b}]0;title\u{7}empty.")]);
    let ran = Project::with(&model).run(&["what is here?"]).expect(0).says("Let me look.");
    assert!(
        ran.stdout.starts_with("It is ") && ran.stdout.ends_with("empty.\n") && !ran.stdout.contains('\u{1b}'),
        "{ran:?}"
    );
}

#[test]
fn piped_input_is_added_and_stays_text() {
    let model = Model::answering(|_| say("Fine."));
    let project = Project::with(&model);
    project.write("notes.txt", "private words");
    project.run_with_input(&["review this"], "see @notes.txt").expect(0);
    let sent = model.last_request().latest();
    assert!(
        sent.contains("review this") && sent.contains("see @notes.txt") && !sent.contains("private words"),
        "{sent}"
    );

    project.run_with_input(&[], "!touch made").expect(0);
    assert!(!project.has("made"));
    project.run_with_input(&["x"], vec![b'a'; 9 << 20]).expect(2).says("over 8 MiB");
}

#[test]
fn a_mention_attaches_a_file_but_not_a_secret_unasked() {
    let model = Model::answering(|_| say("Fine."));
    let project = Project::with(&model);
    project.write("a b.txt", "spaced").write("c.txt", "plain").write(".env", "API_TOKEN=hunter2hunter2");
    project
        .run(&["--plan-mode", "compare @\"a b.txt\" with @c.txt, and @.env; mail me@c.txt"])
        .expect(0)
        .says(".env is not attached");
    let sent = model.requests()[0].latest();
    assert!(sent.contains("spaced") && sent.matches("plain").count() == 1 && !sent.contains("hunter2"), "{sent}");
}

#[test]
fn the_users_own_commands_run_and_only_one_bang_tells_the_model() {
    let model = Model::answering(|_| say("Fine."));
    let project = Project::with(&model);
    project.run(&["!echo shown-$((1+1)) | tee made"]).expect(0).prints("shown-2");
    project.run(&["--continue", "!!echo hidden-$((1+1))"]).expect(0).prints("hidden-2");
    project.run(&["--continue", "--plan-mode", "!rm made"]).prints("Plan mode");
    project.run(&["--continue", "![shot](none.png); rm made"]).expect(0);
    let sent = model.requests()[0].text();
    assert!(project.has("made") && sent.contains("shown-2") && !sent.contains("hidden"), "{sent}");
}

#[test]
fn json_prints_one_event_a_line() {
    let model = Model::scripted([bash("echo hi"), say("Said hi.")]);
    let ran = Project::with(&model).run(&["--json", "say hi"]).expect(0);
    assert_eq!(ran.events("session_opened")[0]["version"], 1);
    assert_eq!(ran.events("tool_finished")[0]["result"]["content"].as_str().unwrap().trim(), "hi");
    let finished = &ran.events("finished")[0];
    assert_eq!((&finished["outcome"], &finished["answer"]), (&json!("done"), &json!("Said hi.")));
    assert_eq!(finished["turn"], ran.events("tool_started")[0]["turn"]);
}

#[test]
fn wrong_usage_exits_with_2_and_says_what_to_do() {
    let project = Project::new();
    project.run(&[]).expect(2).says("no terminal");
    project.run(&[" "]).expect(2).says("empty");
    project.run(&["--permissions", "all", "hi"]).expect(2);
    project.run(&["--continue", "hi"]).expect(2).says("no session to continue");
    project.run(&["hi"]).expect(2).says("no-model-in-this-test");
    project.run(&["plan", "show", "nothing"]).expect(2).says("plan list");
    project.configure("modle = 'x'\n").run(&["plan", "list"]).expect(2).says("modle");
}

#[test]
fn a_provider_failure_exits_with_1_and_keeps_the_message() {
    let model = Model::scripted([Reply::error(400, "no such luck"), say("Back.")]);
    let project = Project::with(&model);
    assert_eq!(project.run(&["first words"]).expect(1).says("no such luck").stdout, "");
    project.run(&["--continue", "again"]).expect(0);
    assert!(model.last_request().text().contains("first words"));
}

#[test]
fn calls_that_are_malformed_unknown_or_cut_off_do_not_run() {
    let model = Model::scripted([
        call("write_file", json!("{\"path\": \"a\", ")),
        call("launch", json!({})),
        write("whole.txt", "x").call("write_file", json!("{\"path")).cut_off(),
        say("Half an ans").cut_off(),
    ]);
    let project = Project::with(&model);
    project.run(&["--permissions", "build", "go"]).expect(1).says("cut off");
    assert_eq!(model.last_request().tool_results().len(), 4);
    assert_eq!(std::fs::read_dir(&project.root).unwrap().count(), 0);
}

#[test]
fn a_model_that_goes_round_in_circles_is_stopped() {
    let model = Model::answering(|_| call("read_file", json!({ "path": "missing" })));
    let project = Project::with(&model);
    project.run(&["go"]).expect(1).says("the same call 6 times");
    project.run(&["--max-turns", "2", "go"]).expect(1).says("limit of 2 replies");
    assert_eq!(model.requests().len(), 8);
    project.run(&["--max-cost", "1", "go"]).expect(2).says("price of scripted is unknown");
}

#[test]
fn an_interrupt_exits_with_130_and_a_kill_mid_call_resumes() {
    for (how, code) in [(Signal::INT, Some(130)), (Signal::KILL, None)] {
        let model = Model::scripted([bash("touch started; sleep 600"), say("Resumed.")]);
        let project = Project::with(&model);
        let child = project.spawn(&["--permissions", "build", "wait"]);
        wait_until("the command starts", || project.has("started"));
        signal(&child, how);
        assert_eq!(Ran::from(child.wait_with_output().unwrap()).code, code);
        project.run(&["--continue", "go on"]).expect(0).prints("Resumed.");
    }
}

#[test]
fn a_switch_to_plan_mode_gates_the_very_next_call_and_outlasts_a_resume() {
    let hold = Hold::default();
    let model = Model::scripted([
        say("On it.").hold(&hold).call("write_file", json!({ "path": "a", "content": "x" })),
        say("I see."),
    ]);
    let project = Project::with(&model);
    project.configure("permissions = 'yolo'");
    let mut engine = Engine::start(&project);
    engine.submit("write a");
    hold.wait_until_reached();
    engine.send(Command::SetMode(AppMode::Plan));
    engine.wait_for(|event| matches!(event, EventKind::State { state } if state.mode == AppMode::Plan).then_some(()));
    hold.release();
    assert_eq!(engine.finished(), Outcome::Done);
    assert!(!project.has("a"));
    assert!(!model.last_request().tools().contains(&"write_file".into()));

    let mut resumed = Engine::open(&project, Start::Continue);
    assert_eq!(
        resumed.wait_for(|event| if let EventKind::State { state } = event { Some(state.mode) } else { None }),
        AppMode::Plan
    );
}

#[test]
fn an_interrupt_keeps_what_was_said_and_the_mode() {
    let hold = Hold::default();
    let model = Model::scripted([say("First I would\n").hold(&hold), say("Fine.")]);
    let project = Project::with(&model);
    let mut engine = Engine::start(&project);
    engine.send(Command::SetMode(AppMode::Plan)).submit("think");
    engine.wait_for(|event| matches!(event, EventKind::TextDelta { .. }).then_some(()));
    assert_eq!(engine.send(Command::Interrupt).finished(), Outcome::Interrupted);
    assert_eq!(engine.submit("go on").finished(), Outcome::Done);
    assert_eq!(engine.state().mode, AppMode::Plan);
    assert!(model.last_request().text().contains("First I would"));
}

#[test]
fn a_queued_message_goes_in_at_the_next_tool_boundary() {
    let hold = Hold::default();
    let model = Model::scripted([Reply::default().hold(&hold).call("ls", json!({})), say("Both done.")]);
    let project = Project::with(&model);
    let mut engine = Engine::start(&project);
    engine.submit("look");
    hold.wait_until_reached();
    engine.submit("and be brief").wait_for(|event| matches!(event, EventKind::Queued { .. }).then_some(()));
    hold.release();
    assert_eq!(engine.finished(), Outcome::Done);
    assert!(model.last_request().latest().ends_with("and be brief"));
}

#[test]
fn sessions_are_listed_searched_renamed_forked_exported_and_deleted() {
    let model = Model::answering(|_| say("The Ünicorn lives here."));
    let project = Project::with(&model);
    project.run(&["first question"]).expect(0);
    let listed = project.run(&["sessions", "--search", "ünicorn", "--json"]).expect(0).json();
    let id = listed[0]["id"].as_str().unwrap();
    project.run(&["sessions", "--export", &id[..8]]).expect(0).prints("## User\n\nfirst question");
    assert_eq!(project.run(&["sessions", "--search", "%", "--json"]).json(), json!([]));

    let mut engine = Engine::start(&project);
    let id = id.parse().unwrap();
    engine
        .send(Command::RenameSession(id, "Beasts".into()))
        .send(Command::ForkSession(id))
        .send(Command::DeleteSession(id));
    engine.send(Command::Query(Query::Sessions { search: String::new() }));
    let left = engine.wait_for(|event| {
        if let EventKind::Answer { answer: Answer::Sessions(left) } = event { Some(left.clone()) } else { None }
    });
    assert_eq!(
        left.iter().map(|session| (session.title.as_str(), session.messages)).collect::<Vec<_>>(),
        [("Beasts (fork)", 2)]
    );

    let mut elsewhere = project.command(&["--resume", &left[0].id.to_string(), "hi"]);
    Ran::from(elsewhere.current_dir(&project.user).output().unwrap()).expect(2).says("belongs to");
}

#[test]
fn an_empty_reply_and_a_failed_command_of_the_users_are_not_passed_over() {
    let model = Model::scripted([say(" ")]);
    let project = Project::with(&model);
    project.run(&["hello"]).expect(0).says("reply was empty");
    project.run(&["!exit 3"]).expect(1);
    project.run(&["--plan-mode", "!touch x"]).expect(1);
}
