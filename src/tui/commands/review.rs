//! Commands for making and reviewing a plan.

use std::{fs::File, io::Read, path::Path};

use super::{When, run, running};
use crate::{
    plan::{self, PlanEdit, PlanTask, TaskStatus},
    protocol::{AppMode, Command, PlanRef, Query, RunOptions, text::count},
    tui::{
        conversation::Tone,
        layers::{Menu, Prompt, TaskView, documents, lists},
        model::{Edit, Model, Request, deed},
    },
};

pub fn plan(model: &mut Model, argument: &str) {
    match argument.split_once(' ').map_or((argument, ""), |(word, rest)| (word, rest.trim())) {
        ("", _) => model.set_mode(if model.next_mode() == AppMode::Plan { AppMode::Chat } else { AppMode::Plan }),
        ("on", "") => model.set_mode(AppMode::Plan),
        ("off", "") => model.set_mode(AppMode::Chat),
        ("run", "") => run(model, if When::Stopped.holds(model) { "continue" } else { "approve" }, ""),
        ("run", id) => {
            model.send(Command::RunPlan {
                plan: PlanRef::Named(id.into()),
                revision: None,
                options: RunOptions::default(),
            });
        }
        _ => {
            model.set_mode(AppMode::Plan);
            // The space keeps a request that starts with `!` from being run as a command.
            let space = if argument.starts_with('!') { " " } else { "" };
            model.send(Command::Submit(format!("{space}{argument}")));
        }
    }
}

pub fn mode(model: &mut Model, _: &str) {
    if model.next_mode() == AppMode::Plan && When::Pending.holds(model) {
        let [approve, reject, back, leave] = ["approve", "reject", "back", "plan"].map(|name| model.label(name));
        model.flash(format!(
            "Decide first: {approve} approves, {reject} revises, {back} cancels; {leave} keeps it for later"
        ));
    } else {
        plan(model, "");
    }
}

/// Whether the user can have seen the plan. If not, says so.
pub fn guard_plan(model: &mut Model) -> bool {
    let seen = model.pane.has_been_seen();
    if !seen {
        model.pane.show();
        model.flash("The plan has only just appeared. Look at it, then press again.");
    }
    seen
}

pub fn revise(model: &mut Model, feedback: &str) {
    let send = |model: &mut Model, feedback: &str| {
        let comments = model.pane.take_comments();
        model.pane.focused = false;
        model.send(Command::RevisePlan { feedback: feedback.into(), comments });
    };
    if !feedback.is_empty() {
        return send(model, feedback);
    }
    let prompt = Prompt::new("What should change?", "", send);
    model.open(match model.pane.comments() {
        0 => prompt,
        comments => prompt.optional(format!("{} on tasks will be sent with it.", count(comments, "comment"))),
    });
}

pub fn cancel(model: &mut Model, _: &str) {
    let cancel = deed(|model| model.send(Command::CancelPlan));
    model.open(Menu::confirm("Cancel this plan?", "Cancel it", "Return to Chat; it stays in /plans", cancel));
}

pub fn template(model: &mut Model, argument: &str) {
    match argument.split_once(' ') {
        Some((name, request)) => {
            model.send(Command::PlanFromTemplate { template: name.into(), request: request.into() })
        }
        None if argument.is_empty() => lists::templates(model),
        None => lists::fill_template(model, argument),
    }
}

pub fn import(model: &mut Model, file: &str) {
    let path = model.path(file);
    match read_plan(&path) {
        Ok(text) => {
            let file_name = path.file_name().map(|name| name.to_string_lossy().into_owned());
            model.send(Command::ImportPlan { text, file_name });
        }
        Err(error) => model.conversation.say(Tone::Bad, format!("Cannot import {}: {error}", path.display())),
    }
}

