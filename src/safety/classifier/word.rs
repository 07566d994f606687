//! A command's argument after expansion, with marks for the parts that are only known when it runs.

use super::NamedPath;

/// Unicode sets these code points aside for a program's own use. A command that holds one is not judged.
pub mod mark {
    /// Stands for digits.
    pub const NUMBER: char = '\u{FDD0}';
    /// Stands for the name of a file, a branch or the like: unknown, but not an option.
    pub const NAME: char = '\u{FDD1}';
    /// Stands for any text at all.
    pub const ANY: char = '\u{FDD2}';
    /// Follows one of those three when it is not quoted, so that it may be several words.
    pub const SPLIT: char = '\u{FDD3}';
    /// Comes before a wildcard that is not quoted.
    pub const GLOB: char = '\u{FDD4}';
    /// The rest never reach a `Word`: the end of a word, and the braces and commas that are not quoted.
    pub const BREAK: char = '\u{FDD5}';
    pub const OPEN: char = '\u{FDD6}';
    pub const COMMA: char = '\u{FDD7}';
    pub const CLOSE: char = '\u{FDD8}';

    pub fn is_mark(c: char) -> bool {
        (NUMBER..=CLOSE).contains(&c)
    }

    pub fn is_hole(c: char) -> bool {
        (NUMBER..=SPLIT).contains(&c)
    }
}

/// What is known of a variable, or of what a command prints.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Value {
    Text(String),
    Number,
    Name,
    Any,
}

impl Value {
    /// What is still known of it once it has been cut into words, reordered or filtered.
    pub fn blurred(&self) -> Self {
        let Self::Text(text) = self else { return self.clone() };
        if !text.is_empty() && text.chars().all(|c| c.is_ascii_digit() || c == mark::NUMBER) {
            Self::Number
        } else if text.contains(['\'', '"', '\\', mark::ANY]) || text.split_whitespace().any(|it| it.starts_with('-')) {
            Self::Any
        } else {
            Self::Name
        }
    }

    /// What is known of something that is one or the other.
    pub fn or(&self, other: &Self) -> Self {
        match (self.blurred(), other.blurred()) {
            _ if self == other => self.clone(),
            (Self::Any, _) | (_, Self::Any) => Self::Any,
            (Self::Number, Self::Number) => Self::Number,
            _ => Self::Name,
        }
    }

    pub fn any_of(values: impl IntoIterator<Item = Self>) -> Self {
        values.into_iter().reduce(|all, next| all.or(&next)).unwrap_or(Self::Name)
    }

