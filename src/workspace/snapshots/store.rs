//! The content-addressed store that holds one workspace's snapshots.
//!
//! ```text
//! lock            shared while the store is in use, exclusive while it is trimmed; holds the generation
//! head            names the latest tree, which serves the next process as its stat cache
//! growth          one byte for each 64 KiB added since the last trim
//! workspace       says whose store this is
//! missing         is as old as the first sweep that did not find the workspace
//! objects/ab/...  the bytes of files, and folder listings
//! pending/...     one locked record for each step that has begun and not finished
//! ```

use std::{
    fs::{self, File, OpenOptions},
    io::{self, ErrorKind, Read, Seek, Write},
    os::unix::fs::{FileExt, OpenOptionsExt},
    path::{Path, PathBuf},
    sync::atomic::{AtomicU64, Ordering},
    time::SystemTime,
};

use serde::{Serialize, de::DeserializeOwned};

use super::change::{Content, Digest};
use crate::{
    config::Home,
    workspace::disk::{Lock, hash_file, if_present},
};

/// Files up to this size are read whole, and larger ones streamed.
const SMALL: u64 = 256 << 10;
pub(super) const GROWTH_UNIT: u64 = 64 << 10;
/// What even the smallest file takes on disk.
pub(super) const BLOCK: u64 = 4096;

/// The store, locked against trimming for as long as this lives.
pub(super) struct Store {
    pub folder: PathBuf,
    /// Changes whenever objects may have gone, which makes trees held in memory untrustworthy.
    pub generation: u64,
    lock: Lock,
    added: AtomicU64,
}

impl Store {
    pub fn open(folder: &Path) -> io::Result<Self> {
        Self::locked(folder, Lock::shared(open_private(&folder.join("lock"))?)?)
    }

    /// The store for this caller alone, unless it is in use.
    pub fn open_alone(folder: &Path) -> io::Result<Option<Self>> {
        Lock::if_free(open_private(&folder.join("lock"))?).map(|lock| Self::locked(folder, lock)).transpose()
    }

    fn locked(folder: &Path, lock: Lock) -> io::Result<Self> {
        let mut bytes = [0; 8];
        let is_new = lock.file().read_at(&mut bytes, 0)? == 0;
        let mut store = Self { folder: folder.into(), generation: u64::from_le_bytes(bytes), lock, added: 0.into() };
        if is_new {
            store.start_generation()?;
        }
        Ok(store)
    }

    pub fn start_generation(&mut self) -> io::Result<()> {
        self.generation = fastrand::u64(..);
        self.lock.file().write_all_at(&self.generation.to_le_bytes(), 0)
    }

    /// Removes a store that was opened alone. If that is cut short, what is left promises no object that has gone.
    pub fn remove(mut self) -> io::Result<()> {
        self.start_generation()?;
        if_present(fs::remove_file(self.folder.join("head")))?;
        if_present(fs::remove_dir_all(self.folder.join("objects")))?;
        fs::remove_dir_all(&self.folder)
    }

    pub fn path(&self, hash: Digest) -> PathBuf {
        let hex = hash.0.to_hex();
        self.folder.join(format!("objects/{}/{}", &hex[..2], &hex[2..]))
    }

    pub fn put(&self, bytes: &[u8]) -> io::Result<Digest> {
        let hash = Digest(blake3::hash(bytes));
        // No temporary file is needed: whoever else writes this object writes the same bytes in the same order, so
        // it is whole exactly when it has its full length.
        let mut file = open_private(&self.path(hash))?;
        if file.metadata()?.len() != bytes.len() as u64 {
            file.write_all(bytes)?;
            self.added.fetch_add(BLOCK.max(bytes.len() as u64), Ordering::Relaxed);
        }
        Ok(hash)
    }

    /// Keeps the first `size` bytes of an open file.
    pub fn keep(&self, mut file: File, size: u64) -> io::Result<Content> {
        if size <= SMALL {
            let mut bytes = Vec::with_capacity(size as usize);
            file.take(size).read_to_end(&mut bytes)?;
            return Ok(Content::Kept { hash: self.put(&bytes)?, size: bytes.len() as u64 });
        }
        let mut hasher = blake3::Hasher::new();
        let hash = Digest(hasher.update_reader((&file).take(size))?.finalize());
        if fs::metadata(self.path(hash)).is_ok_and(|object| object.len() == hasher.count()) {
            return Ok(Content::Kept { hash, size: hasher.count() });
        }
        // The file may be changing, so the copy is named by what it turns out to hold.
        let mut copy = tempfile::Builder::new().prefix("incoming").tempfile_in(&self.folder)?;
        file.rewind()?;
        let size = io::copy(&mut file.take(size), copy.as_file_mut())?;
        copy.rewind()?;
        let hash = Digest(hasher.reset().update_reader(copy.as_file())?.finalize());
        let path = self.path(hash);
        path.parent().map_or(Ok(()), Home::create_private)?;
        copy.persist(path).map_err(|failure| failure.error)?;
        self.added.fetch_add(size, Ordering::Relaxed);
        Ok(Content::Kept { hash, size })
    }

    pub fn read(&self, hash: Digest) -> io::Result<Vec<u8>> {
        let bytes = fs::read(self.path(hash))?;
        if blake3::hash(&bytes) == hash.0 { Ok(bytes) } else { Err(damaged()) }
    }

    /// Whether the object is there, with the bytes that its name promises.
    pub fn holds(&self, hash: Digest) -> bool {
        hash_file(&self.path(hash)).is_ok_and(|found| found == Some(hash.0))
    }

    pub fn put_value(&self, value: &impl Serialize) -> io::Result<Digest> {
        self.put(&postcard::to_stdvec(value).map_err(io::Error::other)?)
    }

    pub fn read_value<T: DeserializeOwned>(&self, hash: Digest) -> io::Result<T> {
        postcard::from_bytes(&self.read(hash)?).map_err(|_| damaged())
    }

    /// Marks objects as just used, which spares them from a trim until their user has recorded them.
    pub fn touch(&self, objects: impl Iterator<Item = Digest>) {
        for hash in objects {
            let _ = File::open(self.path(hash)).and_then(|file| file.set_modified(SystemTime::now()));
        }
    }

    pub fn head(&self) -> Option<Digest> {
        blake3::Hash::from_slice(&fs::read(self.folder.join("head")).ok()?).ok().map(Digest)
    }

    pub fn set_head(&self, tree: Digest) -> io::Result<()> {
        open_private(&self.folder.join("head"))?.write_all(tree.0.as_bytes())
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        // Appending needs no lock. Rounding at random keeps the count right on average, and mostly saves the write.
        let units = (*self.added.get_mut() + fastrand::u64(..GROWTH_UNIT)) / GROWTH_UNIT;
        if units > 0 {
            let growth = OpenOptions::new().append(true).create(true).mode(0o600).open(self.folder.join("growth"));
            let _ = growth.and_then(|mut file| file.write_all(&vec![b'.'; units as usize]));
        }
    }
}

fn damaged() -> io::Error {
    io::Error::new(ErrorKind::InvalidData, "its kept copy is damaged")
}

/// Opens a file without emptying it. What is missing of it and its folders is created, for the owner alone.
pub(super) fn open_private(path: &Path) -> io::Result<File> {
    let open = || OpenOptions::new().read(true).write(true).create(true).truncate(false).mode(0o600).open(path);
    open().or_else(|error| match path.parent() {
        Some(folder) if error.kind() == ErrorKind::NotFound => Home::create_private(folder).and_then(|()| open()),
        _ => Err(error),
    })
}
