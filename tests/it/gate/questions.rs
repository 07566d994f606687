//! Being asked, and how long an answer lasts.

use std::{fs, path::PathBuf};

use planwright::{
    config::Home,
    protocol::{Command, EventKind, Outcome, Reply},
};
use serde_json::json;

use super::story::*;
use crate::support::{Project, bash, call, write};

fn answers_file(project: &Project) -> PathBuf {
    Home::at(&project.home).workspace_folder(&project.root).join("answers.jsonl")
}

#[test]
fn an_edit_is_shown_with_its_diff_and_once_means_once() {
    let mut chat = Chat::new(Project::new());
    chat.project.write("a.txt", "old\n");
    chat.unasked(read("a.txt"));
    let (question, result) =
        chat.asked(call("edit_file", json!({ "path": "a.txt", "old": "old", "new": "new" })), "Yes, once");
    assert_eq!(labels(&question), ["Yes, once", "Yes, for this session", "Yes, always in this project", "No"]);
    assert!(question.diffs[0].patch.contains("-old\n+new"), "{question:#?}");
    assert_eq!((outcome(&result), chat.project.read("a.txt").as_str()), ("ok", "new\n"));

    assert_eq!(outcome(&chat.asked(write("a.txt", "newer"), "No").1), "declined");
    assert_eq!(chat.project.read("a.txt"), "new\n");
}

#[test]
fn an_edit_that_cannot_work_spares_the_user_the_question() {
    let mut chat = Chat::new(Project::new());
    let result = chat.unasked(call("edit_file", json!({ "path": "missing.txt", "old": "a", "new": "b" })));
    assert_eq!(outcome(&result), "failed");
}

#[test]
fn the_reason_for_a_no_reaches_the_model_and_no_other_reply_is_a_yes() {
    let mut chat = Chat::new(Project::new());
    let with_reason = Reply { picked: vec![3], text: Some("Use the Makefile.".into()) };
    let several = Reply { picked: vec![0, 3], text: None };
    for replies in [None, Some(vec![]), Some(vec![Reply::pick(9)]), Some(vec![several]), Some(vec![with_reason])] {
        chat.start("Go on.", bash("touch a.txt"));
        let (id, _) = chat.engine.question();
        chat.engine.send(Command::Answer { id, replies });
        assert_eq!(outcome(&chat.result()), "declined");
    }
    assert!(chat.model.last_request().latest().contains("Use the Makefile."));

    chat.start("Go on.", bash("touch a.txt"));
    chat.engine.question();
    assert_eq!(chat.engine.send(Command::Interrupt).finished(), Outcome::Interrupted);
    assert!(!chat.project.has("a.txt"));
}

#[test]
fn a_yes_for_the_session_covers_ordinary_edits_and_ends_with_the_session() {
    let mut chat = Chat::new(Project::new());
    chat.asked(write("a.txt", ""), "Yes, for this session");
    assert_eq!(outcome(&chat.unasked(write("deep/b.txt", ""))), "ok");
    chat.asked(write("../c.txt", ""), "No");
    let (question, _) = chat.asked(write(".git/config", ""), "No");
    assert_eq!(labels(&question), ["Yes, once", "No"]);
    chat.restart().asked(write("d.txt", ""), "No");
}

#[test]
fn always_covers_the_prefix_in_this_project_alone() {
    let mut chat = Chat::new(Project::new());
    chat.project.commit_all();
    let (question, _) = chat.asked(bash("git tag v1 && git tag"), "Yes, always");
    assert_eq!(question.subject, "git tag v1 && git tag");
    assert_eq!(question.inquiries[0].choices[2].detail, "Allows commands that start with `git tag` from now on.");

    let mut chat = chat.restart();
    assert_eq!(outcome(&chat.unasked(bash("timeout 5 git tag v2"))), "ok");
    chat.asked(bash("git tag -d v1"), "No");
    chat.asked(bash("git branch topic"), "No");

    let mut other = Project::new();
    other.home = chat.project.home.clone();
    assert_outcomes(&unattended(&mut other, ASK, [bash("git tag v3")]), &["nobody to ask"]);
}

#[test]
fn a_yes_to_one_script_does_not_cover_its_interpreter() {
    let mut chat = Chat::new(Project::new());
    chat.project.write("report.py", "").write("other.py", "");
    chat.asked(bash("python3 report.py --fast"), "Yes, for this session");
    assert_eq!(outcome(&chat.unasked(bash("python3 report.py --slow"))), "ok");
    chat.asked(bash("python3 other.py"), "No");
}

#[test]
fn an_approved_command_stays_in_the_sandbox_unless_it_plainly_needs_more() {
    let mut chat = Chat::new(Project::new());
    chat.project.commit_all().git(&["init", "-q", "--bare", "../remote.git"]);
    chat.start("Go on.", bash("touch ../outside.txt"));
    assert!(chat.engine.answer("Yes, once").inquiries[0].prompt.contains("in the workspace sandbox"));
    assert_eq!(chat.engine.answer("No").title, "The sandbox stopped a command");
    chat.result();
    assert!(!chat.project.has("../outside.txt"));

    let (question, result) = chat.asked(bash("git push ../remote.git main"), "Yes, for this session");
    assert!(question.inquiries[0].prompt.contains("no sandbox"), "{question:#?}");
    assert_eq!(outcome(&result), "ok");
    assert_eq!(outcome(&chat.unasked(bash("git push ../remote.git main"))), "ok");

    chat.asked(bash("mkdir made"), "Yes, for this session");
    let (question, _) = chat.asked(bash("mkdir ../beside && git push ../remote.git main"), "No");
    assert_eq!(labels(&question), ["Yes, once", "No"]);
}

#[test]
fn a_host_is_asked_about_once_and_one_that_the_user_named_never() {
    let (project, url) = (Project::new(), web_server());
    project.configure("[web]\nprivate_addresses = true\n");
    let mut chat = Chat::new(project);
    enter_plan_mode(&mut chat.engine);
    let fetch = |page: &str| json!({ "url": format!("{url}{page}") });
    let (_, result) = chat.asked(call("web_fetch", fetch("a")).call("web_fetch", fetch("b")), "Yes");
    assert_says(&result, "page");

    let mut chat = chat.restart();
    chat.start(&format!("Read ({url}docs)."), call("web_fetch", fetch("c")));
    assert_says(&chat.result(), "page");
    chat.asked(call("web_fetch", json!({ "url": url, "method": "DELETE" })), "No");
}

#[test]
fn a_damaged_file_of_answers_is_named_and_the_rest_of_it_still_counts() {
    let mut chat = Chat::new(Project::new());
    let file = answers_file(&chat.project);
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    fs::write(&file, "\u{feff}{\"command\":\"mkdir\"}\r\n\r\n{\"comm").unwrap();
    assert_eq!(outcome(&chat.unasked(bash("mkdir a"))), "ok");
    let warning =
        chat.engine.last(|event| if let EventKind::Notice { text, .. } = event { Some(text.clone()) } else { None });
    assert!(warning.contains("answers.jsonl:3"), "{warning}");

    chat.asked(bash("touch b"), "Yes, always");
    assert_eq!(outcome(&chat.restart().unasked(bash("mkdir c && touch d"))), "ok");
}
