//! All that the user can tell the screen to do. One table gives the keys, slash commands, palette, help and manual.

mod general;
mod keys;
mod manual;
mod review;
mod running;
mod session;
mod table;

pub use keys::{Key, Keymap};
pub use manual::manual;
pub use review::guard_plan;
pub use running::{show_undone, start};
pub use table::GROUPS;

use super::{composer::command_name, model::Model};
use crate::{plan::PlanStatus, protocol::Command};

pub struct Spec {
    /// Its slash command, and its name under `[keys]` in the settings.
    pub name: &'static str,
    /// What other assistants call it. A command of the user's own with such a name comes first.
    aliases: &'static [&'static str],
    /// What may follow the name. Square brackets mark what can be left out.
    pub argument: &'static str,
    /// A key that would type a character works only while the plan pane has the focus.
    keys: &'static [&'static str],
    /// Its keys edit the message while there is one.
    only_when_empty: bool,
    /// Its keys work in every layer.
    pub anywhere: bool,
    pub when: When,
    pub help: &'static str,
    run: fn(&mut Model, &str),
}

/// When a command applies.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum When {
    Always,
    Plan,
    Pending,
    Undecided,
    /// It can be run, for the first time or again.
    Runnable,
    Stopped,
    AtRest,
    Begun,
    Rehearsed,
    Queued,
}

impl When {
    pub fn holds(self, model: &Model) -> bool {
        let view = model.pane.saved();
        let status = view.map(|view| view.plan.status);
        match self {
            Self::Always => true,
            Self::Plan => view.is_some(),
            Self::Pending => status == Some(PlanStatus::PendingApproval) && !Self::Rehearsed.holds(model),
            Self::Undecided => status.is_some_and(PlanStatus::is_undecided),
            Self::Runnable => Self::Pending.holds(model) || Self::Stopped.holds(model),
            // A plan that says it is in progress while nothing runs was left so by a crash.
            Self::Stopped => {
                matches!(status, Some(PlanStatus::Approved | PlanStatus::InProgress)) && !model.is_running()
            }
            Self::AtRest => view.is_some() && !model.is_running(),
            Self::Begun => view.is_some_and(|view| !view.runs.is_empty() || view.rehearsed),
            Self::Rehearsed => view.is_some_and(|view| view.rehearsed),
            Self::Queued => !model.queued.is_empty(),
        }
    }

    /// What it needs, to follow "needs".
    pub fn need(self) -> &'static str {
        match self {
            Self::Always => "",
            Self::Plan => "a plan",
            Self::Pending => "a plan that awaits approval",
            Self::Undecided => "a plan under review",
            Self::Runnable => "a plan that is ready to run",
            Self::Stopped => "a run that has stopped",
            Self::AtRest => "a plan that is not running",
            Self::Begun => "a plan that has been run",
            Self::Rehearsed => "a finished rehearsal",
            Self::Queued => "a queued message",
        }
    }
}

impl Spec {
    pub fn all() -> impl Iterator<Item = &'static Spec> {
        GROUPS.iter().flat_map(|(_, specs)| specs.iter())
    }

    pub fn named(name: &str) -> Option<&'static Spec> {
        Self::all().find(|spec| spec.name == name)
    }

    pub fn needs_argument(&self) -> bool {
        self.argument.starts_with(char::is_alphabetic)
    }

    pub fn usage(&self) -> String {
        format!("/{} {}", self.name, self.argument).trim_end().to_owned()
    }

    pub fn run(&self, model: &mut Model, argument: &str) {
        if !self.when.holds(model) {
            model.flash(format!("/{} needs {}", self.name, self.when.need()));
        } else if self.needs_argument() && argument.is_empty() {
            model.composer.set(&format!("/{} ", self.name));
            model.flash(format!("Write it as: {}", self.usage()));
        } else {
            (self.run)(model, argument);
        }
    }
}

/// Runs a command of the table.
pub fn run(model: &mut Model, name: &str, argument: &str) {
    let spec = Spec::named(name);
    debug_assert!(spec.is_some(), "no command is named {name}");
    if let Some(spec) = spec {
        spec.run(model, argument);
    }
}

/// Carries out what is in the composer: a command of the table, or else a message for the engine.
pub fn submit(model: &mut Model) {
    let text = model.composer.text();
    let Some(word) = text.split_whitespace().next() else { return };
    let name = command_name(&text);
    let is_custom = model.custom_commands.iter().any(|command| Some(&*command.name) == name);
    let aliased = |name| Spec::all().find(|spec| !is_custom && spec.aliases.contains(&name));
    match name.map(|name| Spec::named(name).or_else(|| aliased(name))) {
        Some(Some(spec)) => {
            model.composer.take();
            spec.run(model, text[word.len()..].trim());
        }
        Some(None) if !is_custom => model.flash(format!("There is no command {word}. /help lists them.")),
        _ => {
            model.composer.take();
            model.conversation.go_to(None);
            model.conversation.own_command = text.starts_with('!') && !model.is_busy();
            model.send(Command::Submit(text.trim_end().to_owned()));
        }
    }
}

/// The commands that apply now and may be meant by `word`, such as `/pl`, each with what it does.
pub fn suggestions(model: &Model, word: &str) -> Vec<(String, String)> {
    let typed = &word[1..];
    let built_in = Spec::all().filter(|spec| spec.when.holds(model) || spec.name == typed);
    let built_in = built_in
        .filter(|spec| spec.name.contains(typed) || spec.aliases.iter().any(|alias| alias.starts_with(typed)))
        .map(|spec| (spec.name, spec.help));
    let custom = model.custom_commands.iter().filter(|command| command.name.contains(typed));
    let mut found: Vec<_> = built_in.chain(custom.map(|command| (&*command.name, &*command.description))).collect();
    let is_alias_of = |name| Spec::named(name).is_some_and(|spec| spec.aliases.contains(&typed));
    found.sort_by_key(|&(name, _)| (name != typed, !is_alias_of(name), !name.starts_with(typed)));
    found.into_iter().map(|(name, help)| (format!("/{name}"), help.to_owned())).collect()
}
