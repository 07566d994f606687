//! The paths that a repository tracks, from its index.

use std::{
    collections::BTreeMap,
    ffi::OsStr,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    sync::Arc,
};

use bstr::ByteSlice;
use gix_index::{decode::Options, hash::Kind};
use parking_lot::Mutex;

use super::{
    GitFolders,
    folders::bytes_of,
    repository_of,
    stamp::{Stamp, now},
};

/// Keeps a small damaged file from standing for gigabytes of names.
const MAX_BYTES: usize = 512 << 20;
/// Git does not verify it either, except in `git fsck`.
const SKIP_CHECKSUM: bool = true;

/// Outside git, or where the index cannot be read, it is empty.
#[derive(Default)]
pub struct Index {
    top: PathBuf,
    /// From `top`, and sorted.
    names: Vec<Vec<u8>>,
}

impl Index {
    /// The index of the repository that a folder belongs to. It is read again only once it has changed.
    pub fn of(folder: &Path) -> Arc<Self> {
        static KNOWN: Mutex<BTreeMap<PathBuf, (Stamp, Arc<Index>)>> = Mutex::new(BTreeMap::new());
        let current = || {
            let top = repository_of(folder)?;
            let git = GitFolders::behind(&top.join(".git")).ok()?;
            let (started, stamp) = (now(), Stamp::of(&rustix::fs::stat(git.own.join("index")).ok()?));
            let mut known = KNOWN.lock();
            if let Some((_, index)) = known.get(top).filter(|(then, _)| *then == stamp) {
                return Some(index.clone());
            }
            let index = Arc::new(Self { top: top.into(), names: tracked_names(&git).unwrap_or_default() });
            if stamp.is_settled(started) {
                known.insert(top.into(), (stamp, index.clone()));
            }
            Some(index)
        };
        current().unwrap_or_default()
    }

    /// The index that answers for a path below `root`: that of the nearest repository.
    pub fn around(root: &Path, path: &Path) -> Arc<Self> {
        let mut between = path.ancestors().skip(1).take_while(|above| *above != root && above.starts_with(root));
        Self::of(between.find(|above| above.join(".git").exists()).unwrap_or(root))
    }

    /// Whether this is a tracked file, or a folder with one somewhere in it.
    pub fn tracks(&self, path: &Path) -> bool {
        let is_file = |name: &[u8]| self.names.binary_search_by(|known| known[..].cmp(name)).is_ok();
        self.name_of(path).is_some_and(is_file) || self.below(path).next().is_some()
    }

    /// The names in a folder that are tracked files or lead to some, sorted.
    pub fn names_in(&self, folder: &Path) -> Vec<PathBuf> {
        let first_parts = self.below(folder).filter_map(|rest| rest.split_str("/").next());
        let mut names: Vec<_> = first_parts.filter(|name| !matches!(*name, b"" | b"." | b"..")).collect();
        names.sort_unstable();
        names.dedup();
        names.into_iter().map(|name| OsStr::from_bytes(name).into()).collect()
    }

    /// The tracked paths in a folder, from that folder.
    fn below(&self, folder: &Path) -> impl Iterator<Item = &[u8]> {
        let prefix = [self.name_of(folder).unwrap_or_default(), b"/"].concat();
        let first = self.names.partition_point(|name| *name < prefix);
        self.names[first..].iter().map_while(move |name| name.strip_prefix(&prefix[..]))
    }

    fn name_of<'a>(&self, path: &'a Path) -> Option<&'a [u8]> {
        Some(path.strip_prefix(&self.top).ok()?.as_os_str().as_bytes())
    }
}

fn tracked_names(git: &GitFolders) -> Option<Vec<Vec<u8>>> {
    let settings = bytes_of(&git.common.join("config")).unwrap_or_default().to_ascii_lowercase();
    let is_sha256 = settings.lines().any(|line| line.fields().collect::<Vec<_>>().concat() == b"objectformat=sha256");
    let hash = if is_sha256 { Kind::Sha256 } else { Kind::Sha1 };
    let options = Options { thread_limit: Some(1), alloc_limit_bytes: Some(MAX_BYTES), ..Options::default() };
    // Opening a pipe may never end.
    let file = Some(git.own.join("index")).filter(|file| file.is_file())?;
    let index = gix_index::File::at(file, hash, SKIP_CHECKSUM, options).ok()?;
    Some(index.entries().iter().map(|entry| entry.path(&index).to_vec()).collect())
}
