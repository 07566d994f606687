//! The lists that can be searched: sessions, plans, revisions, models, templates, commands and messages.

use super::{
    Menu, Prompt, documents,
    picker::{Entry, Picker},
};
use crate::{
    protocol::{
        Answer, Command, ModelChoice, ModelSummary, PlanRef, Query, SessionId, SessionSummary, Start, text::count,
    },
    tui::{
        commands::Spec,
        look::{
            format::{moment, tokens},
            text::first_line,
        },
        model::{Deed, Model, deed},
    },
};

fn sending(command: Command) -> Deed {
    deed(move |model| model.send(command.clone()))
}

pub fn sessions(model: &mut Model) {
    const KEYS: &[(&str, &str)] =
        &[("Enter", "open"), ("Ctrl+R", "rename"), ("Ctrl+F", "fork"), ("Ctrl+E", "export"), ("Ctrl+D", "delete")];
    let current = model.session;
    model.open(Picker::asking(
        "Sessions",
        KEYS,
        |search| Query::Sessions { search },
        move |answer| {
            let Answer::Sessions(sessions) = answer else { return None };
            Some(sessions.iter().map(|session| session_entry(session, current == Some(session.id))).collect())
        },
    ));
}

fn session_entry(session: &SessionSummary, current: bool) -> Entry {
    let (id, title) = (session.id, session.title.clone());
    let label = if title.is_empty() { "Untitled".into() } else { title.clone() };
    let question = format!("Delete \"{label}\"?");
    let messages = count(session.messages as usize, "message");
    Entry {
        label,
        detail: format!("{} · {messages}{}", moment(session.updated_at), if current { " · this one" } else { "" }),
        deeds: vec![
            sending(Command::OpenSession(Start::Resume(id.to_string()))),
            deed(move |model| rename(model, id, &title)),
            sending(Command::ForkSession(id)),
            deed(move |model| documents::save(model, Query::Transcript(id), "", &format!("session-{}.md", id.short()))),
            deed(move |model| {
                let delete = sending(Command::DeleteSession(id));
                model.open(Menu::confirm(&question, "Delete it", "Its messages are gone for good", delete));
            }),
        ],
    }
}

pub fn rename(model: &mut Model, id: SessionId, title: &str) {
    model.open(Prompt::new("New title", title, move |model, title| {
        model.send(Command::RenameSession(id, title.into()))
    }));
}

pub fn plans(model: &mut Model) {
    const KEYS: &[(&str, &str)] = &[("Enter", "open"), ("Ctrl+R", "report")];
    model.open(Picker::asking(
        "Plans",
        KEYS,
        |search| Query::Plans { search },
        |answer| {
            let Answer::Plans(plans) = answer else { return None };
            let entries = plans.iter().map(|plan| {
                let failed = if plan.failed > 0 { format!(", {} failed", plan.failed) } else { String::new() };
                let detail =
                    format!("{} · {}/{}{failed} · {}", plan.status, plan.done, plan.tasks, moment(plan.updated_at));
                let named = PlanRef::Named(plan.id.to_string());
                let open = sending(Command::OpenPlan(named.clone()));
                let label = if plan.title.is_empty() { &plan.name } else { &plan.title }.clone();
                Entry { label, detail, deeds: vec![open, deed(move |model| documents::report(model, named.clone()))] }
            });
            Some(entries.collect())
        },
    ));
}

pub fn revisions(model: &mut Model) {
    const KEYS: &[(&str, &str)] = &[("Enter", "compare with the latest"), ("Ctrl+R", "go back to it")];
    model.open(Picker::asking(
        "Revisions",
        KEYS,
        |_| Query::Revisions(PlanRef::Current),
        |answer| {
            let Answer::Revisions(revisions) = answer else { return None };
            let mut revisions: Vec<_> = revisions.iter().collect();
            revisions.sort_by_key(|revision| std::cmp::Reverse(revision.revision));
            let entries = revisions.into_iter().map(|revision| {
                let number = revision.revision;
                Entry {
                    label: format!("Revision {number}"),
                    detail: format!("{} · {}", moment(revision.created_at), revision.source),
                    deeds: vec![
                        deed(move |model| documents::revision_diff(model, Some(number))),
                        sending(Command::RestoreRevision(number)),
                    ],
                }
            });
            Some(entries.collect())
        },
    ));
}

