//! Matches calls against allow or deny rules.

use std::{path::Path, sync::OnceLock};

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use url::Url;

use super::places::is_protected;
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
    tools: OnceLock<GlobSet>,
}

/// Globs of paths inside the workspace, and of absolute ones.
struct Paths {
    relative: GlobSet,
    absolute: GlobSet,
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

    /// A rule is a host or `*.domain`, with a port if only that one is meant. `POST host` is for that method alone.
    pub fn has_host(&self, method: Option<&str>, url: &Url) -> bool {
        self.rules.hosts.iter().any(|rule| {
            let (named, rule) = rule.trim().split_once(' ').map_or((None, rule.trim()), |(m, host)| (Some(m), host));
            named.map(str::to_ascii_uppercase).as_deref() == method && is_host(rule.trim(), url)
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

    fn compile(&self, globs: &[String]) -> GlobSet {
        let build =
            |glob: &str| GlobBuilder::new(glob).literal_separator(true).case_insensitive(self.ignore_case).build();
        let mut set = GlobSetBuilder::new();
        // What is not a valid glob is a name, such as `notes[old`.
        for glob in globs.iter().filter_map(|glob| build(glob).or_else(|_| build(&escape_brackets(glob))).ok()) {
            set.add(glob);
        }
        set.build().unwrap_or_default()
    }
}

fn escape_brackets(glob: &str) -> String {
    glob.replace('[', "\\[").replace('{', "\\{").replace('}', "\\}")
}

fn is_host(rule: &str, url: &Url) -> bool {
    let (is_domain, name) = rule.strip_prefix("*.").map_or((false, rule), |name| (true, name));
    let Some(host) = host_of(url) else { return false };
    let Some((wanted, port)) = parse_host(name) else { return false };
    let is_below = is_domain && host.strip_suffix(&wanted).is_some_and(|start| start.ends_with('.'));
    rule == "*" || ((host == wanted || is_below) && port.is_none_or(|port| url.port_or_known_default() == Some(port)))
}

pub fn host_of(url: &Url) -> Option<String> {
    Some(url.host_str()?.trim_end_matches('.').to_owned())
}

/// The host and any port of an address, with or without its scheme.
pub fn parse_host(text: &str) -> Option<(String, Option<u16>)> {
    let address = text.split_once("://").map_or(text, |(_, address)| address);
    let url = Url::parse(&format!("http://{address}")).ok()?;
    Some((host_of(&url)?, url.port()))
}
