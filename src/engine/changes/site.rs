//! A folder that work happens in: the workspace, or a copy of it.

use std::{
    path::{Path, PathBuf},
    sync::{Arc, Once},
};

use parking_lot::Mutex;

use crate::{
    config::Home,
    engine::{error::Result, project::Project, runner::Verdict},
    plan::PlanTask,
    safety::sandbox,
    store::Place,
    workspace::{CopyError, SnapshotError, Snapshots, WorkCopy},
};

pub struct Site {
    pub root: PathBuf,
    /// Where the changes made here stand.
    pub place: Place,
    pub snapshots: Snapshots,
    /// Held across each change, so that no change is counted twice or as someone else's.
    pub writing: Arc<tokio::sync::Mutex<()>>,
    /// The last check's result, for as long as nothing else has run or could have changed.
    last_check: Mutex<Option<(String, Verdict)>>,
    warmed: Once,
    _copy: Option<WorkCopy>,
}

impl Site {
    pub fn workspace(home: &Home, root: &Path) -> Arc<Self> {
        Self::new(root.to_owned(), Place::Workspace, Snapshots::new(home, root), None)
    }

    /// The inner error says why there can be no copy.
    pub async fn copy(project: &Project, place: Place) -> Result<Result<Arc<Self>, CopyError>> {
        let copies = project.copies.clone();
        let copy = tokio::task::spawn_blocking(move || copies.acquire(sandbox::can_mount())).await?;
        Ok(copy.map(|copy| Self::new(copy.root().to_owned(), place, project.site.snapshots.of_copy(&copy), Some(copy))))
    }

    fn new(root: PathBuf, place: Place, snapshots: Snapshots, copy: Option<WorkCopy>) -> Arc<Self> {
        let (writing, last_check) = Default::default();
        Arc::new(Self { root, place, snapshots, writing, last_check, warmed: Once::new(), _copy: copy })
    }

    /// Works with the snapshots off the engine's thread.
    pub async fn with<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Snapshots) -> Result<T, SnapshotError> + Send + 'static,
    ) -> Result<T> {
        let site = self.clone();
        Ok(tokio::task::spawn_blocking(move || work(&site.snapshots)).await??)
    }

    /// Takes the first snapshot in the background. If that fails, the first call that needs one says why.
    pub fn warm(self: &Arc<Self>) {
        self.warmed.call_once(|| {
            let site = self.clone();
            tokio::task::spawn_blocking(move || site.snapshots.warm());
        });
    }

    /// Whether the files that a task declares can be merged back from a copy. Those in ignored folders cannot.
    pub fn can_carry<'a>(&self, task: &'a PlanTask) -> bool {
        let folder = |file: &'a String| {
            if self.root.join(file).is_dir() { Some(&**file) } else { file.rsplit_once('/').map(|(folder, _)| folder) }
        };
        let mut folders = task.files.iter().filter_map(folder);
        !folders.any(|folder| self.snapshots.is_ignored(&Path::new(folder).join("any")))
    }

    pub fn remember_check(&self, key: String, verdict: Verdict) {
        *self.last_check.lock() = Some((key, verdict));
    }

    pub fn known_check(&self, key: &str) -> Option<Verdict> {
        self.last_check.lock().as_ref().filter(|(known, _)| known == key).map(|(_, verdict)| verdict.clone())
    }

    pub fn forget_check(&self) {
        *self.last_check.lock() = None;
    }
}
