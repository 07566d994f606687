//! Runs git in the workspace, on the repository's own index or on another.

use std::{
    collections::HashMap,
    fmt::Write,
    path::{Path, PathBuf},
};

use super::version::{Blob, Kind, Version};
use crate::{
    engine::{
        error::{EngineError, Result},
        turn::Turn,
    },
    safety::launcher::Launch,
};

const FILE: &str = "100644";
const PROGRAM: &str = "100755";
const SYMLINK: &str = "120000";
const SUBMODULE: &str = "160000";

pub fn in_repository(workspace: &Path) -> bool {
    workspace.ancestors().any(|folder| folder.join(".git").exists())
}

pub type Entries = HashMap<PathBuf, Entry>;

/// A file as an index holds it.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Entry {
    mode: String,
    object: String,
}

impl Entry {
    fn kind(&self) -> Kind {
        match &*self.mode {
            SYMLINK => Kind::Link,
            PROGRAM => Kind::Program,
            _ => Kind::File,
        }
    }

    pub fn is_submodule(&self) -> bool {
        self.mode == SUBMODULE
    }

    /// What takes this entry's place, to remove the file.
    pub fn removal(&self) -> Self {
        Self { mode: "0".into(), object: self.object.clone() }
    }
}

/// Every path here is relative to the workspace.
#[derive(Clone)]
pub struct Git<'a> {
    turn: &'a Turn,
    /// None is the repository's own.
    index: Option<PathBuf>,
    /// The workspace's path within the repository.
    prefix: String,
    /// False where the file system's run bits mean nothing.
    trusts_modes: bool,
}

impl<'a> Git<'a> {
    pub async fn open(turn: &'a Turn) -> Result<Self> {
        let mut git = Self { turn, index: None, prefix: String::new(), trusts_modes: true };
        git.prefix = git.text(&["rev-parse", "--show-prefix"]).await?;
        git.trusts_modes = git.text(&["config", "--type=bool", "--default=true", "core.fileMode"]).await? == "true";
        Ok(git)
    }

    pub fn with_index(&self, index: PathBuf) -> Self {
        Self { index: Some(index), ..self.clone() }
    }

    pub async fn run(&self, arguments: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        let mut launch = Launch::new("git", &self.turn.site.root).args(arguments);
        if let Some(index) = &self.index {
            launch = launch.env("GIT_INDEX_FILE", index);
        }
        let failed = |why: &dyn std::fmt::Display| EngineError::Failed(format!("git {} failed: {why}", arguments[0]));
        let output = self.turn.unless_interrupted(self.turn.kit.setup.launcher.output(launch, input)).await?;
        let output = output.map_err(|error| failed(&error))?;
        if !output.status.success() {
            let said = [output.stdout, output.stderr].concat();
            return Err(failed(&format!("{} ({})", String::from_utf8_lossy(&said).trim(), output.status).trim_start()));
        }
        Ok(output.stdout)
    }

    pub async fn text(&self, arguments: &[&str]) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.run(arguments, b"").await?).trim_end_matches('\n').to_owned())
    }

    /// The commit that a name stands for, if any.
    pub async fn revision(&self, name: &str) -> Option<String> {
        self.text(&["rev-parse", "--quiet", "--verify", name]).await.ok()
    }

    /// The index, less the files that are in conflict there.
    pub async fn entries(&self) -> Result<Entries> {
        let listed = self.text(&["ls-files", "--stage", "-z"]).await?;
        let entries = listed.split('\0').filter_map(|line| {
            let (about, file) = line.split_once('\t')?;
            let (mode, object) = about.strip_suffix(" 0")?.split_once(' ')?;
            Some((file.into(), Entry { mode: mode.into(), object: object.into() }))
        });
        Ok(entries.collect())
    }

    pub async fn set_entries(&self, entries: impl IntoIterator<Item = (&PathBuf, &Entry)>) -> Result<()> {
        let mut lines = String::new();
        for (file, Entry { mode, object }) in entries {
            let _ = write!(lines, "{mode} {object}\t{}{}\0", self.prefix, file.display());
        }
        self.run(&["update-index", "-z", "--index-info"], lines.as_bytes()).await.map(drop)
    }

    pub async fn entry_in(&self, commit: &str, file: &Path) -> Result<Option<Entry>> {
        let file = file.to_string_lossy();
        let listed = self.text(&["--literal-pathspecs", "ls-tree", "-z", commit, "--", &file]).await?;
        Ok(match listed.split([' ', '\t']).collect::<Vec<_>>()[..] {
            [mode, "blob", object, ..] => Some(Entry { mode: mode.into(), object: object.into() }),
            _ => None,
        })
    }

    /// What a checkout of the entry would write.
    pub async fn content(&self, file: &Path, entry: Option<&Entry>) -> Result<Version> {
        let Some(entry) = entry else { return Ok(None) };
        // Unlike hash-object, cat-file takes this path from the top of the repository.
        let path = format!("--path={}{}", self.prefix, file.display());
        let kind = entry.kind();
        let how: &[&str] = if kind == Kind::Link { &["blob"] } else { &["--filters", &path] };
        Ok(Some(Blob { kind, bytes: self.run(&[&["cat-file"], how, &[&entry.object]].concat(), b"").await? }))
    }

    /// Stores the file as `git add` would, and gives the entry that replaces `old`.
    pub async fn store(&self, file: &Path, old: Option<&Entry>, version: &Version) -> Result<Option<Entry>> {
        let Some(Blob { kind, bytes }) = version else { return Ok(None) };
        let mode = match (kind, old) {
            (Kind::Link, _) => SYMLINK,
            (_, Some(old)) if !self.trusts_modes && old.kind() != Kind::Link => &old.mode,
            (Kind::Program, _) => PROGRAM,
            (Kind::File, _) => FILE,
        };
        let filters = if mode == SYMLINK { "--no-filters".into() } else { format!("--path={}", file.display()) };
        let object = self.run(&["hash-object", "-w", "--stdin", &filters], bytes).await?;
        Ok(Some(Entry { mode: mode.into(), object: String::from_utf8_lossy(&object).trim().into() }))
    }
}
