//! Reads a plan from the JSON that `plan show --json` prints. Only the tasks' titles are required.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::Value;

use super::{MAX_TASKS, ParseError, PlanContent, fields, label, read_markdown, tasks::USUAL_COMPLEXITY};
use crate::plan::{PlanTask, Risk, Severity, TaskId, TaskStatus, render, rewrite};

#[derive(Deserialize)]
struct Plan {
    title: Option<String>,
    description: Option<String>,
    context: Option<Text>,
    risks: Option<Vec<AnyRisk>>,
    tasks: Vec<Task>,
    validation: Option<Text>,
    markdown: Option<String>,
}

#[derive(Deserialize)]
struct Task {
    id: Option<Value>,
    title: String,
    description: Option<String>,
    #[serde(alias = "type")]
    task_type: Option<Value>,
    #[serde(alias = "depends_on")]
    dependencies: Option<Vec<Value>>,
    #[serde(default)]
    unknown_dependencies: Vec<String>,
    complexity: Option<u8>,
    files: Option<Text>,
    check: Option<String>,
    network: Option<bool>,
    timeout: Option<u64>,
    status: Option<Value>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a string or an array of strings")]
enum Text {
    One(String),
    Many(Vec<String>),
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a risk: a string, or an object with a description and a severity")]
enum AnyRisk {
    Bare(String),
    Rated { description: String, severity: Option<String> },
}

fn list(text: Option<Text>) -> Vec<String> {
    let mut list = match text {
        Some(Text::One(text)) => vec![text],
        Some(Text::Many(texts)) => texts,
        None => Vec::new(),
    };
    list.retain(|text| !text.trim().is_empty());
    list
}

/// An id or a variant's name, whether it is written as a string, a number or `{"Other": "name"}`.
fn name(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Object(variant) if variant.contains_key("Other") => name(&variant["Other"]),
        other => other.to_string(),
    }
}

pub fn is_json(text: &str) -> bool {
    text.trim_start().strip_prefix('{').is_some_and(|rest| rest.trim_start().starts_with(['"', '}']))
}

pub fn read(text: &str) -> Result<PlanContent, ParseError> {
    let plan: Plan = serde_json::from_str(text).map_err(|error| ParseError::Json(error.to_string()))?;
    if plan.tasks.len() > MAX_TASKS {
        return Err(ParseError::TooManyTasks(plan.tasks.len()));
    }
    let risk = |risk| match risk {
        AnyRisk::Bare(description) => Risk { description, severity: Severity::Medium },
        AnyRisk::Rated { description, severity } => Risk {
            description,
            severity: severity.and_then(|text| super::sections::severity(&text)).unwrap_or(Severity::Medium),
        },
    };
    let stated = PlanContent {
        title: plan.title.unwrap_or_default(),
        description: plan.description.unwrap_or_default(),
        context: list(plan.context).join("\n"),
        risks: plan.risks.into_iter().flatten().map(risk).collect(),
        tasks: tasks(plan.tasks),
        validation: list(plan.validation),
        markdown: String::new(),
    };
    // The Markdown holds text that no field does, so it is kept unless the fields were edited to say something else.
    let markdown = match plan.markdown.map(|markdown| read_markdown(&markdown)).transpose()? {
        Some(reading) if rewrite::agree(&reading.content, &stated) => {
            rewrite::ticked(&reading.content.markdown, &stated.tasks)
        }
        Some(reading) => render::document(&stated, &reading.other_text),
        None => render::document(&stated, ""),
    };
    Ok(read_markdown(&markdown)?.content)
}

fn tasks(stated: Vec<Task>) -> Vec<PlanTask> {
    let ids: Vec<TaskId> = stated.iter().map(|_| TaskId::random()).collect();
    let mut known: HashMap<String, TaskId> =
        (1..).map(|order: u32| order.to_string()).zip(ids.iter().copied()).collect();
    known.extend(stated.iter().zip(&ids).map(|(task, &id)| (task.title.clone(), id)));
    known.extend(stated.iter().zip(&ids).filter_map(|(task, &id)| Some((name(task.id.as_ref()?), id))));
    let task = |(index, task): (usize, Task)| {
        let mut unknown_dependencies = task.unknown_dependencies;
        let mut dependencies = Vec::new();
        match task.dependencies {
            None => dependencies.extend(index.checked_sub(1).map(|before| ids[before])),
            Some(names) => names.iter().map(name).for_each(|name| match known.get(&name) {
                Some(&id) => dependencies.push(id),
                None => unknown_dependencies.push(name),
            }),
        }
        PlanTask {
            id: ids[index],
            order: index as u32 + 1,
            task_type: task
                .task_type
                .map_or_else(|| fields::implied_type(&task.title), |kind| fields::task_type(&name(&kind))),
            title: task.title,
            description: task.description.unwrap_or_default(),
            dependencies,
            unknown_dependencies,
            complexity: task.complexity.unwrap_or(USUAL_COMPLEXITY).clamp(1, 5),
            files: list(task.files),
            check: task.check.filter(|check| !check.trim().is_empty()),
            network: task.network.unwrap_or(false),
            timeout: task.timeout,
            status: task.status.and_then(|status| label::status(&name(&status))).unwrap_or(TaskStatus::Pending),
            evidence: None,
            notes: None,
            completed_at: None,
        }
    };
    stated.into_iter().enumerate().map(task).collect()
}
