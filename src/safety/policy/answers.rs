//! What the user has allowed beyond one call: in the settings, for this session, or always in this project.

use std::{
    fs::{self, OpenOptions},
    io::{self, Write},
    os::unix::fs::OpenOptionsExt,
    path::PathBuf,
    sync::Arc,
};

use serde::{Deserialize, Serialize};

use super::rules::RuleSet;
use crate::{
    config::{Home, Settings},
    safety::Grants,
};

/// One line of the file of remembered answers.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Allowance {
    Command(String),
    Host(String),
    Read(String),
    Edit(String),
    Tool(String),
    Network,
    Writable(PathBuf),
}

pub struct Answers {
    file: PathBuf,
    is_loaded: bool,
    allow: Arc<RuleSet>,
    grants: Grants,
    /// What went wrong with the file, until the user has been told.
    pub problems: Vec<String>,
}

impl Answers {
    pub fn new(settings: &Settings, file: PathBuf) -> Self {
        let sandbox = &settings.sandbox;
        let grants = Grants { network: sandbox.network, writable: sandbox.writable.clone(), ..Grants::default() };
        let allow = Arc::new(RuleSet::new(settings.allow.clone(), false));
        Self { file, is_loaded: false, allow, grants, problems: Vec::new() }
    }

    pub fn allow(&mut self) -> Arc<RuleSet> {
        self.load();
        self.allow.clone()
    }

    pub fn grants(&mut self) -> Grants {
        self.load();
        self.grants.clone()
    }

    pub fn remember(&mut self, allowances: Vec<Allowance>, always: bool) {
        self.load();
        if always && let Err(error) = self.append(&allowances) {
            let file = self.file.display();
            self.problems.push(format!("Your answer holds for this session only: {file} cannot be written: {error}."));
        }
        self.add(allowances);
    }

    fn load(&mut self) {
        if std::mem::replace(&mut self.is_loaded, true) {
            return;
        }
        let file = self.file.display();
        let bytes = match fs::read(&self.file) {
            Ok(bytes) => bytes,
            Err(error) if error.kind() == io::ErrorKind::NotFound => return,
            Err(error) => return self.problems.push(format!("Remembered answers are not used: {file}: {error}.")),
        };
        let text = String::from_utf8_lossy(&bytes);
        let mut allowances = Vec::new();
        for (at, line) in
            text.trim_start_matches('\u{feff}').lines().enumerate().filter(|(_, it)| !it.trim().is_empty())
        {
            match serde_json::from_str(line) {
                Ok(allowance) => allowances.push(allowance),
                Err(_) => self.problems.push(format!("{file}:{}: not a remembered answer; mend or delete it.", at + 1)),
            }
        }
        self.add(allowances);
    }

    /// One write to the end of the file, so that several instances need no lock and lose nothing of each other's.
    fn append(&self, allowances: &[Allowance]) -> io::Result<()> {
        self.file.parent().map_or(Ok(()), Home::create_private)?;
        let is_open_ended = fs::read(&self.file).is_ok_and(|bytes| bytes.last().is_some_and(|&last| last != b'\n'));
        let mut lines = String::from(if is_open_ended { "\n" } else { "" });
        for allowance in allowances {
            lines += &serde_json::to_string(allowance)?;
            lines.push('\n');
        }
        OpenOptions::new().append(true).create(true).mode(0o600).open(&self.file)?.write_all(lines.as_bytes())
    }

    fn add(&mut self, allowances: Vec<Allowance>) {
        let mut rules = self.allow.rules.clone();
        for allowance in allowances {
            match allowance {
                Allowance::Command(rule) => rules.commands.push(rule),
                Allowance::Host(rule) => rules.hosts.push(rule),
                Allowance::Read(rule) => rules.read.push(rule),
                Allowance::Edit(rule) => rules.edit.push(rule),
                Allowance::Tool(rule) => rules.tools.push(rule),
                Allowance::Network => self.grants.network = true,
                Allowance::Writable(path) => self.grants.writable.push(path),
            }
        }
        self.allow = Arc::new(RuleSet::new(rules, false));
    }
}
