//! A user's machine in a temp folder: a home with credentials, planwright's data, a repository and files beside it.

use std::{
    collections::BTreeMap,
    fs,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    process::Command,
    sync::Arc,
};

use planwright::{
    config::Home,
    protocol::{AppMode, Permissions, SessionId},
    safety::{
        Confinement, Grants, ToolExecutionContext,
        launcher::{Launch, Launcher},
        sandbox::{Denial, SetAside},
    },
};
use tokio::io::AsyncReadExt;

/// Starts children that try to stay behind, all holding a lock on `file.txt`.
pub const HOLDERS: &str =
    "exec 9<file.txt; flock 9; sleep 600 & setsid sleep 600 & (trap '' TERM; sleep 600 &); echo holding";

pub struct Site {
    pub root: PathBuf,
    pub home: Home,
    pub context: ToolExecutionContext,
    pub launcher: Arc<Launcher>,
    _folder: tempfile::TempDir,
}

#[derive(Debug)]
pub struct Ran {
    pub succeeded: bool,
    pub output: String,
    pub denial: Option<Denial>,
    pub set_aside: Vec<SetAside>,
}

impl Ran {
    #[track_caller]
    pub fn worked(self) -> Self {
        assert!(self.succeeded && self.denial.is_none() && self.set_aside.is_empty(), "{self:#?}");
        self
    }

    #[track_caller]
    pub fn was_denied(self) -> Denial {
        self.denial.unwrap_or_else(|| panic!("no denial was seen in:\n{}", self.output))
    }
}

impl Site {
    pub fn new() -> Self {
        Self::with_data_at("data")
    }

    pub fn with_data_at(data: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        let home = Home { user: Some(root.join("home")), ..Home::at(&root.join(data)) };
        let variables = [("HOME", root.join("home").display().to_string()), ("LC_ALL", "C".into())];
        let context = ToolExecutionContext {
            session_id: SessionId::random(),
            working_directory: root.join("project"),
            original: None,
            env_vars: BTreeMap::from(variables.map(|(name, value)| (name.to_owned(), value))),
            auto_approve: Permissions::Build,
            timeout_secs: 120,
            app_mode: AppMode::Chat,
            active_plan_id: None,
            network: false,
        };
        let launcher = Arc::new(Launcher::new(home.clone(), Vec::new()));
        let site = Self { root, home, context, launcher, _folder: folder };
        site.write("home/.ssh/id_test", "made-up key");
        site.write("home/.gitconfig", "[user]\nname = Test\nemail = test@example.invalid\n");
        site.write(&format!("{data}/config.toml"), "# private settings\n");
        site.write("beside/notes.txt", "notes");
        site.write("project/file.txt", "text");
        site.prepare("git init -q && git add file.txt && git commit -qm First");
        site
    }

    pub fn write(&self, path: &str, text: &str) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.root.join(path)).unwrap()
    }

    /// Runs a script as the user would, outside planwright.
    #[track_caller]
    pub fn prepare(&self, script: &str) {
        let mut bash = Command::new("bash");
        bash.args(["-c", script]).current_dir(&self.context.working_directory).envs(&self.context.env_vars);
        let output = bash.output().unwrap();
        assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
    }

    pub fn bash(&self, script: &str) -> Launch {
        Launch::new("bash", &self.context.working_directory).args(["-c", script]).merge_stderr()
    }

    pub async fn read_only(&self, script: &str) -> Ran {
        self.run(script, Confinement::ReadOnly(Grants::default())).await
    }

    pub async fn build(&self, script: &str) -> Ran {
        self.run(script, Confinement::Workspace(Grants::default())).await
    }

    pub async fn run(&self, script: &str, confinement: Confinement) -> Ran {
        self.launch(script, self.bash(script).confined(confinement, &self.context)).await
    }

    pub async fn launch(&self, script: &str, launch: Launch) -> Ran {
        let mut child = self.launcher.spawn(launch).unwrap();
        let mut bytes = Vec::new();
        child.stdout.take().unwrap().read_to_end(&mut bytes).await.unwrap();
        let succeeded = child.wait().await.unwrap().success();
        let output = String::from_utf8_lossy(&bytes).into_owned();
        Ran { succeeded, denial: child.denial(script, &output), output, set_aside: child.report().set_aside.clone() }
    }
}

/// Everything about a tree but when it was last read. The change time moves with any mode, owner, time or attribute.
pub fn fingerprint(path: &Path) -> BTreeMap<PathBuf, String> {
    let metadata = path.symlink_metadata().unwrap();
    let content = metadata.is_file().then(|| blake3::hash(&fs::read(path).unwrap()));
    let facts = (content, metadata.mode(), metadata.modified().unwrap(), metadata.ctime(), metadata.ctime_nsec());
    let mut all = BTreeMap::from([(path.to_owned(), format!("{facts:?}"))]);
    if metadata.is_dir() {
        all.extend(fs::read_dir(path).unwrap().flat_map(|entry| fingerprint(&entry.unwrap().path())));
    }
    all
}

/// Whether the test can go on; if not, it says why.
pub fn has(programs: &[&str]) -> bool {
    let runs = |program: &&&str| Command::new(program).arg("--version").output().is_ok_and(|it| it.status.success());
    let missing = programs.iter().find(|program| !runs(program));
    missing.inspect(|program| eprintln!("skipped: {program} is not installed")).is_none()
}
