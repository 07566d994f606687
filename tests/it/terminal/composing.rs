//! Writing a message.

use planwright::{
    config::Home,
    protocol::*,
    tui::{Edit, Request},
};

use super::{emulator::*, fed::*};

fn submitted(text: &str) -> [Command; 1] {
    [Command::Submit(text.into())]
}

#[test]
fn readline_keys_edit_the_message() {
    let mut fed = Fed::new(80, 24);
    fed.press(&[
        "one two three",
        &ctrl('w'),
        &ctrl('a'),
        &ctrl('y'),
        " ",
        &ctrl('e'),
        "\x1bb",
        &ctrl('k'),
        "four",
        ENTER,
    ]);
    assert_eq!(fed.commands(), submitted("three one four"));
}

#[test]
fn backspace_and_arrows_go_by_whole_characters() {
    let mut fed = Fed::new(80, 24);
    assert_eq!(fed.press(&["ae\u{301}👩‍💻b", LEFT, BACKSPACE, LEFT, "x", ENTER]).commands(), submitted("axe\u{301}b"));
}

#[test]
fn up_moves_through_wrapped_rows_and_then_through_earlier_messages() {
    let mut fed = Fed::new(20, 24);
    fed.press(&["first\r", "/plan on\r", "second\r"]).commands();
    fed.press(&["aaaa bbbb cccc dddd", UP, "X"]).shows("aaaa bbbbX");
    fed.press(&[UP]).shows("› second").press(&[UP, UP]).shows("› first").press(&[DOWN, DOWN, DOWN]).shows("bbbbX");
    assert_eq!(fed.press(&[&ctrl('r'), "fst", ENTER, ENTER]).commands(), submitted("first"));
}

#[test]
fn a_folded_paste_is_sent_whole_or_deleted_whole() {
    let (mut fed, long) = (Fed::new(80, 24), "line [paste 2: 20 lines]\n".repeat(20));
    fed.press(&[&paste(&long), &paste(&long), "!", &paste(&long)]).shows("[paste 3: 20 lines]");
    assert_eq!(fed.press(&[BACKSPACE, ENTER]).commands(), submitted(&format!("{long}{long}!")));
}

#[test]
fn slash_completes_and_an_unknown_command_is_kept() {
    let mut fed = Fed::new(80, 24);
    assert_eq!(fed.press(&["/rev", TAB, "main", ENTER]).commands(), submitted("/review main"));
    assert_eq!(fed.press(&["/compa", ENTER]).commands(), [Command::Compact(None)]);
    assert_eq!(fed.press(&["/etc/hosts is odd", ENTER]).commands(), submitted("/etc/hosts is odd"));
    assert_eq!(fed.press(&["/nope x", ENTER]).shows("no command /nope").shows("› /nope x").commands(), []);
}

#[test]
fn the_names_that_other_assistants_use_work_too() {
    let mut fed = Fed::new(80, 24);
    assert_eq!(fed.press(&["/clear"]).shows("› /new").press(&[ENTER]).commands(), [Command::OpenSession(Start::New)]);
    assert_eq!(fed.press(&["/approvals build\r"]).commands(), [Command::SetPermissions(Permissions::Build)]);
    assert_eq!(fed.press(&["/exit\r"]).app.take_requests(), [Request::Quit]);
    fed.set(|state| (state.context_used, state.cost) = (12_000, Some(0.04)));
    fed.press(&["/cost\r"]).shows("Context  12k of 100k tokens").shows("Cost     $0.04");

    let commands = vec![CustomCommand { name: "clear".into(), description: "Clear the caches".into() }];
    fed.event(EventKind::SessionOpened { version: 1, has_earlier: false, history: Vec::new(), commands });
    assert_eq!(fed.press(&["/clear\r"]).commands(), submitted("/clear"));
}

#[test]
fn a_menu_of_levels_starts_at_the_one_in_force() {
    let mut fed = Fed::new(80, 24);
    fed.set(|state| state.permissions = Permissions::Build);
    fed.press(&["/permissions\r"]).shows("› 2 build (now)");
}

#[test]
fn one_arrow_key_does_not_make_yolo_the_default() {
    let mut fed = Fed::new(80, 24);
    let file = fed.home.path().join("config.toml");
    fed.press(&["/settings\r", DOWN, DOWN, DOWN, DOWN, LEFT]).shows("Make yolo the default?").press(&[ENTER]);
    assert!(!file.exists());
    fed.press(&[LEFT, "2"]);
    assert!(std::fs::read_to_string(file).unwrap().contains("permissions = \"yolo\""));
}

