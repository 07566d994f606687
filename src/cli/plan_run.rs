//! `plan run`: progress on standard error, and the tasks' evidence on standard output.

use std::io;

use super::{
    WrongUsage,
    args::{Global, RunArgs},
    ask,
    driver::{Driver, Ended, Show},
    output, render,
};
use crate::{
    engine::Options,
    protocol::{Command, Outcome, RunOptions},
};

pub fn run(options: Options, arguments: &RunArgs, global: &Global) -> anyhow::Result<Outcome> {
    if global.plan_mode {
        return Err(WrongUsage("Plan mode changes nothing, so no plan runs in it; leave out --plan-mode".into()).into());
    }
    let run = RunOptions {
        permissions: global.permissions,
        fresh_context: arguments.clear,
        step: arguments.step,
        jobs: arguments.jobs.map(usize::from),
        rehearse: arguments.rehearse,
        allow_stale: arguments.allow_stale,
        on_drift: Some(arguments.on_drift),
        model: None,
        instructions: arguments.instructions.clone(),
    };
    let show = if global.json { Show::Json } else { Show::Progress(Box::default()) };
    let attended = arguments.step || (!global.json && ask::possible());
    let mut driver = Driver::start(Options { attended, one_shot: true, ..options }, show)?;
    driver.send(Command::RunPlan { plan: arguments.plan.reference(), revision: arguments.revision, options: run });
    let ended = driver.finish();
    if !global.json {
        summarise(&ended)?;
    }
    Ok(ended.outcome)
}

fn summarise(ended: &Ended) -> io::Result<()> {
    let Some(view) = ended.plan.as_ref().filter(|_| !ended.answer.is_empty()) else { return Ok(()) };
    let next = match ended.outcome {
        _ if view.rehearsed && view.runs.iter().all(|run| run.files.is_empty()) && ended.outcome != Outcome::Done => {
            "Next: `plan run` again or `plan revise`"
        }
        _ if view.rehearsed => "Review it with `plan diff` and `plan report`, then `plan apply` or `plan drop`",
        Outcome::Done => "Next: `plan diff`, `plan report`, `plan commit` or `plan undo`",
        _ => "Next: `plan run` again, `plan revise`, `plan skip` or `plan undo`",
    };
    // A rehearsal leaves the plan's own tasks as they were.
    let tasks: String = view.plan.tasks.iter().filter(|_| !view.rehearsed).map(render::task_line).collect();
    output::progress("\n");
    output::text(&format!("{tasks}{}\n", ended.answer))?;
    output::progress(&format!("{next}, with the name {}.\n", view.plan.name));
    Ok(())
}
