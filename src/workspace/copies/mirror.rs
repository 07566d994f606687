//! Makes a folder equal to the workspace, copying only what differs.
//!
//! Build tools compare the times of sources and outputs. So the outputs are mirrored along with the sources, times
//! and all, and whatever a task built in the copy is thrown away: a mix of the two could pass for fresh.

use std::{
    collections::{HashMap, HashSet},
    ffi::{OsStr, OsString},
    fs::{self, File, OpenOptions, Permissions},
    hash::{BuildHasher, RandomState},
    io::{self, ErrorKind},
    os::unix::fs::{OpenOptionsExt, PermissionsExt, symlink},
    path::{Path, PathBuf},
    sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
    time::SystemTime,
};

use parking_lot::Mutex;
use rayon::prelude::*;
use rustix::fs::FileType;

use super::{CopyError, git, hazards, remove};
use crate::{
    config::resolve,
    repo::stamp::{Stamp, now, stamps_in},
    workspace::{
        disk::{entries, is_missing, open_regular, resolve_folders},
        layout::{MAX_DEPTH, is_cache_folder, is_version_control},
    },
};

const MAX_FILES: u64 = 1_000_000;
/// The most that is copied where the file system cannot share blocks.
const MAX_BYTES: u64 = 16 << 30;
/// What a copy leaves free, for the builds in it and for everything else on the disk.
const SPARE_BYTES: u64 = 256 << 20;
const MAX_PASSES: usize = 3;
/// What a file takes on disk if its blocks are shared, and what its size is rounded up to if they are not.
const SHARED_FILE_BYTES: u64 = 1024;
const BLOCK: u64 = 4096;

/// The files that are known to equal their originals, each as a hash of both stamps.
#[derive(Default)]
pub(super) struct Known {
    hasher: RandomState,
    pairs: HashSet<u64>,
}

pub(super) struct Mirror<'a> {
    pub from: &'a Path,
    pub to: &'a Path,
    pub left_out: &'a [PathBuf],
    pub mounted: bool,
}

