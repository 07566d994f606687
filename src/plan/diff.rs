//! Compares two revisions of a plan task by task, and word by word within a field.

use std::{
    collections::{HashMap, HashSet},
    time::Duration,
};

use similar::{Algorithm, ChangeTag, TextDiff};

use super::{
    Change, FieldChange, PlanDiff, PlanDocument, PlanTask, TaskDiff, TaskId, Word,
    render::{dependency_numbers, positions},
};

/// After this long a field's diff is finished coarsely. Only two long and unrelated texts get there.
const PATIENCE: Duration = Duration::from_millis(200);

/// Tasks are matched by id. Renumbering and progress are not changes.
pub fn diff(old: &PlanDocument, new: &PlanDocument) -> PlanDiff {
    let (was_at, is_at) = (positions(&old.tasks), positions(&new.tasks));
    let in_place =
        longest_rising(&new.tasks.iter().filter_map(|task| was_at.get(&task.id).copied()).collect::<Vec<_>>());
    let entry = |task: &PlanTask, change, moved_from, fields| TaskDiff {
        order: task.order,
        title: task.title.clone(),
        change,
        moved_from,
        fields,
    };
    let mut tasks = Vec::new();
    for task in &new.tasks {
        let after = task_fields(task, &is_at);
        let Some(&index) = was_at.get(&task.id) else {
            tasks.push(entry(
                task,
                Change::Added,
                None,
                changes(after.clone().map(|(name, _)| (name, String::new())), after),
            ));
            continue;
        };
        let earlier = &old.tasks[index];
        let mut fields = changes(task_fields(earlier, &was_at), after);
        let waits = |task: &PlanTask| {
            (task.dependencies.iter().copied().collect::<HashSet<_>>(), task.unknown_dependencies.clone())
        };
        fields.retain(|change| change.field != DEPENDS_ON);
        if waits(earlier) != waits(task) {
            // By title, since the same number may now be another task.
            fields.push(field_change(
                DEPENDS_ON,
                &dependency_titles(earlier, old, &was_at),
                &dependency_titles(task, new, &is_at),
            ));
        }
        let moved_from = (!in_place.contains(&index)).then_some(earlier.order);
        if !fields.is_empty() || moved_from.is_some() {
            tasks.push(entry(
                task,
                if fields.is_empty() { Change::Moved } else { Change::Changed },
                moved_from,
                fields,
            ));
        }
    }
    tasks.extend(
        old.tasks
            .iter()
            .filter(|task| !is_at.contains_key(&task.id))
            .map(|task| entry(task, Change::Removed, None, Vec::new())),
    );
    tasks.sort_by_key(|task| (task.order, task.change != Change::Removed));
    PlanDiff { from: old.revision, to: new.revision, fields: changes(plan_fields(old), plan_fields(new)), tasks }
}

const DEPENDS_ON: &str = "depends on";

fn plan_fields(plan: &PlanDocument) -> [(&'static str, String); 6] {
    let risks: Vec<String> =
        plan.risks.iter().map(|risk| format!("({}) {}", risk.severity, risk.description)).collect();
    [
        ("title", plan.title.clone()),
        ("description", plan.description.clone()),
        ("context", plan.context.clone()),
        ("risks", risks.join("\n")),
        ("validation", plan.validation.join("\n")),
        ("other text", plan.other_text()),
    ]
}

fn task_fields(task: &PlanTask, positions: &HashMap<TaskId, usize>) -> [(&'static str, String); 9] {
    [
        ("title", task.title.clone()),
        ("description", task.description.clone()),
        ("type", task.task_type.to_string()),
        ("complexity", task.complexity.to_string()),
        (DEPENDS_ON, dependency_numbers(task, positions).join(", ")),
        ("files", task.files.join(", ")),
        ("check", task.check.clone().unwrap_or_default()),
        ("network", if task.network { "yes".into() } else { String::new() }),
        (
            "timeout",
            task.timeout
                .map(|seconds| humantime::format_duration(Duration::from_secs(seconds)).to_string())
                .unwrap_or_default(),
        ),
    ]
}

fn dependency_titles(task: &PlanTask, plan: &PlanDocument, positions: &HashMap<TaskId, usize>) -> String {
    let known = task.dependencies.iter().filter_map(|id| Some(plan.tasks[*positions.get(id)?].title.as_str()));
    let titles: Vec<&str> = known.chain(task.unknown_dependencies.iter().map(String::as_str)).collect();
    if titles.is_empty() { "none".into() } else { titles.join("; ") }
}

fn changes<const N: usize>(old: [(&str, String); N], new: [(&str, String); N]) -> Vec<FieldChange> {
    let differing = old.iter().zip(&new).filter(|((_, old), (_, new))| old != new);
    differing.map(|((name, old), (_, new))| field_change(name, old, new)).collect()
}

fn field_change(field: &str, old: &str, new: &str) -> FieldChange {
    let mut words: Vec<Word> = Vec::new();
    for change in
        TextDiff::configure().algorithm(Algorithm::Patience).timeout(PATIENCE).diff_words(old, new).iter_all_changes()
    {
        match (change.tag(), words.last_mut()) {
            (ChangeTag::Equal, Some(Word::Same(run)))
            | (ChangeTag::Delete, Some(Word::Removed(run)))
            | (ChangeTag::Insert, Some(Word::Added(run))) => run.push_str(change.value()),
            (ChangeTag::Equal, _) => words.push(Word::Same(change.value().into())),
            (ChangeTag::Delete, _) => words.push(Word::Removed(change.value().into())),
            (ChangeTag::Insert, _) => words.push(Word::Added(change.value().into())),
        }
    }
    FieldChange { field: field.into(), words }
}

/// The longest rising subsequence: the tasks that kept their order, so that as few as possible count as moved.
fn longest_rising(values: &[usize]) -> HashSet<usize> {
    let mut ends: Vec<usize> = Vec::new();
    let mut before = vec![None; values.len()];
    for (index, &value) in values.iter().enumerate() {
        let length = ends.partition_point(|&end| values[end] < value);
        before[index] = length.checked_sub(1).map(|shorter| ends[shorter]);
        if length == ends.len() { ends.push(index) } else { ends[length] = index }
    }
    std::iter::successors(ends.last().copied(), |&index| before[index]).map(|index| values[index]).collect()
}
