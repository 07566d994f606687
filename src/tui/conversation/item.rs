//! The kinds of thing in a conversation, and the rows that each is shown as.

use std::borrow::Cow;

use ratatui::style::{Modifier, Style};

use super::tool::{self, Tool};
use crate::{
    protocol::{CheckPhase, FileDiff, NoticeLevel},
    tui::{
        look::{
            diff,
            format::{count, millis},
            text::{Row, fit, hang, indented, paragraph, span, tail},
            theme::{ACCENT, BAD, BOLD, GOOD, HEADING, MUTED, PLAIN, PLANNING, WARNING},
        },
        markdown::{self, CodeBlock},
    },
};

/// How much of a long message of the user's is shown until it is expanded.
const MESSAGE_LINES: usize = 12;
const SMALL_CHANGE: usize = 30;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tone {
    Quiet,
    Good,
    Warning,
    Bad,
}

impl Tone {
    /// A mark, so that the tone shows without colour too, and a style.
    pub fn look(self) -> (&'static str, Style) {
        match self {
            Self::Quiet => ("· ", MUTED),
            Self::Good => ("✓ ", GOOD),
            Self::Warning => ("▲ ", WARNING),
            Self::Bad => ("✗ ", BAD),
        }
    }

    pub fn rows(self, text: &str, width: usize) -> Vec<Row> {
        let (mark, style) = self.look();
        hang(vec![span(mark, style)], &[span(text.trim_end().to_owned(), style)], width)
    }
}

impl From<NoticeLevel> for Tone {
    fn from(level: NoticeLevel) -> Self {
        match level {
            NoticeLevel::Info => Self::Quiet,
            NoticeLevel::Warning => Self::Warning,
        }
    }
}

pub struct Check {
    pub command: String,
    pub phase: CheckPhase,
    pub output: String,
    /// Whether it passed, and how many milliseconds it took.
    pub end: Option<(bool, u64)>,
}

pub enum Item {
    User(String),
    /// Something that went to the model beside the user's words, such as a task or a file.
    Label(String),
    Prose {
        text: String,
        indent: usize,
    },
    Code(CodeBlock),
    /// A `<plan>` block, which the pane shows better.
    Plan(String),
    /// The source of the blocks before it, kept to be copied. It has no rows.
    Answer(String),
    Reasoning {
        text: String,
        live: bool,
    },
    Tool(Box<Tool>),
    Check(Check),
    /// What a run or an undo did to the files.
    Changes(Vec<FileDiff>),
    Notice(Tone, String),
}

impl Item {
    /// Steps follow each other with no empty row.
    pub(super) fn is_step(&self) -> bool {
        matches!(self, Self::Tool(_) | Self::Check(_) | Self::Reasoning { .. } | Self::Label(_))
    }

    pub(super) fn is_reply_text(&self) -> bool {
        matches!(self, Self::Prose { .. } | Self::Code(_) | Self::Plan(_))
    }

    pub(super) fn is_reasoning(&self) -> bool {
        matches!(self, Self::Reasoning { .. })
    }

