//! Downloads one file with progress, and goes on from where an earlier try stopped.

use std::{
    fs,
    path::Path,
    time::{Duration, Instant},
};

use reqwest::{
    StatusCode,
    header::{ETAG, IF_RANGE, RANGE},
};
use tokio::io::{AsyncWriteExt, BufWriter};

use super::{Job, LocalError};
use crate::{config::root_cause, llm::Guide};

/// How long a connection, or the next piece of a file, may take.
pub(super) const PATIENCE: Duration = Duration::from_secs(120);
/// Tries in a row that bring nothing new.
const MOST_FRUITLESS_TRIES: u32 = 3;
const BETWEEN_UPDATES: Duration = Duration::from_millis(100);

/// Shows progress no more often than anybody can read it, and ends the display however the work ends.
pub(super) struct Progress<'a> {
    guide: &'a dyn Guide,
    label: String,
    shown: Option<Instant>,
    done: u64,
}

impl<'a> Progress<'a> {
    pub fn new(guide: &'a dyn Guide, label: String) -> Self {
        Self { guide, label, shown: None, done: 0 }
    }

    /// For work of unknown length.
    pub fn busy(guide: &'a dyn Guide, label: String) -> Self {
        let mut progress = Self::new(guide, label);
        progress.show(0, None);
        progress
    }

    pub fn show(&mut self, done: u64, total: Option<u64>) {
        self.done = done;
        if Some(done) != total && self.shown.is_none_or(|shown| shown.elapsed() >= BETWEEN_UPDATES) {
            self.shown = Some(Instant::now());
            self.guide.progress(&self.label, done, total);
        }
    }
}

impl Drop for Progress<'_> {
    fn drop(&mut self) {
        if self.shown.is_some() {
            self.guide.progress(&self.label, self.done, Some(self.done));
        }
    }
}

pub(super) struct Download<'a> {
    /// What the user is told is being fetched.
    pub name: &'a str,
    pub url: &'a str,
    pub token: Option<&'a str>,
    pub to: &'a Path,
}

enum Setback {
    /// Worth another try.
    Dropped(String),
    Final(LocalError),
}

impl From<LocalError> for Setback {
    fn from(error: LocalError) -> Self {
        Self::Final(error)
    }
}

impl Download<'_> {
    /// False if the server has no such file. The file has its name only once it is whole.
    pub async fn run(&self, job: &Job<'_>) -> Result<bool, LocalError> {
        if self.to.exists() {
            return Ok(true);
        }
        let part = self.to.with_added_extension("part");
        let length = || fs::metadata(&part).map_or(0, |file| file.len());
        let mut progress = Progress::new(job.guide, format!("Downloading {}", self.name));
        let (mut fruitless, mut longest) = (0, length());
        loop {
            match self.attempt(job, &part, length(), &mut progress).await {
                Ok(is_there) => return Ok(is_there),
                Err(Setback::Final(error)) => return Err(error),
                Err(Setback::Dropped(cause)) => {
                    fruitless = if length() > longest { 0 } else { fruitless + 1 };
                    longest = longest.max(length());
                    if fruitless == MOST_FRUITLESS_TRIES {
                        return Err(self.failed(cause));
                    }
                    tokio::time::sleep(Duration::from_millis(500) * fruitless).await;
                }
            }
        }
    }

    fn failed(&self, cause: String) -> LocalError {
        LocalError::Download { name: self.name.to_owned(), cause }
    }

    async fn attempt(
        &self,
        job: &Job<'_>,
        part: &Path,
        have: u64,
        progress: &mut Progress<'_>,
    ) -> Result<bool, Setback> {
        let version_file = self.to.with_added_extension("etag");
        let mut request = job.client.get(self.url);
        if let Some(token) = self.token {
            request = request.bearer_auth(token);
        }
        // If the file has changed since, the server ignores the range and sends all of it.
        if let Some(version) = fs::read_to_string(&version_file).ok().filter(|_| have > 0) {
            request = request.header(RANGE, format!("bytes={have}-")).header(IF_RANGE, version);
        }
        let mut response = patiently(request.send()).await?;
        let mut done = match response.status() {
            StatusCode::OK => 0,
            StatusCode::PARTIAL_CONTENT => have,
            StatusCode::NOT_FOUND => return Ok(false),
            StatusCode::RANGE_NOT_SATISFIABLE => {
                fs::remove_file(part).map_err(LocalError::at(part))?;
                return Err(Setback::Dropped("the server refused to go on with it".to_owned()));
            }
            status if status.is_server_error() => return Err(Setback::Dropped(format!("HTTP {status}"))),
            status => return Err(self.failed(format!("HTTP {status}")).into()),
        };
        let total = response.content_length().map(|rest| rest.saturating_add(done));
        job.ensure_room(&job.folder, response.content_length().unwrap_or(0))?;

        let mut options = tokio::fs::OpenOptions::new();
        let file = options.create(true).write(true).append(done > 0).truncate(done == 0).open(part).await;
        let mut file = BufWriter::with_capacity(1 << 20, file.map_err(LocalError::at(part))?);
        if let Some(version) = response.headers().get(ETAG) {
            fs::write(&version_file, version).map_err(LocalError::at(part))?;
        }
        let ended = loop {
            match patiently(response.chunk()).await {
                Ok(Some(chunk)) => {
                    file.write_all(&chunk).await.map_err(LocalError::at(part))?;
                    done += chunk.len() as u64;
                    progress.show(done, total);
                }
                ended => break ended,
            }
        };
        file.flush().await.map_err(LocalError::at(part))?;
        ended?;
        fs::rename(part, self.to).map_err(LocalError::at(part))?;
        let _ = fs::remove_file(version_file);
        Ok(true)
    }
}

async fn patiently<T>(step: impl Future<Output = reqwest::Result<T>>) -> Result<T, Setback> {
    let result = tokio::time::timeout(PATIENCE, step).await.map_err(|_| Setback::Dropped("it stalled".to_owned()))?;
    result.map_err(|error| Setback::Dropped(root_cause(&error.without_url())))
}
