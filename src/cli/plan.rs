//! The `plan` commands.

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
    sync::Arc,
};

use anyhow::{Context, bail};

use super::{
    WrongUsage,
    args::{Global, PlanCommand, PlanName, PlanOrTask},
    driver::Driver,
    one_shot, output,
    patient::Patient,
    plan_run, render,
};
use crate::{
    engine::Options,
    plan::{self, PlanDocument},
    protocol::{Answer, Command, Outcome, PlanView, Query, Scope, TaskComment, TaskId},
    safety::launcher,
};

pub fn run(command: &PlanCommand, global: &Global, options: Options) -> anyhow::Result<Outcome> {
    let json = global.json;
    let scope = |target: &PlanOrTask| Scope::Plan { plan: target.plan.reference(), task: target.task };
    let ask = |query| look(options.clone(), query, json);
    let order = |command| carry_out(options.clone(), command, json);
    let change =
        |name, command: &dyn Fn(&PlanView) -> anyhow::Result<Command>| amend(options.clone(), name, command, json);
    match command {
        PlanCommand::List { search: None } if json => ask(Query::PlanDocuments),
        PlanCommand::List { search } => ask(Query::Plans { search: search.clone().unwrap_or_default() }),
        PlanCommand::Show(plan) => ask(Query::Plan(plan.reference())),
        PlanCommand::Export(plan) if json => ask(Query::Plan(plan.reference())),
        PlanCommand::Export(plan) => ask(Query::Export(plan.reference())),
        PlanCommand::Report(plan) => ask(Query::Report(plan.reference())),
        PlanCommand::Revisions(plan) => ask(Query::Revisions(plan.reference())),
        PlanCommand::Compare { plan, from, to } => {
            ask(Query::RevisionDiff { plan: plan.reference(), from: *from, to: *to })
        }
        PlanCommand::Templates => ask(Query::Templates),
        PlanCommand::Diff(target) => diff(options, target, json),

        PlanCommand::Import { file } => import(options, file, json),
        PlanCommand::Run(arguments) => plan_run::run(options, arguments, global),
        PlanCommand::Undo(target) => order(Command::Undo { scope: scope(target), preview: false }),
        PlanCommand::Redo(target) => order(Command::Redo { scope: scope(target) }),
        PlanCommand::Apply(plan) => order(Command::ApplyRehearsal(plan.reference())),
        PlanCommand::Drop(plan) => order(Command::DropRehearsal(plan.reference())),
        PlanCommand::Commit { plan, per_task } => {
            order(Command::CommitPlan { plan: plan.reference(), per_task: *per_task })
        }

        PlanCommand::Skip { plan, task } => change(plan, &|view| Ok(Command::SkipTask(task_id(&view.plan, *task)?))),
        PlanCommand::Restore { plan, revision } => change(plan, &|_| Ok(Command::RestoreRevision(*revision))),
        PlanCommand::Cancel(plan) => change(plan, &|_| Ok(Command::CancelPlan)),
        PlanCommand::Edit(plan) => change(plan, &|view| Ok(Command::ReplacePlan(edit(view)?))),
        PlanCommand::Revise { plan, message, comment, break_down } => {
            let mut driver = one_shot::start(options, json, false)?;
            if let Some(view) = open(&mut driver, plan) {
                let on_task = |(task, text): &(u32, String)| {
                    Ok(TaskComment { task: task_id(&view.plan, *task)?, text: text.clone() })
                };
                let comments = comment.iter().map(on_task).collect::<anyhow::Result<_>>()?;
                driver.send(match break_down {
                    Some(task) => Command::BreakDown(task_id(&view.plan, *task)?),
                    None => Command::RevisePlan { feedback: message.clone().unwrap_or_default(), comments },
                });
            }
            let ended = driver.finish();
            if !json {
                one_shot::print(&ended)?;
            }
            Ok(ended.outcome)
        }
    }
}

/// Prints the answer to a query.
fn look(options: Options, query: Query, json: bool) -> anyhow::Result<Outcome> {
    let mut driver = Driver::quiet(options)?;
    match driver.query(query) {
        Some(answer) if json => print_json(&answer)?,
        Some(Answer::Text(text)) => output::document(&text)?,
        Some(Answer::Plan(view)) => output::text(&render::plan(&view))?,
        Some(Answer::Plans(plans)) => output::text(&render::plans(&plans))?,
        Some(Answer::Revisions(revisions)) => output::text(&render::revisions(&revisions))?,
        Some(Answer::RevisionDiff(diff)) => output::text(&render::revision_diff(&diff))?,
        Some(Answer::Templates(templates)) => {
            let rows = templates.into_iter().map(|template| [template.name, template.description]);
            output::text(&render::table(["NAME", "FOR"], rows, ""))?;
        }
        _ => {}
    }
    Ok(driver.finish().outcome)
}

