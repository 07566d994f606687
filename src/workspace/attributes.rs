//! A file's extended attributes. On Linux its access control list (ACL) is one of them.

use std::{collections::BTreeMap, fs::File, io};

use rustix::{
    fs::{XattrFlags, fgetxattr, fgetxattr_query, flistxattr, flistxattr_query, fremovexattr, fsetxattr},
    io::Errno,
};
use serde::{Deserialize, Serialize};

const ACL: &str = "system.posix_acl_access";
/// These vouch for the file's bytes, so they must not pass to new ones.
const SEALS: &[&str] = &["security.capability", "security.ima", "security.evm"];
/// The most that Linux allows in one attribute. Only a resource fork on macOS is larger.
const MAX_HELD_BYTES: usize = 64 << 10;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Attributes(BTreeMap<String, Vec<u8>>);

impl Attributes {
    pub fn of(file: &File) -> io::Result<Self> {
        let mut names = match flistxattr_query(file) {
            Ok(0) | Err(Errno::NOTSUP | Errno::NOSYS) => return Ok(Self::default()),
            length => vec![0; length?],
        };
        let length = flistxattr(file, &mut names[..])?;
        let names = str::from_utf8(&names[..length]).map_err(io::Error::other)?;
        let read = |name: &str| {
            let mut value = vec![0; fgetxattr_query(file, name)?];
            let length = fgetxattr(file, name, &mut value[..])?;
            value.truncate(length);
            Ok((name.to_owned(), value))
        };
        names.split_terminator('\0').filter(|name| !SEALS.contains(name)).map(read).collect::<io::Result<_>>().map(Self)
    }

    /// Those that a snapshot holds. A security label is not among them: the system gives one by where a file is.
    pub fn held_of(file: &File) -> Self {
        let Self(mut all) = Self::of(file).unwrap_or_default();
        all.retain(|name, value| !name.starts_with("security.") && value.len() <= MAX_HELD_BYTES);
        Self(all)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Gives a new file these attributes, and no ACL but theirs: it may have inherited one from its folder.
    pub fn pass_to(&self, new: &File) -> io::Result<()> {
        let present = Self::of(new)?;
        if present.0.contains_key(ACL) && !self.0.contains_key(ACL) {
            fremovexattr(new, ACL)?;
        }
        self.missing_from(&present).try_for_each(|(name, value)| set(new, name, value))
    }

    /// Makes these the held attributes of a file, as far as the system lets its user.
    pub fn restore(&self, file: &File) {
        let present = Self::held_of(file);
        for name in present.0.keys().filter(|name| !self.0.contains_key(*name)) {
            let _ = fremovexattr(file, name);
        }
        self.missing_from(&present).for_each(|(name, value)| drop(set(file, name, value)));
    }

    /// The ACL comes last, since it may take away the right to set the others.
    fn missing_from(&self, present: &Self) -> impl Iterator<Item = (&String, &Vec<u8>)> {
        let in_order = self.0.iter().filter(|(name, _)| *name != ACL).chain(self.0.get_key_value(ACL));
        in_order.filter(|(name, value)| present.0.get(*name) != Some(*value))
    }
}

fn set(file: &File, name: &str, value: &[u8]) -> io::Result<()> {
    Ok(fsetxattr(file, name, value, XattrFlags::empty())?)
}
