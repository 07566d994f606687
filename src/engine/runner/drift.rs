//! Drift: a task's changes to files that it did not declare.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
};

use super::{Assignment, Halt};
use crate::{
    config::Home,
    engine::{
        changes,
        error::{EngineError, Result},
        turn::Turn,
    },
    plan,
    protocol::{Choice, DriftPolicy, FileDiff, Part, Question, QuestionKind, text},
    store::{Place, Step, StepKind},
    workspace::Direction,
};

pub const WITHHELD: &str = "This file is not among the task's Files, and the user has not allowed it. Do the task \
                            without changing it, or call `report_blocked`.";

/// The files and folders that the user has allowed for the rest of the run. The empty path is all of them.
#[derive(Default)]
pub struct Allowances(Vec<PathBuf>);

pub fn subject(assignment: &Assignment) -> String {
    match &assignment.task {
        Some(task) if !assignment.whole_plan => format!("task {}", task.order),
        _ => "the plan".into(),
    }
}

fn watched(turn: &Turn) -> Option<&Assignment> {
    turn.assignment
        .as_deref()
        .filter(|assignment| !assignment.scope.is_unlimited() && !matches!(assignment.halted(), Some(Halt::Drift(_))))
}

/// A test for whether a path, relative to the workspace, is drift. Edits outside the workspace are the gate's business.
fn outside(assignment: &Assignment) -> impl Fn(&Path) -> bool {
    let task = assignment.task.as_ref().filter(|_| !assignment.whole_plan).map(|task| task.id);
    let accepted = assignment.run.ledger.accepted_files(task);
    move |path| {
        let name = path.to_string_lossy();
        path.is_relative() && !assignment.scope.allows(&name) && !plan::is_cache(&name) && !accepted.contains(&*name)
    }
}

/// Asks, once for a reply's edits, about those that would drift. Gives the files that must not be edited.
pub async fn before_edits(turn: &Turn, files: Vec<PathBuf>) -> Result<Vec<PathBuf>> {
    let Some(assignment) = watched(turn) else { return Ok(Vec::new()) };
    let (root, outside) = (&turn.site.root, outside(assignment));
    let inside = files.iter().filter_map(|file| file.strip_prefix(root).ok());
    let drifting = inside.filter(|file| outside(file) && !turn.site.snapshots.is_ignored(file));
    let drifting: BTreeSet<String> = drifting.map(|file| file.display().to_string()).collect();
    if drifting.is_empty() {
        return Ok(Vec::new());
    }
    let drifting: Vec<String> = drifting.into_iter().collect();
    Ok(match settle(turn, assignment, &drifting, None).await? {
        DriftPolicy::Allow => Vec::new(),
        DriftPolicy::Revert | DriftPolicy::Stop => drifting.iter().map(|file| root.join(file)).collect(),
    })
}

/// Asks about drift that has happened and is still in the files. If it is reverted, gives the note for the model.
pub async fn review(turn: &Turn) -> Result<Option<Part>> {
    let Some(assignment) = watched(turn) else { return Ok(None) };
    let steps = drifted_steps(turn, assignment)?;
    if steps.is_empty() {
        return Ok(None);
    }
    // What an undo would change is what is left of it: the task or the user may have put a file back already.
    let undo = changes::merge(&turn.site, &steps, Direction::Undo).await?;
    let changed =
        undo.changes.files.iter().filter(|change| !change.is_folder()).map(|change| change.path.display().to_string());
    let unkept = steps.iter().flat_map(|step| &step.changes.files).map(|change| change.path.display().to_string());
    let unkept = unkept.filter(|file| undo.unrestorable.iter().any(|line| line.starts_with(file.as_str())));
    let files: Vec<String> =
        changed.chain(undo.conflicts.clone()).chain(unkept).collect::<BTreeSet<_>>().into_iter().collect();
    if files.is_empty() {
        return Ok(None);
    }
    let sets: Vec<_> = steps.iter().map(|step| step.changes.clone()).collect();
    let diffs = turn.site.with(move |snapshots| snapshots.diff(&sets)).await?;
    if settle(turn, assignment, &files, Some(diffs)).await? != DriftPolicy::Revert {
        return Ok(None);
    }

    // Merged again, since the files may have changed while the question was open.
    let undo = changes::merge(&turn.site, &steps, Direction::Undo).await?;
    let uncertain =
        steps.iter().filter(|step| step.kind == StepKind::Job).flat_map(|step| changes::file_names(&step.changes));
    let uncertain = uncertain.map(|file| format!("{file}: changed beside a background job, perhaps by you")).collect();
    let obstacles = [undo.conflicts, undo.unrestorable, uncertain].concat();
    if !obstacles.is_empty() {
        turn.events.warn(format!("Cannot revert {}.", text::some_of(&obstacles)));
        assignment.halt(Halt::Drift(files));
        return Ok(None);
    }
    let kept = keep_copies(turn, &files)?;
    changes::write(&turn.session.project, &turn.site, turn.owner(), StepKind::Tool, undo.changes, |_, _| Ok(()))
        .await?;
    let files = text::some_of(&files);
    turn.events.info(format!("Reverted {files}. What was there is kept in {}.", kept.display()));
    Ok(Some(Part::note(format!(
        "These files are outside the task's Files, so your changes to them were reverted: {files}"
    ))))
}

