//! Writes plans as Markdown: our form, and ticks in whatever form a plan already has.

use std::{collections::HashMap, fmt::Write, ops::Range, time::Duration};

use super::{
    PlanContent, PlanDocument, PlanTask, TaskId, TaskStatus, mermaid,
    parse::{
        self, Tick,
        lines::{self, Kind, closed},
    },
};

impl PlanDocument {
    /// The plan's own Markdown, with its finished tasks ticked and a diagram of the dependencies.
    pub fn export(&self) -> String {
        let text = closed(&ticked(&self.markdown, &self.tasks));
        if self.tasks.is_empty() { text + "\n" } else { format!("{text}\n\n{}", mermaid::diagram(self)) }
    }

    /// The Markdown that is in no field, such as analysis and notes.
    pub fn other_text(&self) -> String {
        parse::read_markdown(&self.markdown).map(|reading| reading.other_text).unwrap_or_default()
    }
}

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
        section("Validation", content.validation.iter().map(|command| check_line(command)).collect()),
        under_own_heading(other_text),
    ];
    paragraphs(&parts)
}

fn paragraphs(parts: &[String]) -> String {
    let filled: Vec<&str> =
        parts.iter().map(|part| part.trim_end().trim_start_matches('\n')).filter(|part| !part.is_empty()).collect();
    filled.join("\n\n") + "\n"
}

