//! The command line: reads the arguments, starts a front end, and turns its outcome into the exit code.

mod args;
mod ask;
mod driver;
mod machine;
mod mcp;
mod one_shot;
mod output;
mod patient;
mod plan;
mod plan_run;
mod progress;
mod render;

use std::{
    io::{self, IsTerminal},
    process::ExitCode,
};

use anyhow::Context;
use clap::{CommandFactory, Parser};

use self::{
    args::{Cli, Subcommands},
    driver::Driver,
};
use crate::{
    acp,
    config::{self, ConfigError, Home},
    engine,
    protocol::{Answer, AppMode, Event, Outcome, Query, Start},
    safety::classifier,
    tui,
};

/// A mistake in how the program was called.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct WrongUsage(String);

pub fn main() -> ExitCode {
    let outcome = run(Cli::parse()).unwrap_or_else(|error| {
        output::progress(&format!("planwright: {error:#}\n"));
        if error.is::<WrongUsage>() || error.is::<ConfigError>() { Outcome::WrongUsage } else { Outcome::Failed }
    });
    ExitCode::from(match outcome {
        Outcome::Done => 0,
        Outcome::Failed => 1,
        Outcome::WrongUsage => 2,
        Outcome::NeedsPerson => 3,
        Outcome::Interrupted => 130,
    })
}

fn run(cli: Cli) -> anyhow::Result<Outcome> {
    let json = cli.global.json;
    let Some(command) = &cli.command else {
        let piped = one_shot::piped_input()?;
        return match (&cli.prompt, piped) {
            (None, None) => open_screen(&cli),
            (_, piped) => one_shot::run(&cli, options(&cli)?, piped),
        };
    };
    if let Some(prompt) = &cli.prompt {
        return Err(WrongUsage(format!(
            "`{prompt}` is not a command; to send it to the model, put the whole prompt in quotes"
        ))
        .into());
    }
    match command {
        Subcommands::Plan(command) => return plan::run(command, &cli.global, options(&cli)?),
        Subcommands::Sessions { search, export } => {
            return sessions(options(&cli)?, search.clone(), export.clone(), json);
        }
        Subcommands::Acp => acp::serve(options(&cli)?)?,
        Subcommands::Mcp(arguments) => {
            let options = options(&cli)?;
            mcp::run(arguments, &options.home, &options.workspace)?;
        }
        Subcommands::Doctor => return machine::doctor(&options(&cli)?, json),
        Subcommands::Trust { accept } => return machine::trust(&options(&cli)?, *accept),
        Subcommands::CheckCommand { command } => {
            let found = classifier::classify(command);
            if json {
                output::json(&serde_json::json!({ "verdict": found.verdict.to_string(), "reason": found.reason }))?;
            } else {
                output::text(&format!("{}\n{}\n", found.verdict, found.reason))?;
            }
        }
        Subcommands::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(*shell, &mut Cli::command(), "planwright", &mut script);
            output::bytes(&script)?;
        }
        Subcommands::Man => output::bytes(&man_page()?)?,
        Subcommands::Schema => {
            let settings = schemars::generate::SchemaSettings::default().for_serialize();
            output::json(&settings.into_generator().into_root_schema_for::<Event>())?;
        }
    }
    Ok(Outcome::Done)
}

/// The engine's options with nobody to ask. Each front end says otherwise where there is.
fn options(cli: &Cli) -> anyhow::Result<engine::Options> {
    Ok(engine::Options {
        home: Home::locate()?,
        // The one place that looks at the current directory.
        workspace: std::env::current_dir().context("cannot find the current folder; it may have been deleted")?,
        overrides: cli.global.overrides(),
        start: cli.global.start(),
        mode: (cli.global.plan_mode || cli.template.is_some()).then_some(AppMode::Plan),
        attended: false,
        yes: cli.global.yes,
        one_shot: false,
        extra_mcp_servers: Vec::new(),
    })
}

fn open_screen(cli: &Cli) -> anyhow::Result<Outcome> {
    if cli.global.json || !io::stdin().is_terminal() || !io::stdout().is_terminal() {
        let why =
            if cli.global.json { "--json needs a prompt or a command" } else { "there is no terminal for the screen" };
        return Err(WrongUsage(format!("{why}; for one answer, run `planwright \"PROMPT\"`")).into());
    }
    let options = engine::Options { attended: true, ..options(cli)? };
    let (home, workspace) = (options.home.clone(), options.workspace.clone());
    let settings = config::load(&home, &workspace, &options.overrides)?.settings;
    Ok(tui::run(engine::start(options), home, workspace, settings)?)
}

fn sessions(
    mut options: engine::Options,
    search: Option<String>,
    export: Option<String>,
    json: bool,
) -> anyhow::Result<Outcome> {
    options.start = export.clone().map_or(Start::New, Start::Resume);
    let mut driver = Driver::quiet(options)?;
    let query = match export {
        Some(_) => driver.session().map(Query::Transcript),
        None => Some(Query::Sessions { search: search.unwrap_or_default() }),
    };
    match query.and_then(|query| driver.query(query)) {
        Some(Answer::Sessions(sessions)) if json => output::json(&sessions)?,
        Some(Answer::Sessions(sessions)) => output::text(&render::sessions(&sessions))?,
        Some(Answer::Text(text)) => output::document(&text)?,
        _ => {}
    }
    Ok(driver.finish().outcome)
}

/// One page, with a section for the `plan` commands.
fn man_page() -> io::Result<Vec<u8>> {
    let mut page = Vec::new();
    let mut command = Cli::command().disable_help_subcommand(true);
    command.build();
    clap_mangen::Man::new(command.clone()).render(&mut page)?;
    if let Some(plan) = command.find_subcommand("plan") {
        clap_mangen::Man::new(plan.clone().subcommand_help_heading("PLAN COMMANDS"))
            .render_subcommands_section(&mut page)?;
    }
    Ok(page)
}
