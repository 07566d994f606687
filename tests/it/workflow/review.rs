//! Reviewing a plan: drafts, revisions, the mirror, lint, staleness and history.

use std::fs;

use planwright::{
    plan::{PlanEdit, PlanStatus},
    protocol::{AppMode, Command, EventKind, Outcome, PlanRef, Reply as Answer, RunOptions, TaskComment},
};
use serde_json::json;

use super::{plan, tagged, two_files, worker, writes_both};
use crate::support::{Engine, Hold, Model, Project, Ran, call, say, write};

fn saved_id(ran: &Ran) -> String {
    ran.stdout.lines().last().unwrap().strip_prefix("Plan saved with ID: ").unwrap().into()
}

fn planning(project: &Project) -> Engine {
    let mut engine = Engine::start(project);
    assert_eq!(engine.send(Command::SetMode(AppMode::Plan)).submit("greet the world").finished(), Outcome::Done);
    engine
}

fn approve(revision: u32) -> Command {
    Command::RunPlan { plan: PlanRef::Current, revision: Some(revision), options: RunOptions::default() }
}

#[test]
fn the_plan_streams_in_as_a_draft_before_the_reply_ends() {
    let (hold, text) = (Hold::default(), two_files());
    let (first, second) = text.split_at(text.find("### 2").unwrap());
    let model = Model::scripted([say(&format!("<plan>\n{first}")).hold(&hold).say(&format!("{second}</plan>"))]);
    let project = Project::with(&model);
    let mut engine = Engine::start(&project);
    engine.send(Command::SetMode(AppMode::Plan)).submit("greet");
    let draft = engine.wait_for(|event| {
        if let EventKind::PlanDraft { plan } = event { plan.clone().filter(|plan| plan.tasks.len() == 1) } else { None }
    });
    assert_eq!(draft.status, PlanStatus::Draft);
    hold.release();
    engine.finished();
    assert_eq!((engine.plan().plan.status, engine.plan().plan.tasks.len()), (PlanStatus::PendingApproval, 2));
}

#[test]
fn a_reply_that_is_cut_off_or_has_no_tasks_is_a_draft_that_cannot_run() {
    let model = Model::scripted([
        say(&format!("<plan>\n{}### 3. Wri", two_files())).cut_off(),
        say("Which greeting do you mean?"),
    ]);
    let project = Project::with(&model);
    for code in [1, 0] {
        let id = saved_id(&project.run(&["--plan-mode", "greet"]).expect(code));
        assert_eq!(project.plan(&id)["status"], "Draft");
        project.run(&["plan", "run", &id]).expect(1);
    }
}

#[test]
fn an_answer_with_a_list_leaves_the_pending_plan_alone() {
    let model = Model::scripted([tagged(&two_files()), say("For two reasons:\n\n1. Add speed\n2. Make it clear\n")]);
    let project = Project::with(&model);
    let id = saved_id(&project.run(&["--plan-mode", "greet"]).expect(0));
    let before = project.plan(&id);
    assert!(
        project.run(&["--continue", "--plan-mode", "why two files?"]).expect(0).stdout.starts_with("For two reasons")
    );
    assert_eq!(project.run(&["plan", "list", "--json"]).json(), json!([before]));
}

#[test]
fn a_revision_of_one_task_in_twenty_shows_that_task_and_can_be_taken_back() {
    let tasks: Vec<String> =
        (1..=20).map(|number| format!("Write part {number} ;; Check: `test -f part{number}`")).collect();
    let model = Model::scripted([
        tagged(&plan(&tasks.iter().map(String::as_str).collect::<Vec<_>>())),
        call("update_plan", json!({ "old": "test -f part7`", "new": "test -s part7`" })),
        say("Changed."),
    ]);
    let project = Project::with(&model);
    let id = saved_id(&project.run(&["--plan-mode", "write parts"]).expect(0));
    let ids = project.tasks(&id, "id");
    project
        .run(&["plan", "revise", &id, "--comment", "7:it must not be empty"])
        .expect(0)
        .prints(&format!("Plan saved with ID: {id}"));
    assert!(model.requests()[1].latest().contains("Task 7 (Write part 7): it must not be empty"));

    let diff = project.run(&["plan", "compare", &id, "--json"]).json();
    assert_eq!((diff["tasks"].as_array().unwrap().len(), &diff["tasks"][0]["order"]), (1, &json!(7)));
    project.run(&["plan", "restore", &id, "--revision", "1"]).expect(0).prints("revision 3");
    project.run(&["plan", "compare", &id, "--from", "1"]).prints("No change.");
    assert_eq!(project.tasks(&id, "id"), ids);
}

#[test]
fn lint_errors_go_back_to_the_model_once_and_block_a_run() {
    let cycle = plan(&["One ;; Depends on: 2", "Two ;; Depends on: 1"]);
    let model = Model::answering(move |_| tagged(&cycle));
    let project = Project::with(&model);
    let id = saved_id(&project.run(&["--plan-mode", "go"]).expect(0).says("error:"));
    assert!(model.last_request().latest().contains("The plan cannot run"));
    project.run(&["plan", "run", &id]).expect(1).says("cannot run");
    assert_eq!(model.requests().len(), 2);
}

