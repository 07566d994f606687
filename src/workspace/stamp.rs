//! What `stat` says of a file, and when that can be trusted to show a change.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use rustix::fs::{FileType, Stat};
use serde::{Deserialize, Serialize};

const SECOND: i64 = 1_000_000_000;

/// Times are in nanoseconds. No program can set `changed`, so it shows even a write that restores `modified`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Stamp {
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

pub(super) fn now() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_nanos() as i64)
}
