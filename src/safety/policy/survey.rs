//! Works out which rows of the table a call falls in, and whether a rule allows or denies it.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use url::Url;

use super::{
    Allowance, Permit, Policy, Refusal, Request, Row,
    hosts::host_of,
    named::Locator,
    places::{Place, is_protected},
    rules::{RuleSet, Target},
    wording,
};
use crate::{
    config::resolve_or_keep,
    safety::{
        Access, Confinement, Reader, ToolExecutionContext,
        classifier::{NamedPath, Reach, paths_in_source},
        sandbox, secrets,
    },
};

/// One reason to look a call up in the table.
pub struct Concern {
    pub row: Row,
    /// Why it is in that row, as a clause.
    pub why: String,
    /// A rule or a remembered answer covers it.
    pub is_allowed: bool,
    /// What a lasting yes would allow, in words and as rules.
    pub lasting: Option<(String, Vec<Allowance>)>,
    /// For something that starts processes, how far they reach once it is approved.
    pub reach: Option<Reach>,
}

impl Concern {
    pub fn new(row: Row, why: impl Into<String>) -> Self {
        Self { row, why: why.into(), is_allowed: false, lasting: None, reach: None }
    }

    fn allowed(self, is_allowed: bool) -> Self {
        Self { is_allowed, ..self }
    }

    fn lasting(self, what: impl Into<String>, allowance: Allowance) -> Self {
        Self { lasting: Some((what.into(), vec![allowance])), ..self }
    }
}

pub struct Survey<'a> {
    pub policy: &'a Policy,
    pub request: &'a Request,
    pub context: &'a ToolExecutionContext,
    pub allow: Arc<RuleSet>,
    /// The first is the call's main row, which says how it is confined.
    pub concerns: Vec<Concern>,
    pub written: Vec<PathBuf>,
    secrets: Vec<PathBuf>,
}

impl<'a> Survey<'a> {
    /// An error is a refusal that holds in every mode and at every level.
    pub fn of(policy: &'a Policy, request: &'a Request, context: &'a ToolExecutionContext) -> Result<Self, Refusal> {
        let tool = &request.tool;
        if policy.deny.has_tool(tool) {
            return Err(wording::denied(&format!("the tool `{tool}`")));
        }
        let allow = policy.answers.lock().allow();
        let mut this =
            Self { policy, request, context, allow, concerns: Vec::new(), written: Vec::new(), secrets: Vec::new() };
        let as_tool = |row, why| {
            Concern::new(row, why).lasting(format!("every call of `{tool}`"), Allowance::Tool(globset::escape(tool)))
        };
        let mut main = match &request.access {
            Access::Read(path) => this.read(path)?,
            Access::Edit(path) => this.edit(path)?,
            Access::Shell { .. } | Access::Experiment { .. } => this.command()?,
            Access::Code { .. } => {
                Concern { reach: Some(Reach::Workspace), ..as_tool(Row::Code, "it runs code that may change files") }
            }
            Access::Fetch { method, url } => this.fetch(method, url)?,
            Access::Mcp { read_only: true } => as_tool(Row::ReadOnlyMcp, "it calls an MCP server"),
            Access::Mcp { .. } => as_tool(Row::Mcp, "it calls an MCP tool that is not marked read-only"),
            Access::Agent { writes: true } => Concern::new(Row::WritingAgent, "this kind of sub-agent changes files"),
            Access::Agent { .. } | Access::Search | Access::Internal => Concern::new(Row::Read, ""),
        };
        // A rule for a whole tool covers its ordinary use, and never takes it out of the sandbox.
        if !main.is_allowed
            && !matches!(main.row, Row::SensitiveEdit | Row::DestructiveCommand)
            && this.allow.has_tool(tool)
        {
            main = Concern { is_allowed: true, reach: main.reach.map(|_| Reach::Workspace), ..main };
        }
        this.concerns.push(main);
        this.named_files()?;
        this.concerns.extend(this.unhidden_secrets());
        Ok(this)
    }