/// The task's changes to undeclared files, with the folders made for those.
fn drifted_steps(turn: &Turn, assignment: &Assignment) -> Result<Vec<Step>> {
    let outside = outside(assignment);
    let mut steps = assignment.steps(turn)?;
    // A task that declares no files cannot drift. What a revision has removed answers to the plan as it is now, unless
    // it was completed.
    let bound = |id| match assignment.run.approved.task(id) {
        Some(task) => !task.files.is_empty(),
        None => assignment.run.ledger.was_removed_unfinished(id),
    };
    // A copy holds whatever stood in the workspace.
    let here = |place| place == turn.site.place || place == Place::Workspace;
    steps.retain(|step| {
        matches!(step.kind, StepKind::Tool | StepKind::Job) && here(step.place) && step.owner.task.is_none_or(bound)
    });
    let changes = steps.iter().flat_map(|step| &step.changes.files);
    let files = changes.filter(|change| !change.is_folder() && !change.ignored && outside(&change.path));
    let paths: BTreeSet<PathBuf> = files.flat_map(|change| change.path.ancestors()).map(Path::to_owned).collect();
    steps.iter_mut().for_each(|step| step.changes = step.changes.only(|change| paths.contains(&change.path)));
    steps.retain(|step| !step.changes.is_empty());
    Ok(steps)
}

/// Decides what becomes of drift, and records that. `diffs` is what has been changed; none if it has yet to be.
async fn settle(
    turn: &Turn,
    assignment: &Assignment,
    files: &[String],
    diffs: Option<Vec<FileDiff>>,
) -> Result<DriftPolicy> {
    let run = &assignment.run;
    let allowed = |file: &String| run.allowances.lock().0.iter().any(|allowed| Path::new(file).starts_with(allowed));
    let policy = match run.options.on_drift {
        _ if files.iter().all(allowed) => DriftPolicy::Allow,
        Some(policy) => policy,
        None => ask(turn, assignment, files, diffs).await,
    };
    match policy {
        DriftPolicy::Allow => {
            assignment.record(|run| run.drift.extend_from_slice(files));
            run.ledger.save(assignment.index)?;
            turn.events.info(format!("Drift allowed: {}", text::some_of(files)));
        }
        DriftPolicy::Stop => assignment.halt(Halt::Drift(files.to_vec())),
        DriftPolicy::Revert => {}
    }
    Ok(policy)
}

async fn ask(turn: &Turn, assignment: &Assignment, files: &[String], diffs: Option<Vec<FileDiff>>) -> DriftPolicy {
    let paths: Vec<PathBuf> = files.iter().map(PathBuf::from).collect();
    // A file at the top has no folder of its own: that would be everything.
    let folder =
        |file: &PathBuf| file.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(file).to_owned();
    let folders: Vec<PathBuf> = paths.iter().map(folder).collect::<BTreeSet<_>>().into_iter().collect();
    let these = if files.len() == 1 { "this file" } else { "these files" };
    let mut options =
        vec![(Choice::new(format!("Allow {these}"), "The task goes on."), DriftPolicy::Allow, paths.clone())];
    if folders.iter().any(|folder| !paths.contains(folder)) {
        let names: Vec<String> = folders.iter().map(|folder| folder.display().to_string()).collect();
        let choice =
            Choice::new(format!("Allow {}", text::some_of(&names)), "Anything there may change, until this run ends.");
        options.push((choice.lasting(), DriftPolicy::Allow, folders));
    }
    let anywhere = Choice::new("Allow any file", "No more questions about drift, until this run ends.").lasting();
    options.push((anywhere, DriftPolicy::Allow, vec![PathBuf::new()]));
    let (verb, refusal) = match diffs {
        Some(_) => {
            ("has changed", Choice::new("Revert", "Put them back and tell the model. What is replaced is kept."))
        }
        None => ("is about to change", Choice::new("Refuse the edit", "The model must do without it.")),
    };
    options.push((refusal.declining(), DriftPolicy::Revert, Vec::new()));
    options.push((
        Choice::new("Stop", "Pause the run, and leave the files as they are.").declining(),
        DriftPolicy::Stop,
        Vec::new(),
    ));

    let prompt = format!("Drift: {} {verb} {these}, which it did not declare.", subject(assignment));
    let choices = options.iter().map(|(choice, ..)| choice.clone()).collect();
    let mut question =
        Question::choose(QuestionKind::Drift, "Outside the plan", prompt, choices).about(files.join("\n"));
    question.diffs = diffs.unwrap_or_default();
    let Some((_, policy, allowed)) = turn.choose(question).await.map(|picked| options.swap_remove(picked)) else {
        return DriftPolicy::Stop;
    };
    assignment.run.allowances.lock().0.extend(allowed);
    policy
}

/// A save of the user's during a command looks like the command's doing, so a revert first keeps what it replaces.
fn keep_copies(turn: &Turn, files: &[String]) -> Result<PathBuf> {
    let time = chrono::Local::now().format("reverted-%Y%m%d-%H%M%S%.3f").to_string();
    let folder = turn.session.project.options.home.session_folder(turn.session.id).join(time);
    for file in
        files.iter().filter(|file| turn.site.root.join(file).symlink_metadata().is_ok_and(|kind| kind.is_file()))
    {
        let copy = folder.join(file);
        (Home::create_private(copy.parent().unwrap_or(&folder))
            .and_then(|()| fs::copy(turn.site.root.join(file), &copy)))
        .map_err(|error| {
            EngineError::Failed(format!("cannot keep a copy of {file}, so it is not reverted: {error}"))
        })?;
    }
    Ok(folder)
}
