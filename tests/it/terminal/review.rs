//! The keys that decide on a plan, and the commands that they send.

use std::sync::Arc;

use planwright::{
    plan::{self, PlanEdit},
    protocol::*,
    tui::{Edit, Request},
};

use super::{emulator::*, fed::*, views::stopped};

fn run(revision: u32, options: RunOptions) -> Command {
    Command::RunPlan { plan: PlanRef::Current, revision: Some(revision), options }
}

#[test]
fn ctrl_a_runs_the_revision_on_the_screen_once_it_can_have_been_seen() {
    let (mut fed, mut view) = Fed::reviewing(80, 24);
    assert_eq!(fed.insist_on_command(&ctrl('a')), run(1, RunOptions::default()));

    view.plan.revise(plan::parse(&RATES.replace("an hour", "a day")).unwrap(), moment()).unwrap();
    let appeared = std::time::Instant::now();
    fed.plan(&view);
    assert_eq!(fed.insist_on_command(&ctrl('a')), run(2, RunOptions::default()));
    assert!(appeared.elapsed().as_millis() >= 250, "a key that was on its way approved the plan");
}

#[test]
fn ctrl_a_goes_to_the_start_of_a_message() {
    let (mut fed, _) = Fed::reviewing(80, 24);
    fed.insist_on_command(&ctrl('a'));
    assert_eq!(fed.press(&["two?", &ctrl('a'), "why ", ENTER]).commands(), [Command::Submit("why two?".into())]);
}

#[test]
fn a_plan_that_is_still_streaming_cannot_be_approved() {
    let (mut fed, view) = Fed::reviewing(80, 24);
    fed.insist_on_command(&ctrl('a'));
    let draft = plan::PlanDocument { status: plan::PlanStatus::Draft, ..view.plan };
    fed.event(EventKind::PlanDraft { plan: Some(Arc::new(draft)) });
    assert_eq!(fed.shows("Draft").press(&[&ctrl('a'), "/approve", ENTER]).commands(), []);
    fed.event(EventKind::PlanDraft { plan: None });
    fed.shows("Pending approval");
}

#[test]
fn shift_tab_waits_for_a_decision_and_ctrl_p_does_not() {
    let (mut fed, _) = Fed::reviewing(80, 24);
    assert_eq!(fed.press(&[SHIFT_TAB]).shows("Decide first: Ctrl+A").commands(), []);
    assert_eq!(fed.press(&["/help", ENTER, &ctrl('p')]).commands(), [Command::SetMode(AppMode::Chat)]);

    let modes = [AppMode::Plan, AppMode::Chat].map(Command::SetMode);
    assert_eq!(Fed::new(80, 24).press(&[SHIFT_TAB, SHIFT_TAB]).commands(), modes);
    assert_eq!(Fed::new(80, 24).press(&["/plan on\r", "/plan off\r"]).commands(), modes);
}

#[test]
fn esc_closes_then_interrupts_then_asks_before_it_cancels() {
    let (mut fed, _) = Fed::reviewing(80, 24);
    fed.set(|state| state.activity = Activity::Turn);
    assert_eq!(fed.press(&["/help", ENTER, ESC]).commands(), []);
    assert_eq!(fed.press(&[ESC]).commands(), [Command::Interrupt]);
    fed.set(|state| state.activity = Activity::Idle);
    assert_eq!(fed.press(&[ESC]).shows("Cancel this plan?").press(&[ESC]).commands(), []);
    assert_eq!(fed.press(&[ESC, ENTER]).commands(), [Command::CancelPlan]);
}

#[test]
fn comments_are_sent_together_in_the_order_of_their_tasks() {
    let (mut fed, view) = Fed::reviewing(80, 24);
    assert_eq!(fed.press(&[TAB, DOWN, "c", "no network", ENTER, UP, "c", "use a dict", ENTER]).commands(), []);
    fed.insist(&ctrl('a'), |fed| fed.screen().contains("has not seen your 2 comments"));
    assert_eq!(fed.press(&[ESC]).commands(), []);
    let comment = |index: usize, text: &str| TaskComment { task: view.plan.tasks[index].id, text: text.into() };
    let comments = vec![comment(0, "use a dict"), comment(1, "no network")];
    assert_eq!(
        fed.press(&[&ctrl('r'), "smaller", ENTER]).commands(),
        [Command::RevisePlan { feedback: "smaller".into(), comments }]
    );
}

#[test]
fn tasks_are_edited_from_the_pane_or_by_number() {
    let (mut fed, view) = Fed::reviewing(80, 24);
    let id = view.plan.tasks[1].id;
    let expected = [
        Command::SkipTask(id),
        Command::EditPlan(PlanEdit::Move(id, 1)),
        Command::BreakDown(id),
        Command::EditPlan(PlanEdit::SetCheck(id, Some("make test".into()))),
        Command::EditPlan(PlanEdit::Remove(id)),
    ];
    assert_eq!(
        fed.press(&[TAB, DOWN, "s", "K", "b", "t", &ctrl('u'), "make test", ENTER, "x", TAB]).commands(),
        expected
    );
    fed.press(&["/skip 2\r", "/earlier 2\r", "/split 2\r", "/check 2 make test\r", "/remove 2\r"]);
    assert_eq!(fed.commands(), expected);
    assert_eq!(fed.press(&["/remove 9\r"]).shows("no task 9").press(&["/remove two\r"]).commands(), []);
}

