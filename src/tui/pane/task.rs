//! A task's rows in the plan pane.

use ratatui::text::Span;

use super::{Pane, sections::clipped};
use crate::{
    plan::{Evidence, FindingLevel, PlanDocument, PlanTask, TaskStatus},
    protocol::{TaskRun, text::count},
    tui::{
        conversation::Tone,
        look::{
            format::{cost, duration, millis, spinner, tokens},
            text::{Row, first_line, fit, hang, indented, padded, row_width, span, spread, tail},
            theme::{ACCENT, BAD, BOLD, CODE, FAINT, GOOD, MUTED, PLAIN, PLANNING, WARNING},
        },
        markdown,
    },
};

const OUTPUT_LINES: usize = 3;

pub fn mark(status: &TaskStatus) -> Span<'static> {
    match status {
        TaskStatus::Pending => span("○ ", MUTED),
        TaskStatus::InProgress => span("● ", ACCENT),
        TaskStatus::Completed => span("✓ ", GOOD),
        TaskStatus::Skipped => span("↷ ", MUTED),
        TaskStatus::Failed => span("✗ ", BAD),
        TaskStatus::Blocked(_) => span("⊘ ", WARNING),
    }
}

/// How a task ended and what it took, in words.
pub fn facts(task: &PlanTask, run: Option<&TaskRun>) -> Row {
    let word = task.evidence.map_or_else(|| task.status.to_string().to_lowercase(), |evidence| evidence.to_string());
    let mut row =
        vec![span(word, if task.evidence == Some(Evidence::Unchecked) { WARNING } else { mark(&task.status).style })];
    if let Some(run) = run.filter(|_| task.status != TaskStatus::Pending) {
        let tries = (run.attempts > 1).then(|| count(run.attempts as usize, "attempt"));
        let notes = [tries, Some(millis(run.elapsed_ms)), run.cost.map(cost)];
        row.extend(notes.into_iter().flatten().map(|note| span(format!(" · {note}"), MUTED)));
    }
    row
}

/// The numbers of the tasks that this one waits for.
pub fn after(plan: &PlanDocument, task: &PlanTask) -> Option<String> {
    let known = task.dependencies.iter().filter_map(|&id| plan.task(id)).map(|task| task.order.to_string());
    let all: Vec<String> = known.chain(task.unknown_dependencies.iter().cloned()).collect();
    (!all.is_empty()).then(|| format!("after {}", all.join(", ")))
}

fn field(name: &str, text: Span<'static>, width: usize) -> Vec<Row> {
    hang(vec![span(padded(name, 7), MUTED)], &[text], width)
}

impl Pane {
    pub(super) fn task_rows(&self, plan: &PlanDocument, task: &PlanTask, width: usize) -> Vec<Row> {
        let run = self.saved().and_then(|view| view.runs.iter().find(|run| run.task == task.id));
        let expanded = self.details != self.toggled.contains(&task.id);
        let digits = plan.tasks.len().to_string().len();
        let inner = width.saturating_sub(digits + 3);

        let mut lead = vec![mark(&task.status), span(format!("{:>digits$} ", task.order), MUTED)];
        let side = match self.live.get(&task.id) {
            Some(live) => {
                lead[0] = span(format!("{} ", spinner(live.since.elapsed())), ACCENT);
                vec![span(duration(live.since.elapsed()), ACCENT)]
            }
            None if task.status == TaskStatus::Pending => traits(plan, task),
            None => facts(task, run),
        };
        let title = markdown::inline(&task.title, if task.status.is_done() { PLAIN } else { BOLD });
        // The title wraps beside the rest while that leaves it half of the row.
        let beside = row_width(&side) + 2 + row_width(&title).min(inner / 2) <= inner;
        let room = if beside { width - row_width(&side) - 2 } else { width };
        let brief = self.has_begun() && !expanded && !self.port.roomy;
        let mut rows = if brief { vec![fit([lead, title].concat(), room)] } else { hang(lead, &title, room) };
        let mut body = Vec::new();
        if beside {
            rows[0] = spread(std::mem::take(&mut rows[0]), side, width);
        } else {
            body.extend(hang(Row::new(), &side, inner));
        }

        if expanded || !self.has_begun() {
            body.extend(clipped(&task.description, if expanded { usize::MAX } else { self.port.allowance }, inner));
        }
        if expanded || self.port.roomy || !self.has_begun() {
            body.extend(self.terms(task, expanded, inner));
        }
        body.extend(self.outcome(task, run, expanded, inner));
        if let Some(comment) = self.comments.get(&task.id) {
            body.extend(hang(vec![span("▎ ", PLANNING)], &[span(comment.clone(), PLANNING)], inner));
        }
        rows.extend(indented(digits + 3, body));
        rows.extend(self.port.roomy.then(Row::new));
        rows
    }

