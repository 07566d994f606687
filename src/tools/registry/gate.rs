//! The gate: applies the policy to a call, and asks the user when the policy says so.

use std::{path::Path, sync::Arc};

use url::Url;

use super::question::{self, Yes};
use crate::{
    config::{Home, Settings},
    protocol::{CallId, Question},
    safety::{
        Access, Confinement, Grants, ToolExecutionContext,
        policy::{Allowance, Approval, Decision, Permit, Policy, Request},
        sandbox::Veil,
        secrets::Masker,
    },
    tools::{Host, ToolError, hooks::Hooks},
};

/// One for each session. Making one reads nothing.
pub struct Gate {
    pub(super) policy: Policy,
    pub(super) masker: Masker,
    pub(super) hooks: Arc<Hooks>,
    /// Held while a question is open, so that a lasting answer also settles the calls that wait behind it.
    asking: tokio::sync::Mutex<()>,
}

/// A call on its way through the gate.
pub(super) struct Passage<'a> {
    pub request: &'a Request,
    pub id: Option<&'a CallId>,
    /// Adds the call's details, such as its diff, to a question. An error ends the call before anybody is asked.
    pub illustrate: &'a (dyn Fn(&mut Question) -> Result<(), ToolError> + Send + Sync),
    /// What the user has already agreed to for this call.
    pub approved: Option<Approval>,
}

impl Gate {
    pub fn new(
        settings: &Settings,
        home: &Home,
        workspace: &Path,
        hooks: Arc<Hooks>,
        key_variables: Vec<String>,
    ) -> Self {
        let (policy, masker) = (Policy::new(settings, home, workspace), Masker::new(workspace, key_variables));
        Self { policy, masker, hooks, asking: tokio::sync::Mutex::default() }
    }

    /// Hosts that the user names may be fetched.
    pub fn note_user_text(&self, text: &str) {
        self.policy.note_user_text(text);
    }

    /// Whether the user typed this host or the settings allow it, whatever the permission level.
    pub fn user_named(&self, url: &Url) -> bool {
        self.policy.user_named(url)
    }

    /// Whether a deny rule forbids reading this file, whose links are resolved. A search skips such files.
    pub fn denies_read(&self, path: &Path, context: &ToolExecutionContext) -> bool {
        self.policy.denies_read(path, context)
    }

    /// Whether a deny rule forbids reading this path for the name of a link in it.
    pub fn denies_link(&self, named: &Path, context: &ToolExecutionContext) -> bool {
        self.policy.denies_link(named, context)
    }

    /// Where an approved check runs: the task's sandbox, with the grants so far.
    pub fn check_confinement(&self, context: &ToolExecutionContext) -> Confinement {
        self.policy.check_confinement(context)
    }

    /// Widens the workspace sandbox for this session, or always in this project.
    pub fn grant(&self, grants: Grants, always: bool) {
        let writable = grants.writable.into_iter().map(Allowance::Writable);
        let network = grants.network.then_some(Allowance::Network);
        self.policy.remember(writable.chain(network).collect(), always);
    }

    /// Hides the values of secret variables.
    pub fn mask(&self, text: &str) -> String {
        self.masker.mask(text).into_owned()
    }

    /// The secret and denied files that are kept from a command in this confinement.
    pub fn veil(&self, confinement: &Confinement, context: &ToolExecutionContext) -> Veil {
        self.policy.veil(confinement, context, || self.masker.files())
    }

    /// Decides on something that a running tool wants next, such as a redirect's address.
    pub async fn admit(&self, tool: &str, access: &Access, host: &dyn Host) -> Result<Confinement, ToolError> {
        let request = Request::new(tool, access.clone());
        let mut passage = Passage { request: &request, id: None, illustrate: &|_| Ok(()), approved: None };
        Ok(self.pass(&mut passage, host).await?.0.confinement)
    }

    /// Decides, asks, and decides again, since the mode may have changed meanwhile. Returns the context that it went by.
    pub(super) async fn pass(
        &self,
        passage: &mut Passage<'_>,
        host: &dyn Host,
    ) -> Result<(Permit, ToolExecutionContext), ToolError> {
        let mut turn_to_ask = None;
        loop {
            let context = host.context();
            let decision = self.policy.decide(passage.request, &context);
            self.policy.take_problems().into_iter().for_each(|problem| host.warn(problem));
            let approval = match decision {
                Decision::Run(permit) => return Ok((permit, context)),
                Decision::Refuse(refusal) => return Err(refused(refusal.summary, refusal.message)),
                Decision::Ask(approval) => approval,
            };
            if passage.approved.as_ref().is_some_and(|approved| approved.reason == approval.reason) {
                return Ok((approval.permit, context));
            } else if !host.attended() {
                return Err(refused("nobody to ask", approval.unattended));
            } else if turn_to_ask.is_none() {
                let turn = host.cancellation().run_until_cancelled(self.asking.lock()).await;
                turn_to_ask = Some(turn.ok_or(ToolError::Interrupted)?);
            } else {
                self.ask(&approval, passage, host).await?;
                passage.approved = Some(approval);
            }
        }
    }

    async fn ask(&self, approval: &Approval, passage: &Passage<'_>, host: &dyn Host) -> Result<(), ToolError> {
        let mut question = question::question(approval);
        (passage.illustrate)(&mut question)?;
        let reply = host.ask(passage.id, question).await.into_iter().flatten().next().unwrap_or_default();
        if host.cancellation().is_cancelled() {
            return Err(ToolError::Interrupted);
        }
        match (question::read(approval, &reply), &approval.lasting) {
            (Some(Yes::Once), _) | (Some(_), None) => {}
            (Some(yes), Some((_, allowances))) => self.policy.remember(allowances.clone(), yes == Yes::Always),
            (None, _) => {
                let message = match reply.text.as_deref().map(str::trim).filter(|reason| !reason.is_empty()) {
                    Some(reason) => format!("The user declined this call, and said: {reason}"),
                    None => "The user declined this call. Do not try it in another way; ask what they want.".into(),
                };
                return Err(refused("declined", message));
            }
        }
        Ok(())
    }
}

pub(super) fn refused(summary: &str, message: String) -> ToolError {
    ToolError::Refused { summary: summary.to_owned(), message }
}
