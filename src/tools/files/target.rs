//! What a tool's `path` argument means.

use std::{
    fmt::Display,
    io::{self, ErrorKind},
    path::{Path, PathBuf},
    sync::Arc,
};

use super::{Scene, search::namesakes, spelling::as_on_disk};
use crate::{config::resolve, safety::Access, tools::ToolError, workspace::resolve_folders};

#[derive(Clone)]
pub(super) struct Target {
    /// Absolute, with links resolved. This is what the gate judges and the tool uses.
    pub path: PathBuf,
    pub shown: String,
    /// Absolute, with its links as they were written.
    named: PathBuf,
    /// Whether a link in the last place is followed, or is itself the target.
    follows: bool,
    pub scene: Arc<Scene>,
}

impl Target {
    pub fn new(written: &str, scene: &Arc<Scene>) -> Result<Self, ToolError> {
        Self::find(written, scene, true)
    }

    /// A link itself, not what it leads to.
    pub fn unfollowed(written: &str, scene: &Arc<Scene>) -> Result<Self, ToolError> {
        Self::find(written, scene, false)
    }

    fn find(written: &str, scene: &Arc<Scene>, follows: bool) -> Result<Self, ToolError> {
        if written.contains('\0') {
            return Err(ToolError::Failed("The path has a zero byte in it.".into()));
        }
        let context = &scene.context;
        let located = as_on_disk(context.locate(&scene.home.expand(Path::new(written))));
        let path = real(&located, follows).map_err(|error| ToolError::Failed(format!("{written}: {error}.")))?;
        let root = &context.working_directory;
        if context.original.is_some() && located.starts_with(root) && !path.starts_with(root) {
            let message = format!(
                "{written} leads out of the copy of the workspace that this task works in. Use a path inside it."
            );
            return Err(ToolError::Refused { summary: "outside the copy".into(), message });
        }
        Ok(Self { shown: context.show(&path), path, named: located, follows, scene: scene.clone() })
    }

    /// A rule may deny a link by its name, and then the gate must see that name.
    pub fn read(&self) -> Access {
        let is_denied = self.scene.gate.denies_link(&self.named, &self.scene.context);
        Access::Read(if is_denied { &self.named } else { &self.path }.clone())
    }

    pub fn edit(&self) -> Access {
        Access::Edit(self.path.clone())
    }

    /// Fails if a link has appeared on the way since the gate judged the path, which may have been minutes ago.
    pub fn confirm(&self) -> Result<(), ToolError> {
        match real(&self.path, self.follows) {
            Ok(path) if path == self.path => Ok(()),
            _ => Err(self.fail("it leads somewhere else than it did a moment ago. Call again")),
        }
    }

    pub fn fail(&self, reason: impl Display) -> ToolError {
        ToolError::Failed(format!("{}: {reason}.", self.shown))
    }

    pub fn io_error(&self, error: io::Error) -> ToolError {
        match error.kind() {
            ErrorKind::NotFound => self.fail(format!("no such file or folder. {}", self.hint())),
            ErrorKind::IsADirectory => self.fail("it is a folder. Use ls to see what is in it"),
            _ => self.fail(error),
        }
    }

    fn hint(&self) -> String {
        let elsewhere = self.path.file_name().map(|name| namesakes(name, &self.scene)).unwrap_or_default();
        let elsewhere: Vec<_> = elsewhere.iter().map(|path| self.scene.context.show(path)).collect();
        let hints = [
            (!elsewhere.is_empty()).then(|| format!("You may mean {}", elsewhere.join(" or "))),
            self.similar_name().map(|name| format!("There is {name} in that folder")),
        ];
        let hints: Vec<_> = hints.into_iter().flatten().collect();
        if hints.is_empty() { "Use ls to see what there is".into() } else { hints.join(". ") }
    }

    fn similar_name(&self) -> Option<String> {
        const MAX_COMPARED: usize = 5000;
        let wanted = self.path.file_name()?.to_string_lossy().to_lowercase();
        let most_typos = (wanted.len() / 4).min(3);
        let siblings = self.path.parent()?.read_dir().ok()?.flatten().take(MAX_COMPARED);
        let names = siblings.filter_map(|entry| entry.file_name().into_string().ok());
        let scored = names.map(|name| (strsim::damerau_levenshtein(&wanted, &name.to_lowercase()), name));
        scored.min().filter(|(typos, _)| *typos <= most_typos).map(|(_, name)| name)
    }
}

fn real(path: &Path, follows: bool) -> io::Result<PathBuf> {
    if follows { resolve(path) } else { resolve_folders(path) }
}