    /// What approving the task agrees to. Its check and its network grant are never cut short.
    fn terms(&self, task: &PlanTask, expanded: bool, width: usize) -> Vec<Row> {
        let mut rows = Vec::new();
        if !task.files.is_empty() || expanded {
            let files = if task.files.is_empty() { "any".into() } else { task.files.join(", ") };
            rows.extend(field("files", span(files, PLAIN), width));
        }
        rows.extend(task.check.iter().flat_map(|check| field("check", span(check.clone(), CODE), width)));
        if task.network {
            rows.extend(Tone::Warning.rows("may use the network", width));
        }
        if let Some(seconds) = task.timeout {
            rows.extend(field("limit", span(duration(std::time::Duration::from_secs(seconds)), PLAIN), width));
        }
        let findings =
            self.saved().filter(|_| expanded || !self.has_begun()).into_iter().flat_map(|view| &view.findings);
        for finding in findings.filter(|found| found.task == Some(task.order) && found.level == FindingLevel::Warning) {
            rows.extend(Tone::Warning.rows(&finding.message, width));
        }
        rows
    }

    /// What the task is doing, or how it went.
    fn outcome(&self, task: &PlanTask, run: Option<&TaskRun>, expanded: bool, width: usize) -> Vec<Row> {
        let mut rows = Vec::new();
        if let Some(live) = self.live.get(&task.id) {
            rows.push(fit(vec![span(live.activity.clone(), MUTED)], width));
            rows.extend(tail(&live.output, OUTPUT_LINES, MUTED, width));
            return rows;
        }
        match &task.status {
            TaskStatus::Blocked(reason) => rows.extend(hang(Row::new(), &[span(reason.clone(), WARNING)], width)),
            TaskStatus::Failed => {
                let (notes, output) =
                    (task.notes.as_deref().unwrap_or_default(), run.map_or("", |run| &run.check_output));
                // The notes may be the same output again.
                let own = !output.contains(first_line(notes));
                rows.extend(own.then(|| fit(vec![span(first_line(notes).to_owned(), BAD)], width)));
                rows.extend(tail(output, OUTPUT_LINES, MUTED, width));
            }
            _ => {}
        }
        let Some(run) = run.filter(|_| task.status != TaskStatus::Pending) else { return rows };
        if !run.drift.is_empty() {
            rows.extend(Tone::Warning.rows(&format!("also changed {}", run.drift.join(", ")), width));
        }
        if expanded {
            let used = format!("{} tokens in, {} out", tokens(run.usage.input), tokens(run.usage.output));
            rows.extend(field(
                "wrote",
                span(if run.files.is_empty() { "nothing".into() } else { run.files.join(", ") }, PLAIN),
                width,
            ));
            rows.extend(field("used", span(used, PLAIN), width));
        }
        rows
    }
}

/// Its dependencies, type and complexity. The stars come last so that they line up.
fn traits(plan: &PlanDocument, task: &PlanTask) -> Row {
    let stars = usize::from(task.complexity.min(5));
    let after = after(plan, task).map(|after| format!("{after} · ")).unwrap_or_default();
    vec![
        span(format!("{after}{} ", task.task_type), MUTED),
        span("★".repeat(stars), WARNING),
        span("☆".repeat(5 - stars), FAINT),
    ]
}
