//! The tools that need the engine, and the full set of tools for a turn.

mod agent;
mod ask_user;
mod report_blocked;
mod update_plan;

use std::sync::Arc;

pub use agent::{AGENT, AgentKind};

use super::{
    error::Result,
    turn::{Role, Turn},
};
use crate::tools::{registry::ToolRegistry, spec};

pub async fn registry(turn: &Turn) -> Result<ToolRegistry> {
    let project = &turn.session.project;
    let mut registry = turn.kit.registry(project);
    if turn.role == Role::Lead {
        registry.register(Arc::new(agent::Agent::new(turn)));
        registry.register(Arc::new(ask_user::AskUser::new(project.options.attended)));
        match &turn.assignment {
            Some(assignment) => registry.register(Arc::new(report_blocked::ReportBlocked::new(assignment))),
            None => registry.register(Arc::new(update_plan::UpdatePlan::new(turn))),
        }
    }
    let servers = turn.kit.setup.servers(project, &turn.events);
    let waits_briefly = project.options.attended && !project.options.one_shot;
    turn.unless_interrupted(servers.tools(waits_briefly)).await?.into_iter().for_each(|tool| registry.register(tool));
    Ok(registry)
}
