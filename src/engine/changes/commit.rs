//! Commits a plan's changes, and none of the user's: they are merged onto `HEAD` in an index of our own.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    path::{Path, PathBuf},
};

use super::{
    diff::reviewable,
    git::{Entries, Entry, Git},
    lock_workspace,
    staging::Staging,
    uncommitted::Change,
};
use crate::{
    engine::{
        error::{EngineError, Result},
        plans,
        turn::Turn,
    },
    plan::{PlanDocument, PlanStatus, PlanTask, TaskStatus},
    protocol::{PlanId, PlanRef, TaskId, TaskRun},
    store::{Held, Place, Step},
};

/// Commits the completed tasks. The repository's own hooks and signing apply, as they would to the user's commit.
pub async fn commit(turn: Turn, plan: PlanRef, per_task: bool) -> Result<()> {
    let _lock = lock_workspace(&turn).await?;
    let plan = plans::find_here(&turn.session, &plan)?;
    let (standing, undone, runs) = (turn.session.project.store)
        .read(|tables| Ok((tables.plan_steps(plan.id)?, tables.undone_steps(plan.id)?, tables.task_runs(plan.id)?)))?;
    let removed = runs.iter().filter_map(|run| run.removed.as_deref());
    let tasks: HashMap<TaskId, &PlanTask> = plan.tasks.iter().chain(removed).map(|task| (task.id, task)).collect();
    let steps = finished(&plan, &tasks, &runs, addable(&plan, standing));

    let mut files = BTreeMap::<PathBuf, Vec<Change>>::new();
    let mut add = |steps: &[Step], commit| {
        for (step, change) in steps.iter().flat_map(|step| step.changes.files.iter().map(|change| (step.id, change))) {
            files.entry(change.path.clone()).or_default().push(Change { step, change: change.clone(), commit });
        }
    };
    add(&addable(&plan, undone), None);
    let takes_out = per_task || steps.is_empty();
    let mut messages =
        vec![if takes_out { format!("{}: take out what was undone\n", plan.heading()) } else { plan_message(&plan) }];
    // In the order in which they were made, since a later step may build on another task's.
    for group in steps.chunk_by(|one, next| one.owner.task == next.owner.task) {
        if per_task {
            messages.push(task_message(&plan, group[0].owner.task.and_then(|id| tasks.get(&id).copied())));
        }
        add(group, Some(messages.len() - 1));
    }
    files.values_mut().for_each(|changes| changes.sort_by_key(|change| change.step));
    make_commits(&turn, plan.id, files, &messages).await
}

async fn make_commits(
    turn: &Turn,
    plan: PlanId,
    files: BTreeMap<PathBuf, Vec<Change>>,
    messages: &[String],
) -> Result<()> {
    let (root, project) = (&turn.site.root, &turn.session.project);
    let folder = tempfile::tempdir_in(project.options.home.workspace_folder(root))
        .map_err(|error| EngineError::Failed(format!("cannot make a temporary folder: {error}")))?;
    let users = Git::open(turn).await?;
    let (ours, base) = (users.with_index(folder.path().join("index")), users.revision("HEAD").await);
    ours.text(&["read-tree", base.as_deref().unwrap_or("--empty")]).await?;
    let (mut head, staged) = (ours.entries().await?, users.entries().await?);
    refuse_unfit(&users, root, &staged, files.keys()).await?;
    let (held, nothing_held) = (held_by_head(turn, &users, plan).await?, Held { base, ..Held::default() });
    let commits = Staging { turn, git: &ours, head: &head, users: &staged, held, nothing_held }.commits(files).await?;
    let has_own: HashSet<PathBuf> =
        head.keys().chain(staged.keys()).filter(|file| head.get(*file) != staged.get(*file)).cloned().collect();

    for (number, updates) in &commits {
        ours.set_entries(updates.iter().map(|update| (&update.file, &update.entry))).await?;
        ours.run(&["commit", "--quiet", "--file", "-"], messages[*number].as_bytes()).await?;
        let made = users.text(&["log", "-1", "--no-show-signature", "--format=%H %h %s"]).await?;
        let (commit, shown) = made.split_once(' ').unwrap_or_default();
        project.store.write(|tables| {
            updates.iter().try_for_each(|update| tables.add_committed_file(plan, commit, &update.file, &update.held))
        })?;
        // Otherwise the user's index would show the commit as reverted. A hook may have changed what it holds.
        let before = std::mem::replace(&mut head, ours.entries().await?);
        let removed = before.iter().filter(|(file, _)| !head.contains_key(*file));
        let removed: Entries = removed.map(|(file, entry)| (file.clone(), entry.removal())).collect();
        let changed = removed.iter().chain(head.iter().filter(|(file, entry)| before.get(*file) != Some(entry)));
        let own = updates.iter().filter_map(|update| Some((&update.file, update.staged.as_ref()?)));
        let entries: Vec<_> = changed.filter(|(file, _)| !has_own.contains(*file)).chain(own).collect();
        users.set_entries(entries).await?;
        turn.events.info(format!("Committed {shown}"));
    }
    if commits.is_empty() {
        turn.events.info("The plan has no changes left to commit.");
    }
    Ok(())
}

