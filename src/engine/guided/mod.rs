//! Guided mode, for a model that cannot call tools: planwright supplies the files, asks for one thing at a time, and
//! turns the answers into the plan and the calls that another model would have made.

mod files;

use std::{fmt::Write, sync::Arc};

use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    error::{EngineError, Result},
    turn::{Conversation, Turn},
};
use crate::{
    llm::{Completion, Delta, Model, Request, Stop, estimate_tokens},
    protocol::{AppMode, CallId, Message, Part, Role, ToolCall, Usage},
};

const SYSTEM: &str = include_str!("../prompts/guided.md");

type OnDelta<'a> = &'a mut (dyn FnMut(Delta<'_>) + Send);

pub async fn reply(
    turn: &Turn,
    conversation: &Conversation,
    model: &Model,
    mode: AppMode,
    on_delta: OnDelta<'_>,
) -> Result<Completion> {
    let last = conversation.messages().last().map(|message| &message.parts[..]).unwrap_or_default();
    // The files have been written, so the check has the next word.
    if last.iter().any(|part| matches!(part, Part::ToolResult(_))) {
        return Ok(completion(vec![Part::text("The files are written.")], Usage::default()));
    }
    let latest: Vec<&str> = (last.iter())
        .filter_map(|part| {
            if let Part::Text { text, .. } | Part::Note { text, .. } = part { Some(text.as_str()) } else { None }
        })
        .collect();
    let latest = latest.join("\n\n");
    let room = model.info().context_window as usize;
    match (&turn.assignment, mode) {
        (Some(assignment), _) => {
            let declared = assignment.task.as_ref().map(|task| task.files.clone()).unwrap_or_default();
            let job = if latest.starts_with(&assignment.brief) {
                latest
            } else {
                format!("{}\n\n{latest}", assignment.brief)
            };
            rewrite(turn, model, &declared, &job, room, on_delta).await
        }
        (None, AppMode::Plan) => plan(turn, model, &latest, room, on_delta).await,
        (None, AppMode::Chat) => {
            ask(turn, model, format!("{}\n{latest}", files::overview(turn, &latest, room).await), None, on_delta).await
        }
    }
}

#[derive(Deserialize)]
struct GuidedPlan {
    title: String,
    tasks: Vec<GuidedTask>,
}

#[derive(Deserialize)]
struct GuidedTask {
    title: String,
    files: Vec<String>,
    check: String,
}

async fn plan(turn: &Turn, model: &Model, request: &str, room: usize, on_delta: OnDelta<'_>) -> Result<Completion> {
    let text = json!({ "type": "string" });
    let task = json!({
        "type": "object",
        "properties": { "title": text, "files": { "type": "array", "items": text, "minItems": 1 }, "check": text },
        "required": ["title", "files", "check"],
    });
    let schema = json!({
        "type": "object",
        "properties": { "title": text, "tasks": { "type": "array", "items": task, "minItems": 1, "maxItems": 5 } },
        "required": ["title", "tasks"],
    });
    let prompt = format!(
        "{}\nRequest: {request}\n\nPlan this as JSON, in as few tasks as it needs. A task has a title, the files to \
         change, and a check: a shell command that fails now and passes once the task is done.",
        files::overview(turn, request, room).await
    );
    let answer = ask(turn, model, prompt, Some(&schema), &mut |_| {}).await?;
    let plan: GuidedPlan = serde_json::from_str(&answer.message.text()).map_err(|error| {
        EngineError::Unfinished(format!("the model's plan is not in the form asked for ({error}); ask again"))
    })?;
    let mut markdown = format!("<plan>\n# {}\n\n{}\n\n## Tasks\n", plan.title, turn.asked.request);
    for (number, task) in (1..).zip(plan.tasks) {
        let _ = write!(
            markdown,
            "\n### {number}. {}\n- Files: `{}`\n- Check: `{}`\n",
            task.title,
            task.files.join("`, `"),
            task.check
        );
    }
    markdown += "</plan>";
    on_delta(Delta::Text(&markdown));
    Ok(completion(vec![Part::text(markdown)], answer.usage))
}

/// Asks for each of the task's files whole.
async fn rewrite(
    turn: &Turn,
    model: &Model,
    declared: &[String],
    job: &str,
    room: usize,
    on_delta: OnDelta<'_>,
) -> Result<Completion> {
    let (mut calls, mut usage) = (Vec::new(), Usage::default());
    for file in declared.iter().filter(|file| !file.contains(['*', '?', '[', '{'])) {
        let overview = files::overview(turn, &format!("{file} {job}"), room).await;
        let prompt = format!("{overview}\n{job}\n\nWrite the whole new content of {file} in one code block.");
        let answer = ask(turn, model, prompt, None, on_delta).await?;
        usage += answer.usage;
        let text = answer.message.text();
        if let (Stop::End, Some(content)) = (answer.stop, files::code_block(&text)) {
            let (id, arguments) =
                (CallId(format!("guided{}", calls.len())), json!({ "path": file, "content": content }));
            calls.push(Part::ToolCall(ToolCall {
                id,
                name: "write_file".into(),
                arguments,
                broken: None,
                opaque: None,
            }));
        }
    }
    if calls.is_empty() {
        return Err(EngineError::Unfinished("the model wrote none of the task's files".into()));
    }
    Ok(completion(calls, usage))
}

async fn ask(
    turn: &Turn,
    model: &Model,
    prompt: String,
    schema: Option<&Value>,
    on_delta: OnDelta<'_>,
) -> Result<Completion> {
    let messages = [Arc::new(Message::user(vec![Part::text(prompt)]))];
    let (cache_key, prompt_tokens) = (&turn.session.id.to_string(), estimate_tokens(&messages[0]));
    let request =
        Request { system: SYSTEM, messages: &messages, tools: &[], effort: None, schema, cache_key, prompt_tokens };
    Ok(model.complete(request, on_delta).await?)
}

fn completion(parts: Vec<Part>, usage: Usage) -> Completion {
    Completion { message: Message { role: Role::Assistant, parts, model: None }, usage, stop: Stop::End }
}
