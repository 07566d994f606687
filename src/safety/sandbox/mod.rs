//! The kernel sandboxes that confine commands.

use std::{
    ffi::OsString,
    io,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use super::{Confinement, ToolExecutionContext, launcher::Launcher};
use crate::config::Home;

/// Whether commands can be confined in this workspace.
pub fn available(_home: &Home, _workspace: &Path) -> bool {
    false
}

/// Whether a copy can be mounted over the original's path.
pub fn can_mount() -> bool {
    false
}

pub struct Probe {
    pub name: String,
    pub in_force: bool,
    pub detail: String,
}

pub async fn doctor(_launcher: &Launcher, _home: &Home, _workspace: &Path) -> Vec<Probe> {
    vec![Probe { name: "sandbox".into(), in_force: false, detail: "not built yet".into() }]
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Report {}

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Filter;

#[derive(Serialize, Deserialize)]
pub(super) struct Profile;

impl Profile {
    pub fn new(
        confinement: &Confinement,
        context: &ToolExecutionContext,
        _home: &Home,
        _temp: impl FnOnce() -> io::Result<PathBuf>,
    ) -> io::Result<Option<Self>> {
        match (confinement, &context.original) {
            (Confinement::None, None) => Ok(None),
            _ => Err(io::Error::other("there is no sandbox to confine it")),
        }
    }

    pub fn as_seen(&self, folder: &Path) -> PathBuf {
        folder.to_owned()
    }

    pub fn variables(&self) -> Vec<(OsString, OsString)> {
        Vec::new()
    }

    pub fn filter(&self) -> Option<Filter> {
        Some(Filter)
    }

    pub fn temp(&self) -> Option<&Path> {
        None
    }
}

#[derive(Default)]
pub(super) struct Warden {}

impl Warden {
    pub fn prepare(&mut self, _profile: &Profile) -> io::Result<Entry> {
        Ok(Entry)
    }

    pub fn finish(&mut self) -> Report {
        Report {}
    }
}

pub(super) struct Entry;

impl Entry {
    pub fn enter(&self) -> rustix::io::Result<()> {
        Err(rustix::io::Errno::NOSYS)
    }
}
