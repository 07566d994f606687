//! What the reader shows of a plan: its changes, the difference between revisions, an undo's preview, its report.

use std::{fs::File, io::Write};

use ratatui::style::Modifier;

use super::{Prompt, Reader};
use crate::{
    plan::{Change, FieldChange, PlanDiff, Word},
    protocol::{Answer, Command, FileDiff, PlanRef, Query, Scope, UndoReport, text::count},
    tui::{
        commands::{self, When},
        conversation::Tone,
        look::{
            diff,
            text::{Row, fit, hang, indented, span},
            theme::{ADDED, ADDED_WORD, BOLD, FAINT, MUTED, PLAIN, REMOVED, REMOVED_WORD, WARNING},
        },
        model::{Model, deed},
    },
};

/// A summary, and then each file.
fn file_parts(files: &[FileDiff], width: usize) -> Vec<Vec<Row>> {
    let (added, removed) = files.iter().fold((0, 0), |sum, file| (sum.0 + file.added, sum.1 + file.removed));
    let summary =
        [vec![span(format!("{} changed  ", count(files.len(), "file")), PLAIN)], diff::counts(added, removed)];
    let file = |file| {
        let heading = vec![fit(diff::heading(file), width), vec![span("─".repeat(width), FAINT)]];
        [heading, diff::rows(file, usize::MAX, width)].concat()
    };
    std::iter::once(vec![summary.concat()]).chain(files.iter().map(file)).collect()
}

/// Opens the plan's changes, at the task with this number if it has any.
pub fn changes(model: &mut Model, at: Option<u32>) {
    model.ask(Query::Changes(PlanRef::Current), move |model, answer| {
        let Answer::Changes { combined, tasks } = answer.clone() else { return false };
        let start = tasks.iter().position(|task| Some(task.order) == at).map_or(0, |index| index + 1);
        let mut reader = Reader::default().page("All changes", move |width| file_parts(&combined, width));
        for task in tasks {
            reader = reader
                .page(&format!("Task {}: {}", task.order, task.title), move |width| file_parts(&task.files, width));
        }
        let running = |name| deed(move |model| commands::run(model, name, ""));
        if When::Rehearsed.holds(model) {
            reader = reader.offer("A", "apply", running("apply")).offer("D", "drop", running("drop"));
        } else if model.can_commit {
            reader = reader.offer("C", "commit", running("commit"));
        }
        model.open(reader.starting_at(start));
        true
    });
}

pub fn report(model: &mut Model, plan: PlanRef) {
    model.ask_text(Query::Report(plan), |model, text| model.open(Reader::markdown("Report", text.into())));
}

/// From a revision to the latest. For the latest itself, or none, from the one before it.
pub fn revision_diff(model: &mut Model, from: Option<u32>) {
    let from = from.filter(|&from| model.pane.saved().is_some_and(|view| from < view.plan.revision));
    model.ask(Query::RevisionDiff { plan: PlanRef::Current, from, to: None }, |model, answer| {
        let Answer::RevisionDiff(diff) = answer.clone() else { return false };
        let (title, from) = (format!("From revision {} to {}", diff.from, diff.to), diff.from);
        let reader = Reader::default().page(&title, move |width| revision_parts(&diff, width));
        let back = deed(move |model| model.send(Command::RestoreRevision(from)));
        model.open(reader.offer("R", "go back to the older one", back));
        true
    });
}

fn revision_parts(diff: &PlanDiff, width: usize) -> Vec<Vec<Row>> {
    let fields = |fields: &[FieldChange], width| fields.iter().flat_map(|field| field_rows(field, width)).collect();
    let mut parts: Vec<Vec<Row>> = vec![fields(&diff.fields, width)];
    for task in &diff.tasks {
        let (sign, word, style) = match task.change {
            Change::Added => ("+ ", "added", ADDED),
            Change::Removed => ("− ", "removed", REMOVED),
            Change::Changed => ("~ ", "changed", WARNING),
            Change::Moved => ("→ ", "moved", WARNING),
        };
        let was = task.moved_from.map(|from| format!(", was {from}")).unwrap_or_default();
        let title = [span(format!("{}. {}", task.order, task.title), BOLD), span(format!("  {word}{was}"), style)];
        let mut rows = hang(vec![span(sign, style)], &title, width);
        rows.extend(indented(2, fields(&task.fields, width.saturating_sub(2))));
        parts.push(rows);
    }
    if diff.fields.is_empty() && diff.tasks.is_empty() {
        parts.push(vec![vec![span("They say the same.", MUTED)]]);
    }
    parts
}

fn field_rows(field: &FieldChange, width: usize) -> Vec<Row> {
    let words = field.words.iter().map(|word| match word {
        Word::Added(text) if field.words.len() == 1 => span(text.clone(), ADDED),
        Word::Same(text) => span(text.clone(), PLAIN),
        Word::Removed(text) => span(text.clone(), REMOVED_WORD.add_modifier(Modifier::CROSSED_OUT)),
        Word::Added(text) => span(text.clone(), ADDED_WORD),
    });
    // A word and the one that replaces it would otherwise read as one.
    let replaces = std::iter::once(false)
        .chain(field.words.windows(2).map(|pair| matches!(pair, [Word::Removed(_), Word::Added(_)])));
    let words = words.zip(replaces).flat_map(|(word, replaces)| [span(if replaces { "→" } else { "" }, MUTED), word]);
    hang(vec![span(format!("{:<12} ", field.field), MUTED)], &words.collect::<Row>(), width)
}

pub fn undo_warnings(report: &UndoReport) -> impl Iterator<Item = (Tone, String)> {
    let tone = if report.conflicts.is_empty() { Tone::Warning } else { Tone::Bad };
    report.warnings().map(move |(heading, list)| (tone, format!("{heading}: {}", list.join(", "))))
}

pub fn undo_preview(report: UndoReport, scope: Scope) -> Reader {
    let title = match &scope {
        Scope::LastTurn => "Undo the last turn?".to_owned(),
        Scope::Plan { task: Some(number), .. } => format!("Undo task {number}?"),
        Scope::Plan { task: None, .. } => "Undo the whole plan?".to_owned(),
    };
    let possible = report.conflicts.is_empty();
    let reader = Reader::default().page(&title, move |width| {
        let warnings = undo_warnings(&report).flat_map(|(tone, text)| tone.rows(&text, width)).collect();
        [vec![warnings], file_parts(&report.files, width)].concat()
    });
    let undo = deed(move |model| model.send(Command::Undo { scope: scope.clone(), preview: false }));
    if possible { reader.offer("Enter", "make these changes", undo) } else { reader }
}

/// Saves the answer to a query in a new file. With no `file`, asks for one and suggests a name.
pub fn save(model: &mut Model, query: Query, file: &str, suggestion: &str) {
    let write = move |model: &mut Model, file: &str| {
        let path = model.path(file);
        model.ask_text(query.clone(), move |model, text| {
            match File::create_new(&path).and_then(|mut file| file.write_all(text.as_bytes())) {
                Ok(()) => model.conversation.say(Tone::Good, format!("Saved {}", path.display())),
                Err(error) => {
                    model
                        .conversation
                        .say(Tone::Bad, format!("Cannot save {}: {error}. Try another name.", path.display()));
                }
            }
        });
    };
    if file.is_empty() { model.open(Prompt::new("Save as", suggestion, write)) } else { write(model, file) }
}
