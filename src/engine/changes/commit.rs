//! Commits a plan's changes, and none of the user's: they are merged onto `HEAD` in an index of our own.

use std::{
    collections::BTreeSet,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use super::{change_sets, diff::reviewable, lock_workspace};
use crate::{
    engine::{
        error::{EngineError, Result},
        plans, text,
        turn::Turn,
    },
    plan::{PlanDocument, PlanTask, TaskStatus},
    protocol::PlanRef,
    safety::launcher::Launch,
    store::{Place, Step},
    workspace::ChangeSet,
};

const SYMLINK: &str = "120000";
const SUBMODULE: &str = "160000";

pub fn in_repository(workspace: &Path) -> bool {
    workspace.ancestors().any(|folder| folder.join(".git").exists())
}

/// Commits the completed tasks. The repository's own hooks and signing apply, as they would to the user's commit.
pub async fn commit(turn: Turn, plan: PlanRef, per_task: bool) -> Result<()> {
    let _lock = lock_workspace(&turn).await?;
    let plan = plans::find_here(&turn.session, &plan)?;
    let mut steps = turn.session.project.store.read(|tables| tables.plan_steps(plan.id))?;
    let completed = |step: &Step| {
        step.owner.task.is_none_or(|id| plan.task(id).is_none_or(|task| task.status == TaskStatus::Completed))
    };
    steps.retain(|step| step.place == Place::Workspace && completed(step));
    let mut steps = reviewable(&plan, steps);
    steps
        .iter_mut()
        .for_each(|step| step.changes = step.changes.only(|change| !change.ignored && change.path.is_relative()));
    steps.retain(|step| !step.changes.is_empty());

    let folder = tempfile::tempdir_in(turn.session.project.options.home.workspace_folder(&plan.workspace))
        .map_err(|error| EngineError::Failed(format!("cannot make a temporary folder: {error}")))?;
    let users = Git { turn: &turn, index: None };
    let ours = Git { turn: &turn, index: Some(folder.path().join("index")) };
    let prefix = users.text(&["rev-parse", "--show-prefix"]).await?;
    users.refuse_unfit(&steps).await?;
    let mut made = 0;
    // In the order in which they were made, since a later step may build on another task's.
    for group in steps.chunk_by(|one, next| !per_task || one.owner.task == next.owner.task) {
        let born = users.text(&["rev-parse", "--verify", "HEAD"]).await.is_ok();
        ours.text(&["read-tree", if born { "HEAD" } else { "--empty" }]).await?;
        let before = ours.text(&["write-tree"]).await?;
        let sets = change_sets(group);
        let conflicts = ours.stage(&prefix, &sets).await?;
        if !conflicts.is_empty() {
            return Err(EngineError::Failed(format!(
                "the plan's changes to {} build on work that is not committed; commit that first, or commit by hand",
                text::some_of(&conflicts)
            )));
        }
        if ours.text(&["write-tree"]).await? != before {
            let task = group[0].owner.task.and_then(|id| plan.task(id));
            ours.run(&["commit", "--quiet", "--file", "-"], message(&plan, per_task.then_some(task)).as_bytes())
                .await?;
            // Otherwise the user's index would show the commit as reverted. What they have staged stays staged.
            users.stage(&prefix, &sets).await?;
            turn.events.info(format!(
                "Committed {}",
                users.text(&["log", "-1", "--no-show-signature", "--format=%h %s"]).await?
            ));
            made += 1;
        }
    }
    if made == 0 {
        turn.events.info("The plan has no changes that are not committed.");
    }
    Ok(())
}

/// For the whole plan, or for one task; no task is the repair of the validation.
fn message(plan: &PlanDocument, task: Option<Option<&PlanTask>>) -> String {
    let title = if plan.title.is_empty() { &plan.name } else { &plan.title };
    match task {
        Some(Some(task)) => format!("{}\n\n{}\n", task.title, task.description),
        Some(None) => format!("{title}: make the validation pass\n"),
        None => {
            let done = plan.tasks.iter().filter(|task| task.status == TaskStatus::Completed);
            format!(
                "{title}\n\n{}\n\n{}",
                plan.description,
                done.map(|task| format!("- {}\n", task.title)).collect::<String>()
            )
        }
    }
}

struct Git<'a> {
    turn: &'a Turn,
    /// None is the repository's own.
    index: Option<PathBuf>,
}

