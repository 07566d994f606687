//! What the composer keeps between runs, for each workspace: earlier messages and the unsent draft.
//!
//! These are conveniences, so a failure to read or write them is no reason to interrupt the user.

use std::{
    fs::{self, OpenOptions},
    io::{self, Write},
    os::unix::fs::OpenOptionsExt,
    path::PathBuf,
};

use crate::config::Home;

const HISTORY: &str = "history.jsonl";
/// Left at exit, for the next start.
const DRAFT: &str = "draft.txt";
/// Saved while typing. Its writer may have been killed or may still be running, so it is only offered as history.
const AUTOSAVE: &str = "draft-autosave.txt";
const MOST_MESSAGES: usize = 1_000;
const LONGEST_MESSAGE: usize = 64 * 1024;

pub struct Memory {
    folder: PathBuf,
    /// Oldest first. Read when it is first needed.
    history: Option<Vec<String>>,
    autosaved: String,
    /// The latest message in the history is one that was never sent.
    pub has_unsent: bool,
}

impl Memory {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, history: None, autosaved: String::new(), has_unsent: false }
    }

    pub fn history(&mut self) -> &[String] {
        if self.history.is_none() {
            self.history = Some(self.read_history());
        }
        self.history.as_deref().unwrap_or_default()
    }

    fn read_history(&self) -> Vec<String> {
        // A write that was cut off in the middle of a character costs its own line and no other.
        let bytes = fs::read(self.folder.join(HISTORY)).unwrap_or_default();
        let file = String::from_utf8_lossy(&bytes);
        let mut lines: Vec<&str> = file.lines().collect();
        if lines.len() > 2 * MOST_MESSAGES {
            lines.drain(..lines.len() - MOST_MESSAGES);
            let _ = self.write(HISTORY, &(lines.join("\n") + "\n"), false);
        }
        let mut history: Vec<String> = lines.iter().filter_map(|line| serde_json::from_str(line).ok()).collect();
        history.dedup();
        history
    }

    pub fn remember(&mut self, message: &str) {
        self.has_unsent = false;
        if message.trim().is_empty() || message.len() > LONGEST_MESSAGE {
            return;
        }
        if let Some(history) = self.history.as_mut().filter(|history| history.last().is_none_or(|last| last != message))
        {
            history.push(message.to_owned());
        }
        let _ = self.write(HISTORY, &format!("{}\n", serde_json::Value::from(message)), true);
    }

    pub fn take_draft(&mut self) -> String {
        let abandoned = self.take(AUTOSAVE);
        self.remember(&abandoned);
        self.has_unsent = !abandoned.trim().is_empty();
        self.take(DRAFT)
    }

    pub fn autosave(&mut self, draft: String) {
        if draft != self.autosaved {
            let _ = self.write(AUTOSAVE, &draft, false);
            self.autosaved = draft;
        }
    }

    pub fn leave_draft(&mut self, draft: &str) {
        if !draft.trim().is_empty() {
            // Another instance may have left one since this one started.
            let other = self.take(DRAFT);
            self.remember(&other);
            if self.write(DRAFT, draft, false).is_err() {
                return;
            }
        }
        self.autosave(String::new());
    }

    fn take(&self, name: &str) -> String {
        let path = self.folder.join(name);
        fs::read_to_string(&path).inspect(|_| _ = fs::remove_file(&path)).unwrap_or_default()
    }

    /// Writes a file in the workspace's data folder, for its owner alone.
    pub fn write(&self, name: &str, text: &str, append: bool) -> io::Result<PathBuf> {
        Home::create_private(&self.folder)?;
        let path = self.folder.join(name);
        let mut file =
            OpenOptions::new().create(true).write(true).append(append).truncate(!append).mode(0o600).open(&path)?;
        file.write_all(text.as_bytes()).map(|()| path)
    }
}
