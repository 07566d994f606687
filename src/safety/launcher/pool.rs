//! The keepers that one launcher has started, idle and busy, and the temp folder that their commands share.

use std::{
    collections::BTreeSet,
    fs::Permissions,
    io,
    net::Shutdown,
    os::{
        fd::{BorrowedFd, OwnedFd},
        unix::{fs::PermissionsExt, net::UnixStream, process::CommandExt},
    },
    path::PathBuf,
    process::{self, Command, Stdio},
    sync::{Arc, Weak},
    time::Duration,
};

use parking_lot::Mutex;

use super::{
    keeper,
    wire::{self, Job, Order},
};
use crate::safety::{sandbox::Filter, secrets};

/// More idle keepers than this would only hold memory.
const MAX_IDLE: usize = 4;
/// A keeper that takes longer to go, for a process stuck in the kernel, is left to finish alone.
const LAST_WAIT: Duration = Duration::from_secs(2);
/// Bash takes options such as `errexit` from these, and a command would no longer do what its text says.
const SHELL_OPTIONS: [&str; 2] = ["SHELLOPTS", "BASHOPTS"];

/// A child has no terminal, so whatever would wait for a person must fail or pass at once.
const UNATTENDED: &[(&str, &str)] = &[
    ("TERM", "dumb"),
    ("PAGER", "cat"),
    ("GIT_PAGER", "cat"),
    ("MANPAGER", "cat"),
    ("EDITOR", "false"),
    ("VISUAL", "false"),
    ("GIT_EDITOR", "true"),
    ("GIT_SEQUENCE_EDITOR", "true"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GIT_ASKPASS", ""),
    ("GCM_INTERACTIVE", "never"),
    ("SSH_ASKPASS_REQUIRE", "never"),
    ("DEBIAN_FRONTEND", "noninteractive"),
];

/// The variables that any launcher hides, for the one child that is started without a launcher at hand.
static EVER_HIDDEN: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

pub fn ever_hidden() -> BTreeSet<String> {
    EVER_HIDDEN.lock().clone()
}

pub struct Keeper {
    pub socket: Arc<UnixStream>,
    /// A keeper takes on its first command's system call filter for good, which spares later ones compiling it.
    filter: Option<Filter>,
    process: process::Child,
}

pub struct Pool {
    hidden_variables: Vec<String>,
    idle: Mutex<Vec<Keeper>>,
    /// Keepers that were told to go, until they can be reaped.
    retired: Mutex<Vec<Keeper>>,
    writers: Mutex<Vec<Weak<UnixStream>>>,
    temp: Mutex<Option<tempfile::TempDir>>,
}

impl Pool {
    pub fn new(hidden_variables: Vec<String>) -> Self {
        EVER_HIDDEN.lock().extend(hidden_variables.iter().cloned());
        Self {
            hidden_variables,
            idle: Mutex::default(),
            retired: Mutex::default(),
            writers: Mutex::default(),
            temp: Mutex::default(),
        }
    }

    /// Hands the job to an idle keeper, or to a new one.
    pub fn assign(&self, job: Job, stdio: [BorrowedFd<'_>; 3], writes: bool) -> io::Result<Keeper> {
        self.retired.lock().retain_mut(|keeper| matches!(keeper.process.try_wait(), Ok(None)));
        let filter = job.profile.as_ref().and_then(|profile| profile.filter);
        let order = Order::Run(Box::new(job));
        let keeper = loop {
            let idle = self.idle.lock().extract_if(.., |keeper| keeper.filter == filter).next();
            let reused = idle.is_some();
            let keeper = idle.map_or_else(|| self.start_keeper(filter), Ok)?;
            match wire::send(&keeper.socket, &order, &stdio) {
                Ok(()) => break keeper,
                Err(error) => {
                    self.retire(keeper);
                    // Somebody may have killed a keeper while it was idle.
                    if !reused {
                        return Err(error);
                    }
                }
            }
        };
        if writes {
            self.writers.lock().push(Arc::downgrade(&keeper.socket));
        }
        Ok(keeper)
    }

    fn start_keeper(&self, filter: Option<Filter>) -> io::Result<Keeper> {
        let (ours, theirs) = UnixStream::pair()?;
        // The link still leads to this very program after an upgrade has replaced its file.
        let program = if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { std::env::current_exe()? };
        let mut command = Command::new(program);
        // A read-only command has no network to use a secret on, runs unasked, and could print one encoded.
        if filter == Some(Filter::ReadOnly) {
            for (name, value) in std::env::vars_os() {
                if let Some(masked) = secrets::stand_in(&name.to_string_lossy(), &value.to_string_lossy()) {
                    command.env(name, masked);
                }
            }
        }
        for name in self.hidden_variables.iter().map(String::as_str).chain(SHELL_OPTIONS) {
            command.env_remove(name);
        }
        command.arg0(keeper::NAME.to_string_lossy().as_ref()).env(keeper::MARK, "1").envs(UNATTENDED.iter().copied());
        let process = command.stdin(OwnedFd::from(theirs)).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        Ok(Keeper { socket: Arc::new(ours), filter, process })
    }

    /// Takes back a keeper whose command has ended.
    pub fn release(&self, keeper: Keeper) {
        self.forget_writer(&keeper);
        let mut idle = self.idle.lock();
        idle.push(keeper);
        if idle.len() > MAX_IDLE {
            self.retire(idle.remove(0));
        }
    }

    /// Ends a keeper, and its command if it has one.
    pub fn retire(&self, keeper: Keeper) {
        self.forget_writer(&keeper);
        // If it cannot be told, it is gone already.
        let _ = wire::send(&keeper.socket, &Order::Retire, &[]);
        self.retired.lock().push(keeper);
    }

    fn forget_writer(&self, keeper: &Keeper) {
        self.writers.lock().retain(|writer| writer.as_ptr() != Arc::as_ptr(&keeper.socket));
    }

    pub fn end_writers(&self) {
        for socket in self.writers.lock().iter().filter_map(Weak::upgrade) {
            let _ = wire::send(&socket, &Order::Stop { grace: false }, &[]);
        }
    }

    /// The private folder that tool calls' commands have as `TMPDIR`. It goes when planwright does.
    pub fn temp_folder(&self) -> io::Result<PathBuf> {
        let mut temp = self.temp.lock();
        // A temp cleaner may have removed it during a long session.
        if let Some(folder) = temp.as_ref().filter(|folder| folder.path().is_dir()) {
            return Ok(folder.path().to_owned());
        }
        let parent = super::temp_root();
        let mut builder = tempfile::Builder::new();
        builder.prefix("planwright-").permissions(Permissions::from_mode(0o700));
        let folder = parent.canonicalize().and_then(|parent| builder.tempdir_in(parent)).map_err(|error| {
            let advice = "set TMPDIR to a folder that you can write";
            io::Error::new(
                error.kind(),
                format!("no temp folder can be made in {}: {error}; {advice}", parent.display()),
            )
        })?;
        Ok(temp.insert(folder).path().to_owned())
    }
}

impl Drop for Pool {
    /// Waits for the keepers, so that nothing is left running when planwright exits in good order.
    fn drop(&mut self) {
        let keepers: Vec<_> = self.idle.get_mut().drain(..).chain(self.retired.get_mut().drain(..)).collect();
        for keeper in &keepers {
            let _ = keeper.socket.shutdown(Shutdown::Write);
            let _ = keeper.socket.set_read_timeout(Some(LAST_WAIT));
        }
        for mut keeper in keepers {
            // Its end of the socket closes as it exits.
            let closed = io::copy(&mut &*keeper.socket, &mut io::sink());
            if !closed.is_err_and(|error| error.kind() == io::ErrorKind::WouldBlock) {
                let _ = keeper.process.wait();
            }
        }
    }
}
