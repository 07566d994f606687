//! Commands for sessions, models and permissions.

use clap::ValueEnum;

use crate::{
    protocol::{Command, Effort, ModelChoice, Permissions, Query, Start},
    tui::{
        conversation::Tone,
        layers::{Menu, documents, lists},
        look::{
            format::{cost, tokens},
            text::padded,
        },
        model::{Model, Request, deed},
    },
};

pub fn resume(model: &mut Model, id: &str) {
    if id.is_empty() { lists::sessions(model) } else { model.send(Command::OpenSession(Start::Resume(id.into()))) }
}

pub fn status(model: &mut Model, _: &str) {
    let Some(id) = model.session else { return };
    let state = &model.state;
    let name = if state.model.is_empty() { "none yet".into() } else { format!("{} ({})", state.model, state.provider) };
    let facts = [
        ("Session", format!("{}  {}", id.short(), state.title)),
        ("Folder", model.workspace.display().to_string()),
        ("Model", name),
        ("Context", format!("{} of {} tokens", tokens(state.context_used), tokens(state.context_window))),
        ("Cost", state.cost.map_or_else(|| "not known".into(), cost)),
        ("Sandbox", if state.sandboxed { "available" } else { "none; planwright doctor says why" }.into()),
    ];
    model.conversation.go_to(None);
    model.conversation.say(Tone::Quiet, facts.map(|(name, fact)| padded(name, 9) + &fact).join("\n"));
}

pub fn rename(model: &mut Model, title: &str) {
    match model.session {
        Some(id) if title.is_empty() => lists::rename(model, id, &model.state.title.clone()),
        Some(id) => model.send(Command::RenameSession(id, title.into())),
        None => {}
    }
}

pub fn fork(model: &mut Model, _: &str) {
    if let Some(id) = model.session {
        model.send(Command::ForkSession(id));
    }
}

pub fn export(model: &mut Model, file: &str) {
    if let Some(id) = model.session {
        documents::save(model, Query::Transcript(id), file, &format!("session-{}.md", id.short()));
    }
}

pub fn pager(model: &mut Model, _: &str) {
    if let Some(id) = model.session {
        model.ask_text(Query::Transcript(id), |model, text| model.request(Request::Page(text.to_owned())));
    }
}

pub fn compact(model: &mut Model, keep: &str) {
    model.send(Command::Compact((!keep.is_empty()).then(|| keep.to_owned())));
}

pub fn model(model: &mut Model, id: &str) {
    let choose = |model: &mut Model, choice| model.send(Command::SetModel(choice));
    if id.is_empty() {
        lists::models(model, choose)
    } else {
        choose(model, ModelChoice { provider: None, model: id.into() })
    }
}

pub fn effort(model: &mut Model, level: &str) {
    let mut choices = vec![("default".to_owned(), "Leave it to the model".to_owned(), Command::SetEffort(None))];
    choices.extend(levels(|effort: Effort| Command::SetEffort(Some(effort))));
    let current = Command::SetEffort(model.state.effort);
    choose(model, "Reasoning effort", level, choices, &current);
}

pub fn permissions(model: &mut Model, level: &str) {
    let choices = levels::<Permissions>(Command::SetPermissions).collect();
    let current = Command::SetPermissions(model.state.permissions);
    choose(model, "Permissions in Chat mode", level, choices, &current);
}

/// Each value as the command line names and describes it, with the command that sets it.
fn levels<T: ValueEnum + 'static>(set: fn(T) -> Command) -> impl Iterator<Item = (String, String, Command)> {
    T::value_variants().iter().filter_map(move |level| {
        let value = level.to_possible_value()?;
        Some((
            value.get_name().into(),
            value.get_help().map(ToString::to_string).unwrap_or_default(),
            set(level.clone()),
        ))
    })
}

/// Sends the choice that is named, or else offers them all, starting at the one in force.
fn choose(model: &mut Model, title: &str, named: &str, choices: Vec<(String, String, Command)>, current: &Command) {
    if let Some((.., command)) = choices.iter().find(|(name, ..)| name.eq_ignore_ascii_case(named)) {
        return model.send(command.clone());
    }
    let mut menu = Menu::new(title, "");
    for (name, help, command) in choices {
        let in_force = command == *current;
        let label = if in_force { format!("{name} (now)") } else { name };
        menu = menu.choice(&label, &help, deed(move |model| model.send(command.clone())));
        if in_force {
            menu.select_last();
        }
    }
    model.open(menu);
}
