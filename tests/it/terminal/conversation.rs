//! Reading the conversation as it streams.

use std::sync::Arc;

use planwright::{protocol::*, tui::Request};

use super::{emulator::*, fed::*, views::ANSWER};

#[test]
fn a_new_row_costs_about_its_own_text() {
    let mut fed = Fed::new(120, 40);
    fed.event(EventKind::ReplyStarted);
    let mut bytes = 0;
    for number in 0..80 {
        fed.delta(&format!(
            "- item {number}: {}\n",
            ["alpha beta gamma", "delta epsilon", "zeta eta theta iota"][number % 3]
        ));
        bytes = fed.frame().len();
    }
    assert!(bytes < 100, "{bytes} bytes");
    assert_eq!(fed.shows("item 79").frame(), "");
}

#[test]
fn a_retry_takes_back_what_had_streamed_and_counts_down() {
    let mut fed = Fed::new(80, 24);
    fed.set(|state| state.activity = Activity::Turn);
    fed.event(EventKind::ReplyStarted);
    fed.shows("Waiting for the model").delta("half a sen");
    fed.event(EventKind::Retrying { attempt: 2, wait_ms: 600_000, reason: "rate limit".into() });
    fed.lacks("half a sen").shows("Retrying in ").shows("s (attempt 2): rate limit");
    fed.delta("whole");
    fed.finish_reply("Whole sentence.");
    fed.shows("Whole sentence.").lacks("whole").lacks("Retrying");
}

#[test]
fn a_download_shows_its_whole_name_before_any_bar() {
    let label = "Downloading HuggingFaceTB/SmolLM2-1.7B-Instruct/model.safetensors";
    for (columns, row) in [
        (100, format!("{label}  25% of 4.00 GiB  ━━━─")),
        (88, format!("{label}  25% of 4.00 GiB\n")),
        (80, "Downloading …/model.safetensors  25% of 4.00 GiB  ━".into()),
    ] {
        let mut fed = Fed::new(columns, 24);
        fed.event(EventKind::Progress { label: label.into(), done: 1 << 30, total: Some(4 << 30) });
        fed.shows(&row);
        fed.event(EventKind::Progress { label: "Compacting".into(), done: 0, total: Some(1) });
        fed.shows("Compacting").lacks("%");
    }
}

#[test]
fn folded_reasoning_shows_its_latest_sentence() {
    let mut fed = Fed::new(80, 24);
    fed.event(EventKind::ReplyStarted);
    fed.event(EventKind::ReasoningDelta { text: "**Reading**\n\n".into() });
    fed.shows("Thinking: Reading\n");
    fed.event(EventKind::ReasoningDelta { text: "An old thought. ".repeat(9) + "A new one" });
    fed.shows("Thinking: A new one").press(&[&ctrl('o')]).shows("  Reading\n").shows("An old thought.");
}

#[test]
fn code_gets_its_colours_and_is_copied_as_its_source() {
    let mut fed = Fed::new(80, 40);
    fed.reply(ANSWER);
    fed.wait("colours", |fed| {
        fed.frame();
        cell_of(&fed.terminal, "return").fgcolor() != vt100::Color::Default
    });
    let source = "def rate(pair):\n    return cache.get(pair)  # 1 hour\n";
    assert_eq!(fed.press(&[&ctrl('x'), DOWN, ENTER]).app.take_requests(), [Request::Copy(source.into())]);
}

#[test]
fn only_the_words_that_changed_stand_out_in_a_diff() {
    let mut fed = Fed::new(80, 24);
    let mut result = tool_result("a", ToolStatus::Ok, "edit rates.py", "", "");
    result.display.diff = Some(file_diff());
    fed.event(EventKind::ToolFinished { result });
    fed.frame();
    assert!(cell_of(&fed.terminal, "cache").bold() && !cell_of(&fed.terminal, "return cache").bold());
}

