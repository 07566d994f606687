//! The services that the settings decide. They are built anew when the settings change.

use std::{
    path::Path,
    sync::{Arc, OnceLock},
};

use super::{error::Result, events::Emitter, project::Project};
use crate::{
    config::{self, Config, Library, McpServer, Settings, Untrusted},
    llm::{self, Models},
    safety::{launcher::Launcher, sandbox},
    tools::{
        files,
        hooks::Hooks,
        mcp::Servers,
        reference,
        registry::{Gate, ToolRegistry},
        shell::Shell,
        web,
    },
};

/// What sessions share.
pub struct Setup {
    pub settings: Arc<Settings>,
    pub untrusted: Option<Untrusted>,
    pub library: Library,
    pub launcher: Arc<Launcher>,
    pub models: Models,
    pub hooks: Arc<Hooks>,
    pub sandboxed: bool,
    /// Fixed here, so that midnight does not change the prompt.
    pub today: chrono::NaiveDate,
    /// The folder of the project's Python environment, if it has one that the user has not activated.
    pub python: Option<&'static str>,
    servers: Vec<McpServer>,
    started: OnceLock<Servers>,
}

impl Setup {
    pub fn read_config(project: &Project) -> Result<Config> {
        Ok(config::load(&project.options.home, project.workspace(), &project.options.overrides)?)
    }

    pub fn new(project: &Project, config: Config) -> Arc<Self> {
        let (home, settings) = (&project.options.home, Arc::new(config.settings));
        let launcher = Arc::new(Launcher::new(home.clone(), llm::key_variables(&settings)));
        let mut library = Library::load(home, project.workspace(), &settings.deny.read);
        library.problems.extend(config.warnings);
        Arc::new(Self {
            untrusted: config.untrusted,
            library,
            models: Models::new(home.clone(), settings.clone(), launcher.clone()),
            hooks: Arc::new(Hooks::new(settings.hooks.clone(), launcher.clone())),
            sandboxed: sandbox::available(home, project.workspace()),
            today: chrono::Local::now().date_naive(),
            python: inactive_python(project.workspace()),
            servers: [config.mcp_servers, project.options.extra_mcp_servers.clone()].concat(),
            started: OnceLock::new(),
            launcher,
            settings,
        })
    }

    /// Whether the two differ at most in looks and keys.
    pub fn works_like(&self, other: &Self) -> bool {
        let (ui, keys) = (other.settings.ui.clone(), other.settings.keys.clone());
        Settings { ui, keys, ..Settings::clone(&self.settings) } == *other.settings
            && (&self.library, &self.servers, &self.untrusted) == (&other.library, &other.servers, &other.untrusted)
    }

    /// Starts what only a conversation needs, once, so that `plan list` starts no server and warns of nothing.
    pub fn servers(&self, project: &Project, events: &Emitter) -> &Servers {
        self.started.get_or_init(|| {
            self.library.problems.iter().for_each(|problem| events.warn(problem));
            if self.untrusted.is_some() {
                events.warn(
                    "This project's own settings are not trusted, so they are ignored. `planwright trust` shows them.",
                );
            }
            let events = Emitter::new(project.outbox.clone(), events.session);
            let warn = Arc::new(move |text: String| events.warn(text));
            Servers::start(
                self.servers.clone(),
                &self.settings,
                &project.options.home,
                project.workspace(),
                self.launcher.clone(),
                warn,
            )
        })
    }
}

fn inactive_python(workspace: &Path) -> Option<&'static str> {
    let found = [".venv", "venv"].into_iter().find(|folder| workspace.join(folder).join("pyvenv.cfg").exists());
    found.filter(|_| std::env::var_os("VIRTUAL_ENV").is_none())
}

/// What one session calls tools with. Its gate holds the answers given "for this session".
pub struct Kit {
    pub setup: Arc<Setup>,
    pub gate: Arc<Gate>,
    pub shell: Arc<Shell>,
}

impl Kit {
    pub fn new(project: &Project, setup: Arc<Setup>) -> Arc<Self> {
        let keys = llm::key_variables(&setup.settings);
        let gate = Gate::new(&setup.settings, &project.options.home, project.workspace(), setup.hooks.clone(), keys);
        Self::with_gate(project, setup, Arc::new(gate))
    }

    /// The same, with background jobs of its own: a run ends its tasks' jobs, and not those started in chat.
    pub fn with_own_shell(&self, project: &Project) -> Arc<Self> {
        Self::with_gate(project, self.setup.clone(), self.gate.clone())
    }

    fn with_gate(project: &Project, setup: Arc<Setup>, gate: Arc<Gate>) -> Arc<Self> {
        let shell =
            Shell::new(setup.launcher.clone(), gate.clone(), project.options.home.clone(), project.copies.clone());
        Arc::new(Self { setup, gate, shell })
    }

    /// The tools that need neither the engine nor a server.
    pub fn registry(&self, project: &Project) -> ToolRegistry {
        let mut registry = ToolRegistry::new(self.gate.clone());
        let tools = [
            files::tools(&project.options.home, self.gate.clone()),
            self.shell.tools(),
            web::tools(&self.setup.settings, self.gate.clone()),
            reference::tools(&self.setup.library.skills),
        ];
        tools.into_iter().flatten().for_each(|tool| registry.register(tool));
        registry
    }
}
