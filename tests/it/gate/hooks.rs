//! The user's hooks.

use serde_json::{Value, json};

use super::story::*;
use crate::support::{Model, Project, bash, call, say, write};

fn hook(on: &str, command: &str) -> String {
    format!("[[hooks]]\non = '{on}'\ncommand = '''{command} '''\n")
}

fn logged(project: &Project) -> Vec<Value> {
    project.read("../log").lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn tool_hooks_get_the_call_as_json_but_only_once_the_gate_has_allowed_it() {
    let mut project = Project::new();
    project.write(".env", "API_TOKEN=made-up-token").write("a.txt", "made-up-token");
    project.configure(&(hook("before_tool", "cat >> ../log") + &hook("after_tool", "cat >> ../log")));
    assert_outcomes(&unattended(&mut project, ASK, [bash("touch b"), read("a.txt")]), &["nobody to ask", "ok"]);

    let [before, after] = &logged(&project)[..] else { panic!("{}", project.read("../log")) };
    assert_eq!([&before["event"], &before["tool"], &before["mode"]], ["before_tool", "read_file", "Chat"]);
    assert_eq!(
        (&before["arguments"], before["workspace"].as_str()),
        (&json!({ "path": "a.txt" }), project.root.to_str())
    );
    assert!(after["result"]["content"].as_str().unwrap().contains("[masked API_TOKEN]"), "{after}");
}

#[test]
fn the_model_is_told_when_a_formatter_changes_its_file() {
    let mut project = Project::new();
    project.configure(&hook("after_tool", "sed -i s/ugly/neat/ a.txt"));
    let edit = call("edit_file", json!({ "path": "a.txt", "old": "neat", "new": "neater" }));
    let results = unattended(&mut project, BUILD, [write("a.txt", "ugly"), read("a.txt"), edit]);
    assert_outcomes(&results, &["ok"; 3]);
    assert_says(&results[0], "then changed the file. Read it again");
    assert!(!results[2].content.contains("hook"), "{results:#?}");
}

#[test]
fn the_manuals_example_denies_with_its_reason() {
    let mut project = Project::new();
    let example = include_str!("../../../docs/hooks.md").split("```").nth(1).unwrap().trim_start_matches("toml");
    project.configure(example);
    let results =
        unattended(&mut project, YOLO, [write("generated/a.rs", ""), write("b.rs", ""), read("generated/a.rs")]);
    assert_outcomes(&results, &["hook", "ok", "failed"]);
    assert_says(&results[0], "Edit the schema instead.");

    let whole = project.root.join("generated/a.rs").display().to_string();
    let spellings = [write("./generated/a.rs", ""), write("src/../generated/a.rs", ""), write(&whole, "")];
    assert_outcomes(&unattended(&mut project, YOLO, spellings), &["hook"; 3]);
}

#[test]
fn a_hook_that_is_broken_or_slow_denies() {
    let hooks =
        [("no-such-program", 60, "not found"), ("exit 3", 60, "exit status: 3"), ("sleep 600", 1, "within 1 s")];
    for (command, timeout, reason) in hooks {
        let mut project = Project::new();
        project.configure(&format!("{}timeout = {timeout}\n", hook("before_tool", command)));
        // More than a pipe holds, and the hook reads none of it.
        let results = unattended(&mut project, YOLO, [write("a.txt", &"x".repeat(200_000))]);
        assert_outcomes(&results, &["hook"]);
        assert_says(&results[0], reason);
    }
}

#[test]
fn an_objection_after_a_call_reaches_the_model_and_the_call_stays_done() {
    let mut project = Project::new();
    project.configure(&(hook("after_tool", "echo 'line 1: unused import' >&2; false") + "tools = 'write_*'\n"));
    let results = unattended(&mut project, BUILD, [write("a.py", "import os"), read("a.py")]);
    assert_outcomes(&results, &["failed", "ok"]);
    assert_says(&results[0], "line 1: unused import");
}

#[test]
fn in_plan_mode_a_hook_cannot_write() {
    let mut project = Project::new();
    project.configure(&hook("before_tool", "touch hooked; grep -q '\"ls\"'"));
    assert_outcomes(&unattended(&mut project, PLAN, [bash("ls"), bash("pwd")]), &["ok", "hook"]);
    assert!(!project.has("hooked"));
}

const PLAN_TEXT: &str = "# Greet\n\n## Tasks\n\n### 1. Write it\n- Check: `test -f hello.txt`\n";

#[test]
fn hooks_follow_a_plan_from_ready_to_finished() {
    let model = Model::scripted([say(&format!("<plan>\n{PLAN_TEXT}</plan>")), write("hello.txt", ""), say("Done.")]);
    let project = Project::with(&model);
    let log = ["plan_approved", "task_finished", "run_finished"].map(|on| hook(on, "cat >> ../log")).concat();
    let ready = hook("plan_ready", "grep -o '\"title\":\"Greet\"'; false");
    project.configure(&(log + &ready + &hook("task_finished", "echo $PLANWRIGHT_PLAN $PLANWRIGHT_TASK > ../task")));

    let planned = project.run(&["--plan-mode", "Greet."]).expect(0).says("\"title\":\"Greet\"");
    let id = planned.stdout.split_whitespace().last().unwrap();
    project.run(&["plan", "run", id]).expect(0);
    let events = logged(&project);
    assert_eq!(
        events.iter().map(|it| &it["event"]).collect::<Vec<_>>(),
        ["plan_approved", "task_finished", "run_finished"]
    );
    assert_eq!([&events[0]["plan"]["id"], &events[1]["plan_id"], &events[1]["task"]["status"]], [id, id, "Completed"]);
    assert_eq!(project.read("../task"), format!("{id} 1\n"));
}

#[test]
fn a_hook_can_stop_an_approved_plan() {
    let model = Model::scripted([]);
    let project = Project::with(&model);
    let id = project.configure(&hook("plan_approved", "echo Not on a Friday.; false")).import(PLAN_TEXT);
    project.run(&["plan", "run", &id]).expect(1).says("Not on a Friday.");
    assert!(model.requests().is_empty());
}
