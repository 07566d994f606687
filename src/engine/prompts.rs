//! Puts the prompts in `prompts/` together. Within a mode the result is byte-stable, so that prompt caches hit.

use std::fmt::Write;

use super::{
    tools::AgentKind,
    turn::{Role, Turn},
};
use crate::{
    plan::{PlanDocument, PlanTask},
    protocol::{AppMode, text},
};

pub const SUMMARY: &str = include_str!("prompts/summary.md");
pub const INIT: &str = include_str!("prompts/init.md");

/// The system prompt for a model whose context holds `window` tokens.
pub fn system(turn: &Turn, mode: AppMode, window: u64) -> String {
    let options = &turn.session.project.options;
    let mut prompt = format!(
        "{}\nWorkspace: {} ({}). Today: {}.\n\n",
        include_str!("prompts/base.md"),
        options.workspace.display(),
        std::env::consts::OS,
        turn.kit.setup.today
    );
    if let Some(folder) = turn.kit.setup.python {
        prompt += &format!("The project's Python is `{folder}/bin/python`, which is not on PATH.\n\n");
    }
    let instructions = turn.kit.setup.library.instructions.trim();
    if !instructions.is_empty() {
        prompt += &format!("{instructions}\n\n");
    }
    prompt += &match (turn.role, mode, &turn.assignment) {
        (Role::Agent(kind), ..) => format!(include_str!("prompts/agent.md"), job = job(kind)),
        (_, AppMode::Plan, _) => format!(include_str!("prompts/planning.md"), asking = asking(options.attended)),
        (_, _, Some(assignment)) => {
            let run = &assignment.run;
            let mut text = format!(include_str!("prompts/execution.md"), plan = plan_within(&run.approved, window));
            if let Some(instructions) = &run.options.instructions {
                text += &format!("\nThe user adds:\n{instructions}\n");
            }
            text
        }
        _ => include_str!("prompts/chat.md").to_owned(),
    };
    prompt
}

fn asking(attended: bool) -> &'static str {
    if attended {
        "If a fact that decides the design is missing and the code cannot tell you, use `ask_user`."
    } else {
        "Nobody can answer questions: state your assumptions under Context and go on."
    }
}

fn job(kind: AgentKind) -> &'static str {
    match kind {
        AgentKind::Research => "Find out; you cannot change anything.",
        AgentKind::Code => "Make the change that it describes, and no other.",
        AgentKind::Test => "Write or run the tests that it describes, and leave the code under test as it is.",
    }
}

/// The plan's exact text, or its outline if that would take over a third of the context.
fn plan_within(plan: &PlanDocument, window: u64) -> String {
    let room = window as usize / 3 * 4;
    if plan.markdown.len() <= room {
        return plan.markdown.trim_end().to_owned();
    }
    let mut outline = format!("# {}\n\n{}\n\n{}\n\n", plan.title, plan.description, plan.context);
    for task in &plan.tasks {
        let _ = writeln!(outline, "{}. {}", task.order, task.title);
    }
    text::clip(&outline, room).into_owned()
}

/// Hands the model one task.
pub fn task(task: &PlanTask, of: usize) -> String {
    let mut text = format!("Task {} of {of}: {}\n", task.order, task.title);
    if !task.description.is_empty() {
        let _ = writeln!(text, "\n{}", task.description);
    }
    if !task.files.is_empty() {
        let _ = write!(text, "\nFiles: {}", task.files.join(", "));
    }
    if let Some(check) = &task.check {
        let _ = write!(text, "\nCheck: {check}");
    }
    text + "\n\nDo it now, by calling your tools."
}

pub fn repair(command: &str, output: &str) -> String {
    format!(include_str!("prompts/repair.md"), command = command, output = output)
}

pub fn final_repair(what: &str, command: &str, output: &str) -> String {
    format!(include_str!("prompts/final-repair.md"), what = what, command = command, output = output)
}

/// The session's plan, for a model that has not seen this revision.
pub fn current_plan(plan: &PlanDocument, window: u64) -> String {
    let status = plan.status.to_string().to_lowercase();
    format!("The current plan (revision {}, {status}):\n\n{}", plan.revision, plan_within(plan, window))
}
