//! The message that is being written: its text, folded pastes, earlier messages and completions.

mod complete;
mod field;
mod memory;

use std::path::Path;

pub use complete::{Completer, fuzzy};
pub use field::Field;
pub use memory::Memory;
use ratatui_textarea::Key as Code;

use super::commands::Key;
use crate::protocol::text::count;

/// A size past which text is folded into a label.
struct Size {
    lines: usize,
    bytes: usize,
}

impl Size {
    fn is_passed_by(&self, text: &str) -> bool {
        text.len() > self.bytes || text.lines().count() > self.lines
    }
}

const LONG_PASTE: Size = Size { lines: 8, bytes: 1_000 };
/// A message that comes back is there to be edited, so it is folded much later.
const LONG_MESSAGE: Size = Size { lines: 200, bytes: 10_000 };
const IMAGES: [&str; 5] = ["png", "jpg", "jpeg", "gif", "webp"];

pub struct Composer {
    pub field: Field,
    pub memory: Memory,
    pub completer: Completer,
    /// Each folded paste: what stands for it in the field, and its text.
    pastes: Vec<(String, String)>,
    browsing: Option<Browsing>,
    /// The first character did not come from a paste.
    owns_start: bool,
}

/// An earlier message is in the field.
#[derive(Clone)]
struct Browsing {
    /// How many messages back it is.
    back: usize,
    /// What was being written before.
    draft: String,
    owns_start: bool,
}

impl Composer {
    pub fn new(memory: Memory, completer: Completer) -> Self {
        let (field, pastes) = (Field::default(), Vec::new());
        let mut composer = Self { field, memory, completer, pastes, browsing: None, owns_start: false };
        let draft = composer.memory.take_draft();
        composer.set(&draft);
        composer
    }

    /// The whole message, with its pastes unfolded. One that only looks like a command starts with a space, so that it
    /// is still plain text when it comes back from the history, the draft or the queue.
    pub fn text(&self) -> String {
        let text = self.unfolded();
        let is_one_visible_line = || !text.trim_end().contains('\n') && text == self.field.text();
        if !text.starts_with("![") && (self.owns_start || is_one_visible_line()) { text } else { as_plain_text(text) }
    }

    fn unfolded(&self) -> String {
        let folded = self.field.text();
        let (mut text, mut rest) = (String::new(), folded.as_str());
        let next = |rest: &str| self.pastes.iter().filter_map(|paste| Some((rest.find(&paste.0)?, paste))).min();
        while let Some((start, (label, paste))) = next(rest) {
            text.extend([&rest[..start], paste]);
            rest = &rest[start + label.len()..];
        }
        text + rest
    }

    pub fn set(&mut self, text: &str) {
        let text = if LONG_MESSAGE.is_passed_by(text) { self.fold(text) } else { text.to_owned() };
        self.field.set(&text);
        (self.browsing, self.owns_start) = (None, true);
    }

    /// Empties the field, and remembers what it held.
    pub fn take(&mut self) -> String {
        let text = self.text();
        self.memory.remember(&text);
        (self.field, self.browsing) = (Field::default(), None);
        self.pastes.clear();
        text
    }

    pub fn paste(&mut self, text: &str) {
        let text = if LONG_PASTE.is_passed_by(text) {
            self.fold(text)
        } else {
            dropped_image(text).map_or_else(|| text.to_owned(), |path| mention(&path))
        };
        self.owns_start &= !self.field.is_at_start();
        self.field.insert(&text);
    }

    fn fold(&mut self, text: &str) -> String {
        let label = format!("[paste {}: {}]", self.pastes.len() + 1, count(text.lines().count(), "line"));
        self.pastes.push((label.clone(), text.to_owned()));
        label
    }

    pub fn key(&mut self, key: Key) {
        let (was_at_start, text) = (self.field.is_at_start(), self.field.text());
        let before = self.field.around_cursor().0;
        let paste = self.pastes.iter().find(|(label, _)| before.ends_with(label));
        match (key.plain(), paste) {
            (Some(Code::Backspace), Some((label, _))) => self.field.replace_before(label.len(), ""),
            _ if self.field.key(key) => {}
            (Some(Code::Up), _) => return self.browse(1),
            (Some(Code::Down), _) => return self.browse(-1),
            _ => {}
        }
        if (was_at_start || self.field.is_at_start()) && self.field.text() != text {
            self.owns_start = matches!(key.plain(), Some(Code::Char(_)));
        }
    }

    pub fn is_browsing(&self) -> bool {
        self.browsing.is_some()
    }

    fn browse(&mut self, by: isize) {
        let at_draft = || Browsing { back: 0, draft: self.field.text(), owns_start: self.owns_start };
        let browsing = self.browsing.clone().unwrap_or_else(at_draft);
        let Some(back) = browsing.back.checked_add_signed(by) else { return };
        if back == 0 {
            self.set(&browsing.draft);
            self.owns_start = browsing.owns_start;
        } else if let Some(text) = self.memory.history().iter().nth_back(back - 1).cloned() {
            self.set(&text);
            self.browsing = Some(Browsing { back, ..browsing });
        }
    }
}

/// The name in `/name arguments`. A message may well begin with a path such as `/etc/hosts`, or with `/** a comment */`.
pub fn command_name(text: &str) -> Option<&str> {
    let name = text.strip_prefix('/')?.split(char::is_whitespace).next()?;
    name.chars().all(|letter| letter.is_alphanumeric() || ":_-".contains(letter)).then_some(name)
}

/// Nothing that starts with a space is taken for a command, here or by the engine.
pub fn as_plain_text(text: String) -> String {
    if text.starts_with('!') || command_name(&text).is_some() { format!(" {text}") } else { text }
}

/// How a message names a file to attach.
fn mention(path: &str) -> String {
    if path.contains(' ') { format!("@\"{path}\" ") } else { format!("@{path} ") }
}

/// A file that is dragged onto a terminal arrives as a paste of its path, quoted for a shell.
fn dropped_image(paste: &str) -> Option<String> {
    let [word] = <[String; 1]>::try_from(shlex::split(paste)?).ok()?;
    let path = Path::new(&word);
    let extension = path.extension()?.to_str()?.to_lowercase();
    (IMAGES.contains(&&*extension) && path.is_absolute() && path.is_file()).then_some(word)
}