#[test]
fn ctrl_g_edits_the_plan_or_else_the_message() {
    let (mut fed, view) = Fed::reviewing(80, 24);
    assert_eq!(fed.press(&[&ctrl('g')]).app.take_requests(), [Request::Edit(Edit::Plan, view.plan.markdown)]);
    assert_eq!(
        Fed::new(80, 24).press(&["hi", &ctrl('g')]).app.take_requests(),
        [Request::Edit(Edit::Message, "hi".into())]
    );
}

#[test]
fn an_edit_that_the_engine_refuses_is_not_lost() {
    let (mut fed, view) = Fed::reviewing(80, 24);
    fed.app.edited(Edit::Plan, RATES, Ok("an hour's work".into()));
    assert_eq!(fed.commands(), [Command::ReplacePlan("an hour's work".into())]);
    fed.event(EventKind::Error { message: "the disk is full".into(), outcome: Outcome::Failed, limit: None });
    fed.shows("Ctrl+G opens your edited text again");
    assert_eq!(fed.press(&[&ctrl('g')]).app.take_requests(), [Request::Edit(Edit::Plan, "an hour's work".into())]);

    fed.app.edited(Edit::Plan, "an hour's work", Ok("taken".into()));
    fed.commands();
    fed.plan(&view);
    assert_eq!(fed.press(&[&ctrl('g')]).app.take_requests(), [Request::Edit(Edit::Plan, view.plan.markdown)]);
}

#[test]
fn above_the_conversation_a_plan_shows_its_descriptions_if_there_is_room() {
    Fed::reviewing(100, 34).0.shows("A small class with an injected clock.").shows("Here is the plan.");
}

#[test]
fn the_approval_menu_sends_its_choices_and_closes_if_the_plan_changes() {
    let (mut fed, mut view) = Fed::reviewing(80, 24);
    fed.press(&[TAB]).insist("a", |fed| fed.screen().contains("How should it run?"));
    fed.press(&[
        RIGHT, DOWN, RIGHT, DOWN, RIGHT, DOWN, RIGHT, DOWN, DOWN, RIGHT, "big", ENTER, DOWN, RIGHT, "be brief", ENTER,
    ]);
    let options = RunOptions {
        permissions: Some(Permissions::Ask),
        fresh_context: true,
        step: true,
        rehearse: true,
        model: Some(ModelChoice { provider: None, model: "big".into() }),
        instructions: Some("be brief".into()),
        ..RunOptions::default()
    };
    assert_eq!(fed.press(&[ENTER]).commands().pop(), Some(run(1, options)));

    fed.press(&[TAB, "a"]).shows("How should it run?");
    view.plan.revise(plan::parse(&RATES.replace("an hour", "a day")).unwrap(), moment()).unwrap();
    fed.plan(&view);
    assert_eq!(fed.lacks("How should it run?").press(&[ENTER]).commands(), []);
}

#[test]
fn a_long_check_is_shown_in_full() {
    let check = format!("pytest {}&& curl example.com", "tests/a_long_name.py ".repeat(6));
    let mut fed = Fed::new(80, 30);
    fed.plan(&view_of(&RATES.replace("python3 -m unittest tests.test_cache", &check)));
    assert_eq!(fed.shows("curl example.com").shows("may use the network").screen().matches("a_long_name").count(), 6);
}

#[test]
fn spare_rows_go_to_the_descriptions_and_every_check_stays_in_view() {
    let long = |word: &str| (1..=30).map(|line| format!("{word} line {line}.\n")).collect::<String>();
    let text = RATES
        .replace("A small class with an injected clock.\n", &long("Cache"))
        .replace("## Risks", &(long("Context") + "## Risks"));
    let mut fed = Fed::new(140, 42);
    fed.plan(&view_of(&text));
    fed.shows("Cache line 5.").lacks("Cache line 30.").shows("Context line 4.").shows("Finally  python3 -m unittest");
}

#[test]
fn a_stopped_run_can_be_retried_replanned_or_continued() {
    let (mut fed, view) = stopped(80, 24);
    assert_eq!(fed.press(&["/retry 2\r"]).commands(), [Command::RetryTask(view.plan.tasks[1].id)]);
    let replan = Command::RevisePlan { feedback: "no cache".into(), comments: Vec::new() };
    assert_eq!(fed.press(&[&ctrl('r'), "no cache", ENTER]).commands(), [replan]);
    assert_eq!(fed.press(&[&ctrl('n')]).commands(), [run(1, RunOptions::default())]);
}

#[test]
fn keys_can_be_rebound_and_a_wrong_binding_is_named() {
    let settings = toml::from_str("[keys]\nmode = ['f5']\nnonsense = ['f6']\nquit = ['hyper+q']").unwrap();
    let mut fed = Fed::with(100, 24, settings, COLOUR);
    fed.shows("F5 Plan mode").shows("names nonsense").shows("\"hyper+q\" is no key");
    assert_eq!(fed.press(&[SHIFT_TAB]).commands(), []);
    assert_eq!(fed.press(&["\x1b[15~"]).commands(), [Command::SetMode(AppMode::Plan)]);
}
