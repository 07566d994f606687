//! Where planwright and other assistants keep Markdown files, and which of a project's may be read.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use crate::config::{ConfigError, Home, PROJECT_FOLDER, file, names_at_links, project, resolve_or_keep, secret_files};

/// The most files of one kind.
const MAX_FILES: usize = 500;
/// The most folders that are searched for them. Links can make a small tree look endless.
const MAX_FOLDERS: usize = 2_000;
/// How many folders deep a skill or a command may lie.
const MAX_DEPTH: usize = 3;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Skill,
    Command,
    Template,
}

impl Kind {
    /// Our own folder's name, then other assistants' folders in a project, then theirs in the user's home.
    fn folders(self) -> (&'static str, &'static [&'static str], &'static [&'static str]) {
        match self {
            Self::Skill => (
                "skills",
                &[".agents/skills", ".claude/skills", ".codex/skills", ".opencode/skills", ".opencode/skill"],
                &[
                    ".agents/skills",
                    ".claude/skills",
                    ".codex/skills",
                    ".config/opencode/skills",
                    ".config/opencode/skill",
                ],
            ),
            Self::Command => (
                "commands",
                &[".claude/commands", ".opencode/commands", ".opencode/command"],
                &[".claude/commands", ".codex/prompts", ".config/opencode/commands", ".config/opencode/command"],
            ),
            Self::Template => ("templates", &[], &[]),
        }
    }
}

/// A file of the user's or of a project's.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Source {
    pub path: PathBuf,
    /// For a project's file, the folder that it must not lead out of.
    pub fence: Option<PathBuf>,
}

impl Source {
    /// The text, with plain line ends.
    pub fn read(&self) -> Result<String, ConfigError> {
        // This text goes to the model unasked.
        if let Some(fence) = &self.fence
            && !is_markdown(&project::inside(fence, &self.path)?)
        {
            let cause = io::Error::other("a project's link must lead to a Markdown file inside the project");
            return Err(ConfigError::Read { path: self.path.clone(), cause });
        }
        Ok(file::read(&self.path)?.unwrap_or_default().replace("\r\n", "\n").replace('\r', "\n"))
    }
}

pub(super) fn is_markdown(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    !name.starts_with(".env") && [".md", ".mdc", ".markdown"].iter().any(|ending| name.ends_with(ending))
}

/// Tells whether a deny rule forbids reading a file, whose links are resolved.
pub(super) type Denies<'a> = &'a dyn Fn(&Path) -> bool;

/// An error if the file is one that a tool could not read unasked either.
pub(super) fn check_open(path: &Path, home: &Home, denies: Denies<'_>) -> Result<(), ConfigError> {
    let real = resolve_or_keep(path);
    let user = home.user.as_deref().map(resolve_or_keep);
    let cause = if denies(&real) || names_at_links(path).any(|named| denies(&named)) {
        "a rule in `deny.read` forbids it"
    } else if secret_files::is_secret_file(&real, user.as_deref())
        || secret_files::is_secret_file(path, home.user.as_deref())
    {
        "it may hold secrets; keep instructions in a file of their own"
    } else {
        return Ok(());
    };
    Err(ConfigError::Read { path: path.to_owned(), cause: io::Error::other(cause) })
}

pub(super) struct Places<'a> {
    pub home: &'a Home,
    pub denies: Denies<'a>,
    /// From the workspace up to the repository's root. Outside a repository, the workspace alone.
    pub project: Vec<PathBuf>,
}

impl<'a> Places<'a> {
    pub fn new(home: &'a Home, workspace: &Path, denies: Denies<'a>) -> Self {
        Self { home, denies, project: project::folders(home, workspace) }
    }

    /// Each file's name and place, those that take precedence first.
    pub fn files(&self, kind: Kind, problems: &mut Vec<String>) -> Vec<(String, Source)> {
        let (own, in_project, in_home) = kind.folders();
        let mut user_folders = vec![self.home.config.join(own)];
        user_folders.extend(self.home.user.iter().flat_map(|user| in_home.iter().map(|folder| user.join(folder))));
        let project_folders = self.project.iter().flat_map(|folder| {
            let others = in_project.iter().map(|other| folder.join(other));
            std::iter::once(folder.join(PROJECT_FOLDER).join(own)).chain(others)
        });

        let mut walk =
            Walk { kind, fence: self.project.last(), found: Vec::new(), folders_left: MAX_FOLDERS, problems };
        // In the user's home folder, `.claude` and its like are the user's own and not a project's.
        project_folders.filter(|folder| !user_folders.contains(folder)).for_each(|folder| walk.visit(&folder, &[]));
        walk.fence = None;
        user_folders.iter().for_each(|folder| walk.visit(folder, &[]));
        if walk.found.len() > MAX_FILES || walk.folders_left == 0 {
            walk.problems.push(format!("there are too many {own}; only the first {MAX_FILES} are used"));
            walk.found.truncate(MAX_FILES);
        }
        let mut found = walk.found;
        found.retain(|(_, file)| {
            check_open(&file.path, self.home, self.denies).map_err(|error| problems.push(error.to_string())).is_ok()
        });
        found
    }
}

struct Walk<'a> {
    kind: Kind,
    fence: Option<&'a PathBuf>,
    found: Vec<(String, Source)>,
    folders_left: usize,
    problems: &'a mut Vec<String>,
}

impl Walk<'_> {
    /// `trail` names the folders that lead here.
    fn visit(&mut self, folder: &Path, trail: &[&str]) {
        if self.folders_left == 0 || !folder.is_dir() {
            return;
        }
        if let Some(Err(error)) = self.fence.map(|fence| project::inside(fence, folder)) {
            return self.problems.push(error.to_string());
        }
        let Ok(entries) = fs::read_dir(folder) else { return };
        self.folders_left -= 1;
        let mut names: Vec<String> = entries.flatten().filter_map(|it| it.file_name().into_string().ok()).collect();
        names.retain(|name| !name.starts_with('.'));
        names.sort();
        let source = |name: &str| Source { path: folder.join(name), fence: self.fence.cloned() };

        if let (Kind::Skill, Some(skill)) = (self.kind, trail.last())
            && let Some(name) = names.iter().find(|name| name.eq_ignore_ascii_case("SKILL.md"))
        {
            return self.found.push((skill.to_string(), source(name)));
        }
        let (files, folders): (Vec<_>, Vec<_>) = names.iter().partition(|name| is_markdown(Path::new(name)));
        if self.kind != Kind::Skill {
            self.found.extend(files.into_iter().map(|name| {
                let stem = name.rsplit_once('.').map_or(name.as_str(), |(stem, _)| stem);
                ([trail, &[stem]].concat().join(":").replace(char::is_whitespace, "-"), source(name))
            }));
        }
        for name in folders.into_iter().filter(|_| trail.len() < MAX_DEPTH) {
            self.visit(&folder.join(name), &[trail, &[name]].concat());
        }
    }
}
