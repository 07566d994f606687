//! What a file has besides its bytes and its mode.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::workspace::attributes::Attributes;

/// Undo needs these to put a file back whole, but they are no part of what the file is: any two are equal.
#[derive(Debug, Clone, Default, Eq)]
pub struct Extras {
    /// The inode, if the file has hard links. It tells undo whether to write through them.
    pub(super) shared_inode: Option<u64>,
    pub(super) attributes: Attributes,
}

impl PartialEq for Extras {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

/// Most files have no attributes, and are stored as an optional inode alone. Postcard writes that as it would the first
/// two variants.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Stored {
    Neither,
    Inode(u64),
    Both(Option<u64>, Attributes),
}

#[derive(Deserialize)]
#[serde(untagged)]
enum InJson {
    Inode(Option<u64>),
    More(Stored),
}

impl Serialize for Extras {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if self.attributes.is_empty() {
            self.shared_inode.serialize(serializer)
        } else {
            Stored::Both(self.shared_inode, self.attributes.clone()).serialize(serializer)
        }
    }
}

impl<'de> Deserialize<'de> for Extras {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let stored = if deserializer.is_human_readable() {
            match InJson::deserialize(deserializer)? {
                InJson::Inode(inode) => inode.map_or(Stored::Neither, Stored::Inode),
                InJson::More(stored) => stored,
            }
        } else {
            Stored::deserialize(deserializer)?
        };
        Ok(match stored {
            Stored::Neither => Self::default(),
            Stored::Inode(inode) => Self { shared_inode: Some(inode), ..Self::default() },
            Stored::Both(shared_inode, attributes) => Self { shared_inode, attributes },
        })
    }
}
