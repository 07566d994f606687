//! The kernel sandboxes that confine commands. `docs/sandbox.md` says what they protect.
//!
//! planwright works out a [`Profile`] for each command. The command's keeper enforces it through a [`Warden`], and
//! answers with a [`Report`].

mod caches;
mod denial;
mod doctor;
mod git;
mod guard;
#[cfg(target_os = "linux")]
mod linux;
mod profile;
#[cfg(not(target_os = "linux"))]
mod seatbelt;
mod veil;

use std::{
    io,
    path::{Path, PathBuf},
};

pub use denial::Denial;
pub(super) use denial::Evidence;
pub use doctor::{Probe, doctor};
pub use guard::SetAside;
#[cfg(target_os = "linux")]
use linux as system;
#[cfg(target_os = "linux")]
pub(super) use linux::vfork;
pub(super) use profile::{Filter, Profile, Sandbox, hidden_paths};
#[cfg(not(target_os = "linux"))]
use seatbelt as system;
use serde::{Deserialize, Serialize};
pub(super) use system::Entry;
pub use veil::Veil;

use self::guard::Guard;
use crate::config::{Home, resolve_or_keep};

/// Why commands cannot be confined.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
enum Unavailable {
    #[error("{0}")]
    System(String),
    #[error("the workspace holds your home folder; start planwright in a project's folder")]
    HoldsHome,
    #[error("the workspace holds {}, which cannot be hidden here; move it or work in another folder", .0.display())]
    HoldsSecrets(PathBuf),
}

/// Whether commands can be confined in this workspace.
pub fn available(home: &Home, workspace: &Path) -> bool {
    check(home, workspace).is_ok()
}

/// Like [`available`], with the reason.
fn check(home: &Home, workspace: &Path) -> Result<(), Unavailable> {
    check_with(home, workspace, &hidden_paths(home))
}

fn check_with(home: &Home, workspace: &Path, hidden: &[PathBuf]) -> Result<(), Unavailable> {
    system::support().map_err(Unavailable::System)?;
    if home.user.as_deref().is_some_and(|user| resolve_or_keep(user).starts_with(workspace)) {
        return Err(Unavailable::HoldsHome);
    }
    match hidden.iter().find(|path| path.starts_with(workspace)) {
        Some(path) if path == workspace || !system::can_carve() => Err(Unavailable::HoldsSecrets(path.clone())),
        _ => Ok(()),
    }
}

/// Whether a copy can be mounted over the original's path.
pub fn can_mount() -> bool {
    system::can_mount()
}

/// What the sandbox saw of one command.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Report {
    /// The first few; None if there was no broker to record them. The kernel's own, of file access, leave no record.
    pub refusals: Option<Vec<Refusal>>,
    pub set_aside: Vec<SetAside>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Refusal {
    /// A connection to this address.
    Connection(String),
    /// A socket of a kind that could reach the network. Programs also open these for harmless look-ups.
    Network,
    UnixSocket(#[serde(with = "any_path")] PathBuf),
    /// A change of this file's mode, owner or times.
    Metadata(#[serde(with = "any_path")] PathBuf),
}

/// A command chooses the paths in its report, and serde refuses a `PathBuf` that is not UTF-8.
mod any_path {
    use std::{
        ffi::OsString,
        path::{Path, PathBuf},
    };

    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub fn serialize<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
        path.as_os_str().serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<PathBuf, D::Error> {
        OsString::deserialize(deserializer).map(PathBuf::from)
    }
}

/// Enforces profiles inside a keeper, one command after another.
#[derive(Default)]
pub(super) struct Warden {
    enforcer: system::Enforcer,
    guard: Option<Guard>,
}

impl Warden {
    pub fn prepare(&mut self, profile: &Profile) -> io::Result<Entry> {
        self.guard = profile.guarded.as_ref().map(Guard::before);
        let protected = self.guard.as_mut().filter(|_| profile.carves).map(Guard::leave_to_kernel);
        self.enforcer.prepare(profile, &protected.unwrap_or_default())
    }

    /// Comes when the command's whole tree is gone.
    pub fn finish(&mut self) -> Report {
        let set_aside = self.guard.take().map(Guard::after).unwrap_or_default();
        Report { refusals: self.enforcer.finish(), set_aside }
    }
}
