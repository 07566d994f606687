//! Commits a plan's changes, and none of the user's: they are merged onto `HEAD` in an index of our own.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    path::{Path, PathBuf},
};

use super::{
    diff::reviewable,
    git::{Entry, Git},
    lock_workspace,
    staging::Staging,
    uncommitted::History,
};
use crate::{
    engine::{
        error::{EngineError, Result},
        plans,
        turn::Turn,
    },
    plan::{PlanDocument, PlanStatus, PlanTask, TaskStatus},
    protocol::{PlanRef, TaskId, TaskRun},
    store::{Place, Step},
    workspace::ChangeSet,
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

    let mut histories = BTreeMap::<PathBuf, History>::new();
    for (file, change) in addable(&plan, undone).iter().flat_map(by_file) {
        histories.entry(file).or_default().undone.push(change);
    }
    let mut messages = vec![format!("{}: take out what was undone\n", plan.heading())];
    if !per_task && !steps.is_empty() {
        messages[0] = plan_message(&plan);
    }
    // In the order in which they were made, since a later step may build on another task's.
    for group in steps.chunk_by(|one, next| one.owner.task == next.owner.task) {
        if per_task {
            messages.push(task_message(&plan, group[0].owner.task.and_then(|id| tasks.get(&id).copied())));
        }
        for (file, change) in group.iter().flat_map(by_file) {
            let history = histories.entry(file).or_default();
            history.standing.push(change);
            history.commits.push(messages.len() - 1);
        }
    }
    make_commits(&turn, histories, &messages).await
}

async fn make_commits(turn: &Turn, histories: BTreeMap<PathBuf, History>, messages: &[String]) -> Result<()> {
    let root = &turn.site.root;
    let folder = tempfile::tempdir_in(turn.session.project.options.home.workspace_folder(root))
        .map_err(|error| EngineError::Failed(format!("cannot make a temporary folder: {error}")))?;
    let users = Git::open(turn).await?;
    let ours = users.with_index(folder.path().join("index"));
    ours.text(&["read-tree", if users.has_revision("HEAD").await { "HEAD" } else { "--empty" }]).await?;
    let staging = Staging { turn, git: &ours, head: ours.entries().await?, users: users.entries().await? };
    refuse_unfit(&users, root, &staging.users, &histories).await?;
    let commits = staging.commits(histories).await?;
    for (number, staged) in &commits {
        ours.set_entries(&staged.committed).await?;
        ours.run(&["commit", "--quiet", "--file", "-"], messages[*number].as_bytes()).await?;
        users.set_entries(&staged.users).await?;
        let made = users.text(&["log", "-1", "--no-show-signature", "--format=%h %s"]).await?;
        turn.events.info(format!("Committed {made}"));
    }
    if commits.is_empty() {
        turn.events.info("The plan has no changes that are not committed.");
    }
    Ok(())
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

fn by_file(step: &Step) -> impl Iterator<Item = (PathBuf, ChangeSet)> {
    step.changes.files.iter().map(|change| (change.path.clone(), ChangeSet { files: vec![change.clone()] }))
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
    entries: &HashMap<PathBuf, Entry>,
    files: &BTreeMap<PathBuf, History>,
) -> Result<()> {
    for (head, what) in [("MERGE_HEAD", "merge"), ("CHERRY_PICK_HEAD", "cherry-pick"), ("REVERT_HEAD", "revert")] {
        if git.has_revision(head).await {
            return Err(EngineError::Failed(format!("a {what} is in progress; finish or abort it, then commit")));
        }
    }
    let is_repository = |folder: &&Path| {
        entries.get(*folder).is_some_and(Entry::is_submodule) || root.join(folder).join(".git").exists()
    };
    let folders = files.keys().flat_map(|file| file.ancestors().skip(1));
    match folders.filter(|folder| !folder.as_os_str().is_empty()).find(is_repository) {
        Some(folder) => Err(EngineError::Failed(format!(
            "the plan changed {}, which is a repository of its own; commit by hand",
            folder.display()
        ))),
        None => Ok(()),
    }
}
