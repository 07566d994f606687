//! Matches calls against allow or deny rules.

use std::{path::Path, sync::OnceLock};

use url::Url;

use super::{hosts, places::is_protected};
use crate::config::{Globs, Home, PathRules, Rules};

/// Globs are compiled when a call first needs them.
#[derive(Default)]
pub struct RuleSet {
    pub rules: Rules,
    /// Each rule for commands, split into words.
    pub commands: Vec<Vec<String>>,
    /// Deny rules ignore letter case, since some file systems do.
    ignore_case: bool,
    read: OnceLock<PathRules>,
    edit: OnceLock<PathRules>,
    sensitive_edit: OnceLock<PathRules>,
    tools: OnceLock<Globs>,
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
        !self.rules.tools.is_empty()
            && self.tools.get_or_init(|| Globs::new(&self.rules.tools, self.ignore_case)).is_match(name)
    }

    /// `POST host` is for that method alone.
    pub fn has_host(&self, method: Option<&str>, url: &Url) -> bool {
        self.rules.hosts.iter().any(|rule| {
            let (named, rule) = rule.trim().split_once(' ').map_or((None, rule.trim()), |(m, host)| (Some(m), host));
            named.map(str::to_ascii_uppercase).as_deref() == method && hosts::matches(rule.trim(), url)
        })
    }

    pub fn has_read(&self, target: &Target<'_>) -> bool {
        self.read(target.home).matches(target.absolute, target.relative)
    }

    pub fn read(&self, home: &Home) -> &PathRules {
        self.read.get_or_init(|| PathRules::new(&self.rules.read, home, self.ignore_case))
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
        cell: &OnceLock<PathRules>,
        rules: impl Iterator<Item = &'a String>,
        target: &Target<'_>,
    ) -> bool {
        cell.get_or_init(|| PathRules::new(rules, target.home, self.ignore_case))
            .matches(target.absolute, target.relative)
    }
}
