//! A thread that waits for the broker's answer: its arguments, its memory, its descriptors and its view of the files.

use std::{
    ffi::{OsStr, OsString, c_int, c_long},
    fs::{self, File},
    os::{
        fd::{AsRawFd, OwnedFd},
        unix::{
            ffi::{OsStrExt, OsStringExt},
            fs::FileExt,
        },
    },
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
};

use rustix::{
    fs::{Mode, OFlags, ResolveFlags, open, openat2},
    io::Errno,
    process::{Pid, PidfdFlags, PidfdGetfdFlags, getpid, pidfd_getfd, pidfd_open},
};

use super::{checked, errno_of};

const HANDLE: OFlags = OFlags::PATH.union(OFlags::CLOEXEC);

pub enum Answer {
    /// The broker has carried the call out.
    Done,
    /// The kernel carries it out. This is safe only if nothing in the caller's memory was judged.
    Proceed,
    /// The call returns this descriptor.
    Descriptor { descriptor: OwnedFd, close_on_exec: bool },
}

/// Dropping it unanswered fails the call.
pub struct Caller {
    listener: Arc<OwnedFd>,
    id: u64,
    answered: bool,
    pub thread: i32,
    pub call: c_long,
    pub arguments: [u64; 6],
}

/// A file that the caller named, held so that it cannot be swapped for another.
pub struct Target {
    handle: OwnedFd,
}

impl Target {
    /// A path by which the broker reaches this very file.
    pub fn link(&self) -> PathBuf {
        format!("/proc/self/fd/{}", self.handle.as_raw_fd()).into()
    }

    /// Where the caller sees it.
    pub fn location(&self) -> Result<PathBuf, Errno> {
        fs::read_link(self.link()).map_err(errno_of)
    }
}

impl Caller {
    pub fn next(listener: &Arc<OwnedFd>) -> Result<Self, Errno> {
        // SAFETY: the structure is plain numbers, and the kernel wants it zeroed.
        let mut notice: libc::seccomp_notif = unsafe { std::mem::zeroed() };
        control(listener, libc::SECCOMP_IOCTL_NOTIF_RECV, &mut notice)?;
        let (thread, call, arguments) = (notice.pid as i32, notice.data.nr.into(), notice.data.args);
        Ok(Self { listener: listener.clone(), id: notice.id, answered: false, thread, call, arguments })
    }

    pub fn answer(mut self, judge: impl FnOnce(&Self) -> Result<Answer, Errno>) {
        let answer = judge(&self);
        self.send(answer);
    }

