//! A file as git sees it, and what recorded changes make of one.

use std::{fs, io, os::unix::fs::PermissionsExt, path::Path};

use bstr::ByteSlice;

use crate::workspace::{ChangeSet, Entry, FileChange, SnapshotError, Snapshots, diff_bytes, merge_text};

/// None is a file that is not there.
pub type Version = Option<Blob>;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Blob {
    pub kind: Kind,
    /// For a link, its target.
    pub bytes: Vec<u8>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    File,
    Program,
    Link,
}

impl Kind {
    fn of_mode(mode: u32) -> Self {
        if mode & 0o100 == 0 { Self::File } else { Self::Program }
    }

    fn of(entry: &Option<Entry>) -> Option<Self> {
        match entry.as_ref()? {
            Entry::File { mode, .. } => Some(Self::of_mode(*mode)),
            Entry::Link(_) => Some(Self::Link),
            Entry::Folder { .. } | Entry::Unwatched => None,
        }
    }
}

pub fn read(path: &Path) -> io::Result<Version> {
    Ok(match path.symlink_metadata() {
        Ok(found) if found.is_symlink() => {
            Some(Blob { kind: Kind::Link, bytes: fs::read_link(path)?.into_os_string().into_encoded_bytes() })
        }
        Ok(found) if found.is_file() => {
            Some(Blob { kind: Kind::of_mode(found.permissions().mode()), bytes: fs::read(path)? })
        }
        _ => None,
    })
}

/// Whether one side of a change is exactly this version.
pub fn is_side(snapshots: &Snapshots, side: &Option<Entry>, version: &Version) -> Result<bool, SnapshotError> {
    Ok(match (side, version) {
        (Some(entry), Some(blob)) => Kind::of(side) == Some(blob.kind) && snapshots.has_bytes(entry, &blob.bytes)?,
        _ => Kind::of(side).is_none() && version.is_none(),
    })
}

/// One file's changes, merged onto another version of it. None is a conflict.
pub fn replay<'a>(
    snapshots: &Snapshots,
    changes: impl IntoIterator<Item = &'a FileChange>,
    onto: &Version,
) -> Result<Option<Version>, SnapshotError> {
    let changes = ChangeSet { files: changes.into_iter().cloned().collect() };
    let Some(path) = changes.files.first().map(|change| change.path.clone()) else { return Ok(Some(onto.clone())) };
    let last_new_kind = changes.files.iter().rfind(|change| Kind::of(&change.before) != Kind::of(&change.after));
    let kind = last_new_kind.map_or(onto.as_ref().map(|blob| blob.kind), |change| Kind::of(&change.after));
    let bytes = snapshots.onto(&[changes], &path, onto.as_ref().map(|blob| &*blob.bytes))?;
    Ok(bytes.map(|bytes| bytes.map(|bytes| Blob { kind: kind.unwrap_or(Kind::File), bytes })))
}

/// Both sides' changes to `base`. None is a conflict.
pub fn merge(base: &Version, ours: &Version, theirs: &Version) -> Option<Version> {
    match (base, ours, theirs) {
        (Some(base), Some(ours), Some(theirs)) => {
            let kind = if theirs.kind == base.kind { ours.kind } else { theirs.kind };
            merge_text(&base.bytes, &ours.bytes, &theirs.bytes).map(|bytes| Some(Blob { kind, bytes }))
        }
        _ if ours == base || ours == theirs => Some(theirs.clone()),
        _ => (theirs == base).then(|| ours.clone()),
    }
}

/// How many lines differ. Git may have given one of them other line ends.
pub fn distance(one: &Version, other: &Version) -> usize {
    let [one, other] = [one, other].map(|version| version.as_ref().map(|blob| blob.bytes.replace("\r\n", "\n")));
    let diff = diff_bytes(String::new(), one.as_deref(), other.as_deref());
    // Binary files have no lines.
    ((diff.added + diff.removed) as usize).max(usize::from(one != other))
}
