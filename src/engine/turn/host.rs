//! The turn as tools and model set-up see it.

use std::collections::BTreeMap;

use async_trait::async_trait;
use tokio_util::sync::CancellationToken;

use super::{Role, Turn};
use crate::{
    llm::Guide,
    protocol::{CallId, EventKind, Question, Reply},
    safety::ToolExecutionContext,
    store::Place,
    tools::{Host, Intent, Seen, ToolError},
};

const SHELL_TIMEOUT: u64 = 120;

#[async_trait]
impl Host for Turn {
    fn context(&self) -> ToolExecutionContext {
        let plan = self.owner().plan;
        let task = self.assignment.as_ref().and_then(|assignment| assignment.task.as_ref());
        let mut env_vars = BTreeMap::new();
        env_vars.extend(plan.map(|plan| ("PLANWRIGHT_PLAN".into(), plan.to_string())));
        env_vars.extend(task.map(|task| ("PLANWRIGHT_TASK".into(), task.order.to_string())));
        let usual = self.kit.setup.settings.shell_timeout.unwrap_or(SHELL_TIMEOUT);
        let timeout_secs = match (self.role, &self.assignment) {
            (Role::Check(limit), _) => limit,
            // A task's commands may take as long as its check; a short limit on the check does not shorten them.
            (_, Some(assignment)) => assignment.time_limit().max(usual),
            (_, None) => usual,
        };
        let app_mode = self.mode();
        let state = self.session.state();
        ToolExecutionContext {
            session_id: self.session.id,
            working_directory: self.site.root.clone(),
            original: (self.site.place != Place::Workspace).then(|| self.session.project.workspace().to_owned()),
            env_vars,
            auto_approve: state.permissions(),
            timeout_secs,
            app_mode,
            active_plan_id: plan.or(state.record.plan),
            network: task.is_some_and(|task| task.network),
        }
    }

    fn cancellation(&self) -> &CancellationToken {
        &self.cancel
    }

    fn seen(&self) -> &Seen {
        &self.seen
    }

    async fn ask(&self, call: Option<&CallId>, question: Question) -> Option<Vec<Reply>> {
        if !Host::attended(self) {
            return None;
        }
        // The user may edit files while the question is open.
        self.site.forget_check();
        let asking = self.session.project.questions.ask(&self.events, call.cloned(), question);
        self.cancel.run_until_cancelled(asking).await.flatten()
    }

    fn attended(&self) -> bool {
        self.session.project.options.attended
    }

    fn show_output(&self, call: &CallId, text: &str) {
        self.events.emit(match self.role {
            Role::Check(_) => EventKind::CheckOutput { text: text.into() },
            _ => EventKind::ToolOutput { call_id: call.clone(), text: text.into() },
        });
    }

    fn warn(&self, text: String) {
        self.events.warn(text);
    }

    async fn before_change(&self, intent: Intent) -> Result<(), ToolError> {
        Ok(self.recorder.begin(self, intent).await?)
    }

    async fn after_change(&self) -> Result<(), ToolError> {
        Ok(self.recorder.finish(self).await?)
    }
}

#[async_trait]
impl Guide for Turn {
    async fn ask(&self, question: Question) -> Option<Vec<Reply>> {
        Host::ask(self, None, question).await
    }

    fn attended(&self) -> bool {
        Host::attended(self)
    }

    fn agreed_to_downloads(&self) -> bool {
        self.session.project.options.yes
    }

    fn progress(&self, label: &str, done: u64, total: Option<u64>) {
        self.events.emit(EventKind::Progress { label: label.into(), done, total });
    }

    fn notice(&self, text: String) {
        self.events.info(text);
    }
}