#[test]
fn output_is_live_then_folds_and_a_click_or_a_search_opens_it() {
    let mut fed = Fed::new(80, 24);
    fed.event(tool_started("a", "make"));
    fed.event(EventKind::ToolOutput { call_id: CallId("a".into()), text: "Compiling one\n".into() });
    fed.shows("Compiling one");
    fed.event(EventKind::ToolFinished {
        result: tool_result("a", ToolStatus::Ok, "make", "2 lines", "Compiling one\nLinked"),
    });
    fed.lacks("Compiling").press(&["\x1b[<0;4;3M"]).shows("Linked").press(&["\x1b[<0;4;3M"]).lacks("Linked");
    fed.reply(&"filler\n\n".repeat(50));
    fed.lacks("make").press(&[&ctrl('s'), "LINK"]).shows("│ Linked");
    assert!(cell_of(&fed.terminal, "Linked").inverse());
    fed.press(&[ENTER]).shows("no more matches");
}

#[test]
fn the_frame_that_scrolls_also_says_whether_there_is_more_below() {
    let mut fed = Fed::new(80, 24);
    fed.reply(&"filler\n\n".repeat(50));
    fed.frame();
    for (key, behind) in [(PAGE_UP, true), ("\x1b[6~", false)] {
        assert_eq!(text(&fed.press(&[key]).terminal).contains("End goes to the latest"), behind);
    }
}

#[test]
fn a_plan_is_folded_only_where_the_pane_shows_it() {
    let mut fed = Fed::new(80, 24);
    fed.reply("<plan>\nin chat\n</plan>");
    fed.set(|state| state.mode = AppMode::Plan);
    fed.reply("Here it is: <plan>\nplanned\n</plan> Done.");
    fed.shows("in chat").shows("Here it is:\n").lacks("planned").shows("Done.");
}

#[test]
fn a_sub_agents_steps_are_shown_under_its_call() {
    let mut fed = Fed::new(80, 24);
    fed.event(tool_started("a", "research: find the callers"));
    let done = EventKind::ReplyFinished {
        text: "private notes".into(),
        usage: Usage::default(),
        cost: Some(0.03),
        stored_as: None,
    };
    for kind in [tool_started("b", "grep get_rate"), done] {
        fed.app.event(&Event {
            kind,
            session: fed.session,
            turn: None,
            task: None,
            parent_call: Some(CallId("a".into())),
        });
    }
    fed.shows("find the callers  1 step · $0.03").shows("│ grep get_rate").lacks("private notes");
}

#[test]
fn earlier_messages_arrive_above_the_view_without_moving_it() {
    let stored = |number| {
        let message =
            Message { role: Role::Assistant, parts: vec![Part::text(format!("Turn {number}."))], model: None };
        StoredMessage { id: MessageId(number), message: Arc::new(message) }
    };
    let (mut fed, end) = (Fed::new(80, 24), MessageId(100));
    let history = (100..200).map(stored).collect();
    fed.event(EventKind::SessionOpened { version: 1, history, has_earlier: true, commands: Vec::new() });
    assert_eq!(fed.press(&["a", PAGE_UP]).commands(), []);
    let asked = Query::Messages { ids: MessageId::START..end, at_most: u32::MAX };
    assert_eq!(fed.press(&[PAGE_UP; 8]).commands(), [Command::Query(asked)]);

    let before = fed.screen();
    // The second answer is out of date.
    (0..2).for_each(|_| fed.answer(Answer::Messages { messages: (1..100).map(stored).collect(), end }));
    assert_eq!(fed.screen(), before);
    fed.press(&[&ctrl('s'), &paste("Turn 99."), ENTER]).shows("Turn 100.").shows("no more matches");
}

#[test]
fn a_long_session_opens_at_its_end_and_scrolls_to_its_start() {
    let reply =
        |number| Message { role: Role::Assistant, parts: vec![Part::text(format!("Turn **{number}**."))], model: None };
    let mut fed = Fed::new(80, 24);
    fed.open_session((0..5_000).map(reply).map(Arc::new).collect());
    fed.shows("Turn 4999.").press(&["\x1b[1;5H"]).shows("Turn 0.").press(&["\x1b[<65;5;5M"]).lacks("Turn 0.");
    fed.press(&[END]).shows("Turn 4999.");
    assert_eq!(Fed::new(80, 24).app.tick(), None, "an idle screen sets no timer");
}
