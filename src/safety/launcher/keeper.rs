//! The keeper process: runs the commands that planwright sends it, one at a time, and leaves nothing of them behind.

#![allow(unsafe_code, reason = "it runs before `main`, takes over descriptors and installs signal handlers")]

use std::{
    ffi::{CStr, c_int},
    fs::{self, Permissions},
    io::{self, PipeReader, Read},
    os::{
        fd::{AsFd, IntoRawFd, OwnedFd},
        unix::{fs::PermissionsExt, net::UnixStream},
    },
    path::{Path, PathBuf},
    sync::atomic::{AtomicBool, AtomicI32, Ordering},
    time::{Duration, Instant},
};

use rustix::{
    event::{PollFd, PollFlags, Timespec, poll},
    process::{Signal, getppid, setsid},
};

use super::{
    start::Starter,
    tree::Tree,
    wire::{self, Ended, Job, Order},
};
use crate::safety::sandbox::Warden;

/// Not "planwright", so that killing planwright by name leaves its keepers to clean up.
pub const NAME: &CStr = c"pw-keeper";
/// The variable that makes this program a keeper.
pub const MARK: &str = "PLANWRIGHT_KEEPER";

/// How long processes have between SIGTERM and SIGKILL: enough for git to remove its lock files.
const GRACE: Duration = Duration::from_millis(200);

/// How long a command's processes may go on after it: `> >(tee log)` and git's housekeeping are about to finish.
const LINGER: Duration = Duration::from_millis(100);

/// The loader calls this before `main`, so any program that links the library, a test too, can be its own keeper.
#[used]
#[cfg_attr(target_os = "linux", unsafe(link_section = ".init_array"))]
#[cfg_attr(target_os = "macos", unsafe(link_section = "__DATA,__mod_init_func"))]
static BEFORE_MAIN: extern "C" fn() = keep_if_asked;

extern "C" fn keep_if_asked() {
    if std::env::var_os(MARK).is_some() {
        let failed = Keeper::new().map(Keeper::serve).is_err();
        // SAFETY: ends the process, whose `main` must not run.
        unsafe { libc::_exit(failed.into()) }
    }
}

static WAKER: AtomicI32 = AtomicI32::new(-1);
static TOLD_TO_END: AtomicBool = AtomicBool::new(false);

extern "C" fn on_signal(signal: c_int) {
    if signal != libc::SIGCHLD && signal != libc::SIGPIPE {
        TOLD_TO_END.store(true, Ordering::Relaxed);
    }
    // SAFETY: `write` may be called in a handler, and the pipe is never closed. It does not block.
    unsafe { libc::write(WAKER.load(Ordering::Relaxed), [0u8].as_ptr().cast(), 1) };
}

/// Turns signals into something that `poll` can wait for.
fn watch_signals() -> io::Result<PipeReader> {
    let (reader, writer) = io::pipe()?;
    rustix::io::ioctl_fionbio(&writer, true)?;
    WAKER.store(writer.into_raw_fd(), Ordering::Relaxed);
    for signal in [libc::SIGCHLD, libc::SIGTERM, libc::SIGINT, libc::SIGHUP, libc::SIGPIPE] {
        // SAFETY: the handler only stores a flag and writes to a pipe.
        unsafe { libc::signal(signal, on_signal as *const () as libc::sighandler_t) };
    }
    // SAFETY: the set is initialised before it is used. A blocked signal is inherited, and would never arrive.
    unsafe {
        let mut none = std::mem::zeroed();
        libc::sigemptyset(&raw mut none);
        libc::sigprocmask(libc::SIG_SETMASK, &raw const none, std::ptr::null_mut());
    }
    Ok(reader)
}

/// Descriptors that planwright inherited would be a way around the sandbox.
fn close_inherited() -> io::Result<()> {
    let listing = fs::read_dir(if cfg!(target_os = "linux") { "/proc/self/fd" } else { "/dev/fd" })?;
    let open: Vec<c_int> = listing.flatten().filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
    for descriptor in open.into_iter().filter(|descriptor| *descriptor > 2) {
        // SAFETY: nothing in this process owns a descriptor yet.
        unsafe { libc::close(descriptor) };
    }
    Ok(())
}

/// Removes a folder even if it holds read-only ones, as Go's module cache does.
fn remove_tree(folder: &Path) {
    if fs::remove_dir_all(folder).is_err_and(|error| error.kind() == io::ErrorKind::PermissionDenied) {
        let _ = fs::set_permissions(folder, Permissions::from_mode(0o700));
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        entries
            .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
            .for_each(|entry| remove_tree(&entry.path()));
        let _ = fs::remove_dir_all(folder);
    }
}

#[derive(PartialEq)]
enum Fate {
    Serving,
    Retired,
    /// planwright is gone.
    Orphaned,
}

