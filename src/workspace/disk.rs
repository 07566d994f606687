//! Single files on disk: opening, hashing, and replacing a file in one step.

use std::{
    fs::{self, File, Metadata, OpenOptions, Permissions},
    io::{self, Cursor, ErrorKind, Read, Seek, SeekFrom},
    os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt, fchown},
    path::{Path, PathBuf},
};

use rustix::{
    fs::Access,
    io::Errno,
    process::{Pid, test_kill_process},
};

use super::{attributes::Attributes, outdate_bytecode};
use crate::config::resolve;

const TEMPORARY_PREFIX: &str = ".planwright-";
const TEMPORARY_SUFFIX: &str = ".tmp";

/// Where a path is, with the links among its folders followed, but not one in the last place.
pub fn resolve_folders(path: &Path) -> io::Result<PathBuf> {
    match (path.parent(), path.file_name()) {
        (Some(folder), Some(name)) => Ok(resolve(folder)?.join(name)),
        _ => resolve(path),
    }
}

/// Whether the error says that nothing is at the path.
pub(super) fn is_missing(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}

/// Turns "nothing is there" into `None`.
pub(super) fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if is_missing(&error) => Ok(None),
        other => other.map(Some),
    }
}

/// Opens an ordinary file for reading. A pipe or a device is refused, since reading one may never end.
pub fn open_regular(path: &Path) -> io::Result<(File, Metadata)> {
    let file = OpenOptions::new().read(true).custom_flags(libc::O_NONBLOCK | libc::O_NOCTTY).open(path)?;
    let metadata = file.metadata()?;
    match metadata.file_type() {
        kind if kind.is_file() => Ok((file, metadata)),
        kind if kind.is_dir() => Err(io::Error::new(ErrorKind::IsADirectory, "it is a folder")),
        _ => Err(not_regular()),
    }
}

fn not_regular() -> io::Error {
    io::Error::new(ErrorKind::InvalidInput, "it is a pipe, a socket or a device, not a file")
}

/// The hash of a file's bytes, or `None` if there is no such file.
pub fn hash_file(path: &Path) -> io::Result<Option<blake3::Hash>> {
    let Some((file, _)) = if_present(open_regular(path))? else { return Ok(None) };
    Ok(Some(blake3::Hasher::new().update_reader(file)?.finalize()))
}

/// Gives a file new bytes and keeps the rest: its mode, owner and extended attributes, and the symbolic and hard links
/// to it. Missing folders are created.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let (path, mut bytes) = (resolve(path)?, Cursor::new(bytes));
    let Some(old) = if_present(fs::metadata(&path))? else {
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        return replace(&path, &mut bytes, None, None);
    };
    if !old.is_file() {
        return Err(if old.is_dir() { Errno::ISDIR.into() } else { not_regular() });
    }
    // A rename asks only the folder, so it would replace a file that its owner made read-only.
    rustix::fs::access(&path, Access::WRITE_OK)?;
    if old.nlink() > 1 {
        overwrite(&path, &mut bytes)
    } else {
        replace_or_overwrite(&path, &mut bytes, old.mode(), &old)
    }
}

/// Replaces a file in one step, unless that cannot be done or would lose something.
pub(super) fn replace_or_overwrite(
    path: &Path,
    content: &mut (impl Read + Seek),
    mode: u32,
    old: &Metadata,
) -> io::Result<()> {
    use ErrorKind::{PermissionDenied, ResourceBusy, Unsupported};
    match replace(path, content, Some(mode), Some(old)) {
        // A folder that cannot be written, a file of another owner or mounted on its own, or attributes that we may
        // not give.
        Err(error) if matches!(error.kind(), PermissionDenied | ResourceBusy | Unsupported) => overwrite(path, content),
        done => done,
    }
}