fn diff(options: Options, target: &PlanOrTask, json: bool) -> anyhow::Result<Outcome> {
    let (mut driver, plan) = (Driver::quiet(options)?, target.plan.reference());
    if let Some(order) = target.task
        && let Some(Answer::Plan(view)) = driver.query(Query::Plan(plan.clone()))
    {
        task_id(&view.plan, order)?;
    }
    if let Some(Answer::Changes { combined, tasks }) = driver.query(Query::Changes(plan)) {
        let of_task = |order| tasks.into_iter().find(|changes| changes.order == order).map(|changes| changes.files);
        let files = target.task.map_or(Some(combined), of_task).unwrap_or_default();
        if json { output::json(&files) } else { output::document(&render::patch(&files)) }?;
    }
    Ok(driver.finish().outcome)
}

/// What the answer holds, without the name of its kind.
fn print_json(answer: &Answer) -> io::Result<()> {
    match answer {
        Answer::Plan(view) => output::json(&view.plan),
        Answer::PlanDocuments(plans) => output::json(plans),
        Answer::Plans(plans) => output::json(plans),
        Answer::Revisions(revisions) => output::json(revisions),
        Answer::RevisionDiff(diff) => output::json(diff),
        Answer::Templates(templates) => output::json(templates),
        other => output::json(other),
    }
}

fn carry_out(options: Options, command: Command, json: bool) -> anyhow::Result<Outcome> {
    let mut driver = Driver::quiet(options)?;
    driver.send(command);
    let ended = driver.finish();
    match &ended.undone {
        Some(report) if json => output::json(report)?,
        Some(report) => output::text(&render::undone(report))?,
        None => {}
    }
    if !ended.answer.is_empty() {
        output::progress(&format!("{}\n", ended.answer));
    }
    Ok(ended.outcome)
}

fn open(driver: &mut Driver, plan: &PlanName) -> Option<Arc<PlanView>> {
    driver.send(Command::OpenPlan(plan.reference()));
    match driver.query(Query::Plan(plan.reference()))? {
        Answer::Plan(view) => Some(view),
        _ => None,
    }
}

/// Opens a plan, changes it, and says how it stands.
fn amend(
    options: Options,
    plan: &PlanName,
    command: &dyn Fn(&PlanView) -> anyhow::Result<Command>,
    json: bool,
) -> anyhow::Result<Outcome> {
    let mut driver = Driver::quiet(options)?;
    if let Some(view) = open(&mut driver, plan) {
        driver.send(command(&view)?);
    }
    print_saved(driver, json, |plan| format!("{}: {}, revision {}\n", plan.name, plan.status, plan.revision))
}

fn print_saved(driver: Driver, json: bool, line: impl FnOnce(&PlanDocument) -> String) -> anyhow::Result<Outcome> {
    let ended = driver.finish();
    if let Some(view) = ended.plan.filter(|_| ended.outcome == Outcome::Done) {
        output::progress(&render::findings(&view));
        if json { output::json(&view.plan) } else { output::text(&line(&view.plan)) }?;
    }
    Ok(ended.outcome)
}

fn task_id(plan: &PlanDocument, order: u32) -> anyhow::Result<TaskId> {
    let missing = || WrongUsage(format!("the plan has no task {order}; its last is {}", plan.tasks.len()));
    Ok(plan.task_at(order).ok_or_else(missing)?.id)
}

fn import(options: Options, file: &Path, json: bool) -> anyhow::Result<Outcome> {
    let piped = file == Path::new("-");
    let text =
        if piped { read_plan(Patient(io::stdin())) } else { File::open(file).map_err(Into::into).and_then(read_plan) };
    let text = text.with_context(|| format!("cannot import {}", file.display()))?;
    let mut driver = Driver::quiet(options)?;
    driver.send(Command::ImportPlan { text, file_name: (!piped).then(|| file.display().to_string()) });
    print_saved(driver, json, |plan| {
        output::progress(&format!("Imported as {}. Tasks: {}.\n", plan.name, plan.tasks.len()));
        format!("Plan saved with ID: {}\n", plan.id)
    })
}

fn read_plan(source: impl Read) -> anyhow::Result<String> {
    let mut bytes = Vec::new();
    source.take(plan::MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(plan::decode(&bytes)?)
}

/// The mirror is what is edited, so that the text is safe whatever happens next.
fn edit(view: &PlanView) -> anyhow::Result<String> {
    let mirror = view.mirror.as_ref().context("the plan has no mirror file; export it, edit that, and import it")?;
    if !mirror.exists() {
        std::fs::write(mirror, &view.plan.markdown).with_context(|| format!("cannot write {}", mirror.display()))?;
    }
    let editor = launcher::editor();
    if !launcher::foreground(&editor, mirror, &view.plan.workspace)
        .with_context(|| format!("cannot start {editor}"))?
        .success()
    {
        bail!("{editor} failed; set $EDITOR, or edit {} yourself", mirror.display());
    }
    read_plan(File::open(mirror)?)
}
