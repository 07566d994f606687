//! Asks for each of a task's files whole, and turns the answers into `write_file` calls.

use std::sync::Arc;

use serde_json::json;

use super::{
    FILES, Guided, OnDelta, REQUEST, completion,
    content::{Licence, new_content},
    files::{self, Project},
};
use crate::{
    engine::{
        error::{EngineError, Result},
        runner::Assignment,
    },
    llm::{Completion, Delta},
    protocol::{CallId, Message, Part, ToolCall, ToolStatus, Usage, text},
};

const MOST_FILES: usize = 8;
/// The share of the window for a file that is to be rewritten, in per cent. The answer must hold it again.
const TARGET: usize = 22;

/// What came of the writes, if `latest` holds their results.
pub fn outcome(latest: &[Arc<Message>]) -> Option<Result<String>> {
    let results: Vec<_> = latest.last()?.results().collect();
    results.first()?;
    Some(match results.iter().find(|result| result.status != ToolStatus::Ok) {
        Some(failed) => Err(EngineError::Unfinished(format!("{} failed: {}", failed.display.title, failed.content))),
        None => Ok(format!("Wrote {}.", text::count(results.len(), "file"))),
    })
}

/// `said` is the runner's latest word: the task, or the output of a check that failed.
pub async fn rewrite(
    guided: &Guided<'_>,
    assignment: &Assignment,
    said: &str,
    on_delta: OnDelta<'_>,
) -> Result<Completion> {
    let project = Project::read(guided.turn).await;
    let request = request(assignment);
    let licence = Licence::of(assignment.task.as_ref(), &request);
    let job = format!("{request}\n{}", news(assignment, said));
    let job = text::clip(job.trim_end(), guided.room(REQUEST));
    let targets = targets(guided, assignment, &project, &job);

    let (mut parts, mut usage, mut problems) = (Vec::new(), Usage::default(), Vec::new());
    // The files that have been rewritten are not yet on disk, and the next must fit them.
    let mut written = String::new();
    for file in targets.iter().take(MOST_FILES) {
        let is_new = !guided.turn.site.root.join(file).exists();
        let old = match project.text_of(file, guided.room(TARGET)).await {
            Ok(old) => old,
            Err(_) if is_new => String::new(),
            Err(why) => {
                problems.push(format!("{file} was not rewritten, as {why}"));
                continue;
            }
        };
        let room = guided.room(FILES).saturating_sub(old.len() + written.len());
        let prompt = format!(
            include_str!("../prompts/guided-file.md"),
            overview = project.overview(&job, Some(file), room).await + &written,
            old = if is_new { format!("\n{file} does not exist yet.\n") } else { files::show(file, &old) },
            job = job,
            file = file,
        );
        let answer = guided.ask(Vec::new(), prompt, None, on_delta).await?;
        on_delta(Delta::Text("\n\n"));
        usage += answer.usage;
        match new_content(&answer, file, &old, &licence) {
            Ok(None) => {}
            Ok(Some(content)) => {
                if written.len() + content.len() < guided.room(TARGET) / 2 {
                    written += &files::show(&format!("The new {file}"), &content);
                }
                let (id, arguments) =
                    (CallId(format!("guided{}", parts.len())), json!({"path": file, "content": content}));
                parts.push(Part::ToolCall(ToolCall {
                    id,
                    name: "write_file".into(),
                    arguments,
                    broken: None,
                    opaque: None,
                }));
            }
            Err(why) => problems.push(format!("{file} was not rewritten, as {why}")),
        }
    }

    if let Some(rest) = targets.get(MOST_FILES..).filter(|rest| !rest.is_empty()) {
        problems.push(format!("a task is limited to {MOST_FILES} files, so split it to reach {}", text::some_of(rest)));
    }

    // With no check to find out, half of a task would pass for the whole.
    let is_checked = assignment.task.as_ref().is_none_or(|task| task.check.is_some());
    if parts.is_empty() || !(problems.is_empty() || is_checked) {
        guided.turn.spend(usage, guided.model.info().cost(&usage));
        return Err(EngineError::Unfinished(match (targets.is_empty(), problems.is_empty()) {
            (true, _) => "this model can only rewrite files, and the task names none; add them to its Files".to_owned(),
            (false, true) => "the model changed nothing".to_owned(),
            (false, false) => problems.join("; "),
        }));
    }
    problems.into_iter().for_each(|problem| guided.turn.events.warn(problem));
    Ok(completion(parts, usage))
}

/// The job in few words. The runner's own prompts speak of tools, which would only confuse.
fn request(assignment: &Assignment) -> String {
    let (plan, options) = (&assignment.run.approved, &assignment.run.options);
    let mut lines = vec![plan.description.as_str()];
    lines.extend(assignment.task.iter().flat_map(|task| [task.title.as_str(), &task.description]));
    lines.extend(options.instructions.as_deref());
    lines.retain(|line| !line.trim().is_empty());
    lines.dedup_by(|next, before| before.starts_with(*next));
    lines.join("\n")
}

/// What the runner has said beyond the task, such as a check's output.
fn news(assignment: &Assignment, said: &str) -> String {
    let news = if assignment.task.is_some() { said.strip_prefix(&assignment.brief).unwrap_or(said) } else { said };
    let lines = news.lines().filter(|line| !line.trim().is_empty() && !line.contains("`report_blocked`"));
    lines.collect::<Vec<_>>().join("\n")
}

/// The files to ask for: those that the task declares, and of those that its patterns allow, the ones that it names.
fn targets(guided: &Guided<'_>, assignment: &Assignment, project: &Project<'_>, job: &str) -> Vec<String> {
    let tasks = assignment.task.as_ref().map_or(&assignment.run.approved.tasks[..], std::slice::from_ref);
    let is_one_file = |file: &&String| {
        !file.contains(['*', '?', '[', '{']) && !file.ends_with('/') && !guided.turn.site.root.join(file).is_dir()
    };
    let declared = tasks.iter().flat_map(|task| &task.files).filter(is_one_file);
    let named = project.files.iter().filter(|file| assignment.scope.allows(file) && job.contains(files::name_of(file)));
    let mut targets: Vec<String> = Vec::new();
    for file in declared.chain(named) {
        if !targets.contains(file) {
            targets.push(file.clone());
        }
    }
    // Tests that failed before the task began say what is wanted. Asked to rewrite them, a weak model makes them agree
    // with the bug.
    let is_old_test = |file: &String| files::is_test(file) && project.files.contains(file);
    let tests_decide = assignment.task.is_none() || assignment.record(|run| run.baseline == Some(false));
    if tests_decide && !targets.iter().all(is_old_test) {
        targets.retain(|file| !is_old_test(file));
    }
    targets
}