struct Keeper {
    socket: UnixStream,
    signals: PipeReader,
    starter: Starter,
    warden: Warden,
    temp: Option<PathBuf>,
    fate: Fate,
}

impl Keeper {
    fn new() -> io::Result<Self> {
        // Out of planwright's process group and off its terminal, so that a signal to those leaves the keeper alive.
        setsid()?;
        close_inherited()?;
        std::env::set_current_dir("/")?;
        #[cfg(target_os = "linux")]
        {
            rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?;
            rustix::thread::set_name(NAME)?;
        }
        Ok(Self {
            socket: io::stdin().as_fd().try_clone_to_owned()?.into(),
            signals: watch_signals()?,
            starter: Starter::new(std::env::vars_os().filter(|(name, _)| name != MARK)),
            warden: Warden::default(),
            temp: None,
            fate: Fate::Serving,
        })
    }

    fn serve(mut self) {
        let planwright = getppid();
        while self.fate == Fate::Serving {
            if let Some((Order::Run(job), stdio)) = self.next_order() {
                let result = self.run(&job, stdio);
                let strays = matches!(result, Ok((_, true)));
                let status = result.map(|(status, _)| status).map_err(|error| error.to_string());
                let ended = Ended { status, strays, report: self.warden.finish() };
                if self.fate == Fate::Serving {
                    // If nobody listens any more, the next read tells why.
                    let _ = wire::send(&self.socket, &ended, &[]);
                }
            }
        }
        // planwright may also have gone just after it retired this keeper.
        if let Some(temp) = self.temp.filter(|_| self.fate == Fate::Orphaned || getppid() != planwright) {
            remove_tree(&temp);
        }
    }

    /// Gives the command's status, and whether it left processes running.
    fn run(&mut self, job: &Job, stdio: Vec<OwnedFd>) -> io::Result<(i32, bool)> {
        let stdio = stdio.try_into().map_err(|_| io::Error::other("too many files are open"))?;
        let entry = job.profile.as_ref().map(|profile| self.warden.prepare(profile)).transpose()?;
        if let Some(temp) = &job.temp {
            self.temp = Some(temp.into());
        }
        let mut tree = Tree::new(self.starter.start(job, stdio, entry)?);
        let mut grace = true;
        while tree.status().is_none() && self.fate == Fate::Serving {
            if let Some((Order::Stop { grace: given }, _)) = self.next_order() {
                grace = given;
                break;
            }
            tree.reap();
        }
        let strays = tree.status().is_some() && self.outlasts(&mut tree, LINGER);
        self.end(&mut tree, grace);
        let status =
            tree.status().ok_or_else(|| io::Error::other("it could not be ended, since it runs as another user"));
        Ok((status?, strays))
    }

    fn end(&mut self, tree: &mut Tree, grace: bool) {
        if grace && tree.reap() {
            tree.signal(Signal::TERM);
            self.outlasts(tree, GRACE);
        }
        // Each round's deaths hand the next generation to the keeper.
        while tree.reap() && tree.signal(Signal::KILL) {
            self.await_signal(GRACE);
        }
        tree.finish();
    }

    /// Waits for the tree to go, and says whether any of it is left after `limit`.
    fn outlasts(&mut self, tree: &mut Tree, limit: Duration) -> bool {
        let deadline = Instant::now() + limit;
        while tree.reap() {
            let Some(left) = deadline.checked_duration_since(Instant::now()) else { return true };
            self.await_signal(left);
        }
        false
    }

    /// Waits for an order or a signal.
    fn next_order(&mut self) -> Option<(Order, Vec<OwnedFd>)> {
        let mut watched = [PollFd::new(&self.socket, PollFlags::IN), PollFd::new(&self.signals, PollFlags::IN)];
        // An interruption is a signal, which the next round finds in the pipe.
        let _ = poll(&mut watched, None);
        let [order, signal] = watched.map(|watched| !watched.revents().is_empty());
        if signal {
            let _ = self.signals.read(&mut [0; 256]);
        }
        if TOLD_TO_END.load(Ordering::Relaxed) {
            self.fate = Fate::Retired;
        }
        match order.then(|| wire::receive(&self.socket))? {
            Ok((Order::Retire, _)) => self.fate = Fate::Retired,
            Ok(order) => return Some(order),
            Err(_) => self.fate = Fate::Orphaned,
        }
        None
    }

    fn await_signal(&mut self, limit: Duration) {
        let limit = Timespec::try_from(limit).unwrap_or_default();
        if poll(&mut [PollFd::new(&self.signals, PollFlags::IN)], Some(&limit)) == Ok(1) {
            let _ = self.signals.read(&mut [0; 256]);
        }
    }
}
