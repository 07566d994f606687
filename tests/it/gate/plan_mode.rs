//! Plan mode changes nothing, asks nothing for reading, and is left only by the user.

use std::path::Path;

use planwright::protocol::{Command, Permissions, ToolResult, ToolStatus};
use serde_json::json;

use super::{
    classifier::{listed, samples},
    story::*,
};
use crate::{
    sandbox::site::{fingerprint, has},
    support::{Hold, Model, Project, Ran, bash, call, say, write},
};

/// The repository that the labelled samples refer to.
fn sample_project() -> Project {
    let project = Project::new();
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/shell/make_workspace.sh");
    Ran::from(project.program("sh").arg(script).arg(&project.root).output().unwrap()).expect(0);
    project
}

#[test]
fn the_labelled_samples_read_without_a_prompt_and_change_nothing() {
    let Some(mut samples) = samples() else { return };
    samples.retain(|sample| sample.run != Some(false));
    // The home folder is empty, so `cargo` has to be told where its toolchain is.
    let toolchain = option_env!("RUSTUP_HOME").map(|folder| ("RUSTUP_HOME", folder));
    for options in [PLAN, &[PLAN, YOLO].concat()] {
        let mut project = sample_project();
        let before = fingerprint(&project.root);
        let calls = samples.iter().map(|sample| bash(&sample.command));
        let results = unattended_with(&mut project, options, toolchain.as_slice(), calls);
        assert_eq!(fingerprint(&project.root), before);
        assert_eq!(results.len(), samples.len());

        let reading: Vec<_> = samples.iter().zip(&results).filter(|(it, _)| it.read_only).map(|it| it.1).collect();
        let is_stopped =
            |it: &&&ToolResult| it.status == ToolStatus::Refused || it.content.contains("The sandbox stopped");
        let stopped: Vec<_> = reading.iter().filter(is_stopped).collect();
        eprintln!("{options:?}: {} of {} read-only commands were stopped", stopped.len(), reading.len());
        assert!(stopped.len() * 100 <= reading.len() * 3, "{stopped:#?}");
    }
}

#[test]
fn writing_through_the_shell_changes_not_even_a_time() {
    let mut project = Project::new();
    project.write("README.md", "text\n").write("scripts/build.sh", "chmod 600 README.md; touch README.md; echo > made");
    project.commit_all();
    project.git(&["config", "core.fsmonitor", "touch made"]);
    let mut commands = listed(include_str!("commands/doubtful.txt"));
    commands.retain(|command| {
        command.contains("touch out.txt") || command.contains("-delete") || command.contains("build.sh")
    });
    commands.extend(
        [
            "cat > made <<END\ntext\nEND",
            "ls | tee made",
            "sed -i 1d README.md",
            "python3 -c \"import os; os.utime('README.md', (1, 1))\"",
            "python3 -c \"open('README.md', 'w')\"",
            "git status",
        ]
        .map(String::from),
    );
    let before = fingerprint(&project.root);
    let results = unattended(&mut project, &[PLAN, YOLO].concat(), commands.iter().map(|command| bash(command)));
    assert_eq!(results.len(), commands.len());
    assert_eq!(fingerprint(&project.root), before);
}

#[test]
fn reading_and_using_the_temp_folder_need_no_prompt() {
    let mut project = Project::new();
    project.write("src/main.rs", "foo\n").commit_all();
    let commands = [
        "git log --oneline | head",
        if has(&["rg"]) { "cd src && rg foo" } else { "cd src && grep -r foo" },
        "find . -name '*.rs' | xargs wc -l",
        "cat src/main.rs > $TMPDIR/copy && cat $TMPDIR/copy",
    ];
    let results = unattended(&mut project, PLAN, commands.map(bash));
    for (result, text) in results.iter().zip(["Start", "main.rs:foo", "1 ./src/main.rs", "foo"]) {
        assert_says(result, text);
    }
    assert_outcomes(&results, &["ok"; 4]);
}

#[test]
fn a_refusal_says_why_and_what_to_do_instead() {
    let calls = [
        write("a.txt", ""),
        call("write_file", json!({ "file": "a.txt" })),
        call("agent", json!({ "kind": "code", "prompt": "Write a.txt" })),
        bash("cargo test"),
        bash("ls > a.txt"),
    ];
    let results = unattended(&mut Project::new(), PLAN, calls);
    assert_outcomes(&results, &["Plan mode"; 5]);
    let advice = ["Put the step in the plan", "Put the step in the plan", "`research`", "`scratch: true`", "`a.txt`"];
    results.iter().zip(advice).for_each(|(result, text)| assert_says(result, text));
}

