//! Carries out a merge: all of it or none, and safely again after a crash.

use std::{
    collections::BTreeSet,
    fs::{self, DirBuilder, File, Permissions},
    io::{self, ErrorKind},
    os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt},
    path::Path,
};

use super::{
    ChangeSet, Entry, FileChange, SnapshotError, Snapshots, change::Digest, extras::Extras, store::Store,
    today::parents, tree::map_all,
};
use crate::workspace::disk::{
    if_present, open_regular, overlapping_waits, overwrite, replace, replace_or_overwrite, replace_with_link,
    sweep_temporaries,
};

/// More moves than this are worth starting threads for.
const MANY: usize = 8;

/// One path's way from what is there to what is wanted.
#[derive(Clone, Copy)]
struct Move<'a> {
    path: &'a Path,
    from: Option<&'a Entry>,
    to: Option<&'a Entry>,
}

impl Snapshots {
    /// Brings each path from `before` to `after`. A path that is at neither is left alone, and named in the error
    /// once the rest is done. If a write fails, those made so far are taken back.
    pub fn write(&self, changes: &ChangeSet) -> Result<(), SnapshotError> {
        let store = self.open()?;
        let mut sorted: Vec<_> = changes.files.iter().collect();
        sorted.sort_by_key(|change| &change.path);
        let (moves, strays) = self.moves(sorted.iter().map(|it| (*it, &it.before, &it.after)))?;
        let folders: BTreeSet<_> = sorted.iter().filter_map(|change| change.path.parent()).collect();
        folders.into_iter().for_each(|folder| sweep_temporaries(&self.root.join(folder)));
        if let Err(error) = self.carry_out(&store, &moves) {
            if let Ok((back, _)) = self.moves(sorted.iter().map(|it| (*it, &it.after, &it.before))) {
                let _ = self.carry_out(&store, &back);
            }
            return Err(error);
        }
        if strays.is_empty() { Ok(()) } else { Err(SnapshotError::Changed(strays)) }
    }

    /// The moves that are still to be made, and the paths that somebody else has changed.
    fn moves<'a>(
        &self,
        wanted: impl Iterator<Item = (&'a FileChange, &'a Option<Entry>, &'a Option<Entry>)>,
    ) -> Result<(Vec<Move<'a>>, Vec<String>), SnapshotError> {
        let (mut moves, mut strays) = (Vec::new(), Vec::new());
        for (FileChange { path, .. }, from, to) in wanted {
            let (from, to) = (from.as_ref(), to.as_ref());
            let largest = [from, to].into_iter().flatten().filter_map(Entry::content).map(|it| it.size()).max();
            let today = self.hashed(path, largest.unwrap_or(0))?;
            let today = today.as_ref();
            if today == to {
                continue;
            }
            // A crash can leave a folder with its mode unset, or a gap where a file and a folder change places.
            let is_swap = from.zip(to).is_some_and(|(from, to)| from.is_folder() != to.is_folder());
            if today == from || (is_folder(today) && is_folder(from)) {
                moves.push(Move { path, from, to });
            } else if (is_folder(today) && is_folder(to)) || (today.is_none() && is_swap) {
                moves.push(Move { path, from: None, to });
            } else {
                strays.push(path.display().to_string());
            }
        }
        Ok((moves, strays))
    }

