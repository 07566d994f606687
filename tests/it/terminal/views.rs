//! A snapshot of each view, and what must hold in all of them.

use planwright::{
    config::Settings,
    plan::{self, Evidence, Finding, FindingLevel, PlanStatus, TaskStatus},
    protocol::*,
    tui::{self, Depth, Palette},
};

use super::{emulator::*, fed::*};

pub const ANSWER: &str = "\
## Where the time goes

Each call to `convert` fetches a **fresh** rate; see [the API](https://example.com/api).

1. Cache the rates
   - for an hour
2. Measure again

```python
def rate(pair):
    return cache.get(pair)  # 1 hour
```

| Case | Before | 备注 |
|---|--:|---|
| cold | 120 ms | 首次启动 |
| warm | 4 ms | 命中 |

> Rates change at midnight.
";

fn chatting(mut fed: Fed) -> Fed {
    fed.set(|state| (state.title, state.context_used, state.cost) = ("Slow conversion".into(), 12_000, Some(0.04)));
    fed.user("why is conversion slow?");
    fed.event(EventKind::ReplyStarted);
    fed.event(EventKind::ReasoningDelta { text: "Look at the rates first.".into() });
    fed.finish_reply("");
    let mut edit = tool_result("c", ToolStatus::Ok, "edit rates.py", "+1 -1", "Edited.");
    edit.display.diff = Some(file_diff());
    let read = tool_result("a", ToolStatus::Ok, "read rates.py", "41 lines", "import requests");
    for result in [read, tool_result("b", ToolStatus::Refused, "pip install x", "refused: Plan mode", "No."), edit] {
        fed.event(tool_started(&result.call_id.0, &result.display.title));
        fed.event(EventKind::ToolFinished { result });
    }
    fed.reply(ANSWER);
    fed
}

pub fn run_of(task: TaskId, check_output: &str) -> TaskRun {
    let (usage, files, drift) = (Usage::default(), vec!["cache.py".into()], Vec::new());
    let (cost, check_output) = (Some(0.02), check_output.into());
    TaskRun {
        task,
        attempts: 1,
        elapsed_ms: 4_200,
        usage,
        cost,
        baseline: Some(false),
        check_output,
        files,
        drift,
        removed: None,
    }
}

/// Task 1 is proved, and the other two run side by side.
pub fn running(columns: u16, rows: u16) -> (Fed, PlanView) {
    let (mut fed, mut view) = Fed::reviewing(columns, rows);
    fed.set(|state| {
        (state.mode, state.permissions, state.activity) = (AppMode::Chat, Permissions::Build, Activity::Run)
    });
    (view.plan.status, view.plan.approved_at) = (PlanStatus::InProgress, Some(moment()));
    fed.plan(&view);
    let steps = [
        (0, TaskStatus::InProgress),
        (0, TaskStatus::Completed),
        (1, TaskStatus::InProgress),
        (2, TaskStatus::InProgress),
    ];
    for (index, status) in steps {
        let task = &mut view.plan.tasks[index];
        let run = (status == TaskStatus::Completed).then(|| run_of(task.id, "OK"));
        (task.status, task.evidence) = (status, run.as_ref().map(|_| Evidence::Proved));
        view.runs.extend(run.clone());
        fed.event_of(Some(task.id), EventKind::TaskChanged { state: Box::new(task.clone()), run });
    }
    let (second, third) = (Some(view.plan.tasks[1].id), Some(view.plan.tasks[2].id));
    let command = "python3 -m unittest tests.test_rates".into();
    fed.event_of(second, EventKind::CheckStarted { command, phase: CheckPhase::Task });
    fed.event_of(third, EventKind::TextDelta { text: "Writing the README section.".into() });
    fed.event_of(second, EventKind::CheckOutput { text: "\x1b[32mtest_hit ... ok\x1b[0m\n10%\r90%".into() });
    (fed, view)
}

/// Then task 2 failed.
pub fn stopped(columns: u16, rows: u16) -> (Fed, PlanView) {
    let (mut fed, mut view) = running(columns, rows);
    (view.plan.tasks[1].status, view.plan.tasks[2].status) =
        (TaskStatus::Failed, TaskStatus::Blocked("needs a decision".into()));
    view.runs.push(TaskRun { attempts: 3, ..run_of(view.plan.tasks[1].id, "AssertionError: 2 calls") });
    view.plan.status = PlanStatus::Approved;
    fed.plan(&view);
    let summary = "1 of 3 tasks done; task 2 failed.".into();
    fed.event(EventKind::RunFinished { outcome: Outcome::Failed, summary, changed_files: 1, can_commit: true });
    fed.set(|state| state.activity = Activity::Idle);
    fed.event(EventKind::Finished { outcome: Outcome::Failed, answer: String::new() });
    (fed, view)
}

#[test]
fn welcome_help_palette_and_settings() {
    let mut fed = Fed::new(80, 24);
    fed.snapshot("welcome");
    fed.press(&["\x1bOP"]).snapshot("help");
    fed.press(&[ESC, &ctrl('k')]).lacks("/approve").snapshot("palette");
    fed.press(&["settings", ENTER]).snapshot("settings");
    fed.press(&[ESC, "/se"]).snapshot("completion");
}

#[test]
fn a_conversation() {
    chatting(Fed::new(80, 44)).snapshot("conversation");
}

#[test]
fn a_plan_under_review() {
    Fed::reviewing(80, 24).0.snapshot("plan_narrow");
    let (mut fed, mut view) = Fed::reviewing(140, 30);
    let message = "Task 3 has no check.".into();
    (view.stale, view.findings) =
        (vec!["rates.py".into()], vec![Finding { level: FindingLevel::Warning, task: Some(3), message }]);
    fed.plan(&view);
    fed.press(&[TAB, "e", "c", "use a dict", ENTER]).snapshot("plan_wide");
    fed.press(&["g"]).snapshot("graph");
}

#[test]
fn the_approval_menu() {
    let (mut fed, _) = Fed::reviewing(80, 24);
    fed.press(&[TAB]).insist("a", |fed| fed.screen().contains("How should it run?"));
    fed.snapshot("approval_menu");
}

#[test]
fn what_a_revision_changed() {
    let (mut fed, old) = Fed::reviewing(80, 24);
    let mut new = old.clone();
    let text =
        RATES.replace("with an injected clock", "with a fake clock").replace("Describe it", "Announce the change");
    new.plan.revise(plan::parse(&text).unwrap(), moment()).unwrap();
    fed.plan(&new);
    fed.press(&[TAB, "d"]).answer(Answer::RevisionDiff(plan::diff(&old.plan, &new.plan)));
    fed.snapshot("revision_diff");
}

#[test]
fn a_run_and_its_tasks() {
    running(80, 24).0.snapshot("progress_narrow");
    let (mut fed, _) = running(140, 24);
    fed.lacks("Writing the README").snapshot("progress_wide");
    fed.press(&[TAB, ENTER]).shows("Writing the README section.").snapshot("task");
    fed.press(&[LEFT]).shows("Task 2: Use it for rates").shows("test_hit ... ok");
}

#[test]
fn a_stopped_run_its_changes_and_an_undo() {
    let (mut fed, _) = stopped(80, 24);
    fed.snapshot("stopped");
    let tasks = vec![TaskChanges { order: 1, title: "Add a TTL cache".into(), files: vec![file_diff()] }];
    fed.press(&[&ctrl('t')]).answer(Answer::Changes { combined: vec![file_diff()], tasks });
    fed.snapshot("changes");
    fed.press(&[RIGHT]).shows("Task 1: Add a TTL cache").press(&["C"]).snapshot("commit");
    assert_eq!(
        fed.press(&["2"]).commands().pop(),
        Some(Command::CommitPlan { plan: PlanRef::Current, per_task: true })
    );

    let scope = Scope::Plan { plan: PlanRef::Current, task: Some(1) };
    assert_eq!(fed.press(&["/undo 1", ENTER]).commands(), [Command::Undo { scope: scope.clone(), preview: true }]);
    let report = UndoReport { files: vec![file_diff()], dependents: vec!["2. Use it".into()], ..Default::default() };
    fed.event(EventKind::Undone { report, preview: true });
    fed.snapshot("undo_preview");
    assert_eq!(fed.press(&[ENTER]).commands(), [Command::Undo { scope, preview: false }]);
}

#[test]
fn sessions_plans_and_models() {
    let mut fed = Fed::new(80, 24);
    let (id, title, workspace) = (SessionId::random(), "Fix the login".into(), "/project".into());
    let session = SessionSummary { id, title, workspace, mode: AppMode::Chat, messages: 12, updated_at: moment() };
    fed.press(&["/sessions", ENTER]).answer(Answer::Sessions(vec![session]));
    fed.snapshot("sessions");
    assert_eq!(fed.press(&["l"]).commands().pop(), Some(Command::Query(Query::Sessions { search: "l".into() })));
    assert!(fed.press(&[&ctrl('d'), "n"]).commands().iter().all(|command| matches!(command, Command::Query(_))));
    assert_eq!(fed.press(&[&ctrl('d'), "y"]).commands()[0], Command::DeleteSession(id));
    assert_eq!(
        fed.press(&[&ctrl('r'), " page", ENTER]).commands()[0],
        Command::RenameSession(id, "Fix the login page".into())
    );
    assert_eq!(fed.press(&[ENTER]).commands(), [Command::OpenSession(Start::Resume(id.to_string()))]);

    let (id, name, title, status) = (PlanId::random(), "cache".into(), "Cache the rates".into(), PlanStatus::Approved);
    let plan = PlanSummary { id, name, title, status, revision: 2, tasks: 3, done: 1, failed: 1, updated_at: moment() };
    fed.press(&["/plans", ENTER]).answer(Answer::Plans(vec![plan]));
    fed.snapshot("plans");

    let model = |id: &str| ModelSummary {
        provider: "acme".into(),
        id: id.into(),
        context_window: Some(200_000),
        price: Some((3.0, 15.0)),
    };
    fed.press(&[ESC, "/model", ENTER]).answer(Answer::Models(vec![model("large-2"), model("small-1")]));
    fed.snapshot("models");
    let choice = ModelChoice { provider: Some("acme".into()), model: "small-1".into() };
    assert_eq!(fed.press(&["sml", ENTER]).commands().pop(), Some(Command::SetModel(choice)));
}

#[test]
fn the_word_plan_is_in_capitals_only_in_plan_mode() {
    let (mut fed, _) = Fed::reviewing(120, 200);
    assert_eq!(fed.screen().matches("PLAN").count(), 1);
    fed.set(|state| (state.mode, state.sandboxed) = (AppMode::Chat, false));
    fed.lacks("PLAN").shows("no sandbox").shows("qwen3-coder").press(&["/help", ENTER]).shows("/quit").lacks("PLAN");
}

#[test]
fn with_ascii_only_every_view_is_ascii() {
    let settings = || toml::from_str::<Settings>("ui.ascii = true").unwrap();
    let mut fed = Fed::with(80, 24, settings(), COLOUR);
    assert!(fed.screen().is_ascii());
    fed.plan(&view_of(RATES));
    fed.reply("- a\n\n> b\n\n---\n");
    for keys in [TAB, "e", "g", "g", "?", ESC, ESC, "/settings\r", ESC, "/sessions\r"] {
        let screen = fed.press(&[keys]).screen();
        assert!(screen.is_ascii(), "{screen}");
    }
}

#[test]
fn a_terminal_gets_only_the_colours_that_it_has() {
    let frame = |depth| chatting(Fed::with(80, 44, Settings::default(), Palette { depth, ..COLOUR })).frame();
    let colours = regex::Regex::new(r"[\[;](3|4|9|10)[0-8][;m]").unwrap();
    let styles = |frame: &str| {
        regex::Regex::new(r"\x1b\[[0-9;]*m").unwrap().find_iter(frame).map(|code| code.as_str()).collect::<String>()
    };
    assert!(styles(&frame(Depth::Full)).contains("38;5;"));
    assert!(colours.is_match(&styles(&frame(Depth::Sixteen))) && !frame(Depth::Sixteen).contains("8;5;"));
    assert!(!colours.is_match(&styles(&frame(Depth::None))));
}

#[test]
fn no_view_fails_at_any_size() {
    let (mut fed, _) = running(80, 24);
    fed.reply(ANSWER);
    for keys in [
        "",
        "漢字 text",
        &ctrl('c'),
        "/s",
        &ctrl('c'),
        TAB,
        "g",
        "?",
        ESC,
        ENTER,
        ESC,
        ESC,
        "/settings\r",
        ESC,
        "/model\r",
    ] {
        fed.press(&[keys]);
        for columns in [1, 2, 3, 5, 8, 20, 110] {
            for rows in [1, 2, 3, 5, 10, 11] {
                fed.app.frame(ratatui::layout::Rect::new(0, 0, columns, rows));
            }
        }
    }
    fed.press(&[ESC]).shows("Cache the exchange rates");
}

#[test]
fn the_manual_of_keys_is_what_the_table_says() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/keys.md");
    if std::env::var("INSTA_UPDATE").is_ok_and(|update| update == "always") {
        std::fs::write(path, tui::manual()).unwrap();
    }
    assert!(std::fs::read_to_string(path).unwrap() == tui::manual(), "run this test with INSTA_UPDATE=always");
}
