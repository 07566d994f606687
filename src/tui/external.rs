//! Hands text to the user's own editor or pager.

use std::{env, fs};

use super::{
    look::text::printable,
    model::{Edit, Model},
};
use crate::safety::launcher;

#[derive(Clone, Copy)]
pub enum Program {
    Editor(Edit),
    Pager,
}

/// Returns the text as the program left it, or what went wrong.
pub fn show(program: Program, text: &str, model: &Model) -> Result<String, String> {
    let (variables, fallback, file): (&[&str], _, _) = match program {
        Program::Editor(Edit::Message) => (&["VISUAL", "EDITOR"], "vi", "message"),
        Program::Editor(Edit::Plan) => (&["VISUAL", "EDITOR"], "vi", "plan"),
        Program::Pager => (&["PAGER"], "less", "transcript"),
    };
    let named = variables.iter().find_map(|name| env::var(name).ok().filter(|value| !value.trim().is_empty()));
    let command = named.as_deref().unwrap_or(fallback);
    // A pager may pass escape codes on to the terminal.
    let text = if matches!(program, Program::Pager) { printable(text) } else { text.to_owned() };
    let path = (model.composer.memory.write(&format!("{file}-{}.md", std::process::id()), &text, false))
        .map_err(|error| format!("Cannot write a file for {command}: {error}"))?;
    let advice = format!("Set ${} to the program that you use.", variables[variables.len() - 1]);
    let status = launcher::foreground(command, &path, &model.workspace)
        .map_err(|error| format!("Cannot start {command}: {error}. {advice}"))?;
    let left = fs::read_to_string(&path).map_err(|error| format!("Cannot read {}: {error}", path.display()))?;
    match status.success() {
        false if left != text => {
            Err(format!("{command} ended with {status}, so your text is only in {}", path.display()))
        }
        false => {
            let _ = fs::remove_file(&path);
            Err(format!("{command} ended with {status}. {advice}"))
        }
        true => {
            let _ = fs::remove_file(&path);
            Ok(left)
        }
    }
}
