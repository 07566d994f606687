//! What a tool's `path` argument means.

use std::{
    fmt::Display,
    io::{self, ErrorKind},
    path::{Path, PathBuf},
};

use super::Bounds;
use crate::{
    safety::{Access, ToolExecutionContext},
    tools::ToolError,
    workspace::resolve,
};

#[derive(Clone)]
pub(super) struct Target {
    /// Absolute, with links resolved. This is what the gate judges and the tool uses.
    pub path: PathBuf,
    pub shown: String,
    /// Whether a link in the last place is followed, or is itself the target.
    follows: bool,
}

impl Target {
    pub fn new(written: &str, context: &ToolExecutionContext, bounds: &Bounds) -> Result<Self, ToolError> {
        Self::find(written, context, bounds, true)
    }

    /// A link itself, not what it leads to.
    pub fn unfollowed(written: &str, context: &ToolExecutionContext, bounds: &Bounds) -> Result<Self, ToolError> {
        Self::find(written, context, bounds, false)
    }

    fn find(written: &str, context: &ToolExecutionContext, bounds: &Bounds, follows: bool) -> Result<Self, ToolError> {
        if written.contains('\0') {
            return Err(ToolError::Failed("The path has a zero byte in it.".into()));
        }
        let located = with_real_spaces(context.locate(&bounds.home.expand(Path::new(written))));
        let path = real(&located, follows).map_err(|error| ToolError::Failed(format!("{written}: {error}.")))?;
        let root = &context.working_directory;
        if context.original.is_some() && located.starts_with(root) && !path.starts_with(root) {
            let message = format!(
                "{written} leads out of the copy of the workspace that this task works in. Use a path inside it."
            );
            return Err(ToolError::Refused { summary: "outside the copy".into(), message });
        }
        Ok(Self { shown: context.show(&path), path, follows })
    }

    pub fn read(&self) -> Access {
        Access::Read(self.path.clone())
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
            ErrorKind::NotFound => match self.similar_name() {
                Some(name) => self.fail(format!("no such file or folder. There is {name} in that folder")),
                None => self.fail("no such file or folder. Use glob to find it"),
            },
            ErrorKind::IsADirectory => self.fail("it is a folder. Use ls to see what is in it"),
            _ => self.fail(error),
        }
    }

    fn similar_name(&self) -> Option<String> {
        let wanted = self.path.file_name()?.to_string_lossy().to_lowercase();
        let names = self
            .path
            .parent()?
            .read_dir()
            .ok()?
            .flatten()
            .take(5000)
            .filter_map(|it| it.file_name().into_string().ok());
        let scored = names.map(|name| (strsim::damerau_levenshtein(&wanted, &name.to_lowercase()), name));
        scored.min().filter(|(distance, _)| *distance <= (wanted.len() / 4).min(3)).map(|(_, name)| name)
    }
}

fn real(path: &Path, follows: bool) -> io::Result<PathBuf> {
    match (path.parent(), path.file_name()) {
        (Some(folder), Some(name)) if !follows => Ok(resolve(folder)?.join(name)),
        _ => resolve(path),
    }
}

/// Models write a plain space for one that only looks like it, as in the name of a macOS screenshot. So a missing name
/// stands for the one beside it that differs only in the kind of its spaces.
fn with_real_spaces(path: PathBuf) -> PathBuf {
    let is_space = |letter: char| letter.is_whitespace() && !letter.is_control();
    let twin = |missing: &Path| {
        let name = missing.file_name()?.to_str().filter(|name| name.contains(is_space))?;
        missing.symlink_metadata().err()?;
        let wanted = name.replace(is_space, " ");
        let siblings = missing.parent()?.read_dir().ok()?.flatten();
        let mut twins =
            siblings.filter(|it| it.file_name().to_str().is_some_and(|it| it.replace(is_space, " ") == wanted));
        twins.next().filter(|_| twins.next().is_none()).map(|entry| entry.path())
    };
    if !path.to_string_lossy().contains(is_space) {
        return path;
    }
    path.components().fold(PathBuf::new(), |folder, name| {
        let next = folder.join(name);
        twin(&next).unwrap_or(next)
    })
}
