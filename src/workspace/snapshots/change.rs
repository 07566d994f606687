//! What a step changed. These types are stored as JSON, so their serialised form must stay readable.

use std::path::PathBuf;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};

use super::extras::Extras;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ChangeSet {
    /// Sorted by path, so a folder comes before what is in it.
    pub files: Vec<FileChange>,
}

impl ChangeSet {
    pub fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    pub fn only(&self, keep: impl Fn(&FileChange) -> bool) -> ChangeSet {
        Self { files: self.files.iter().filter(|change| keep(change)).cloned().collect() }
    }

    pub(super) fn objects(&self) -> impl Iterator<Item = Digest> {
        self.files.iter().flat_map(|change| [&change.before, &change.after]).flatten().filter_map(Entry::object)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct FileChange {
    /// Relative to the workspace; absolute if it is outside.
    #[serde(with = "any_path")]
    pub path: PathBuf,
    pub before: Option<Entry>,
    pub after: Option<Entry>,
    /// Git ignores it and does not track it, or it is in a well-known cache.
    pub ignored: bool,
    /// Where it seems to have been moved from, if snapshots do not hold one of the two places.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub moved_from: Option<PathBuf>,
}

impl FileChange {
    /// Whether no file or link is involved, only a folder.
    pub fn is_folder(&self) -> bool {
        [&self.before, &self.after].into_iter().flatten().all(Entry::is_folder)
    }

    /// Whether all that is known is that something changed here, in an ignored folder.
    pub fn is_only_noticed(&self) -> bool {
        matches!((&self.before, &self.after), (Some(Entry::Unwatched), Some(Entry::Unwatched)))
    }
}

/// What is at a path.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Entry {
    File {
        mode: u32,
        content: Content,
        #[serde(rename = "inode")]
        extras: Extras,
    },
    Link(#[serde(with = "any_path")] PathBuf),
    Folder {
        mode: u32,
    },
    /// A folder that snapshots do not look into. On both sides of a change, it is something that changed in one.
    Unwatched,
}

impl Entry {
    pub fn is_folder(&self) -> bool {
        matches!(self, Self::Folder { .. } | Self::Unwatched)
    }

    pub(super) fn content(&self) -> Option<&Content> {
        match self {
            Self::File { content, .. } => Some(content),
            _ => None,
        }
    }

    pub(super) fn object(&self) -> Option<Digest> {
        match self.content()? {
            Content::Kept { hash, .. } => Some(*hash),
            Content::Unkept { .. } => None,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Content {
    Kept {
        hash: Digest,
        size: u64,
    },
    /// Too large or unreadable. It is known by its size and its modification time in nanoseconds.
    Unkept {
        size: u64,
        modified: i64,
    },
}

impl Content {
    pub(super) fn size(&self) -> u64 {
        let (Self::Kept { size, .. } | Self::Unkept { size, .. }) = self;
        *size
    }
}

/// The name of an object: the BLAKE3 hash of its bytes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Digest(pub(super) blake3::Hash);

impl Serialize for Digest {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            serializer.serialize_str(&self.0.to_hex())
        } else {
            serializer.serialize_bytes(self.0.as_bytes())
        }
    }
}

impl<'de> Deserialize<'de> for Digest {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            blake3::Hash::from_hex(String::deserialize(deserializer)?).map(Self).map_err(D::Error::custom)
        } else {
            blake3::Hash::from_slice(<&[u8]>::deserialize(deserializer)?).map(Self).map_err(D::Error::custom)
        }
    }
}

/// Serde refuses a path that is not UTF-8, and file systems do not. In JSON such a path is an array of bytes.
pub(super) mod any_path {
    use std::{
        ffi::OsStr,
        os::unix::ffi::OsStrExt,
        path::{Path, PathBuf},
    };

    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
        match serializer.is_human_readable().then(|| path.to_str()).flatten() {
            Some(text) => serializer.serialize_str(text),
            None => serializer.serialize_bytes(path.as_os_str().as_bytes()),
        }
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<PathBuf, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged)]
        enum Written {
            Text(String),
            Bytes(Vec<u8>),
        }
        if !deserializer.is_human_readable() {
            return Ok(OsStr::from_bytes(<&[u8]>::deserialize(deserializer)?).into());
        }
        Ok(match Written::deserialize(deserializer)? {
            Written::Text(text) => text.into(),
            Written::Bytes(bytes) => OsStr::from_bytes(&bytes).into(),
        })
    }
}
