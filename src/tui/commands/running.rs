//! Commands for running a plan, and for what comes after: its changes, undo and commit.

use super::{
    When, guard_plan,
    review::{revise, send_for},
};
use crate::{
    protocol::{Command, PlanRef, RunOptions, Scope, UndoReport, text::count},
    tui::{
        conversation::{Item, Tone},
        layers::{ApprovalMenu, Menu, documents},
        model::{Model, deed},
    },
};

pub fn approve(model: &mut Model, _: &str) {
    if guard_plan(model) {
        start(model, RunOptions::default());
    }
}

/// Runs the revision that is on the screen, and no other. Comments that were never sent are not dropped unasked.
pub fn start(model: &mut Model, options: RunOptions) {
    let revision = model.pane.saved().map(|view| view.plan.revision);
    let run = deed(move |model| {
        model.pane.take_comments();
        model.pane.focused = false;
        model.conversation.go_to(None);
        model.send(Command::RunPlan { plan: PlanRef::Current, revision, options: options.clone() });
    });
    if model.pane.comments() == 0 {
        return run(model);
    }
    let menu = Menu::new(&format!("The model has not seen your {}", count(model.pane.comments(), "comment")), "")
        .choice("Revise first", "Send what you wrote, and review the new plan", deed(|model| revise(model, "")))
        .choice("Run it as it is", "What you wrote is dropped", run);
    model.open(menu);
}

pub fn options(model: &mut Model, _: &str) {
    if guard_plan(model) {
        let menu = ApprovalMenu::new(model);
        model.open(menu);
    }
}

/// Goes on as the run began, so that a run under `ask` or in a copy stays so.
pub fn resume(model: &mut Model, _: &str) {
    start(model, model.pane.saved().map(|view| view.options.clone()).unwrap_or_default());
}

pub fn retry(model: &mut Model, argument: &str) {
    send_for(model, argument, |task| Command::RetryTask(task.id));
}

pub fn changes(model: &mut Model, _: &str) {
    documents::changes(model, None);
}

pub fn report(model: &mut Model, _: &str) {
    documents::report(model, PlanRef::Current);
}

pub fn commit(model: &mut Model, _: &str) {
    let commit = |per_task| deed(move |model| model.send(Command::CommitPlan { plan: PlanRef::Current, per_task }));
    let menu = Menu::new("Commit the plan's changes?", "Your other changes stay out of it.");
    model.open(menu.choice("One commit", "For the whole plan", commit(false)).choice(
        "One commit a task",
        "In the order that they ran",
        commit(true),
    ));
}

pub fn apply(model: &mut Model, _: &str) {
    model.send(Command::ApplyRehearsal(PlanRef::Current));
}

pub fn undo(model: &mut Model, argument: &str) {
    with_scope(model, argument, "Undo what?", |model, scope| {
        model.previewing = Some(scope.clone());
        model.send(Command::Undo { scope, preview: true });
    });
}

pub fn redo(model: &mut Model, argument: &str) {
    with_scope(model, argument, "Redo what?", |model, scope| model.send(Command::Redo { scope }));
}

/// Acts on the scope that is named, or on the only one there is, or else asks which.
fn with_scope(model: &mut Model, argument: &str, question: &str, act: fn(&mut Model, Scope)) {
    let of_plan = |task| Scope::Plan { plan: PlanRef::Current, task };
    let chosen = model.pane.saved().and_then(|view| view.plan.task_at(model.pane.chosen()));
    match (argument, argument.parse(), chosen.filter(|_| When::Begun.holds(model))) {
        (_, Ok(number), _) => act(model, of_plan(Some(number))),
        ("plan", ..) => act(model, of_plan(None)),
        ("turn", ..) | ("", _, None) => act(model, Scope::LastTurn),
        ("", _, Some(task)) => {
            let on = |scope: Scope| deed(move |model| act(model, scope.clone()));
            let menu = Menu::new(question, "")
                .choice(&format!("Task {}", task.order), &task.title, on(of_plan(Some(task.order))))
                .choice("The whole plan", "Every task's changes", on(of_plan(None)))
                .choice("The last turn", "The last chat turn that changed files", on(Scope::LastTurn));
            model.open(menu);
        }
        _ => model.flash("Name a task by its number, or say plan or turn"),
    }
}

/// Shows what an undo would do, or what an undo, a redo or the applying of a rehearsal has done.
pub fn show_undone(model: &mut Model, report: &UndoReport, preview: bool) {
    if preview {
        if let Some(scope) = model.previewing.take() {
            model.open(documents::undo_preview(report.clone(), scope));
        }
        return;
    }
    if report.conflicts.is_empty() {
        model.conversation.push(Item::Changes(report.files.clone()));
        model.conversation.say(Tone::Good, format!("Changed {}", count(report.files.len(), "file")));
    }
    for (tone, text) in documents::undo_warnings(report) {
        model.conversation.say(tone, text);
    }
}
