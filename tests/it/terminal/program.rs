//! What goes wrong in terminals, tried on the real program.

use rustix::process::Signal;
use vt100::Color;

use super::{emulator::*, pty::Pty};
use crate::support::{Hold, Model, Project, Reply, bash, say};

fn start(replies: impl IntoIterator<Item = Reply>, variables: &[(&str, &str)]) -> (Pty, Model, Project) {
    let model = Model::scripted(replies);
    let project = Project::with(&model);
    (Pty::open(&project, &[], variables), model, project)
}

#[test]
fn the_view_stays_put_while_a_reply_streams() {
    let lines = |numbers: std::ops::Range<u32>| numbers.map(|number| format!("- line {number}.\n")).collect::<String>();
    let hold = Hold::default();
    let (mut pty, _model, _project) = start([say(&lines(0..100)).hold(&hold).say(&lines(100..300))], &[]);
    pty.say("count").shows("line 99.");
    pty.press(PAGE_UP).shows("goes to the latest");
    let conversation = |pty: &Pty| pty.screen().lines().skip(1).take(18).collect::<Vec<_>>().join("\n");
    let (before, written) = (conversation(&pty), pty.output().len());
    hold.release();
    pty.loses("Esc interrupt");
    assert_eq!(conversation(&pty), before);
    assert!(!pty.output()[written..].contains('•'), "nothing of the conversation was drawn again");
    pty.press(END).shows("line 299.");
}

#[test]
fn a_paste_of_5000_lines_is_one_message_that_waits_for_enter() {
    let (mut pty, model, _project) = start([say("Got it.")], &[]);
    let text: String = (0..5_000).map(|number| format!("row {number}\n")).collect();
    pty.press(&paste(&text)).press("ok").shows("[paste 1: 5000 lines]ok");
    assert!(model.requests().is_empty());
    pty.press(ENTER).shows("Got it.");
    assert_eq!(model.requests().len(), 1);
    assert!(model.last_request().latest().contains(&format!("{text}ok")));
}

#[test]
fn the_cursor_is_in_the_right_cell_at_the_wrap_column() {
    let (mut pty, _model, _project) = start([], &[]);
    // A row of the composer holds 73 cells, from column 4 on; its last row is row 21.
    for (typed, column) in
        [("漢", 6), ("😀", 6), ("e\u{301}", 77), ("\u{202f}", 77), ("a\u{202f}", 5), ("ab日本語", 11)]
    {
        pty.press(&"x".repeat(72))
            .press(typed)
            .wait(typed, |pty| pty.terminal().screen().cursor_position() == (21, column));
        pty.press(&ctrl('c')).loses("xxx");
    }
}

#[test]
fn every_way_of_sending_shift_tab_and_a_new_line_works() {
    let (mut pty, model, _project) = start([say("Seen.")], &[]);
    pty.press(SHIFT_TAB).shows("PLAN");
    pty.press("\x1b[9;2u").loses("PLAN");
    pty.press("a\x1b[13;2ub\x1b\rc\nd\x1b[106;5ue").press(ENTER).shows("Seen.");
    assert!(model.last_request().latest().contains("a\nb\nc\nd\ne"));
}

#[test]
fn nothing_is_lost_in_a_tiny_window() {
    let (mut pty, _model, _project) = start([say("A first line.\n\nThe very last words")], &[]);
    pty.say("hello").loses("Esc interrupt").shows("last words");
    pty.press("my draft").shows("my draft").loses("Esc interrupt");
    let before = pty.screen();
    pty.resize(20, 5)
        .wait("a small screen", |pty| pty.screen().contains("last\n words") && pty.screen().contains("› my draft"));
    pty.resize(80, 24).wait("the same screen", |pty| pty.screen() == before);
}

#[test]
fn the_theme_follows_the_terminal_and_no_color_has_none() {
    let (mut pty, ..) = start([], &[]);
    let accent = |pty: &Pty| cell_of(&pty.terminal(), "Shift+Tab").fgcolor();
    pty.wait("the question about the background", |pty| pty.output().contains("\x1b]11;?"));
    assert_eq!(accent(&pty), Color::Idx(75));
    pty.press("\x1b]11;rgb:ffff/ffff/ffff\x1b\\").press("typed").shows("› typed ");
    assert_eq!(accent(&pty), Color::Idx(26));

    let (mut pty, _model, _project) = start([], &[("NO_COLOR", "1")]);
    pty.press(SHIFT_TAB).shows("PLAN");
    let terminal = pty.terminal();
    assert!(cell_of(&terminal, "PLAN").inverse());
    let mut cells = (0..24).flat_map(|row| (0..80).map(move |column| (row, column)));
    assert!(cells.all(|(row, column)| terminal.screen().cell(row, column).unwrap().fgcolor() == Color::Default));
}

#[test]
fn a_code_block_is_copied_as_its_source() {
    let source = format!("fn main() {{\n\tprintln!(\"{}\");\n}}\n", "long ".repeat(30));
    let (mut pty, _model, _project) =
        start([say(&format!("1. Run:\n   ```rust\n   {}```\n", source.replace('\n', "\n   ")))], &[]);
    pty.say("code").shows("println").loses("Esc interrupt");
    pty.press(&ctrl('x'))
        .press(DOWN)
        .press(ENTER)
        .wait("the clipboard", |pty| pty.terminal().callbacks().clipboard == [&*source]);
}

