//! A command's own mounts, where the system allows them: a copy over its original, and holes in writable folders.

use std::{
    collections::BTreeSet,
    ffi::{CStr, CString},
    fs, io,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    sync::OnceLock,
};

use rustix::{
    fs::{Mode, OFlags, open},
    io::Errno,
    mount::{MountFlags, MountPropagationFlags, mount, mount_bind, mount_bind_recursive, mount_change},
    process::{WaitOptions, getegid, geteuid, waitpid},
    thread::{UnshareFlags, unshare_unsafe},
};

use super::{checked, vfork};
use crate::safety::sandbox::Profile;

enum Step {
    Bind {
        from: CString,
        to: CString,
    },
    ReadOnly(CString),
    HideFolder(CString),
    HideFile(CString),
    /// Opening it fails, so that no empty file is taken for its copy.
    CloseFile(CString),
}

pub struct Mounts {
    steps: Vec<Step>,
    /// An ordinary user needs a user namespace, in which they are themselves. Root would lose its hold on others' files.
    id_maps: Option<[String; 2]>,
}

/// Finds out by trying, once: some systems let a namespace be made and then refuse the mount.
pub fn can_mount() -> bool {
    static CAN: OnceLock<bool> = OnceLock::new();
    *CAN.get_or_init(|| {
        let mounts = Mounts::new(vec![Step::ReadOnly(c"/dev".into()), Step::HideFolder(c"/dev".into())]);
        // SAFETY: `apply` only makes system calls.
        let trial = unsafe { vfork(&mut || mounts.apply().is_err().into()) };
        let status =
            trial.ok().and_then(|pid| rustix::io::retry_on_intr(|| waitpid(Some(pid), WaitOptions::empty())).ok());
        status.flatten().is_some_and(|(_, status)| status.exit_status() == Some(0))
    })
}

impl Mounts {
    fn new(steps: Vec<Step>) -> Self {
        let id_maps = || [geteuid().as_raw(), getegid().as_raw()].map(|id| format!("{id} {id} 1"));
        Self { id_maps: (!steps.is_empty() && !geteuid().is_root()).then(id_maps), steps }
    }

    pub fn for_profile(profile: &Profile, protected: &[PathBuf]) -> io::Result<Self> {
        let text = |path: &Path| CString::new(path.as_os_str().as_bytes());
        let mut steps = Vec::new();
        // These come first, so that a copy has them at both of its paths.
        for path in profile.veil.closed.iter().filter(|path| profile.carves && profile.can_write(path)) {
            steps.push(if path.is_dir() { Step::HideFolder(text(path)?) } else { Step::CloseFile(text(path)?) });
        }
        if let Some(original) = &profile.mounted_at {
            steps.push(Step::Bind { from: text(&profile.workspace)?, to: text(original)? });
        }
        if profile.carves {
            for path in protected {
                steps.push(Step::ReadOnly(text(&profile.as_seen(path))?));
            }
            for path in pinned(profile) {
                steps.push(Step::Bind { from: text(&path)?, to: text(&path)? });
            }
            for path in profile.hidden.iter().filter(|path| writable_above(profile, path).is_some()) {
                steps.push(if path.is_dir() { Step::HideFolder(text(path)?) } else { Step::HideFile(text(path)?) });
            }
            // A command may make terminals, and so could open the user's.
            for terminal in fs::read_dir("/dev/pts").into_iter().flatten().flatten() {
                if terminal.file_name() != "ptmx" {
                    steps.push(Step::HideFile(text(&terminal.path())?));
                }
            }
        }
        Ok(Self::new(steps))
    }

    /// Makes only system calls.
    pub fn apply(&self) -> Result<(), Errno> {
        if self.steps.is_empty() {
            return Ok(());
        }
        let user = if self.id_maps.is_some() { UnshareFlags::NEWUSER } else { UnshareFlags::empty() };
        // SAFETY: the table of descriptors is not among what is unshared.
        unsafe { unshare_unsafe(UnshareFlags::NEWNS | user) }?;
        if let Some([users, groups]) = &self.id_maps {
            write(c"/proc/self/setgroups", "deny")?;
            write(c"/proc/self/uid_map", users)?;
            write(c"/proc/self/gid_map", groups)?;
        }
        // Otherwise root's mounts would show outside.
        mount_change(c"/", MountPropagationFlags::DOWNSTREAM | MountPropagationFlags::REC)?;
        self.steps.iter().try_for_each(Step::apply)
    }
}

impl Step {
    fn apply(&self) -> Result<(), Errno> {
        let done = match self {
            Self::Bind { from, to } => return mount_bind_recursive(from.as_c_str(), to.as_c_str()),
            Self::ReadOnly(path) => mount_bind_recursive(path.as_c_str(), path.as_c_str()).and_then(|()| seal(path, 0)),
            Self::HideFolder(path) => mount(c"tmpfs", path.as_c_str(), c"tmpfs", MountFlags::RDONLY, c"mode=555"),
            Self::HideFile(path) => mount_bind(c"/dev/null", path.as_c_str()).and_then(|()| seal(path, 0)),
            Self::CloseFile(path) => {
                mount_bind(c"/dev/null", path.as_c_str()).and_then(|()| seal(path, libc::MOUNT_ATTR_NODEV))
            }
        };
        // What has gone in the meantime needs no cover.
        if done == Err(Errno::NOENT) { Ok(()) } else { done }
    }
}

fn writable_above<'a>(profile: &'a Profile, path: &Path) -> Option<&'a PathBuf> {
    profile.writable.iter().filter(|folder| path.starts_with(folder) && path != *folder).min()
}

/// The folders between a writable one and a hidden path. As mount points they cannot be renamed, which would leave
/// the hidden path uncovered for the next command.
fn pinned(profile: &Profile) -> BTreeSet<PathBuf> {
    let mut pinned = BTreeSet::new();
    for hidden in &profile.hidden {
        if let Some(top) = writable_above(profile, hidden) {
            let between = hidden.ancestors().skip(1).take_while(|folder| folder != top);
            pinned.extend(between.filter(|folder| folder.is_dir()).map(Path::to_owned));
        }
    }
    pinned
}

/// Makes a mount read-only, and sets `more`. Unlike a remount, this keeps the flags that a user namespace may not change.
fn seal(path: &CStr, more: u64) -> Result<(), Errno> {
    let change =
        libc::mount_attr { attr_set: libc::MOUNT_ATTR_RDONLY | more, attr_clr: 0, propagation: 0, userns_fd: 0 };
    let size = size_of_val(&change);
    // SAFETY: the path and the structure outlive the call, which is told the structure's size.
    let result = unsafe {
        libc::syscall(
            libc::SYS_mount_setattr,
            libc::AT_FDCWD,
            path.as_ptr(),
            libc::AT_RECURSIVE,
            &raw const change,
            size,
        )
    };
    checked(result).map(drop)
}

fn write(path: &CStr, text: &str) -> Result<(), Errno> {
    rustix::io::write(open(path, OFlags::WRONLY | OFlags::CLOEXEC, Mode::empty())?, text.as_bytes()).map(drop)
}
