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
    let pager = || env::var("PAGER").ok().filter(|pager| !pager.trim().is_empty()).unwrap_or_else(|| "less".into());
    let (command, variable, file) = match program {
        Program::Editor(Edit::Message) => (launcher::editor(), "EDITOR", "message"),
        Program::Editor(Edit::Plan) => (launcher::editor(), "EDITOR", "plan"),
        Program::Pager => (pager(), "PAGER", "transcript"),
    };
    // A pager may pass escape codes on to the terminal.
    let text = if matches!(program, Program::Pager) { printable(text) } else { text.to_owned() };
    let path = (model.composer.memory.write(&format!("{file}-{}.md", std::process::id()), &text, false))
        .map_err(|error| format!("Cannot write a file for {command}: {error}"))?;
    let advice = format!("Set ${variable} to the program that you use.");
    let status = launcher::foreground(&command, &path, &model.workspace)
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
