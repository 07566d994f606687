//! One turn: the answer or the plan on standard output, and everything else on standard error.

use std::{
    io::{self, IsTerminal, Read},
    time::Duration,
};

use anyhow::Context;
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::{
    WrongUsage,
    args::Cli,
    ask,
    driver::{Driver, Ended, Show},
    output,
    patient::Patient,
    progress::Progress,
    render,
};
use crate::{
    engine,
    protocol::{Command, Outcome, Part, Start},
};

const MOST_PIPED: u64 = 8 << 20;
const PATIENCE: Duration = Duration::from_secs(2);

/// None if standard input is a terminal or has nothing in it.
pub fn piped_input() -> anyhow::Result<Option<String>> {
    let stdin = io::stdin();
    if stdin.is_terminal() {
        return Ok(None);
    }
    // A slow command's output must not be dropped, so this waits; but a pipe left open by mistake should be explained.
    if poll(&mut [PollFd::new(&stdin, PollFlags::IN)], Some(&Timespec::try_from(PATIENCE)?)) == Ok(0) {
        output::progress("Waiting for standard input to end. If there is none to send, add `</dev/null`.\n");
    }
    let mut bytes = Vec::new();
    Patient(stdin).take(MOST_PIPED + 1).read_to_end(&mut bytes).context("cannot read standard input")?;
    if bytes.len() as u64 > MOST_PIPED {
        let limit = MOST_PIPED >> 20;
        return Err(WrongUsage(format!(
            "the piped input is over {limit} MiB; save it to a file, and name that in the prompt"
        ))
        .into());
    }
    Ok(Some(String::from_utf8_lossy(&bytes).into_owned()).filter(|text| !text.trim().is_empty()))
}

pub fn run(cli: &Cli, options: engine::Options, piped: Option<String>) -> anyhow::Result<Outcome> {
    let text = cli.prompt.clone().unwrap_or_default();
    let command = match (&cli.template, piped) {
        (_, None) if text.trim().is_empty() => return Err(WrongUsage("the prompt is empty".into()).into()),
        (Some(template), None) => Command::PlanFromTemplate { template: template.clone(), request: text },
        (Some(_), Some(_)) => {
            return Err(WrongUsage("--template takes no piped input; name a file with @path".into()).into());
        }
        (None, None) => Command::Submit(text),
        (None, Some(piped)) if text.is_empty() => Command::SubmitWith { text, attachments: vec![Part::text(piped)] },
        (None, Some(piped)) => Command::SubmitWith { text, attachments: vec![Part::Note { text: piped, label: None }] },
    };
    // A resumed session may be in Plan mode, whose plan is printed once it is saved.
    let plain = options.mode.is_none()
        && options.start == Start::New
        && !matches!(&command, Command::Submit(text) if text.starts_with('!'));
    let live = plain && io::stdout().is_terminal() && io::stderr().is_terminal();
    let mut driver = start(options, cli.global.json, live)?;
    driver.send(command);
    let ended = driver.finish();
    if !cli.global.json && !live {
        print(&ended)?;
    }
    Ok(ended.outcome)
}

pub fn start(options: engine::Options, json: bool, live: bool) -> io::Result<Driver> {
    let options = engine::Options { attended: !json && ask::possible(), one_shot: true, ..options };
    Driver::start(options, if json { Show::Json } else { Show::Progress(Box::new(Progress::new(live))) })
}

/// The plan if the turn wrote one, or else the answer.
pub fn print(ended: &Ended) -> io::Result<()> {
    match ended.plan.as_ref().filter(|_| ended.plan_changed) {
        Some(view) => {
            output::progress(&render::findings(view));
            output::text(&format!("{}\n\nPlan saved with ID: {}\n", view.plan.markdown.trim(), view.plan.id))
        }
        None if ended.answer.trim().is_empty() => Ok(()),
        None => output::text(&format!("{}\n", ended.answer.trim_end())),
    }
}
