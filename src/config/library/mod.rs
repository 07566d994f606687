//! The Markdown that shapes the model's work: instructions, skills, slash commands and plan templates.

mod commands;
mod front_matter;
mod instructions;
mod places;
mod skills;

use std::path::Path;

pub use commands::SlashCommand;
pub use instructions::nested_instructions;
use places::{Kind, Places};
pub use skills::Skill;

use super::{ConfigError, Home, PathRules, resolve_or_keep};
use crate::plan::Template;

/// All of it is text for the model and none of it runs, so a project's part needs no trust.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Library {
    /// For the system prompt: the user's instruction file, then the project's from the repository's root down.
    pub instructions: String,
    /// Those that the model may load.
    pub skills: Vec<Skill>,
    pub commands: Vec<SlashCommand>,
    /// The project's and the user's, then the built-in ones that they do not replace.
    pub templates: Vec<Template>,
    /// Files that were left out or cut, each with the cause.
    pub problems: Vec<String>,
}

impl Library {
    /// Files that the rules in `denied` match are left out.
    pub fn load(home: &Home, workspace: &Path, denied: &[String]) -> Self {
        let (denied, root) = (PathRules::new(denied, home, true), resolve_or_keep(workspace));
        let denies = |path: &Path| denied.matches(path, path.strip_prefix(&root).ok());
        let places = Places::new(home, workspace, &denies);
        let mut library = Self::default();
        library.instructions = instructions::gather(&places, &mut library.problems);

        for (name, file) in places.files(Kind::Command, &mut library.problems) {
            let command = SlashCommand::load(name, &file);
            library.keep(command, |library, command| library.commands.push(command));
        }
        for (name, file) in places.files(Kind::Skill, &mut library.problems) {
            library.keep(Skill::load(name, file), |library, (skill, command)| {
                library.skills.extend(skill);
                library.commands.extend(command);
            });
        }
        for (name, file) in places.files(Kind::Template, &mut library.problems) {
            library.keep(file.read(), |library, text| library.templates.push(Template::from_markdown(&name, &text)));
        }
        library.templates.extend(Template::built_in());

        first_of_each_name(&mut library.skills, |skill| &skill.name);
        first_of_each_name(&mut library.commands, |command| &command.name);
        first_of_each_name(&mut library.templates, |template| &template.name);
        library
    }

    fn keep<T>(&mut self, loaded: Result<T, ConfigError>, add: impl FnOnce(&mut Self, T)) {
        match loaded {
            Ok(item) => add(self, item),
            Err(error) => self.problems.push(error.to_string()),
        }
    }
}

fn first_of_each_name<T>(items: &mut Vec<T>, name: impl Fn(&T) -> &String) {
    let mut seen = std::collections::HashSet::new();
    items.retain(|item| seen.insert(name(item).clone()));
}
