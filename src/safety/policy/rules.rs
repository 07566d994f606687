//! Matches calls against allow or deny rules.

use std::{path::Path, sync::OnceLock};

use globset::{GlobBuilder, GlobSet};
use url::Url;

use super::{hosts, places::is_protected};
use crate::config::{Home, Rules, resolve_or_keep};

/// Globs are compiled when a call first needs them.
#[derive(Default)]
pub struct RuleSet {
    pub rules: Rules,
    /// Each rule for commands, split into words.
    pub commands: Vec<Vec<String>>,
    /// Deny rules ignore letter case, since some file systems do.
    ignore_case: bool,
    read: OnceLock<Paths>,
    edit: OnceLock<Paths>,
    sensitive_edit: OnceLock<Paths>,
    tools: OnceLock<Globs>,
}

/// Globs of paths inside the workspace, and of absolute ones.
struct Paths {
    relative: Globs,
    absolute: Globs,
}

/// Each is compiled alone, so that one that is too complex, which any project can bring, takes no other with it.
struct Globs(Vec<GlobSet>);

impl Globs {
    fn is_match(&self, path: impl AsRef<Path>) -> bool {
        self.0.iter().any(|glob| glob.is_match(&path))
    }
}

/// A file, as rules see it.
pub struct Target<'a> {
    pub home: &'a Home,
    /// For a file in a copy, its original.
    pub absolute: &'a Path,
    pub relative: Option<&'a Path>,
}

impl RuleSet {
    pub fn new(rules: Rules, ignore_case: bool) -> Self {
        // People who come from other tools write `cargo test *` or `cargo test:*`.
        let words = |rule: &String| {
            let rule = rule.trim().trim_end_matches(":*").trim_end_matches(" *");
            shlex::split(rule).unwrap_or_else(|| rule.split_whitespace().map(str::to_owned).collect())
        };
        Self { commands: rules.commands.iter().map(words).collect(), rules, ignore_case, ..Self::default() }
    }

    pub fn has_tool(&self, name: &str) -> bool {
        !self.rules.tools.is_empty() && self.tools.get_or_init(|| self.compile(&self.rules.tools)).is_match(name)
    }

    /// `POST host` is for that method alone.
    pub fn has_host(&self, method: Option<&str>, url: &Url) -> bool {
        self.rules.hosts.iter().any(|rule| {
            let (named, rule) = rule.trim().split_once(' ').map_or((None, rule.trim()), |(m, host)| (Some(m), host));
            named.map(str::to_ascii_uppercase).as_deref() == method && hosts::matches(rule.trim(), url)
        })
    }

    pub fn has_read(&self, target: &Target<'_>) -> bool {
        self.has_path(&self.read, self.rules.read.iter(), target)
    }

    pub fn has_edit(&self, target: &Target<'_>) -> bool {
        self.has_path(&self.edit, self.rules.edit.iter(), target)
    }

    /// A protected file is matched only by a rule that spells out the protected name, never by `**`.
    pub fn has_protected_edit(&self, target: &Target<'_>) -> bool {
        let spelt_out = self.rules.edit.iter().filter(|rule| is_protected(Path::new(rule)));
        self.has_path(&self.sensitive_edit, spelt_out, target)
    }

    fn has_path<'a>(
        &self,
        cell: &OnceLock<Paths>,
        rules: impl Iterator<Item = &'a String>,
        target: &Target<'_>,
    ) -> bool {
        let paths = cell.get_or_init(|| {
            let (mut relative, mut absolute) = (Vec::new(), Vec::new());
            for rule in rules {
                let path = target.home.expand(Path::new(rule.trim()));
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
            Paths { relative: self.compile(&relative), absolute: self.compile(&absolute) }
        });
        // To deny `*.pem` is to deny it everywhere, but to allow it is to allow it in the workspace.
        let relative = target.relative.or(self.ignore_case.then_some(target.absolute));
        paths.absolute.is_match(target.absolute) || relative.is_some_and(|path| paths.relative.is_match(path))
    }

    fn compile(&self, globs: &[String]) -> Globs {
        let build =
            |glob: &str| GlobBuilder::new(glob).literal_separator(true).case_insensitive(self.ignore_case).build();
        // What is not a valid glob is a name, such as `notes[old`.
        let valid = globs.iter().filter_map(|glob| build(glob).or_else(|_| build(&escape_brackets(glob))).ok());
        Globs(valid.filter_map(|glob| GlobSet::new([glob]).ok()).collect())
    }
}

fn escape_brackets(glob: &str) -> String {
    glob.replace('[', "\\[").replace('{', "\\{").replace('}', "\\}")
}
