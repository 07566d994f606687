//! The lock that allows one runner for a workspace.

use std::{
    fs::{File, TryLockError},
    path::Path,
};

use super::{StoreError, open::private_file};
use crate::config::Home;

/// Held while a plan runs or files are put back. The system frees it however the process ends.
#[derive(Debug)]
pub struct RunLock(#[expect(dead_code, reason = "closing the file frees the lock")] File);

impl RunLock {
    /// None if another runner has it.
    pub fn take(home: &Home, workspace: &Path) -> Result<Option<Self>, StoreError> {
        let folder = home.workspace_folder(workspace);
        let path = folder.join("run.lock");
        let file = Home::create_private(&folder).and_then(|()| private_file(&path)).map_err(StoreError::io(&path))?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(source)) => Err(StoreError::Io { path, source }),
        }
    }
}
