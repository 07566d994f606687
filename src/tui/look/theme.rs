//! Styles by meaning, and what each kind of terminal shows for them.
//!
//! A style's colour is an [`Ink`], which only the painter turns into a real colour. So a change of theme needs no new
//! layout, and no component knows what the terminal can do.

use ratatui::style::{Color, Modifier, Style};

use crate::config::{Theme, Ui};

#[derive(Clone, Copy)]
enum Ink {
    Accent,
    Planning,
    Muted,
    Faint,
    Good,
    Bad,
    Warning,
    Keyword,
    Literal,
    Quoted,
    Type,
    Function,
    AddedLine,
    RemovedLine,
    AddedWord,
    RemovedWord,
}

/// For each [`Ink`]: its number among 256 colours on a dark and on a light background, and among 16 if it has one.
/// Code takes the terminal's own first 16, which suit its background and are the shortest to write.
const COLOURS: [(u8, u8, Option<u8>); 16] = [
    (75, 26, Some(6)),
    (141, 91, Some(5)),
    (246, 242, None),
    (242, 246, None),
    (114, 28, Some(2)),
    (203, 160, Some(1)),
    (179, 130, Some(3)),
    (13, 5, Some(5)),
    (3, 1, Some(3)),
    (2, 2, Some(2)),
    (6, 6, Some(6)),
    (12, 4, Some(4)),
    (114, 28, Some(2)),
    (210, 160, Some(1)),
    (22, 194, None),
    (52, 224, None),
];

const fn ink(ink: Ink) -> Style {
    Style::new().fg(Color::Indexed(ink as u8))
}

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = PLAIN.add_modifier(Modifier::BOLD);
pub const ACCENT: Style = ink(Ink::Accent);
pub const HEADING: Style = ACCENT.add_modifier(Modifier::BOLD);
pub const PLANNING: Style = ink(Ink::Planning);
pub const MUTED: Style = ink(Ink::Muted);
pub const FAINT: Style = ink(Ink::Faint);
pub const GOOD: Style = ink(Ink::Good);
pub const BAD: Style = ink(Ink::Bad);
pub const WARNING: Style = ink(Ink::Warning);
pub const KEYWORD: Style = ink(Ink::Keyword);
pub const LITERAL: Style = ink(Ink::Literal);
pub const QUOTED: Style = ink(Ink::Quoted);
pub const CODE: Style = ink(Ink::Type);
pub const FUNCTION: Style = ink(Ink::Function);
pub const ADDED: Style = ink(Ink::AddedLine);
pub const REMOVED: Style = ink(Ink::RemovedLine);
pub const ADDED_WORD: Style = ADDED.bg(Color::Indexed(Ink::AddedWord as u8)).add_modifier(Modifier::BOLD);
pub const REMOVED_WORD: Style = REMOVED.bg(Color::Indexed(Ink::RemovedWord as u8)).add_modifier(Modifier::BOLD);

/// A label that stands out with or without colour.
pub const fn badge(style: Style) -> Style {
    style.add_modifier(Modifier::REVERSED).add_modifier(Modifier::BOLD)
}

/// Each symbol that the screen draws, and what stands for it where there is only ASCII.
const ASCII: [(&str, char); 18] = [
    ("─", '-'),
    ("│▎", '|'),
    ("╭╮╰╯┼├┤┴✓", '+'),
    ("✗", 'x'),
    ("○", 'o'),
    ("●★•⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏", '*'),
    ("☆·…", '.'),
    ("›▸→", '>'),
    ("‹←", '<'),
    ("▾↓", 'v'),
    ("↑", '^'),
    ("▲", '!'),
    ("⊘", '/'),
    ("↷", '~'),
    ("━", '='),
    ("◆", '#'),
    ("−", '-'),
    ("␛▯", '?'),
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    None,
    Sixteen,
    Full,
}

/// What the terminal can show.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Palette {
    pub depth: Depth,
    pub light: bool,
    pub ascii: bool,
}

impl Palette {
    /// A first guess from environment variables. The terminal's own word on its background comes later.
    pub fn detect(variable: impl Fn(&str) -> Option<String>) -> Self {
        let variable = |name: &str| variable(name).filter(|value| !value.is_empty());
        let term = variable("TERM").unwrap_or_default();
        let rich = ["256", "direct", "kitty", "ghostty", "alacritty", "foot", "wezterm"];
        let depth = if variable("NO_COLOR").is_some() || term == "dumb" {
            Depth::None
        } else if variable("COLORTERM").is_some() || rich.iter().any(|name| term.contains(name)) {
            Depth::Full
        } else {
            Depth::Sixteen
        };
        let locale = ["LC_ALL", "LC_CTYPE", "LANG"].into_iter().find_map(variable);
        Self {
            depth,
            light: variable("COLORFGBG").is_some_and(|pair| pair.ends_with(";15") || pair.ends_with(";7")),
            ascii: term == "linux" || locale.is_some_and(|locale| !locale.to_lowercase().contains("utf")),
        }
    }

    /// The same, as far as the settings leave it open.
    pub fn under(self, ui: &Ui) -> Self {
        let light = if ui.theme == Theme::Auto { self.light } else { ui.theme == Theme::Light };
        Self { light, ascii: ui.ascii.unwrap_or(self.ascii), ..self }
    }

    /// The terminal's number for a style's colour; none for its default.
    pub fn colour(self, colour: Color) -> Option<u8> {
        let Color::Indexed(ink) = colour else { return None };
        let &(dark, light, basic) = COLOURS.get(usize::from(ink))?;
        match self.depth {
            Depth::None => None,
            Depth::Sixteen => basic,
            Depth::Full => Some(if self.light { light } else { dark }),
        }
    }

    /// What makes up for the colours that this terminal lacks.
    pub fn stand_in(self, foreground: Color, background: Color) -> Modifier {
        if self.depth == Depth::Full {
            Modifier::empty()
        } else if background != Color::Reset {
            Modifier::UNDERLINED
        } else if [MUTED.fg, FAINT.fg].contains(&Some(foreground)) {
            Modifier::DIM
        } else {
            Modifier::empty()
        }
    }

    pub fn ascii_for(self, symbol: &str) -> Option<char> {
        let wanted = self.ascii && !symbol.is_ascii();
        wanted.then(|| ASCII.iter().find(|(symbols, _)| symbols.contains(symbol)).map(|&(_, ascii)| ascii))?
    }
}
