//! Shows a turn or a run as lines on standard error.

use std::{
    collections::HashMap,
    io::{self, IsTerminal},
};

use indicatif::{ProgressBar, ProgressStyle};

use super::{output, render};
use crate::{
    plan::TaskStatus,
    protocol::{CheckPhase, Event, EventKind, NoticeLevel, Part, TaskId, ToolStatus},
    tui::printable,
};

const OUTPUT_LINES: usize = 15;
/// A total below this counts steps, not bytes.
const LEAST_BYTES: u64 = 1_000;

#[derive(Default)]
pub struct Progress {
    /// Replies go to standard output as they stream, so the answer is not printed again.
    live: bool,
    /// A reply that is progress if more work follows, and the answer if none does.
    held: String,
    mid_line: bool,
    /// Each task's number and status.
    tasks: HashMap<TaskId, (u32, TaskStatus)>,
    total: usize,
    /// How many tasks are in progress.
    running: usize,
    bar: Option<(String, ProgressBar)>,
}

impl Progress {
    pub fn new(live: bool) -> Self {
        Self { live, ..Self::default() }
    }

    pub fn show(&mut self, event: &Event) -> io::Result<()> {
        let own = event.parent_call.is_none();
        match &event.kind {
            EventKind::TextDelta { text } if self.live && own => {
                self.mid_line = !text.ends_with('\n');
                output::text(text)?;
            }
            EventKind::ReasoningDelta { text } if own && self.running <= 1 => {
                self.mid_line = !text.ends_with('\n');
                output::progress(text);
            }
            EventKind::ReplyFinished { text, .. } if own => {
                self.end_line();
                if event.task.is_some() {
                    self.line(event, text.trim());
                } else if !self.live {
                    self.held.clone_from(text);
                }
            }
            EventKind::ToolStarted { .. } | EventKind::ReplyStarted if own => {
                let held = std::mem::take(&mut self.held);
                self.line(event, held.trim());
            }
            EventKind::ToolFinished { result } => {
                let mark = match result.status {
                    ToolStatus::Ok => '✓',
                    ToolStatus::Error => '✗',
                    ToolStatus::Refused => '⊘',
                };
                let title = result.display.title.lines().next().unwrap_or_default();
                self.line(event, &format!("{}{mark} {title}  {}", if own { "" } else { "  " }, result.display.summary));
            }
            EventKind::UserMessage { message } if !self.is_running(event) => {
                for part in &message.parts {
                    if let Part::Note { label: Some(label), .. } = part {
                        self.line(event, label);
                    }
                }
            }
            EventKind::Retrying { attempt, wait_ms, reason } => {
                self.line(event, &format!("{reason}\nTrying again in {:.1} s (try {attempt}).", *wait_ms as f64 / 1e3));
            }
            EventKind::Plan { view: Some(view) } => self.total = view.plan.tasks.len(),
            EventKind::TaskChanged { state, .. } => {
                let known = self.tasks.insert(state.id, (state.order, state.status.clone()));
                let before = known.map(|(_, status)| status);
                if before.as_ref() == Some(&state.status) {
                    return Ok(());
                }
                self.running -= usize::from(before == Some(TaskStatus::InProgress));
                self.end_line();
                if state.status == TaskStatus::InProgress {
                    self.running += 1;
                    output::progress(&format!("\n▸ Task {} of {}: {}\n", state.order, self.total, state.title));
                } else {
                    output::progress(&render::task_line(state));
                }
            }
            EventKind::CheckFinished { command, phase, passed, output, elapsed_ms } => {
                let said = match (phase, passed) {
                    (CheckPhase::Baseline, true) => "· check passes already",
                    (CheckPhase::Baseline, false) => "· check does not pass yet",
                    (CheckPhase::Task, true) => "✓ check passed",
                    (CheckPhase::Task, false) => "✗ check failed",
                    (CheckPhase::Final, true) => "✓ final check passed",
                    (CheckPhase::Final, false) => "✗ final check failed",
                };
                self.line(event, &format!("{said}: {command}  {:.1} s", *elapsed_ms as f64 / 1e3));
                if !passed && *phase != CheckPhase::Baseline {
                    let lines: Vec<&str> = output.lines().collect();
                    self.line(
                        event,
                        render::indented(&lines[lines.len().saturating_sub(OUTPUT_LINES)..].join("\n")).trim_end(),
                    );
                }
            }
            EventKind::Progress { label, done, total } => self.advance(label, *done, *total),
            EventKind::Notice { level: NoticeLevel::Info, text } => self.line(event, text),
            EventKind::Notice { level: NoticeLevel::Warning, text } => self.line(event, &format!("warning: {text}")),
            EventKind::Error { .. } | EventKind::Question { .. } => {
                self.bar = None;
                self.end_line();
            }
            _ => {}
        }
        Ok(())
    }

    fn is_running(&self, event: &Event) -> bool {
        event.task.and_then(|task| self.tasks.get(&task)).is_some_and(|(_, status)| *status == TaskStatus::InProgress)
    }

    fn end_line(&mut self) {
        if std::mem::take(&mut self.mid_line) {
            output::progress("\n");
        }
    }

    /// A task's lines are indented; among several running tasks they carry its number.
    fn line(&mut self, event: &Event, text: &str) {
        let lead = match event.task.and_then(|task| self.tasks.get(&task)) {
            Some((order, TaskStatus::InProgress)) if self.running > 1 => format!("  [{order}] "),
            Some((_, TaskStatus::InProgress)) => "  ".into(),
            _ => String::new(),
        };
        if !text.is_empty() {
            self.end_line();
            output::progress(&text.lines().map(|line| format!("{lead}{line}\n")).collect::<String>());
        }
    }

    /// A bar on a terminal; elsewhere one line.
    fn advance(&mut self, label: &str, done: u64, total: Option<u64>) {
        self.bar.take_if(|(shown, _)| shown != label);
        if total == Some(done) {
            self.bar = None;
            return;
        }
        let measured = total.is_some_and(|total| total >= LEAST_BYTES) && io::stderr().is_terminal();
        let (_, bar) = self.bar.get_or_insert_with(|| {
            output::progress(&format!("{}\n", printable(label)));
            (label.to_owned(), ProgressBar::hidden())
        });
        if measured && bar.is_hidden() {
            *bar = ProgressBar::no_length();
            if let Ok(style) = ProgressStyle::with_template("{wide_bar} {bytes}/{total_bytes} {eta}") {
                bar.set_style(style);
            }
        }
        bar.set_length(total.unwrap_or(done));
        bar.set_position(done);
    }
}
