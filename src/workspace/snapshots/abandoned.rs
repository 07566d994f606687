//! Removes the snapshots of workspaces that have been gone for a long time, and the copies that dead processes left.

use std::{
    fs,
    io::{self, Write},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use serde::{Deserialize, Serialize};

use super::{
    change::any_path,
    store::{Store, open_private},
};
use crate::{
    config::Home,
    workspace::{
        copies,
        disk::{Lock, entries, if_present},
    },
};

const DAY: Duration = Duration::from_hours(24);
/// The snapshots may be all that is left of a folder that was deleted by mistake.
const DELETED_FOR: Duration = DAY.saturating_mul(30);
/// For a workspace whose file system is not there either: a disk in a drawer, or a share that is not mounted.
const OUT_OF_REACH_FOR: Duration = DAY.saturating_mul(365);

const LABEL_FILE: &str = "workspace";
const MISSING_FILE: &str = "missing";

/// Whose a store is. One without a label is never removed.
#[derive(Serialize, Deserialize)]
struct Label {
    #[serde(with = "any_path")]
    workspace: PathBuf,
    device: u64,
}

/// Notes that a store is in use, and for which workspace.
pub(super) fn label(store: &Store, workspace: &Path) -> io::Result<()> {
    let label = Label { workspace: workspace.into(), device: fs::metadata(workspace)?.dev() };
    if_present(fs::remove_file(store.folder.join(MISSING_FILE)))?;
    open_private(&store.folder.join(LABEL_FILE))?.write_all(&postcard::to_stdvec(&label).map_err(io::Error::other)?)
}

/// Once a day, sweeps on a thread that nobody waits for: removal is slow, and a lost network share may never answer.
/// A sweep that the process's exit cuts short is taken up by the next process.
pub(super) fn sweep_if_due(home: &Home) -> io::Result<()> {
    let last = open_private(&home.data.join("last-sweep"))?;
    if age(&last.metadata()?) < DAY {
        return Ok(());
    }
    let (Some(last), home) = (Lock::if_free(last), home.clone()) else { return Ok(()) };
    let sweep = move || {
        copies::sweep(&home);
        for workspace in entries(&home.data.join("workspaces")) {
            // One that cannot be judged or removed today is tried again tomorrow.
            let _ = remove_if_abandoned(&workspace.path().join("snapshots"));
        }
        last.file().set_modified(SystemTime::now())
    };
    std::thread::Builder::new().spawn(sweep).map(drop)
}

fn remove_if_abandoned(folder: &Path) -> io::Result<()> {
    let label: Label = postcard::from_bytes(&fs::read(folder.join(LABEL_FILE))?).map_err(io::Error::other)?;
    let missing = folder.join(MISSING_FILE);
    if if_present(label.workspace.symlink_metadata())?.is_some() {
        return if_present(fs::remove_file(missing)).map(drop);
    }
    let nearest = label.workspace.ancestors().find_map(|above| above.metadata().ok());
    let patience = if nearest.is_some_and(|it| it.dev() == label.device) { DELETED_FOR } else { OUT_OF_REACH_FOR };
    // The time counts from the first sweep that missed it.
    if age(&open_private(&missing)?.metadata()?) < patience {
        return Ok(());
    }
    Store::open_alone(folder)?.map_or(Ok(()), Store::remove)?;
    // The user's answers and trust are small, and stay if there are any.
    folder.parent().map_or(Ok(()), fs::remove_dir)
}

fn age(file: &fs::Metadata) -> Duration {
    file.modified().ok().and_then(|time| time.elapsed().ok()).unwrap_or_default()
}