#[test]
fn a_message_from_an_editor_loses_its_byte_order_mark_and_carriage_returns() {
    let (mut fed, lines) = (Fed::new(80, 24), ["line"; 300]);
    fed.app.edited(Edit::Message, "", Ok(format!("\u{feff}{}\r\n", lines.join("\r\n"))));
    assert_eq!(fed.press(&[ENTER]).commands(), submitted(&lines.join("\n")));
}

#[test]
fn a_damaged_line_of_the_history_costs_no_other() {
    let mut fed = Fed::new(80, 24);
    let folder = Home::at(fed.home.path()).workspace_folder("/project".as_ref());
    std::fs::create_dir_all(&folder).unwrap();
    std::fs::write(folder.join("history.jsonl"), b"\"kept\"\n\"cut \xe6\xbc\n").unwrap();
    fed.press(&[UP]).shows("› kept");
}

#[test]
fn a_dropped_image_is_attached() {
    let mut fed = Fed::new(80, 24);
    let image = fed.home.path().join("a shot.PNG");
    std::fs::write(&image, "").unwrap();
    fed.press(&[&paste(&format!("'{}' ", image.display())), ENTER]);
    assert_eq!(fed.commands(), submitted(&format!("@\"{}\"", image.display())));
}

#[test]
fn queued_messages_are_shown_and_can_be_taken_back() {
    let mut fed = Fed::new(80, 24);
    fed.set(|state| state.activity = Activity::Turn);
    fed.event(EventKind::Queued { messages: vec!["also the docs".into()] });
    assert_eq!(fed.shows("queued  also the docs").press(&["\x1b[1;3A"]).commands(), [Command::ClearQueue]);
    fed.shows("› also the docs");
}

#[test]
fn a_setting_is_written_back_with_the_comments_kept() {
    let mut fed = Fed::new(80, 24);
    let file = fed.home.path().join("config.toml");
    std::fs::write(&file, "# mine\njobs = 2 # two cores\n").unwrap();
    assert_eq!(fed.press(&["/settings\r", RIGHT]).shows("‹ dark ›").commands(), [Command::ReloadSettings]);
    let text = std::fs::read_to_string(file).unwrap();
    assert!(text.starts_with("# mine\njobs = 2 # two cores\n") && text.contains("theme = \"dark\""), "{text}");
}

#[test]
fn a_paste_is_a_command_only_if_its_mark_was_typed_or_all_of_it_is_one_visible_line() {
    let (mut fed, folded) = (Fed::new(80, 24), format!("!{}", "x".repeat(2000)));
    for text in ["!important\nrm a", "/compact\nthe logs", "![shot](a.png)", &folded] {
        assert_eq!(fed.press(&[&paste(text), ENTER]).commands(), submitted(&format!(" {text}")));
        assert_eq!(fed.press(&[UP, ENTER]).commands(), submitted(&format!(" {text}")));
    }
    assert_eq!(
        fed.press(&["!", BACKSPACE, &paste(&folded), UP, DOWN, ENTER]).commands(),
        submitted(&format!(" {folded}"))
    );
    assert_eq!(fed.press(&["![a](b)", ENTER]).commands(), submitted(" ![a](b)"));
    assert_eq!(fed.press(&["/** doc */", ENTER]).commands(), submitted("/** doc */"));
    assert_eq!(fed.press(&[&paste("!ls\n"), ENTER]).commands(), submitted("!ls"));
    assert_eq!(fed.press(&["!", &paste("ls\npwd"), ENTER]).commands(), submitted("!ls\npwd"));
    assert_eq!(fed.press(&[UP, ENTER]).commands(), submitted("!ls\npwd"));
}

#[test]
fn line_ends_that_are_pasted_as_extended_keys_are_line_ends() {
    let pasted = paste("a\x1b[13;1ub\x1b[106;5uc\x1b[27;5;106~d\r\x1b[106;5ue");
    assert_eq!(Fed::new(80, 24).press(&[&pasted, ENTER]).commands(), submitted("a\nb\nc\nd\ne"));
}

#[test]
fn esc_interrupts_a_turn_that_the_screen_has_not_heard_of_yet() {
    let mut fed = Fed::new(80, 24);
    assert_eq!(fed.press(&["go", ENTER, ESC]).commands(), [Command::Submit("go".into()), Command::Interrupt]);
    fed.set(|state| state.activity = Activity::Turn);
    fed.set(|state| state.activity = Activity::Idle);
    assert_eq!(fed.press(&[ESC]).commands(), []);
}
