//! Tools that look things up for the model: planwright's own manual, and the user's skills.

mod manual;
mod skill;

use std::sync::Arc;

pub use manual::PAGES;

use super::Tool;
use crate::config::Skill;

/// `docs`, and `skill` if there are any.
pub fn tools(skills: &[Skill]) -> Vec<Arc<dyn Tool>> {
    let mut tools: Vec<Arc<dyn Tool>> = vec![Arc::new(manual::Docs::new())];
    if !skills.is_empty() {
        tools.push(Arc::new(skill::LoadSkill::new(skills)));
    }
    tools
}
