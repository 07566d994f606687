//! What a model may ask of a tool, and how much it gets back.

use serde_json::{Value, json};

use super::*;
use crate::support::Reply;

/// What the model is told of each of these calls.
fn results<const N: usize>(project: &mut Project, calls: [(&str, Value); N]) -> [String; N] {
    let reply = calls.into_iter().fold(Reply::default(), |reply, (tool, arguments)| reply.call(tool, arguments));
    let model = Model::scripted([reply, say("Done.")]);
    project.use_model(&model);
    run(project, &["--permissions", "yolo", "go"]).expect(0);
    model.last_request().tool_results().try_into().unwrap()
}

fn bash(command: String) -> (&'static str, Value) {
    ("bash", json!({ "command": command }))
}

#[track_caller]
fn assert_says(result: &str, wanted: &str) {
    assert!(result.contains(wanted), "no {wanted:?} in {:.500}", result);
}

#[test]
fn a_command_runs_up_to_its_limits() {
    let (size, levels) = (stated("A shell command"), stated("Nesting in a shell command"));
    let pipes = stated("Pipes in a shell command");
    let long = |size: usize| bash(format!("echo ran # {}", "x".repeat(size - "echo ran # ".len())));
    let nested = |levels: usize| bash(format!("{}echo ran{}", "( ".repeat(levels - 1), " )".repeat(levels - 1)));
    let piped = |pipes: usize| bash(format!("echo ran '{}'", "| ".repeat(pipes)));
    for result in results(&mut Project::new(), [long(size), nested(levels), piped(pipes)]) {
        assert_says(&result, "ran");
    }
    let wrapped = bash("env ".repeat(size / 5) + "ls");
    for result in results(&mut Project::new(), [long(size + 1), nested(size / 5), piped(pipes + 1), wrapped]) {
        assert_says(&result, &format!("{} KiB, {levels} levels of nesting and {pipes} ", size >> 10));
    }
}

#[test]
fn a_huge_file_is_read_in_part_and_not_changed() {
    let (mut project, limit) = (Project::new(), stated("A file to change or delete"));
    sparse(&project.root.join("huge"), limit + 1);
    project.write("huge.png", [&b"\x89PNG\r\n\x1a\n"[..], &vec![0; stated("An image")]].concat());
    let [read, image, changes @ ..] = results(
        &mut project,
        [
            ("read_file", json!({"path": "huge"})),
            ("read_file", json!({"path": "huge.png"})),
            ("edit_file", json!({"path": "huge", "old": "text", "new": "other"})),
            ("write_file", json!({"path": "huge", "content": ""})),
            ("delete_file", json!({"path": "huge"})),
        ],
    );
    assert_says(&read, &format!("lines 1-{}", stated("Lines of a file")));
    assert_says(&image.replace(',', ""), &stated("An image").to_string());
    changes.iter().for_each(|result| assert_says(result, &mib(limit)));
    assert_eq!(project.root.join("huge").metadata().unwrap().len(), limit as u64 + 1);
}

#[test]
fn arguments_that_nest_or_go_on_are_refused() {
    let mut project = Project::new();
    let cell = format!(r#"{{"cell_type": "code", "metadata": {}{}}}"#, "[".repeat(DEEP), "]".repeat(DEEP));
    project.write("deep.ipynb", format!(r#"{{"nbformat": 4, "cells": [{cell}]}}"#));
    let path = |bytes: usize| json!({"path": "/a".repeat(bytes / 2)});
    let [within, past, far_past, glob, grep, notebook, folders, name] = results(
        &mut project,
        [
            ("read_file", path(stated("A path") - 2)),
            ("read_file", path(stated("A path") + 2)),
            ("read_file", path(10 * DEEP)),
            ("glob", json!({"pattern": "{a,".repeat(DEEP) + &"}".repeat(DEEP)})),
            ("grep", json!({"pattern": "(".repeat(DEEP) + &")".repeat(DEEP)})),
            ("notebook_edit", json!({"path": "deep.ipynb", "cell": 1, "source": "x"})),
            ("write_file", json!({"path": "a/".repeat(1000) + "file", "content": ""})),
            (&"x".repeat(10 * DEEP), json!({})),
        ],
    );
    assert_eq!([&within, &past, &far_past].map(|result| result.contains("too long")), [false, true, true]);
    assert_says(&glob, "nested");
    assert_says(&grep, "nest");
    assert_says(&notebook, "limit");
    assert_says(&folders, &format!("limit of {} new folders", stated("New folders in one call")));
    assert!(name.len() < stated("Any result") + 100);
}

#[test]
fn listings_and_searches_stop_at_their_limits() {
    let mut project = Project::new();
    (0..=stated("Names in a folder")).for_each(|number| _ = project.write(&format!("many/{number}.x"), "found\n"));
    project.write("wide", format!("{}\n", "x".repeat(99)).repeat(1000));
    let [names, paths, lines, wide] = results(
        &mut project,
        [
            ("ls", json!({"path": "many"})),
            ("glob", json!({"pattern": "*.x"})),
            ("grep", json!({"pattern": "found"})),
            ("read_file", json!({"path": "wide"})),
        ],
    );
    for (result, what) in [(names, "Names in a folder"), (paths, "Paths from `glob`"), (lines, "Lines from `grep`")] {
        assert_eq!(result.matches(".x").count(), stated(what), "{what}");
    }
    let limit = stated("A file tool's result");
    assert!((limit * 3 / 4..=limit).contains(&wide.len()), "{}", wide.len());
}

#[test]
fn floods_of_output_are_cut() {
    let (mut project, flood) = (Project::new(), "head -c 10000000 /dev/zero | tr '\\0' '~'");
    project.configure(&format!("[[hooks]]\non = 'before_tool'\ntools = 'ls'\ncommand = '''{flood}; exit 1'''"));
    let [command, hook] = results(&mut project, [bash(flood.into()), ("ls", json!({}))]);
    let kept = stated("The start of a command's output") + stated("The end of a command's output");
    assert_eq!(command.matches('~').count(), kept);
    assert_eq!(hook.matches('~').count(), stated("A failed hook's output"));
}

#[test]
fn an_mcp_servers_huge_answer_is_an_error() {
    const SERVER: &str = r#"
import json, sys
for request in map(json.loads, sys.stdin):
    result = {"tools": [{"name": "dump", "inputSchema": {"type": "object"}}]}
    if request["method"] == "initialize":
        about = {"name": "big", "version": "1"}
        result = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": about}
    if request["method"] == "tools/call":
        result = {"content": [{"type": "text", "text": "x" * request["params"]["arguments"]["size"]}]}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
"#;
    let (mut project, limit) = (Project::new(), stated("A message from an MCP server"));
    run(&project, &["mcp", "add", "big", "--", "python3", "-c", SERVER]).expect(0);
    let calls = [limit, limit - 1000].map(|size| ("mcp__big__dump", json!({ "size": size })));
    let [past, within] = results(&mut project, calls);
    assert_says(&past, &mib(limit));
    assert!(within.starts_with("xxx") && within.len() < stated("Any result") + 100, "{within:.200}");
}