/// Text that follows the tasks must not be taken for a part of the last one.
fn under_own_heading(text: &str) -> String {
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

fn task_list(tasks: &[PlanTask]) -> String {
    let positions = positions(tasks);
    let mut text = String::new();
    for (index, task) in tasks.iter().enumerate() {
        let description = nested(&task.description);
        // Ticked boxes in the description would make an unmarked task count as done.
        let tick = if task.status.is_done()
            || description.contains('[')
            || description.contains(':') && description.to_lowercase().contains("status")
        {
            format!("{} ", tick_of(&task.status))
        } else {
            String::new()
        };
        let _ = writeln!(text, "### {}. {tick}{}", index + 1, one_line(&task.title));
        if !description.is_empty() {
            let _ = writeln!(text, "{description}\n");
        }
        let numbers = dependency_numbers(task, &positions).into_iter().map(|number| number.to_string());
        let dependencies: Vec<String> = numbers
            .chain(task.unknown_dependencies.iter().map(|unknown| format!("{}{}", parse::MISSING, one_line(unknown))))
            .collect();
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
                task.files.iter().map(|path| code_span(&one_line(path))).collect::<Vec<_>>().join(", ")
            );
        }
        match &task.check {
            Some(command) => text.push_str(&check_line(command)),
            // Otherwise a command that the prose mentions would become the check.
            None if description.contains([':', '：']) || task.title.contains("Check: ") => {
                text.push_str("- Check: none\n")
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

fn check_line(command: &str) -> String {
    let command = command.trim();
    if !command.contains('\n') {
        return format!("- Check: {}\n", code_span(command));
    }
    let fence = backticks(command, 3);
    let body: String = command.lines().map(|line| format!("  {line}\n")).collect();
    format!("- Check:\n  {fence}sh\n{body}  {fence}\n")
}

fn code_span(code: &str) -> String {
    let ticks = backticks(code, 1);
    let pad = if code.contains('`') { " " } else { "" };
    format!("{ticks}{pad}{code}{pad}{ticks}")
}

/// A run of backticks that is longer than any in `code`.
fn backticks(code: &str, at_least: usize) -> String {
    let longest = code.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(at_least.max(longest + 1))
}

pub(super) fn positions(tasks: &[PlanTask]) -> HashMap<TaskId, usize> {
    tasks.iter().enumerate().map(|(index, task)| (task.id, index)).collect()
}

fn dependency_numbers(task: &PlanTask, positions: &HashMap<TaskId, usize>) -> Vec<usize> {
    let mut numbers: Vec<usize> = task.dependencies.iter().filter_map(|id| Some(positions.get(id)? + 1)).collect();
    numbers.sort_unstable();
    numbers
}

fn tick_of(status: &TaskStatus) -> &'static str {
    match status {
        TaskStatus::Completed => "[x]",
        TaskStatus::Skipped => "[skipped]",
        _ => "[ ]",
    }
}

/// Whether two plans say the same, apart from ids, statuses and the text that is in no field.
pub(super) fn agree(a: &PlanContent, b: &PlanContent) -> bool {
    let outside = |plan: &PlanContent| {
        (
            plan.title.clone(),
            plan.description.clone(),
            plan.context.clone(),
            plan.risks.clone(),
            plan.validation.clone(),
        )
    };
    let pending = |plan: &PlanContent| {
        task_list(
            &plan.tasks.iter().map(|task| PlanTask { status: TaskStatus::Pending, ..task.clone() }).collect::<Vec<_>>(),
        )
    };
    outside(a) == outside(b) && pending(a) == pending(b)
}

/// `markdown`, whose tasks are `tasks`, with their statuses written in.
pub(super) fn ticked(markdown: &str, tasks: &[PlanTask]) -> String {
    let Ok(reading) = parse::read_markdown(markdown) else { return markdown.to_owned() };
    let ticks =
        |tasks: &[PlanTask]| tasks.iter().map(|task| (task.title.clone(), tick_of(&task.status))).collect::<Vec<_>>();
    if ticks(&reading.content.tasks) == ticks(tasks) {
        return reading.content.markdown;
    }
    let mut lines: Vec<String> = reading.content.markdown.lines().map(str::to_owned).collect();
    for ((written, (_, place)), task) in reading.content.tasks.iter().zip(&reading.places).zip(tasks) {
        // In a list all items get a box, or those with one would be a list of their own.
        let needs_box = matches!(*place, Tick::Box { line, column } if !lines[line].starts_with(['#', '|']) && parse::leading_box(&lines[line][column..]).is_none());
        if needs_box || tick_of(&written.status) != tick_of(&task.status) {
            write_tick(&mut lines, *place, &task.status);
        }
    }
    let in_place = lines.join("\n") + "\n";
    // Some forms have no place for a tick, and in others a few ticks would make another list look like the tasks.
    match parse::read_markdown(&in_place) {
        Ok(again) if ticks(&again.content.tasks) == ticks(tasks) && agree(&again.content, &reading.content) => in_place,
        _ => with_tasks(&reading, tasks),
    }
}

fn write_tick(lines: &mut [String], place: Tick, status: &TaskStatus) {
    match place {
        Tick::Box { line, column } => {
            let (before, rest) = lines[line].split_at(column);
            let rest = parse::leading_box(rest).map_or_else(|| format!(" {rest}"), |(_, after)| after.to_owned());
            lines[line] = format!("{before}{}{rest}", tick_of(status));
        }
        Tick::StatusKey(line) => {
            let word = match status {
                TaskStatus::Completed => "completed",
                TaskStatus::Skipped => "cancelled",
                _ => "pending",
            };
            lines[line] = format!("{}: {word}", lines[line].split(':').next().unwrap_or_default());
        }
        Tick::Nowhere => {}
    }
}

/// The document with `tasks`, in our form, in the place of its own. All other text stays.
pub(super) fn with_tasks(reading: &parse::Reading, tasks: &[PlanTask]) -> String {
    let lines = lines::scan(&reading.content.markdown);
    let mut dropped = vec![false; lines.len()];
    for (range, _) in &reading.places {
        dropped[range.clone()].fill(true);
    }
    // A table's header goes with its rows.
    for at in (0..lines.len().saturating_sub(1)).rev() {
        dropped[at] |= lines[at].kind == Kind::Row
            && lines[at + 1].kind == Kind::Row
            && dropped[at + 1]
            && reading.places.first().is_some_and(|(range, _)| lines[range.start].kind == Kind::Row)
            && is_header(&lines, at);
    }
    let split = (0..lines.len()).find(|&at| dropped[at] && lines[at].kind != Kind::FrontMatter).unwrap_or(lines.len());
    let kept = |range: Range<usize>| {
        range.filter(|&at| !dropped[at]).map(|at| format!("{}\n", lines[at].raw)).collect::<String>()
    };
    let last_heading = lines[..split].iter().rfind(|line| matches!(line.kind, Kind::Heading(_)));
    let has_heading =
        last_heading.is_some_and(|line| line.kind == Kind::Heading(2) && line.text.eq_ignore_ascii_case("tasks"));
    let heading = if has_heading { "" } else { "## Tasks" };
    paragraphs(&[
        closed(&kept(0..split)),
        heading.into(),
        if tasks.is_empty() { "None.".into() } else { task_list(tasks) },
        under_own_heading(&kept(split..lines.len())),
    ])
}

/// Whether the row is one of the first two of its table.
fn is_header(lines: &[lines::Line], at: usize) -> bool {
    lines[..at].iter().rev().take(2).take_while(|line| line.kind == Kind::Row).count() < 2
}
