//! Walks the workspace and finds what differs from an earlier tree. No file is read here: see `fill`.

use std::{
    borrow::Cow,
    fs, io,
    path::{Path, PathBuf},
    sync::{
        Arc, OnceLock,
        atomic::{AtomicUsize, Ordering},
    },
};

use rustix::fs::FileType;

use super::{
    Limits, SnapshotError,
    change::{Content, Digest, Entry},
    extras::Extras,
    rules::{Matchers, Rules, keep_rules},
    store::Store,
    tree::{Folder, Node, Standing, WIDE, map_all},
};
use crate::{
    repo::{
        Index,
        ignored::IGNORE_FILE,
        stamp::{Stamp, names_in, open_folder},
    },
    workspace::layout::{CACHE_MARKERS, MAX_DEPTH, is_cache_folder, is_version_control},
};

/// A folder with this many files is worth sharing out.
const CROWDED: usize = 1000;

pub(super) struct Scan<'a> {
    pub store: &'a Store,
    pub matchers: &'a Matchers,
    pub limits: &'a Limits,
    pub root: &'a Path,
    /// The folder of which `root` is a copy, or else `root` itself. Its repositories say what is tracked.
    pub workspace: &'a Path,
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
    reach: Reach,
    repository: &'a Repository,
}

/// How much of a folder is watched.
#[derive(Clone, Copy, PartialEq)]
enum Reach {
    Whole,
    TrackedOnly,
}

/// The repository that a folder belongs to. Its index is read only if something is ignored.
struct Repository {
    folder: PathBuf,
    index: OnceLock<Arc<Index>>,
}

impl Repository {
    fn of(folder: PathBuf) -> Self {
        Self { folder, index: OnceLock::new() }
    }

    fn index(&self) -> &Index {
        self.index.get_or_init(|| Index::of(&self.folder))
    }
}

