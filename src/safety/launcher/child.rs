//! A running command, as its caller holds it.

use std::{
    fs::File,
    io,
    os::{
        fd::{AsFd, OwnedFd},
        unix::{net::UnixStream, process::ExitStatusExt},
    },
    process::ExitStatus,
    sync::Arc,
    time::SystemTime,
};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use tokio::{
    io::{AsyncWriteExt, Interest, unix::AsyncFd},
    process::{ChildStderr, ChildStdin, ChildStdout},
};

use super::{
    launch::Streams,
    pool::{Keeper, Pool},
    wire::{self, Ended, Job, Order},
};
use crate::safety::sandbox::{Denial, Evidence, Profile, Report};

/// Dropping it ends the command and all that it started.
pub struct Child {
    pub stdin: Option<ChildStdin>,
    pub stdout: Option<ChildStdout>,
    pub stderr: Option<ChildStderr>,
    pool: Arc<Pool>,
    running: Option<(Keeper, AsyncFd<Arc<UnixStream>>)>,
    profile: Option<Profile>,
    started: SystemTime,
    ended: Ended,
}

impl Child {
    pub(super) fn start(pool: &Arc<Pool>, job: Job, streams: Streams, writes: bool) -> io::Result<Self> {
        let (input, stdin): (OwnedFd, _) = if streams.stdin_piped {
            let (reader, writer) = io::pipe()?;
            (reader.into(), Some(ChildStdin::from_std(OwnedFd::from(writer).into())?))
        } else {
            (File::open("/dev/null")?.into(), None)
        };
        let (reader, output) = io::pipe()?;
        let stdout = Some(ChildStdout::from_std(OwnedFd::from(reader).into())?);
        let (reader, errors) = (!streams.merge_stderr).then(io::pipe).transpose()?.unzip();
        let stderr = reader.map(|reader| ChildStderr::from_std(OwnedFd::from(reader).into())).transpose()?;

        let stdio = [input.as_fd(), output.as_fd(), errors.as_ref().unwrap_or(&output).as_fd()];
        let (profile, started) = (job.profile.clone(), SystemTime::now());
        let keeper = pool.assign(job, stdio, writes)?;
        // SAFETY: the `Arc` keeps the one descriptor open for as long as it is registered.
        #[allow(unsafe_code, reason = "tokio has no safe way to watch a socket that stays blocking")]
        let socket = match unsafe { AsyncFd::register_with_interest(keeper.socket.clone(), Interest::READABLE) } {
            Ok(socket) => socket,
            Err(error) => {
                pool.retire(keeper);
                return Err(error.into());
            }
        };
        let lost = Err("the process that watched over it was killed".into());
        let ended = Ended { status: lost, strays: false, report: Report::default() };
        Ok(Self { stdin, stdout, stderr, pool: pool.clone(), running: Some((keeper, socket)), profile, started, ended })
    }

    /// Writes the command's piped input and closes it. Await it beside the output, or both pipes may fill up.
    pub fn feed<'a>(&mut self, input: &'a [u8]) -> impl Future<Output = ()> + use<'a> {
        let stdin = self.stdin.take();
        async move {
            if let Some(mut stdin) = stdin {
                // A program is free to exit without reading all of it.
                let _ = stdin.write_all(input).await;
            }
        }
    }

    /// Waits until the command has exited and all that it started has been ended. It is safe to cancel and to repeat.
    pub async fn wait(&mut self) -> io::Result<ExitStatus> {
        if let Some((_, socket)) = &self.running {
            // The socket blocks, so a wake-up with nothing to read must not lead to a read.
            socket.async_io(Interest::READABLE, |socket| has_input(socket)).await?;
        }
        if let Some((keeper, socket)) = self.running.take() {
            match wire::receive(&socket.into_inner()) {
                Ok((ended, _)) => {
                    self.ended = ended;
                    self.pool.release(keeper);
                }
                Err(_) => self.pool.retire(keeper),
            }
        }
        self.ended.status.clone().map(ExitStatus::from_raw).map_err(io::Error::other)
    }

    /// Ends the command and all that it started, and waits until they are gone.
    pub async fn stop(&mut self) -> io::Result<ExitStatus> {
        if let Some((keeper, _)) = &self.running {
            // If the keeper cannot be told, `wait` says so.
            let _ = wire::send(&keeper.socket, &Order::Stop { grace: true }, &[]);
        }
        self.wait().await
    }

    /// Whether the command exited and left processes running, which were then ended.
    pub fn left_strays(&self) -> bool {
        self.ended.strays
    }

    /// What the sandbox saw. Empty until the command has been waited for.
    pub fn report(&self) -> &Report {
        &self.ended.report
    }

    /// What the sandbox stopped, if anything, judging by the report and by what the shell `command` printed.
    pub fn denial(&self, command: &str, output: &str) -> Option<Denial> {
        self.evidence(command, output)?.denial()
    }

    /// What the model is told of the secret and denied files that the command came across.
    pub fn notes(&self, command: &str, output: &str) -> Vec<String> {
        self.evidence(command, output).map(|evidence| evidence.notes()).unwrap_or_default()
    }

    fn evidence<'a>(&'a self, command: &'a str, output: &'a str) -> Option<Evidence<'a>> {
        let (refusals, succeeded) = (self.ended.report.refusals.as_deref(), self.ended.status == Ok(0));
        Some(Evidence { profile: self.profile.as_ref()?, refusals, command, output, succeeded, started: self.started })
    }
}

fn has_input(socket: &UnixStream) -> io::Result<()> {
    let at_once = Timespec::default();
    match rustix::io::retry_on_intr(|| poll(&mut [PollFd::new(socket, PollFlags::IN)], Some(&at_once)))? {
        0 => Err(io::ErrorKind::WouldBlock.into()),
        _ => Ok(()),
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        if let Some((keeper, _)) = self.running.take() {
            self.pool.retire(keeper);
        }
    }
}
