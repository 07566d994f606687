//! The Linux sandbox: Landlock for files, seccomp for what Landlock does not cover, and mounts where they are allowed.

#![allow(unsafe_code, reason = "these kernel interfaces have no safe wrapper that can be used after `vfork`")]

mod broker;
mod caller;
mod metadata;
mod mounts;
mod network;
mod rules;
mod seccomp;

use std::{
    ffi::{c_int, c_long, c_void},
    io,
    os::fd::{AsRawFd, OwnedFd},
    path::PathBuf,
    sync::{Arc, OnceLock},
};

pub use mounts::{can_mount, can_mount as can_carve};
use rustix::{
    io::Errno,
    process::Pid,
    thread::{CapabilitySet, CapabilitySets, capabilities, set_capabilities, set_no_new_privs},
};

use self::{broker::Broker, mounts::Mounts, rules::Rulesets};
use super::{Profile, Refusal};

/// Before this version, Landlock lets any file be truncated.
const MIN_ABI: i32 = 3;
/// From this version on, Landlock keeps signals inside the sandbox.
const SIGNAL_ABI: i32 = 6;

/// What root keeps: enough to work on files of any owner. The rest, mounting and raw devices above all, is a way out.
const KEPT_CAPABILITIES: CapabilitySet = CapabilitySet::CHOWN
    .union(CapabilitySet::DAC_OVERRIDE)
    .union(CapabilitySet::FOWNER)
    .union(CapabilitySet::FSETID)
    .union(CapabilitySet::KILL)
    .union(CapabilitySet::SETGID)
    .union(CapabilitySet::SETUID)
    .union(CapabilitySet::NET_BIND_SERVICE);

/// The kernel's Landlock version; 0 without Landlock.
fn abi() -> i32 {
    static ABI: OnceLock<i32> = OnceLock::new();
    const VERSION: c_long = 1;
    *ABI.get_or_init(|| {
        // SAFETY: with this flag the call reads no memory and only returns a number.
        let version = unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, 0usize, 0usize, VERSION) };
        i32::try_from(version).unwrap_or(0).max(0)
    })
}

/// What does the confining, or why nothing can.
pub fn support() -> Result<String, String> {
    match abi() {
        _ if seccomp::ARCHITECTURE.is_none() => Err("the sandbox is built only for x86_64 and aarch64".into()),
        0 => Err("this kernel has no Landlock; Linux 6.2 or later with Landlock switched on is needed".into()),
        abi @ ..MIN_ABI => Err(format!("Landlock version {abi} cannot stop truncation; Linux 6.2 or later is needed")),
        abi => Ok(format!("Landlock version {abi} and seccomp")),
    }
}

#[derive(Default)]
pub struct Enforcer {
    rulesets: Rulesets,
    /// Set once the keeper has taken on its filter.
    broker: Option<Broker>,
}

impl Enforcer {
    pub fn prepare(&mut self, profile: &Profile, protected: &[PathBuf]) -> io::Result<Entry> {
        let mounts = Mounts::for_profile(profile, protected)?;
        let Some(filter) = profile.filter else { return Ok(Entry { mounts, ruleset: None }) };
        let broker = match self.broker.take() {
            Some(broker) => broker,
            None => Broker::start(filter)?,
        };
        self.broker.insert(broker).begin(profile);
        Ok(Entry { mounts, ruleset: Some(self.rulesets.get(profile)?) })
    }

    pub fn finish(&mut self) -> Option<Vec<Refusal>> {
        self.broker.as_ref().and_then(Broker::end)
    }
}

/// The way into one command's sandbox. The system call filter is inherited from the keeper.
pub struct Entry {
    mounts: Mounts,
    ruleset: Option<Arc<OwnedFd>>,
}

impl Entry {
    /// Confines the calling process. It makes only system calls, so it may run after `vfork`.
    pub fn enter(&self) -> Result<(), Errno> {
        self.mounts.apply()?;
        let Some(ruleset) = &self.ruleset else { return Ok(()) };
        // This also keeps root from getting its capabilities back at `exec`.
        set_no_new_privs(true)?;
        let kept = capabilities(None)?.permitted & KEPT_CAPABILITIES;
        set_capabilities(
            None,
            CapabilitySets { effective: kept, permitted: kept, inheritable: CapabilitySet::empty() },
        )?;
        // SAFETY: the call takes a descriptor and flags, and no memory.
        checked(unsafe { libc::syscall(libc::SYS_landlock_restrict_self, ruleset.as_raw_fd(), 0) }).map(drop)
    }
}

/// The result of a call that gives -1 and sets `errno` on failure.
fn checked(result: impl Into<c_long>) -> Result<c_long, Errno> {
    match result.into() {
        -1 => Err(errno_of(io::Error::last_os_error())),
        value => Ok(value),
    }
}

fn errno_of(error: io::Error) -> Errno {
    Errno::from_io_error(&error).unwrap_or(Errno::IO)
}

/// Runs `body` in a new process, and returns when that has called `exec` or exited with what `body` returns.
///
/// # Safety
/// The process shares this one's memory, so `body` must not allocate, lock or panic.
pub unsafe fn vfork(mut body: &mut dyn FnMut() -> c_int) -> io::Result<Pid> {
    extern "C" fn run(body: *mut c_void) -> c_int {
        // SAFETY: `vfork` passes its `body`, and is suspended for as long as this runs.
        unsafe { (*body.cast::<&mut dyn FnMut() -> c_int>())() }
    }
    let mut stack = Vec::<u128>::with_capacity(4096);
    let top = stack.spare_capacity_mut().as_mut_ptr_range().end;
    let flags = libc::CLONE_VM | libc::CLONE_VFORK | libc::SIGCHLD;
    // SAFETY: the stack is aligned and used by nothing else, and this thread sleeps while the child uses it.
    let pid = unsafe { libc::clone(run, top.cast(), flags, (&raw mut body).cast()) };
    Pid::from_raw(pid.max(0)).ok_or_else(io::Error::last_os_error)
}
