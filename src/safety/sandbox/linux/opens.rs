//! Holds a command to its [`Veil`]: the broker hears of each file that it opens to read, or gives another name.
//!
//! Unlike a mount, this leaves what `stat` says as it is, so git and `ls -l` are right, and it needs no list of files.
//! A call that is let through is carried out by the kernel, so a second thread could change its path in between. That
//! is why Landlock also closes the known files to a script in the read-only sandbox.

use std::{
    ffi::{c_int, c_long},
    fs::{self, File, FileTimes},
    io::{self, Read, Seek, Write},
    os::fd::OwnedFd,
    path::Path,
};

use rustix::{
    fs::{MemfdFlags, memfd_create},
    io::Errno,
};

use super::{
    broker::Command,
    caller::{Answer, Caller, Target},
};
use crate::safety::{
    sandbox::{Profile, Refusal, Veil, veil::Sight},
    secrets::{MAX_FILE_BYTES, is_env_file, redacted},
};

#[derive(Clone, Copy, PartialEq)]
pub enum Does {
    /// Opens, with its flags in this argument.
    Open(u32),
    /// Opens, with its flags at the start of a structure.
    OpenHow,
    /// Gives the file another name, under which it could then be read.
    Rename,
    Link,
}

pub struct Call {
    pub number: c_long,
    /// Its path follows a folder's descriptor.
    is_at: bool,
    pub does: Does,
}

pub const CALLS: &[Call] = &[
    Call { number: libc::SYS_openat, is_at: true, does: Does::Open(2) },
    Call { number: libc::SYS_openat2, is_at: true, does: Does::OpenHow },
    Call { number: libc::SYS_renameat2, is_at: true, does: Does::Rename },
    Call { number: RENAMEAT, is_at: true, does: Does::Rename },
    Call { number: libc::SYS_linkat, is_at: true, does: Does::Link },
    #[cfg(target_arch = "x86_64")]
    Call { number: libc::SYS_open, is_at: false, does: Does::Open(1) },
    #[cfg(target_arch = "x86_64")]
    Call { number: libc::SYS_rename, is_at: false, does: Does::Rename },
    #[cfg(target_arch = "x86_64")]
    Call { number: libc::SYS_link, is_at: false, does: Does::Rename },
];

/// libc does not name it for every aarch64 target.
const RENAMEAT: c_long = if cfg!(target_arch = "x86_64") { 264 } else { 38 };

/// An opening with one of these flags cannot read what a file holds.
pub const NOT_READING: [c_int; 4] = [libc::O_DIRECTORY, libc::O_PATH, libc::O_WRONLY, libc::O_TRUNC];

pub fn judge(call: &Call, caller: &Caller, command: &Command) -> Result<Answer, Errno> {
    let profile = &command.profile;
    let Some(veil) = &profile.veil else { return Ok(Answer::Proceed) };
    let Some(flags) = call.flags(caller) else { return Ok(Answer::Proceed) };
    let folder = if call.is_at { caller.arguments[0] as c_int } else { libc::AT_FDCWD };
    // Whatever is wrong with a path, the kernel has the right error for it.
    let Ok(named) = caller.read_path(caller.arguments[usize::from(call.is_at)]) else { return Ok(Answer::Proceed) };
    let follows = flags & libc::O_NOFOLLOW == 0;
    let has_its_name = |known: &std::path::PathBuf| known.file_name() == named.file_name();
    let may_be_veiled = !veil.denied.is_empty()
        || is_env_file(&named)
        || veil.known_secret.iter().any(has_its_name)
        || (follows && caller.may_be_link(folder, &named));
    let found = may_be_veiled.then(|| caller.find(folder, &named, follows).ok()).flatten();
    let Some((location, target)) = found.and_then(|target| Some((target.location().ok()?, target))) else {
        return Ok(Answer::Proceed);
    };
    let real = profile.as_real(&location);
    let sight = veil.sight(profile, &named, &real);
    let is_opening = matches!(call.does, Does::Open(_) | Does::OpenHow);
    if sight == Sight::Whole || (is_opening && !target.link().is_file()) {
        return Ok(Answer::Proceed);
    }
    let only_reads = is_opening && flags & libc::O_ACCMODE == libc::O_RDONLY;
    let give = |file: io::Result<OwnedFd>| {
        Ok(Answer::Descriptor {
            descriptor: file.map_err(|_| Errno::ACCESS)?,
            close_on_exec: flags & libc::O_CLOEXEC != 0,
        })
    };
    if is_git_at_work(caller, veil, profile, &real) {
        // Landlock may have closed the file, so the broker opens it.
        return if only_reads { give(File::open(target.link()).map(Into::into)) } else { Ok(Answer::Proceed) };
    }
    let shown = profile.as_seen(&real);
    let shown = shown.strip_prefix(profile.as_seen(&profile.workspace)).unwrap_or(&shown).to_owned();
    match sight {
        Sight::Masked if only_reads => give(masked_form(&target, || command.note(Refusal::Secret(shown)))),
        _ => {
            command.note(if sight == Sight::Masked { Refusal::Secret(shown) } else { Refusal::Denied(shown) });
            Err(Errno::ACCESS)
        }
    }
}

impl Call {
    /// As `open` takes them. None if the call cannot read a file that is there.
    fn flags(&self, caller: &Caller) -> Option<c_int> {
        let flags = match self.does {
            Does::Open(argument) => caller.arguments[argument as usize] as c_int,
            Does::OpenHow => {
                let mut bytes = [0; 8];
                caller.read(caller.arguments[2], &mut bytes).ok()?;
                u64::from_ne_bytes(bytes) as c_int
            }
            Does::Link if caller.arguments[4] as c_int & libc::AT_SYMLINK_FOLLOW != 0 => 0,
            Does::Rename | Does::Link => libc::O_NOFOLLOW,
        };
        let is_new = flags & libc::O_CREAT != 0 && flags & libc::O_EXCL != 0;
        (!is_new && NOT_READING.iter().all(|flag| flags & flag == 0)).then_some(flags)
    }
}

/// Whether the caller is the installed git and needs this file. A search is a search, even if git makes it.
fn is_git_at_work(caller: &Caller, veil: &Veil, profile: &Profile, real: &Path) -> bool {
    let is_installed = |program: &Path| !profile.can_write(program) && !program.starts_with(&veil.workspace);
    let is_search = |line: Vec<u8>| line.split(|byte| *byte == 0).any(|word| word == b"grep");
    fs::read_link(caller.entry("exe")).is_ok_and(|program| program.ends_with("git") && is_installed(&program))
        && (real.iter().any(|part| part == ".git") || !fs::read(caller.entry("cmdline")).is_ok_and(is_search))
        && veil.is_gits(profile, real)
}

/// A file in memory with the secrets masked, or the file itself if it has none.
fn masked_form(target: &Target, on_masking: impl FnOnce()) -> io::Result<OwnedFd> {
    let (mut file, mut bytes) = (File::open(target.link())?, Vec::new());
    if (&file).take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_FILE_BYTES {
        on_masking();
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    let masked = redacted(&String::from_utf8_lossy(&bytes));
    if masked.as_bytes() != bytes {
        on_masking();
        let metadata = file.metadata()?;
        file = memfd_create("masked", MemfdFlags::CLOEXEC)?.into();
        file.write_all(masked.as_bytes())?;
        file.set_times(FileTimes::new().set_modified(metadata.modified()?))?;
        file.set_permissions(metadata.permissions())?;
    }
    file.rewind()?;
    Ok(file.into())
}
