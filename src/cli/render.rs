//! Plans, lists, diffs and reports of undo as plain text.

use std::fmt::Write;

use chrono::{DateTime, Local, Utc};
use unicode_width::UnicodeWidthStr;

use crate::{
    plan::{Change, FieldChange, FindingLevel, PlanDiff, PlanTask, TaskStatus, Word},
    protocol::{FileChangeKind, FileDiff, PlanSummary, PlanView, RevisionSummary, SessionSummary, UndoReport},
};

pub fn indented(text: &str) -> String {
    text.lines().map(|line| format!("    {line}\n")).collect()
}

/// Columns as wide as their widest cell. With no rows it is `empty`.
pub fn table<const N: usize>(head: [&str; N], rows: impl Iterator<Item = [String; N]>, empty: &str) -> String {
    let rows: Vec<[String; N]> = std::iter::once(head.map(str::to_owned)).chain(rows).collect();
    if rows.len() == 1 {
        return format!("{empty}\n");
    }
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].width()).max().unwrap_or(0));
    let line = |row: &[String; N]| {
        let cells =
            row.iter().zip(widths).map(|(cell, width)| format!("{cell}{}", " ".repeat(width - cell.width() + 2)));
        format!("{}\n", cells.collect::<String>().trim_end())
    };
    rows.iter().map(line).collect()
}

fn time(at: DateTime<Utc>) -> String {
    at.with_timezone(&Local).format("%Y-%m-%d %H:%M").to_string()
}

pub fn sessions(sessions: &[SessionSummary]) -> String {
    let row = |s: &SessionSummary| {
        [s.id.short(), time(s.updated_at), format!("{:?}", s.mode), s.messages.to_string(), s.title.clone()]
    };
    table(
        ["ID", "UPDATED", "MODE", "MESSAGES", "TITLE"],
        sessions.iter().map(row),
        "This workspace has no such sessions.",
    )
}

pub fn plans(plans: &[PlanSummary]) -> String {
    let row = |plan: &PlanSummary| {
        let failed = if plan.failed > 0 { format!(", {} failed", plan.failed) } else { String::new() };
        let tasks = format!("{}/{}{failed}", plan.done, plan.tasks);
        [plan.id.short(), plan.name.clone(), plan.status.to_string(), tasks, time(plan.updated_at), plan.title.clone()]
    };
    table(
        ["ID", "NAME", "STATUS", "TASKS", "UPDATED", "TITLE"],
        plans.iter().map(row),
        "This workspace has no such plans.",
    )
}

pub fn revisions(revisions: &[RevisionSummary]) -> String {
    let row = |saved: &RevisionSummary| [saved.revision.to_string(), time(saved.created_at), saved.source.clone()];
    table(["REVISION", "SAVED", "BY"], revisions.iter().map(row), "")
}

/// A task's state, with its evidence or what holds it up.
pub fn task_line(task: &PlanTask) -> String {
    let (mark, state) = match (&task.status, task.evidence) {
        (TaskStatus::Completed, Some(evidence)) => ('✓', format!("Completed, {evidence}")),
        (TaskStatus::Completed, None) => ('✓', "Completed before the run".into()),
        (TaskStatus::Blocked(reason), _) => ('⊘', format!("Blocked: {reason}")),
        (TaskStatus::Failed, _) => ('✗', task.status.to_string()),
        (other, _) => ('○', other.to_string()),
    };
    format!("{mark} {}. {} ({state})\n", task.order, task.title)
}

/// The plan's text, then what the text does not say.
pub fn plan(view: &PlanView) -> String {
    let plan = &view.plan;
    let mut out = format!(
        "{}\n\n---\n{} ({}): {}, revision {}\n",
        plan.markdown.trim_end(),
        plan.name,
        plan.id,
        plan.status,
        plan.revision
    );
    if let Some(mirror) = &view.mirror {
        let _ = writeln!(out, "Mirrored to {}", mirror.display());
    }
    for task in &plan.tasks {
        out += &task_line(task);
        out.extend(task.notes.as_deref().map(indented));
    }
    if view.rehearsed {
        let _ = writeln!(out, "A rehearsal waits: `planwright plan diff|report|apply|drop {}`.", plan.name);
    }
    out + &findings(view)
}

pub fn findings(view: &PlanView) -> String {
    let found = view.findings.iter().map(|finding| {
        format!("{}: {}\n", if finding.level == FindingLevel::Error { "error" } else { "warning" }, finding.message)
    });
    found
        .chain(view.stale.iter().map(|file| format!("stale: {file} has changed since the plan was written\n")))
        .collect()
}

/// A patch that `git apply` takes.
pub fn patch(files: &[FileDiff]) -> String {
    let mut out = String::new();
    for FileDiff { path, kind, patch, .. } in files {
        let old = if *kind == FileChangeKind::Created { "/dev/null".into() } else { format!("a/{path}") };
        let new = if *kind == FileChangeKind::Deleted { "/dev/null".into() } else { format!("b/{path}") };
        let end = if patch.ends_with('\n') { "" } else { "\n" };
        let _ = if patch.starts_with("@@") {
            write!(out, "--- {old}\n+++ {new}\n{patch}{end}")
        } else {
            writeln!(out, "# {path} ({}): {}", format!("{kind:?}").to_lowercase(), patch.trim_end())
        };
    }
    out
}

pub fn undone(report: &UndoReport) -> String {
    let files =
        report.files.iter().map(|file| format!("{:?} {} (+{} -{})\n", file.kind, file.path, file.added, file.removed));
    let warnings =
        report.warnings().flat_map(|(heading, list)| list.iter().map(move |item| format!("{heading}: {item}\n")));
    files.chain(warnings).collect()
}

/// Words are marked as `git diff --word-diff` marks them.
pub fn revision_diff(diff: &PlanDiff) -> String {
    let field = |change: &FieldChange| {
        let words = change.words.iter().map(|word| match word {
            Word::Same(text) => text.clone(),
            Word::Removed(text) => format!("[-{text}-]"),
            Word::Added(text) => format!("{{+{text}+}}"),
        });
        format!("{}: {}", change.field, words.collect::<String>())
    };
    let mut out = format!("Revision {} to {}\n", diff.from, diff.to);
    out.extend(diff.fields.iter().map(|change| format!("{}\n", field(change))));
    for task in &diff.tasks {
        let mark = match task.change {
            Change::Added => "added",
            Change::Removed => "removed",
            Change::Changed => "changed",
            Change::Moved => "moved",
        };
        let from = task.moved_from.map(|order| format!(" (was {order})")).unwrap_or_default();
        let _ = writeln!(out, "{mark} {}. {}{from}", task.order, task.title);
        out.extend(task.fields.iter().map(|change| indented(&field(change))));
    }
    if diff.fields.is_empty() && diff.tasks.is_empty() {
        out += "No change.\n";
    }
    out
}