pub fn models(model: &mut Model, choose: fn(&mut Model, ModelChoice)) {
    let current = (model.state.provider.clone(), model.state.model.clone());
    let entry = move |found: &ModelSummary| {
        let now = ((&found.provider, &found.id) == (&current.0, &current.1)).then(|| "this one".into());
        let context = found.context_window.map(|window| format!("{} context", tokens(window)));
        let price = found.price.map(|(input, output)| format!("${input:.2} in, ${output:.2} out"));
        let detail =
            [Some(found.provider.clone()), context, price, now].into_iter().flatten().collect::<Vec<_>>().join(" · ");
        let choice = ModelChoice { provider: Some(found.provider.clone()), model: found.id.clone() };
        Entry { label: found.id.clone(), detail, deeds: vec![deed(move |model| choose(model, choice.clone()))] }
    };
    let picker = Picker::asking(
        "Models",
        &[("Enter", "use it")],
        |_| Query::Models,
        move |answer| {
            if let Answer::Models(models) = answer { Some(models.iter().map(&entry).collect()) } else { None }
        },
    );
    model.open(picker.otherwise(move |model, id| choose(model, ModelChoice { provider: None, model: id })));
}

pub fn templates(model: &mut Model) {
    model.open(Picker::asking(
        "Templates",
        &[("Enter", "plan with it")],
        |_| Query::Templates,
        |answer| {
            let Answer::Templates(templates) = answer else { return None };
            let entries = templates.iter().cloned().map(|template| Entry {
                label: template.name.clone(),
                detail: template.description,
                deeds: vec![deed(move |model| fill_template(model, &template.name))],
            });
            Some(entries.collect())
        },
    ));
}

pub fn fill_template(model: &mut Model, name: &str) {
    let template = name.to_owned();
    model.open(Prompt::new(&format!("{name}: what is to be done?"), "", move |model, request| {
        model.send(Command::PlanFromTemplate { template: template.clone(), request: request.into() });
    }));
}

pub fn palette(model: &mut Model) {
    let built_in = Spec::all().filter(|spec| spec.when.holds(model)).map(|spec| {
        let key = model.label(spec.name);
        let detail = if key.starts_with('/') { spec.help.into() } else { format!("{} ({key})", spec.help) };
        Entry { label: format!("/{}", spec.name), detail, deeds: vec![deed(|model| spec.run(model, ""))] }
    });
    let custom = model.custom_commands.iter().cloned().map(|command| Entry {
        label: format!("/{}", command.name),
        detail: command.description,
        deeds: vec![deed(move |model| model.composer.set(&format!("/{} ", command.name)))],
    });
    let entries = built_in.chain(custom).collect();
    model.open(Picker::of("Commands", &[("Enter", "run")], entries));
}

pub fn history(model: &mut Model) {
    let mut seen = std::collections::HashSet::new();
    let messages = model.composer.memory.history().iter().rev().filter(|text| seen.insert(*text)).cloned();
    let entries = messages.map(|text| Entry {
        label: text.clone(),
        detail: String::new(),
        deeds: vec![deed(move |model| model.composer.set(&text))],
    });
    let entries = entries.collect();
    model.open(Picker::of("Earlier messages", &[("Enter", "edit it")], entries));
}

pub fn copyable(model: &mut Model) {
    let entries = model.conversation.copyable().take(200).map(|(kind, text)| Entry {
        label: first_line(&text).to_owned(),
        detail: format!("{kind} · {}", count(text.lines().count(), "line")),
        deeds: vec![deed(move |model| model.copy(&text))],
    });
    let entries = entries.collect();
    model.open(Picker::of("Copy", &[("Enter", "copy")], entries));
}
