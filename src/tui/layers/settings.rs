//! The settings screen. Each change is written to the user's `config.toml` at once.

use toml_edit::Value;

use super::{Flow, Layer, Menu, Prompt, Room, Sheet, form, hints};
use crate::{
    config::{self, Settings},
    tui::{
        commands::Key,
        conversation::Tone,
        model::{Model, deed},
    },
};

/// The value that leaves a setting out of the file.
const UNSET: &str = "default";
const SWITCH: &[&str] = &["true", "false"];

struct Setting {
    key: &'static str,
    /// Empty if the value is typed.
    values: &'static [&'static str],
    help: &'static str,
    read: fn(&Settings) -> Option<String>,
}

const fn setting(
    key: &'static str,
    values: &'static [&'static str],
    help: &'static str,
    read: fn(&Settings) -> Option<String>,
) -> Setting {
    Setting { key, values, help, read }
}

fn word(value: impl std::fmt::Debug) -> Option<String> {
    Some(format!("{value:?}").to_lowercase())
}

const SETTINGS: [Setting; 15] = [
    setting("ui.theme", &["auto", "dark", "light"], "Auto asks the terminal", |all| word(all.ui.theme)),
    setting("ui.ascii", &[UNSET, "true", "false"], "Draw with ASCII only", |all| word(all.ui.ascii?)),
    setting("ui.mouse", SWITCH, "The wheel scrolls and a click expands", |all| word(all.ui.mouse)),
    setting("ui.bell", SWITCH, "Ring when a run ends or needs you", |all| word(all.ui.bell)),
    setting("permissions", &["ask", "build", "yolo"], "What runs without a question in Chat", |all| {
        word(all.permissions)
    }),
    setting("effort", &[UNSET, "off", "low", "medium", "high", "max"], "How long a model may think", |all| {
        word(all.effort?)
    }),
    setting("provider", &[], "Who serves the model", |all| all.provider.clone()),
    setting("model", &[], "The model for new sessions", |all| all.model.clone()),
    setting("plan_model", &[], "The model that plans", |all| all.plan_model.clone()),
    setting("execution_model", &[], "The model that runs plans", |all| all.execution_model.clone()),
    setting("agent_model", &[], "The model of sub-agents", |all| all.agent_model.clone()),
    setting("jobs", &[], "How many tasks may run side by side", |all| word(all.jobs?)),
    setting("shell_timeout", &[], "A command's time limit, in seconds", |all| word(all.shell_timeout?)),
    setting("max_cost", &[], "The most dollars for a turn or a run", |all| word(all.max_cost?)),
    setting("plans_dir", &[], "Where plans are mirrored", |all| Some(all.plans_dir.as_ref()?.display().to_string())),
];

struct SettingsForm {
    selected: usize,
}

pub fn open(model: &mut Model) {
    model.open(SettingsForm { selected: 0 });
}

fn store(model: &mut Model, key: &str, text: &str) {
    let scalar = text.parse::<Value>().ok().filter(|value| value.is_bool() || value.is_integer() || value.is_float());
    let value = (!text.is_empty() && text != UNSET).then(|| scalar.unwrap_or_else(|| text.into()));
    match config::set(&model.home, key, value) {
        Ok(()) => model.reload_settings(),
        Err(error) => {
            model.flash(error.to_string());
            model.conversation.say(Tone::Bad, error.to_string());
        }
    }
}

/// It is one arrow key away from the default, and would hold in every project from then on.
fn confirm_yolo(model: &mut Model, key: &'static str) {
    let yes = deed(move |model| store(model, key, "yolo"));
    let menu = Menu::new("Make yolo the default?", "").choice("No", "The setting stays as it is", deed(|_| {}));
    model.open(menu.choice("Yes", "In every project, everything runs with no question and no sandbox", yes));
}

impl Layer for SettingsForm {
    fn sheet(&mut self, model: &mut Model, room: Room) -> Sheet {
        let items = SETTINGS.each_ref().map(|setting| {
            let value = (setting.read)(&model.settings).unwrap_or_else(|| UNSET.into());
            form::setting(setting.key, &value, !setting.values.is_empty(), setting.help)
        });
        let change = if SETTINGS[self.selected].values.is_empty() { "Enter" } else { "←→" };
        Sheet {
            title: "Settings".into(),
            note: "saved to config.toml".into(),
            rows: form::choices(&items, self.selected, false, room),
            hints: hints([("↑↓", "move"), (change, "change"), ("Esc", "close")]),
            ..Sheet::default()
        }
    }

    fn key(&mut self, key: Key, model: &mut Model) -> Flow {
        form::navigate(&mut self.selected, SETTINGS.len(), key);
        let Some(by) = form::turn(key).or(key.is("enter").then_some(1)) else { return Flow::Stay };
        let Setting { key: name, values, help, read } = SETTINGS[self.selected];
        let current = read(&model.settings).unwrap_or_default();
        if values.is_empty() {
            let prompt = Prompt::new(name, &current, move |model, text| store(model, name, text));
            model.open(prompt.optional(format!("{help}. Empty: the default.")));
        } else {
            match form::cycle(values, &current, by) {
                "yolo" => confirm_yolo(model, name),
                value => store(model, name, value),
            }
        }
        Flow::Stay
    }
}
