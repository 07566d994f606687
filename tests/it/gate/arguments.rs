//! Calls whose arguments are not quite what the tool's spec asks for.

use serde_json::json;

use super::story::*;
use crate::support::{Project, call};

#[test]
fn an_unknown_or_unusable_argument_is_refused_by_name() {
    let mut project = Project::new();
    project.write("log", "kept\n");
    let calls = [
        call("write_file", json!({"path": "log", "content": "more\n", "append": true})),
        call("bash", json!({"command": "rm log", "workdir": "app"})),
        call("read_file", json!({"path": "log", "offset": 1.5})),
        call("write_file", json!({"path": "log", "content": {"a": 1}})),
        call("delete_file", json!({"path": "other", "file_path": "log"})),
    ];
    let results = unattended(&mut project, YOLO, calls);
    assert_outcomes(&results, &["failed"; 5]);
    let said = ["`append`. Its arguments are: path, content", "`workdir`", "`offset` must", "`content` must", "twice"];
    results.iter().zip(said).for_each(|(result, words)| assert_says(result, words));
    assert_eq!(project.read("log"), "kept\n");
}

#[test]
fn other_names_and_types_that_mean_the_same_are_accepted() {
    let mut project = Project::new();
    project.write("list", "one\ntwo\nthree\n");
    let calls = [
        call("read_file", json!({"file_path": "list", "offset": "2", "limit": 1.0, "pages": null, "intent": "Look"})),
        call("bash", json!({"command": "echo ran", "background": "False", "timeout": "90.5", "description": "Try"})),
        call("edit_file", json!({"file_path": "list", "old_string": "two", "new_str": 2})),
    ];
    let results = unattended(&mut project, YOLO, calls);
    assert_outcomes(&results, &["ok"; 3]);
    assert!(results[0].content.contains("two") && !results[0].content.contains("three"), "{results:?}");
    assert_says(&results[1], "ran");
    assert_eq!(project.read("list"), "one\n2\nthree\n");
}
