//! The paths that a repository tracks, read from its index as `gitformat-index(5)` describes it.

use std::{
    collections::BTreeMap,
    ffi::OsStr,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    sync::Arc,
};

use bstr::ByteSlice;
use bytes::Buf;
use parking_lot::Mutex;

use super::{GitFolders, bytes_of, repository_of};
use crate::workspace::stamp::{Stamp, now};

/// An entry starts with ten numbers from `stat`.
const STAT_BYTES: usize = 40;
const HAS_MORE_FLAGS: u16 = 0x4000;
/// No system opens a longer path. The bound keeps a small damaged file from standing for gigabytes of names.
const MAX_NAME_BYTES: usize = 4096;

/// Outside git, or where the index cannot be read, it is empty.
#[derive(Default)]
pub(in crate::workspace) struct Index {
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
    let hash_bytes = if is_sha256 { 32 } else { 20 };
    let file = bytes_of(&git.own.join("index"))?;
    let (mut names, extensions) = entries(&file, hash_bytes)?;
    // What a split index has dropped from its shared part still counts, which at worst holds a file too many.
    if let Some(shared) = shared_part(extensions, hash_bytes).and_then(|name| bytes_of(&git.own.join(name))) {
        names.extend(entries(&shared, hash_bytes)?.0);
    }
    names.sort_unstable();
    Some(names)
}

/// The names of an index file's entries, and the bytes after them.
fn entries(file: &[u8], hash_bytes: usize) -> Option<(Vec<Vec<u8>>, &[u8])> {
    let mut rest = file.strip_prefix(b"DIRC")?;
    let version = rest.try_get_u32().ok().filter(|version| (2..=4).contains(version))?;
    let mut names: Vec<Vec<u8>> = Vec::new();
    for _ in 0..rest.try_get_u32().ok()? {
        let entry = rest;
        rest = rest.get(STAT_BYTES + hash_bytes..)?;
        if rest.try_get_u16().ok()? & HAS_MORE_FLAGS != 0 {
            rest.try_get_u16().ok()?;
        }
        // Version 4 starts from the name before, and has no padding.
        let before = names.last().map_or(&[][..], Vec::as_slice);
        let start = if version == 4 { &before[..before.len().checked_sub(varint(&mut rest)?)?] } else { &[][..] };
        let (end, after) = rest.split_once_str(b"\0")?;
        rest = if version == 4 { after } else { entry.get((entry.len() - after.len()).next_multiple_of(8)..)? };
        names.push(Some([start, end].concat()).filter(|name| name.len() <= MAX_NAME_BYTES)?);
    }
    Some((names, rest))
}

/// Git's own kind: seven bits a byte, the highest first, and each further byte adds one to those before it.
fn varint(rest: &mut &[u8]) -> Option<usize> {
    let mut number = 0_usize;
    loop {
        let byte = rest.try_get_u8().ok()?;
        number = number.checked_mul(128)? + usize::from(byte & 0x7F);
        if byte < 0x80 {
            return Some(number);
        }
        number = number.checked_add(1)?;
    }
}

/// The name of the file that holds the rest of a split index.
fn shared_part(mut extensions: &[u8], hash_bytes: usize) -> Option<String> {
    loop {
        let (kind, mut rest) = extensions.split_at_checked(4)?;
        let length = rest.try_get_u32().ok()? as usize;
        if kind == b"link" {
            let hash: String = rest.get(..hash_bytes)?.iter().map(|byte| format!("{byte:02x}")).collect();
            return Some(format!("sharedindex.{hash}"));
        }
        extensions = rest.get(length..)?;
    }
}
