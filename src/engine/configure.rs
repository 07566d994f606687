//! Changes of the settings while the engine runs: trust, the choice of a provider, and edited files.

use super::{error::Result, session::Session, setup::Setup, turn::Turn};
use crate::{
    config::{self, Settings},
    protocol::{Activity, Question},
};

pub async fn ask_for_trust(turn: Turn) -> Result<()> {
    let (session, project) = (&turn.session, &turn.session.project);
    let Some(untrusted) = &turn.kit.setup.untrusted else { return Ok(()) };
    if turn.choose(Question::trust(&untrusted.text)).await == Some(Question::TRUSTED) {
        config::trust(&project.options.home, project.workspace(), untrusted)?;
        session.replace_setup(Setup::new(project, Setup::read_config(project)?));
    }
    session.setup().servers(project, &session.events);
    Ok(())
}

pub async fn set_up(turn: Turn) -> Result<()> {
    let model = turn.unless_interrupted(turn.kit.setup.models.set_up(&turn)).await??;
    turn.session.update(|state| (state.choices.model, state.known_model) = (None, Some((None, model.info()))));
    Ok(())
}

/// A change of looks or keys keeps the servers, the local model and the answers given for this session.
pub fn reload(session: &Session) -> Result<()> {
    let (config, old) = (Setup::read_config(&session.project)?, session.setup());
    let is_running = session.state().activity == Activity::Run;
    if is_running {
        session.events.info("The running plan keeps the settings that it began with.");
    }
    if (Settings { ui: old.settings.ui.clone(), keys: old.settings.keys.clone(), ..config.settings.clone() })
        != *old.settings
    {
        // Plan mode could not end the processes of a launcher that has been replaced.
        if !is_running {
            old.launcher.end_writers();
        }
        session.replace_setup(Setup::new(&session.project, config));
    }
    Ok(())
}
