//! Asks the engine's questions at a plain terminal.

use std::io::{self, IsTerminal};

use rustix::termios::{self, LocalModes, OptionalActions, QueueSelector};
use tokio::sync::oneshot;

use super::{output, render};
use crate::protocol::{Inquiry, Question, QuestionKind, Reply};

/// Whether a person can see questions and answer them.
pub fn possible() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

/// On a thread of its own, since a read of standard input cannot be interrupted.
pub fn in_background(question: Question) -> oneshot::Receiver<Option<Vec<Reply>>> {
    let (sender, answer) = oneshot::channel();
    std::thread::spawn(move || sender.send(ask(&question)));
    answer
}

/// None at the end of the input.
pub fn ask(question: &Question) -> Option<Vec<Reply>> {
    // A script may feed `--step` its answers. Nothing else is approved by input that was not meant for it.
    if !possible() && (question.kind != QuestionKind::Run || !question.subject.is_empty()) {
        return None;
    }
    // What was typed before the question appeared does not answer it.
    let _ = termios::tcflush(io::stdin(), QueueSelector::IFlush);
    output::progress(&format!("\n{}\n", question.title));
    if !question.subject.is_empty() {
        output::progress(&render::indented(&question.subject));
    }
    output::progress(&render::patch(&question.diffs));
    question.inquiries.iter().map(inquire).collect()
}

fn inquire(inquiry: &Inquiry) -> Option<Reply> {
    output::progress(&format!("{}\n", inquiry.prompt));
    for (number, choice) in (1..).zip(&inquiry.choices) {
        output::progress(&format!("  {number}. {}  {}\n", choice.label, choice.detail));
    }
    loop {
        output::progress("> ");
        let line = read_line(inquiry.secret)?;
        if let Some(reply) = understand(inquiry, line.trim()) {
            return Some(reply);
        }
        output::progress("Type a choice's number, y or n.\n");
    }
}

/// Numbers, `y` or `n`; after a choice that declines, the rest of the line is the reason.
fn understand(inquiry: &Inquiry, line: &str) -> Option<Reply> {
    let choices = &inquiry.choices;
    let pick = |word: &str| match word.to_lowercase().as_str() {
        "y" | "yes" if !inquiry.free_text => choices.iter().position(|choice| !choice.declines),
        "n" | "no" if !inquiry.free_text => choices.iter().rposition(|choice| choice.declines),
        number => number.parse::<usize>().ok()?.checked_sub(1).filter(|index| *index < choices.len()),
    };
    let words: Vec<&str> = line.split([' ', ',']).filter(|word| !word.is_empty()).collect();
    let picked: Option<Vec<usize>> = words.iter().map(|word| pick(word)).collect();
    if let Some(picked) = picked.filter(|picked| picked.len() == 1 || (inquiry.multiple && !picked.is_empty())) {
        return Some(Reply { picked, text: None });
    }
    match line.split_once(' ').and_then(|(first, reason)| Some((pick(first)?, reason))) {
        Some((choice, reason)) if choices[choice].declines => {
            Some(Reply { picked: vec![choice], text: Some(reason.into()) })
        }
        _ => (inquiry.free_text && !line.is_empty()).then(|| Reply { picked: Vec::new(), text: Some(line.into()) }),
    }
}

fn read_line(secret: bool) -> Option<String> {
    let stdin = io::stdin();
    let shown = termios::tcgetattr(&stdin).ok().filter(|_| secret);
    if let Some(mut hidden) = shown.clone() {
        // With no signals, Ctrl+C cannot end the program while the terminal is blind.
        hidden.local_modes = (hidden.local_modes - LocalModes::ECHO - LocalModes::ISIG) | LocalModes::ECHONL;
        hidden.special_codes[termios::SpecialCodeIndex::VEOL] = 3;
        termios::tcsetattr(&stdin, OptionalActions::Now, &hidden).ok()?;
        let mut line = [0; 4096];
        let length = rustix::io::read(&stdin, &mut line);
        termios::tcsetattr(&stdin, OptionalActions::Now, &shown?).ok()?;
        return String::from_utf8(line[..length.ok()?].to_vec()).ok().filter(|line| line.ends_with('\n'));
    }
    stdin.lines().next()?.ok()
}
