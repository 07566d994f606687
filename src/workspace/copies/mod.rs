//! Copies of the workspace, in which tasks run side by side, plans are rehearsed and the planner experiments.

mod git;
mod hazards;
mod mirror;

use std::{
    fs::{self, File, Permissions},
    io::{self, ErrorKind},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    sync::Arc,
};

use parking_lot::Mutex;
use rayon::prelude::*;

use self::mirror::{Known, Mirror};
use super::{
    disk::{Lock, entries, if_present, overlapping_waits},
    layout::{MAX_DEPTH, own_folders},
    snapshots::Memory,
};
use crate::config::Home;

#[derive(Debug, thiserror::Error)]
pub enum CopyError {
    #[error("there is too little disk space for a copy of the workspace in {}{detail}", folder.display())]
    NoSpace { folder: PathBuf, detail: String },
    #[error("a copy of the workspace would cost too much: it has {0}")]
    TooCostly(String),
    #[error("a copy of the workspace could test the wrong code: {0}")]
    WrongCode(String),
    #[error("cannot copy the workspace: {}: {source}", path.display())]
    Io { path: PathBuf, source: io::Error },
}

impl CopyError {
    fn at(path: &Path, source: io::Error) -> Self {
        match source.kind() {
            ErrorKind::StorageFull | ErrorKind::QuotaExceeded => {
                Self::NoSpace { folder: path.into(), detail: String::new() }
            }
            _ => Self::Io { path: path.into(), source },
        }
    }
}

/// One session's copies. They are removed when this is dropped.
pub struct Copies {
    home: Home,
    workspace: PathBuf,
    idle: Mutex<Vec<Slot>>,
}

/// A folder that holds one copy, locked for as long as its process lives.
struct Slot {
    folder: PathBuf,
    root: PathBuf,
    known: Known,
    memory: Arc<Mutex<Memory>>,
    _lock: Lock,
}

/// A copy that is in use. Dropping it frees it for the next task.
pub struct WorkCopy {
    copies: Arc<Copies>,
    root: PathBuf,
    memory: Arc<Mutex<Memory>>,
    slot: Option<Slot>,
}

impl Copies {
    /// `workspace` has its links resolved.
    pub fn new(home: &Home, workspace: &Path) -> Arc<Self> {
        Arc::new(Self { home: home.clone(), workspace: workspace.into(), idle: Mutex::default() })
    }

    /// A copy of the workspace as it is now. `mounted` says that commands will see it at the workspace's own path.
    pub fn acquire(self: &Arc<Self>, mounted: bool) -> Result<WorkCopy, CopyError> {
        let reused = self.idle.lock().pop();
        let is_new = reused.is_none();
        let mut slot = match reused {
            Some(slot) => slot,
            None => self.new_slot().map_err(|error| CopyError::at(&folder(&self.home), error))?,
        };
        let left_out = own_folders(&self.home, &self.workspace);
        let mirror = Mirror { from: &self.workspace, to: &slot.root, left_out: &left_out, mounted };
        hazards::outside(&self.home, &self.workspace, mounted).map_err(CopyError::WrongCode)?;
        overlapping_waits(|| {
            if is_new {
                mirror.check_cost(&slot.folder)?;
            }
            mirror.update(&mut slot.known)
        })?;
        Ok(WorkCopy { copies: self.clone(), root: slot.root.clone(), memory: slot.memory.clone(), slot: Some(slot) })
    }

    fn new_slot(&self) -> io::Result<Slot> {
        sweep(&self.home);
        let all = folder(&self.home);
        Home::create_private(&all)?;
        let all = all.canonicalize()?;
        // A sweep must not find the new folder before it is locked.
        let _creating = Lock::wait(File::open(&all)?)?;
        let folder = all.join(format!("{:012x}", fastrand::u64(..1 << 48)));
        Home::create_private(&folder)?;
        let lock = Lock::wait(File::open(&folder)?)?;
        // Some tools take a project's name from its folder.
        let root = folder.join(self.workspace.file_name().unwrap_or("root".as_ref()));
        Ok(Slot { folder, root, known: Known::default(), memory: Arc::default(), _lock: lock })
    }
}

impl WorkCopy {
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The stat cache of its snapshots, which is as good for the next task.
    pub(super) fn memory(&self) -> Arc<Mutex<Memory>> {
        self.memory.clone()
    }
}

impl Drop for WorkCopy {
    fn drop(&mut self) {
        self.copies.idle.lock().extend(self.slot.take());
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        let _ = overlapping_waits(|| remove(&self.folder));
    }
}

fn folder(home: &Home) -> PathBuf {
    home.data.join("copies")
}

/// Removes the copies of processes that have died.
pub(super) fn sweep(home: &Home) {
    let all = folder(home);
    let abandoned: Vec<_> = {
        let Ok(_listing) = File::open(&all).and_then(Lock::wait) else { return };
        let claim = |path: PathBuf| Some((Lock::if_free(File::open(&path).ok()?)?, path));
        entries(&all).filter_map(|entry| claim(entry.path())).collect()
    };
    for (_lock, path) in abandoned {
        let _ = overlapping_waits(|| remove(&path));
    }
}

/// Removes whatever is at a path, read-only folders too. It follows no link.
fn remove(path: &Path) -> io::Result<()> {
    match if_present(path.symlink_metadata())? {
        None => Ok(()),
        Some(there) if there.is_dir() => remove_folder(path, 0),
        Some(_) => fs::remove_file(path),
    }
}

fn remove_folder(folder: &Path, depth: usize) -> io::Result<()> {
    if folder.symlink_metadata()?.permissions().mode() & 0o700 != 0o700 {
        fs::set_permissions(folder, Permissions::from_mode(0o700))?;
    }
    // A command may have made deeper folders than a copy starts with. Those are left to the standard library, which
    // needs far less stack.
    if depth < MAX_DEPTH {
        let is_folder = |entry: &fs::DirEntry| entry.file_type().is_ok_and(|kind| kind.is_dir());
        let below: Vec<_> = entries(folder).filter(is_folder).map(|entry| entry.path()).collect();
        below.par_iter().try_for_each(|folder| remove_folder(folder, depth + 1))?;
    }
    fs::remove_dir_all(folder)
}