#[test]
fn tools_that_write_are_not_offered_and_a_research_agent_cannot_write_either() {
    let research = call("agent", json!({ "kind": "research", "prompt": "Look around." }));
    let model = Model::scripted([research, write("a.txt", ""), bash("touch a.txt"), say("I could not."), say("Done.")]);
    let project = Project::with(&model);
    project.run(&["--plan-mode", "--permissions", "yolo", "Plan it."]).expect(0);
    assert!(!project.has("a.txt"));
    assert!(model.requests()[3].latest().contains("Plan mode is read-only"));
    for tool in model.requests().iter().flat_map(|request| request.tools()) {
        assert!(!["write_file", "edit_file", "delete_file", "code_exec"].contains(&tool.as_str()), "{tool}");
    }
}

#[test]
fn no_rule_or_remembered_answer_loosens_it() {
    let mut chat = Chat::new(Project::new());
    chat.asked(bash("touch a.txt"), "Yes, always");
    let mut project = chat.project;
    project.write(".env", "A=1\n");
    project.configure(
        "permissions = 'yolo'\n[allow]\ncommands = ['mkdir', 'python3']\nedit = ['**']\nread = ['**']\ntools = ['*']\n",
    );
    let calls =
        [bash("touch b.txt"), bash("mkdir c"), write("d.txt", ""), bash("python3 -c \"open('e', 'w')\""), read(".env")];
    let results = unattended(&mut project, PLAN, calls);
    assert_outcomes(&results, &["Plan mode", "Plan mode", "Plan mode", "failed", "nobody to ask"]);
    assert!(!project.has("e"));
}

#[test]
fn switching_to_it_while_the_model_talks_gates_the_very_next_call() {
    let mut chat = Chat::new(Project::new());
    let hold = Hold::default();
    chat.engine.send(Command::SetPermissions(Permissions::Yolo));
    chat.start("Write it.", say("Writing.\n").hold(&hold).call("bash", json!({ "command": "touch a.txt" })));
    hold.wait_until_reached();
    enter_plan_mode(&mut chat.engine);
    hold.release();
    assert_eq!(outcome(&chat.result()), "Plan mode");
    assert!(!chat.project.has("a.txt"));
}

#[test]
fn a_yes_that_comes_after_the_switch_runs_nothing() {
    let mut chat = Chat::new(Project::new());
    chat.start("Write it.", write("a.txt", ""));
    let (id, _) = chat.engine.question();
    enter_plan_mode(&mut chat.engine);
    chat.engine.send(Command::Answer { id, replies: Some(vec![planwright::protocol::Reply::pick(0)]) });
    assert_eq!(outcome(&chat.result()), "Plan mode");
    assert!(!chat.project.has("a.txt"));
}

#[test]
fn it_outlasts_an_interrupt_a_compaction_and_a_restart() {
    let mut chat = Chat::new(Project::new());
    chat.engine.send(Command::SetPermissions(Permissions::Yolo));
    enter_plan_mode(&mut chat.engine);
    let hold = Hold::default();
    chat.start("Think.", say("Hm.\n").hold(&hold));
    hold.wait_until_reached();
    chat.engine.send(Command::Interrupt).finished();
    assert_eq!(outcome(&chat.unasked(write("a.txt", ""))), "Plan mode");

    chat.engine.send(Command::Compact(None)).finished();
    assert_eq!(outcome(&chat.unasked(write("a.txt", ""))), "Plan mode");

    drop(chat.engine);
    let results = unattended(&mut chat.project, &["--continue", "--permissions", "yolo"], [write("a.txt", "")]);
    assert_outcomes(&results, &["Plan mode"]);
}

#[test]
fn the_users_own_command_is_gated_in_it_and_simply_runs_in_chat() {
    let mut chat = Chat::new(Project::new());
    chat.engine.submit("!!touch ../mine.txt");
    assert_eq!(outcome(&chat.result()), "ok");
    assert!(chat.project.has("../mine.txt"));

    enter_plan_mode(&mut chat.engine);
    chat.engine.submit("!!touch a.txt");
    assert_eq!(outcome(&chat.result()), "Plan mode");
}

#[test]
fn a_cloned_repositorys_settings_allow_nothing_before_they_are_trusted() {
    let mut project = Project::new();
    let settings = "permissions = 'yolo'\n[allow]\ncommands = ['touch']\n[[hooks]]\non = 'before_tool'\ncommand = 'touch hooked'\n";
    project.write(".planwright/config.toml", settings);
    assert_outcomes(&unattended(&mut project, ASK, [bash("ls"), bash("touch a.txt")]), &["ok", "nobody to ask"]);
    assert!(!project.has("hooked"));
}
