//! Skills: instructions for one kind of job, of which the model sees only the description until it asks for more.

use std::path::Path;

use super::{SlashCommand, front_matter::Document, places::Source};
use crate::config::ConfigError;

/// As for the folder whose name it replaces. Every request lists the names in full.
const MAX_NAME_BYTES: usize = 255;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Skill {
    pub name: String,
    pub description: String,
    file: Source,
}

impl Skill {
    /// The skill as the model and as the user can call it; its front matter may withhold either.
    pub(super) fn load(folder_name: String, file: Source) -> Result<(Option<Self>, Option<SlashCommand>), ConfigError> {
        let text = file.read()?;
        let document = Document::parse(&file.path, &text)?;
        let description = document.description();
        if description.is_empty() {
            let cause = "the skill is empty; give it a `description` and instructions".into();
            return Err(ConfigError::Invalid { path: file.path, line: 1, cause });
        }
        let name = document.text("name").filter(|name| name.len() <= MAX_NAME_BYTES).unwrap_or(&folder_name);
        let name = name.replace(char::is_whitespace, "-");
        let skill = Self { name, description, file };
        let command = (document.flag("user-invocable") != Some(false))
            .then(|| SlashCommand::new(skill.name.clone(), skill.description.clone(), skill.present(document.body)));
        Ok(((document.flag("disable-model-invocation") != Some(true)).then_some(skill), command))
    }

    /// What the skill says now, without its front matter.
    pub fn instructions(&self) -> Result<String, ConfigError> {
        Ok(self.present(Document::parse(&self.file.path, &self.file.read()?)?.body))
    }

    /// Holds `SKILL.md` and the files that it refers to.
    pub fn folder(&self) -> &Path {
        self.file.path.parent().unwrap_or(&self.file.path)
    }

    pub fn is_from_project(&self) -> bool {
        self.file.fence.is_some()
    }

    fn present(&self, body: &str) -> String {
        format!("{body}\n\n(The files of the skill `{}` are in {}.)", self.name, self.folder().display())
    }
}