    pub fn permit(&self, mut confinement: Confinement) -> Permit {
        if let Confinement::ReadOnly(grants) | Confinement::Workspace(grants) = &mut confinement {
            let is_hidden = |path: &&PathBuf| self.policy.places.is_credential(path) && path.exists();
            grants.readable.extend(self.secrets.iter().filter(is_hidden).cloned());
            grants.secrets.clone_from(&self.secrets);
            let command = &self.request.command;
            grants.reader = match command.commands.iter().any(|it| it.program() == "git") {
                true if !command.reads_unnamed => Reader::Git,
                false if self.request.is_read_only() => Reader::KnownPrograms,
                _ => Reader::Script,
            };
            grants.is_for_git = command.only_git_acts();
        }
        Permit { confinement, secrets: self.secrets.clone(), written: self.written.clone() }
    }

    pub fn matches(&self, path: &Path, test: impl FnOnce(&Target<'_>) -> bool) -> bool {
        self.policy.matches(path, self.context, test)
    }

    /// A rule that matches this file alone.
    fn rule_for(&self, path: &Path) -> String {
        let glob = globset::escape(&self.context.show(path));
        if glob.starts_with('/') { glob } else { format!("./{glob}") }
    }

    fn read(&self, path: &Path) -> Result<Concern, Refusal> {
        match self.policy.places.of(path, self.context) {
            Place::Private => Err(wording::private(path)),
            _ => Ok(Concern::new(Row::Read, "")),
        }
    }

    fn edit(&self, path: &Path) -> Result<Concern, Refusal> {
        let shown = self.context.show(path);
        if self.matches(path, |target| self.policy.deny.has_edit(target)) {
            return Err(wording::denied(&format!("editing {shown}")));
        }
        let protected = || {
            Concern::new(Row::SensitiveEdit, format!("{shown} holds credentials or decides which programs run"))
                .allowed(self.matches(path, |target| self.allow.has_protected_edit(target)))
        };
        let is_allowed = self.matches(path, |target| self.allow.has_edit(target));
        Ok(match self.policy.places.of(path, self.context) {
            Place::Private | Place::Shared => return Err(wording::private(path)),
            Place::Original => return Err(wording::original(path)),
            Place::Protected => protected(),
            Place::Outside if is_protected(path) => protected(),
            Place::Outside => Concern::new(Row::SensitiveEdit, format!("{shown} is outside the workspace"))
                .allowed(is_allowed)
                .lasting(format!("edits of {shown}"), Allowance::Edit(self.rule_for(path))),
            Place::Workspace => Concern::new(Row::Edit, format!("it changes {shown}"))
                .allowed(is_allowed)
                .lasting("all edits in the workspace", Allowance::Edit("./**".into())),
        })
    }

    fn fetch(&self, method: &str, url: &Url) -> Result<Concern, Refusal> {
        let (method, host) = (method.to_ascii_uppercase(), host_of(url).unwrap_or_default());
        if self.policy.deny.has_host(None, url) || self.policy.deny.has_host(Some(&method), url) {
            return Err(wording::denied(&format!("this request to {host}")));
        }
        Ok(if !is_get(&method) {
            Concern::new(Row::OtherMethod, format!("a {method} request may change something at {host}"))
                .allowed(self.allow.has_host(Some(&method), url))
                .lasting(format!("{method} requests to {host}"), Allowance::Host(format!("{method} {host}")))
        } else if self.policy.user_named(url) || self.allow.has_host(None, url) {
            Concern::new(Row::KnownHost, "")
        } else {
            Concern::new(Row::OtherHost, format!("the user has not named {host}, and an address can carry data out"))
                .lasting(format!("pages from {host}"), Allowance::Host(host))
        })
    }

    /// Applies the rules for reading to the file that a tool reads, or the files that a command names.
    fn named_files(&mut self) -> Result<(), Refusal> {
        let (policy, context) = (self.policy, self.context);
        let is_command = !matches!(self.request.access, Access::Read(_));
        for (path, is_secret) in files_named(policy, self.request, context) {
            let shown = context.show(&path);
            if policy.denies_read(&path, context) || policy.denies_link(&path, context) {
                return Err(wording::denied(&format!("reading {shown}")));
            }
            // With a sandbox, the kernel hides these from commands.
            if is_command && !policy.has_sandbox() && is_private_file(policy, &path, context) {
                return Err(wording::private(&path));
            }
            if is_secret && !self.secrets.contains(&path) {
                let concern = Concern::new(Row::SecretRead, format!("{shown} may hold secrets"))
                    .allowed(self.matches(&path, |target| self.allow.has_read(target)))
                    .lasting(format!("reading {shown}"), Allowance::Read(self.rule_for(&path)));
                self.concerns.push(concern);
                self.secrets.push(path);
            }
        }
        Ok(())
    }

    /// With no sandbox, nothing keeps `grep -r` in the home folder out of `~/.ssh`.
    fn unhidden_secrets(&self) -> Option<Concern> {
        let (command, home) = (&self.request.command, self.policy.places.home());
        if !command.reads_unnamed || self.policy.has_sandbox() {
            return None;
        }
        let locator = Locator::new(home, self.context, &command.folders);
        let named = command.mentioned.iter().flat_map(|named| locator.locate(named, true));
        let mut folders: Vec<_> = named.filter(|path| path.is_dir()).collect();
        if folders.is_empty() {
            folders.extend_from_slice(locator.starts());
        }
        let folders: Vec<_> = folders.iter().map(|folder| resolve_or_keep(folder)).collect();
        let is_in_reach = |path: &PathBuf| path.exists() && folders.iter().any(|folder| path.starts_with(folder));
        let secret = sandbox::hidden_paths(home).into_iter().find(is_in_reach)?;
        let why = format!("it may read {}, and there is no sandbox to hide that", self.context.show(&secret));
        Some(Concern::new(Row::SecretRead, why))
    }
}

fn is_private_file(policy: &Policy, path: &Path, context: &ToolExecutionContext) -> bool {
    let is_public = path.starts_with("/proc") && !path.ends_with("environ");
    !is_public && policy.places.of(path, context) == Place::Private && path.is_file()
}

pub fn is_get(method: &str) -> bool {
    method.eq_ignore_ascii_case("GET") || method.eq_ignore_ascii_case("HEAD")
}

pub fn secrets_named(policy: &Policy, request: &Request, context: &ToolExecutionContext) -> Vec<PathBuf> {
    files_named(policy, request, context)
        .into_iter()
        .filter_map(|(path, is_secret)| is_secret.then_some(path))
        .collect()
}

/// The files that a call may read by name, and whether each is secret. Links are resolved, unless a rule denies one.
fn files_named(policy: &Policy, request: &Request, context: &ToolExecutionContext) -> Vec<(PathBuf, bool)> {
    let (places, command) = (&policy.places, &request.command);
    let in_source: Vec<NamedPath>;
    let named = match &request.access {
        Access::Read(path) => return vec![(path.clone(), places.is_secret(path, &context.working_directory))],
        Access::Code { source } => {
            in_source = paths_in_source(source).collect();
            &in_source
        }
        // `echo .env >> .gitignore` reads nothing.
        _ if command.commands.iter().all(|it| matches!(it.program(), "echo" | "printf" | "test"))
            && !command.reads_by_redirection =>
        {
            return Vec::new();
        }
        _ => &command.mentioned,
    };
    let locator = Locator::new(places.home(), context, &command.folders);
    // A wildcard never matches the dot that every secret's name or folder starts with.
    let expands =
        |it: &NamedPath| !policy.deny.rules.read.is_empty() || it.text.starts_with('.') || it.text.contains("/.");
    let judge = |path: PathBuf| {
        let real = if path.exists() || places.is_credential(&path) { resolve_or_keep(&path) } else { return None };
        if policy.denies_link(&path, context) {
            return Some((path, false));
        }
        let is_secret = places.is_credential(&real)
            || (real.is_file() && [&path, &real].into_iter().any(|it| secrets::is_env_file(it)));
        Some((real, is_secret))
    };
    named.iter().flat_map(|it| locator.locate(it, expands(it))).filter_map(judge).collect()
}
