//! Walks the workspace and finds what differs from an earlier tree. No file is read here: see `fill`.

use std::{
    borrow::Cow,
    ffi::OsStr,
    fs, io,
    os::{fd::OwnedFd, unix::ffi::OsStrExt},
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
};

use rustix::fs::{AtFlags, Dir, FileType, Mode, OFlags};

use super::{
    Limits, SnapshotError,
    change::{Content, Digest, Entry, SharedInode},
    rules::{IGNORE_FILE, Matchers, Rules, keep_rules},
    store::Store,
    tree::{Folder, Node, WIDE, map_all},
};
use crate::workspace::{
    layout::{CACHE_MARKERS, is_cache_folder, is_version_control},
    stamp::Stamp,
};

/// Deeper folders are not entered, which bounds the stack.
const MAX_DEPTH: usize = 100;
/// A folder with this many files is worth sharing out.
const CROWDED: usize = 1000;

pub(super) struct Scan<'a> {
    pub store: &'a Store,
    pub matchers: &'a Matchers,
    pub limits: &'a Limits,
    pub root: &'a Path,
    pub left_out: &'a [PathBuf],
    /// This scan ends a step, so it watches what the step's first scan watched, whatever the rules say now.
    /// Otherwise a command could hide its changes, or seem to create files, by editing a `.gitignore`.
    pub closing: bool,
    pub started: i64,
    /// The device on which an unchanged folder stamp proves an unchanged list of names.
    pub reliable_device: Option<u64>,
    /// How many nodes the earlier tree has, and how many this scan has seen.
    pub expected: usize,
    pub seen: AtomicUsize,
}

/// A name in a folder: what is there now, and what was there before.
struct Found<'a> {
    name: Cow<'a, Path>,
    stamp: Stamp,
    old: Option<&'a Node>,
}

/// What holds for everything in one folder.
struct Place<'a> {
    path: &'a Path,
    depth: usize,
    rules: Rules,
    /// The old nodes were judged by these same rules.
    judged: bool,
    /// Git would track a well-known cache here, so it may be the user's own, vendored for instance.
    tracks_caches: bool,
}

