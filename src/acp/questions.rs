//! The engine's questions, and the approval of a plan, as permission requests.

use agent_client_protocol::v1::schema::{self as acp, PermissionOptionKind, ToolKind};

use super::{
    calls::{Calls, Key, verbatim},
    diff::{self, OnDisk},
};
use crate::{
    plan::FindingLevel,
    protocol::{Choice, Inquiry, Permissions, PlanView, Question, QuestionId, QuestionKind, Reply},
};

/// The ways to approve a plan. The option after them declines.
pub const PLAN_LEVELS: [(Permissions, &str); 2] = [
    (Permissions::Build, "Approve and run (edits allowed)"),
    (Permissions::Ask, "Approve and run, asking before each edit"),
];

/// A permission request. Its options' ids are their positions.
pub struct Permission {
    pub call: acp::ToolCallUpdate,
    /// It is about no call that the editor knows, so it must be announced and ended as one.
    pub stands_alone: bool,
    pub options: Vec<acp::PermissionOption>,
}

/// A question of the engine's, which is put to the user one inquiry at a time.
pub struct Open {
    pub id: QuestionId,
    pub question: Question,
    pub call: Option<Key>,
    pub replies: Vec<Reply>,
}

impl Open {
    pub fn next_inquiry(&self) -> Option<&Inquiry> {
        self.question.inquiries.get(self.replies.len())
    }

    /// A last option beyond the inquiry's choices stands for an answer in the user's own words.
    pub fn permission(&self, inquiry: &Inquiry, calls: &mut Calls) -> Permission {
        let Question { kind, title, subject, diffs, .. } = &self.question;
        let on_disk = if *kind == QuestionKind::Approval { OnDisk::Before } else { OnDisk::Unknown };
        let mut content: Vec<_> = diffs.iter().map(|change| diff::content(&calls.workspace, change, on_disk)).collect();
        let mut text = vec![format!("**{title}**"), inquiry.prompt.clone()];
        text.extend((!subject.is_empty()).then(|| verbatim(subject)));

        let running = self.call.as_ref().and_then(|key| calls.get(key)).filter(|_| *kind != QuestionKind::Model);
        let fields = acp::ToolCallUpdateFields::new().status(acp::ToolCallStatus::Pending);
        let (known, fields) = match running {
            Some(call) => {
                // An MCP tool's title says nothing of what it is about to be given.
                text.extend((call.kind == ToolKind::Other).then(|| verbatim(&format!("{:#}", call.arguments))));
                (
                    Some(call.id.clone()),
                    fields.title(call.title.clone()).kind(call.kind).raw_input(call.arguments.clone()),
                )
            }
            None => (None, fields.title(title.clone()).kind(ToolKind::Other)),
        };
        let explained = inquiry.choices.iter().filter(|choice| !choice.detail.is_empty());
        text.push(explained.map(|choice| format!("- {}: {}\n", choice.label, choice.detail)).collect());
        text.retain(|paragraph| !paragraph.is_empty());
        content.push(text.join("\n\n").into());

        let own_words = inquiry.free_text.then(|| Choice::new("Answer in my own words", ""));
        Permission {
            stands_alone: known.is_none(),
            call: acp::ToolCallUpdate::new(known.unwrap_or_else(|| calls.next_id()), fields.content(content)),
            options: options(inquiry.choices.iter().cloned().chain(own_words)),
        }
    }
}

/// The whole plan is shown, since what is approved includes every check and network grant.
pub fn plan_approval(view: &PlanView, calls: &mut Calls) -> Permission {
    let mut content = vec![view.plan.markdown.clone().into()];
    // Rendered Markdown can hide text, so what would run is also listed as it is.
    let checks = view.plan.tasks.iter().filter(|task| task.check.is_some() || task.network).map(|task| {
        let network = if task.network { " (with the network)" } else { "" };
        format!("task {}{network}: {}", task.order, task.check.as_deref().unwrap_or("no check"))
    });
    let checks: Vec<_> =
        checks.chain(view.plan.validation.iter().map(|check| format!("at the end: {check}"))).collect();
    content.extend((!checks.is_empty()).then(|| format!("Checks:\n{}", verbatim(&checks.join("\n"))).into()));
    content.extend(view.findings.iter().map(|finding| format!("Warning: {}", finding.message).into()));
    let fields = acp::ToolCallUpdateFields::new()
        .title(format!("Run the plan \"{}\"?", view.plan.heading()))
        .kind(ToolKind::SwitchMode)
        .status(acp::ToolCallStatus::Pending)
        .content(content);
    let choices = PLAN_LEVELS.iter().map(|(_, label)| Choice::new(*label, ""));
    let options = options(choices.chain([Choice::new("Keep planning", "").declining()]));
    Permission { call: acp::ToolCallUpdate::new(calls.next_id(), fields), stands_alone: true, options }
}

/// Why the plan cannot be run as it is, if so.
pub fn plan_faults(view: &PlanView) -> Option<String> {
    let errors = view.findings.iter().filter(|finding| finding.level == FindingLevel::Error);
    let errors: String = errors.map(|finding| format!("\n- {}", finding.message)).collect();
    (!errors.is_empty()).then(|| format!("This plan cannot run yet:{errors}"))
}

fn options(choices: impl Iterator<Item = Choice>) -> Vec<acp::PermissionOption> {
    let option = |(position, choice): (usize, Choice)| {
        let kind = match (choice.declines, choice.lasting) {
            (false, false) => PermissionOptionKind::AllowOnce,
            (false, true) => PermissionOptionKind::AllowAlways,
            (true, false) => PermissionOptionKind::RejectOnce,
            (true, true) => PermissionOptionKind::RejectAlways,
        };
        acp::PermissionOption::new(position.to_string(), choice.label, kind)
    };
    choices.enumerate().map(option).collect()
}