#[test]
fn two_plans_with_one_title_get_two_files_and_take_over_none() {
    let model = Model::answering(|_| tagged(&two_files()));
    let project = Project::with(&model);
    project.configure("plans_dir = 'docs/plans'");
    let first = saved_id(&project.run(&["--plan-mode", "greet"]).expect(0));
    let name = project.plan(&first)["name"].as_str().unwrap().to_owned();
    project.write(&format!("docs/plans/{name}-2.md"), "mine");
    let second = saved_id(&project.run(&["--plan-mode", "greet"]).expect(0));
    assert_eq!(project.plan(&second)["name"], format!("{name}-3"));
    assert_eq!(project.read(&format!("docs/plans/{name}-2.md")), "mine");
    assert_eq!(project.read(&format!("docs/plans/{name}-3.md")), project.read(&format!("docs/plans/{name}.md")));
}

#[test]
fn an_edit_of_the_mirror_is_what_runs() {
    let model =
        Model::scripted([tagged(&plan(&["Write a ;; Check: `test -f a.txt`"])), write("z.txt", ""), say("Done.")]);
    let project = Project::with(&model);
    let mut engine = planning(&project);
    let mirror = engine.plan().mirror.clone().unwrap();
    fs::write(&mirror, fs::read_to_string(&mirror).unwrap().replace("a.txt", "z.txt").replace('\n', "\r\n")).unwrap();
    assert_eq!(engine.send(approve(1)).finished(), Outcome::Done);
    assert_eq!((engine.plan().plan.revision, engine.state().mode), (2, AppMode::Chat));
}

#[test]
fn a_tool_calls_edit_of_the_mirror_needs_another_look() {
    let mut project = Project::new();
    project.configure("plans_dir = 'plans'");
    let id = project.import(&two_files());
    let mirror = format!("plans/{}.md", project.plan(&id)["name"].as_str().unwrap());
    let model = Model::scripted([write(&mirror, &plan(&["Other ;; Check: `touch unseen`"])), say("Done.")]);
    project.use_model(&model);
    project.run(&["--permissions", "build", "tidy up"]).expect(0);
    project.run(&["plan", "run", &id]).expect(3).says("review revision 2");
    assert!(!project.has("unseen"));
}

#[test]
fn an_approval_names_one_revision() {
    let model = Model::scripted([tagged(&two_files())]);
    let project = Project::with(&model);
    let mut engine = planning(&project);
    let first = engine.plan().plan.tasks[0].id;
    assert_eq!(
        engine.send(Command::EditPlan(PlanEdit::SetCheck(first, Some("touch ran".into())))).next_plan().plan.revision,
        2
    );
    assert_eq!(engine.send(approve(1)).finished(), Outcome::NeedsPerson);
    assert_eq!(
        (engine.plan().plan.status, engine.state().mode, project.has("ran")),
        (PlanStatus::PendingApproval, AppMode::Plan, false)
    );
}

#[test]
fn a_change_to_a_file_that_the_plan_read_or_names_makes_it_stale() {
    let mut replies = vec![
        call("read_file", json!({ "path": "notes.md" })).call("bash", json!({ "command": "cat ./more.md|wc" })),
        tagged(&two_files()),
    ]
    .into_iter();
    let model = Model::answering(move |_| replies.next().unwrap());
    let mut project = Project::with(&model);
    project.write("more.md", "old").write("notes.md", "old").write("other.md", "old");
    let id = saved_id(&project.run(&["--plan-mode", "greet"]).expect(0));
    project.write("more.md", "new").write("notes.md", "new").write("other.md", "new").write("b.txt", "mine");

    let model = writes_both();
    project.use_model(&model);
    project.run(&["plan", "show", &id]).prints("stale: b.txt");
    project.run(&["plan", "run", &id]).expect(3).says("stale: b.txt, more.md, notes.md changed");
    assert!(model.requests().is_empty());
    project.run(&["plan", "run", &id, "--allow-stale"]).expect(0);
}

#[test]
fn comments_and_a_breakdown_revise_the_plan_and_cancel_returns_to_chat() {
    let three = plan(&["Write a", "Draft b", "Finish b"]);
    let model = Model::scripted([tagged(&two_files()), tagged(&two_files().replace("beta", "gamma")), tagged(&three)]);
    let project = Project::with(&model);
    let mut engine = planning(&project);
    let (id, task) = (engine.plan().plan.id, engine.plan().plan.tasks[1].id);
    engine
        .send(Command::RevisePlan {
            feedback: "Nearly.".into(),
            comments: vec![TaskComment { task, text: "use gamma".into() }],
        })
        .finished();
    assert!(model.last_request().latest().contains("Nearly.\n- Task 2 (Write b): use gamma"));
    engine.send(Command::BreakDown(task)).finished();
    let plan = engine.plan().plan.clone();
    assert_eq!((plan.id, plan.revision, plan.tasks.len(), plan.status), (id, 3, 3, PlanStatus::PendingApproval));

    engine.send(Command::CancelPlan);
    engine.wait_for(|event| matches!(event, EventKind::State { state } if state.mode == AppMode::Chat).then_some(()));
    assert_eq!(engine.plan().plan.status, PlanStatus::Cancelled);
}

