//! Takes a snapshot on both sides of each call that can write, and stores the difference as that call's step.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
    sync::{
        OnceLock,
        atomic::{AtomicBool, Ordering},
    },
};

use parking_lot::Mutex;
use tokio::sync::OwnedMutexGuard;

use crate::{
    config::{MAX_SNAPSHOT_FILE, MAX_SNAPSHOT_IGNORED_FILE},
    engine::{
        error::{EngineError, Result},
        plans::stale,
        turn::{Role, Turn},
    },
    plan,
    protocol::{AppMode, Choice, PlanId, Question, QuestionKind},
    store::{Place, StepKind},
    tools::Intent,
    workspace::{ChangeSet, FileChange, Pending, SnapshotError, Snapshots, outdate_bytecode},
};

/// How many of the ignored files that a command names are kept.
const MOST_WRITTEN: usize = 200;

#[derive(Default)]
pub struct Recorder {
    /// The call that is running: its snapshots, of which in chat there may be none, and its hold on the folder.
    call: Mutex<Option<(Vec<Pending>, OwnedMutexGuard<()>)>>,
    /// The time between calls, while one of its background jobs can write.
    gap: Mutex<Option<Vec<Pending>>>,
    /// A background job was running before the first call, as a server from an earlier turn is.
    had_jobs: OnceLock<bool>,
    warned: AtomicBool,
    changed: AtomicBool,
}

impl Recorder {
    pub async fn begin(&self, turn: &Turn, intent: Intent) -> Result<()> {
        self.settle(turn).await?;
        self.had_jobs.get_or_init(|| turn.kit.shell.has_writing_jobs(&turn.site.root));
        let hold = turn.unless_interrupted(turn.site.writing.clone().lock_owned()).await?;
        turn.site.forget_check();
        let is_command = matches!(intent, Intent::Anything(_));
        let optional = is_command && turn.assignment.is_none();
        let (root, declared) = (turn.site.root.clone(), if is_command { named_files(turn) } else { Vec::new() });
        let take = move |snapshots: &Snapshots| match intent {
            Intent::Path(path) => Ok(vec![snapshots.begin(Some(&path))?]),
            Intent::Anything(written) => {
                let by_name = unheld(snapshots, &root, declared, written);
                let paths = std::iter::once(None).chain(by_name.iter().map(|file| Some(file.as_path())));
                paths.map(|path| snapshots.begin(path)).collect()
            }
        };
        let pending = match turn.unless_interrupted(turn.site.with(take)).await? {
            Ok(pending) => pending,
            // Chat stays usable in a folder too large to watch. A plan promises undo, so it does not run there.
            Err(error @ EngineError::Snapshot(SnapshotError::TooLarge { .. })) if optional => {
                if !self.warned.swap(true, Ordering::Relaxed) {
                    turn.events.warn(format!("What commands change here cannot be undone: {error}"));
                }
                Vec::new()
            }
            // With a full disk, the command may be the one that frees it.
            Err(error) if optional && runs_without_undo(turn, &error).await => {
                self.warned.store(true, Ordering::Relaxed);
                Vec::new()
            }
            Err(error) => return Err(error),
        };
        if turn.mode() == AppMode::Plan {
            return Err(EngineError::Failed("The user has switched to Plan mode, so this call did not run.".into()));
        }
        mark_in_flight(turn)?;
        *self.call.lock() = Some((pending, hold));
        Ok(())
    }

    pub async fn finish(&self, turn: &Turn) -> Result<()> {
        let Some((pending, _hold)) = self.call.lock().take() else { return Ok(()) };
        self.record(turn, pending, false).await?;
        self.watch_jobs(turn).await
    }

    /// Goes on watching between calls, if a background job of this task or turn can write.
    pub async fn watch_jobs(&self, turn: &Turn) -> Result<()> {
        let can_undo = !self.warned.load(Ordering::Relaxed);
        let is_ours = turn.assignment.is_some() || (self.had_jobs.get() == Some(&false) && can_undo);
        if is_ours && self.gap.lock().is_none() && turn.kit.shell.has_writing_jobs(&turn.site.root) {
            let pending = turn.site.with(|snapshots| snapshots.begin(None)).await?;
            mark_in_flight(turn)?;
            *self.gap.lock() = Some(vec![pending]);
        }
        Ok(())
    }

    /// Records what background jobs have changed since the last call.
    pub async fn settle(&self, turn: &Turn) -> Result<()> {
        let Some(pending) = self.gap.lock().take() else { return Ok(()) };
        self.record(turn, pending, true).await
    }

    /// Whether anything but a cache has changed.
    pub fn changed_anything(&self) -> bool {
        self.changed.load(Ordering::Relaxed)
    }

