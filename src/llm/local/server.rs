//! An Ollama server of planwright's own, on a free loopback port. It ends when it is dropped.

use std::{
    io,
    net::{Ipv4Addr, SocketAddr, TcpListener},
    path::PathBuf,
    time::Duration,
};

use tokio::io::AsyncReadExt;
use url::Url;

use super::{Job, LocalError, error::last_words};
use crate::{
    config::Home,
    safety::launcher::{Child, Launch},
};

/// Looking for graphics cards can be slow.
const START_LIMIT: Duration = Duration::from_secs(90);
const POLL: Duration = Duration::from_millis(10);
const KEPT_LOG: usize = 4096;

pub(in crate::llm) struct Server {
    pub(super) address: Url,
    program: PathBuf,
    folder: PathBuf,
    models: PathBuf,
    socket: SocketAddr,
    child: parking_lot::Mutex<Option<Child>>,
}

pub(super) fn models_folder(job: &Job<'_>) -> PathBuf {
    job.sources.environment.get("OLLAMA_MODELS").map_or_else(|| job.folder.join("models"), PathBuf::from)
}

impl Server {
    pub(super) async fn start(program: PathBuf, job: &Job<'_>) -> Result<Self, LocalError> {
        let failed = |cause: String| LocalError::Start { program: program.clone(), cause };
        let (folder, models) = (job.folder.clone(), models_folder(job));
        for own in [&folder, &models] {
            Home::create_private(own).map_err(LocalError::at(own))?;
        }
        let free = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).and_then(|listener| listener.local_addr());
        let socket = free.map_err(|error| failed(error.to_string()))?;
        let address = Url::parse(&format!("http://{socket}")).map_err(|error| failed(error.to_string()))?;
        let server = Self { address, program: program.clone(), folder, models, socket, child: None.into() };

        let mut child = job
            .launcher
            .spawn(server.command().arg("serve").merge_stderr())
            .map_err(|error| failed(error.to_string()))?;
        let log = tokio::spawn(tail(child.stdout.take()));
        let answers = async {
            while job.client.get(format!("http://{socket}/api/version")).send().await.is_err() {
                tokio::time::sleep(POLL).await;
            }
        };
        tokio::select! {
            () = answers => {}
            () = tokio::time::sleep(START_LIMIT) => return Err(failed("it did not answer in time".to_owned())),
            ended = child.wait() => {
                let log = ended.and(log.await.map_err(io::Error::other));
                return Err(failed(log.map_or_else(|error| error.to_string(), |log| last_words(&log))));
            }
        }
        *server.child.lock() = Some(child);
        Ok(server)
    }

    /// `ollama`, set up to be this server or to talk to it, and to leave the user's own Ollama alone.
    pub(super) fn command(&self) -> Launch {
        Launch::new(&self.program, &self.folder)
            .env("HOME", &self.folder)
            .env("OLLAMA_HOST", self.socket.to_string())
            .env("OLLAMA_MODELS", &self.models)
            .env("OLLAMA_NO_CLOUD", "1")
            // Pruning at the start would delete unfinished downloads, another instance's included.
            .env("OLLAMA_NOPRUNE", "1")
            // People read a plan for longer than the usual five minutes.
            .env("OLLAMA_KEEP_ALIVE", "30m")
    }
}

/// Reads the log to its end, or the server would block on it, and keeps the last of it.
async fn tail(output: Option<tokio::process::ChildStdout>) -> Vec<u8> {
    let mut kept = Vec::new();
    let Some(mut output) = output else { return kept };
    while output.read_buf(&mut kept).await.is_ok_and(|length| length > 0) {
        kept.drain(..kept.len().saturating_sub(KEPT_LOG));
    }
    kept
}