impl Mirror<'_> {
    /// Refuses a first copy that would be too large, before any of it is made.
    pub fn check_cost(&self, folder: &Path) -> Result<(), CopyError> {
        let (files, bytes) = (AtomicU64::new(0), AtomicU64::new(0));
        self.measure(self.from, &files, &bytes);
        let (files, mut bytes) = (files.into_inner(), bytes.into_inner());
        if files > MAX_FILES {
            return Err(CopyError::TooCostly(format!("more than {MAX_FILES} files")));
        }
        if self.can_share_blocks(folder) {
            bytes = files * SHARED_FILE_BYTES;
        } else if bytes > MAX_BYTES {
            return Err(CopyError::TooCostly(format!("{} GiB, on a file system with no reflinks", bytes >> 30)));
        }
        let disk = rustix::fs::statvfs(folder).map_err(|error| CopyError::at(folder, error.into()))?;
        let (needed, free) = (bytes + SPARE_BYTES.min(bytes), disk.f_bavail.saturating_mul(disk.f_frsize));
        if needed > free {
            let detail = format!(": it needs {} MiB, and {} MiB are free", needed.div_ceil(1 << 20), free >> 20);
            return Err(CopyError::NoSpace { folder: folder.parent().unwrap_or(folder).into(), detail });
        }
        Ok(())
    }

    fn measure(&self, folder: &Path, files: &AtomicU64, bytes: &AtomicU64) {
        let Ok(listed) = list(folder) else { return };
        bytes.fetch_add(listed.values().map(|stamp| stamp.size.next_multiple_of(BLOCK)).sum(), Relaxed);
        if files.fetch_add(listed.len() as u64, Relaxed) <= MAX_FILES && self.depth_of(folder) < MAX_DEPTH {
            let below = listed.par_iter().filter(|(_, stamp)| stamp.kind() == FileType::Directory);
            let below = below.map(|(name, _)| folder.join(name)).filter(|path| !self.left_out.contains(path));
            below.for_each(|path| self.measure(&path, files, bytes));
        }
    }

    fn depth_of(&self, folder: &Path) -> usize {
        folder.strip_prefix(self.from).map_or(0, |inside| inside.iter().count())
    }

    fn can_share_blocks(&self, folder: &Path) -> bool {
        let sample = entries(self.from).find(|entry| entry.metadata().is_ok_and(|it| it.is_file() && it.len() > 0));
        let probe = folder.join(".reflink");
        sample.is_some_and(|sample| reflink_copy::reflink(sample.path(), &probe).is_ok())
            && fs::remove_file(probe).is_ok()
    }

    pub fn update(&self, known: &mut Known) -> Result<(), CopyError> {
        // While somebody builds in the workspace, one pass can pair old sources with new outputs. So after outputs
        // were copied, another pass must find none to copy; failing that, the sources are marked as new.
        for number in 0..=MAX_PASSES {
            let pass = Pass {
                mirror: self,
                known,
                started: now(),
                renews_all: number == MAX_PASSES,
                pairs: Mutex::default(),
                copied_outputs: false.into(),
                reflinks: true.into(),
            };
            let root = rustix::fs::stat(self.from).map_err(|error| CopyError::at(self.from, error.into()))?;
            let there = rustix::fs::lstat(self.to).ok().map(|stat| Stamp::of(&stat));
            pass.entry(self.from, self.to, &Stamp::of(&root), there.as_ref(), Zone::Source)?;
            let is_quiet = !pass.copied_outputs.into_inner();
            known.pairs = pass.pairs.into_inner();
            if is_quiet {
                break;
            }
        }
        Ok(())
    }

    /// What a link must say in the copy to mean the same: the copy's file for the original's, and the same place
    /// for one outside.
    fn link_target(&self, link: &Path) -> io::Result<PathBuf> {
        let (written, folder) = (fs::read_link(link)?, link.parent().unwrap_or(self.from));
        let depth = self.depth_of(folder);
        let mut level = Some(depth);
        for part in written.iter().filter(|part| *part != ".") {
            level = level.and_then(|level| if part == ".." { level.checked_sub(1) } else { Some(level + 1) });
        }
        if written.is_relative() && level.is_some() {
            return Ok(written);
        }
        // The last name is left unresolved: a virtual environment's `python` must not become the system's.
        let Ok(meant) = resolve_folders(&folder.join(&written)) else { return Ok(written) };
        let end = if meant.starts_with(self.from) { meant.clone() } else { resolve(&meant).unwrap_or(meant.clone()) };
        Ok(match end.strip_prefix(self.from) {
            Ok(inside) => Path::new(".").join("../".repeat(depth)).join(inside),
            Err(_) if written.is_absolute() => written,
            Err(_) => meant,
        })
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Zone {
    Source,
    /// Dependencies and build outputs.
    Cache,
    Repository,
}

struct Pass<'a> {
    mirror: &'a Mirror<'a>,
    known: &'a Known,
    started: i64,
    renews_all: bool,
    pairs: Mutex<HashSet<u64>>,
    copied_outputs: AtomicBool,
    reflinks: AtomicBool,
}

