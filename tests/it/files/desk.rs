//! A workspace and a home in a temporary folder, used through the library.

use std::{
    collections::BTreeMap,
    fs,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    process::Command,
    sync::Arc,
};

use async_trait::async_trait;
use bstr::BString;
use planwright::{
    config::{Home, Settings},
    protocol::{AppMode, CallId, Permissions, Question, Reply, SessionId},
    safety::{Confinement, ToolExecutionContext, launcher::Launcher},
    tools::{Call, Host, Intent, Output, Prepared, Seen, Tool, ToolError, files, hooks::Hooks, registry::Gate},
    workspace::{ChangeSet, Direction, Merge, Snapshots},
};
use serde_json::Value;
use tokio_util::sync::CancellationToken;

pub struct Desk {
    _folder: tempfile::TempDir,
    /// Holds the workspace, and whatever is to be outside it.
    pub top: PathBuf,
    pub root: PathBuf,
    pub home: Home,
    pub snapshots: Snapshots,
    pub context: ToolExecutionContext,
    seen: Arc<Seen>,
}

impl Desk {
    /// A workspace that a shell script has set up.
    pub fn with(script: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let top = folder.path().canonicalize().unwrap();
        let (root, home) = (top.join("project"), Home::at(&top.join("home")));
        fs::create_dir(&root).unwrap();
        sh(&root, script);
        let context = ToolExecutionContext {
            session_id: SessionId::random(),
            working_directory: root.clone(),
            original: None,
            env_vars: BTreeMap::new(),
            auto_approve: Permissions::Build,
            timeout_secs: 60,
            app_mode: AppMode::Chat,
            active_plan_id: None,
            network: false,
        };
        Self {
            _folder: folder,
            snapshots: Snapshots::new(&home, &root),
            top,
            root,
            home,
            context,
            seen: Arc::default(),
        }
    }

    pub fn sh(&self, script: &str) -> String {
        sh(&self.root, script)
    }

    pub fn read(&self, path: &str) -> BString {
        fs::read(self.root.join(path)).unwrap().into()
    }

    pub fn has(&self, path: &str) -> bool {
        self.root.join(path).symlink_metadata().is_ok()
    }

    pub fn picture(&self) -> Picture {
        picture(&self.root)
    }

    /// Runs a script as a task's command. The changes pass through JSON, as they do in the database.
    pub fn step(&self, script: &str) -> ChangeSet {
        self.step_on(None, || drop(self.sh(script)))
    }

    pub fn step_on(&self, only: Option<&str>, work: impl FnOnce()) -> ChangeSet {
        let pending = self.snapshots.begin(only.map(|path| self.root.join(path)).as_deref()).unwrap();
        work();
        serde_json::from_str(&serde_json::to_string(&self.snapshots.changes(&pending).unwrap()).unwrap()).unwrap()
    }

    /// Merges, and writes the result unless there are conflicts.
    pub fn merge(&self, steps: &[ChangeSet], direction: Direction) -> Merge {
        let merge = self.snapshots.merge(steps, direction).unwrap();
        if merge.conflicts.is_empty() {
            self.snapshots.write(&merge.changes).unwrap();
        }
        merge
    }

    pub fn undo(&self, step: &ChangeSet) -> Merge {
        self.merge(std::slice::from_ref(step), Direction::Undo)
    }

    pub fn tools(&self) -> Vec<Arc<dyn Tool>> {
        let hooks = Hooks::new(Vec::new(), Arc::new(Launcher::new(self.home.clone(), Vec::new())));
        let gate = Gate::new(&Settings::default(), &self.home, &self.root, Arc::new(hooks), Vec::new());
        files::tools(&self.home, Arc::new(gate))
    }

    pub fn prepare(&self, tool: &str, arguments: Value) -> Result<Prepared, ToolError> {
        self.tools().iter().find(|it| it.spec().name == tool).unwrap().prepare(&arguments, &self.context)
    }

    pub fn run(&self, prepared: Prepared) -> Result<Output, ToolError> {
        let host =
            Turn { context: self.context.clone(), seen: self.seen.clone(), cancellation: CancellationToken::new() };
        let call = Call {
            id: CallId("1".into()),
            context: self.context.clone(),
            confinement: Confinement::None,
            host: Arc::new(host),
        };
        tokio::runtime::Builder::new_current_thread().build().unwrap().block_on((prepared.run)(call))
    }

    pub fn call(&self, tool: &str, arguments: Value) -> Output {
        self.run(self.prepare(tool, arguments).unwrap()).unwrap()
    }

    /// The error that a call gives the model.
    pub fn failure(&self, tool: &str, arguments: Value) -> String {
        self.prepare(tool, arguments).and_then(|prepared| self.run(prepared)).unwrap_err().to_string()
    }
}

pub fn sh(folder: &Path, script: &str) -> String {
    let mut command = Command::new("bash");
    command.args(["-ec", &format!("umask 022\n{script}")]).current_dir(folder);
    command.envs([("GIT_CONFIG_GLOBAL", "/dev/null"), ("GIT_CONFIG_SYSTEM", "/dev/null")]);
    for role in ["AUTHOR", "COMMITTER"] {
        command.env(format!("GIT_{role}_NAME"), "test").env(format!("GIT_{role}_EMAIL"), "test@example.com");
    }
    let output = command.output().unwrap();
    assert!(output.status.success(), "{script}\n{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into()
}

/// Every path below a folder, with its mode and its bytes or target.
pub type Picture = BTreeMap<PathBuf, (String, BString)>;

pub fn picture(root: &Path) -> Picture {
    let mut picture = Picture::new();
    let mut folders = vec![root.to_owned()];
    while let Some(folder) = folders.pop() {
        for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            let metadata = path.symlink_metadata().unwrap();
            let bytes = match fs::read_link(&path) {
                Ok(target) => target.into_os_string().into_encoded_bytes(),
                Err(_) if metadata.is_file() => fs::read(&path).unwrap(),
                Err(_) => Vec::new(),
            };
            picture.insert(path.strip_prefix(root).unwrap().into(), (format!("{:o}", metadata.mode()), bytes.into()));
            folders.extend(metadata.is_dir().then_some(path));
        }
    }
    picture
}

/// A change set in short: `+made -gone ~changed`, with `!` after what is ignored.
pub fn brief(changes: &ChangeSet) -> String {
    let each = changes.files.iter().map(|change| {
        let sign = if change.before.is_none() {
            '+'
        } else if change.after.is_none() {
            '-'
        } else {
            '~'
        };
        format!("{sign}{}{}", change.path.display(), if change.ignored { "!" } else { "" })
    });
    each.collect::<Vec<_>>().join(" ")
}

struct Turn {
    context: ToolExecutionContext,
    seen: Arc<Seen>,
    cancellation: CancellationToken,
}

#[async_trait]
impl Host for Turn {
    fn context(&self) -> ToolExecutionContext {
        self.context.clone()
    }

    fn cancellation(&self) -> &CancellationToken {
        &self.cancellation
    }

    fn seen(&self) -> &Seen {
        &self.seen
    }

    async fn ask(&self, _: Option<&CallId>, _: Question) -> Option<Vec<Reply>> {
        None
    }

    fn attended(&self) -> bool {
        false
    }

    fn show_output(&self, _: &CallId, _: &str) {}

    fn warn(&self, _: String) {}

    async fn before_change(&self, _: Intent) -> Result<(), ToolError> {
        Ok(())
    }

    async fn after_change(&self) -> Result<(), ToolError> {
        Ok(())
    }
}
