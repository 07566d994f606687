//! Asks for a plan as JSON, and writes it out in our form.

use std::fmt::Write;

use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    FILES, Guided, OnDelta, REQUEST, checks, completion,
    files::{self, Project},
};
use crate::{
    engine::error::{EngineError, Result},
    llm::{Completion, Delta},
    plan::{PlanDocument, code_span},
    protocol::{Part, Usage, text},
};

/// A server that cannot force a schema may still get it right the second time.
const TRIES: u32 = 2;
const LONGEST_TITLE: usize = 120;

#[derive(Deserialize)]
struct Draft {
    title: String,
    tasks: Vec<Task>,
}

#[derive(Deserialize)]
struct Task {
    title: String,
    files: Vec<String>,
    check: String,
}

/// The bounds keep a weak model from going round in circles until its output runs out.
fn schema() -> Value {
    let text = |longest: usize| json!({"type": "string", "minLength": 1, "maxLength": longest});
    let list = |items: Value| json!({"type": "array", "items": items, "minItems": 1, "maxItems": 4});
    let object = |properties: Value| {
        let names: Vec<_> = properties.as_object().into_iter().flatten().map(|(name, _)| name.clone()).collect();
        json!({"type": "object", "properties": properties, "required": names, "additionalProperties": false})
    };
    let task = object(json!({"title": text(LONGEST_TITLE), "files": list(text(120)), "check": text(200)}));
    object(json!({"title": text(80), "tasks": list(task)}))
}

/// `pending` is the plan that this one revises, and `said` the latest message with its notes.
pub async fn plan(
    guided: &Guided<'_>,
    pending: Option<&PlanDocument>,
    said: &str,
    on_delta: OnDelta<'_>,
) -> Result<Completion> {
    let turn = guided.turn;
    let goal = pending.map_or(&turn.asked.request, |plan| &plan.user_request);
    let mut request = text::clip(said, guided.room(REQUEST) / 2).into_owned();
    let mut description = goal.clone();
    if let Some(plan) = pending {
        let tasks =
            plan.tasks.iter().map(|task| json!({"title": task.title, "files": task.files, "check": task.check}));
        let earlier = format!("{goal}\n\nThe plan so far: {}", tasks.collect::<Value>());
        request = format!("{}\n\nChange it as follows: {request}", text::clip(&earlier, guided.room(REQUEST) / 2));
        if !plan.description.contains(&one_line(&turn.asked.request)) {
            description = format!("{} {}", plan.description, turn.asked.request);
        }
    }
    let project = Project::read(turn).await;
    let ranked = project.ranked(&request).await;
    let test_command = checks::test_command(&project, &ranked);
    let prompt = format!(
        include_str!("../prompts/guided-plan.md"),
        overview = project.overview_of(&ranked, None, guided.room(FILES)).await,
        request = request,
        tests = test_command
            .as_ref()
            .map(|command| format!(" The project's tests run with: {command}"))
            .unwrap_or_default(),
    );

    let (mut usage, mut tries) = (Usage::default(), 0);
    let mut draft = loop {
        // The JSON is not for people to read, but a wait for the server is.
        let mut waits = |delta: Delta<'_>| {
            if matches!(delta, Delta::Retry { .. }) {
                on_delta(delta);
            }
        };
        let answer = guided.ask(Vec::new(), prompt.clone(), Some(&schema()), &mut waits).await?;
        usage += answer.usage;
        tries += 1;
        match read(&answer.message.text()) {
            Ok(draft) => break draft,
            Err(_) if tries < TRIES => {}
            Err(cause) => {
                let advice = "ask again, more simply, or choose a larger model";
                return Err(EngineError::Failed(format!(
                    "the model's plan is not in the form asked for ({cause}); {advice}"
                )));
            }
        }
    };
    // A weak model's own check can seldom pass, and the repairs that it sets off spoil work that was right.
    if let Some(command) = &test_command {
        let is_made_up = |task: &&mut Task| task.check.trim().is_empty() || !description.contains(task.check.trim());
        draft.tasks.iter_mut().filter(is_made_up).for_each(|task| task.check.clone_from(command));
    }
    let mut tasks = tidy(draft.tasks, &project.files);
    // Its title may garble the request, and a single task is the request.
    if let [only] = &mut tasks[..] {
        only.title = text::headline(goal.split(". ").next().unwrap_or(goal), LONGEST_TITLE);
    }
    let markdown = render(&draft.title, &description, &tasks);
    on_delta(Delta::Text(&markdown));
    Ok(completion(vec![Part::text(markdown)], usage))
}

/// The JSON object in an answer, whatever is written around it.
fn read(answer: &str) -> Result<Draft, String> {
    let json = &answer[answer.find('{').ok_or("it is not JSON")?..];
    let draft = Draft::deserialize(&mut serde_json::Deserializer::from_str(json)).map_err(|error| error.to_string())?;
    if draft.tasks.is_empty() { Err("it has no tasks".to_owned()) } else { Ok(draft) }
}

/// Mends paths, and joins neighbours that have the same check: it could not pass until the last of them was done.
fn tidy(tasks: Vec<Task>, known: &[String]) -> Vec<Task> {
    let mut tidied: Vec<Task> = Vec::new();
    for Task { title, files, check } in tasks {
        let check = check.trim().lines().map(str::trim).collect::<Vec<_>>().join(" && ");
        match tidied.last_mut().filter(|last| last.check == check) {
            Some(last) => last.title += &format!("; {title}"),
            None => tidied.push(Task { title, files: Vec::new(), check }),
        }
        let Some(task) = tidied.last_mut() else { continue };
        for file in files.iter().map(|file| locate(&one_line(file), known)) {
            if !file.is_empty() && !task.files.contains(&file) {
                task.files.push(file);
            }
        }
    }
    tidied
}

/// The project's file that a bare name means, if there is just one. Any other path is a new file.
fn locate(written: &str, known: &[String]) -> String {
    let written = written.trim_start_matches("./");
    let mut namesakes = known.iter().filter(|file| files::name_of(file) == written);
    match (namesakes.next(), namesakes.next()) {
        (Some(only), None) => only.clone(),
        _ => written.to_owned(),
    }
}

/// Text that cannot start a heading or a task of its own, or end the plan.
fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ").replace("plan>", "plan >")
}

fn render(title: &str, description: &str, tasks: &[Task]) -> String {
    let description = one_line(description);
    let description = description.trim_start_matches(|character: char| !character.is_alphabetic());
    let mut markdown = format!("<plan>\n# {}\n\n{description}\n\n## Tasks\n", one_line(title));
    for (number, task) in (1..).zip(tasks) {
        let files: Vec<_> = task.files.iter().map(|file| code_span(file)).collect();
        let _ = write!(markdown, "\n### {number}. {}\n- Files: {}\n", one_line(&task.title), files.join(", "));
        if !task.check.is_empty() {
            let _ = writeln!(markdown, "- Check: {}", code_span(&task.check));
        }
    }
    markdown + "</plan>"
}
