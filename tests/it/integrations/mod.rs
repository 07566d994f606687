//! Settings, instructions, MCP, the web and ACP.

mod acp;
mod editor;
mod library;
mod mcp;
mod project;
mod remote;
mod settings;
pub mod site;
mod web;

use std::{
    fs,
    path::{Path, PathBuf},
};

use planwright::config::Home;
use rustix::process::Pid;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{Model, Project, Ran, Reply, say, wait_until};

const HERE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/it/integrations");

/// A project whose model makes some calls, and then says that it is done.
struct Trial {
    project: Project,
    model: Model,
    variables: Vec<(&'static str, String)>,
}

impl Trial {
    fn of(replies: impl IntoIterator<Item = Reply>) -> Self {
        Self::with(Model::scripted(replies.into_iter().chain([say("Done.")])))
    }

    fn with(model: Model) -> Self {
        Self { project: Project::with(&model), model, variables: Vec::new() }
    }

    /// Writes the user's MCP servers.
    fn serving(self, servers: Value) -> Self {
        fs::create_dir_all(&self.project.home).unwrap();
        fs::write(self.project.home.join("mcp.json"), json!({ "mcpServers": servers }).to_string()).unwrap();
        self
    }

    #[track_caller]
    fn run(&self, arguments: &[&str]) -> Ran {
        Ran::from(self.project.command(arguments).envs(self.variables.clone()).output().unwrap()).expect(0)
    }

    /// Runs one turn, and gives what the model was told of each call.
    #[track_caller]
    fn results(&self, arguments: &[&str]) -> Vec<String> {
        self.run(arguments);
        let results = self.model.last_request().tool_results();
        assert_eq!(results.len() + 1, self.model.requests().len());
        results
    }

    fn mcp_tools(&self) -> Vec<String> {
        self.model.last_request().tools().into_iter().filter(|name| name.starts_with("mcp_")).collect()
    }
}

/// The entry for `server.py`, with this many tools beside its six.
fn test_server(fillers: usize) -> Value {
    json!({"command": "python3", "args": [format!("{HERE}/server.py"), fillers.to_string()]})
}

/// The folder with the official servers and client, if they are installed.
fn npm() -> Option<PathBuf> {
    let folder = Path::new(HERE).join("npm");
    if !folder.join("node_modules").exists() {
        eprintln!("skipped: run `npm install --prefix tests/it/integrations/npm` first");
        return None;
    }
    Some(folder)
}

/// Waits for a child to write its id to the file `pid`.
fn written_pid(project: &Project) -> Pid {
    wait_until("the child has started", || project.has("pid") && project.read("pid").ends_with('\n'));
    Pid::from_raw(project.read("pid").trim().parse().unwrap()).unwrap()
}

/// A user's home, planwright's own folder and a project, for tests that need no process.
struct Folders {
    root: TempDir,
    home: Home,
    workspace: PathBuf,
}

impl Folders {
    fn new() -> Self {
        let root = TempDir::new().unwrap();
        let real = root.path().canonicalize().unwrap();
        fs::create_dir(real.join("project")).unwrap();
        let home = Home { user: Some(real.join("user")), ..Home::at(&real.join("own")) };
        Self { root, home, workspace: real.join("project") }
    }

    /// `path` starts with `user/`, `own/` or `project/`.
    fn write(&self, path: &str, text: impl AsRef<[u8]>) -> &Self {
        fs::write(self.place(path), text).unwrap();
        self
    }

    fn link(&self, path: &str, target: &str) {
        std::os::unix::fs::symlink(self.root.path().join(target), self.place(path)).unwrap();
    }

    fn read(&self, path: &str) -> String {
        fs::read_to_string(self.place(path)).unwrap()
    }

    fn place(&self, path: impl AsRef<Path>) -> PathBuf {
        let path = self.root.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    }
}

/// The text as Notepad saves it.
fn from_windows(text: &str) -> String {
    format!("\u{feff}{}", text.replace('\n', "\r\n"))
}

#[track_caller]
fn assert_says(text: impl AsRef<str>, parts: &[&str]) {
    let text = text.as_ref();
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}
