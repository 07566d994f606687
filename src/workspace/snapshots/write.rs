//! Carries out a merge: all of it or none, and safely again after a crash.

use std::{
    collections::BTreeSet,
    fs::{self, DirBuilder, File, Permissions},
    io::{self, ErrorKind},
    os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt},
    path::Path,
};

use super::{ChangeSet, Entry, FileChange, SnapshotError, Snapshots, store::Store, today::parents, tree::map_all};
use crate::workspace::disk::{if_present, overlapping_waits, overwrite, replace, replace_with_link, sweep_temporaries};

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
    let Entry::File { mode, content, inode } = to else {
        return match to {
            Entry::Link(target) => replace_with_link(path, target),
            _ if path.symlink_metadata().is_ok_and(|there| there.is_dir()) => Ok(()),
            _ => DirBuilder::new().mode(0o700).create(path),
        };
    };
    if from.and_then(Entry::content) == Some(content) {
        return set_mode(path, *mode);
    }
    let hash = to.object().filter(|hash| store.holds(*hash));
    let object = store.path(hash.ok_or_else(|| io::Error::other("its kept copy is gone or damaged"))?);
    let old = if_present(path.symlink_metadata())?.filter(|old| old.is_file());
    // Only links that were there all along are written through. A command may have made this name a link to some
    // other file, which must stay as it is.
    if old.as_ref().is_some_and(|old| old.nlink() > 1 && inode.0 == Some(old.ino())) {
        set_mode(path, mode | 0o200)?;
        overwrite(path, &mut File::open(&object)?)?;
        return set_mode(path, *mode);
    }
    match replace(path, &mut File::open(&object)?, Some(*mode), old.as_ref()) {
        // The file has another owner, or its folder cannot be written.
        Err(error) if error.kind() == ErrorKind::PermissionDenied && old.is_some() => {
            overwrite(path, &mut File::open(&object)?)
        }
        done => done,
    }
}
