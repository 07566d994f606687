//! What a plan's tasks changed, without the by-products.

use std::{
    cell::LazyCell,
    collections::{HashMap, HashSet},
    path::{Path, PathBuf},
};

use super::{Site, change_sets};
use crate::{
    config,
    engine::{error::Result, project::Project},
    plan::{self, FileScope, PlanDocument},
    protocol::{FileDiff, TaskChanges, TaskId},
    store::{Place, Step, StepKind},
    workspace::{ChangeSet, FileChange, SnapshotError},
};

/// The steps that hold the plan's work. Of what checks wrote, that is only what they did to files that the plan edits
/// or declares, as a formatter or a lock file does.
pub fn deliverable(plan: &PlanDocument, steps: Vec<Step>) -> Vec<Step> {
    // This runs after each task, and most checks write nothing.
    let scope = LazyCell::new(|| declared_files(plan));
    let declared = |path: &str| !scope.is_unlimited() && scope.allows(path);
    let by_tools = steps.iter().filter(|step| step.kind == StepKind::Tool).flat_map(|step| &step.changes.files);
    let edited: HashSet<PathBuf> = by_tools.map(|change| change.path.clone()).collect();
    let counts = |change: &FileChange| {
        let path = change.path.to_string_lossy();
        !plan::is_cache(&path) && (edited.contains(&change.path) || declared(&path))
    };
    let kept = steps.into_iter().filter_map(|step| match step.kind {
        StepKind::Tool => Some(step),
        StepKind::Check => Some(Step { changes: step.changes.only(counts), ..step }),
        StepKind::Stray | StepKind::Job | StepKind::Undo | StepKind::Move => None,
    });
    kept.filter(|step| !step.changes.is_empty()).collect()
}

/// The files of all of the plan's tasks.
pub fn declared_files(plan: &PlanDocument) -> FileScope {
    scope_of(&plan.workspace, plan.tasks.iter().flat_map(|task| &task.files))
}

/// A change is seen where it lands, so a declared path also covers where its links lead within the workspace.
pub fn scope_of<'a>(root: &Path, declared: impl IntoIterator<Item = &'a String>) -> FileScope {
    let both = |file: &String| {
        let real = config::resolve_or_keep(&root.join(file));
        let real =
            real.strip_prefix(root).ok().and_then(Path::to_str).filter(|real| Path::new(real) != Path::new(file));
        [Some(file.clone()), real.map(str::to_owned)]
    };
    FileScope::new(&declared.into_iter().flat_map(both).flatten().collect::<Vec<_>>())
}

/// The [`deliverable`] steps, less the caches and ignored files that the plan does not name: what people review and commit.
pub fn reviewable(plan: &PlanDocument, steps: Vec<Step>) -> Vec<Step> {
    let named: HashSet<&str> = plan.tasks.iter().flat_map(|task| &task.files).map(String::as_str).collect();
    let shown = |change: &FileChange| {
        let path = change.path.to_string_lossy();
        !(change.ignored || plan::is_cache(&path)) || named.contains(&*path)
    };
    deliverable(plan, steps).into_iter().map(|step| Step { changes: step.changes.only(shown), ..step }).collect()
}

/// The combined diff and each task's. While a rehearsal waits they are its own. What was set aside shows only under
/// its task.
pub async fn of_plan(project: &Project, plan: &PlanDocument) -> Result<(Vec<FileDiff>, Vec<TaskChanges>)> {
    let (mut steps, rehearsal) =
        project.store.read(|tables| Ok((tables.plan_steps(plan.id)?, tables.rehearsal(plan.id)?)))?;
    steps.retain(|step| (step.place == Place::Rehearsal) == rehearsal.is_some());
    let mut steps = reviewable(plan, steps);
    let mut by_task = HashMap::<Option<TaskId>, Vec<ChangeSet>>::new();
    steps.iter().for_each(|step| by_task.entry(step.owner.task).or_default().push(step.changes.clone()));
    let tasks: Vec<_> = plan
        .tasks
        .iter()
        .filter_map(|task| Some((task.order, task.title.clone(), by_task.remove(&Some(task.id))?)))
        .collect();
    steps.retain(|step| step.place != Place::Aside);
    let all = change_sets(&steps);

    let here = plan.workspace == project.workspace();
    let site = if here { project.site.clone() } else { Site::workspace(&project.options.home, &plan.workspace) };
    site.with(move |snapshots| {
        let each = tasks
            .into_iter()
            .map(|(order, title, sets)| Ok(TaskChanges { order, title, files: snapshots.diff(&sets)? }));
        Ok((snapshots.diff(&all)?, each.collect::<Result<_, SnapshotError>>()?))
    })
    .await
}

/// The files among the changes, less folders and caches.
pub fn file_names(changes: &ChangeSet) -> Vec<String> {
    let files = changes.files.iter().filter(|change| !change.is_folder());
    files.map(|change| change.path.display().to_string()).filter(|path| !plan::is_cache(path)).collect()
}