#[test]
fn the_planner_asks_a_questionnaire_or_with_nobody_there_assumes() {
    let questions = json!({ "questions": [{ "question": "Which store?", "choices": ["Redis", "memory"] }, { "question": "How long?" }] });
    let model = Model::answering(move |request| {
        if request.tool_results().is_empty() { call("ask_user", questions.clone()) } else { tagged(&two_files()) }
    });
    let project = Project::with(&model);
    let mut engine = Engine::start(&project);
    let (id, _) = engine.send(Command::SetMode(AppMode::Plan)).submit("cache").question();
    let replies = vec![Answer::pick(1), Answer { picked: vec![], text: Some("an hour".into()) }];
    engine.send(Command::Answer { id, replies: Some(replies) }).finished();
    assert_eq!(model.last_request().tool_results()[0].trim(), "Q: Which store?\nA: memory\nQ: How long?\nA: an hour");

    project.run(&["--plan-mode", "cache"]).expect(0);
    assert!(
        !model.last_request().tools().contains(&"ask_user".into())
            && model.last_request().latest().contains("assumption")
    );
}

#[test]
fn the_planner_hears_how_related_plans_went_and_gets_its_template() {
    let model = worker(|task| if task == 1 { write("a.txt", "alpha") } else { say("Done.") });
    let project = Project::with(&model);
    project.run(&["plan", "run", &project.import(&two_files())]).expect(1);
    project.write(".planwright/templates/hello.md", "# Hello\n\nAlways wave first.\n");
    project.run(&["--template", "hello", "greet everyone again"]).expect(0);
    let sent = model.last_request().latest();
    for expected in
        ["failed its check `grep -q beta b.txt`", "Checks that worked: `grep -q alpha a.txt`", "Always wave first."]
    {
        assert!(sent.contains(expected), "{sent}");
    }
    project.run(&["--plan-mode", "migrate databases"]).expect(0);
    assert!(!model.last_request().latest().contains("related plans"));
    project.run(&["plan", "list", "--search", "BETA"]).prints("1/2, 1 failed");
    project.run(&["--template", "nope", "x"]).expect(2).says("hello");
}

#[test]
fn a_plan_belongs_to_its_workspace() {
    let project = Project::new();
    let id = project.import(&two_files());
    let elsewhere =
        |arguments: &[&str]| Ran::from(project.command(arguments).current_dir(&project.user).output().unwrap());
    elsewhere(&["plan", "run", &id]).expect(2).says("belongs to");
    elsewhere(&["plan", "undo", &id]).expect(2).says("belongs to");
    elsewhere(&["plan", "show", &id[..6]]).expect(0);
    assert_eq!(elsewhere(&["plan", "list", "--json"]).json(), json!([]));
}

#[test]
fn a_deleted_mirror_is_not_taken_over_by_another_workspaces_plan() {
    let mut project = Project::new();
    let id = project.import(&two_files());
    let name = project.plan(&id)["name"].clone();
    fs::remove_file(project.home.join(format!("plans/{}.md", name.as_str().unwrap()))).unwrap();
    project.root = project.user.clone();
    assert_ne!(project.plan(&project.import(&two_files()))["name"], name);
}

#[test]
fn what_is_shown_is_the_edited_mirror_and_plan_mode_runs_nothing() {
    let project = Project::new();
    let id = project.import(&two_files());
    let mirror = project.home.join(format!("plans/{}.md", project.plan(&id)["name"].as_str().unwrap()));
    fs::write(mirror, two_files().replace("Write b", "Write bee")).unwrap();
    assert_eq!(project.tasks(&id, "title"), ["Write a", "Write bee"]);
    project.run(&["--plan-mode", "plan", "run", &id]).expect(2).says("leave out --plan-mode");
}

#[test]
fn search_and_titles_ignore_case_in_any_script() {
    let project = Project::new();
    let id = project.import("# Größere ÜBERSICHT für alle Konten\n\n## Tasks\n\n### 1. Добавить ОТЧЁТ\n");
    for text in ["übersicht", "Отчёт"] {
        assert_eq!(project.run(&["plan", "list", "--search", text, "--json"]).json()[0]["id"], id.as_str());
    }
    assert_eq!(project.plan("größere übersicht FÜR alle konten")["id"], id.as_str());
    project.run(&["plan", "diff", &id, "--task", "2"]).expect(2).says("no task 2");
}

#[test]
fn update_plan_with_no_tasks_leaves_the_plan_as_it_is() {
    let prose = call("update_plan", json!({ "text": "The answer is that task 1 is fine." }));
    let model = Model::scripted([tagged(&two_files()), prose, say("It is fine.")]);
    let project = Project::with(&model);
    project.run(&["--plan-mode", "greet"]).expect(0);
    project.run(&["--continue", "is task 1 fine?"]).expect(0);
    assert!(model.last_request().tool_results()[0].contains("the plan is unchanged"));
    assert_eq!(project.tasks("greet the world", "title"), ["Write a", "Write b"]);
}
