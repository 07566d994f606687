//! Writes a plan's fields as Markdown in our form.

use std::{collections::HashMap, fmt::Write, time::Duration};

use super::{
    PlanContent, PlanTask, TaskId, TaskStatus,
    code::{code_span, fenced, span_with},
    parse::{
        self,
        fields::{Fields, Read},
        lines::{self, closed},
    },
};

impl PlanContent {
    /// Writes the fields in our form, whatever `markdown` holds.
    pub fn render(&self) -> String {
        document(self, "")
    }
}

pub(super) fn document(content: &PlanContent, other_text: &str) -> String {
    let section =
        |name: &str, body: String| if body.is_empty() { body } else { format!("## {name}\n{}", closed(&body)) };
    let risks = content.risks.iter().map(|risk| format!("- ({}) {}\n", risk.severity, one_line(&risk.description)));
    let title = one_line(&content.title);
    let parts = [
        if title.is_empty() { title } else { format!("# {title}") },
        nested(&content.description),
        section("Context", nested(&content.context)),
        section("Risks", risks.collect()),
        section(
            "Tasks",
            if content.tasks.is_empty() { String::new() } else { format!("\n{}", task_list(&content.tasks)) },
        ),
        section("Validation", content.validation.iter().map(|command| check_line("Check", command)).collect()),
        under_own_heading(other_text),
    ];
    paragraphs(&parts)
}

pub(super) fn paragraphs(parts: &[String]) -> String {
    let filled: Vec<&str> =
        parts.iter().map(|part| part.trim_end().trim_start_matches('\n')).filter(|part| !part.is_empty()).collect();
    filled.join("\n\n") + "\n"
}

/// Text that follows the tasks must not be taken for a part of the last one.
pub(super) fn under_own_heading(text: &str) -> String {
    let text = text.trim_start_matches('\n');
    let has_heading = text.starts_with("## ") || text.starts_with("# ");
    if has_heading || text.trim().is_empty() { text.to_owned() } else { format!("## Notes\n\n{text}") }
}

/// Free text made safe to stand inside a section.
fn nested(text: &str) -> String {
    let lines = lines::scan(text);
    closed(&parse::prose(&lines, &(0..lines.len()).collect::<Vec<_>>()))
}

fn one_line(text: &str) -> String {
    text.lines().map(str::trim).collect::<Vec<_>>().join(" ")
}

pub(super) fn task_list(tasks: &[PlanTask]) -> String {
    let positions = positions(tasks);
    let mut text = String::new();
    for (index, task) in tasks.iter().enumerate() {
        let description = nested(&task.description);
        // A status or ticked boxes in the description would make an unmarked task count as done.
        let needs_box = task.status.is_done() || parse::suggests_status(&description);
        let tick = if needs_box { format!("{} ", tick_of(&task.status)) } else { String::new() };
        let _ = writeln!(text, "### {}. {tick}{}", index + 1, one_line(&task.title));
        if !description.is_empty() {
            let _ = writeln!(text, "{description}\n");
        }
        let mut dependencies = dependency_numbers(task, &positions);
        dependencies
            .extend(task.unknown_dependencies.iter().map(|name| format!("{}{}", parse::MISSING, one_line(name))));
        let dependencies = if dependencies.is_empty() { "none".into() } else { dependencies.join(", ") };
        let _ = writeln!(
            text,
            "- Type: {}\n- Complexity: {}\n- Depends on: {dependencies}",
            one_line(&task.task_type.to_string()),
            task.complexity
        );
        if !task.files.is_empty() {
            let _ = writeln!(
                text,
                "- Files: {}",
                task.files.iter().map(|path| path_span(path)).collect::<Vec<_>>().join(", ")
            );
        }
        let has_rival = description.contains([':', '：', '*']) && Fields::of(&description).checks.read == Read::Wholly;
        let label = if has_rival { "Only check" } else { "Check" };
        match &task.check {
            Some(command) => text.push_str(&check_line(label, command)),
            // Otherwise a command that the prose mentions would become the check.
            None if has_rival || description.contains([':', '：']) || task.title.contains("Check: ") => {
                let _ = writeln!(text, "- {label}: none");
            }
            None => {}
        }
        if task.network {
            text.push_str("- Network: yes\n");
        }
        if let Some(seconds) = task.timeout {
            let _ = writeln!(
                text,
                "- Timeout: {}",
                humantime::format_duration(Duration::from_secs(seconds)).to_string().replace(' ', "")
            );
        }
        text.push('\n');
    }
    text
}

fn check_line(label: &str, command: &str) -> String {
    let command = command.trim();
    if !command.contains('\n') {
        return format!("- {label}: {}\n", code_span(command));
    }
    let block: String = fenced("sh", command).lines().map(|line| format!("  {line}\n")).collect();
    format!("- {label}:\n{block}")
}

/// In single backticks, a name with a comma would be read as a list.
fn path_span(path: &str) -> String {
    span_with(if path.contains(parse::SEPARATORS) { 2 } else { 1 }, &one_line(path))
}

pub(super) fn positions(tasks: &[PlanTask]) -> HashMap<TaskId, usize> {
    tasks.iter().enumerate().map(|(index, task)| (task.id, index)).collect()
}

pub(super) fn dependency_numbers(task: &PlanTask, positions: &HashMap<TaskId, usize>) -> Vec<String> {
    let mut numbers: Vec<usize> = task.dependencies.iter().filter_map(|id| Some(positions.get(id)? + 1)).collect();
    numbers.sort_unstable();
    numbers.iter().map(usize::to_string).collect()
}

pub(super) fn tick_of(status: &TaskStatus) -> &'static str {
    match status {
        TaskStatus::Completed => "[x]",
        TaskStatus::Skipped => "[skipped]",
        _ => "[ ]",
    }
}