    /// Appends it to a word that is being expanded.
    pub fn expand_into(&self, out: &mut String, quoted: bool) {
        let hole = match self {
            Self::Text(text) if quoted => return out.push_str(text),
            Self::Text(text) => {
                for c in text.chars() {
                    match c {
                        ' ' | '\t' | '\n' => out.push(mark::BREAK),
                        '*' | '?' | '[' => out.extend([mark::GLOB, c]),
                        _ => out.push(c),
                    }
                }
                return;
            }
            Self::Number => mark::NUMBER,
            Self::Name => mark::NAME,
            Self::Any => mark::ANY,
        };
        out.push(hole);
        if !quoted {
            out.push(mark::SPLIT);
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Word(String);

/// The most words that one word's braces are expanded to.
const MAX_ALTERNATIVES: usize = 256;

impl Word {
    pub fn new(text: impl Into<String>) -> Self {
        Self(text.into())
    }

    /// A word, or with `many` any number of words, that a program such as `xargs` fills in.
    pub fn filled(value: &Value, many: bool) -> Self {
        let mut text = String::new();
        value.blurred().expand_into(&mut text, !many);
        Self(text)
    }

    /// The words that marked text becomes once its braces are expanded and it is split.
    pub fn split(marked: String, into: &mut Vec<Self>) {
        if !marked.contains(|c| (mark::BREAK..=mark::CLOSE).contains(&c)) {
            return into.push(Self(marked));
        }
        let mut pending = vec![marked];
        for _ in 0..MAX_ALTERNATIVES {
            let Some(text) = pending.pop() else { return };
            match expand_first_braces(&text) {
                Some(alternatives) => pending.extend(alternatives.into_iter().rev()),
                None => {
                    let text = text.replace(mark::OPEN, "{").replace(mark::COMMA, ",").replace(mark::CLOSE, "}");
                    into.extend(text.split(mark::BREAK).filter(|part| !part.is_empty()).map(Self::new));
                }
            }
        }
        into.push(Self::filled(&Value::Any, true));
    }

    /// Its text, marks included.
    pub fn raw(&self) -> &str {
        &self.0
    }

    /// Its text, if that is exactly what the program gets.
    pub fn literal(&self) -> Option<&str> {
        (!self.0.contains(mark::is_mark)).then_some(&self.0)
    }

    /// Its text with any wildcards left as they are, if no other part is unknown.
    pub fn spelling(&self) -> Option<String> {
        (!self.0.contains(mark::is_hole)).then(|| self.0.replace(mark::GLOB, ""))
    }

    /// Its text as a script in another language, if only numbers in it are unknown.
    pub fn script(&self) -> Option<String> {
        let text = self.0.replace(mark::NUMBER, "1");
        (!text.contains(mark::is_mark)).then_some(text)
    }

    pub fn path(&self) -> Option<NamedPath> {
        Some(NamedPath { text: self.spelling()?, is_glob: self.0.contains(mark::GLOB) })
    }

    pub fn may_be_many(&self) -> bool {
        self.0.contains([mark::SPLIT, mark::GLOB])
    }

    /// Whether it may become several words, and those after the first may be anything.
    pub fn may_spill(&self) -> bool {
        self.0.contains(mark::ANY) && self.0.contains(mark::SPLIT)
    }

    /// Whether it may turn out to be an option that its text does not show.
    pub fn may_hide_option(&self) -> bool {
        // A name may be empty, and then what follows it comes first.
        let rest = self.0.trim_start_matches([mark::NAME, mark::NUMBER, mark::SPLIT]);
        self.may_spill() || rest.starts_with(mark::ANY) || (rest.len() < self.0.len() && rest.starts_with('-'))
    }

    pub fn value(&self) -> Value {
        match self.literal() {
            Some(text) => Value::Text(text.to_owned()),
            None if self.may_hide_option() => Value::Any,
            None => Value::Text(self.0.replace(mark::SPLIT, "")).blurred(),
        }
    }

    pub fn replace(&self, placeholder: &str, with: &Self) -> Self {
        Self(self.0.replace(placeholder, &with.0))
    }
}

/// Expands the innermost pair of braces that closes first. None if no pair is left.
fn expand_first_braces(text: &str) -> Option<Vec<String>> {
    let first = text.find(mark::OPEN)?;
    let close = first + text[first..].find(mark::CLOSE)?;
    let open = text[..close].rfind(mark::OPEN)?;
    let (before, after) = (&text[..open], &text[close + mark::CLOSE.len_utf8()..]);
    let inside = &text[open + mark::OPEN.len_utf8()..close];
    let is_range_of = |test: fn(char) -> bool| {
        inside.contains("..") && inside.split("..").all(|end| !end.is_empty() && end.chars().all(test))
    };
    let middles = if inside.contains(mark::COMMA) {
        inside.splitn(MAX_ALTERNATIVES, mark::COMMA).map(str::to_owned).collect()
    } else if is_range_of(|c| c.is_ascii_digit()) {
        vec![Word::filled(&Value::Number, true).0]
    } else if is_range_of(|c| c.is_ascii_alphanumeric() || c == '-') {
        vec![Word::filled(&Value::Name, true).0]
    } else {
        vec![format!("{{{inside}}}")]
    };
    Some(middles.iter().map(|middle| format!("{before}{middle}{after}")).collect())
}
