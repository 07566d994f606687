//! Settings, instructions, MCP, the web and ACP.

mod library;
mod settings;

use std::{
    fs,
    path::{Path, PathBuf},
};

use planwright::config::Home;
use tempfile::TempDir;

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
