//! The broker: a thread of the keeper, outside the filter, that judges the calls that depend on more than numbers.
//!
//! A command can change its memory after the broker has read it. So whatever is judged by a path or an address is
//! carried out by the broker, on its own copy.

use std::{
    io,
    os::fd::OwnedFd,
    sync::{Arc, mpsc},
    thread,
};

use parking_lot::Mutex;
use rustix::{io::Errno, process::getpid};

use super::{
    caller::{Answer, Caller},
    metadata, network, seccomp,
};
use crate::safety::{
    launcher::tree::Lineage,
    sandbox::{Filter, Profile, Refusal},
};

const MAX_REFUSALS: usize = 16;

pub struct Broker {
    command: Arc<Mutex<Arc<Command>>>,
    is_serving: bool,
}

/// The command that is running.
#[derive(Default)]
pub struct Command {
    pub profile: Profile,
    /// The addresses that it listens on.
    pub servers: Mutex<Vec<network::Address>>,
    refusals: Mutex<Vec<Refusal>>,
}

impl Command {
    /// Notes a refusal, for the report, and gives the error for the caller.
    pub fn refuse(&self, refusal: Refusal, errno: Errno) -> Errno {
        let mut refusals = self.refusals.lock();
        if refusals.len() < MAX_REFUSALS && !refusals.contains(&refusal) {
            refusals.push(refusal);
        }
        errno
    }
}

impl Broker {
    /// Puts the calling thread under the filter, for good.
    pub fn start(filter: Filter) -> io::Result<Self> {
        let command = Arc::<Mutex<Arc<Command>>>::default();
        let (sender, receiver) = mpsc::channel();
        let current = command.clone();
        // The thread comes first, so that it does not inherit the filter.
        thread::Builder::new()
            .spawn(move || receiver.recv().map(|listener| Self::serve(&current, &Arc::new(listener))))?;
        // A process can have only one broker, so inside another such sandbox there is none.
        let listener = can_read_children().then(|| seccomp::install_brokered(filter).ok()).flatten();
        let is_serving = listener.is_some();
        match listener {
            Some(listener) => sender.send(listener).map_err(io::Error::other)?,
            None => seccomp::install_alone(filter)
                .map_err(|errno| io::Error::other(format!("the kernel refused the seccomp filter: {errno}")))?,
        }
        Ok(Self { command, is_serving })
    }

    pub fn begin(&self, profile: &Profile) {
        *self.command.lock() = Arc::new(Command { profile: profile.clone(), ..Command::default() });
    }

    pub fn end(&self) -> Option<Vec<Refusal>> {
        self.is_serving.then(|| std::mem::take(&mut *self.command.lock().refusals.lock()))
    }

    fn serve(current: &Mutex<Arc<Command>>, listener: &Arc<OwnedFd>) {
        loop {
            let caller = match Caller::next(listener) {
                Ok(caller) => caller,
                // The caller was interrupted or killed before it was heard.
                Err(Errno::INTR | Errno::NOENT) => continue,
                Err(_) => return,
            };
            let command = current.lock().clone();
            if caller.call == libc::SYS_connect {
                // It may block until another of the command's calls has been answered. If there is no thread to be
                // had, dropping the caller fails its call.
                let _ =
                    thread::Builder::new().spawn(move || caller.answer(|caller| network::connect(caller, &command)));
            } else {
                caller.answer(|caller| judge(caller, &command));
            }
        }
    }
}

fn judge(caller: &Caller, command: &Command) -> Result<Answer, Errno> {
    let [first, second, third, ..] = caller.arguments.map(|argument| argument as i32);
    let own = |allowed: bool| if allowed { Ok(Answer::Proceed) } else { Err(Errno::PERM) };
    match caller.call {
        _ if caller.thread == getpid().as_raw_pid() => Ok(Answer::Proceed),
        libc::SYS_socket => network::socket(caller, command),
        libc::SYS_listen => network::listen(caller, command),
        libc::SYS_fcntl => own(is_inside(third)),
        call if seccomp::ON_PROCESS.contains(&call) || seccomp::SIGNALS.contains(&call) => own(is_inside(first)),
        call => match seccomp::ON_KIND.iter().find(|(number, _)| *number == call) {
            Some((_, process)) => own(first as u32 == *process && is_inside(second)),
            None => metadata::change(caller, command),
        },
    }
}

/// Whether a target, as `kill` takes it, is only the command's own processes. One that is gone is left to the kernel.
fn is_inside(target: i32) -> bool {
    let keeper = getpid().as_raw_pid();
    let descends = |process: Lineage| {
        std::iter::successors(Some(process), |process| Lineage::of(process.parent)).any(|above| above.parent == keeper)
    };
    match target {
        0 => true,
        -1 | i32::MIN => false,
        1.. => Lineage::of(target).map_or_else(|| !exists(target), descends),
        _ => Lineage::all().find(|process| process.group == -target).map_or_else(|| !exists(target), descends),
    }
}

/// `/proc` may be mounted so that it hides other users' processes.
fn exists(target: i32) -> bool {
    // SAFETY: signal 0 is not sent; the call only looks the target up.
    super::checked(unsafe { libc::kill(target, 0) }) != Err(Errno::SRCH)
}

/// Yama's stricter settings keep even a parent from reading a process's memory.
fn can_read_children() -> bool {
    match std::fs::read_to_string("/proc/sys/kernel/yama/ptrace_scope").as_deref().map(str::trim) {
        Ok("2") => rustix::thread::capabilities(None)
            .is_ok_and(|held| held.effective.contains(rustix::thread::CapabilitySet::SYS_PTRACE)),
        Ok("3") => false,
        _ => true,
    }
}
