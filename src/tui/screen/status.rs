//! The line above the composer: what is going on and for how long, or a passing word to the user.

use std::time::{Duration, Instant};

use crate::{
    protocol::{Activity, EventKind},
    tui::{
        look::{
            format::{bar, count, duration, spinner},
            text::{Row, first_line, fit, paragraph, span, spread},
            theme::{ACCENT, MUTED, PLAIN, WARNING},
        },
        model::Model,
        pane,
    },
};

#[derive(Default)]
pub struct Status {
    /// Shown until the next key.
    pub flash: Option<String>,
    /// The key before this one offered to quit.
    pub quitting: bool,
    offered_quit: bool,
    since: Option<Instant>,
    doing: String,
    /// When the request is sent again, which attempt failed, and why.
    retry: Option<(Instant, u32, String)>,
    progress: Option<(String, u64, Option<u64>)>,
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
                (self.retry, self.doing) = (Some((at, *attempt, reason.clone())), "Waiting for the model".into());
                return;
            }
            EventKind::Progress { label, done, total } => {
                self.progress = (Some(*done) != *total).then(|| (label.clone(), *done, *total));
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
            Row::from_iter(behind.then(|| span(format!("↓ {} follows the end", model.label("bottom")), ACCENT)));
        vec![spread(self.work(model, width), right, width)]
    }

    fn work(&self, model: &Model, width: usize) -> Row {
        let elapsed = self.since.map(|since| since.elapsed());
        let mut row = vec![span(format!("{} ", spinner(elapsed.unwrap_or_default())), ACCENT)];
        let retry = self
            .retry
            .as_ref()
            .and_then(|(at, attempt, why)| Some((at.checked_duration_since(Instant::now())?, attempt, why)));
        match (&self.progress, retry, elapsed) {
            (Some((label, done, total)), ..) => {
                row.extend(fit(vec![span(format!("{label} "), PLAIN)], width / 2));
                match *total {
                    Some(total) => {
                        row.extend(bar(*done, total, (width / 4).min(30)));
                        row.push(span(format!(" {}%", done.saturating_mul(100) / total.max(1)), MUTED));
                    }
                    None if *done > 0 => row.push(span(indicatif::HumanBytes(*done).to_string(), MUTED)),
                    None => {}
                }
            }
            (_, Some((wait, attempt, reason)), _) => {
                let text = format!("Retrying in {}s (attempt {attempt}): {}", wait.as_secs() + 1, first_line(reason));
                row.push(span(text, WARNING));
            }
            (.., Some(elapsed)) if !self.asking => {
                let doing = match model.pane.running() {
                    0 | 1 => self.doing.clone(),
                    running => format!("Running {}", count(running, "task")),
                };
                row.extend(fit(vec![span(doing, PLAIN)], width.saturating_sub(12)));
                row.push(span(format!("  {}", duration(elapsed)), MUTED));
            }
            _ => row.clear(),
        }
        row
    }
}
