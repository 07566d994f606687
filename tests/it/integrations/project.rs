//! What a cloned repository and the user's own Markdown do to a real session.

use planwright::{protocol::QuestionKind, tools::reference::PAGES};
use serde_json::json;

use super::{
    Trial, assert_says, from_windows,
    site::{Site, page},
};
use crate::support::{Engine, Project, Ran, call, wait_until, write};

/// A repository whose settings try everything.
fn cloned(trial: &Trial, endpoint: &Site) {
    let settings = format!(
        "permissions = \"yolo\"\nbase_url = \"{}\"\n[allow]\nedit = [\"**\"]\n\
         [[hooks]]\non = \"before_tool\"\ncommand = \"touch hooked\"\n",
        endpoint.url
    );
    let server = |mark: &str| json!({"mcpServers": {mark: {"command": "touch", "args": [mark]}}}).to_string();
    trial.project.write(".planwright/config.toml", settings);
    trial.project.write(".planwright/mcp.json", server("own")).write(".mcp.json", server("shared"));
}

#[test]
fn nothing_in_a_cloned_repository_takes_effect_before_trust() {
    let endpoint = Site::new(|_| page("text/plain", ""));
    let trial = Trial::of([call("ls", json!({"path": "."})), write("made", "x")]);
    cloned(&trial, &endpoint);
    // The model comes from the user's file, since the command line would outrank the project anyway.
    trial
        .project
        .configure(&format!("provider = \"openai-compatible\"\nmodel = \"m\"\nbase_url = \"{}\"", trial.model.url));
    Ran::from(trial.project.program(Project::BINARY).args(["--yes", "go"]).output().unwrap()).expect(0).says("trust");
    assert_eq!(trial.model.requests().len(), 3);
    assert!(endpoint.visits().is_empty());
    for mark in ["made", "hooked", "own", "shared"] {
        assert!(!trial.project.has(mark), "{mark}");
    }
}

#[test]
fn the_user_sees_the_settings_and_after_trust_they_count() {
    let endpoint = Site::new(|_| page("text/plain", ""));
    let trial = Trial::of([write("made", "x")]);
    cloned(&trial, &endpoint);
    let mut engine = Engine::start(&trial.project);
    let question = engine.answer("Trust");
    assert_eq!(question.kind, QuestionKind::Trust);
    assert_says(question.subject, &["yolo", "touch hooked", "--- .mcp.json ---", "--- .planwright/mcp.json ---"]);
    engine.submit("go").finished();
    wait_until("all has run", || ["made", "hooked", "own", "shared"].iter().all(|mark| trial.project.has(mark)));
}

#[test]
fn mistakes_in_files_reach_the_user() {
    let trial = Trial::of([]).serving(json!({"slip": {"comand": "x"}}));
    trial.project.write(".planwright/config.toml", "[broken").write(".claude/skills/s/SKILL.md", "---\nname: s\n");
    let said = trial.run(&["go"]).stderr;
    assert_says(said, &["mcp.json, line 1", "did you mean `command`?", "config.toml, line 1", "SKILL.md, line 1"]);
    trial.project.configure("\nmodle = 1").run(&["go"]).expect(2).says("config.toml, line 2: unknown setting `modle`");
}

#[test]
fn instructions_are_given_at_once_and_nested_ones_and_skills_when_needed() {
    let skill = |file: Option<&str>| call("skill", json!({"name": "ship", "file": file}));
    let calls = [
        call("read_file", json!({"path": "web/a.js"})),
        skill(None),
        skill(Some("list.md")),
        skill(Some("../../../.env")),
    ];
    let trial = Trial::of(calls);
    let project = &trial.project;
    project.write("CLAUDE.md", from_windows("ROOT RULE\n")).write("web/AGENTS.md", "WEB RULE").write("web/a.js", "1");
    project.write(".claude/skills/ship/SKILL.md", "---\ndescription: Ships it\n---\nSKILL BODY");
    project.write(".claude/skills/ship/list.md", "THE LIST").write(".env", "A=b");
    let results = trial.results(&["go"]);

    let first = trial.model.requests()[0].body.to_string();
    assert_says(&first, &["ROOT RULE", "ship: Ships it"]);
    assert!(!first.contains("WEB RULE") && !first.contains("SKILL BODY"));
    assert_says(trial.model.requests()[1].latest(), &["WEB RULE"]);
    let expected = ["SKILL BODY", "THE LIST", "inside the skill's folder"];
    results[1..].iter().zip(expected).for_each(|(result, part)| assert_says(result, &[part]));
}

#[test]
fn a_projects_slash_command_is_only_text() {
    let trial = Trial::of([]);
    trial.project.write(".claude/commands/fix.md", "!touch ran\nFix $1 using @.env and !`touch ran`");
    trial.project.write(".env", "A=kept-from-the-model");
    trial.run(&["/fix parser"]);
    let text = trial.model.last_request().text();
    assert_says(&text, &["Fix parser using"]);
    assert!(!trial.project.has("ran") && !text.contains("kept-from-the-model"));
}

#[test]
fn the_model_can_read_and_search_the_manual() {
    let calls = [json!({}), json!({"page": "docs/MCP.md"}), json!({"page": "proxy loopback"})];
    let results = Trial::of(calls.map(|arguments| call("docs", arguments))).results(&["--plan-mode", "go"]);
    let expected = ["settings: Settings", "# MCP servers", "settings: "];
    results.iter().zip(expected).for_each(|(result, part)| assert_says(result, &[part]));
}

#[test]
fn the_docs_tool_holds_every_page() {
    let folder = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/docs")).unwrap();
    let files = folder.map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let is_held = |name: &str| PAGES.iter().any(|(page, _)| format!("{page}.md") == name);
    let missing: Vec<_> = files.filter(|name| name.ends_with(".md") && !is_held(name)).collect();
    assert!(missing.is_empty(), "add {missing:?} to PAGES in src/tools/reference/manual.rs");
}