    /// Folders go and come in order. Files do not depend on each other, so many are done at once.
    fn carry_out(&self, store: &Store, moves: &[Move]) -> Result<(), SnapshotError> {
        let at = |it: &Move, act: &dyn Fn(&Path) -> io::Result<()>| {
            let done = match parents(it.path).any(|above| self.root.join(above).is_symlink()) {
                true => Err(io::Error::other("a folder above it has become a link")),
                false => act(&self.root.join(it.path)),
            };
            done.map_err(|error| SnapshotError::at(it.path, error))
        };
        let take_away = |it: &Move, folders: bool| match it.from {
            Some(from) if from.is_folder() == folders && it.to.is_none_or(|to| to.is_folder() != folders) => {
                at(it, &|path| remove(path, from, it.to.is_some()))
            }
            _ => Ok(()),
        };
        let put = |it: &Move, folders: bool| match it.to {
            Some(to) if to.is_folder() == folders => at(it, &|path| create(store, path, it.from, to)),
            _ => Ok(()),
        };
        let wide = moves.len() > MANY;
        let all = || {
            moves.iter().try_for_each(|it| match it.from {
                Some(Entry::Folder { mode }) if mode & 0o700 != 0o700 => at(it, &|path| set_mode(path, mode | 0o700)),
                _ => Ok(()),
            })?;
            map_all(moves, wide, |it| take_away(it, false))?;
            moves.iter().rev().try_for_each(|it| take_away(it, true))?;
            moves.iter().try_for_each(|it| put(it, true))?;
            map_all(moves, wide, |it| put(it, false))?;
            // Folders get their modes last, since a mode may forbid writing in them.
            moves.iter().rev().try_for_each(|it| match it.to {
                Some(&Entry::Folder { mode }) => at(it, &|path| set_mode(path, mode)),
                _ => Ok(()),
            })
        };
        if wide { overlapping_waits(all) } else { all() }
    }
}

fn is_folder(entry: Option<&Entry>) -> bool {
    entry.is_some_and(Entry::is_folder)
}

fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    fs::set_permissions(path, Permissions::from_mode(mode))
}

fn remove(path: &Path, entry: &Entry, makes_way: bool) -> io::Result<()> {
    match if entry.is_folder() { fs::remove_dir(path) } else { fs::remove_file(path) } {
        // Something new has been put in it, and stays.
        Err(error) if error.kind() == ErrorKind::DirectoryNotEmpty && !makes_way => Ok(()),
        other => if_present(other).map(drop),
    }
}

fn create(store: &Store, path: &Path, from: Option<&Entry>, to: &Entry) -> io::Result<()> {
    let (mode, content, extras) = match to {
        Entry::File { mode, content, extras } => (*mode, content, extras),
        Entry::Link(target) => return replace_with_link(path, target),
        _ if path.symlink_metadata().is_ok_and(|there| there.is_dir()) => return Ok(()),
        _ => return DirBuilder::new().mode(0o700).create(path),
    };
    if from.and_then(Entry::content) == Some(content) {
        set_mode(path, mode)?;
    } else {
        put_bytes(store, path, to.object(), mode, extras)?;
    }
    let has_its_attributes = match from {
        Some(Entry::File { extras: present, .. }) => present.attributes == extras.attributes,
        _ => extras.attributes.is_empty(),
    };
    if !has_its_attributes {
        // Setting them needs a file that can be written, and an ACL changes the mode.
        set_mode(path, 0o600)?;
        extras.attributes.restore(&open_regular(path)?.0);
        set_mode(path, mode)?;
    }
    Ok(())
}

fn put_bytes(store: &Store, path: &Path, object: Option<Digest>, mode: u32, extras: &Extras) -> io::Result<()> {
    let hash = object.filter(|hash| store.holds(*hash));
    let mut bytes = File::open(store.path(hash.ok_or_else(|| io::Error::other("its kept copy is gone or damaged"))?))?;
    match if_present(path.symlink_metadata())?.filter(|old| old.is_file()) {
        None => replace(path, &mut bytes, Some(mode), None),
        // Only links that were there all along are written through. A command may have made this name a link to some
        // other file, which must stay as it is.
        Some(old) if old.nlink() > 1 && extras.shared_inode != Some(old.ino()) => {
            replace(path, &mut bytes, Some(mode), Some(&old))
        }
        Some(old) => {
            if old.nlink() > 1 {
                // Only its owner can change a file's mode, so that is not tried without need.
                if old.mode() & 0o200 == 0 {
                    set_mode(path, old.mode() | 0o200)?;
                }
                overwrite(path, &mut bytes)?;
            } else {
                replace_or_overwrite(path, &mut bytes, mode, &old)?;
            }
            if path.symlink_metadata()?.mode() & 0o7777 == mode { Ok(()) } else { set_mode(path, mode) }
        }
    }
}
