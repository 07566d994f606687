//! What the plan pane shows around the tasks: description, findings, context, risks, validation and notes.

use super::Pane;
use crate::{
    plan::{FindingLevel, PlanDocument, Severity},
    tui::{
        conversation::Tone,
        look::{
            text::{Row, fit, hang, padded, span},
            theme::{BAD, CODE, MUTED, PLAIN, WARNING},
        },
        markdown,
    },
};

const LABEL: usize = 9;
/// How many rows of the description and of the context are shown at least.
const FOLDED: usize = 3;

pub fn before_tasks(pane: &Pane, plan: &PlanDocument, width: usize) -> Vec<Row> {
    let gap = || pane.port.roomy.then(Row::new);
    let mut rows = Vec::from_iter(gap());
    let reviewing = !pane.has_begun() || pane.details;
    let most = if pane.details { usize::MAX } else { pane.port.allowance.max(FOLDED) };
    let prose = |text: &str, width: usize| clipped(text, most, width);
    if reviewing {
        rows.extend(prose(&plan.description, width));
        rows.extend(gap().filter(|_| !plan.description.is_empty()));
    }
    if let Some(view) = pane.saved() {
        for finding in view.findings.iter().filter(|finding| reviewing || finding.level == FindingLevel::Error) {
            // A warning about a task is shown with that task.
            match (finding.level, finding.task) {
                (FindingLevel::Error, _) => rows.extend(Tone::Bad.rows(&finding.message, width)),
                (FindingLevel::Warning, None) => rows.extend(Tone::Warning.rows(&finding.message, width)),
                (FindingLevel::Warning, Some(_)) => {}
            }
        }
        if !view.stale.is_empty() {
            let text = format!("Stale: changed since the plan was made: {}", view.stale.join(", "));
            rows.extend(Tone::Warning.rows(&text, width));
        }
        if view.rehearsed {
            rows.extend(
                Tone::Quiet.rows("Rehearsed in a copy. Your files are as they were until you /apply it.", width),
            );
        }
    }
    if reviewing {
        let inner = width.saturating_sub(LABEL);
        rows.extend(labelled("Context", prose(&plan.context, inner)));
        let risks = plan.risks.iter().flat_map(|risk| {
            let style = match risk.severity {
                Severity::Low => MUTED,
                Severity::Medium => WARNING,
                Severity::High | Severity::Critical => BAD,
            };
            let severity = span(format!("{:?}: ", risk.severity).to_lowercase(), style);
            hang(vec![span("▲ ", style)], &[vec![severity], markdown::inline(&risk.description, PLAIN)].concat(), inner)
        });
        rows.extend(labelled("Risks", risks.collect()));
        rows.extend(rows.last().is_some_and(|last| !last.is_empty()).then(Row::new));
    }
    rows
}

pub fn after_tasks(pane: &Pane, plan: &PlanDocument, width: usize) -> Vec<Row> {
    let inner = width.saturating_sub(LABEL);
    let checks = plan.validation.iter().flat_map(|check| hang(Row::new(), &[span(check.clone(), CODE)], inner));
    let mut rows: Vec<Row> = labelled("Finally", checks.collect()).collect();
    if plan.tasks.is_empty() && pane.saved().is_some() {
        rows.extend(Tone::Warning.rows("It has no tasks, so it cannot be run yet.", width));
    }
    if pane.saved().is_some() && (pane.details || !pane.has_begun()) {
        let notes = markdown::render(&plan.other_text(), width);
        rows.extend((!notes.is_empty() && (!rows.is_empty() || !pane.port.roomy)).then(Row::new));
        rows.extend(notes);
    }
    if let Some(mirror) = pane.saved().and_then(|view| view.mirror.as_ref()).filter(|_| pane.details) {
        rows.extend(labelled("File", hang(Row::new(), &[span(mirror.display().to_string(), MUTED)], inner)));
    }
    rows
}

/// At most so many rows of Markdown, with a mark if there is more.
pub fn clipped(text: &str, most: usize, width: usize) -> Vec<Row> {
    let mut rows = if most == 0 { Vec::new() } else { markdown::render(text, width) };
    if rows.len() > most {
        rows.truncate(most);
        rows.pop_if(|last| last.is_empty());
        let last = rows.pop().unwrap_or_default();
        rows.push(fit([last, vec![span(" …", MUTED)]].concat(), width));
    }
    rows
}

fn labelled(label: &str, rows: Vec<Row>) -> impl Iterator<Item = Row> {
    let labels = std::iter::once(label).chain(std::iter::repeat(""));
    labels.zip(rows).map(|(label, row)| [vec![span(padded(label, LABEL), MUTED)], row].concat())
}
