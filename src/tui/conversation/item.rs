//! The kinds of thing in a conversation, and the rows that each is shown as.

use std::borrow::Cow;

use ratatui::style::{Modifier, Style};

use super::tool::{self, Tool};
use crate::{
    protocol::{CheckPhase, FileDiff, NoticeLevel, text::count},
    tui::{
        look::{
            diff,
            format::millis,
            text::{Row, fit, hang, indented, span, tail},
            theme::{ACCENT, BAD, BOLD, GOOD, HEADING, MUTED, PLAIN, PLANNING, WARNING},
        },
        markdown::{self, CodeBlock, Growing, Highlighter},
    },
};

/// How much of a long message of the user's is shown until it is expanded.
const MESSAGE_LINES: usize = 12;
const MESSAGE_BYTES: usize = 16 << 10;
/// Changes with at most this many lines of patch are shown whole; of larger ones, only the files.
const SMALL_CHANGE: usize = 30;
const THOUGHT: Style = MUTED.add_modifier(Modifier::ITALIC);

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
        text: Growing,
        indent: usize,
    },
    Code(CodeBlock),
    /// A `<plan>` block, which the pane shows better.
    Plan(Growing),
    /// The source of the blocks before it, kept to be copied. It has no rows.
    Answer(String),
    Reasoning {
        text: Growing,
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
            Self::User(text) | Self::Label(text) | Self::Notice(_, text) => text.into(),
            Self::Prose { text, .. } | Self::Plan(text) | Self::Reasoning { text, .. } => text.source().into(),
            Self::Code(code) => code.source().into(),
            Self::Tool(tool) => tool.text().into(),
            Self::Check(check) => format!("{}\n{}", check.command, check.output).into(),
            Self::Changes(files) => files.iter().flat_map(|file| [&*file.path, "\n", &file.patch]).collect(),
            Self::Answer(_) => "".into(),
        }
    }

    /// Brings `rows` up to date. They are what the last call left, or empty to start afresh.
    pub(super) fn lay_out(&mut self, rows: &mut Vec<Row>, width: usize, expanded: bool, highlighter: &mut Highlighter) {
        let head = |label: String, style| {
            fit(vec![span(if expanded { "▾ " } else { "▸ " }, style), span(label, style)], width)
        };
        match self {
            Self::Code(code) => code.lay_out(rows, width, highlighter),
            Self::Prose { text, indent } => text.lay_out(rows, None, |text| {
                prose_rows(text.trim_end().trim_end_matches(markdown::PLAN_OPENS), *indent, PLAIN, width)
            }),
            Self::Plan(text) if expanded => {
                text.lay_out(rows, Some(head("Plan".into(), PLANNING)), |text| prose_rows(text, 2, PLAIN, width));
            }
            Self::Reasoning { text, live } if expanded => {
                let head = head(if *live { "Thinking" } else { "Thought" }.into(), THOUGHT);
                text.lay_out(rows, Some(head), |text| prose_rows(text, 2, THOUGHT, width));
            }
            Self::Reasoning { text, live: true } => {
                *rows = vec![head(format!("Thinking: {}", latest_sentence(text.source())), THOUGHT)];
            }
            // The rest does not grow. Whatever changes it takes its rows away.
            _ if !rows.is_empty() => {}
            Self::Reasoning { text, live: false } => {
                let words = text.source().split_whitespace().count();
                rows.push(head(format!("Thought for {}", count(words, "word")), THOUGHT));
            }
            Self::Plan(_) => {
                rows.push([head("Plan".into(), PLANNING), vec![span("  shown in the plan pane", MUTED)]].concat());
            }
            Self::User(text) => *rows = user_rows(text, width, expanded),
            Self::Label(label) => *rows = hang(vec![span("◆ ", ACCENT)], &markdown::inline(label, ACCENT), width),
            Self::Tool(tool) => *rows = tool.rows(width, expanded),
            Self::Check(check) => *rows = check.rows(width, expanded),
            Self::Changes(files) => {
                *rows = indented(2, change_rows(files, width.saturating_sub(2), expanded)).collect()
            }
            Self::Notice(tone, text) => *rows = tone.rows(text, width),
            Self::Answer(_) => {}
        }
    }
}

fn prose_rows(text: &str, indent: usize, style: Style, width: usize) -> Vec<Row> {
    let indent = indent.min(width / 2);
    let mut rows = markdown::render(text, width - indent);
    rows.iter_mut().flatten().for_each(|span| span.style = style.patch(span.style));
    indented(indent, rows).collect()
}

/// What the model is thinking now. Reasoning comes in long paragraphs, whose first words would soon be old news.
fn latest_sentence(text: &str) -> &str {
    const LOOKED_AT: usize = 400;
    let end = text[text.ceil_char_boundary(text.len().saturating_sub(LOOKED_AT))..].trim_end();
    let stops = ["\n", ". ", "? ", "! ", "。"].into_iter().filter_map(|stop| Some(end.rfind(stop)? + stop.len()));
    end[stops.filter(|&start| start < end.len()).max().unwrap_or(0)..].trim_matches(['*', '#', ' '])
}

fn change_rows(files: &[FileDiff], width: usize, expanded: bool) -> Vec<Row> {
    let headings = files.iter().map(|file| fit(diff::heading(file), width));
    if !expanded && files.iter().map(|file| file.patch.lines().count()).sum::<usize>() > SMALL_CHANGE {
        return headings.collect();
    }
    let whole =
        headings.zip(files).map(|(heading, file)| [vec![heading], diff::rows(file, usize::MAX, width)].concat());
    whole.collect::<Vec<_>>().join(&Row::new())
}

fn user_rows(text: &str, width: usize, expanded: bool) -> Vec<Row> {
    let text = text.trim_end();
    // Of a folded message, only the start is worth wrapping.
    let limit = if expanded { text.len() } else { text.floor_char_boundary(MESSAGE_BYTES) };
    let (start, rest) = text.split_at(limit);
    let mut rows = hang(vec![span("› ", HEADING)], &[span(start.to_owned(), BOLD)], width);
    let shown = if expanded { rows.len() } else { rows.len().min(MESSAGE_LINES) };
    let hidden = rows.len() - shown + rest.matches('\n').count();
    rows.truncate(shown);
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