impl Scan<'_> {
    pub fn run(&self, old: Option<&Arc<Folder>>, rules: Rules) -> Result<Arc<Folder>, SnapshotError> {
        let above = Place { path: Path::new(""), depth: 0, rules, judged: false, tracks_caches: true };
        let root = self.folder(above.path, old, &above)?;
        root.ok_or_else(|| SnapshotError::at(self.root, io::Error::other("the folder cannot be read")))
    }

    /// The folder as it is now, which is `old` itself if nothing changed, or `None` if it is not to be watched.
    fn folder(
        &self,
        path: &Path,
        old: Option<&Arc<Folder>>,
        above: &Place,
    ) -> Result<Option<Arc<Folder>>, SnapshotError> {
        let absolute = self.root.join(path);
        let Ok((stamp, found)) = self.list(&absolute, old) else { return Ok(None) };
        let named =
            |name: &str| found.binary_search_by(|it| it.name.as_os_str().cmp(name.as_ref())).ok().map(|at| &found[at]);
        let must_watch = above.depth == 0 || (self.closing && old.is_some());
        if !must_watch && CACHE_MARKERS.iter().any(|marker| named(marker).is_some()) {
            return Ok(None);
        }
        let seen = self.seen.fetch_add(found.len(), Ordering::Relaxed) + found.len();
        if seen > self.limits.files {
            return Err(SnapshotError::too_large(self.root, format!("more than {} files", self.limits.files)));
        }

        let written = self.ignore_file(&absolute, named(IGNORE_FILE), old)?;
        let (ignore_file, is_repository) = match self.closing {
            true => (old.and_then(|old| old.ignore_file), old.is_some_and(|old| old.is_repository)),
            false => (written, named(".git").is_some()),
        };
        let rules = above.rules.enter(path, ignore_file, is_repository);
        let judged = old.is_some_and(|old| old.rules == rules.fingerprint);
        // A command that writes rules and fills a cache, as project generators do, has surely ignored that cache.
        let tracks_caches = above.tracks_caches && written == ignore_file;
        let place = Place { path, depth: above.depth + 1, rules, judged, tracks_caches };

        let below = found.iter().filter(|it| it.stamp.kind() == FileType::Directory).count();
        let wide = seen.max(self.expected) > WIDE && (below > 1 || found.len() > CROWDED);
        let nodes = map_all(&found, wide, |it| self.node(it, &place))?;
        if let Some(old) = old
            && (old.stamp, old.rules, old.nodes.len()) == (stamp, place.rules.fingerprint, nodes.len())
            && (old.ignore_file, old.is_repository) == (ignore_file, is_repository)
            && nodes.iter().all(|node| matches!(node, Some(Cow::Borrowed(_))))
        {
            return Ok(Some(old.clone()));
        }
        // A name that was passed over may hold a file later, and only reading the list again would show that.
        let stamp = stamp.filter(|_| nodes.iter().all(Option::is_some));
        let nodes: Vec<_> = nodes.into_iter().flatten().map(Cow::into_owned).collect();
        let count = nodes.iter().map(|node| 1 + node.inside.as_ref().map_or(0, |inside| inside.count)).sum();
        let rules = place.rules.fingerprint;
        Ok(Some(Arc::new(Folder { stamp, ignore_file, is_repository, rules, count, nodes, saved: Default::default() })))
    }

    fn ignore_file(
        &self,
        folder: &Path,
        file: Option<&Found>,
        old: Option<&Arc<Folder>>,
    ) -> Result<Option<Digest>, SnapshotError> {
        let Some(file) = file else { return Ok(None) };
        // After a closing scan the folder still names the rules from before the step, not those in the file.
        let known = old
            .and_then(|old| old.ignore_file)
            .filter(|hash| file.old.and_then(|node| node.entry.object()) == Some(*hash));
        if known.is_some() && file.is_unchanged() {
            return Ok(known);
        }
        keep_rules(self.store, &folder.join(IGNORE_FILE))
            .map_err(|error| SnapshotError::store(&self.store.folder, error))
    }

    /// The folder's stamp, if it can vouch for the names next time, and what is at each name.
    fn list<'a>(&self, folder: &Path, old: Option<&'a Arc<Folder>>) -> io::Result<(Option<Stamp>, Vec<Found<'a>>)> {
        let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        let handle = rustix::fs::open(folder, flags, Mode::empty())?;
        let stat = rustix::fs::fstat(&handle)?;
        #[allow(clippy::unnecessary_cast, reason = "its type differs between systems")]
        let is_reliable = self.reliable_device == Some(stat.st_dev as u64);
        let stamp = Some(Stamp::of(&stat)).filter(|stamp| is_reliable && stamp.is_settled(self.started));
        let names: Vec<(Cow<Path>, Option<&Node>)> = match old {
            Some(old) if stamp.is_some() && old.stamp == stamp => {
                old.nodes.iter().map(|node| (node.name.as_path().into(), Some(node))).collect()
            }
            _ => {
                let before = |name: &Path| old.and_then(|old| old.node(name.as_os_str()));
                names_in(&handle)?
                    .into_iter()
                    .map(|name| (before(&name), name))
                    .map(|(old, name)| (name.into(), old))
                    .collect()
            }
        };
        let stamps = map_all(&names, names.len() > CROWDED, |(name, _)| {
            match rustix::fs::statat(&handle, &**name, AtFlags::SYMLINK_NOFOLLOW) {
                Err(rustix::io::Errno::NOENT) => Ok(None),
                other => other.map(|stat| Some(Stamp::of(&stat))),
            }
        })?;
        let found =
            names.into_iter().zip(stamps).filter_map(|((name, old), stamp)| Some(Found { name, stamp: stamp?, old }));
        Ok((stamp, found.collect()))
    }

    /// The node for one name: the old one if it still holds, or `None` for what snapshots pass over.
    fn node<'a>(&self, found: &Found<'a>, place: &Place) -> Result<Option<Cow<'a, Node>>, SnapshotError> {
        if place.judged && found.is_unchanged() {
            return Ok(found.old.map(Cow::Borrowed));
        }
        let (kind, path) = (found.stamp.kind(), place.path.join(&found.name));
        let absolute = self.root.join(&path);
        let is_folder = kind == FileType::Directory;
        let mut ignored = match found.old {
            Some(old) if place.judged && old.entry != Entry::Unwatched && old.entry.is_folder() == is_folder => {
                old.ignored
            }
            Some(old) if place.judged && old.entry == Entry::Unwatched && is_folder && self.closing => true,
            _ => place.rules.ignore(self.store, self.matchers, &path, is_folder),
        };
        let mut inside = None;
        let entry = match kind {
            FileType::Directory if self.left_out.contains(&absolute) => return Ok(None),
            FileType::Directory => {
                let old = found.old.and_then(|old| old.inside.as_ref());
                let is_cache = || !(place.rules.in_git && place.tracks_caches) && is_cache_folder(&absolute);
                let is_passed =
                    || ignored || place.depth > MAX_DEPTH || is_version_control(found.name.as_os_str()) || is_cache();
                if (self.closing && old.is_some()) || !is_passed() {
                    inside = self.folder(&path, old, place)?;
                }
                ignored = inside.is_none();
                if ignored { Entry::Unwatched } else { Entry::Folder { mode: found.stamp.permissions() } }
            }
            FileType::Symlink => match fs::read_link(&absolute) {
                Ok(target) => Entry::Link(target),
                Err(_) => return Ok(None),
            },
            FileType::RegularFile => match found.old {
                Some(old) if found.is_unchanged() && (old.ignored == ignored || old.entry.object().is_some()) => {
                    old.entry.clone()
                }
                _ => unread(&found.stamp),
            },
            _ => return Ok(None),
        };
        let stamp = Some(found.stamp).filter(|stamp| !is_folder && stamp.is_settled(self.started));
        let is_same = |old: &&Node| {
            (&old.entry, old.stamp, old.ignored) == (&entry, stamp, ignored)
                && old.inside.as_ref().map(Arc::as_ptr) == inside.as_ref().map(Arc::as_ptr)
        };
        Ok(Some(match found.old.filter(is_same) {
            Some(old) => Cow::Borrowed(old),
            None => Cow::Owned(Node { name: found.name.to_path_buf(), entry, stamp, ignored, inside }),
        }))
    }
}

impl Found<'_> {
    fn is_unchanged(&self) -> bool {
        self.old.is_some_and(|old| old.stamp == Some(self.stamp))
    }
}

/// A file as `stat` alone knows it.
pub(super) fn unread(stamp: &Stamp) -> Entry {
    let content = Content::Unkept { size: stamp.size, modified: stamp.modified };
    Entry::File { mode: stamp.permissions(), content, inode: SharedInode(stamp.linked.then_some(stamp.inode)) }
}

fn names_in(folder: &OwnedFd) -> io::Result<Vec<PathBuf>> {
    let mut names = Vec::new();
    for entry in Dir::new(folder.try_clone()?)? {
        let entry = entry?;
        if !matches!(entry.file_name().to_bytes(), b"." | b"..") {
            names.push(PathBuf::from(OsStr::from_bytes(entry.file_name().to_bytes())));
        }
    }
    names.sort_unstable_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
    Ok(names)
}

/// The folder's device, if its file system is known to move a folder's times whenever a name in it comes or goes.
/// Network, FUSE and FAT file systems may not.
#[allow(clippy::unnecessary_cast, reason = "the types differ between systems")]
pub(super) fn reliable_device(folder: &Path) -> Option<u64> {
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
