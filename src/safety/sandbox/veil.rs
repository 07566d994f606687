//! The secret and denied files that the kernel closes to one command, and what the model is told of them.

use std::{
    path::{Path, PathBuf},
    time::SystemTime,
};

use serde::{Deserialize, Serialize};

use crate::repo::stamp::changed_time;

/// All paths are real ones. For a command in a copy, it has each file of the copy and of the original.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Veil {
    pub closed: Vec<PathBuf>,
    /// Those of them that a git inside the command would take for changed, since it cannot compare them.
    #[serde(skip)]
    pub tracked: Vec<PathBuf>,
}

impl Veil {
    /// The closed path that this one is or lies in.
    pub(super) fn around(&self, path: &Path) -> Option<&Path> {
        self.closed.iter().map(PathBuf::as_path).find(|closed| path.starts_with(closed))
    }

    /// Goes by the last part of a path, since a message gives it from whichever folder its program was in.
    pub(super) fn named_in(&self, text: &str) -> Option<&Path> {
        self.closed.iter().map(PathBuf::as_path).find(|path| has_name_of(text, path))
    }

    pub(super) fn note_on_git(&self, output: &str) -> Option<String> {
        let name = self.tracked.iter().find(|path| has_name_of(output, path))?.file_name()?.display();
        Some(format!(
            "A deny rule closes {name}, so git may wrongly list it as changed. Git in a call of its own is right."
        ))
    }

    /// Landlock opens the neighbours of a closed file, and of the folders above it, one by one. Whether `path` is or
    /// lies in a neighbour that came too late for that.
    pub(super) fn missed(&self, path: &Path, started: SystemTime) -> bool {
        let is_split = |folder: &Path| self.closed.iter().any(|closed| closed.starts_with(folder));
        let neighbour = path.ancestors().find(|above| above.parent().is_some_and(is_split));
        let changed = neighbour.filter(|it| !is_split(it)).and_then(|it| changed_time(&it.symlink_metadata().ok()?));
        path.exists() && changed.is_some_and(|changed| changed >= started)
    }
}

fn has_name_of(text: &str, path: &Path) -> bool {
    let is_in_name = |letter: char| letter.is_alphanumeric() || "._-".contains(letter);
    path.file_name().and_then(|name| name.to_str()).is_some_and(|name| {
        let stands_alone =
            |at: usize| !text[..at].ends_with(is_in_name) && !text[at + name.len()..].starts_with(is_in_name);
        text.match_indices(name).any(|(at, _)| stands_alone(at))
    })
}
