//! Cuts streaming Markdown into blocks that can be laid out alone, in time linear in its length.

pub const PLAN_OPENS: &str = "<plan>";
const PLAN_CLOSES: &str = "</plan>";
/// Ten digits and a full stop.
const LONGEST_MARK: usize = 11;

#[derive(Debug, PartialEq, Eq)]
pub enum Piece {
    /// A block of prose begins. `gap` says that an empty row goes before it.
    Prose {
        gap: bool,
        indent: usize,
    },
    Code {
        language: String,
        indent: usize,
    },
    Plan,
    /// More of the latest block.
    Text(String),
}

#[derive(Default)]
enum Inside {
    #[default]
    Nothing,
    Prose {
        indent: usize,
    },
    Code {
        fence: String,
        indent: usize,
    },
    Plan,
}

#[derive(Default)]
pub struct Splitter {
    inside: Inside,
    /// The line so far. It is held back until it is clear which block it belongs to.
    line: String,
    /// The rest of this line goes straight to the latest block.
    placed: bool,
    after_blank: bool,
    pieces: Vec<Piece>,
}

impl Splitter {
    pub fn push(&mut self, text: &str) -> Vec<Piece> {
        for part in text.split_inclusive('\n') {
            let ends = part.ends_with('\n');
            self.line.push_str(part);
            if self.placed {
                self.pieces.push(Piece::Text(part.to_owned()));
            } else if ends || (!part.trim().is_empty() && !self.is_ambiguous()) {
                self.place(&self.line.clone());
                self.placed = true;
            }
            if ends {
                // As in "Here it is: <plan>".
                if matches!(self.inside, Inside::Prose { .. }) && self.line.trim_end().ends_with(PLAN_OPENS) {
                    self.place(PLAN_OPENS);
                }
                self.line.clear();
                self.placed = false;
            }
        }
        std::mem::take(&mut self.pieces)
    }

    /// Ends the text, and is ready for another.
    pub fn finish(&mut self) -> Vec<Piece> {
        let pieces = if self.line.is_empty() { Vec::new() } else { self.push("\n") };
        *self = Self::default();
        pieces
    }

    fn is_ambiguous(&self) -> bool {
        let start = self.line.trim_start();
        let may_be = |mark: &str| mark.starts_with(start) || start.starts_with(mark);
        match self.inside {
            Inside::Plan => true,
            Inside::Code { .. } => may_be("```") || may_be("~~~"),
            _ if start.len() <= LONGEST_MARK && start.chars().all(is_list_mark) => true,
            _ => ["```", "~~~", PLAN_OPENS].into_iter().any(may_be),
        }
    }

    fn place(&mut self, line: &str) {
        let start = line.trim_start_matches(' ');
        let depth = line.len() - start.len();
        match &self.inside {
            Inside::Plan => {
                let (plan, rest) = line.split_once(PLAN_CLOSES).map_or((line, None), |(plan, rest)| (plan, Some(rest)));
                self.pieces.push(Piece::Text(plan.to_owned()));
                if let Some(rest) = rest {
                    (self.inside, self.after_blank) = (Inside::Nothing, true);
                    self.place(rest);
                }
            }
            Inside::Code { fence, indent } => {
                if closes_fence(start, fence) && depth < indent + 4 {
                    (self.inside, self.after_blank) = (Inside::Nothing, true);
                } else {
                    self.pieces.push(Piece::Text(line[depth.min(*indent)..].to_owned()));
                }
            }
            _ if start.trim().is_empty() => {
                self.after_blank = true;
                if matches!(self.inside, Inside::Prose { .. }) {
                    self.pieces.push(Piece::Text("\n".into()));
                }
            }
            _ => self.place_outside(line, depth),
        }
    }

    fn place_outside(&mut self, line: &str, depth: usize) {
        let start = &line[depth..];
        let after_blank = std::mem::take(&mut self.after_blank);
        if let Some(plan) = start.strip_prefix(PLAN_OPENS) {
            self.inside = Inside::Plan;
            self.pieces.push(Piece::Plan);
            return self.place(plan);
        }
        if let Some((fence, language)) = opening_fence(start) {
            self.inside = Inside::Code { fence: fence.to_owned(), indent: depth };
            return self.pieces.push(Piece::Code { language: language.to_owned(), indent: depth });
        }
        let indent = match self.inside {
            Inside::Prose { indent } if depth > indent || (depth == indent && !after_blank && !is_item(start)) => {
                indent
            }
            ref inside => {
                self.pieces.push(Piece::Prose { gap: after_blank || matches!(inside, Inside::Nothing), indent: depth });
                self.inside = Inside::Prose { indent: depth };
                depth
            }
        };
        self.pieces.push(Piece::Text(line[indent..].to_owned()));
    }
}

fn is_list_mark(character: char) -> bool {
    character.is_ascii_digit() || "-*+.)".contains(character)
}

fn is_item(start: &str) -> bool {
    let Some((mark, _)) = start.split_once(' ') else { return false };
    matches!(mark, "-" | "*" | "+") || mark.strip_suffix(['.', ')']).is_some_and(|number| number.parse::<u32>().is_ok())
}

pub(super) fn closes_fence(start: &str, fence: &str) -> bool {
    start.starts_with(fence) && start.trim_end().chars().all(|mark| fence.starts_with(mark))
}

/// The fence and the language, if the line opens a code block.
pub(super) fn opening_fence(start: &str) -> Option<(&str, &str)> {
    let mark = start.chars().next().filter(|mark| matches!(mark, '`' | '~'))?;
    let (fence, info) = start.split_at(start.len() - start.trim_start_matches(mark).len());
    let language = info.trim().split([' ', ',', ':', '{']).next().unwrap_or_default();
    (fence.len() >= 3 && !info.contains('`')).then_some((fence, language))
}
