//! Gathers instruction files: `AGENTS.md`, or what other assistants call it.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

use pulldown_cmark::{Event, Parser, Tag, TagEnd, TextMergeStream};

use super::places::{Denies, Places, Source, check_open, is_markdown};
use crate::config::{Home, project};

/// They are paid for on every request.
const MAX_FILE_BYTES: usize = 32 << 10;
const MAX_TOTAL_BYTES: usize = 96 << 10;
const MAX_IMPORT_DEPTH: usize = 4;

/// Of these, the first that a folder has counts.
const NAMES: [&str; 4] = ["AGENTS.override.md", "AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md"];
/// Not for nested folders, where `docs/agents.md` is more likely a page of a manual.
const OTHER_SPELLINGS: [&str; 4] = ["agents.md", "Agents.md", "claude.md", "Claude.md"];
/// A person's own additions, kept out of git.
const PERSONAL: &str = "CLAUDE.local.md";
/// In the user's home, if planwright's own folder has none.
const OTHER_ASSISTANTS: [&str; 3] = [".codex/AGENTS.md", ".config/opencode/AGENTS.md", ".claude/CLAUDE.md"];

/// The user's file, then the project's from the repository's root down to the workspace.
pub(super) fn gather(places: &Places, problems: &mut Vec<String>) -> String {
    let mut reader = Reader::new(places.home, places.denies);
    let others = places.home.user.iter().flat_map(|user| OTHER_ASSISTANTS.map(|name| user.join(name)));
    reader.add_first(NAMES.iter().map(|name| places.home.config.join(name)).chain(others), None);
    for folder in places.project.iter().rev() {
        reader.add_first(NAMES.iter().chain(&OTHER_SPELLINGS).map(|name| folder.join(name)), places.project.last());
        reader.add_first([folder.join(PERSONAL)], places.project.last());
    }
    problems.append(&mut reader.problems);
    let section = |(path, text): &(PathBuf, String)| {
        let name = places.project.first().and_then(|workspace| path.strip_prefix(workspace).ok()).unwrap_or(path);
        format!("<instructions file=\"{}\">\n{text}\n</instructions>", name.display())
    };
    reader.files.iter().map(section).collect::<Vec<_>>().join("\n\n")
}

/// The instruction files in the folders between the workspace's root (not included) and `file`, outermost first.
pub fn nested_instructions(home: &Home, workspace: &Path, file: &Path, denies: Denies<'_>) -> Vec<(PathBuf, String)> {
    let file = workspace.join(file);
    let Some(inside) = file.parent().and_then(|folder| folder.strip_prefix(workspace).ok()) else { return Vec::new() };
    let mut reader = Reader::new(home, denies);
    let mut folder = workspace.to_owned();
    let mut fence = None;
    // What a dependency tells its own developers is not meant for this project.
    for part in inside.iter().take_while(|part| !["..", "node_modules", "site-packages"].iter().any(|it| part == it)) {
        folder.push(part);
        let fence = fence.get_or_insert_with(|| project::root(home, workspace));
        reader.add_first(NAMES.map(|name| folder.join(name)), Some(fence));
    }
    reader.files
}

struct Reader<'a> {
    home: &'a Home,
    denies: Denies<'a>,
    files: Vec<(PathBuf, String)>,
    problems: Vec<String>,
    seen: HashSet<PathBuf>,
    room: usize,
}

impl<'a> Reader<'a> {
    fn new(home: &'a Home, denies: Denies<'a>) -> Self {
        Self { home, denies, files: Vec::new(), problems: Vec::new(), seen: HashSet::new(), room: MAX_TOTAL_BYTES }
    }

    fn add_first(&mut self, paths: impl IntoIterator<Item = PathBuf>, fence: Option<&PathBuf>) {
        if let Some(path) = paths.into_iter().find(|path| path.metadata().is_ok_and(|it| it.len() > 0)) {
            self.add(Source { path, fence: fence.cloned() }, 0);
        }
    }

    fn add(&mut self, file: Source, depth: usize) {
        if !file.path.canonicalize().is_ok_and(|real| self.seen.insert(real)) {
            return;
        }
        let mut text = match check_open(&file.path, self.home, self.denies).and_then(|()| file.read()) {
            Ok(text) => text.trim().to_owned(),
            Err(error) => return self.problems.push(error.to_string()),
        };
        let limit = MAX_FILE_BYTES.min(self.room);
        self.room -= text.len().min(limit);
        if text.len() > limit {
            text.truncate(text.floor_char_boundary(limit));
            self.problems.push(format!(
                "{}, line {}: the model is not given the rest; instructions may be {} KiB a file and {} KiB in all",
                file.path.display(),
                text.lines().count().max(1),
                MAX_FILE_BYTES >> 10,
                MAX_TOTAL_BYTES >> 10,
            ));
            text.push_str("\n[Cut here. Read the file for the rest.]");
        }
        let imports = if depth < MAX_IMPORT_DEPTH { imports(&text) } else { Vec::new() };
        let folder = file.path.parent().unwrap_or(&file.path).to_owned();
        self.files.push((file.path, text));
        for import in imports {
            let path = folder.join(self.home.expand(&import));
            if self.room > 0 {
                self.add(Source { path, fence: file.fence.clone() }, depth + 1);
            }
        }
    }
}

/// The Markdown files that the text includes with `@path`, outside code.
fn imports(text: &str) -> Vec<PathBuf> {
    let mut found = Vec::new();
    if !text.contains('@') {
        return found;
    }
    let mut in_code = false;
    for event in TextMergeStream::new(Parser::new(text)) {
        match event {
            Event::Start(Tag::CodeBlock(_)) => in_code = true,
            Event::End(TagEnd::CodeBlock) => in_code = false,
            Event::Text(prose) if !in_code => {
                let named = prose.split_whitespace().filter_map(|word| word.strip_prefix('@'));
                let paths = named.map(|path| PathBuf::from(path.trim_end_matches(['.', ',', ';', ':', ')'])));
                found.extend(paths.filter(|path| is_markdown(path)));
            }
            _ => {}
        }
    }
    found
}
