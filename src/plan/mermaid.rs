//! The dependency diagram that an export ends with.

use std::fmt::Write;

use super::{Graph, PlanDocument, TaskStatus};

/// The comment tells our diagram, which an import drops, from any that the author drew.
const OPENING: &str =
    "## Dependency graph\n\n```mermaid\nflowchart TD\n    %% Drawn by planwright from the tasks above.\n";
const CLOSING: &str = "```\n";
const LONGEST_LABEL: usize = 60;

pub(super) fn diagram(plan: &PlanDocument) -> String {
    let graph = Graph::new(plan);
    let mut text = String::from(OPENING);
    for (index, task) in plan.tasks.iter().enumerate() {
        let tick = if task.status == TaskStatus::Completed { " ✓" } else { "" };
        let _ = writeln!(text, "    t{0}[\"{0}. {1}{tick}\"]", index + 1, label(&task.title));
    }
    for index in 0..plan.tasks.len() {
        for before in graph.dependencies(index) {
            let _ = writeln!(text, "    t{} --> t{}", before + 1, index + 1);
        }
    }
    text + CLOSING
}

/// A title with Mermaid's entity codes for the characters that would end the label or be read as markup.
fn label(title: &str) -> String {
    let mut label = String::new();
    for c in title.chars().filter(|&c| c != '`').take(LONGEST_LABEL) {
        match c {
            '"' | '#' | '<' | '>' | '&' => label.push_str(&format!("#{};", u32::from(c))),
            _ => label.push(c),
        }
    }
    label
}

pub(super) fn ends_in_diagram(text: &str) -> bool {
    let after = text.rsplit_once(OPENING).and_then(|(_, diagram)| diagram.split_once("```"));
    after.is_some_and(|(_, after)| after.trim().is_empty())
}

/// The text without our diagram.
pub(super) fn without_diagram(text: &str) -> String {
    let mut parts = text.split(OPENING);
    let mut kept = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        kept.push_str(part.split_once("```").map_or("", |(_, after)| after).trim_start_matches('\n'));
    }
    kept
}
