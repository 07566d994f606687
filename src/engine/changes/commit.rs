//! Commits a plan's changes, and none of the user's: they are merged onto `HEAD` in an index of our own.

use std::{
    collections::{BTreeMap, HashMap},
    path::{Path, PathBuf},
};

use futures::{StreamExt, TryStreamExt, stream};

use super::{
    diff::reviewable,
    git::{Entry, Git},
    lock_workspace,
};
use crate::{
    engine::{
        error::{EngineError, Result},
        plans,
        turn::Turn,
    },
    plan::{PlanDocument, TaskStatus},
    protocol::{PlanRef, TaskId, text},
    store::{Place, Step},
    workspace::ChangeSet,
};

const MERGES_AT_ONCE: usize = 8;

/// Commits the completed tasks. The repository's own hooks and signing apply, as they would to the user's commit.
pub async fn commit(turn: Turn, plan: PlanRef, per_task: bool) -> Result<()> {
    let _lock = lock_workspace(&turn).await?;
    let plan = plans::find_here(&turn.session, &plan)?;
    let steps = to_commit(&turn, &plan)?;
    let folder = tempfile::tempdir_in(turn.session.project.options.home.workspace_folder(&plan.workspace))
        .map_err(|error| EngineError::Failed(format!("cannot make a temporary folder: {error}")))?;
    let users = Git::open(&turn).await?;
    let ours = users.with_index(folder.path().join("index"));
    refuse_unfit(&users, &plan.workspace, &steps).await?;
    let mut committed = false;
    // In the order in which they were made, since a later step may build on another task's.
    for group in steps.chunk_by(|one, next| !per_task || one.owner.task == next.owner.task) {
        ours.text(&["read-tree", if users.has_revision("HEAD").await { "HEAD" } else { "--empty" }]).await?;
        let before = ours.text(&["write-tree"]).await?;
        let mut staging = Staging::of(&turn, group);
        let conflicts = staging.stage(&ours).await?;
        if !conflicts.is_empty() {
            return Err(EngineError::Failed(format!(
                "the plan's changes to {} build on work that is not committed; commit that first, or commit by hand",
                text::some_of(&conflicts)
            )));
        }
        if ours.text(&["write-tree"]).await? == before {
            continue;
        }
        let message = if per_task { task_message(&plan, group[0].owner.task) } else { plan_message(&plan) };
        ours.run(&["commit", "--quiet", "--file", "-"], message.as_bytes()).await?;
        // Otherwise the user's index would show the commit as reverted. What they have staged stays staged.
        staging.stage(&users).await?;
        let made = users.text(&["log", "-1", "--no-show-signature", "--format=%h %s"]).await?;
        turn.events.info(format!("Committed {made}"));
        committed = true;
    }
    if !committed {
        turn.events.info("The plan has no changes that are not committed.");
    }
    Ok(())
}

/// What the completed tasks changed of the files that git would add.
fn to_commit(turn: &Turn, plan: &PlanDocument) -> Result<Vec<Step>> {
    let mut steps = turn.session.project.store.read(|tables| tables.plan_steps(plan.id))?;
    let is_unfinished = |id| plan.task(id).is_some_and(|task| task.status != TaskStatus::Completed);
    steps.retain(|step| step.place == Place::Workspace && !step.owner.task.is_some_and(is_unfinished));
    let mut steps = reviewable(plan, steps);
    for step in &mut steps {
        step.changes = step.changes.only(|change| !change.ignored && change.path.is_relative());
    }
    steps.retain(|step| !step.changes.is_empty());
    Ok(steps)
}

fn plan_message(plan: &PlanDocument) -> String {
    let done = plan.tasks.iter().filter(|task| task.status == TaskStatus::Completed);
    let list: String = done.map(|task| format!("- {}\n", task.title)).collect();
    format!("{}\n\n{}\n\n{list}", plan.heading(), plan.description)
}

/// Steps of no task are the repair of the validation.
fn task_message(plan: &PlanDocument, task: Option<TaskId>) -> String {
    match task.and_then(|id| plan.task(id)) {
        Some(task) => format!("{}\n\n{}\n", task.title, task.description),
        None => format!("{}: make the validation pass\n", plan.heading()),
    }
}

