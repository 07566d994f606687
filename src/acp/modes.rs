//! An editor has one list of modes, so Plan mode and Chat's three permission levels share it.

use agent_client_protocol::v1::schema as acp;

use crate::protocol::{AppMode, Command, Permissions, SessionState};

/// Id, name, description, and the level; Plan mode has none.
const MODES: [(&str, &str, &str, Option<Permissions>); 4] = [
    ("ask", "Ask", "Asks before each edit and each command that may write", Some(Permissions::Ask)),
    ("plan", "Plan", "Explores and writes a plan. Changes nothing", None),
    ("build", "Build", "Edits and runs commands inside the workspace, in a sandbox", Some(Permissions::Build)),
    ("yolo", "Yolo", "Runs everything, with no sandbox", Some(Permissions::Yolo)),
];

pub fn current(state: &SessionState) -> &'static str {
    let level = (state.mode == AppMode::Chat).then_some(state.permissions);
    MODES.iter().find(|mode| mode.3 == level).unwrap_or(&MODES[0]).0
}

pub fn all(state: &SessionState) -> acp::SessionModeState {
    let modes = MODES.map(|(id, name, description, _)| acp::SessionMode::new(id, name).description(description));
    acp::SessionModeState::new(current(state), modes.into())
}

/// The level is set first, so that no call runs in Chat at the old one.
pub fn switch_to(id: &str) -> Result<Vec<Command>, String> {
    match MODES.iter().find(|mode| mode.0 == id) {
        Some((.., Some(level))) => Ok(vec![Command::SetPermissions(*level), Command::SetMode(AppMode::Chat)]),
        Some((.., None)) => Ok(vec![Command::SetMode(AppMode::Plan)]),
        None => Err(format!("there is no mode `{id}`; the modes are {}", MODES.map(|mode| mode.0).join(", "))),
    }
}
