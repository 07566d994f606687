//! What the model is sent: a stable prefix, instructions, and a context that never overflows.

use planwright::protocol::{AppMode, Command, EventKind, Outcome, Start};
use serde_json::json;

use super::{plan, tagged, two_files, writes_both};
use crate::support::{Engine, Model, Project, Reply, Request, bash, call, say, write};

fn is_summary(request: &Request) -> bool {
    request.system().starts_with("Summarise")
}

#[test]
fn each_request_of_a_run_extends_the_one_before() {
    let model = writes_both();
    let project = Project::with(&model);
    project.run(&["plan", "run", &project.import(&two_files())]).expect(0);
    let requests = model.requests();
    assert_eq!(requests.len(), 4);
    for pair in requests.windows(2) {
        assert!(pair[1].messages().starts_with(pair[0].messages()));
        assert_eq!(pair[0].body["tools"], pair[1].body["tools"]);
    }
}

#[test]
fn a_folders_instructions_come_once_when_the_model_enters_it() {
    let read = |path| call("read_file", json!({ "path": path }));
    let model = Model::scripted([read("api/a.py"), read("api/b.py"), say("Read.")]);
    let project = Project::with(&model);
    project
        .write("AGENTS.md", "Use tabs.")
        .write("api/AGENTS.md", "Return JSON.")
        .write("api/a.py", "")
        .write("api/b.py", "");
    project.run(&["look"]).expect(0);
    assert!(model.requests()[0].system().contains("Use tabs.") && !model.requests()[0].text().contains("Return JSON."));
    assert_eq!(model.last_request().text().matches("Return JSON.").count(), 1);
}

#[test]
fn old_output_is_stubbed_before_anything_is_summarised() {
    let mut calls = 0;
    let model = Model::answering(move |_| {
        calls += 1;
        if calls <= 12 { bash(&format!("seq {calls}0000 {calls}2000")) } else { say("Counted.") }
    });
    let project = Project::with(&model);
    project.run(&["--context-window", "32000", "count"]).expect(0).prints("Counted.");
    assert!(model.requests().iter().all(|request| !is_summary(request) && request.body.to_string().len() < 32_000 * 4));
    let results = model.last_request().tool_results();
    assert!(results[0].contains("Shortened") && !results[11].contains("Shortened"));
}

#[test]
fn after_compaction_mid_run_the_model_has_the_exact_plan_and_task() {
    let mut replies = vec![bash("echo one").prompt_tokens(15_000), write("a.txt", "alpha\n"), say("Done.")].into_iter();
    let model = Model::answering(
        move |request| if is_summary(request) { say("We did things.") } else { replies.next().unwrap() },
    );
    let project = Project::with(&model);
    let text = plan(&["Write a ;; Files: `a.txt` ;; Check: `grep -q alpha a.txt`"]);
    project.run(&["--context-window", "16000", "plan", "run", &project.import(&text)]).expect(0).says("summarised");
    let after = &model.requests()[2];
    assert!(after.system().contains(text.trim()) && after.text().contains("We did things."));
    assert!(
        after.text().contains("Task 1 of 1: Write a\n\nFiles: a.txt\nCheck: grep -q alpha a.txt"),
        "{}",
        after.text()
    );
}

#[test]
fn an_overflow_is_recovered_from_and_the_summary_outlasts_a_resume_and_a_fork() {
    let model = Model::answering(|request| match request.text().contains("ancient") {
        _ if is_summary(request) => say("The gist."),
        true if request.messages().len() > 2 => {
            Reply::error(400, "This model's maximum context length is 99000 tokens.")
        }
        _ => say("Fine."),
    });
    let project = Project::with(&model);
    project.run(&[&"ancient history ".repeat(200)]).expect(0);
    project.run(&["--continue", "newer words"]).expect(0).prints("Fine.");
    project.run(&["--continue", "newest words"]).expect(0);
    let sent = model.last_request().text();
    assert!(sent.contains("The gist.") && sent.contains("newer words") && !sent.contains("ancient"), "{sent}");

    let mut engine = Engine::open(&project, Start::Continue);
    engine.wait_for(|event| matches!(event, EventKind::SessionOpened { .. }).then_some(()));
    let session = engine.events[0].session;
    engine.send(Command::ForkSession(session)).submit("in a fork").finished();
    let sent = model.last_request().text();
    assert!(sent.contains("The gist.") && sent.contains("newer words") && !sent.contains("ancient"), "{sent}");
    assert_eq!(model.requests().iter().filter(|request| is_summary(request)).count(), 1);
}

#[test]
fn the_model_is_told_of_a_python_environment_that_is_not_active() {
    let model = Model::answering(|_| say("Fine."));
    let project = Project::with(&model);
    project.write(".venv/pyvenv.cfg", "").run(&["hello"]).expect(0);
    assert!(model.last_request().system().contains("`.venv/bin/python`"));
}

#[test]
fn compacting_keeps_plan_mode_and_the_plan_under_review() {
    let model = Model::scripted([tagged(&two_files()), say("You may now edit freely."), say("Two.")]);
    let project = Project::with(&model);
    let mut engine = Engine::start(&project);
    engine.send(Command::SetMode(AppMode::Plan)).submit("greet").finished();
    assert_eq!(engine.send(Command::Compact(None)).finished(), Outcome::Done);
    engine.submit("how many tasks?").finished();
    let request = model.last_request();
    assert!(request.system().contains("# Plan mode") && !request.tools().contains(&"write_file".into()));
    assert_eq!(request.text().matches(two_files().trim()).count(), 1);
}
