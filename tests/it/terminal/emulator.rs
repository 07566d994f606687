//! A terminal emulator that also notes the bell, the title and the clipboard.

use std::num::NonZeroU16;

use base64::{Engine, engine::general_purpose::STANDARD};
use vt100::{Callbacks, Parser, Screen};

#[derive(Default)]
pub struct Effects {
    pub bells: usize,
    pub titles: Vec<String>,
    pub clipboard: Vec<String>,
}

impl Callbacks for Effects {
    fn audible_bell(&mut self, _: &mut Screen) {
        self.bells += 1;
    }

    fn set_window_title(&mut self, _: &mut Screen, title: &[u8]) {
        self.titles.push(String::from_utf8_lossy(title).into());
    }

    fn copy_to_clipboard(&mut self, _: &mut Screen, _: &[u8], data: &[u8]) {
        self.clipboard.push(String::from_utf8(STANDARD.decode(data).unwrap()).unwrap());
    }
}

pub type Emulator = Parser<Effects>;

pub fn emulator(columns: u16, rows: u16) -> Emulator {
    Parser::new_with_callbacks(NonZeroU16::new(rows).unwrap(), NonZeroU16::new(columns).unwrap(), 0, Effects::default())
}

/// The rows as text, with no spaces at their ends.
pub fn text(emulator: &Emulator) -> String {
    let screen = emulator.screen();
    screen.rows(0, screen.size().1.get()).map(|row| row.trim_end().to_owned()).collect::<Vec<_>>().join("\n")
}

/// The first cell of some text on the screen.
pub fn cell_of<'a>(emulator: &'a Emulator, wanted: &str) -> &'a vt100::Cell {
    let text = text(emulator);
    let found = text.lines().enumerate().find_map(|(row, line)| Some((row, &line[..line.find(wanted)?])));
    let (row, before) = found.unwrap_or_else(|| panic!("{wanted:?} is not on the screen:\n{text}"));
    emulator.screen().cell(row as u16, unicode_width::UnicodeWidthStr::width(before) as u16).unwrap()
}

pub const ENTER: &str = "\r";
pub const ESC: &str = "\x1b";
pub const TAB: &str = "\t";
pub const SHIFT_TAB: &str = "\x1b[Z";
pub const UP: &str = "\x1b[A";
pub const DOWN: &str = "\x1b[B";
pub const RIGHT: &str = "\x1b[C";
pub const LEFT: &str = "\x1b[D";
pub const PAGE_UP: &str = "\x1b[5~";
pub const END: &str = "\x1b[F";
pub const BACKSPACE: &str = "\x7f";

pub fn ctrl(letter: char) -> String {
    char::from(letter as u8 - b'a' + 1).into()
}

pub fn paste(text: &str) -> String {
    format!("\x1b[200~{}\x1b[201~", text.replace('\n', "\r"))
}
