//! Very long blocks and very long sessions.

use planwright::{plan::TaskStatus, protocol::*, tui};

use super::{emulator::*, fed::*};

/// Streams a reply with a frame after each piece, and gives the screen, which is the same as if it had come whole.
fn streamed(text: &str) -> String {
    let (mut streamed, mut whole) = (Fed::new(100, 700), Fed::new(100, 700));
    streamed.event(EventKind::ReplyStarted);
    for piece in text.chars().collect::<Vec<_>>().chunks(2_999) {
        streamed.delta(&String::from_iter(piece));
        streamed.frame();
    }
    streamed.finish_reply(text);
    whole.reply(text);
    assert_eq!(streamed.screen(), whole.screen());
    whole.screen()
}

#[test]
fn a_giant_paragraph_keeps_every_word() {
    let words: Vec<_> = (0..4_000).map(|number| format!("w{number}é")).collect();
    for separator in [" ", " \n"] {
        let text = words.chunks(12).map(|line| line.join(" ")).collect::<Vec<_>>().join(separator);
        assert_eq!(streamed(&text).split_whitespace().filter(|word| word.ends_with('é')).collect::<Vec<_>>(), words);
    }
}

#[test]
fn a_giant_line_with_no_spaces_keeps_every_character() {
    let line = "漢".repeat(9_000);
    for text in [line.clone(), format!("```\n{line}\n```\n")] {
        assert_eq!(streamed(&text).matches('漢').count(), 9_000);
    }
}

#[test]
fn a_giant_table_stays_a_table_and_repeats_its_heading() {
    let rows: String = (0..500).map(|number| format!("| row {number} | **a note** on this very row |\n")).collect();
    let screen = streamed(&format!("| Name | Remark |\n|---|---|\n{rows}After it.\n"));
    assert_eq!((screen.matches("a note on this very row").count(), screen.matches("Remark").count()), (500, 3));
    assert!(!screen.contains('|') && screen.contains("After it."));
}

#[test]
fn code_in_a_giant_plan_stays_code() {
    let code = "# a comment, and **not** a heading\n".repeat(300);
    let screen = streamed(&format!("<plan>\n```sh\n{code}```\n\n**The end**\n</plan>\n"));
    assert_eq!(screen.matches("# a comment, and **not** a heading").count(), 300);
    assert!(screen.contains(" The end\n") && !screen.contains('`'));
}

#[test]
fn a_line_of_digits_is_shown_before_it_ends() {
    let mut fed = Fed::new(80, 24);
    fed.delta("3.14159265358979");
    fed.shows("3.14159265358979");
}

#[test]
fn deep_nesting_leaves_room_for_the_text() {
    let rows = tui::render_markdown(&format!("{} {}", ">".repeat(2_000), "word ".repeat(700)), 80);
    assert_eq!(rows.len(), 100);
    assert!(rows.iter().all(|row| row.len() < 30));
}

#[test]
fn a_far_indented_fence_leaves_room_for_its_code() {
    assert!(streamed(&format!("{}```\n{}", " ".repeat(500), "a".repeat(500))).contains(&"a".repeat(40)));
}

#[test]
fn a_table_shown_as_fields_grows_with_its_cells_and_not_with_its_heading() {
    let heading = format!("|{}{}\n{}|\n", "long ".repeat(500), "|name".repeat(40), "|-".repeat(41));
    assert_eq!(tui::render_markdown(&(heading + &"|one cell|\n".repeat(50)), 80).len(), 50);
}

#[test]
fn a_heading_too_wide_for_a_table_is_still_shown() {
    let mut fed = Fed::new(30, 24);
    fed.reply("| first one | second one | third one | fourth one |\n|-|-|-|-|\n");
    fed.shows("second one").shows("fourth one");
}

#[test]
fn a_giant_message_is_laid_out_only_as_far_as_it_is_shown() {
    let mut fed = Fed::new(80, 24);
    fed.user(&"a line of the log\n".repeat(5_000));
    fed.shows("… 4988 more lines").press(&[&ctrl('o')]).lacks("more lines");
}

#[test]
fn a_search_asks_again_only_when_it_has_been_answered() {
    let search = |text: &str| [Command::Query(Query::Sessions { search: text.into() })];
    let mut fed = Fed::new(80, 24);
    assert_eq!(fed.press(&["/sessions\r", "l", "o", "g"]).commands(), search(""));
    fed.answer(Answer::Sessions(Vec::new()));
    assert_eq!(fed.commands(), search("log"));
}

#[test]
fn a_paste_past_the_limit_is_refused_and_the_message_is_kept() {
    let mut fed = Fed::new(80, 24);
    fed.press(&["see ", &paste(&"x".repeat((8 << 20) + 1))]).shows("over the limit of 8 MiB");
    assert_eq!(fed.press(&[ENTER]).commands(), [Command::Submit("see".into())]);
}

#[test]
fn after_5000_turns_a_key_costs_the_same_and_old_output_has_left_memory() {
    let (mut fed, filler) = (Fed::new(80, 24), "x".repeat(4_000));
    let mut costs = Vec::new();
    for turn in 1..=5_000 {
        fed.user("go on");
        let result = tool_result("a", ToolStatus::Ok, "make", "", &format!("output {turn}.\n{filler}"));
        fed.event(EventKind::ToolFinished { result });
        fed.reply("It is **done**.\n\n- as you asked\n");
        if turn % 50 == 0 {
            fed.press(&[PAGE_UP, PAGE_UP, END]);
        }
        if turn == 50 || turn == 5_000 {
            fed.press(&["a"]);
            tui::Decoder::default().decode(b"b", false).into_iter().for_each(|key| fed.app.input(key));
            costs.push((fed.frame(), fed.app.rows_kept()));
            fed.press(&[BACKSPACE, BACKSPACE]);
        }
    }
    assert_eq!(costs[0], costs[1]);
    assert!(costs[1].0.len() < 10 && costs[1].1 < 24, "{costs:?}");

    fed.press(&[&ctrl('s'), &paste("output 4000.")]).shows("│ output 4000.").press(&[ESC]);
    fed.press(&["\x1b[1;5H", &ctrl('o')]).shows("✓ make").shows("/pager has it").lacks("output 1.");
}

#[test]
fn a_long_plan_shows_each_change_to_one_task() {
    let tasks: String =
        (1..=100).map(|number| format!("### {number}. Part {number}\nAbout part {number}.\n")).collect();
    let (mut fed, view) = (Fed::new(140, 30), view_of(&format!("# Parts\n\n## Tasks\n{tasks}")));
    fed.plan(&view);
    fed.lacks("About part 2.").press(&["/task 2", ENTER]).shows("About part 2.").lacks("About part 3.");
    let mut state = Box::new(view.plan.tasks[2].clone());
    state.status = TaskStatus::Skipped;
    fed.event(EventKind::TaskChanged { state, run: None });
    fed.shows("↷   3 Part 3");
}
