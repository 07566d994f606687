//! Sub-agents: their own context, several at once, and never more rights than their parent.

use serde_json::json;

use super::plan;
use crate::support::{Hold, Model, Project, Ran, Reply, Request, call, say, write};

fn agent(kind: &str, prompt: &str) -> serde_json::Value {
    json!({ "kind": kind, "prompt": prompt })
}

fn is_agent(request: &Request) -> bool {
    request.system().contains("# Sub-agent")
}

/// The lead starts one agent, which tries to write a file.
fn delegating(kind: &'static str) -> Model {
    Model::answering(move |request| match (is_agent(request), request.tool_results().is_empty()) {
        (false, true) => call("agent", agent(kind, "make the file")),
        (true, true) => write("made.txt", "x"),
        (_, false) => say(&format!("Result: {}", request.tool_results()[0])),
    })
}

#[test]
fn agents_run_at_once_in_their_own_context_and_on_their_own_model() {
    let holds = [Hold::default(), Hold::default()];
    let held = holds.clone();
    let model = Model::answering(move |request| match request.latest() {
        prompt if is_agent(request) => {
            Reply::default().hold(&held[usize::from(prompt == "right")]).say(&format!("found {prompt}"))
        }
        _ if request.tool_results().is_empty() => {
            call("agent", agent("research", "left")).call("agent", agent("test", "right"))
        }
        _ => say("Both back."),
    });
    let project = Project::with(&model);
    project.configure("agent_model = 'small'");
    let child = project.spawn(&["--json", "--permissions", "build", "the user's words"]);
    holds.iter().for_each(Hold::wait_until_reached);
    holds.iter().for_each(Hold::release);
    let ran = Ran::from(child.wait_with_output().unwrap()).expect(0);

    assert_eq!(model.last_request().tool_results(), ["found left", "found right"]);
    for request in model.requests().iter().filter(|request| is_agent(request)) {
        assert!(!request.text().contains("the user's words") && !request.tools().contains(&"agent".into()));
        assert_eq!(request.body["model"], "small");
    }
    assert_eq!(ran.events("reply_finished").iter().filter(|event| event["parent_call"].is_string()).count(), 2);
}

#[test]
fn only_a_code_agent_of_a_parent_that_may_write_can_write() {
    for (arguments, kind, writes) in [
        (&["--permissions", "build"][..], "code", true),
        (&["--permissions", "ask"], "code", false),
        (&["--permissions", "yolo"], "research", false),
        (&["--permissions", "yolo", "--plan-mode"], "code", false),
        (&["--permissions", "yolo", "--plan-mode"], "research", false),
    ] {
        let model = delegating(kind);
        let project = Project::with(&model);
        project.run(&[arguments, &["go"]].concat()).expect(0);
        assert_eq!(project.has("made.txt"), writes, "{arguments:?} {kind}");
    }
}

#[test]
fn an_agent_is_held_to_its_tasks_files() {
    let model = delegating("code");
    let project = Project::with(&model);
    project.run(&["plan", "run", &project.import(&plan(&["Write a ;; Files: `a.txt`"]))]).expect(3).says("made.txt");
    assert!(!project.has("made.txt"));
}