    async fn record(&self, turn: &Turn, pending: Vec<Pending>, between_calls: bool) -> Result<()> {
        // Recovery needs the first snapshot until the step is stored.
        let root = turn.site.root.clone();
        let compare = move |snapshots: &Snapshots| {
            // What is known of a file by name replaces what the snapshot of the tree saw of it.
            let mut files = BTreeMap::new();
            for each in &pending {
                files.extend(snapshots.changes(each)?.files.into_iter().map(|change| (change.path.clone(), change)));
            }
            files
                .values()
                .filter(|change| change.before.is_some())
                .for_each(|change| outdate_bytecode(&root.join(&change.path)));
            Ok((ChangeSet { files: files.into_values().collect() }, pending))
        };
        let (changes, _pending) = turn.site.with(compare).await?;
        let (project, plan) = (&turn.session.project, plan_in_workspace(turn));
        if changes.is_empty() && plan.is_none() {
            return Ok(());
        }
        if changes.files.iter().any(|change| !plan::is_cache(&change.path.to_string_lossy())) {
            self.changed.store(true, Ordering::Relaxed);
        }
        let kind = if matches!(turn.role, Role::Check(_)) { StepKind::Check } else { StepKind::Tool };
        let scope = turn.assignment.as_ref().map(|assignment| &assignment.scope).filter(|scope| !scope.is_unlimited());
        let certain = |change: &FileChange| {
            !between_calls
                || (plan.is_none() && turn.assignment.is_some())
                || scope.is_some_and(|scope| scope.allows(&change.path.to_string_lossy()))
        };
        Ok(project.store.write(|tables| {
            for (kind, changes) in
                [(kind, changes.only(certain)), (StepKind::Job, changes.only(|change| !certain(change)))]
            {
                if !changes.is_empty() {
                    tables.add_step(project.workspace(), turn.owner(), kind, turn.site.place, &changes)?;
                }
            }
            for change in
                changes.files.iter().filter(|change| change.path.extension().is_some_and(|ending| ending == "md"))
            {
                tables.touch_mirror(&project.workspace().join(&change.path))?;
            }
            if let Some(plan) = plan {
                stale::accept(tables, plan, project.workspace(), &changes)?;
                tables.set_call_in_flight(plan, false)?;
            }
            Ok(())
        })?)
    }
}

/// A snapshot of the tree leaves out ignored folders and large ignored files. These are those of them that the task
/// declares or that the command visibly overwrites, which are watched by name.
fn unheld(snapshots: &Snapshots, root: &Path, declared: Vec<PathBuf>, written: Vec<PathBuf>) -> BTreeSet<PathBuf> {
    let is_left_out = |file: &PathBuf| {
        let length = file.metadata().ok().filter(|metadata| metadata.is_file()).map(|metadata| metadata.len());
        length.is_some_and(|length| {
            let is_large = || length > MAX_SNAPSHOT_IGNORED_FILE && snapshots.is_ignored(file);
            file.starts_with(root) && length <= MAX_SNAPSHOT_FILE && (!snapshots.watches(file) || is_large())
        })
    };
    let written = written.into_iter().filter(is_left_out).take(MOST_WRITTEN);
    declared.into_iter().filter(|file| !snapshots.watches(file)).chain(written).collect()
}

/// The files that the task in hand names outright, in folders that exist.
fn named_files(turn: &Turn) -> Vec<PathBuf> {
    let task = turn.assignment.as_ref().and_then(|assignment| assignment.task.as_ref());
    let named = task.iter().flat_map(|task| &task.files).filter(|file| file.contains('/') && !file.contains('*'));
    let paths = named.map(|file| turn.site.root.join(file));
    paths.filter(|path| !path.is_dir() && path.parent().is_some_and(|folder| folder.is_dir())).collect()
}

async fn runs_without_undo(turn: &Turn, why: &EngineError) -> bool {
    let choices = vec![
        Choice::new("No", "The command does not run.").declining(),
        Choice::new("Run it", "What it changes cannot be undone."),
    ];
    let question = Question::choose(QuestionKind::Approval, "Run this command with no undo?", why.to_string(), choices);
    turn.choose(question).await == Some(1)
}

fn plan_in_workspace(turn: &Turn) -> Option<PlanId> {
    turn.owner().plan.filter(|_| turn.site.place == Place::Workspace)
}

fn mark_in_flight(turn: &Turn) -> Result<()> {
    let Some(plan) = plan_in_workspace(turn) else { return Ok(()) };
    Ok(turn.session.project.store.write(|tables| tables.set_call_in_flight(plan, true))?)
}
