//! Works out what of a plan's changes to one file is still to be committed.
//!
//! The record says what planwright has committed. People also commit, amend and discard by hand, so the rest is
//! compared with the file in `HEAD` and with the file as it is today.

use super::version::{Version, distance, is_side, merge, replay};
use crate::{
    store::{Held, StepId},
    workspace::{FileChange, SnapshotError, Snapshots},
};

type Result<T> = std::result::Result<T, SnapshotError>;

pub struct Change {
    pub step: StepId,
    pub change: FileChange,
    /// The commit that it goes in. None if it has been undone.
    pub commit: Option<usize>,
}

/// One file's changes, oldest first, and its versions.
pub struct History {
    pub changes: Vec<Change>,
    /// What `HEAD` is on record to hold, and the file as it was before that.
    pub held: Held,
    pub base: Version,
    pub head: Version,
    /// In the user's index, unless that is the same as `HEAD`.
    pub staged: Option<Version>,
    pub today: Version,
}

/// The file in one commit.
pub struct Next {
    pub commit: usize,
    pub version: Version,
    pub held: Held,
    /// What the user's index should then have, if it has something of their own and that fits.
    pub staged: Option<Version>,
}

pub enum Uncommitted {
    /// The changes do not fit on `HEAD`.
    Conflict,
    /// The user has taken them out of the file, or committed them in a way that cannot be recognised.
    Gone,
    /// `is_overwritten`: today's file does not have all that these add.
    Commits { next: Vec<Next>, is_overwritten: bool },
}

impl History {
    /// Commit 0 takes out what was committed and has been undone since.
    pub fn uncommitted(&self, snapshots: &Snapshots) -> Result<Uncommitted> {
        let Self { head, today, .. } = self;
        let mut next = Vec::new();
        if today == head {
            return Ok(Uncommitted::Commits { next, is_overwritten: false });
        }
        let Some((start, mut held)) = self.without_undone(snapshots)? else { return Ok(Uncommitted::Conflict) };
        let is_pending = |change: &&Change| !held.applied.contains(&change.step) && !held.found.contains(&change.step);
        let mut pending: Vec<&Change> = self.standing().filter(is_pending).collect();
        let by_hand = included(snapshots, &pending, &start)?.unwrap_or(0);
        held.found.extend(pending.drain(..by_hand).map(|change| change.step));

        next.push(Next { commit: 0, version: start.clone(), held: held.clone(), staged: None });
        let mut done = 0;
        for group in pending.chunk_by(|one, next| one.commit == next.commit) {
            done += group.len();
            let Some(version) = replay(snapshots, files(&pending[..done]), &start)? else {
                return Ok(Uncommitted::Conflict);
            };
            held.applied.extend(group.iter().map(|change| change.step));
            let commit = group[0].commit.unwrap_or_default();
            next.pop_if(|last| last.commit == commit);
            let staged = self.staged_after(snapshots, &pending, done)?;
            next.push(Next { commit, version, held: held.clone(), staged });
        }
        for next in next.iter_mut().filter(|next| next.staged.is_none()) {
            next.staged = self.staged.as_ref().and_then(|staged| merge(head, staged, &next.version));
        }

        let last = next.last().map_or(head, |last| &last.version);
        let (before, after) = (distance(head, today), distance(last, today));
        // Changes that have been rewritten, and not taken out, conflict with today's file.
        if after > before && replay(snapshots, files(&pending), today)?.is_some() {
            return Ok(Uncommitted::Gone);
        }
        Ok(Uncommitted::Commits { is_overwritten: distance(head, last) + after > before, next })
    }

    fn standing(&self) -> impl Iterator<Item = &Change> {
        self.changes.iter().filter(|change| change.commit.is_some())
    }

    /// `HEAD`'s file less the committed changes that have been undone, and what it then holds. None is a conflict.
    fn without_undone(&self, snapshots: &Snapshots) -> Result<Option<(Version, Held)>> {
        let was: Vec<&Change> = self.changes.iter().filter(|change| self.held.applied.contains(&change.step)).collect();
        let kept: Vec<&Change> = was.iter().copied().filter(|change| change.commit.is_some()).collect();
        let held = Held { applied: kept.iter().map(|change| change.step).collect(), ..self.held.clone() };
        if kept.len() == was.len() {
            return Ok(Some((self.head.clone(), held)));
        }
        // The steps are not simply reversed, which would also bring back uncommitted lines that they had removed.
        let versions = replay(snapshots, files(&was), &self.base)?.zip(replay(snapshots, files(&kept), &self.base)?);
        Ok(versions.and_then(|(was, kept)| merge(&was, &self.head, &kept)).map(|version| (version, held)))
    }

    /// The staged file after the first `done` changes, if the user staged it somewhere along their way.
    fn staged_after(&self, snapshots: &Snapshots, pending: &[&Change], done: usize) -> Result<Option<Version>> {
        let Some(staged) = &self.staged else { return Ok(None) };
        let Some(has) = included(snapshots, pending, staged)? else { return Ok(None) };
        replay(snapshots, files(&pending[has.min(done)..done]), staged)
    }
}

fn files<'a>(changes: &'a [&Change]) -> impl Iterator<Item = &'a FileChange> {
    changes.iter().map(|change| &change.change)
}

/// How many of the changes had been made when the file was last exactly this version, if it ever was.
fn included(snapshots: &Snapshots, changes: &[&Change], version: &Version) -> Result<Option<usize>> {
    for (index, Change { change, .. }) in changes.iter().enumerate().rev() {
        for (side, count) in [(&change.after, index + 1), (&change.before, index)] {
            if is_side(snapshots, side, version)? {
                return Ok(Some(count));
            }
        }
    }
    Ok(None)
}
