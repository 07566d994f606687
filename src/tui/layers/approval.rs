//! The approval menu: how a plan is to run. Each choice says what follows from it.

use super::{Flow, Layer, Prompt, Room, Sheet, form, hints, lists};
use crate::{
    plan::PlanId,
    protocol::{Event, Permissions, RunOptions, text::count},
    tui::{
        commands::{self, Key, When},
        look::text::first_line,
        model::Model,
    },
};

#[derive(Clone, Copy)]
enum Setting {
    Permissions,
    Context,
    Step,
    Rehearse,
    Jobs,
    Model,
    Instructions,
}

const SETTINGS: [Setting; 7] = [
    Setting::Permissions,
    Setting::Context,
    Setting::Step,
    Setting::Rehearse,
    Setting::Jobs,
    Setting::Model,
    Setting::Instructions,
];

/// It edits the pane's options.
pub struct ApprovalMenu {
    /// What it would approve. It closes if that changes under it.
    revision: Option<(PlanId, u32)>,
    selected: usize,
}

fn revision(model: &Model) -> Option<(PlanId, u32)> {
    model.pane.saved().map(|view| (view.plan.id, view.plan.revision)).filter(|_| When::Runnable.holds(model))
}

fn width(model: &Model) -> usize {
    model.pane.saved().map_or(1, |view| view.width.max(1))
}

fn permissions(model: &Model) -> Permissions {
    model.pane.options.permissions.unwrap_or(model.state.permissions.max(Permissions::Build))
}

fn jobs(model: &Model) -> usize {
    model.pane.options.jobs.or(model.settings.jobs).unwrap_or(1).min(width(model))
}

impl ApprovalMenu {
    pub fn new(model: &mut Model) -> Self {
        model.pane.options = model.pane.saved().map(|view| view.options.clone()).unwrap_or_default();
        Self { revision: revision(model), selected: 0 }
    }
}

impl Setting {
    fn row(self, model: &Model) -> (String, String) {
        let RunOptions { fresh_context, step, rehearse, model: chosen, instructions, .. } = &model.pane.options;
        let either = |name, on: bool, yes: (&str, &str), no: (&str, &str)| {
            let (value, consequence) = if on { yes } else { no };
            form::setting(name, value, true, consequence)
        };
        match self {
            Self::Permissions => {
                let consequence = match permissions(model) {
                    Permissions::Ask => "Asks before each edit or command",
                    Permissions::Build if model.state.sandboxed => "Edits and runs here, in a sandbox",
                    Permissions::Build => "Edits here; no sandbox, so commands ask",
                    Permissions::Yolo => "Runs anything, with no sandbox",
                };
                form::setting("Permissions", &permissions(model).to_string(), true, consequence)
            }
            Self::Context => either(
                "Context",
                *fresh_context,
                ("fresh", "A new session that holds only the plan"),
                ("this one", "Keeps all that has been read and said"),
            ),
            Self::Step => {
                either("Pause", *step, ("each task", "Asks before each next task"), ("never", "Runs to the end"))
            }
            Self::Rehearse => either(
                "Run in",
                *rehearse,
                ("a copy", "A rehearsal, to apply or drop after"),
                ("your files", "Each task can be undone"),
            ),
            Self::Jobs => {
                let consequence = match (jobs(model), width(model)) {
                    (_, 1) => "No two tasks can run side by side".into(),
                    (1, width) => format!("One at a time; {width} could run at once"),
                    (jobs, width) => format!("{jobs} of up to {width} at once, each in a copy"),
                };
                form::setting("Jobs", &jobs(model).to_string(), width(model) > 1, &consequence)
            }
            Self::Model => {
                let usual = model.settings.execution_model.as_ref().or(model.settings.model.as_ref());
                let name = chosen.as_ref().map(|choice| &choice.model).or(usual).unwrap_or(&model.state.model);
                form::setting("Model", name, true, "Carries out the tasks")
            }
            Self::Instructions => match instructions {
                Some(text) => form::setting("Instructions", "given", true, first_line(text)),
                None => form::setting("Instructions", "none", true, "Extra words for this run"),
            },
        }
    }

    fn turn(self, by: isize, model: &mut Model) {
        let levels = [Permissions::Build, Permissions::Ask, Permissions::Yolo];
        let (level, jobs) = (form::cycle(&levels, permissions(model), by), jobs(model).saturating_add_signed(by));
        let jobs = jobs.clamp(1, width(model));
        let options = &mut model.pane.options;
        match self {
            Self::Permissions => options.permissions = Some(level),
            Self::Context => options.fresh_context ^= true,
            Self::Step => options.step ^= true,
            Self::Rehearse => options.rehearse ^= true,
            Self::Jobs => options.jobs = Some(jobs),
            Self::Model if by < 0 => options.model = None,
            Self::Model => lists::models(model, |model, choice| model.pane.options.model = Some(choice)),
            Self::Instructions => {
                let prompt =
                    Prompt::new("Instructions", options.instructions.as_deref().unwrap_or_default(), |model, text| {
                        model.pane.options.instructions = (!text.is_empty()).then(|| text.to_owned());
                    });
                model.open(prompt.optional("The model gets these with the plan.".into()));
            }
        }
    }
}

impl Layer for ApprovalMenu {
    fn sheet(&mut self, model: &mut Model, room: Room) -> Sheet {
        let left = model.pane.saved().map_or(0, |view| view.plan.tasks.len() - view.plan.tasks_done());
        Sheet {
            title: "How should it run?".into(),
            note: format!("revision {} · {}", self.revision.map_or(0, |(_, number)| number), count(left, "task")),
            rows: form::choices(&SETTINGS.map(|setting| setting.row(model)), self.selected, true, room),
            hints: hints([("Enter", "approve and run"), ("↑↓", "move"), ("←→", "change"), ("Esc", "close")]),
            ..Sheet::default()
        }
    }

    fn key(&mut self, key: Key, model: &mut Model) -> Flow {
        if key.is("enter") {
            commands::start(model, model.pane.options.clone());
            return Flow::Close;
        }
        form::navigate(&mut self.selected, SETTINGS.len(), key);
        if let Some(by) = form::turn(key) {
            SETTINGS[self.selected].turn(by, model);
        }
        Flow::Stay
    }

    fn event(&mut self, _: &Event, model: &mut Model) -> Flow {
        if revision(model) == self.revision { Flow::Stay } else { Flow::Close }
    }
}
