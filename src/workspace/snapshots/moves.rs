//! Moves between what snapshots hold and what they do not. Replaying only the half that removes would lose the file.
//!
//! A file that is moved keeps its time of modification, so it is older than the step in which it turns up.

use std::{
    collections::{HashMap, HashSet},
    fs::Metadata,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use super::{
    ChangeSet, FileChange,
    change::{Content, Entry},
};
use crate::{plan::is_cache, repo::stamp::changed_time};

/// The kernel stamps files by a clock that may lag by a tick.
const TICK: Duration = Duration::from_millis(10);
/// How many names in an ignored folder are looked at for a file that was moved there.
const MAX_NAMES: usize = 2_000;

/// Fills in `moved_from`, for a step that has just ended. Most steps remove nothing, and cost no look at the disk.
pub(super) fn note_moves(root: &Path, files: &mut [FileChange], began: SystemTime) {
    if files.iter().all(|change| change.after.is_some() && !change.is_only_noticed()) {
        return;
    }
    let began = began - TICK;
    let is_old = |found: &Metadata| found.modified().is_ok_and(|time| time < began);
    let was_moved = |found: &Metadata| is_old(found) && changed_time(found).is_some_and(|time| time >= began);
    let own = |change: &&FileChange| !is_by_product(change);
    let is_gone = |change: &&FileChange| {
        change.after.is_none() || (change.is_only_noticed() && !root.join(&change.path).exists())
    };
    let (lost, removed): (Vec<_>, Vec<_>) =
        files.iter().filter(own).filter(is_gone).partition(|change| is_unheld(&change.before));
    let renamed: HashSet<_> = removed.iter().filter_map(|change| change.before.as_ref()?.object()).collect();
    let written: HashSet<_> = files.iter().filter_map(|change| change.after.as_ref()?.object()).collect();
    let vanished = removed
        .iter()
        .find(|change| change.before.as_ref().and_then(Entry::object).is_some_and(|hash| !written.contains(&hash)));

    let from_sight = |change: &FileChange| {
        let origin = vanished.filter(|_| is_unheld(&change.after))?;
        let place = root.join(if change.path.ends_with("*") { change.path.parent()? } else { &change.path });
        let names = ignore::WalkBuilder::new(place).standard_filters(false).build().flatten().take(MAX_NAMES);
        names.filter_map(|name| name.metadata().ok()).any(|found| was_moved(&found)).then_some(*origin)
    };
    let into_sight = |change: &FileChange| {
        let arrived = change.after.as_ref().filter(|_| change.before.is_none())?;
        let length = arrived.content().filter(|_| arrived.object().is_none_or(|hash| !renamed.contains(&hash)))?.size();
        let may_be = |lost: &&&FileChange| content(&lost.before).is_none_or(|was| was.size() == length);
        lost.iter()
            .find(may_be)
            .filter(|_| root.join(&change.path).metadata().is_ok_and(|found| is_old(&found)))
            .copied()
    };
    let origin =
        |change: &FileChange| into_sight(change).or_else(|| from_sight(change)).filter(|_| !is_by_product(change));
    let origins: Vec<Option<PathBuf>> =
        files.iter().map(|change| origin(change).and_then(|origin| origin.path.to_str().map(PathBuf::from))).collect();
    files.iter_mut().zip(origins).for_each(|(change, origin)| change.moved_from = origin);
}

impl ChangeSet {
    /// What this step left in a form that cannot be carried out of a copy, if the step is no good without it.
    pub fn uncarried(&self) -> Option<&Path> {
        let mut unheld = self.files.iter().filter(|change| is_unheld(&change.after) && !is_by_product(change));
        unheld.find(|change| change.moved_from.is_some() || !change.ignored).map(|change| &*change.path)
    }
}

/// The files that the steps moved from where undo cannot restore them, each with that place.
pub(super) fn only_copies(steps: &[ChangeSet]) -> HashMap<&Path, &Path> {
    let (mut copies, mut contents) = (HashMap::new(), Vec::<(&Content, &Path)>::new());
    for step in steps {
        let unheld = step.files.iter().filter(|change| is_unheld(&change.before));
        let unheld: HashSet<&Path> = unheld.map(|change| &*change.path).collect();
        let removed = step.files.iter().filter(|change| change.after.is_none());
        contents.extend(removed.filter_map(|change| Some((content(&change.before)?, *copies.get(&*change.path)?))));
        for change in step.files.iter().filter(|change| change.before.is_none()) {
            // A later step may move it on.
            let moved_on =
                || contents.iter().find(|(was, _)| Some(*was) == content(&change.after)).map(|(_, origin)| *origin);
            let origin = change.moved_from.as_deref().filter(|origin| unheld.contains(origin)).or_else(moved_on);
            copies.extend(origin.map(|origin| (&*change.path, origin)));
        }
    }
    copies
}

fn content(entry: &Option<Entry>) -> Option<&Content> {
    entry.as_ref()?.content()
}

fn is_unheld(entry: &Option<Entry>) -> bool {
    matches!(entry, Some(Entry::Unwatched | Entry::File { content: Content::Unkept { .. }, .. }))
}

fn is_by_product(change: &FileChange) -> bool {
    let path = change.path.to_string_lossy();
    // Without something in it, `target` alone is not known for a cache.
    is_cache(&path) || (change.is_folder() && is_cache(&format!("{path}/debug")))
}
