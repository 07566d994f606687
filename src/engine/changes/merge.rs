//! Merges recorded steps into today's files, or out of them, so that a crash at any point can be made good.

use std::{collections::HashSet, sync::Arc};

use super::{Site, change_sets};
use crate::{
    engine::{error::Result, plans::stale, project::Project},
    plan,
    store::{Owner, Place, Step, StepId, StepKind, Tables},
    workspace::{ChangeSet, Direction, Merge, SnapshotError, Snapshots},
};

/// Works out the merge, and writes nothing. Caches and what only checks wrote are rewritten all the time, so a conflict
/// in those alone leaves them as they are rather than stop it.
pub async fn merge(site: &Arc<Site>, steps: &[Step], direction: Direction) -> Result<Merge> {
    let meant = steps.iter().filter(|step| step.kind != StepKind::Check).flat_map(|step| &step.changes.files);
    let meant: HashSet<String> =
        meant.map(|change| change.path.display().to_string()).filter(|path| !plan::is_cache(path)).collect();
    let sets = change_sets(steps);
    site.with(move |snapshots| {
        let merge = snapshots.merge(&sets, direction)?;
        if merge.conflicts.is_empty() || merge.conflicts.iter().any(|path| meant.contains(path)) {
            return Ok(merge);
        }
        let left: HashSet<String> = merge.conflicts.into_iter().collect();
        let rest: Vec<ChangeSet> =
            sets.iter().map(|set| set.only(|change| !left.contains(&change.path.display().to_string()))).collect();
        let mut merge = snapshots.merge(&rest, direction)?;
        let mut left: Vec<String> = left.into_iter().filter(|path| !plan::is_cache(path)).collect();
        left.sort_unstable();
        merge
            .unrestorable
            .extend(left.iter().map(|path| format!("{path}: a check wrote it, and it has changed since")));
        Ok(merge)
    })
    .await
}

/// Writes a merge's changes, and then stores what they mean (`also`). They are recorded first, so that if anything
/// fails in between, even the process, they can be taken back.
pub async fn write(
    project: &Project,
    site: &Arc<Site>,
    owner: Owner,
    kind: StepKind,
    changes: ChangeSet,
    also: impl FnOnce(&Tables<'_>, StepId) -> rusqlite::Result<()>,
) -> Result<()> {
    let (root, plan) = (project.workspace(), owner.plan.filter(|_| site.place == Place::Workspace));
    let _hold = site.writing.lock().await;
    site.forget_check();
    // A file that someone else had changed stays stale, though the plan now changes it too.
    let stale = plan.map(|plan| stale::changed_in(project, plan, root)).transpose()?.unwrap_or_default();
    let own = changes.only(|change| !stale.iter().any(|file| change.path.as_os_str() == file.as_str()));
    let step = project.store.write(|tables| {
        let step = tables.add_step(root, owner, kind, site.place, &changes)?;
        tables.set_unwritten(step, true)?;
        plan.map_or(Ok(()), |plan| tables.set_call_in_flight(plan, true)).map(|()| step)
    })?;
    let wanted = changes.clone();
    let written = site.with(move |snapshots| snapshots.write(&wanted)).await.and_then(|()| {
        Ok(project.store.write(|tables| {
            tables.set_unwritten(step, false)?;
            also(tables, step)?;
            let Some(plan) = plan else { return Ok(()) };
            stale::accept(tables, plan, root, &own)?;
            tables.set_call_in_flight(plan, false)
        })?)
    });
    // If this fails as well, the record stays, and the next runner tries again.
    if written.is_err() && site.with(move |snapshots| take_back(snapshots, changes)).await.is_ok() {
        project.store.write(|tables| {
            tables.delete_step(step)?;
            plan.map_or(Ok(()), |plan| tables.set_call_in_flight(plan, false))
        })?;
    }
    written
}

/// Reverses whatever part of the changes has been written. A file that someone else has changed since is theirs.
pub(super) fn take_back(snapshots: &Snapshots, mut changes: ChangeSet) -> Result<(), SnapshotError> {
    changes.files.iter_mut().for_each(|change| std::mem::swap(&mut change.before, &mut change.after));
    match snapshots.write(&changes) {
        Err(SnapshotError::Changed(_)) => Ok(()),
        done => done,
    }
}

/// Records that the steps now stand in `place`, after everything that stood there before.
pub fn relocate(tables: &Tables<'_>, project: &Project, steps: &[Step], place: Place) -> rusqlite::Result<()> {
    steps.iter().try_for_each(|step| {
        tables.delete_step(step.id)?;
        // What changed in a copy's ignored folders stays behind.
        let changes = step.changes.only(|change| step.place == Place::Workspace || !change.is_only_noticed());
        tables.add_step(project.workspace(), step.owner, step.kind, place, &changes).map(drop)
    })
}