#[test]
fn escape_codes_from_a_model_or_a_tool_do_nothing() {
    let codes = "\x1b]2;owned\x07\x1b]52;c;b3duZWQ=\x07\x1b[?1049l\x1b[9;99H\u{9b}2J\u{202e}";
    let model =
        Model::scripted([bash("cat codes; false").say(codes), say(&format!("`{codes}`\n```\n{codes}\n```\nThe end."))]);
    let project = Project::with(&model);
    project.write("codes", format!("{codes}from the tool")).write(&codes.replace('?', ""), "");
    let mut pty = Pty::open(&project, &["--permissions", "yolo"], &[("PAGER", "cat")]);
    pty.press(&paste(codes)).press(ENTER).shows("The end.").loses("Esc interrupt");
    pty.press(&ctrl('o')).shows("from the tool");
    pty.press("@owned").shows("› @␛]2;owned").wait("the main screen", |pty| pty.terminal().screen().alternate_screen());
    pty.press(&ctrl('c')).say("/pager").wait("the pager", |pty| pty.output().matches("\x1b[?1049h").count() == 2);
    pty.press(&ctrl('d'));
    assert_eq!(pty.exit_code(), 0);
    pty.shows("--resume");
    for code in ["\x1b]2;owned", "\x1b]52", "\x1b[9;99H", "\u{9b}", "\u{202e}"] {
        assert!(!pty.output().contains(code), "{code:?} reached the terminal");
    }
}

#[test]
fn a_signal_restores_the_terminal_and_keeps_the_draft() {
    let (mut pty, _model, project) = start([], &[]);
    pty.press("half a thought").shows("half a thought").signal(Signal::HUP);
    assert_eq!(pty.exit_code(), 130);
    pty.is_restored();

    let mut pty = Pty::open(&project, &[], &[]);
    pty.press(", more").shows("› half a thought, more").signal(Signal::TERM);
    assert_eq!(pty.exit_code(), 130);
    pty.is_restored();

    let mut pty = Pty::open(&project, &[], &[]);
    pty.shows("Up brings back");
    pty.press(UP).shows("› half a thought, more");
}

#[test]
fn two_windows_that_are_closed_each_keep_their_draft() {
    let (first, _model, project) = start([], &[]);
    for (mut pty, draft) in [(first, "one thought"), (Pty::open(&project, &[], &[]), "another")] {
        pty.press(draft).shows(draft).signal(Signal::HUP);
        assert_eq!(pty.exit_code(), 130);
    }
    let mut pty = Pty::open(&project, &[], &[]);
    pty.shows("› another");
    pty.press(UP).shows("› one thought");
}

#[test]
fn ctrl_z_goes_to_the_shell_and_fg_comes_back() {
    let model = Model::scripted([]);
    let project = Project::with(&model);
    let mut pty = Pty::run(&project, &["sh", "-i"], &[("PS1", "shell> ")]);
    pty.say(&format!("'{}' {}", Project::BINARY, project.model_arguments().join(" "))).shows("Plan mode");
    pty.press("my draft").shows("› my draft");
    pty.press(&ctrl('z')).shows("Stopped");
    assert!(!pty.terminal().screen().alternate_screen());
    pty.say("echo $((6 * 7))nd").shows("42nd");
    pty.say("fg").shows("› my draft");
    pty.press(" goes on").shows("› my draft goes on");
    pty.press(&ctrl('c')).press(&ctrl('d')).shows("42nd");
}

/// The test program runs this same test again in a terminal, where it panics.
#[test]
fn a_panic_restores_the_terminal_and_can_be_read() {
    if std::env::var_os("PANIC_IN_THE_TERMINAL").is_some() {
        // Forgotten, so that the panic's hook alone has to do it.
        std::mem::forget(planwright::tui::Terminal::open().unwrap());
        panic!("something broke");
    }
    let (this, name) = (std::env::current_exe().unwrap(), std::thread::current().name().unwrap().to_owned());
    let project = Project::new();
    let words = [this.to_str().unwrap(), "--exact", &name, "--nocapture"];
    let mut pty = Pty::run(&project, &words, &[("PANIC_IN_THE_TERMINAL", "1")]);
    assert_ne!(pty.exit_code(), 0);
    pty.shows("something broke").is_restored();
    assert!(pty.output().contains("\x1b[?1049h"));
}

#[test]
fn leaving_prints_the_answer_and_the_way_back() {
    let (mut pty, _model, project) = start([say("It is **42**.")], &[]);
    pty.say("how much?").shows("It is 42.").loses("Esc interrupt");
    pty.press(&ctrl('c')).shows("again quits");
    pty.press(&ctrl('c'));
    assert_eq!(pty.exit_code(), 0);
    pty.shows("It is **42**.").shows("planwright --resume ").is_restored();
    let screen = pty.screen();
    Pty::open(&project, &["--resume", screen.split_whitespace().last().unwrap()], &[])
        .shows("› how much?")
        .shows("It is 42.");
}

#[test]
fn an_engine_that_cannot_start_says_why_in_the_shell() {
    let project = Project::new();
    let mut pty =
        Pty::run(&project, &[Project::BINARY, "--provider", "none-at-all", "--resume", "no-such-session"], &[]);
    assert_ne!(pty.exit_code(), 0);
    pty.shows("no-such-session").is_restored();
}

#[test]
fn a_path_is_completed_and_its_file_attached() {
    let (mut pty, model, project) = start([say("Read.")], &[]);
    project.write("src/exchange rates.py", "RATE = 7391\n").write("src/other.py", "");
    pty.press("see @exrat").shows("@src/exchange rates.py");
    pty.press(TAB).press(ENTER).shows("Read.");
    assert!(model.last_request().latest().contains("RATE = 7391"));
}

#[test]
fn the_users_own_command_shows_its_output() {
    let (mut pty, _model, _project) = start([], &[]);
    pty.say("!seq 7391 7399").shows("│ 7391").shows("│ 7399");
}