impl Pass<'_> {
    /// Makes `to`, where there is `there`, equal to `from`.
    fn entry(&self, from: &Path, to: &Path, stamp: &Stamp, there: Option<&Stamp>, zone: Zone) -> Result<(), CopyError> {
        if !self.mirror.mounted {
            hazards::inside(self.mirror.from, from, stamp.kind()).map_err(CopyError::WrongCode)?;
        }
        let failed = |error| CopyError::at(to, error);
        let done = match stamp.kind() {
            FileType::Directory => return self.folder(from, to, stamp, there, zone),
            FileType::RegularFile if git::needs_own_repository(self.mirror.from, from) => {
                remove(to).and_then(|()| git::make_own_repository(from, to))
            }
            FileType::RegularFile => self.file(from, to, stamp, there, zone),
            FileType::Symlink if from.ends_with(".git") => remove(to).and_then(|()| git::make_own_repository(from, to)),
            FileType::Symlink => self.mirror.link_target(from).and_then(|target| {
                let is_right = there.is_some() && fs::read_link(to).is_ok_and(|now| now == target);
                if is_right { Ok(()) } else { remove(to).and_then(|()| symlink(target, to)) }
            }),
            _ => remove(to),
        };
        match done {
            // It went away meanwhile, or its owner cannot read it in the workspace either.
            Err(error) if is_missing(&error) || error.kind() == ErrorKind::PermissionDenied => {
                remove(to).map_err(failed)
            }
            done => done.map_err(failed),
        }
    }

    fn folder(
        &self,
        from: &Path,
        to: &Path,
        stamp: &Stamp,
        there: Option<&Stamp>,
        zone: Zone,
    ) -> Result<(), CopyError> {
        if self.mirror.depth_of(from) > MAX_DEPTH {
            return Err(CopyError::TooCostly(format!("folders nested deeper than the limit of {MAX_DEPTH}")));
        }
        let failed = |error| CopyError::at(to, error);
        let mut wanted = match list(from) {
            Err(error) if from == self.mirror.from => return Err(CopyError::at(from, error)),
            listed => listed.unwrap_or_default(),
        };
        wanted.retain(|name, stamp| {
            let is_own = stamp.kind() == FileType::Directory && self.mirror.left_out.contains(&from.join(name));
            !(is_own || (zone == Zone::Repository && git::is_left_out(from, name)))
        });
        let there = there.filter(|there| there.kind() == FileType::Directory);
        let mode = stamp.permissions() | 0o700;
        if there.is_none() {
            remove(to).and_then(|()| fs::create_dir(to)).map_err(failed)?;
        }
        if there.is_none_or(|there| there.permissions() != mode) {
            fs::set_permissions(to, Permissions::from_mode(mode)).map_err(failed)?;
        }
        let present = if there.is_some() { list(to).map_err(failed)? } else { HashMap::new() };
        present
            .keys()
            .filter(|name| !wanted.contains_key(*name))
            .try_for_each(|name| remove(&to.join(name)))
            .map_err(failed)?;

        let zone =
            if zone == Zone::Source && wanted.contains_key(OsStr::new("CACHEDIR.TAG")) { Zone::Cache } else { zone };
        wanted.par_iter().try_for_each(|(name, stamp)| {
            let from = from.join(name);
            let zone = match zone {
                Zone::Source if is_version_control(name) => Zone::Repository,
                Zone::Source if stamp.kind() == FileType::Directory && is_cache_folder(&from) => Zone::Cache,
                zone => zone,
            };
            self.entry(&from, &to.join(name), stamp, present.get(name), zone)
        })?;
        File::open(to).and_then(|folder| folder.set_modified(stamp.modified_time())).map_err(failed)
    }

    fn file(&self, from: &Path, to: &Path, stamp: &Stamp, there: Option<&Stamp>, zone: Zone) -> io::Result<()> {
        // Cargo does not notice a move, though test programs have the original's paths built in. New times make it
        // rebuild the project's own crates, and leave the dependencies fresh.
        let is_moved_rust = !self.mirror.mounted && from.extension().is_some_and(|ending| ending == "rs");
        let renews = zone == Zone::Source && (self.renews_all || is_moved_rust);
        let pair = |there: &Stamp| self.known.hasher.hash_one((stamp, there));
        if let Some(pair) = there.map(pair).filter(|pair| !renews && self.known.pairs.contains(pair)) {
            self.pairs.lock().insert(pair);
            return Ok(());
        }
        if there.is_some() {
            remove(to)?;
        }
        let copy = self.copy(from, to)?;
        copy.set_permissions(Permissions::from_mode(stamp.permissions()))?;
        copy.set_modified(if renews { SystemTime::now() } else { stamp.modified_time() })?;
        if stamp.is_settled(self.started) && !renews {
            self.pairs.lock().insert(pair(&Stamp::of(&rustix::fs::fstat(&copy)?)));
        }
        if zone == Zone::Cache && there.is_none_or(|there| (there.size, there.modified) != (stamp.size, stamp.modified))
        {
            self.copied_outputs.store(true, Relaxed);
        }
        Ok(())
    }

    fn copy(&self, from: &Path, to: &Path) -> io::Result<File> {
        if self.reflinks.load(Relaxed) {
            match reflink_copy::reflink(from, to) {
                Ok(()) => return File::open(to),
                Err(error) if is_missing(&error) => return Err(error),
                Err(_) => self.reflinks.store(false, Relaxed),
            }
        }
        let (mut original, _) = open_regular(from)?;
        let mut copy = OpenOptions::new().write(true).create_new(true).mode(0o600).open(to)?;
        io::copy(&mut original, &mut copy)?;
        Ok(copy)
    }
}

fn list(folder: &Path) -> io::Result<HashMap<OsString, Stamp>> {
    stamps_in(folder)?.collect()
}
