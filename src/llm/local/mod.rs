//! The `local` provider: an Ollama that planwright finds or installs, starts, fills with a model and stops.

mod choices;
mod download;
mod error;
mod import;
mod install;
mod pull;
mod server;

use std::{
    fs::{self, File, TryLockError},
    path::{Path, PathBuf},
    sync::Arc,
};

use choices::{CHOICES, Source};
pub use error::LocalError;
pub(super) use server::Server;

use super::{
    Guide, LlmError, Model,
    endpoint::{Endpoint, Sources},
    guide::{self, Answer},
    listing, models,
    presets::LOCAL,
    profile::Profile,
};
use crate::{
    config::{self, Home},
    protocol::{Choice, Inquiry},
    safety::launcher::Launcher,
};

pub(super) struct Local {
    launcher: Arc<Launcher>,
    server: tokio::sync::OnceCell<Arc<Server>>,
}

/// What every step of getting a model needs.
struct Job<'a> {
    sources: &'a Sources,
    launcher: &'a Launcher,
    guide: &'a dyn Guide,
    /// Holds the runtime, the models and unfinished downloads.
    folder: PathBuf,
    /// For downloads. It carries no provider's key.
    client: reqwest::Client,
}

fn folder(home: &Home) -> PathBuf {
    home.data.join("local")
}

fn default_file(home: &Home) -> PathBuf {
    folder(home).join("default-model")
}

impl Local {
    pub fn new(launcher: Arc<Launcher>) -> Self {
        Self { launcher, server: tokio::sync::OnceCell::new() }
    }

    /// The model that was fetched as the default on an earlier run.
    pub fn remembered(home: &Home) -> Option<String> {
        fs::read_to_string(default_file(home)).ok().filter(|name| !name.is_empty())
    }

    /// The named model, or else the remembered one, or else the best that fits and can be fetched.
    pub async fn model(&self, sources: &Sources, name: Option<&str>, guide: &dyn Guide) -> Result<Model, LlmError> {
        let client = config::http_client(&sources.settings)?.connect_timeout(download::PATIENCE).build();
        let (launcher, folder) = (&*self.launcher, folder(&sources.home));
        let job = Job { sources, launcher, guide, folder, client: client.map_err(LlmError::Client)? };
        let name = name.map(str::to_owned).or_else(|| Self::remembered(&sources.home));
        let wanted = name.map(|name| Source::parse(&name, &job).map(|source| (name, source))).transpose()?;

        let start = async || Ok::<_, LocalError>(Arc::new(Server::start(install::ollama(&job).await?, &job).await?));
        let server = self.server.get_or_try_init(start).await?;
        let provider = sources.provider(LOCAL.name)?;
        let endpoint = sources.endpoint_with(&provider, server.address.clone(), None)?;
        let (name, served_as) = match wanted {
            Some((name, source)) => {
                let served_as = match installed(&endpoint, &source).await {
                    Some(served_as) => served_as,
                    None => {
                        if !matches!(source, Source::Path(_)) {
                            job.choose("Download the model?", vec![Choice::new(format!("Download {name}"), "")])
                                .await?;
                        }
                        job.fetch(&source, server, &endpoint).await?
                    }
                };
                (name, served_as)
            }
            None => job.fetch_default(server, &endpoint).await?,
        };

        let listed = CHOICES.iter().find(|choice| choice.name == name).map(|choice| choice.window);
        let mut profile = Profile::new(&provider, &name, models::given_window(sources, &provider).or(listed));
        profile.served_as = served_as;
        listing::probe(&endpoint, &mut profile).await;
        Ok(Model::new(endpoint, profile, Some(server.clone())))
    }
}

/// The server's name for the model, if it has it already.
async fn installed(endpoint: &Endpoint, source: &Source) -> Option<String> {
    let listed = listing::models(endpoint).await.ok()?;
    let names = source.served_names();
    let is_it = |id: &str| names.iter().any(|name| name.eq_ignore_ascii_case(id.strip_suffix(":latest").unwrap_or(id)));
    listed.into_iter().map(|model| model.id).find(|id| is_it(id))
}

