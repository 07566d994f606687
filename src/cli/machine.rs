//! The commands about this machine and this project's set-up: `doctor` and `trust`.

use super::{WrongUsage, ask, output, render};
use crate::{
    config,
    engine::Options,
    llm,
    protocol::{Outcome, Question},
    safety::{launcher::Launcher, sandbox},
};

pub fn doctor(options: &Options, json: bool) -> anyhow::Result<Outcome> {
    let Options { home, workspace, overrides, .. } = options;
    let config = config::load(home, workspace, overrides)?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let probes = runtime.block_on(async {
        sandbox::doctor(&Launcher::new(home.clone(), llm::key_variables(&config.settings)), home, workspace).await
    });
    if json {
        output::json(&probes)?;
        return Ok(Outcome::Done);
    }
    let trust =
        if config.untrusted.is_some() { " (its own settings are not trusted; see `planwright trust`)" } else { "" };
    let rows =
        probes.into_iter().map(|probe| [if probe.in_force { "yes" } else { "NO" }.into(), probe.name, probe.detail]);
    output::text(&format!(
        "planwright {}\nSettings   {}\nData       {}\nWorkspace  {}{trust}\n\n{}",
        env!("CARGO_PKG_VERSION"),
        home.config.join("config.toml").display(),
        home.data.display(),
        workspace.display(),
        render::table(["IN FORCE", "PROTECTION", "DETAIL"], rows, "")
    ))?;
    Ok(Outcome::Done)
}

pub fn trust(options: &Options, accept: bool) -> anyhow::Result<Outcome> {
    let Options { home, workspace, overrides, .. } = options;
    let Some(untrusted) = config::load(home, workspace, overrides)?.untrusted else {
        output::text("This project has no settings that wait for trust.\n")?;
        return Ok(Outcome::Done);
    };
    if accept || !ask::possible() {
        output::text(&format!("{}\n", untrusted.text))?;
    }
    if !accept {
        if !ask::possible() {
            return Err(
                WrongUsage("there is no terminal to ask at; to trust these settings, add --accept".into()).into()
            );
        }
        if ask::ask(&Question::trust(&untrusted.text)).is_none_or(|replies| replies[0].picked != [Question::TRUSTED]) {
            return Ok(Outcome::NeedsPerson);
        }
    }
    config::trust(home, workspace, &untrusted)?;
    output::text("They are trusted, until their content changes.\n")?;
    Ok(Outcome::Done)
}
