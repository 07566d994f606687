//! A reply's Markdown on the screen, at any width and however it was cut up on its way.

use std::{collections::BTreeSet, num::NonZeroU16};

use planwright::{
    config::{Home, Settings},
    protocol::{Event, EventKind, SessionId, Usage},
    tui::{App, Depth, Palette, render_markdown},
};
use ratatui::layout::Rect;

use super::{Target, pick, pieces};

#[rustfmt::skip]
pub const LAYOUT: Target = Target {
    name: "markdown",
    check,
    samples: &[
        "# Title\n\nSome **bold** and `code`, [a link](address).\n\n1. one\n   - two\n\n> quoted\n\n---\n",
        "It ends in a paragraph.\n\nEND",
        "| Name | Size |\n|:-|-:|\n| a-rather-long-word | 漢字 |\n",
        "Run:\n  ```\n  ls\n  ```\nHere it is: <plan>\n- [x] a\n</plan> Done.",
    ],
    words: &[
        "\n", "\n\n", "```", "~~~", "- ", "1. ", "  ", "# ", "> ", "|a|b|\n|-|-|\n", "|", "**", "`", "<plan>", "</plan>",
        "word ", "a-rather-long-word-to-be-broken", "漢字", "e\u{301}", "\u{202f}", "\u{202e}", "\r\n", "\t", "\x1b[2J",
        "\x1b]0;", "\u{9b}",
    ],
};

const HEIGHT: u16 = 12;
const LONG: usize = 9000;
/// Below this, a bullet and its text cannot both fit.
const NARROWEST: usize = 20;

fn check(input: &[u8]) {
    let Ok(text) = str::from_utf8(input) else { return };
    let width = pick(input, 48);
    let rows = |width| -> Vec<String> {
        render_markdown(text, width).iter().map(|row| row.iter().map(|span| &*span.content).collect()).collect()
    };
    let letters = |rows: &[String]| rows.concat().chars().filter(|c| c.is_alphabetic()).collect::<BTreeSet<_>>();
    let narrow = rows(width);
    // A narrow table leaves out the heading of an empty column.
    let is_rule = |line: &str| line.contains('-') && !line.contains(char::is_alphabetic);
    let lines: Vec<_> = text.lines().collect();
    let headings: Vec<_> = lines.windows(2).filter(|pair| is_rule(pair[1])).map(|pair| pair[0].to_owned()).collect();
    let lost = &(&letters(&rows(1000)) - &letters(&narrow)) - &letters(&headings);
    assert!(lost.is_empty(), "{lost:?} is lost at width {width}");
    // Then each character takes one cell.
    if text.is_ascii() && !text.contains('&') && width >= NARROWEST {
        assert!(narrow.iter().all(|row| row.trim_end().chars().count() <= width), "over {width}: {narrow:#?}");
    }

    // A fence's language starts a thread that colours it, so what a frame shows would depend on chance.
    let opens_code = |line: &&str| line.contains("```") || line.contains("~~~");
    if text.split('\n').filter(opens_code).all(|line| line.trim().chars().all(|mark| "`~".contains(mark))) {
        // Some inputs are repeated, since a long block is laid out in parts.
        let text = text.repeat(if input.len() % 32 == 31 { LONG / input.len() } else { 1 });
        let deltas = pieces(&text, text.len() / 6 + pick(input, 4));
        let whole = screen(std::slice::from_ref(&text), width);
        assert_eq!(screen(&deltas, width), whole, "at width {width}");
        if text.ends_with("\n\nEND") && !text.contains("<plan>") && width >= NARROWEST {
            assert!(whole.concat().contains("END"), "the reply's end is not shown: {whole:#?}");
        }
    }
}

/// What a terminal shows once it has been sent a frame after each delta, so partial updates and scrolling count too.
fn screen(deltas: &[String], width: usize) -> Vec<String> {
    let palette = Palette { depth: Depth::Full, light: false, ascii: false };
    let mut app = App::new(Home::at("/no-such-home".as_ref()), "/project".into(), Settings::default(), palette);
    // The emulator cannot hold a wide character in one column.
    let (area, session) = (Rect::new(0, 0, width as u16 + 1, HEIGHT), SessionId::random());
    let mut terminal = vt100::Parser::new(NonZeroU16::new(HEIGHT).unwrap(), NonZeroU16::new(area.width).unwrap(), 0);
    let start = [
        EventKind::SessionOpened { version: 1, has_earlier: false, history: Vec::new(), commands: Vec::new() },
        EventKind::ReplyStarted,
    ];
    let middle = deltas.iter().map(|text| EventKind::TextDelta { text: text.clone() });
    let end = EventKind::ReplyFinished { text: deltas.concat(), usage: Usage::default(), cost: None, stored_as: None };
    for (number, kind) in start.into_iter().chain(middle).chain([end]).enumerate() {
        app.event(&Event { kind, session, turn: None, task: None, parent_call: None });
        let frame = app.frame(area);
        let commands_terminal = |c: char| c == '\u{202e}' || c.is_control() && !"\r\n".contains(c);
        assert!(!frame.replace("\x1b[", "").contains(commands_terminal), "{frame:?}");
        assert!(number == 0 || !frame.contains("\x1b[2J"), "{frame:?}");
        terminal.process(frame.as_bytes());
    }
    terminal.screen().rows(0, area.width).map(|row| row.trim_end().to_owned()).collect()
}