impl Job<'_> {
    /// Has the user agree to one of several downloads. `--yes` takes the first.
    async fn choose(&self, title: &str, mut choices: Vec<Choice>) -> Result<usize, LocalError> {
        let first = choices.first().map(|first| format!("{}. {}", first.label, first.detail)).unwrap_or_default();
        if self.guide.agreed_to_downloads() {
            self.guide.notice(first.trim_end().to_owned());
            return Ok(0);
        }
        if !self.guide.attended() {
            return Err(LocalError::NeedsConsent { what: first.trim_end().to_owned() });
        }
        let count = choices.len();
        choices.push(Choice::new("Cancel", "Nothing is downloaded.").declining());
        let prompt = format!("It is kept in {}.", self.folder.display());
        match guide::ask(self.guide, title, Inquiry { prompt, choices, ..Inquiry::default() }).await {
            Some(Answer::Picked(picked)) if picked < count => Ok(picked),
            _ => Err(LocalError::Declined),
        }
    }

    /// Keeps other instances from writing the same files, until the result is dropped.
    fn lock(&self) -> Result<File, LocalError> {
        let path = self.folder.join("lock");
        let file =
            Home::create_private(&self.folder).and_then(|()| File::create(&path)).map_err(LocalError::at(&path))?;
        match file.try_lock() {
            Ok(()) => Ok(file),
            Err(TryLockError::WouldBlock) => Err(LocalError::Busy),
            Err(TryLockError::Error(error)) => Err(LocalError::at(&path)(error)),
        }
    }

    /// Returns the server's name for the model.
    async fn fetch(&self, source: &Source, server: &Server, endpoint: &Endpoint) -> Result<String, LocalError> {
        let _alone = self.lock()?;
        let [imported, pulled] = source.served_names();
        match source {
            Source::Library { insecure, .. } => pull::pull(self, endpoint, &pulled, *insecure).await.map(|()| pulled),
            Source::Path(path) => import::from_path(self, server, path, &imported).await.map(|()| imported),
            Source::Hub(repository) if import::from_hub(self, server, repository, &imported).await? => Ok(imported),
            // A repository of GGUF files, which Ollama fetches by itself.
            Source::Hub(_) => pull::pull(self, endpoint, &pulled, false).await.map(|()| pulled),
        }
    }

    /// Goes down the choices that fit this machine until one can be had. Returns its name, and the server's.
    async fn fetch_default(&self, server: &Server, endpoint: &Endpoint) -> Result<(String, String), LocalError> {
        let mut left = choices::fitting(choices::memory(self).await);
        loop {
            let offers = left.iter().map(|choice| choice.offer()).collect();
            let picked = self.choose("Download a model that runs on this machine?", offers).await?;
            let name = left[picked].name;
            left.drain(..=picked);
            let source = Source::parse(name, self)?;
            let fetched = match installed(endpoint, &source).await {
                Some(served_as) => Ok(served_as),
                None => self.fetch(&source, server, endpoint).await,
            };
            let error = match fetched {
                Ok(served_as) => {
                    let file = default_file(&self.sources.home);
                    fs::write(&file, name).map_err(LocalError::at(&file))?;
                    return Ok((name.to_owned(), served_as));
                }
                Err(error) => error,
            };
            if matches!(error, LocalError::LibraryUnreachable { .. }) {
                left.retain(|choice| !choice.is_in_library());
            }
            if left.is_empty() || matches!(error, LocalError::Busy) {
                return Err(error);
            }
            self.guide.notice(format!("{error}."));
        }
    }

    /// Fails early if the disk that holds `folder` has less room than this.
    fn ensure_room(&self, folder: &Path, needed: u64) -> Result<(), LocalError> {
        let free = rustix::fs::statvfs(folder).map_or(u64::MAX, |disk| disk.f_bavail.saturating_mul(disk.f_frsize));
        let detail = format!("{} are needed and {} are free", choices::size(needed), choices::size(free));
        if free < needed { Err(LocalError::DiskFull { folder: folder.to_owned(), detail }) } else { Ok(()) }
    }
}
