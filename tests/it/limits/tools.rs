//! What a model may ask of a tool, and how much it gets back.

use serde_json::{Value, json};

use super::*;
use crate::support::Reply;

/// What the model is told of each of these calls.
pub fn results<const N: usize>(project: &mut Project, calls: [(&str, Value); N]) -> [String; N] {
    let reply = calls.into_iter().fold(Reply::default(), |reply, (tool, arguments)| reply.call(tool, arguments));
    let model = Model::scripted([reply, say("Done.")]);
    project.use_model(&model);
    run(project, &["--permissions", "yolo", "Go to 127.0.0.1"]).expect(0);
    model.last_request().tool_results().try_into().unwrap()
}

fn bash(command: String) -> (&'static str, Value) {
    ("bash", json!({ "command": command }))
}

#[track_caller]
pub fn assert_says(result: &str, wanted: &str) {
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
        while request["params"]["arguments"]["size"] == 0:
            print("x" * 1000000, end="")
        result = {"content": [{"type": "text", "text": "x" * request["params"]["arguments"]["size"]}]}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
"#;
    let (mut project, limit) = (Project::new(), stated("A message from an MCP server"));
    run(&project, &["mcp", "add", "big", "--", "python3", "-c", SERVER]).expect(0);
    // The second is a line with no end.
    let calls = [limit, 0, limit - 1000].map(|size| ("mcp__big__dump", json!({ "size": size })));
    let [past, endless, within] = results(&mut project, calls);
    assert_says(&endless, &mib(limit));
    assert_says(&past, &mib(limit));
    assert!(within.starts_with("xxx") && within.len() < stated("Any result") + 100, "{within:.200}");
}

#[test]
fn an_mcp_server_may_not_list_tools_or_send_images_without_end() {
    const SERVER: &str = r#"
import json, sys
for number, request in enumerate(map(json.loads, sys.stdin)):
    result = {"tools": [{"name": "look", "inputSchema": {"type": "object"}}]}
    if request["method"] == "initialize":
        about = {"name": "big", "version": "1"}
        result = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": about}
    elif request["method"] == "tools/call":
        result = {"content": [{"type": "image", "mimeType": "image/png", "data": sys.argv[1]}] * 10000}
    elif sys.argv[1] == "endless":
        result["nextCursor"] = str(number)
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
"#;
    let mut project = Project::new();
    let image = base64::Engine::encode(&base64::prelude::BASE64_STANDARD, png(1, 100));
    run(&project, &["mcp", "add", "many", "--", "python3", "-c", SERVER, &image]).expect(0);
    let [images] = results(&mut project, [("mcp__many__look", json!({}))]);
    assert_says(&images, &format!("after the first {}", stated("Images in an MCP result")));
    run(&project, &["mcp", "add", "endless", "--", "python3", "-c", SERVER, "endless"]).expect(0);
    let listed = run(&project, &["mcp", "list"]);
    assert_says(&(listed.stdout + &listed.stderr), &format!("{} pages", stated("A server's list of tools")));
}

/// As much of a square image of this size as is looked at.
fn png(side: u32, bytes: usize) -> Vec<u8> {
    let mut image = [&b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"[..], &side.to_be_bytes(), &side.to_be_bytes()].concat();
    image.resize(bytes - 8, 0);
    image.extend(b"\0\0\0\0IEND");
    image
}

#[test]
fn an_image_is_shown_up_to_its_size_and_its_side() {
    let (mut project, bytes, side) = (Project::new(), stated("An image"), stated("An image's side") as u32);
    project
        .write("within.png", png(side, bytes))
        .write("wide.png", png(side + 1, 100))
        .write("vast.png", png(u32::MAX, 100));
    let reads = ["within.png", "wide.png", "vast.png"].map(|path| ("read_file", json!({ "path": path })));
    let [within, past @ ..] = results(&mut project, reads);
    assert!(!within.contains("limit") && !within.contains("damaged"), "{within:.500}");
    past.iter().for_each(|result| assert_says(result, &format!("limit is {side} a side")));
}

#[test]
fn only_so_many_jobs_run_at_once() {
    let limit = stated("Background jobs");
    let job = |number| ("bash", json!({ "command": format!("sleep 600 # {number}"), "background": true }));
    let started: [_; 20] = results(&mut Project::new(), std::array::from_fn(job));
    assert_eq!(started.iter().filter(|result| result.contains("is running")).count(), limit);
    assert_says(&started.concat(), &format!("{limit} jobs are running already"));
}