impl Git<'_> {
    async fn run(&self, arguments: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        let mut launch = Launch::new("git", &self.turn.site.root).args(arguments);
        if let Some(index) = &self.index {
            launch = launch.env("GIT_INDEX_FILE", index);
        }
        let failed = |why: &dyn std::fmt::Display| EngineError::Failed(format!("git {} failed: {why}", arguments[0]));
        let output = self.turn.unless_interrupted(self.turn.kit.setup.launcher.output(launch, input)).await?;
        let output = output.map_err(|error| failed(&error))?;
        if !output.status.success() {
            return Err(failed(&String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).trim()));
        }
        Ok(output.stdout)
    }

    async fn text(&self, arguments: &[&str]) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.run(arguments, b"").await?).trim_end_matches('\n').to_owned())
    }

    /// A commit would end an unfinished merge without its changes, or put a submodule's files in its parent.
    async fn refuse_unfit(&self, steps: &[Step]) -> Result<()> {
        for (head, what) in [("MERGE_HEAD", "merge"), ("CHERRY_PICK_HEAD", "cherry-pick"), ("REVERT_HEAD", "revert")] {
            if self.text(&["rev-parse", "--quiet", "--verify", head]).await.is_ok() {
                return Err(EngineError::Failed(format!("a {what} is in progress; finish or abort it, then commit")));
            }
        }
        let listed = self.text(&["ls-files", "--stage", "-z"]).await?;
        let submodules = listed.split('\0').filter(|entry| entry.starts_with(SUBMODULE));
        let submodules: Vec<&Path> =
            submodules.filter_map(|entry| Some(Path::new(entry.split_once('\t')?.1))).collect();
        let changes = steps.iter().flat_map(|step| &step.changes.files);
        let mut folders =
            changes.flat_map(|change| change.path.ancestors().skip(1)).filter(|folder| !folder.as_os_str().is_empty());
        match folders
            .find(|folder| submodules.contains(folder) || self.turn.site.root.join(folder).join(".git").exists())
        {
            Some(folder) => Err(EngineError::Failed(format!(
                "the plan changed {}, which is a repository of its own; commit by hand",
                folder.display()
            ))),
            None => Ok(()),
        }
    }

    /// Merges the steps into the index, and names the files where they do not fit. `prefix` is the workspace's path
    /// within the repository.
    async fn stage(&self, prefix: &str, sets: &[ChangeSet]) -> Result<Vec<String>> {
        let files = sets.iter().flat_map(|set| &set.files).filter(|change| !change.is_folder());
        let files: BTreeSet<String> = files.map(|change| change.path.display().to_string()).collect();
        let trusts_modes = self.text(&["config", "--type=bool", "--default=true", "core.fileMode"]).await? == "true";
        let mut conflicts = Vec::new();
        for file in files {
            let listed = self.text(&["ls-files", "--stage", "--", &format!(":(literal){file}")]).await?;
            let old_mode = listed.split_whitespace().next();
            let base = match old_mode {
                Some(_) => Some(self.run(&["cat-file", "--filters", &format!(":./{file}")], b"").await?),
                None => None,
            };
            let (sets, path) = (sets.to_vec(), PathBuf::from(&file));
            match self.turn.site.with(move |snapshots| snapshots.onto(&sets, &path, base.as_deref())).await? {
                None => conflicts.push(file),
                Some(None) => drop(self.text(&["update-index", "--force-remove", "--", &file]).await?),
                Some(Some(content)) => {
                    let mode =
                        old_mode.filter(|_| !trusts_modes).unwrap_or_else(|| mode_of(&self.turn.site.root.join(&file)));
                    let filters = if mode == SYMLINK { "--no-filters".into() } else { format!("--path={file}") };
                    let object = self.run(&["hash-object", "-w", "--stdin", &filters], &content).await?;
                    let entry = format!("{mode},{},{prefix}{file}", String::from_utf8_lossy(&object).trim());
                    self.text(&["update-index", "--add", "--replace", "--cacheinfo", &entry]).await?;
                }
            }
        }
        Ok(conflicts)
    }
}

fn mode_of(file: &Path) -> &'static str {
    match file.symlink_metadata() {
        Ok(metadata) if metadata.is_symlink() => SYMLINK,
        Ok(metadata) if metadata.permissions().mode() & 0o100 != 0 => "100755",
        _ => "100644",
    }
}