fn read_plan(path: &Path) -> Result<String, Box<dyn std::error::Error>> {
    // Opening a pipe would hang the screen.
    if !path.metadata()?.is_file() {
        return Err("it is not a file".into());
    }
    let mut bytes = Vec::new();
    File::open(path)?.take(plan::MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(plan::decode(&bytes)?)
}

pub fn export(model: &mut Model, file: &str) {
    let name = model.pane.saved().map(|view| view.plan.name.replace([' ', '/'], "-")).unwrap_or_default();
    documents::save(model, Query::Export(PlanRef::Current), file, &format!("{name}.md"));
}

pub fn focus(model: &mut Model, _: &str) {
    model.pane.focused ^= true;
    model.pane.show();
}

pub fn toggle_pane(model: &mut Model, _: &str) {
    if model.pane.is_shown() { model.pane.hide() } else { model.pane.show() }
}

pub fn diff(model: &mut Model, _: &str) {
    if When::Begun.holds(model) && !When::Undecided.holds(model) {
        running::changes(model, "");
    } else if model.pane.saved().is_some_and(|view| view.plan.revision > 1) {
        documents::revision_diff(model, None);
    } else {
        model.flash("This is the first revision, so there is nothing to compare it with");
    }
}

pub fn edit(model: &mut Model, _: &str) {
    let shown = model.pane.saved().filter(|_| model.pane.is_shown()).map(|view| view.plan.markdown.clone());
    match model.pane.unsaved.take().or(shown) {
        Some(text) => model.request(Request::Edit(Edit::Plan, text)),
        None => run(model, "editor", ""),
    }
}

/// The task whose number starts `argument`, or else the chosen one, and the rest of the argument.
pub fn named_task<'a>(model: &mut Model, argument: &'a str) -> Option<(PlanTask, &'a str)> {
    let (first, rest) = argument.split_once(' ').unwrap_or((argument, ""));
    let (number, rest) = first.parse().map_or((model.pane.chosen(), argument), |number| (number, rest.trim()));
    let task = model.pane.saved()?.plan.task_at(number).cloned();
    if task.is_none() {
        model.flash(format!("The plan has no task {number}"));
    }
    Some((task?, rest))
}

/// Sends a command about a task. Anything but a number is a slip, and must not hit the chosen task instead.
pub fn send_for(model: &mut Model, argument: &str, command: impl Fn(&PlanTask) -> Command) {
    match named_task(model, argument) {
        Some((task, "")) => model.send(command(&task)),
        Some(_) => model.flash("Name the task by its number"),
        None => {}
    }
}

pub fn open_task(model: &mut Model, argument: &str) {
    let Some((task, _)) = named_task(model, argument) else { return };
    if model.tasks.contains_key(&task.id) || !matches!(task.status, TaskStatus::Pending | TaskStatus::Skipped) {
        model.open(TaskView::new(task.id));
    } else {
        model.pane.toggle_task(task.id);
    }
}

pub fn comment(model: &mut Model, argument: &str) {
    let Some((task, text)) = named_task(model, argument) else { return };
    let keep = move |model: &mut Model, text: &str| model.pane.set_comment(task.id, text);
    if text.is_empty() {
        let prompt =
            Prompt::new(&format!("Comment on {}. {}", task.order, task.title), model.pane.comment(task.id), keep);
        model.open(prompt.optional(format!("{} sends all the comments together.", model.label("reject"))));
    } else {
        keep(model, text);
    }
}

pub fn check(model: &mut Model, argument: &str) {
    let Some((task, command)) = named_task(model, argument) else { return };
    let set = move |model: &mut Model, command: &str| {
        model.send(Command::EditPlan(PlanEdit::SetCheck(task.id, (!command.is_empty()).then(|| command.to_owned()))));
    };
    if command.is_empty() {
        let prompt =
            Prompt::new(&format!("Check of {}. {}", task.order, task.title), &task.check.unwrap_or_default(), set);
        model.open(prompt.optional("A shell command that passes once the task is done. Empty: no check.".into()));
    } else {
        set(model, command);
    }
}

pub fn split(model: &mut Model, argument: &str) {
    send_for(model, argument, |task| Command::BreakDown(task.id));
}

pub fn skip(model: &mut Model, argument: &str) {
    send_for(model, argument, |task| Command::SkipTask(task.id));
}

pub fn remove(model: &mut Model, argument: &str) {
    send_for(model, argument, |task| Command::EditPlan(PlanEdit::Remove(task.id)));
}

pub fn shift(model: &mut Model, argument: &str, by: i32) {
    let Some((task, _)) = named_task(model, argument) else { return };
    let to = task.order.saturating_add_signed(by);
    if model.pane.saved().is_some_and(|view| view.plan.task_at(to).is_some()) {
        model.send(Command::EditPlan(PlanEdit::Move(task.id, to)));
    }
}
