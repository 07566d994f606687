//! Which files a glob selects, in any of the ways that models write one.

use std::path::{Path, PathBuf};

use globset::{Glob, GlobBuilder, GlobSet};

use super::spelling::spellings;
use crate::tools::ToolError;

/// Patterns for paths below the start of a search.
pub(super) struct Names {
    start: PathBuf,
    root: PathBuf,
    /// None if there are only exclusions.
    wanted: Option<Sets>,
    unwanted: Sets,
    /// How deep a match can lie, if that is bounded.
    pub depth: Option<usize>,
}

/// For paths from the start of the search, and for paths from the workspace's root.
type Sets = [GlobSet; 2];

impl Names {
    /// With `is_whole`, the pattern is all that the model wrote, and not what is left after its leading folders. One
    /// with no slash is then about names at any depth, as in `.gitignore`.
    pub fn new(pattern: &str, is_whole: bool, start: &Path, root: &Path) -> Result<Self, ToolError> {
        let mut parts = parts(pattern);
        if parts.len() > 1 && !parts.iter().any(|part| part.starts_with('!')) {
            // The comma may be in a name.
            parts.push(pattern);
        }
        let top = start.strip_prefix(root).ok().and_then(|below| below.iter().next());
        let (mut wanted, mut unwanted): ([Vec<Glob>; 2], [Vec<Glob>; 2]) = Default::default();
        let mut depth = Some(0);
        for part in parts {
            let excluded = part.strip_prefix('!').filter(|_| is_whole);
            let written = excluded.unwrap_or(part);
            let path =
                match written.strip_prefix("./").or_else(|| below(written, start)).or_else(|| below(written, root)) {
                    Some(anchored) => anchored.to_owned(),
                    None if is_whole && !written.trim_end_matches('/').contains('/') => format!("**/{written}"),
                    None => written.to_owned(),
                };
            let path = if path.is_empty() || path.ends_with('/') { path + "**" } else { path };
            let mut globs = readings(&path)?;
            let sets = if excluded.is_some() {
                globs.extend(readings(&format!("{path}/**"))?);
                &mut unwanted
            } else {
                depth = depth.filter(|_| !path.contains("**")).map(|depth| path.split('/').count().max(depth));
                &mut wanted
            };
            if is_whole && top.is_some_and(|top| Path::new(&path).starts_with(top)) {
                sets[1].extend(globs.clone());
            }
            sets[0].extend(globs);
        }
        let build = |[from_start, from_root]: [Vec<Glob>; 2]| -> Result<Sets, ToolError> {
            Ok([GlobSet::new(from_start).map_err(wrong)?, GlobSet::new(from_root).map_err(wrong)?])
        };
        let wanted = (!wanted[0].is_empty()).then(|| build(wanted)).transpose()?;
        let depth = depth.filter(|_| wanted.is_some());
        Ok(Self { start: start.to_owned(), root: root.to_owned(), wanted, unwanted: build(unwanted)?, depth })
    }

    pub fn selects(&self, file: &Path) -> bool {
        let is_in = |sets: &Sets| {
            sets.iter().zip([&self.start, &self.root]).any(|(set, base)| {
                !set.is_empty() && file.strip_prefix(base).is_ok_and(|relative| set.is_match(relative))
            })
        };
        self.wanted.as_ref().is_none_or(is_in) && !is_in(&self.unwanted)
    }
}

/// The patterns of a list such as `*.txt,*.{md,rst}`.
pub(super) fn parts(pattern: &str) -> Vec<&str> {
    let mut open = 0;
    let is_separator = |letter| {
        open += i32::from(matches!(letter, '{' | '[')) - i32::from(matches!(letter, '}' | ']'));
        letter == ',' && open == 0
    };
    let parts: Vec<_> = pattern.split(is_separator).map(str::trim).filter(|part| !part.is_empty()).collect();
    if pattern.contains(',') { parts } else { vec![pattern] }
}

fn below<'a>(pattern: &'a str, folder: &Path) -> Option<&'a str> {
    pattern.strip_prefix(folder.to_str()?)?.strip_prefix('/')
}

/// Everything that a pattern may mean.
fn readings(pattern: &str) -> Result<Vec<Glob>, ToolError> {
    let mut globs = bracket_readings(pattern)?;
    let others = spellings(pattern).into_iter().filter(|other| other != pattern);
    globs.extend(others.flat_map(|other| bracket_readings(&other)).flatten());
    Ok(globs)
}

/// Brackets are a class of characters, or else part of a real name such as `[id]`: in the folders, or everywhere.
fn bracket_readings(pattern: &str) -> Result<Vec<Glob>, ToolError> {
    let compile = |pattern: &str| GlobBuilder::new(pattern).literal_separator(true).build();
    let (folders, name) = pattern.split_at(pattern.rfind('/').unwrap_or(0));
    let literal = |text: &str| text.replace('[', "\\[");
    let mut globs = Vec::new();
    if pattern.contains(']') {
        globs.extend([literal(folders) + name, literal(pattern)].iter().flat_map(|pattern| compile(pattern)));
    }
    match compile(pattern) {
        Ok(glob) => globs.push(glob),
        Err(error) if globs.is_empty() => return Err(wrong(error)),
        Err(_) => {}
    }
    Ok(globs)
}

fn wrong(error: globset::Error) -> ToolError {
    ToolError::Failed(format!("Wrong glob pattern: {}.", error.kind()))
}
