//! Answering the engine's questions.

use planwright::protocol::*;

use super::{emulator::*, fed::*};

const ID: QuestionId = QuestionId(7);

fn ask(fed: &mut Fed, question: Question) {
    fed.event(EventKind::Question { id: ID, call_id: None, question });
}

fn approval() -> Question {
    let choices = vec![
        Choice::new("Yes", "Only this once"),
        Choice::new("Yes, for this session", "Edits in the workspace run without a question").lasting(),
        Choice::new("No", "The model is told").declining(),
    ];
    Question { diffs: vec![file_diff()], ..Question::choose(QuestionKind::Approval, "Edit this file?", "", choices) }
}

fn answer(replies: Vec<Reply>) -> Command {
    Command::Answer { id: ID, replies: Some(replies) }
}

#[test]
fn a_key_that_was_on_its_way_approves_nothing() {
    let mut fed = Fed::new(80, 24);
    let appeared = std::time::Instant::now();
    ask(&mut fed, approval());
    fed.snapshot("approval");
    assert_eq!(fed.insist_on_command(ENTER), answer(vec![Reply::pick(0)]));
    assert!(appeared.elapsed().as_millis() >= 250);
}

#[test]
fn typing_that_a_question_interrupts_stays_in_the_message() {
    let mut fed = Fed::new(80, 24);
    fed.press(&["and sa"]);
    ask(&mut fed, approval());
    assert_eq!(fed.press(&["y 1 thing"]).commands(), []);
    fed.event(EventKind::QuestionClosed { id: ID });
    fed.lacks("Edit this file?").shows("› and say 1 thing");
}

#[test]
fn no_can_come_with_a_reason_and_esc_dismisses() {
    let mut fed = Fed::new(80, 24);
    ask(&mut fed, approval());
    fed.insist(TAB, |fed| fed.screen().contains("Why not"));
    assert_eq!(
        fed.press(&["use y1", ENTER]).commands(),
        [answer(vec![Reply { picked: vec![2], text: Some("use y1".into()) }])]
    );
    ask(&mut fed, approval());
    assert_eq!(fed.press(&[ESC]).commands(), [Command::Answer { id: ID, replies: None }]);
}

#[test]
fn a_questionnaire_takes_choices_text_and_a_secret() {
    let choices = || vec![Choice::new("SQLite", "One file"), Choice::new("Redis", "A server")];
    let inquiries = vec![
        Inquiry { prompt: "Which stores?".into(), choices: choices(), multiple: true, free_text: true, secret: false },
        Inquiry { prompt: "Which first?".into(), choices: choices(), free_text: true, ..Default::default() },
        Inquiry { prompt: "Your key".into(), free_text: true, secret: true, ..Default::default() },
    ];
    let mut fed = Fed::new(80, 24);
    ask(&mut fed, Question { inquiries, ..Question::choose(QuestionKind::Model, "The model asks", "", Vec::new()) });
    fed.insist("\x1b[B", |fed| fed.screen().contains("› 2"));
    fed.press(&[" ", "1"]).snapshot("questionnaire");
    fed.press(&[ENTER, "neither", ENTER, &paste("sk-secret\n")]).shows("3 of 3").shows("•••••••••").lacks("secret");
    let text = |text: &str| Reply { picked: Vec::new(), text: Some(text.into()) };
    let expected = answer(vec![Reply { picked: vec![0, 1], text: None }, text("neither"), text("sk-secret")]);
    assert_eq!(fed.press(&[ENTER]).commands(), [expected]);
    fed.press(&[UP]).lacks("secret");
}

#[test]
fn nothing_can_hide_in_a_command_that_is_asked_about() {
    let mut fed = Fed::new(80, 24);
    let command = format!("ls \x1b]0;; rm -rf src\x07 \u{202e}txt.sh\r{}curl example.com", "\n".repeat(40));
    ask(&mut fed, Question { diffs: Vec::new(), ..approval().about(command) });
    fed.shows("ls ␛]0;; rm -rf src▯ ▯txt.sh").shows("of 41: PageUp and PageDown scroll").shows("1 Yes");
    fed.insist("\x1b[6~", |fed| fed.screen().contains("curl example.com"));
}
