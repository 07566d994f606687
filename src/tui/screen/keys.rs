//! The bottom row: the keys that apply now.

use crate::{
    plan::PlanStatus,
    protocol::{AppMode, Permissions},
    tui::{
        commands::{Spec, When},
        layers::{self, Hint},
        look::{
            text::{Row, row_width, spaces, span},
            theme::{MUTED, PLAIN},
        },
        model::Model,
    },
};

/// As many hints as fit. The last is the way out, so it stays.
pub fn row(hints: &[Hint], width: usize) -> Row {
    let mut parts: Vec<Row> =
        hints.iter().map(|(key, does)| vec![span(key.clone(), PLAIN), span(format!(" {does}"), MUTED)]).collect();
    loop {
        let row = parts.join(&spaces(2));
        if row_width(&row) <= width || parts.len() < 2 {
            return row;
        }
        parts.remove(if parts.len() > 2 { parts.len() - 2 } else { 1 });
    }
}

pub fn hints(model: &Model) -> Vec<Hint> {
    if !model.composer.completer.choices().is_empty() {
        return layers::hints([("↑↓", "move"), ("Tab", "complete"), ("Enter", "choose"), ("Esc", "close")]);
    }
    let applies = |(name, _): &(&str, &str)| {
        (*name != "commit" || model.can_commit) && Spec::named(name).is_some_and(|spec| spec.when.holds(model))
    };
    let commands = if model.pane.focused { in_pane(model) } else { in_composer(model) };
    let mut hints: Vec<Hint> =
        commands.into_iter().filter(applies).map(|(name, does)| (model.label(name), does.into())).collect();
    if !model.pane.focused && !model.composer.field.is_empty() {
        hints.insert(0, ("Enter".into(), if model.is_busy() { "queue" } else { "send" }.into()));
    }
    hints
}

type Commands = Vec<(&'static str, &'static str)>;

fn in_pane(model: &Model) -> Commands {
    let mut commands = if When::Undecided.holds(model) {
        vec![
            ("options", "approve…"),
            ("reject", if model.pane.comments() > 0 { "send comments" } else { "revise" }),
            ("expand", "expand"),
            ("comment", "comment"),
            ("diff", "diff"),
            ("graph", "graph"),
            ("skip", "skip"),
            ("remove", "remove"),
            ("check", "check"),
            ("split", "break down"),
            ("earlier", "up"),
            ("later", "down"),
            ("revisions", "revisions"),
        ]
    } else {
        let stopped = When::Stopped.holds(model);
        let mut commands = vec![("task", "open"), ("continue", "continue"), ("diff", "changes"), ("commit", "commit")];
        commands.extend(if stopped { &[("retry", "retry"), ("skip", "skip"), ("replan", "re-plan")][..] } else { &[] });
        commands.extend(if model.is_running() {
            &[][..]
        } else {
            &[("undo", "undo"), ("redo", "redo"), ("report", "report")]
        });
        commands.extend([("options", "options"), ("expand", "expand"), ("graph", "graph")]);
        commands
    };
    commands.push(("help", "more"));
    commands
}

fn in_composer(model: &Model) -> Commands {
    let mode = ("mode", if model.state.mode == AppMode::Plan { "Chat mode" } else { "Plan mode" });
    let stop = ("back", if model.is_running() { "pause" } else { "interrupt" });
    let status = model.pane.saved().filter(|_| model.pane.is_shown()).map(|view| view.plan.status);
    match status {
        _ if !model.composer.field.is_empty() && model.is_busy() => vec![("newline", "new line"), stop],
        _ if !model.composer.field.is_empty() => vec![("newline", "new line"), mode],
        _ if model.is_busy() => vec![("unqueue", "edit queued"), ("focus", "tasks"), ("details", "details"), stop],
        _ if When::Rehearsed.holds(model) => vec![("changes", "review"), ("apply", "to your files"), ("drop", "it")],
        Some(PlanStatus::PendingApproval) => {
            let yolo = model.state.permissions == Permissions::Yolo;
            let approve = if yolo { "approve and run (yolo)" } else { "approve and run (edits allowed)" };
            vec![("approve", approve), ("reject", "revise"), ("focus", "options"), ("back", "cancel")]
        }
        Some(PlanStatus::Draft | PlanStatus::Rejected) => {
            vec![("reject", "revise"), ("edit-plan", "edit"), ("focus", "plan"), ("back", "cancel")]
        }
        Some(PlanStatus::Approved | PlanStatus::InProgress) => {
            vec![
                ("continue", "continue"),
                ("replan", "re-plan"),
                ("changes", "changes"),
                ("focus", "retry, skip or undo"),
            ]
        }
        Some(PlanStatus::Completed) => {
            vec![
                ("changes", "changes"),
                ("commit", "them"),
                ("report", "on the run"),
                ("undo", "a task"),
                ("focus", "tasks"),
            ]
        }
        _ => vec![mode, ("palette", "commands"), ("details", "details"), ("focus", "plan"), ("help", "help")],
    }
}
