//! Decides whether a call runs, asks or is refused.
//!
//! `survey` says which rows of the `table` a call falls in and which rules cover them. The table then decides.

mod answers;
mod closed;
mod commands;
mod hosts;
mod named;
mod places;
mod rules;
mod survey;
mod table;
mod unheld;
mod wording;

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
};

pub use answers::Allowance;
use answers::Answers;
use parking_lot::Mutex;
use places::Places;
use rules::{RuleSet, Target};
use survey::{Concern, Survey};
pub use table::{Action, Row, Situation};
use url::Url;

use super::{
    Access, Confinement, Grants, ToolExecutionContext,
    classifier::{self, Classification, Reach, Verdict},
    sandbox,
};
use crate::{
    config::{Home, Settings, resolve_or_keep},
    protocol::{AppMode, Permissions},
};

/// A call, as the gate sees it.
pub struct Request {
    pub tool: String,
    pub access: Access,
    /// Empty, and so read-only, unless it is a shell command.
    command: Classification,
}

impl Request {
    pub fn new(tool: &str, access: Access) -> Self {
        let command = match &access {
            Access::Shell { command } | Access::Experiment { command } => classifier::classify(command),
            _ => Classification::default(),
        };
        Self { tool: tool.to_owned(), access, command }
    }

    /// Whether it changes nothing, however it is confined.
    pub fn is_read_only(&self) -> bool {
        match &self.access {
            Access::Read(_) | Access::Search => true,
            Access::Shell { .. } => self.command.verdict == Verdict::ReadOnly,
            Access::Fetch { method, .. } => survey::is_get(method),
            Access::Mcp { read_only } => *read_only,
            Access::Agent { writes } => !writes,
            Access::Edit(_) | Access::Experiment { .. } | Access::Code { .. } | Access::Internal => false,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Decision {
    Run(Permit),
    Ask(Approval),
    Refuse(Refusal),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Permit {
    pub confinement: Confinement,
    /// The secret files that the call may read, and whose values are not masked in its output.
    pub secrets: Vec<PathBuf>,
    /// The paths that a command visibly writes or removes, with their links resolved.
    pub written: Vec<PathBuf>,
}

/// What to ask, and what a yes means.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Approval {
    pub title: &'static str,
    pub subject: String,
    /// Why it asks, and how the call would be confined.
    pub reason: String,
    pub permit: Permit,
    /// What a lasting yes allows, in words and as rules. None if only this one call can be allowed.
    pub lasting: Option<(String, Vec<Allowance>)>,
    /// A yes always lasts the session, as for a host.
    pub is_asked_once: bool,
    /// What the model is told when there is nobody to ask.
    pub unattended: String,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Refusal {
    pub summary: &'static str,
    /// Why, and what to do instead.
    pub message: String,
}

/// One session's policy. Making one reads nothing.
pub struct Policy {
    workspace: PathBuf,
    places: Places,
    deny: RuleSet,
    /// The settings' own allow rules, without remembered answers.
    configured: RuleSet,
    answers: Mutex<Answers>,
    named_hosts: Mutex<HashSet<hosts::Address>>,
    has_sandbox: OnceLock<bool>,
    denied: Mutex<Option<Arc<closed::Denied>>>,
}

impl Policy {
    pub fn new(settings: &Settings, home: &Home, workspace: &Path) -> Self {
        Self {
            workspace: workspace.to_owned(),
            places: Places::new(home.clone()),
            deny: RuleSet::new(settings.deny.clone(), true),
            configured: RuleSet::new(settings.allow.clone(), false),
            answers: Mutex::new(Answers::new(settings, home.workspace_folder(workspace).join("answers.jsonl"))),
            named_hosts: Mutex::default(),
            has_sandbox: OnceLock::new(),
            denied: Mutex::default(),
        }
    }

    pub fn decide(&self, request: &Request, context: &ToolExecutionContext) -> Decision {
        let situation = self.situation(context);
        let survey = match Survey::of(self, request, context) {
            Ok(survey) => survey,
            Err(refusal) => return Decision::Refuse(refusal),
        };
        let action = |concern: &Concern| concern.row.action(situation);
        if let Some(refused) = survey.concerns.iter().find(|concern| action(concern) == Action::Refuse) {
            return Decision::Refuse(wording::refusal(request, refused, situation));
        }
        let confinement = survey.concerns.first().map_or(Confinement::None, |main| match action(main) {
            Action::ReadOnlySandbox => Confinement::ReadOnly(Grants::default()),
            Action::WorkspaceSandbox if main.row == Row::Experiment => Confinement::Workspace(Grants::default()),
            Action::WorkspaceSandbox if !main.is_allowed => self.workspace_sandbox(Reach::Workspace, context),
            Action::WorkspaceSandbox | Action::Ask => {
                main.reach.map_or(Confinement::None, |reach| self.workspace_sandbox(reach, context))
            }
            Action::Run | Action::Refuse => Confinement::None,
        });
        let permit = survey.permit(confinement);
        // No rule loosens Plan mode.
        let is_open = |concern: &&Concern| {
            action(concern) == Action::Ask && (situation.mode == AppMode::Plan || !concern.is_allowed)
        };
        match survey.concerns.iter().filter(is_open).collect::<Vec<_>>().as_slice() {
            [] => Decision::Run(permit),
            open => Decision::Ask(wording::approval(request, open, permit, context)),
        }
    }

    /// For what the user typed themselves in Chat: no question, no rule and no sandbox.
    pub fn permit_user(&self, request: &Request, context: &ToolExecutionContext) -> Permit {
        let (secrets, written) = (survey::secrets_named(self, request, context), self.files_written(request, context));
        Permit { confinement: Confinement::None, secrets, written }
    }

    /// Where a check that the user has approved runs.
    pub fn check_confinement(&self, context: &ToolExecutionContext) -> Confinement {
        if context.app_mode == AppMode::Plan {
            return Confinement::ReadOnly(Grants::default());
        }
        let reach = if context.auto_approve == Permissions::Yolo { Reach::Outside } else { Reach::Workspace };
        self.workspace_sandbox(reach, context)
    }

    pub fn remember(&self, allowances: Vec<Allowance>, always: bool) {
        self.answers.lock().remember(allowances, always);
    }

    /// What went wrong with the remembered answers since the last call.
    pub fn take_problems(&self) -> Vec<String> {
        std::mem::take(&mut self.answers.lock().problems)
    }

    pub fn denies_tool(&self, name: &str) -> bool {
        self.deny.has_tool(name)
    }

    pub fn note_user_text(&self, text: &str) {
        self.named_hosts.lock().extend(hosts::named_in(text));
    }

    /// Whether the user typed this host, or the settings allow it.
    pub fn user_named(&self, url: &Url) -> bool {
        self.named_hosts.lock().iter().any(|address| address.is_site_of(url)) || self.configured.has_host(None, url)
    }

    pub fn has_sandbox(&self) -> bool {
        *self.has_sandbox.get_or_init(|| sandbox::available(self.places.home(), &self.workspace))
    }

    /// Runs `test` on the path as rules see it.
    fn matches<T>(&self, path: &Path, context: &ToolExecutionContext, test: impl FnOnce(&Target<'_>) -> T) -> T {
        let relative = path.strip_prefix(&context.working_directory).ok();
        let absolute = relative.map_or(path.to_owned(), |inside| self.workspace.join(inside));
        test(&self.target(&absolute, relative))
    }

    fn target<'a>(&'a self, absolute: &'a Path, relative: Option<&'a Path>) -> Target<'a> {
        Target { home: self.places.home(), absolute, relative }
    }

    fn situation(&self, context: &ToolExecutionContext) -> Situation {
        let (mode, level) = (context.app_mode, context.auto_approve);
        Situation { mode, level, has_sandbox: self.has_sandbox(), in_copy: context.original.is_some() }
    }

    /// The workspace sandbox, widened as far as `reach`. A copy keeps it in any case, to protect the original.
    fn workspace_sandbox(&self, reach: Reach, context: &ToolExecutionContext) -> Confinement {
        if context.original.is_none() && (reach == Reach::Outside || !self.has_sandbox()) {
            return Confinement::None;
        }
        let mut grants = self.answers.lock().grants();
        grants.network |= context.network || reach > Reach::Workspace || context.auto_approve == Permissions::Yolo;
        grants.writable.iter_mut().for_each(|folder| *folder = resolve_or_keep(&self.workspace.join(&folder)));
        Confinement::Workspace(grants)
    }
}
