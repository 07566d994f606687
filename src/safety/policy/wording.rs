//! What the user is asked, and what the model is told when a call is refused.

use std::path::Path;

use super::{Approval, Permit, Refusal, Request, Row, Situation, survey::Concern};
use crate::{
    protocol::{AppMode, Permissions},
    safety::{
        Access, Confinement, ToolExecutionContext,
        classifier::{Effect, MAX_BYTES, MAX_DEPTH, MAX_PIPES},
    },
};

pub fn denied(what: &str) -> Refusal {
    let message = format!(
        "A deny rule in the settings forbids {what}. Do not work around it; go on without it, or tell the user."
    );
    Refusal { summary: "deny rule", message }
}

pub fn private(path: &Path) -> Refusal {
    let owner = if path.starts_with("/proc") { "running processes" } else { "planwright itself" };
    let message =
        format!("{} belongs to {owner}, and tools may not use it. Work with the project's files.", path.display());
    Refusal { summary: "private", message }
}

pub fn original(path: &Path) -> Refusal {
    let message = format!(
        "{} is in the original workspace, which work in a copy may not change. Use a path relative to the workspace.",
        path.display()
    );
    Refusal { summary: "outside the copy", message }
}

pub fn oversized() -> Refusal {
    let message = format!(
        "This command is too large to be judged: the limits are {} KiB, {MAX_DEPTH} levels of nesting and \
         {MAX_PIPES} `|` signs. Split it up, and write long text with write_file.",
        MAX_BYTES / 1024
    );
    Refusal { summary: "too large", message }
}

pub fn refusal(request: &Request, concern: &Concern, situation: Situation) -> Refusal {
    let why = &concern.why;
    let (summary, message) = match (concern.row, situation.mode) {
        (Row::Experiment, _) => (
            "no sandbox",
            "An experiment needs the kernel sandbox, which is not available here. Read the code instead.".into(),
        ),
        (Row::UnknownCommand, AppMode::Plan) => (
            "Plan mode",
            format!(
                "Plan mode is read-only, and with no kernel sandbox here it runs only commands that are known to read: \
                 {why}. Use read_file, grep, or plain commands such as ls, cat and git log."
            ),
        ),
        (row, AppMode::Plan) => {
            let builds = request.command.commands.iter().any(|it| it.effect == Effect::Builds);
            let instead = match row {
                Row::MutatingCommand if builds && situation.has_sandbox => {
                    "To try a build or a test, call bash again with `scratch: true`: it then runs in a throw-away copy."
                }
                Row::Code => "To compute something, use bash: what only reads runs.",
                Row::WritingAgent => "Use a `research` agent.",
                _ => "Put the step in the plan instead; it runs once the user approves.",
            };
            ("Plan mode", format!("Plan mode is read-only, and {why}. {instead} Only the user can leave Plan mode."))
        }
        (Row::Mcp, _) => (
            "in a copy",
            "This work runs in a copy, but an MCP server could change the original. Use the built-in tools.".into(),
        ),
        _ => (
            "no sandbox",
            "This work runs in a copy, and with no kernel sandbox a command could change the original. Use the file \
             tools."
                .into(),
        ),
    };
    Refusal { summary, message }
}

/// `open` holds what no rule covers, the call's main row first if it is among them.
pub fn approval(request: &Request, open: &[&Concern], permit: Permit, context: &ToolExecutionContext) -> Approval {
    let (title, subject) = match &request.access {
        Access::Read(path) => ("Let the model read this?", context.show(path)),
        Access::Edit(path) => ("Make this change?", context.show(path)),
        Access::Shell { command } | Access::Experiment { command } => ("Run this command?", command.clone()),
        Access::Code { source } => ("Run this code?", source.clone()),
        Access::Fetch { method, url } => ("Send this request?", format!("{method} {url}")),
        _ => ("Call this tool?", request.tool.clone()),
    };
    let why = open.iter().map(|concern| concern.why.as_str()).collect::<Vec<_>>().join(", and ");
    let confined = match &permit.confinement {
        _ if !matches!(request.access, Access::Shell { .. } | Access::Code { .. }) => "",
        Confinement::None => " It would run with no sandbox, with all your rights.",
        Confinement::ReadOnly(_) => " It would run in the read-only sandbox.",
        Confinement::Workspace(grants) if grants.network => " It would run in the workspace sandbox, with the network.",
        Confinement::Workspace(_) => " It would run in the workspace sandbox.",
    };
    let is_asked_once = open.iter().all(|concern| concern.row == Row::OtherHost);
    let is_planning = context.app_mode == AppMode::Plan;
    let parts = open.iter().map(|concern| concern.lasting.clone()).collect::<Option<Vec<_>>>();
    let lasting = parts.filter(|_| is_asked_once || !is_planning).map(|parts| {
        let (words, allowances): (Vec<_>, Vec<_>) = parts.into_iter().unzip();
        (words.join(", and "), allowances.concat())
    });
    let is_ordinary =
        |concern: &&Concern| matches!(concern.row, Row::Edit | Row::UnknownCommand | Row::MutatingCommand | Row::Code);
    let remedy = match context.auto_approve {
        _ if is_planning => "",
        Permissions::Ask if open.iter().all(is_ordinary) => " `--permissions build` allows it.",
        _ => " An allow rule in the settings, or `--permissions yolo`, allows it.",
    };
    let unattended = format!(
        "This needs the user's approval, because {why}, and there is nobody to ask. Go on without it, or say what you \
         need.{remedy}"
    );
    Approval {
        title,
        subject,
        reason: format!("It asks because {why}.{confined}"),
        permit,
        lasting,
        is_asked_once,
        unattended,
    }
}