    fn send(&mut self, answer: Result<Answer, Errno>) {
        self.answered = true;
        let (error, flags) = match answer {
            Ok(Answer::Done) => (0, 0),
            Ok(Answer::Proceed) => (0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
            Ok(Answer::Descriptor { descriptor, close_on_exec }) => {
                let mut addition = libc::seccomp_notif_addfd {
                    id: self.id,
                    flags: libc::SECCOMP_ADDFD_FLAG_SEND as u32,
                    srcfd: descriptor.as_raw_fd() as u32,
                    newfd: 0,
                    newfd_flags: if close_on_exec { libc::O_CLOEXEC as u32 } else { 0 },
                };
                match control(&self.listener, libc::SECCOMP_IOCTL_NOTIF_ADDFD, &mut addition) {
                    Ok(()) => return,
                    Err(errno) => (-errno.raw_os_error(), 0),
                }
            }
            Err(errno) => (-errno.raw_os_error(), 0),
        };
        let mut response = libc::seccomp_notif_resp { id: self.id, val: 0, error, flags };
        // This fails only if the caller has been killed.
        let _ = control(&self.listener, libc::SECCOMP_IOCTL_NOTIF_SEND, &mut response);
    }

    /// What was opened by the thread's id is the caller's only if the caller is still waiting.
    fn confirmed<T>(&self, opened: T) -> Result<T, Errno> {
        control(&self.listener, libc::SECCOMP_IOCTL_NOTIF_ID_VALID, &mut { self.id }).map(|()| opened)
    }

    fn entry(&self, name: impl std::fmt::Display) -> String {
        format!("/proc/{}/{name}", self.thread)
    }

    fn memory(&self) -> Result<File, Errno> {
        self.confirmed(File::open(self.entry("mem")).map_err(|_| Errno::PERM)?)
    }

    pub fn read(&self, address: u64, buffer: &mut [u8]) -> Result<(), Errno> {
        self.memory()?.read_exact_at(buffer, address).map_err(|_| Errno::FAULT)
    }

    pub fn read_path(&self, address: u64) -> Result<PathBuf, Errno> {
        let mut bytes = vec![0; libc::PATH_MAX as usize];
        // The read stops early at the end of the caller's memory.
        let length = self.memory()?.read_at(&mut bytes, address).map_err(|_| Errno::FAULT)?;
        bytes.truncate(memchr::memchr(0, &bytes[..length]).ok_or(Errno::NAMETOOLONG)?);
        Ok(OsString::from_vec(bytes).into())
    }

    /// Docker's default filter, for one, does not let a process borrow another's descriptors.
    pub fn can_borrow() -> bool {
        static CAN: OnceLock<bool> = OnceLock::new();
        *CAN.get_or_init(|| borrow(getpid(), 0).is_ok())
    }

    /// The caller's own open file, not a new opening of it.
    pub fn borrow(&self, descriptor: c_int) -> Result<OwnedFd, Errno> {
        let status = fs::read(self.entry("status")).map_err(errno_of)?;
        let line = status.split(|byte| *byte == b'\n').find_map(|line| line.strip_prefix(b"Tgid:"));
        let process = line.and_then(|id| Pid::from_raw(str::from_utf8(id).ok()?.trim().parse().ok()?));
        self.confirmed(borrow(process.ok_or(Errno::SRCH)?, descriptor)?)
    }

    /// Finds a file as the caller would, from its folder descriptor and through its mounts. An empty path is the
    /// descriptor's own file.
    pub fn find(&self, folder: c_int, path: &Path, follow: bool) -> Result<Target, Errno> {
        if let Some(descriptor) = own_descriptor(path).filter(|_| follow) {
            return self.find(descriptor, Path::new(""), true);
        }
        let start = if folder == libc::AT_FDCWD { self.entry("cwd") } else { self.entry(format_args!("fd/{folder}")) };
        let handle = if path.as_os_str().is_empty() {
            open(start, HANDLE, Mode::empty()).map_err(|_| Errno::BADF)?
        } else {
            // All of it is resolved from the caller's root, or an absolute link would lead into the keeper's mounts.
            let start =
                if path.is_absolute() { PathBuf::new() } else { fs::read_link(start).map_err(|_| Errno::BADF)? };
            let root = open(self.entry("root"), HANDLE, Mode::empty())?;
            let flags = if follow { HANDLE } else { HANDLE | OFlags::NOFOLLOW };
            // The kernel asks for another try when something was renamed or mounted anywhere during a `..`.
            let tries = std::iter::repeat_with(|| {
                openat2(&root, start.join(path), flags, Mode::empty(), ResolveFlags::IN_ROOT)
            });
            tries.take(64).find(|opened| !matches!(opened, Err(Errno::AGAIN))).unwrap_or(Err(Errno::AGAIN))?
        };
        self.confirmed(Target { handle })
    }
}

impl Drop for Caller {
    fn drop(&mut self) {
        if !self.answered {
            self.send(Err(Errno::AGAIN));
        }
    }
}

/// glibc names an open file as `/proc/self/fd/N`, where "self" would be the keeper.
fn own_descriptor(path: &Path) -> Option<c_int> {
    let mut folders = ["/proc/self/fd/", "/proc/thread-self/fd/", "/dev/fd/"].into_iter();
    let number = folders.find_map(|folder| path.as_os_str().as_bytes().strip_prefix(folder.as_bytes()))?;
    OsStr::from_bytes(number).to_str()?.parse().ok()
}

fn borrow(process: Pid, descriptor: c_int) -> Result<OwnedFd, Errno> {
    pidfd_getfd(pidfd_open(process, PidfdFlags::empty())?, descriptor, PidfdGetfdFlags::empty())
}

fn control<T>(listener: &OwnedFd, request: libc::Ioctl, argument: &mut T) -> Result<(), Errno> {
    // SAFETY: each use in this file passes the structure that its request is defined with.
    checked(unsafe { libc::ioctl(listener.as_raw_fd(), request, std::ptr::from_mut(argument)) }).map(drop)
}
