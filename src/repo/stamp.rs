//! What `stat` says of a file, and when that can be trusted to show a change.

use std::{
    ffi::{OsStr, OsString},
    fs::Metadata,
    io,
    os::{
        fd::OwnedFd,
        unix::{ffi::OsStrExt, fs::MetadataExt},
    },
    path::Path,
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use rustix::{
    fs::{AtFlags, Dir, FileType, Mode, OFlags, Stat},
    io::Errno,
};
use serde::{Deserialize, Serialize};

const SECOND: i64 = 1_000_000_000;

/// Times are in nanoseconds. No program can set `changed`, so it shows even a write that restores `modified`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Stamp {
    pub size: u64,
    pub modified: i64,
    changed: i64,
    pub inode: u64,
    mode: u32,
    pub linked: bool,
}

impl Stamp {
    #[allow(clippy::unnecessary_cast, reason = "the fields' types differ between systems")]
    pub fn of(stat: &Stat) -> Self {
        let time = |seconds: i64, nanoseconds: i64| seconds.saturating_mul(SECOND).saturating_add(nanoseconds);
        Self {
            size: stat.st_size as u64,
            modified: time(stat.st_mtime as i64, stat.st_mtime_nsec as i64),
            changed: time(stat.st_ctime as i64, stat.st_ctime_nsec as i64),
            inode: stat.st_ino as u64,
            mode: stat.st_mode as u32,
            linked: stat.st_nlink > 1,
        }
    }

    /// The stamp of what is at a name in an open folder, if anything is. No link is followed.
    pub fn at(folder: &OwnedFd, name: &OsStr) -> io::Result<Option<Self>> {
        match rustix::fs::statat(folder, name, AtFlags::SYMLINK_NOFOLLOW) {
            Err(Errno::NOENT) => Ok(None),
            stat => Ok(Some(Self::of(&stat?))),
        }
    }

    pub fn kind(&self) -> FileType {
        FileType::from_raw_mode(self.mode as _)
    }

    pub fn modified_time(&self) -> SystemTime {
        UNIX_EPOCH + Duration::from_nanos(self.modified.try_into().unwrap_or(0))
    }

    pub fn permissions(&self) -> u32 {
        self.mode & 0o7777
    }

    /// Whether any change after `moment` must give another stamp. File times move in ticks, of up to 10 ms or, where
    /// they are whole seconds, two seconds; a second write within one tick leaves them as they were.
    pub fn is_settled(&self, moment: i64) -> bool {
        let tick = if self.changed % SECOND == 0 { 2 * SECOND } else { 0 } + SECOND / 50;
        self.changed.saturating_add(tick) < moment
    }
}

pub fn now() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_nanos() as i64)
}

/// When a file was last written, moved or given another mode.
pub fn changed_time(metadata: &Metadata) -> Option<SystemTime> {
    UNIX_EPOCH.checked_add(Duration::new(metadata.ctime().try_into().ok()?, metadata.ctime_nsec().try_into().ok()?))
}

/// Opens a folder, and not a link to one.
pub fn open_folder(folder: &Path) -> io::Result<OwnedFd> {
    let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    Ok(rustix::fs::open(folder, flags, Mode::empty())?)
}

/// The names in a folder that has just been opened, in no order.
pub fn names_in(folder: &OwnedFd) -> io::Result<impl Iterator<Item = io::Result<OsString>> + use<>> {
    let names = Dir::new(folder.try_clone()?)?.map(|entry| Ok(OsStr::from_bytes(entry?.file_name().to_bytes()).into()));
    Ok(names.filter(|name: &io::Result<OsString>| !name.as_ref().is_ok_and(|name| name == "." || name == "..")))
}

/// Each name in a folder with its stamp, in no order.
pub fn stamps_in(folder: &Path) -> io::Result<impl Iterator<Item = io::Result<(OsString, Stamp)>> + use<>> {
    let handle = open_folder(folder)?;
    let names = names_in(&handle)?;
    let stamped = move |name: OsString| Ok(Stamp::at(&handle, &name)?.map(|stamp| (name, stamp)));
    Ok(names.filter_map(move |name| name.and_then(&stamped).transpose()))
}

/// The folder's device, if its file system is known to move a folder's times whenever a name in it comes or goes.
/// Network, FUSE and FAT file systems may not.
#[allow(clippy::unnecessary_cast, reason = "the types differ between systems")]
pub fn reliable_device(folder: &Path) -> Option<u64> {
    let system = rustix::fs::statfs(folder).ok()?;
    #[cfg(target_os = "linux")]
    let is_reliable = {
        // ext4, XFS, Btrfs, F2FS, ZFS, tmpfs and overlayfs.
        const MAGIC: [u32; 7] = [0xEF53, 0x5846_5342, 0x9123_683E, 0xF2F5_2010, 0x2FC1_2FC1, 0x0102_1994, 0x794C_7630];
        MAGIC.contains(&(system.f_type as u32))
    };
    #[cfg(not(target_os = "linux"))]
    let is_reliable = system.f_fstypename.iter().map(|letter| *letter as u8).take(5).eq(*b"apfs\0");
    Some(rustix::fs::stat(folder).ok()?.st_dev as u64).filter(|_| is_reliable)
}