/// For each file, the latest record of a commit that has not been reset, amended or left on another branch.
async fn held_by_head(turn: &Turn, git: &Git<'_>, plan: PlanId) -> Result<HashMap<PathBuf, Held>> {
    let records = turn.session.project.store.read(|tables| tables.committed_files(plan))?;
    let mut held = HashMap::new();
    for files in records.chunk_by(|one, next| one.0 == next.0) {
        if git.text(&["merge-base", "--is-ancestor", &files[0].0, "HEAD"]).await.is_ok() {
            held.extend(files.iter().map(|(_, file, holds)| (file.clone(), holds.clone())));
        }
    }
    Ok(held)
}

/// What the steps changed of the files that git would add.
fn addable(plan: &PlanDocument, mut steps: Vec<Step>) -> Vec<Step> {
    steps.retain(|step| step.place == Place::Workspace);
    let mut steps = reviewable(plan, steps);
    for step in &mut steps {
        step.changes = step.changes.only(|change| !change.ignored && change.path.is_relative() && !change.is_folder());
    }
    steps
}

/// The completed tasks' steps. What a removed task left unfinished counts only in files that those went on to change,
/// or once the final checks have passed with it.
fn finished(
    plan: &PlanDocument,
    tasks: &HashMap<TaskId, &PlanTask>,
    runs: &[TaskRun],
    mut steps: Vec<Step>,
) -> Vec<Step> {
    let is_finished = |step: &Step| {
        step.owner.task.and_then(|id| tasks.get(&id)).is_none_or(|task| task.status == TaskStatus::Completed)
    };
    let removed: HashSet<TaskId> = runs.iter().filter(|run| run.removed.is_some()).map(|run| run.task).collect();
    let changes = steps.iter().filter(|step| is_finished(step)).flat_map(|step| &step.changes.files);
    let built_on: HashSet<PathBuf> = changes.map(|change| change.path.clone()).collect();
    for step in steps.iter_mut().filter(|step| !is_finished(step)) {
        let is_left_over = step.owner.task.is_some_and(|id| removed.contains(&id));
        let is_checked = plan.status == PlanStatus::Completed;
        step.changes = step.changes.only(|change| is_left_over && (is_checked || built_on.contains(&change.path)));
    }
    steps.retain(|step| !step.changes.is_empty());
    steps
}

fn plan_message(plan: &PlanDocument) -> String {
    let done = plan.tasks.iter().filter(|task| task.status == TaskStatus::Completed);
    let list: String = done.map(|task| format!("- {}\n", task.title)).collect();
    format!("{}\n\n{}\n\n{list}", plan.heading(), plan.description)
}

/// Steps of no task are the repair of the validation.
fn task_message(plan: &PlanDocument, task: Option<&PlanTask>) -> String {
    match task {
        Some(task) if task.status != TaskStatus::Completed => format!("{} (unfinished)\n", task.title),
        Some(task) => format!("{}\n\n{}\n", task.title, task.description),
        None => format!("{}: make the validation pass\n", plan.heading()),
    }
}

/// A commit would end an unfinished merge without its changes, or put a submodule's files in its parent.
async fn refuse_unfit(
    git: &Git<'_>,
    root: &Path,
    entries: &Entries,
    files: impl Iterator<Item = &PathBuf>,
) -> Result<()> {
    for (head, what) in [("MERGE_HEAD", "merge"), ("CHERRY_PICK_HEAD", "cherry-pick"), ("REVERT_HEAD", "revert")] {
        if git.revision(head).await.is_some() {
            return Err(EngineError::Failed(format!("a {what} is in progress; finish or abort it, then commit")));
        }
    }
    let is_repository = |folder: &&Path| {
        entries.get(*folder).is_some_and(Entry::is_submodule) || root.join(folder).join(".git").exists()
    };
    let folders = files.flat_map(|file| file.ancestors().skip(1));
    match folders.filter(|folder| !folder.as_os_str().is_empty()).find(is_repository) {
        Some(folder) => Err(EngineError::Failed(format!(
            "the plan changed {}, which is a repository of its own; commit by hand",
            folder.display()
        ))),
        None => Ok(()),
    }
}