/// A commit would end an unfinished merge without its changes, or put a submodule's files in its parent.
async fn refuse_unfit(git: &Git<'_>, root: &Path, steps: &[Step]) -> Result<()> {
    for (head, what) in [("MERGE_HEAD", "merge"), ("CHERRY_PICK_HEAD", "cherry-pick"), ("REVERT_HEAD", "revert")] {
        if git.has_revision(head).await {
            return Err(EngineError::Failed(format!("a {what} is in progress; finish or abort it, then commit")));
        }
    }
    let entries = git.entries().await?;
    let is_repository = |folder: &&Path| {
        entries.get(*folder).is_some_and(Entry::is_submodule) || root.join(folder).join(".git").exists()
    };
    let changes = steps.iter().flat_map(|step| &step.changes.files);
    let folders = changes.flat_map(|change| change.path.ancestors().skip(1));
    match folders.filter(|folder| !folder.as_os_str().is_empty()).find(is_repository) {
        Some(folder) => Err(EngineError::Failed(format!(
            "the plan changed {}, which is a repository of its own; commit by hand",
            folder.display()
        ))),
        None => Ok(()),
    }
}

/// One commit's changes, on their way into an index.
struct Staging<'a> {
    turn: &'a Turn,
    /// Each file's own changes, in order.
    histories: BTreeMap<PathBuf, Vec<ChangeSet>>,
    /// What came of merging a file onto an entry. The two indexes agree on most files, and a merge takes two processes.
    known: HashMap<(PathBuf, Option<Entry>), Merged>,
}

enum Merged {
    Written(Entry),
    Removed,
    Conflict,
}

impl<'a> Staging<'a> {
    fn of(turn: &'a Turn, steps: &[Step]) -> Self {
        let mut histories = BTreeMap::<PathBuf, Vec<ChangeSet>>::new();
        for change in steps.iter().flat_map(|step| &step.changes.files).filter(|change| !change.is_folder()) {
            histories.entry(change.path.clone()).or_default().push(ChangeSet { files: vec![change.clone()] });
        }
        Self { turn, histories, known: HashMap::new() }
    }

    /// Merges the changes into the index, and names the files where they do not fit.
    async fn stage(&mut self, git: &Git<'_>) -> Result<Vec<String>> {
        let entries = git.entries().await?;
        let key = |file: &PathBuf| (file.clone(), entries.get(file).cloned());
        let unknown: Vec<_> = self.histories.keys().map(key).filter(|key| !self.known.contains_key(key)).collect();
        let merges = stream::iter(unknown).map(|(file, old)| async {
            let merged = self.merge(git, &file, old.as_ref()).await;
            merged.map(|merged| ((file, old), merged))
        });
        let merged: Vec<_> = merges.buffer_unordered(MERGES_AT_ONCE).try_collect().await?;
        self.known.extend(merged);

        let (mut updates, mut conflicts) = (Vec::new(), Vec::new());
        for file in self.histories.keys() {
            let old = entries.get(file);
            match &self.known[&key(file)] {
                Merged::Written(new) => updates.push((file.as_path(), new.clone())),
                Merged::Removed => updates.extend(old.map(|old| (file.as_path(), old.removal()))),
                Merged::Conflict => conflicts.push(file.display().to_string()),
            }
        }
        git.set_entries(&updates).await?;
        Ok(conflicts)
    }

    async fn merge(&self, git: &Git<'_>, file: &Path, old: Option<&Entry>) -> Result<Merged> {
        let base = match old {
            Some(old) => Some(git.content(file, old).await?),
            None => None,
        };
        let (history, path) = (self.histories[file].clone(), file.to_owned());
        Ok(match self.turn.site.with(move |snapshots| snapshots.onto(&history, &path, base.as_deref())).await? {
            Some(Some(content)) => Merged::Written(git.store(file, old, &content).await?),
            Some(None) => Merged::Removed,
            None => Merged::Conflict,
        })
    }
}
