//! A throw-away workspace and home, and the real binary running in them.

use std::{
    ffi::OsString,
    fs,
    io::Write,
    path::{Path, PathBuf},
    process::{Child, Command, Output, Stdio},
};

use serde_json::Value;
use tempfile::TempDir;

use super::Model;

pub struct Project {
    /// The workspace.
    pub root: PathBuf,
    /// `PLANWRIGHT_HOME`.
    pub home: PathBuf,
    /// `HOME`.
    pub user: PathBuf,
    /// The scripted model's address. Until there is one, the provider's name is unknown, so nothing is probed.
    pub url: Option<String>,
    _folder: TempDir,
}

impl Project {
    pub const BINARY: &str = env!("CARGO_BIN_EXE_planwright");

    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let [root, home, user] =
            ["work", "planwright", "user"].map(|name| folder.path().canonicalize().unwrap().join(name));
        fs::create_dir(&root).unwrap();
        fs::create_dir(&user).unwrap();
        fs::write(user.join(".gitconfig"), "[user]\nname = Test\nemail = test@example.invalid\n").unwrap();
        Self { root, home, user, url: None, _folder: folder }
    }

    pub fn with(model: &Model) -> Self {
        let mut project = Self::new();
        project.use_model(model);
        project
    }

    pub fn use_model(&mut self, model: &Model) {
        self.url = Some(model.url.clone());
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) -> &Self {
        put(&self.root.join(path), content.as_ref());
        self
    }

    #[track_caller]
    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.root.join(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
    }

    pub fn has(&self, path: &str) -> bool {
        self.root.join(path).symlink_metadata().is_ok()
    }

    /// Writes the user's `config.toml`.
    pub fn configure(&self, settings: &str) -> &Self {
        put(&self.home.join("config.toml"), settings.as_bytes());
        self
    }

    #[track_caller]
    pub fn git(&self, arguments: &[&str]) -> String {
        let ran = Ran::from(self.program("git").args(arguments).output().unwrap());
        ran.expect(0).stdout
    }

    /// Makes the workspace a repository, with all that is in it committed.
    pub fn commit_all(&self) -> &Self {
        self.git(&["init", "-q", "-b", "main"]);
        self.git(&["add", "-A"]);
        self.git(&["commit", "-q", "--allow-empty", "-m", "Start"]);
        self
    }

    /// The whole environment: no key, proxy or setting of the machine's gets in.
    pub fn environment(&self) -> Vec<(&'static str, OsString)> {
        let path = std::env::var_os("PATH").unwrap_or_default();
        vec![
            ("PATH", path),
            ("HOME", self.user.clone().into()),
            ("PLANWRIGHT_HOME", self.home.clone().into()),
            ("LANG", "C.UTF-8".into()),
        ]
    }

    /// The options that name the model.
    pub fn model_arguments(&self) -> Vec<String> {
        let arguments = match &self.url {
            Some(url) => vec!["--provider", "openai-compatible", "--base-url", url, "--model", "scripted"],
            None => vec!["--provider", "no-model-in-this-test"],
        };
        arguments.into_iter().map(Into::into).collect()
    }

    /// Any program, in the workspace and the bare environment.
    pub fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.root).env_clear().envs(self.environment()).stdin(Stdio::null());
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.program(Self::BINARY);
        command.args(self.model_arguments()).args(arguments);
        command
    }

    pub fn spawn(&self, arguments: &[&str]) -> Child {
        self.command(arguments).spawn().unwrap()
    }

    pub fn run(&self, arguments: &[&str]) -> Ran {
        self.command(arguments).output().unwrap().into()
    }

    pub fn run_with_input(&self, arguments: &[&str], input: impl AsRef<[u8]>) -> Ran {
        let mut child = self.command(arguments).stdin(Stdio::piped()).spawn().unwrap();
        // It may refuse the input before it has read it all.
        let _ = child.stdin.take().unwrap().write_all(input.as_ref());
        child.wait_with_output().unwrap().into()
    }

    /// Imports a plan, and gives its id.
    #[track_caller]
    pub fn import(&self, markdown: &str) -> String {
        self.run_with_input(&["plan", "import", "-", "--json"], markdown).expect(0).json()["id"]
            .as_str()
            .unwrap()
            .to_owned()
    }

    /// The `PlanDocument`.
    #[track_caller]
    pub fn plan(&self, id: &str) -> Value {
        self.run(&["plan", "show", id, "--json"]).expect(0).json()
    }

    /// One field of each task, as text.
    #[track_caller]
    pub fn tasks(&self, id: &str, field: &str) -> Vec<String> {
        let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), Into::into);
        self.plan(id)["tasks"].as_array().unwrap().iter().map(|task| text(&task[field])).collect()
    }
}

fn put(path: &Path, content: &[u8]) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}

#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Self { code: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }
}

impl Ran {
    #[track_caller]
    pub fn expect(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "\n--- stdout\n{}\n--- stderr\n{}", self.stdout, self.stderr);
        self
    }

    /// Asserts that standard error holds the text.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "no {text:?} in:\n{}", self.stderr);
        self
    }

    /// Asserts that standard output holds the text.
    #[track_caller]
    pub fn prints(self, text: &str) -> Self {
        assert!(self.stdout.contains(text), "no {text:?} in:\n{}", self.stdout);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {}", self.stdout))
    }

    /// The `--json` events of this type.
    #[track_caller]
    pub fn events(&self, kind: &str) -> Vec<Value> {
        self.stdout
            .lines()
            .map(|line| serde_json::from_str::<Value>(line).unwrap())
            .filter(|event| event["type"] == kind)
            .collect()
    }
}
