//! Matches files against the globs of allow or deny rules.

use std::{
    path::{Path, PathBuf},
    sync::OnceLock,
};

use globset::{GlobBuilder, GlobSet};

use super::{Home, resolve_or_keep};

/// Globs are compiled when they are first needed.
#[derive(Debug, Default)]
pub struct PathRules {
    /// Of paths inside the workspace.
    relative: Vec<String>,
    absolute: Vec<String>,
    /// Deny rules ignore letter case, since some file systems do.
    is_deny: bool,
    compiled: OnceLock<[Globs; 2]>,
}

impl PathRules {
    pub fn new<'a>(rules: impl IntoIterator<Item = &'a String>, home: &Home, is_deny: bool) -> Self {
        let (mut relative, mut absolute) = (Vec::new(), Vec::new());
        for rule in rules {
            let path = home.expand(Path::new(rule.trim()));
            let text = path.to_string_lossy();
            let text = text.trim_end_matches('/');
            let (list, glob) = match text.strip_prefix("./") {
                _ if path.is_absolute() => (&mut absolute, resolve_or_keep(&path).to_string_lossy().into_owned()),
                Some(anchored) => (&mut relative, anchored.to_owned()),
                None if text.contains('/') => (&mut relative, text.to_owned()),
                None => (&mut relative, format!("**/{text}")),
            };
            list.extend([format!("{}/**", glob.trim_end_matches('/')), glob]);
        }
        Self { relative, absolute, is_deny, compiled: OnceLock::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.relative.is_empty() && self.absolute.is_empty()
    }

    /// `inside` is the file's path from the workspace, if it lies there.
    pub fn matches(&self, absolute: &Path, inside: Option<&Path>) -> bool {
        // To deny `*.pem` is to deny it everywhere, but to allow it is to allow it in the workspace.
        let relative = inside.or(self.is_deny.then_some(absolute));
        self.compiled()[1].is_match(absolute) || relative.is_some_and(|path| self.compiled()[0].is_match(path))
    }

    /// The files and folders that rules which start with `/` or `~` name with no wildcard.
    pub fn named(&self) -> impl Iterator<Item = PathBuf> {
        self.absolute.iter().map(PathBuf::from).filter(|path| path.exists())
    }

    fn compiled(&self) -> &[Globs; 2] {
        self.compiled.get_or_init(|| [&self.relative, &self.absolute].map(|globs| Globs::new(globs, self.is_deny)))
    }
}

/// Each is compiled alone, so that one that is too complex, which any project can bring, takes no other with it.
#[derive(Debug)]
pub struct Globs(Vec<GlobSet>);

impl Globs {
    pub fn new(globs: &[String], ignore_case: bool) -> Self {
        let build = |glob: &str| GlobBuilder::new(glob).literal_separator(true).case_insensitive(ignore_case).build();
        // What is not a valid glob is a name, such as `notes[old`.
        let valid = globs.iter().filter_map(|glob| build(glob).or_else(|_| build(&escape_brackets(glob))).ok());
        Self(valid.filter_map(|glob| GlobSet::new([glob]).ok()).collect())
    }

    pub fn is_match(&self, path: impl AsRef<Path>) -> bool {
        self.0.iter().any(|glob| glob.is_match(&path))
    }
}

fn escape_brackets(glob: &str) -> String {
    glob.replace('[', "\\[").replace('{', "\\{").replace('}', "\\}")
}
