//! What a terminal sends.

use super::*;
use crate::terminal::pty::Pty;

#[test]
fn a_paste_reaches_the_model_up_to_its_limit() {
    let ((model, project), limit) = (talking(), stated("A paste"));
    let arguments = project.model_arguments();
    let words = ["bash", "-c", CAPS, Project::BINARY, "--context-window", "100000000"].into_iter();
    let mut pty = Pty::run(&project, &words.chain(arguments.iter().map(String::as_str)).collect::<Vec<_>>(), &[]);
    pty.shows("scripted");
    let paste = |bytes: usize| format!("\x1b[200~{}\x1b[201~", "x".repeat(bytes));
    pty.press("Kept ").press(&paste(limit + 1)).shows(&mib(limit));
    pty.say(&paste(limit)).shows("Done.");
    let sent = model.last_request().latest();
    assert!(sent.contains("Kept ") && (limit..limit + 1000).contains(&sent.len()), "{}", sent.len());
}
