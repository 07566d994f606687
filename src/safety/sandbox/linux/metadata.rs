//! Changes of mode, owner and times, which Landlock does not cover: the broker makes them, in writable folders only.

use std::{
    ffi::{c_int, c_long},
    path::{Path, PathBuf},
};

use rustix::{
    fs::{AtFlags, CWD, Gid, Mode, Timespec, Timestamps, UTIME_NOW, Uid, chmod, chown, utimensat},
    io::Errno,
};

use super::{
    broker::Command,
    caller::{Answer, Caller, Target},
};
use crate::safety::sandbox::Refusal;

const FCHMODAT2: c_long = 452;

/// How a call's first arguments name its file.
#[derive(Clone, Copy)]
enum Names {
    Descriptor,
    #[cfg(target_arch = "x86_64")]
    Path {
        follow: bool,
    },
    /// A folder's descriptor and a path, and maybe an argument with `AT_` flags.
    At {
        flags: Option<usize>,
    },
}

/// What the arguments after those set.
#[derive(Clone, Copy)]
enum Sets {
    Mode,
    Owner,
    /// Two times, each of seconds and, if it has a unit, a fraction in so many nanoseconds.
    Times {
        unit: Option<i64>,
    },
}

pub struct Call {
    pub number: c_long,
    names: Names,
    sets: Sets,
}

const fn call(number: c_long, names: Names, sets: Sets) -> Call {
    Call { number, names, sets }
}

pub const CALLS: &[Call] = &[
    call(libc::SYS_fchmod, Names::Descriptor, Sets::Mode),
    call(libc::SYS_fchmodat, Names::At { flags: None }, Sets::Mode),
    call(FCHMODAT2, Names::At { flags: Some(3) }, Sets::Mode),
    call(libc::SYS_fchown, Names::Descriptor, Sets::Owner),
    call(libc::SYS_fchownat, Names::At { flags: Some(4) }, Sets::Owner),
    call(libc::SYS_utimensat, Names::At { flags: Some(3) }, Sets::Times { unit: Some(1) }),
    #[cfg(target_arch = "x86_64")]
    call(libc::SYS_chmod, Names::Path { follow: true }, Sets::Mode),
    #[cfg(target_arch = "x86_64")]
    call(libc::SYS_chown, Names::Path { follow: true }, Sets::Owner),
    #[cfg(target_arch = "x86_64")]
    call(libc::SYS_lchown, Names::Path { follow: false }, Sets::Owner),
    #[cfg(target_arch = "x86_64")]
    call(libc::SYS_utime, Names::Path { follow: true }, Sets::Times { unit: None }),
    #[cfg(target_arch = "x86_64")]
    call(libc::SYS_utimes, Names::Path { follow: true }, Sets::Times { unit: Some(1000) }),
    #[cfg(target_arch = "x86_64")]
    call(libc::SYS_futimesat, Names::At { flags: None }, Sets::Times { unit: Some(1000) }),
];

pub fn change(caller: &Caller, command: &Command) -> Result<Answer, Errno> {
    let call = CALLS.iter().find(|call| call.number == caller.call).ok_or(Errno::NOSYS)?;
    let (target, values) = call.target(caller)?;
    let location = target.location()?;
    // Pipes, sockets and memory files are in no folder, and belong to the command.
    let in_a_folder = location.is_absolute() && !is_memory_file(&target, &location);
    let location = command.profile.as_real(&location);
    if in_a_folder && !command.profile.can_write(&location) {
        return Err(command.refuse(Refusal::Metadata(location), Errno::PERM));
    }
    let id = |value: u64| Some(value as u32).filter(|id| *id != u32::MAX);
    match call.sets {
        Sets::Mode => chmod(target.link(), Mode::from_bits_truncate(values[0] as u32)),
        Sets::Owner => chown(target.link(), id(values[0]).map(Uid::from_raw), id(values[1]).map(Gid::from_raw)),
        Sets::Times { unit } => utimensat(CWD, target.link(), &times(caller, values[0], unit)?, AtFlags::empty()),
    }
    .map(|()| Answer::Done)
}

fn is_memory_file(target: &Target, location: &Path) -> bool {
    location.as_os_str().as_encoded_bytes().starts_with(b"/memfd:")
        && rustix::fs::stat(target.link()).is_ok_and(|stat| stat.st_nlink == 0)
}

impl Call {
    /// The file, and the arguments that follow its name.
    fn target<'a>(&self, caller: &'a Caller) -> Result<(Target, &'a [u64]), Errno> {
        let arguments = &caller.arguments;
        let named = |address: u64, may_be_empty: bool| match caller.read_path(address)? {
            path if path.as_os_str().is_empty() && !may_be_empty => Err(Errno::NOENT),
            path => Ok(path),
        };
        let descriptor = arguments[0] as c_int;
        let (folder, path, follow, used) = match self.names {
            Names::Descriptor if descriptor < 0 => return Err(Errno::BADF),
            Names::Descriptor => (descriptor, PathBuf::new(), true, 1),
            #[cfg(target_arch = "x86_64")]
            Names::Path { follow } => (libc::AT_FDCWD, named(arguments[0], false)?, follow, 1),
            // This is how `futimens` is spelt.
            Names::At { .. } if arguments[1] == 0 && descriptor >= 0 => (descriptor, PathBuf::new(), true, 2),
            Names::At { flags } => {
                let flags = flags.map_or(0, |index| arguments[index] as c_int);
                let path = named(arguments[1], flags & libc::AT_EMPTY_PATH != 0)?;
                (descriptor, path, flags & libc::AT_SYMLINK_NOFOLLOW == 0, 2)
            }
        };
        Ok((caller.find(folder, &path, follow)?, &arguments[used..]))
    }
}

fn times(caller: &Caller, address: u64, unit: Option<i64>) -> Result<Timestamps, Errno> {
    let mut words = [[0; 8]; 4];
    if address != 0 {
        caller.read(address, words[..if unit.is_some() { 4 } else { 2 }].as_flattened_mut())?;
    }
    let words = words.map(i64::from_ne_bytes);
    let [last_access, last_modification] = [0, 1].map(|index| match unit {
        _ if address == 0 => Timespec { tv_sec: 0, tv_nsec: UTIME_NOW },
        Some(unit) => Timespec { tv_sec: words[2 * index], tv_nsec: words[2 * index + 1].saturating_mul(unit) },
        None => Timespec { tv_sec: words[index], tv_nsec: 0 },
    });
    Ok(Timestamps { last_access, last_modification })
}
