//! Plans through the real binary: import, export, and revision by a model.

use super::*;
use crate::support::{Model, Project, call, say};

/// Runs a turn in Plan mode, in the last session if there is one.
fn plan_turn(project: &Project, prompt: &str) {
    let has_session = project.home.exists();
    project.run(&[&["--continue"][..usize::from(has_session)], &["--plan-mode", prompt]].concat()).expect(0);
}

/// The workspace's plan, of which there must be exactly one.
fn only_plan(project: &Project) -> Value {
    let plans = project.run(&["plan", "list", "--json"]).expect(0).json();
    assert_eq!(plans.as_array().unwrap().len(), 1, "{plans}");
    project.plan(plans[0]["id"].as_str().unwrap())
}

#[test]
fn a_plan_survives_export_and_import_as_markdown_and_as_json() {
    let project = Project::new();
    let id = project.import(&format!(
        "\u{feff}{}",
        RATES.replace("### 1.", "### 1. [x]").replace("### 3.", "### 3. [skipped]").replace('\n', "\r\n")
    ));
    assert_eq!(project.tasks(&id, "status"), ["Completed", "Pending", "Skipped"]);
    let export = |id: &str| project.run(&["plan", "export", id]).expect(0).prints("t1 --> t2").stdout;
    let stored = |id: &str| task_fields(&serde_json::from_value::<PlanDocument>(project.plan(id)).unwrap().tasks);
    for text in [export(&id), project.plan(&id).to_string()] {
        let again = project.import(&text);
        assert_eq!((export(&again), stored(&again)), (export(&id), stored(&id)));
    }
}

#[test]
fn a_faulty_plan_is_saved_but_a_file_that_is_no_text_is_not() {
    let project = Project::new();
    project.write("photo.png", b"\x89PNG\r\n").write("huge.md", "x".repeat(plan::MAX_BYTES + 1));
    for (file, reason) in [("photo.png", "not UTF-8 text"), ("huge.md", "limit of 8 MiB")] {
        assert_ne!(project.run(&["plan", "import", file]).says(reason).code, Some(0));
    }
    let id = project.import("1. Add it\n   Depends on: 2\n2. Use it\n");
    assert_eq!(only_plan(&project)["id"], id);
    assert_ne!(project.run(&["plan", "run", &id]).says("dependency cycle").code, Some(0));
}

#[test]
fn an_answer_with_a_list_leaves_the_pending_plan_unchanged() {
    let model = Model::scripted([
        say(&format!("<plan>\n{RATES}</plan>")),
        say("To see it work:\n\n1. Start the server\n2. Convert twice"),
    ]);
    let project = Project::with(&model);
    plan_turn(&project, "cache the rates");
    let before = only_plan(&project);
    plan_turn(&project, "how would I try it?");
    assert_eq!(only_plan(&project), before);
}

#[test]
fn replies_and_update_plan_revise_one_plan_whose_tasks_keep_their_ids() {
    let model = Model::scripted([
        say("1. ✅ Add a TTL cache\n2. Use it for rates"),
        say(RATES),
        call("update_plan", json!({ "old": "Timeout: 20m", "new": "Timeout: 1m" })),
        say("Shortened."),
    ]);
    let project = Project::with(&model);
    plan_turn(&project, "cache the rates");
    let first = only_plan(&project);
    assert_eq!(first["tasks"][0]["status"], "Pending", "a model's tick finishes nothing");
    plan_turn(&project, "add checks");
    plan_turn(&project, "a minute is enough");
    let last = only_plan(&project);
    assert_eq!((&last["revision"], &last["tasks"][1]["timeout"]), (&json!(3), &json!(60)));
    assert_eq!([0, 1].map(|task| &last["tasks"][task]["id"]), [0, 1].map(|task| &first["tasks"][task]["id"]));
}