    /// The text that a search looks through.
    pub(super) fn text(&self) -> Cow<'_, str> {
        match self {
            Self::User(text) | Self::Label(text) | Self::Plan(text) | Self::Notice(_, text) => text.into(),
            Self::Prose { text, .. } | Self::Reasoning { text, .. } => text.into(),
            Self::Code(code) => code.source().into(),
            Self::Tool(tool) => tool.text().into(),
            Self::Check(check) => format!("{}\n{}", check.command, check.output).into(),
            Self::Changes(files) => files.iter().flat_map(|file| [&*file.path, "\n", &file.patch]).collect(),
            Self::Answer(_) => "".into(),
        }
    }

    /// A code block keeps its own rows up to date, so it has none here.
    pub(super) fn rows(&self, width: usize, expanded: bool) -> Vec<Row> {
        let inner = width.saturating_sub(2);
        match self {
            Self::User(text) => user_rows(text, width, expanded),
            Self::Label(label) => hang(vec![span("◆ ", ACCENT)], &markdown::inline(label, ACCENT), width),
            Self::Prose { text, indent } => {
                let indent = (*indent).min(width / 2);
                indented(
                    indent,
                    markdown::render(text.trim_end().trim_end_matches(markdown::PLAN_OPENS), width - indent),
                )
                .collect()
            }
            Self::Plan(text) => {
                let label =
                    vec![span("Plan", PLANNING), span(if expanded { "" } else { "  shown in the plan pane" }, MUTED)];
                folded(label, PLANNING, width, expanded.then(|| markdown::render(text, inner)))
            }
            Self::Reasoning { text, live } => {
                let style = MUTED.add_modifier(Modifier::ITALIC);
                let latest = text.trim_end().lines().next_back().unwrap_or_default();
                let label = match (live, expanded) {
                    (true, false) => format!("Thinking: {}", &latest[..latest.floor_char_boundary(4 * width)]),
                    (true, true) => "Thinking".into(),
                    (false, _) => format!("Thought for {}", count(text.split_whitespace().count(), "word")),
                };
                folded(vec![span(label, style)], MUTED, width, expanded.then(|| paragraph(text.trim(), style, inner)))
            }
            Self::Tool(tool) => tool.rows(width, expanded),
            Self::Check(check) => check.rows(width, expanded),
            Self::Changes(files) => {
                // A small change is shown whole; of a large one, the files.
                let whole =
                    expanded || files.iter().map(|file| file.patch.lines().count()).sum::<usize>() <= SMALL_CHANGE;
                let shown = if whole { usize::MAX } else { 0 };
                let rows = files
                    .iter()
                    .flat_map(|file| [vec![fit(diff::heading(file), inner)], diff::rows(file, shown, inner)]);
                indented(2, rows.flatten().collect()).collect()
            }
            Self::Notice(tone, text) => tone.rows(text, width),
            Self::Code(_) | Self::Answer(_) => Vec::new(),
        }
    }
}

fn folded(label: Row, style: Style, width: usize, body: Option<Vec<Row>>) -> Vec<Row> {
    let head = [vec![span(if body.is_some() { "▾ " } else { "▸ " }, style)], label].concat();
    std::iter::once(fit(head, width)).chain(indented(2, body.unwrap_or_default())).collect()
}

fn user_rows(text: &str, width: usize, expanded: bool) -> Vec<Row> {
    let text = text.trim_end();
    let mut rows = hang(vec![span("› ", HEADING)], &[span(text.to_owned(), BOLD)], width);
    let hidden = if expanded { 0 } else { rows.len().saturating_sub(MESSAGE_LINES) };
    rows.truncate(rows.len() - hidden);
    rows.extend(indented(2, tool::more(hidden)));
    rows
}

impl Check {
    fn rows(&self, width: usize, expanded: bool) -> Vec<Row> {
        let before = self.phase == CheckPhase::Baseline;
        let (mark, style, verdict) = match self.end {
            None => ("● ", ACCENT, String::new()),
            Some((passed, _)) if before => ("· ", MUTED, if passed { "already passes" } else { "fails so far" }.into()),
            Some((true, time)) => ("✓ ", GOOD, format!("passed in {}", millis(time))),
            Some((false, time)) => ("✗ ", BAD, format!("failed in {}", millis(time))),
        };
        let name = match self.phase {
            CheckPhase::Baseline => "baseline ",
            CheckPhase::Task => "check ",
            CheckPhase::Final => "final check ",
        };
        let text = [span(name, MUTED), span(self.command.clone(), PLAIN), span(format!("  {verdict}"), style)];
        let mut rows = hang(vec![span(mark, style)], &text, width);
        let lines = match self.end {
            _ if expanded => usize::MAX,
            None => tool::LIVE_LINES,
            Some((false, _)) if !before => 2 * tool::LIVE_LINES,
            Some(_) => 0,
        };
        rows.extend(tool::quoted(tail(&self.output, lines, MUTED, width.saturating_sub(4))));
        rows
    }
}
