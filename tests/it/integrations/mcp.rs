//! MCP servers that are local programs: the gate, failures, many tools, and the `mcp` command.

use std::io::{BufRead, BufReader};

use planwright::protocol::{Command, Outcome};
use serde_json::{Value, json};

use super::{Trial, assert_says, npm, test_server};
use crate::support::{Engine, Model, Project, Reply, call, say, wait_until};

fn tool(name: &str) -> Reply {
    call(&format!("mcp__test__{name}"), json!({}))
}

fn with(mut server: Value, key: &str, value: Value) -> Value {
    server[key] = value;
    server
}

#[test]
fn a_tool_asks_in_chat_and_gets_its_variables_but_no_providers_key() {
    let server = with(test_server(0), "env", json!({"GREETING": "${WORD} ${UNSET:-there}"}));
    let trial = Trial::of([tool("touch")]).serving(json!({ "test": test_server(0) }));
    trial.results(&["--permissions", "build", "go"]);
    assert!(trial.mcp_tools().contains(&"mcp__test__touch".into()));
    assert!(!trial.project.has("touched"), "with nobody to ask, it is refused");

    let calls = [call("mcp__test__odd_name_v2", json!({"n": 1})), tool("touch")];
    let mut trial = Trial::of(calls).serving(json!({ "test": server }));
    trial.variables = vec![("WORD", "hi".into()), ("OPENAI_API_KEY", "k".into())];
    let results = trial.results(&["--permissions", "yolo", "go"]);
    assert_eq!(results[0], r#"odd name.v2 got {"n": 1} with {"GREETING": "hi there", "OPENAI_API_KEY": null}"#);
    assert!(trial.project.has("touched"));
}

#[test]
fn servers_whose_names_differ_only_in_another_script_both_keep_their_tools() {
    let trial = Trial::of([]).serving(json!({"数据": test_server(0), "文档": test_server(0)}));
    trial.results(&["go"]);
    assert_eq!(trial.mcp_tools().iter().filter(|name| name.ends_with("__look")).count(), 2);
}

#[test]
fn plan_mode_has_only_the_tools_that_the_user_marked() {
    let server = with(test_server(0), "readOnly", json!(["look"]));
    let trial = Trial::of([tool("look"), tool("touch")]).serving(json!({ "test": server }));
    trial.project.configure("[allow]\ntools = [\"mcp__*\"]");
    let results = trial.results(&["--plan-mode", "--permissions", "yolo", "go"]);
    assert_eq!(trial.mcp_tools(), ["mcp__test__look"]);
    assert_says(&results[0], &["look got"]);
    assert_says(&results[1], &["Plan mode"]);
    assert!(!trial.project.has("touched"));
}

#[test]
fn servers_that_fail_say_why_and_the_rest_work() {
    let trial = Trial::of([tool("look")]).serving(json!({
        "test": test_server(0),
        "missing": {"command": "no-such-program"},
        "crash": {"command": "sh", "args": ["-c", "echo 'bad token' >&2; exit 3"]},
        "unset": {"command": "sh", "args": ["${NO_SUCH_VARIABLE}"]},
        "off": {"command": "touch", "args": ["started"], "disabled": true},
    }));
    let ran = trial.run(&["--permissions", "yolo", "go"]);
    assert_says(
        ran.stderr,
        &["`no-such-program` cannot be started", "exit status: 3", "bad token", "NO_SUCH_VARIABLE"],
    );
    assert_says(trial.model.last_request().latest(), &["look got"]);
    assert!(!trial.project.has("started"));
}

#[test]
fn a_silent_server_does_not_hold_up_the_turn_and_ends_with_the_session() {
    let silent = json!({"command": "sh", "args": ["-c", "echo $$ > pid; exec sleep 600"]});
    let trial = Trial::of([]).serving(json!({ "silent": silent }));
    let mut engine = Engine::start(&trial.project);
    assert_eq!(engine.submit("hello").finished(), Outcome::Done);
    let pid = super::written_pid(&trial.project);
    drop(engine);
    wait_until("the server has ended", || rustix::process::test_kill_process(pid).is_err());
}

#[test]
fn a_server_that_dies_is_started_again_and_a_call_that_hangs_is_given_up() {
    let server = with(test_server(0), "callTimeout", json!(3));
    let trial = Trial::of([tool("die"), tool("hang"), tool("look")]).serving(json!({ "test": server }));
    let results = trial.results(&["--permissions", "yolo", "go"]);
    assert_says(&results[0], &["out of luck"]);
    assert_says(&results[1], &["within 3 seconds"]);
    assert_says(&results[2], &["look got"]);
}

#[test]
fn a_large_result_is_shortened_and_one_past_the_limit_is_refused() {
    let calls = [json!({"bytes": 1 << 20}), json!({"bytes": 17 << 20}), json!({"images": 25})];
    let trial = Trial::of(calls.map(|size| call("mcp__test__look", size))).serving(json!({ "test": test_server(0) }));
    let results = trial.results(&["--permissions", "yolo", "go"]);
    assert!(results[0].starts_with("look got") && results[0].len() < 129 << 10);
    assert_says(&results[1], &["over 16 MiB"]);
    assert_says(&results[2], &["5 images after the first 20"]);
    assert_eq!(trial.model.last_request().body.to_string().matches("data:image/png").count(), 20);
}

#[test]
fn an_interrupt_cancels_the_call_at_the_server_and_new_tools_are_noticed() {
    let model = Model::answering(|request| match request.latest().lines().last() {
        Some(name @ ("hang" | "grow")) => tool(name),
        _ => say("Done."),
    });
    let trial = Trial::with(model).serving(json!({ "test": test_server(0) }));
    trial.project.configure("permissions = \"yolo\"");
    let mut engine = Engine::start(&trial.project);
    wait_until("the server is up", || {
        engine.submit("hello").finished() == Outcome::Done && !trial.mcp_tools().is_empty()
    });
    engine.submit("grow").finished();
    wait_until("the new tool is offered", || {
        engine.submit("hello").finished();
        trial.mcp_tools().contains(&"mcp__test__grown".into())
    });

    engine.submit("hang");
    wait_until("the server has the call", || trial.project.has("hanging"));
    assert_eq!(engine.send(Command::Interrupt).finished(), Outcome::Interrupted);
    wait_until("the server is told", || trial.project.has("cancelled"));
}

#[test]
fn many_tools_are_found_by_search_and_still_gated_under_their_own_names() {
    let forward = |name: &str, arguments: Value| call("mcp_call", json!({"name": name, "arguments": arguments}));
    let calls = [
        call("mcp_search", json!({"query": "filler417"})),
        forward("mcp__big__filler417", json!("{\"n\": 1}")),
        forward("mcp__big__touch", json!({})),
        forward("bash", json!({"command": "touch touched"})),
    ];
    let trial = Trial::of(calls).serving(json!({"big": test_server(500), "test": test_server(0)}));
    trial.project.configure("[deny]\ntools = [\"mcp__big__touch\"]");
    let results = trial.results(&["--permissions", "yolo", "go"]);

    let offered = trial.mcp_tools();
    assert_eq!((offered.len(), &offered[6..]), (8, &["mcp_search".to_owned(), "mcp_call".into()][..]));
    assert!(results[0].starts_with("mcp__big__filler417: The filler417 tool.\nArguments: {"), "{}", results[0]);
    assert_says(&results[1], &["filler417 got {\"n\": 1}"]);
    assert!(!trial.project.has("touched"), "{results:?}");

    let trial = Trial::of([forward("mcp__big__touch", json!({}))]).serving(json!({"big": test_server(500)}));
    assert_says(&trial.results(&["--plan-mode", "go"])[0], &["Plan mode"]);
    assert!(trial.mcp_tools().is_empty() && !trial.project.has("touched"));
}

#[test]
fn servers_are_added_listed_and_removed() {
    let project = Project::new();
    let script = test_server(0)["args"][0].as_str().unwrap().to_owned();
    project.run(&["mcp", "add", "test", "--read-only", "-e", "A=b=c", "--", "python3", "-u", &script, "0"]).expect(0);
    project.run(&["mcp", "add", "test", "true"]).expect(2).says("has that server already");
    project.run(&["mcp", "add", "broken", "no-such-program"]).expect(0);
    project.run(&["mcp", "list"]).expect(0).prints("tools (6): die, grow").prints("cannot be started");
    project.run(&["mcp", "remove", "broken"]).expect(0);
    project.run(&["mcp", "remove", "broken"]).expect(2).says("no such server");
    let saved: Value = serde_json::from_slice(&std::fs::read(project.home.join("mcp.json")).unwrap()).unwrap();
    let entry = json!({"command": "python3", "args": ["-u", script, "0"], "env": {"A": "b=c"}, "readOnly": true});
    assert_eq!(saved, json!({"mcpServers": {"test": entry}}));

    project.run(&["mcp", "add", "--project", "theirs", "touch", "started"]).expect(0);
    project.run(&["mcp", "list"]).expect(0).says("not trusted");
    assert!(project.has(".mcp.json") && !project.has("started"));
}

const EVERYTHING: &str = "node_modules/@modelcontextprotocol/server-everything/dist/index.js";

fn try_the_reference_server(server: Value) {
    let calls = [
        call("mcp__all__get-sum", json!({"a": 2, "b": 40})),
        call("mcp__all__get-sum", json!({"a": "two"})),
        call("mcp__all__get-structured-content", json!({"location": "Chicago"})),
        call("mcp__all__get-resource-reference", json!({})),
        call("mcp__all__trigger-long-running-operation", json!({"duration": 0.1, "steps": 2})),
        call("mcp__all__get-tiny-image", json!({})),
    ];
    let trial = Trial::of(calls).serving(json!({ "all": server }));
    let results = trial.results(&["--permissions", "yolo", "go"]);
    let expected = ["42", "expected number", "temperature", "demo://resource", "completed", "image"];
    results.iter().zip(expected).for_each(|(result, part)| assert_says(result, &[part]));
    assert_says(trial.model.last_request().body.to_string(), &["data:image/png;base64,iVBOR"]);
}

#[test]
fn the_reference_servers_work_over_standard_input() {
    let Some(npm) = npm() else { return };
    try_the_reference_server(json!({"command": "node", "args": [npm.join(EVERYTHING), "stdio"]}));

    let script = npm.join("node_modules/@modelcontextprotocol/server-filesystem/dist/index.js");
    let server = json!({"command": "node", "args": [script, "."], "readOnly": ["read_text_file"]});
    let calls = [
        call("mcp__files__read_text_file", json!({"path": "a.txt"})),
        call("mcp__files__write_file", json!({"path": "a.txt", "content": "changed"})),
    ];
    let trial = Trial::of(calls).serving(json!({ "files": server }));
    trial.project.write("a.txt", "as it was");
    assert_eq!(trial.results(&["--plan-mode", "go"])[0], "as it was");
    assert_eq!(trial.project.read("a.txt"), "as it was");
}

#[test]
fn the_reference_server_works_over_http() {
    struct Running(std::process::Child);
    impl Drop for Running {
        fn drop(&mut self) {
            let _ = self.0.kill().and_then(|()| self.0.wait());
        }
    }
    let Some(npm) = npm() else { return };
    let mut node = Project::new().program("node");
    let mut server = Running(
        node.current_dir(npm).args(["--import", "./loopback.js", EVERYTHING, "streamableHttp"]).spawn().unwrap(),
    );
    let mut lines = BufReader::new(server.0.stdout.as_mut().unwrap()).lines();
    let port = lines.find_map(|line| line.unwrap().strip_prefix("port ").map(str::to_owned)).unwrap();
    try_the_reference_server(json!({"type": "http", "url": format!("http://127.0.0.1:{port}/mcp")}));
}
