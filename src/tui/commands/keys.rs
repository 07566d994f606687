//! Keys, their names, and which command each one runs.

use std::{collections::BTreeMap, fmt};

use ratatui_textarea::Key as Code;

use super::Spec;
use crate::tui::model::Model;

const NAMES: [(&str, Code); 14] = [
    ("Enter", Code::Enter),
    ("Tab", Code::Tab),
    ("Esc", Code::Esc),
    ("Space", Code::Char(' ')),
    ("Backspace", Code::Backspace),
    ("Delete", Code::Delete),
    ("Up", Code::Up),
    ("Down", Code::Down),
    ("Left", Code::Left),
    ("Right", Code::Right),
    ("Home", Code::Home),
    ("End", Code::End),
    ("PageUp", Code::PageUp),
    ("PageDown", Code::PageDown),
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Key {
    pub code: Code,
    pub ctrl: bool,
    pub alt: bool,
    /// Never set for a character, which has a case.
    pub shift: bool,
}

impl Key {
    /// Reads a name such as `ctrl+a`, `Shift+Tab` or `f1`.
    pub fn parse(name: &str) -> Option<Self> {
        let mut parts = name.trim().rsplit('+');
        let last = parts.next()?;
        let mut key = Self { code: Code::Null, ctrl: false, alt: false, shift: false };
        for modifier in parts {
            match &*modifier.to_lowercase() {
                "ctrl" => key.ctrl = true,
                "alt" => key.alt = true,
                "shift" => key.shift = true,
                _ => return None,
            }
        }
        key.code = match (last.parse::<char>(), NAMES.iter().find(|(name, _)| name.eq_ignore_ascii_case(last))) {
            (Ok(character), _) if key.ctrl || key.alt => Code::Char(character.to_ascii_lowercase()),
            (Ok(character), _) if key.shift => Code::Char(character.to_ascii_uppercase()),
            (Ok(character), _) => Code::Char(character),
            (_, Some(&(_, code))) => code,
            _ => Code::F(last.strip_prefix(['f', 'F'])?.parse().ok()?),
        };
        key.shift &= !matches!(key.code, Code::Char(_));
        Some(key)
    }

    pub fn is(self, name: &str) -> bool {
        Self::parse(name) == Some(self)
    }

    /// The key, if no modifier is held.
    pub fn plain(self) -> Option<Code> {
        (!self.ctrl && !self.alt && !self.shift).then_some(self.code)
    }

    pub fn character(self) -> Option<char> {
        if let Some(Code::Char(character)) = self.plain() { Some(character) } else { None }
    }

    pub fn is_typed(self) -> bool {
        matches!(self.plain(), Some(Code::Char(_) | Code::Backspace))
    }

    /// Whether the composer needs it, so that as a command it works only in the plan pane.
    pub fn is_for_pane(self) -> bool {
        matches!(self.plain(), Some(Code::Char(_) | Code::Enter))
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (held, name) in [(self.ctrl, "Ctrl+"), (self.alt, "Alt+"), (self.shift, "Shift+")] {
            f.write_str(if held { name } else { "" })?;
        }
        match (self.code, NAMES.iter().find(|(_, code)| *code == self.code)) {
            (_, Some((name, _))) => f.write_str(name),
            (Code::Char(character), _) if self.ctrl || self.alt => write!(f, "{}", character.to_ascii_uppercase()),
            (Code::Char(character), _) => write!(f, "{character}"),
            (Code::F(number), _) => write!(f, "F{number}"),
            _ => Ok(()),
        }
    }
}

/// A key may be bound to several commands. It runs the first that applies; the user's own bindings come first.
pub struct Keymap(Vec<(Key, &'static Spec)>);

impl Keymap {
    /// Also returns what is wrong with the user's bindings.
    pub fn new(own: &BTreeMap<String, Vec<String>>) -> (Self, Vec<String>) {
        let (mut bindings, mut problems) = (Vec::new(), Vec::new());
        for (name, keys) in own {
            match (Spec::named(name), keys.iter().map(|key| Key::parse(key).ok_or(key)).collect::<Result<Vec<_>, _>>())
            {
                (None, _) => {
                    problems.push(format!("[keys] in the settings names {name}, which is no command; see /help"))
                }
                (_, Err(key)) => problems.push(format!("[keys] {name}: \"{key}\" is no key; write one as \"ctrl+x\"")),
                (Some(spec), Ok(keys)) => bindings.push((spec, keys)),
            }
        }
        for spec in Spec::all() {
            if bindings.iter().all(|(bound, _)| bound.name != spec.name) {
                bindings.push((spec, spec.keys.iter().filter_map(|key| Key::parse(key)).collect()));
            }
        }
        let pairs = bindings.into_iter().flat_map(|(spec, keys)| keys.into_iter().map(move |key| (key, spec)));
        (Self(pairs.collect()), problems)
    }

    pub fn command(&self, key: Key, model: &Model) -> Option<&'static Spec> {
        let free = |spec: &Spec| match key.is_for_pane() {
            true => model.pane.focused,
            false => !spec.only_when_empty || model.composer.field.is_empty(),
        };
        self.0.iter().find(|(bound, spec)| *bound == key && free(spec) && spec.when.holds(model)).map(|&(_, spec)| spec)
    }

    pub fn keys(&self, name: &str) -> impl Iterator<Item = Key> {
        self.0.iter().filter(move |(_, spec)| spec.name == name).map(|&(key, _)| key)
    }

    /// What to press or type for a command, from the plan pane or from the composer.
    pub fn label(&self, name: &str, in_pane: bool) -> String {
        debug_assert!(Spec::named(name).is_some(), "no command is named {name}");
        let letter = self.keys(name).find(|key| in_pane && key.is_for_pane());
        let key = letter.or_else(|| self.keys(name).find(|key| !key.is_for_pane()));
        key.map_or_else(|| format!("/{name}"), |key| key.to_string())
    }
}
