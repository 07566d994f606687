//! Changes a plan's own Markdown and keeps the rest of it: ticks for an export, and new tasks after a direct edit.

use std::ops::Range;

use super::{
    PlanContent, PlanDocument, PlanTask, TaskStatus, mermaid,
    parse::{
        self, Tick,
        lines::{self, Kind, closed},
    },
    render::{paragraphs, task_list, tick_of, under_own_heading},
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

/// Whether two plans say the same, apart from ids, statuses and the text that is in no field.
pub(super) fn agree(a: &PlanContent, b: &PlanContent) -> bool {
    let same_outside = (&a.title, &a.description, &a.context, &a.risks, &a.validation)
        == (&b.title, &b.description, &b.context, &b.risks, &b.validation);
    let pending = |plan: &PlanContent| {
        task_list(
            &plan.tasks.iter().map(|task| PlanTask { status: TaskStatus::Pending, ..task.clone() }).collect::<Vec<_>>(),
        )
    };
    same_outside && pending(a) == pending(b)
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
        let needs_box = match *place {
            Tick::Box { line, column } => {
                !lines[line].starts_with(['#', '|']) && parse::leading_box(&lines[line][column..]).is_none()
            }
            Tick::StatusKey(_) | Tick::Nowhere => false,
        };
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
