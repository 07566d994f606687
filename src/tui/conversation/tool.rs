//! A tool call in the conversation: one line that expands, with live output, a diff, or a sub-agent's steps.

use crate::{
    protocol::{CallId, EventKind, FileDiff, ToolResult, ToolStatus, text::count},
    tui::look::{
        diff,
        format::cost,
        text::{Row, first_line, fit, hang, indented, row_width, span, tail},
        theme::{ACCENT, BAD, FAINT, GOOD, MUTED, PLAIN, WARNING},
    },
};

/// How much is shown of a call that is not expanded.
pub const LIVE_LINES: usize = 4;
const DIFF_LINES: usize = 12;
const FORGOTTEN: &str = "This is too far back to be kept on the screen. /pager has it.";

pub struct Tool {
    pub call: CallId,
    pub output: String,
    title: String,
    summary: String,
    status: Option<ToolStatus>,
    diff: Option<FileDiff>,
    /// The calls of its sub-agent, and what that has cost.
    steps: Vec<String>,
    cost: Option<f64>,
}

impl Tool {
    pub fn new(call: CallId, title: String) -> Self {
        let (output, summary) = Default::default();
        Self { call, output, title, summary, status: None, diff: None, steps: Vec::new(), cost: None }
    }

    pub fn is_running(&self) -> bool {
        self.status.is_none()
    }

    pub fn finish(&mut self, result: &ToolResult) {
        if !result.display.title.is_empty() {
            self.title.clone_from(&result.display.title);
        }
        self.summary.clone_from(&result.display.summary);
        self.diff.clone_from(&result.display.diff);
        (self.status, self.output) = (Some(result.status), result.content.clone());
    }

    pub fn stop(&mut self) {
        (self.status, self.summary) = (Some(ToolStatus::Refused), "stopped".into());
    }

    /// Returns how many bytes that frees.
    pub fn forget_output(&mut self) -> usize {
        let size = self.output_size();
        (self.output, self.diff) = (FORGOTTEN.into(), None);
        size
    }

    pub fn output_size(&self) -> usize {
        self.output.len() + self.diff.as_ref().map_or(0, |diff| diff.patch.len())
    }

    /// Notes an event of its sub-agent.
    pub fn follow(&mut self, event: &EventKind) {
        match event {
            EventKind::ToolStarted { title, .. } => self.steps.push(first_line(title).to_owned()),
            EventKind::ReplyFinished { cost: Some(cost), .. } => *self.cost.get_or_insert(0.0) += cost,
            _ => {}
        }
    }

    pub fn text(&self) -> String {
        format!("{} {}\n{}", self.title, self.summary, self.diff.as_ref().map_or(&self.output, |diff| &diff.patch))
    }

    pub fn rows(&self, width: usize, expanded: bool) -> Vec<Row> {
        let mut rows = self.head(width, expanded);
        let inner = width.saturating_sub(4);
        let live = match self.status {
            _ if expanded => usize::MAX,
            None | Some(ToolStatus::Error) => LIVE_LINES,
            Some(_) => 0,
        };
        let steps = self.steps.iter().skip(self.steps.len().saturating_sub(live));
        rows.extend(quoted(steps.map(|step| fit(vec![span(step.clone(), MUTED)], inner)).collect()));
        if let Some(diff) = &self.diff {
            // A few more lines are shown rather than counted.
            let all = diff.patch.lines().count();
            let shown = if expanded || all <= DIFF_LINES + DIFF_LINES / 2 { all } else { DIFF_LINES };
            rows.extend(indented(2, diff::rows(diff, shown, width.saturating_sub(2))));
            rows.extend(indented(2, more(all - shown)));
        } else if self.output.trim() != self.summary {
            rows.extend(quoted(tail(&self.output, live, MUTED, inner)));
        }
        rows
    }

    fn head(&self, width: usize, expanded: bool) -> Vec<Row> {
        let (mark, style) = match self.status {
            None => ("● ", ACCENT),
            Some(ToolStatus::Ok) => ("✓ ", GOOD),
            Some(ToolStatus::Error) => ("✗ ", BAD),
            Some(ToolStatus::Refused) => ("⊘ ", WARNING),
        };
        let steps = (self.is_running() && !self.steps.is_empty()).then(|| count(self.steps.len(), "step"));
        let notes = [Some(self.summary.clone()).filter(|text| !text.is_empty()), steps, self.cost.map(cost)];
        let notes = notes.into_iter().flatten().collect::<Vec<_>>().join(" · ");
        let went_wrong = matches!(self.status, Some(ToolStatus::Error | ToolStatus::Refused));
        let notes = vec![span(format!("  {notes}"), if went_wrong { style } else { MUTED })];
        let title = vec![span(self.title.clone(), PLAIN)];
        // The title gives way to the result, but keeps half of the row.
        let room = width.saturating_sub(2 + row_width(&notes)).max(width / 2);
        let title = if expanded { title } else { fit(vec![span(self.title.replace(['\n', '\t'], " "), PLAIN)], room) };
        hang(vec![span(mark, style)], &[title, notes].concat(), width)
    }
}

/// Output, set off by a line at its side.
pub fn quoted(rows: Vec<Row>) -> impl Iterator<Item = Row> {
    rows.into_iter().map(|row| [vec![span("  │ ", FAINT)], row].concat())
}

/// A row that says how many lines are left out, if any are.
pub fn more(hidden: usize) -> Vec<Row> {
    Vec::from_iter((hidden > 0).then(|| vec![span(format!("… {}", count(hidden, "more line")), MUTED)]))
}