/// Writes beside the path and renames over it, so that a reader, or a crash, finds the old file or the new one.
/// With no mode, the umask decides. The new file gets the owner and the extended attributes of `old`.
pub(super) fn replace(
    path: &Path,
    content: &mut impl Read,
    mode: Option<u32>,
    old: Option<&Metadata>,
) -> io::Result<()> {
    let mut temporary = beside(path, |name| {
        OpenOptions::new().write(true).create_new(true).mode(if mode.is_some() { 0o600 } else { 0o666 }).open(name)
    })?;
    let file = temporary.as_file_mut();
    io::copy(content, file)?;
    if let Some(old) = old {
        let new = file.metadata()?;
        if (new.uid(), new.gid()) != (old.uid(), old.gid()) {
            fchown(&*file, Some(old.uid()), Some(old.gid()))?;
        }
        let passed = open_regular(path).and_then(|(old, _)| Attributes::of(&old)?.pass_to(file));
        passed.map_err(|error| io::Error::new(ErrorKind::Unsupported, error))?;
        // Without this, a power cut can leave the name on a file whose bytes never reached the disk.
        rustix::fs::fsync(&*file)?;
    }
    if let Some(mode) = mode {
        file.set_permissions(Permissions::from_mode(mode & 0o7777))?;
    }
    temporary.persist(path).map_err(|failure| failure.error)?;
    outdate_bytecode(path);
    Ok(())
}

/// Puts a symbolic link in the place of whatever file or link is there.
pub(super) fn replace_with_link(path: &Path, target: &Path) -> io::Result<()> {
    beside(path, |name| std::os::unix::fs::symlink(target, name))?.persist(path).map_err(|failure| failure.error)
}

/// Writes into the file itself, which is the only way to keep its hard links.
pub(super) fn overwrite(path: &Path, content: &mut (impl Read + Seek)) -> io::Result<()> {
    let mut file = OpenOptions::new().write(true).custom_flags(libc::O_NOFOLLOW).open(path)?;
    let (old_length, new_length) = (file.seek(SeekFrom::End(0))?, content.seek(SeekFrom::End(0))?);
    // What needs new room is written first, so that a full disk leaves the file as it was.
    content.seek(SeekFrom::Start(old_length))?;
    io::copy(content, &mut file).inspect_err(|_| drop(file.set_len(old_length)))?;
    content.rewind()?;
    file.rewind()?;
    io::copy(&mut content.take(old_length), &mut file)?;
    file.set_len(new_length)
}

fn beside<T>(path: &Path, make: impl FnMut(&Path) -> io::Result<T>) -> io::Result<tempfile::NamedTempFile<T>> {
    let folder = path.parent().ok_or(Errno::ISDIR)?;
    let prefix = format!("{TEMPORARY_PREFIX}{}-", std::process::id());
    tempfile::Builder::new().prefix(&prefix).suffix(TEMPORARY_SUFFIX).make_in(folder, make)
}

/// Removes the half-written files that a killed planwright left in a folder.
pub(super) fn sweep_temporaries(folder: &Path) {
    let writer = |name: &str| {
        let (pid, _) = name.strip_prefix(TEMPORARY_PREFIX)?.strip_suffix(TEMPORARY_SUFFIX)?.split_once('-')?;
        Pid::from_raw(pid.parse().ok()?)
    };
    for entry in entries(folder) {
        if entry.file_name().to_str().and_then(writer).is_some_and(|pid| test_kill_process(pid) == Err(Errno::SRCH)) {
            let _ = fs::remove_file(entry.path());
        }
    }
}

/// What can be listed of a folder.
pub(super) fn entries(folder: &Path) -> impl Iterator<Item = fs::DirEntry> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten()
}

/// Runs parallel iterators that mostly wait for the disk on more threads than there are cores. Syncing a file, or
/// freeing its blocks, can take milliseconds, and the disk takes many such requests at once.
pub(super) fn overlapping_waits<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    const THREADS: usize = 12;
    /// A thread that waits in one deep folder may take up the work of another.
    const STACK_BYTES: usize = 8 << 20;
    match rayon::ThreadPoolBuilder::new().num_threads(THREADS).stack_size(STACK_BYTES).build() {
        Ok(pool) => pool.install(work),
        Err(_) => work(),
    }
}

/// An advisory lock. The kernel frees it when the process dies, which is how the living tell what the dead left.
#[derive(Debug)]
pub(super) struct Lock(File);

impl Lock {
    pub fn file(&self) -> &File {
        &self.0
    }

    /// Waits until nobody has it alone.
    pub fn shared(file: File) -> io::Result<Self> {
        file.lock_shared().map(|()| Self(file))
    }

    pub fn wait(file: File) -> io::Result<Self> {
        file.lock().map(|()| Self(file))
    }

    pub fn if_free(file: File) -> Option<Self> {
        file.try_lock().ok().map(|()| Self(file))
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing is not enough while a child that has not yet started its program holds the descriptor too.
        let _ = self.0.unlock();
    }
}
