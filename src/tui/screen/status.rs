//! The line above the composer: what is going on and for how long, or a passing word to the user.

use std::{
    ops::RangeInclusive,
    time::{Duration, Instant},
};

use indicatif::HumanBytes;

use crate::{
    protocol::{Activity, EventKind, text::count},
    tui::{
        look::{
            format::{bar, duration, spinner},
            text::{Row, first_line, fit, paragraph, row_width, span, spread, width},
            theme::{ACCENT, MUTED, PLAIN, WARNING},
        },
        model::Model,
        pane,
    },
};

/// The widths that a progress bar may have. With less room there is none.
const BAR: RangeInclusive<usize> = 8..=30;

struct Retry {
    at: Instant,
    /// The one that failed.
    attempt: u32,
    reason: String,
}

struct Progress {
    label: String,
    done: u64,
    total: Option<u64>,
}

#[derive(Default)]
pub struct Status {
    /// Shown until the next key.
    pub flash: Option<String>,
    /// The key before this one offered to quit.
    pub quitting: bool,
    offered_quit: bool,
    since: Option<Instant>,
    doing: String,
    retry: Option<Retry>,
    progress: Option<Progress>,
    asking: bool,
    run_ended: bool,
}

impl Status {
    pub fn follow(&mut self, event: &EventKind) {
        match event {
            EventKind::State { state } if state.activity == Activity::Idle => {
                (self.since, self.retry, self.progress) = (None, None, None);
            }
            EventKind::State { .. } if self.since.is_none() => {
                (self.since, self.doing, self.run_ended) = (Some(Instant::now()), "Working".into(), false);
            }
            EventKind::Retrying { attempt, wait_ms, reason } => {
                let at = Instant::now() + Duration::from_millis(*wait_ms);
                self.retry = Some(Retry { at, attempt: *attempt, reason: reason.clone() });
                self.doing = "Waiting for the model".into();
                return;
            }
            EventKind::Progress { label, done, total } => {
                self.progress =
                    (Some(*done) != *total).then(|| Progress { label: label.clone(), done: *done, total: *total });
            }
            EventKind::Question { .. } => self.asking = true,
            EventKind::QuestionClosed { .. } => self.asking = false,
            EventKind::RunFinished { .. } => self.run_ended = true,
            _ => {}
        }
        if let Some(doing) = pane::activity(event) {
            (self.doing, self.retry, self.progress) = (doing, None, None);
        }
    }

    pub fn is_asking(&self) -> bool {
        self.asking
    }

    /// Whether the last work was a run, which has said for itself how it ended.
    pub fn run_just_ended(&self) -> bool {
        self.run_ended
    }

    pub fn key_pressed(&mut self) {
        (self.flash, self.quitting) = (None, std::mem::take(&mut self.offered_quit));
    }

    pub fn offer_quit(&mut self, text: String) {
        (self.flash, self.offered_quit) = (Some(text), true);
    }

    /// Never empty, so that the conversation does not jump when work starts and ends.
    pub fn rows(&self, model: &Model, width: usize) -> Vec<Row> {
        if let Some(text) = &self.flash {
            return paragraph(text, WARNING, width);
        }
        let behind = !model.conversation.is_following() && model.found.is_none();
        let right =
            Row::from_iter(behind.then(|| span(format!("↓ {} goes to the latest", model.label("bottom")), ACCENT)));
        vec![spread(self.work(model, width), right, width)]
    }

    fn work(&self, model: &Model, width: usize) -> Row {
        let elapsed = self.since.map(|since| since.elapsed());
        let lead = vec![span(format!("{} ", spinner(elapsed.unwrap_or_default())), ACCENT)];
        let room = width.saturating_sub(row_width(&lead));
        let time = elapsed.map(duration).unwrap_or_default();
        let row = if let Some(progress) = &self.progress {
            progress.row(time, room)
        } else if let Some(row) = self.retry.as_ref().and_then(Retry::row) {
            row
        } else if elapsed.is_some() && !self.asking {
            let doing = match model.pane.running() {
                0 | 1 => self.doing.clone(),
                running => format!("Running {}", count(running, "task")),
            };
            labelled(doing, time, room)
        } else {
            return Row::new();
        };
        [lead, row].concat()
    }
}

impl Retry {
    /// None once the wait is over.
    fn row(&self) -> Option<Row> {
        let seconds = self.at.checked_duration_since(Instant::now())?.as_secs() + 1;
        let text = format!("Retrying in {seconds}s (attempt {}): {}", self.attempt, first_line(&self.reason));
        Some(vec![span(text, WARNING)])
    }
}

impl Progress {
    /// The label names the file, so the bar gets only the room that is left.
    fn row(&self, time: String, width: usize) -> Row {
        // A single step, such as a summary, has no share to show.
        let Some(total) = self.total.filter(|&total| total > 1) else {
            let figure = if self.done > 0 { HumanBytes(self.done).to_string() } else { time };
            return self.named(figure, width);
        };
        let figure = format!("{:>2}% of {}", self.done.saturating_mul(100) / total, HumanBytes(total));
        let mut row = self.named(figure, width);
        let room = width.saturating_sub(row_width(&row) + 2).min(*BAR.end());
        if BAR.contains(&room) {
            row.push(span("  ", PLAIN));
            row.extend(bar(self.done, total, room));
        }
        row
    }

    /// Where `Downloading owner/model/file` does not fit, the file's own name is the part to keep.
    fn named(&self, figure: String, room: usize) -> Row {
        let fits = width(&self.label) + 2 + width(&figure) <= room;
        let label = match self.label.split_once(' ').zip(self.label.rsplit_once('/')) {
            Some(((verb, _), (_, file))) if !fits => format!("{verb} …/{file}"),
            _ => self.label.clone(),
        };
        labelled(label, figure, room)
    }
}

/// The label gives way to the figure after it.
fn labelled(label: String, figure: String, width: usize) -> Row {
    let figure = vec![span(format!("  {figure}"), MUTED)];
    [fit(vec![span(label, PLAIN)], width.saturating_sub(row_width(&figure))), figure].concat()
}
