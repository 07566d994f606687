//! The report: what was planned beside what happened, as Markdown for a pull request.

use std::{fmt::Write, time::Duration};

use crate::{
    engine::{changes, error::Result, project::Project},
    plan::{self, Evidence, PlanDocument, PlanStatus, PlanTask, TaskStatus},
    protocol::{FileDiff, TaskRun, text},
};

const OUTPUT_BYTES: usize = 2_000;

pub async fn render(project: &Project, mut plan: PlanDocument) -> Result<String> {
    let (mut runs, rehearsal) =
        project.store.read(|tables| Ok((tables.task_runs(plan.id)?, tables.rehearsal(plan.id)?)))?;
    let (combined, changes) = changes::of_plan(project, &plan).await?;
    let mut out = format!("# {}\n\n", plan.heading());
    if !plan.description.is_empty() {
        out += &format!("{}\n\n", plan.description);
    }
    if let Some(rehearsal) = rehearsal {
        out += "This is a rehearsal in a copy. It has not been applied.\n\n";
        (plan.status, plan.tasks, runs) = (rehearsal.status, rehearsal.tasks, rehearsal.runs);
    }
    let run_of = |task: &PlanTask| runs.iter().find(|run| run.task == task.id);
    let _ = writeln!(
        out,
        "**{}**: {}. {} changed ({}).\n",
        plan.status,
        tally(&plan),
        text::count(combined.len(), "file"),
        lines(&combined)
    );

    out += "| # | Task | Status | Evidence | Attempts | Time | Tokens | Cost |\n|--:|---|---|---|--:|--:|--:|--:|\n";
    for task in &plan.tasks {
        let evidence = task.evidence.map(|evidence| evidence.to_string()).unwrap_or_default();
        let _ = writeln!(
            out,
            "| {} | {} | {} | {evidence} | {} |",
            task.order,
            cell(&task.title),
            task.status,
            effort(run_of(task))
        );
    }
    let _ = writeln!(out, "| | **Total** | | | {} |\n", effort(plan.tasks.iter().filter_map(run_of)));
    out += "`proved`: its check failed before the task and passes now. `passed`: its check passes, but was not seen to \
            fail before. `unchecked`: it has no check.\n";

    for task in &plan.tasks {
        let changed =
            changes.iter().find(|changes| changes.order == task.order).map_or(&[][..], |changes| &changes.files);
        out += &details(task, run_of(task), changed);
    }
    let removed = runs.iter().filter(|run| !run.files.is_empty()).filter_map(|run| Some((run.removed.as_ref()?, run)));
    for (task, run) in removed {
        let (status, files) = (task.status.to_string().to_lowercase(), run.files.iter().map(|file| code(file)));
        let files = files.collect::<Vec<_>>().join(", ");
        let _ =
            write!(out, "\n## Removed from the plan: {}\n\n- It was {status}\n- Changed files: {files}\n", task.title);
    }
    if !plan.validation.is_empty() {
        let result = if plan.status == PlanStatus::Completed { "passed" } else { "has not passed" };
        out += "\n## Validation\n\n";
        plan.validation.iter().for_each(|command| out += &format!("- {} {result}\n", code(command)));
    }
    Ok(out)
}

/// Such as `2 of 3 tasks done (1 proved, 1 unchecked), 1 failed`.
pub fn tally(plan: &PlanDocument) -> String {
    let counted = |name: &str, matches: &dyn Fn(&PlanTask) -> bool| {
        let count = plan.tasks.iter().filter(|task| matches(task)).count();
        (count > 0).then(|| format!("{count} {name}"))
    };
    let kinds = [Evidence::Proved, Evidence::Passed, Evidence::Unchecked].into_iter();
    let mut done: Vec<String> =
        kinds.filter_map(|kind| counted(&kind.to_string(), &|task| task.evidence == Some(kind))).collect();
    done.extend(counted("skipped", &|task| task.status == TaskStatus::Skipped));
    let mut parts = vec![format!("{} of {} done", plan.tasks_done(), text::count(plan.tasks.len(), "task"))];
    if !done.is_empty() {
        parts[0] += &format!(" ({})", done.join(", "));
    }
    parts.extend(counted("failed", &|task| task.status == TaskStatus::Failed));
    parts.extend(counted("blocked", &|task| matches!(task.status, TaskStatus::Blocked(_))));
    parts.join(", ")
}

/// The cells for attempts, time, tokens and cost.
fn effort<'a>(runs: impl IntoIterator<Item = &'a TaskRun>) -> String {
    let (mut attempts, mut elapsed, mut tokens, mut cost) = (0, 0, 0, None);
    for run in runs {
        attempts += run.attempts;
        elapsed += run.elapsed_ms;
        tokens += run.usage.input + run.usage.output;
        cost = run.cost.map(|dollars| dollars + cost.unwrap_or(0.0)).or(cost);
    }
    let time = Duration::from_millis(if elapsed < 1_000 { elapsed } else { elapsed / 1_000 * 1_000 });
    let cost = cost.map_or_else(|| "n/a".into(), |dollars| format!("${dollars:.3}"));
    format!("{attempts} | {} | {tokens} | {cost}", humantime::format_duration(time))
}

fn details(task: &PlanTask, run: Option<&TaskRun>, changed: &[FileDiff]) -> String {
    let list = |items: Vec<String>, none: &str| if items.is_empty() { none.to_owned() } else { items.join(", ") };
    let actual = changed.iter().map(|file| {
        let undeclared = run.is_some_and(|run| run.drift.contains(&file.path));
        format!(
            "{} ({}{})",
            code(&file.path),
            lines(std::slice::from_ref(file)),
            if undeclared { ", **not planned**" } else { "" }
        )
    });
    let mut out = format!(
        "\n## {}. {}\n\n- Planned files: {}\n- Changed files: {}\n- Check: {}\n",
        task.order,
        task.title,
        list(task.files.iter().map(|file| code(file)).collect(), "none declared"),
        list(actual.collect(), "none"),
        task.check.as_deref().map_or_else(|| "none".into(), code)
    );
    match (&task.status, &task.notes) {
        (TaskStatus::Blocked(reason), _) => out += &format!("- Blocked: {}\n", cell(reason)),
        (TaskStatus::Failed, Some(notes)) => {
            out += &format!("\n{}", plan::fenced("", &text::clip(notes, OUTPUT_BYTES)))
        }
        _ => {}
    }
    out
}

fn lines(files: &[FileDiff]) -> String {
    let (added, removed) =
        files.iter().fold((0, 0), |(added, removed), file| (added + file.added, removed + file.removed));
    format!("+{added} -{removed}")
}

fn cell(text: &str) -> String {
    text.replace('|', "\\|").replace('\n', " ")
}

fn code(text: &str) -> String {
    plan::code_span(&text.replace('\n', " "))
}