impl Scan<'_> {
    pub fn run(&self, old: Option<&Arc<Folder>>, rules: Rules) -> Result<Arc<Folder>, SnapshotError> {
        let (path, reach, repository) = (Path::new(""), Reach::Whole, &Repository::of(self.workspace.into()));
        let above = Place { path, depth: 0, rules, judged: false, tracks_caches: true, reach, repository };
        let root = self.folder(path, old, &above, reach)?;
        root.ok_or_else(|| SnapshotError::at(self.root, io::Error::other("the folder cannot be read")))
    }

    /// The folder as it is now, which is `old` itself if nothing changed, or `None` if it is not to be watched.
    fn folder(
        &self,
        path: &Path,
        old: Option<&Arc<Folder>>,
        above: &Place,
        reach: Reach,
    ) -> Result<Option<Arc<Folder>>, SnapshotError> {
        let absolute = self.root.join(path);
        let tracked = (reach == Reach::TrackedOnly).then(|| self.tracked_names(path, old, above));
        let Ok((stamp, found)) = self.list(&absolute, old, tracked.as_deref()) else { return Ok(None) };
        let named = |name: &str| find(&found, Path::new(name));
        let must_watch = above.depth == 0 || reach == Reach::TrackedOnly || (self.closing && old.is_some());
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
        let nested = (is_repository && above.depth > 0).then(|| Repository::of(self.workspace.join(path)));
        let repository = nested.as_ref().unwrap_or(above.repository);
        let place = Place { path, depth: above.depth + 1, rules, judged, tracks_caches, reach, repository };
        let absent: Vec<_> = tracked.into_iter().flatten().filter(|name| find(&found, name).is_none()).collect();

        let below = found.iter().filter(|it| it.stamp.kind() == FileType::Directory).count();
        let wide = seen.max(self.expected) > WIDE && (below > 1 || found.len() > CROWDED);
        let nodes = map_all(&found, wide, |it| self.node(it, &place))?;
        if let Some(old) = old
            && (old.stamp, old.rules, old.nodes.len()) == (stamp, place.rules.fingerprint, nodes.len())
            && (old.ignore_file, old.is_repository, &old.absent) == (ignore_file, is_repository, &absent)
            && nodes.iter().all(|node| matches!(node, Some(Cow::Borrowed(_))))
        {
            return Ok(Some(old.clone()));
        }
        // A name that was passed over may hold a file later, and only reading the list again would show that.
        let stamp = stamp.filter(|_| nodes.iter().all(Option::is_some));
        let nodes: Vec<_> = nodes.into_iter().flatten().map(Cow::into_owned).collect();
        let count = nodes.iter().map(|node| 1 + node.inside.as_ref().map_or(0, |inside| inside.count)).sum();
        let (rules, saved) = (place.rules.fingerprint, OnceLock::new());
        Ok(Some(Arc::new(Folder { stamp, ignore_file, is_repository, rules, count, nodes, absent, saved })))
    }

    /// The names to watch in an ignored folder. A step ends with those that it began with: otherwise an old file that
    /// it adds to git would look new, and undo would delete it.
    fn tracked_names(&self, path: &Path, old: Option<&Arc<Folder>>, above: &Place) -> Vec<PathBuf> {
        match old.filter(|_| self.closing) {
            Some(old) => old.nodes.iter().map(|node| &node.name).chain(&old.absent).cloned().collect(),
            None => above.repository.index().names_in(&self.workspace.join(path)),
        }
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

    /// The folder's stamp, if it can vouch for the names next time, and what is at each name, or at `only` some.
    fn list<'a>(
        &self,
        folder: &Path,
        old: Option<&'a Arc<Folder>>,
        only: Option<&[PathBuf]>,
    ) -> io::Result<(Option<Stamp>, Vec<Found<'a>>)> {
        let handle = open_folder(folder)?;
        let stat = rustix::fs::fstat(&handle)?;
        #[allow(clippy::unnecessary_cast, reason = "its type differs between systems")]
        let is_reliable = only.is_none() && self.reliable_device == Some(stat.st_dev as u64);
        let stamp = Some(Stamp::of(&stat)).filter(|stamp| is_reliable && stamp.is_settled(self.started));
        let names: Vec<(Cow<Path>, Option<&Node>)> = match old {
            Some(old) if stamp.is_some() && old.stamp == stamp => {
                old.nodes.iter().map(|node| (node.name.as_path().into(), Some(node))).collect()
            }
            _ => {
                let mut names: Vec<PathBuf> = match only {
                    Some(names) => names.into(),
                    None => names_in(&handle)?.map(|name| name.map(PathBuf::from)).collect::<io::Result<_>>()?,
                };
                names.sort_unstable_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
                let with_old = |name: PathBuf| {
                    let before = old.and_then(|old| old.node(name.as_os_str()));
                    (name.into(), before)
                };
                names.into_iter().map(with_old).collect()
            }
        };
        let stamps = map_all(&names, names.len() > CROWDED, |(name, _)| Stamp::at(&handle, name.as_os_str()))?;
        let found =
            names.into_iter().zip(stamps).filter_map(|((name, old), stamp)| Some(Found { name, stamp: stamp?, old }));
        Ok((stamp, found.collect()))
    }

    /// The node for one name: the old one if it still holds, or `None` for what snapshots pass over.
    fn node<'a>(&self, found: &Found<'a>, place: &Place) -> Result<Option<Cow<'a, Node>>, SnapshotError> {
        // Git can start or stop tracking a file that stays the same, which matters only if the rules name it.
        let is_plain = place.reach == Reach::Whole && found.was(Standing::Plain);
        if place.judged && found.is_unchanged() && (is_plain || self.closing) {
            return Ok(found.old.map(Cow::Borrowed));
        }
        let (kind, path) = (found.stamp.kind(), place.path.join(&found.name));
        let absolute = self.root.join(&path);
        let (standing, inside) = match kind {
            FileType::Directory if self.left_out.contains(&absolute) => return Ok(None),
            FileType::Directory => self.subfolder(found, place, &path)?,
            _ if !self.is_ruled_out(found, place, &path) => (Standing::Plain, None),
            _ if self.is_tracked(found, place, &path) => (Standing::Tracked, None),
            _ => (Standing::Ignored, None),
        };
        let entry = match kind {
            FileType::Directory if inside.is_none() => Entry::Unwatched,
            FileType::Directory => Entry::Folder { mode: found.stamp.permissions() },
            FileType::Symlink if let Ok(target) = fs::read_link(&absolute) => Entry::Link(target),
            FileType::RegularFile => match found.old {
                Some(old) if found.is_unchanged() && (old.standing == standing || old.entry.object().is_some()) => {
                    old.entry.clone()
                }
                _ => unread(&found.stamp),
            },
            _ => return Ok(None),
        };
        let stamp = Some(found.stamp).filter(|stamp| kind != FileType::Directory && stamp.is_settled(self.started));
        let is_same = |old: &&Node| {
            (&old.entry, old.stamp, old.standing) == (&entry, stamp, standing)
                && old.inside.as_ref().map(Arc::as_ptr) == inside.as_ref().map(Arc::as_ptr)
        };
        Ok(Some(match found.old.filter(is_same) {
            Some(old) => Cow::Borrowed(old),
            None => Cow::Owned(Node { name: found.name.to_path_buf(), entry, stamp, standing, inside }),
        }))
    }

    /// How a folder stands, and what is watched of it.
    fn subfolder(
        &self,
        found: &Found,
        place: &Place,
        path: &Path,
    ) -> Result<(Standing, Option<Arc<Folder>>), SnapshotError> {
        if place.depth > MAX_DEPTH || is_version_control(found.name.as_os_str()) {
            return Ok((Standing::Ignored, None));
        }
        let old = found.old.and_then(|old| old.inside.as_ref());
        let is_cache = || !(place.rules.in_git && place.tracks_caches) && is_cache_folder(&self.root.join(path));
        let is_plain = if self.closing && found.old.is_some_and(|old| old.entry.is_folder()) {
            found.was(Standing::Plain)
        } else {
            !self.is_ruled_out(found, place, path) && !is_cache()
        };
        if is_plain && let Some(inside) = self.folder(path, old, place, Reach::Whole)? {
            return Ok((Standing::Plain, Some(inside)));
        }
        if self.is_tracked(found, place, path)
            && let Some(inside) = self.folder(path, old, place, Reach::TrackedOnly)?
        {
            return Ok((Standing::Tracked, Some(inside)));
        }
        Ok((Standing::Ignored, None))
    }

    /// Whether the ignore rules name it, or a folder above it. Matching is slow, so an earlier verdict is used again.
    fn is_ruled_out(&self, found: &Found, place: &Place, path: &Path) -> bool {
        let is_folder = found.stamp.kind() == FileType::Directory;
        match found.old.filter(|old| place.judged && old.entry.is_folder() == is_folder) {
            _ if place.reach == Reach::TrackedOnly => true,
            Some(old) if old.standing == Standing::Plain => false,
            // A folder may have been passed over for another reason, such as a marker in it.
            Some(old) if old.is_ignored() && !is_folder => true,
            _ => place.rules.ignore(path, is_folder, |hash| self.matchers.get(self.store, *hash)),
        }
    }

    fn is_tracked(&self, found: &Found, place: &Place, path: &Path) -> bool {
        match found.old {
            _ if place.reach == Reach::TrackedOnly => true,
            Some(old) if self.closing => old.standing == Standing::Tracked,
            _ => place.rules.in_git && place.repository.index().tracks(&self.workspace.join(path)),
        }
    }
}

/// `found` is sorted by name.
fn find<'a, 'b>(found: &'a [Found<'b>], name: &Path) -> Option<&'a Found<'b>> {
    found.binary_search_by(|it| it.name.as_os_str().cmp(name.as_os_str())).ok().map(|at| &found[at])
}

impl Found<'_> {
    fn was(&self, standing: Standing) -> bool {
        self.old.is_some_and(|old| old.standing == standing)
    }

    fn is_unchanged(&self) -> bool {
        self.old.is_some_and(|old| old.stamp == Some(self.stamp))
    }
}

/// A file as `stat` alone knows it.
pub(super) fn unread(stamp: &Stamp) -> Entry {
    let content = Content::Unkept { size: stamp.size, modified: stamp.modified };
    let extras = Extras { shared_inode: stamp.linked.then_some(stamp.inode), ..Extras::default() };
    Entry::File { mode: stamp.permissions(), content, extras }
}
