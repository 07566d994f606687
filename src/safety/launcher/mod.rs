//! Starts every child process, so that none outlives its command or planwright.
//!
//! Each command runs under a *keeper*: a second, small instance of this program that adopts the command's orphans and
//! ends them all when the command ends, when it is told to, or when its socket to planwright closes. A keeper runs one
//! command at a time and is then reused, so a command costs one `vfork` of a small process and two messages.

mod child;
mod keeper;
mod launch;
mod pool;
mod start;
pub(super) mod tree;
mod wire;

use std::{
    io,
    path::{Path, PathBuf},
    process::{Command, ExitStatus, Output},
    sync::Arc,
};

pub use child::Child;
use futures::FutureExt;
pub use launch::Launch;
use tokio::io::{AsyncRead, AsyncReadExt};

use self::pool::Pool;
use crate::config::Home;

/// The most that [`Launcher::output`] keeps of each stream.
const MAX_OUTPUT: u64 = 256 << 20;

pub struct Launcher {
    home: Home,
    pool: Arc<Pool>,
}

impl Launcher {
    /// No child inherits `hidden_variables`. Nothing is started until the first command.
    pub fn new(home: Home, hidden_variables: Vec<String>) -> Self {
        Self { home, pool: Arc::new(Pool::new(hidden_variables)) }
    }

    /// Starts a command; it must be called inside a tokio runtime. A missing program or folder is reported here, and
    /// whatever else keeps it from starting by [`Child::wait`].
    pub fn spawn(&self, launch: Launch) -> io::Result<Child> {
        let (streams, writes) = (launch.streams, launch.can_write());
        let job = launch.into_job(&self.home, || self.pool.temp_folder())?;
        Child::start(&self.pool, job, streams, writes)
    }

    /// Runs a small helper, such as git, to its end.
    pub async fn output(&self, launch: Launch, input: &[u8]) -> io::Result<Output> {
        let mut child = self.spawn(if input.is_empty() { launch } else { launch.stdin_piped() })?;
        let (feed, stdout, stderr) = (child.feed(input).map(Ok), child.stdout.take(), child.stderr.take());
        let ((), stdout, stderr, status) = tokio::try_join!(feed, read_all(stdout), read_all(stderr), child.wait())?;
        Ok(Output { status, stdout, stderr })
    }

    /// Ends every command that was launched with a confinement that lets it write.
    pub fn end_writers(&self) {
        self.pool.end_writers();
    }
}

/// Where temp folders are made. An empty or relative `TMPDIR` counts as unset.
pub fn temp_root() -> PathBuf {
    Some(std::env::temp_dir()).filter(|folder| folder.is_absolute()).unwrap_or_else(|| "/tmp".into())
}

async fn read_all(stream: Option<impl AsyncRead + Unpin>) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if let Some(stream) = stream
        && stream.take(MAX_OUTPUT + 1).read_to_end(&mut bytes).await? as u64 > MAX_OUTPUT
    {
        return Err(io::Error::other(format!("it printed more than {} MB", MAX_OUTPUT >> 20)));
    }
    Ok(bytes)
}

/// The user's editor, as shell text for [`foreground`].
pub fn editor() -> String {
    let named = |variable| std::env::var(variable).ok().filter(|editor| !editor.trim().is_empty());
    named("VISUAL").or_else(|| named("EDITOR")).unwrap_or_else(|| "vi".into())
}

/// Runs the user's own editor or pager on their terminal and waits for it. `command_line` is shell text, as in
/// `$EDITOR`; `argument` is not.
pub fn foreground(command_line: &str, argument: &Path, folder: &Path) -> io::Result<ExitStatus> {
    let mut command = Command::new("/bin/sh");
    command.arg("-c").arg(format!("{command_line} \"$1\"")).arg("sh").arg(argument).current_dir(folder);
    for name in pool::ever_hidden() {
        command.env_remove(name);
    }
    command.status()
}
