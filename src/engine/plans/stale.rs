//! Staleness: whether someone else has changed a file that a plan read or names.

use std::path::{Component, Path};

use crate::{
    config,
    engine::{changes, error::Result, project::Project, turn::Turn},
    plan::{self, FileScope, PlanDocument},
    protocol::{AppMode, PlanId},
    safety::Access,
    store::Tables,
    workspace::{self, ChangeSet},
};

/// Files, each with its hash if it exists.
pub type Fingerprints = Vec<(String, Option<String>)>;

/// How many of the files under a plan's globs and folders are watched, and how many files are looked at to find them.
const MOST_MATCHES: usize = 2_000;
const MOST_LISTED: usize = 200_000;

fn fingerprint(root: &Path, file: &str) -> (String, Option<String>) {
    let path = root.join(file);
    // Hashing a pipe would never end.
    let hash = path.is_file().then(|| workspace::hash_file(&path).ok()).flatten().flatten();
    (file.to_owned(), hash.map(|hash| hash.to_string()))
}

/// The files that the plan's tasks declare and that its context cites, as they are now.
pub fn named_in(plan: &PlanDocument) -> Fingerprints {
    let root = &plan.workspace;
    let declared = plan.tasks.iter().flat_map(|task| &task.files).map(|file| file.trim_start_matches("./"));
    let cited = plan.context.split('`').skip(1).step_by(2).filter(|name| root.join(name).is_file());
    let inside = |name: &&str| Path::new(name).components().all(|part| matches!(part, Component::Normal(_)));
    let (patterns, mut files): (Vec<String>, Vec<String>) = (declared.chain(cited).filter(inside).map(str::to_owned))
        .partition(|name| name.contains(['*', '?', '[', '{']) || root.join(name).is_dir());
    if !patterns.is_empty() {
        let scope = FileScope::new(&patterns);
        let listed = workspace::list_files(root, MOST_LISTED).into_iter();
        files.extend(listed.filter(|file| scope.allows(file) && !plan::is_cache(file)).take(MOST_MATCHES));
    }
    files.sort_unstable();
    files.dedup();
    files.iter().map(|file| fingerprint(root, file)).collect()
}

/// The files that the conversation has read. One read in this turn counts as it was then, so that a change made while
/// the model wrote the plan is seen; one read earlier counts as it is now.
pub fn read_in(turn: &Turn) -> Fingerprints {
    let root = turn.session.project.workspace();
    let inside = turn.seen.all().into_iter().filter_map(|(path, hash)| {
        let file = path.strip_prefix(root).ok()?.to_str()?;
        let earlier = turn.asked.seen_before.get(&path) == Some(&hash);
        Some(if earlier { fingerprint(root, file) } else { (file.to_owned(), Some(hash.to_string())) })
    });
    let consulted = turn.asked.consulted.lock();
    let consulted = consulted.iter().filter_map(|path| path.strip_prefix(root).ok()?.to_str());
    consulted.map(|file| fingerprint(root, file)).chain(inside).collect()
}

/// Those of a plan's files that it rests on and does not declare, as they are now.
pub fn still_read(plan: &PlanDocument, known: Fingerprints) -> Fingerprints {
    let declared = changes::declared_files(plan);
    let read =
        known.iter().filter(|(file, hash)| hash.is_some() && (declared.is_unlimited() || !declared.allows(file)));
    read.map(|(file, _)| fingerprint(&plan.workspace, file)).collect()
}

/// Notes the files that a call of the planner's names, as `grep` with a path or `cat FILE` does.
pub fn note_reading(turn: &Turn, access: &Access) {
    let named = match access {
        _ if turn.mode() != AppMode::Plan => return,
        Access::Read(path) => vec![path.clone()],
        Access::Shell { command } => {
            let words = command.split(|c: char| c.is_whitespace() || "|;&<>()'\"".contains(c));
            let (mut folder, mut after_cd, mut paths) = (turn.site.root.clone(), false, Vec::new());
            for word in words.filter(|word| !word.is_empty()).take(MOST_MATCHES) {
                let path = config::resolve_or_keep(&folder.join(word));
                if std::mem::replace(&mut after_cd, word == "cd") && path.is_dir() {
                    folder = path
                } else {
                    // The `cd` may have been in a subshell.
                    if folder != turn.site.root {
                        paths.push(config::resolve_or_keep(&turn.site.root.join(word)));
                    }
                    paths.push(path);
                }
            }
            paths
        }
        _ => return,
    };
    turn.asked.consulted.lock().extend(named.into_iter().filter(|path| path.is_file()));
}

pub fn changed_files(project: &Project, plan: &PlanDocument) -> Result<Vec<String>> {
    changed_in(project, plan.id, &plan.workspace)
}

pub fn changed_in(project: &Project, plan: PlanId, root: &Path) -> Result<Vec<String>> {
    // While a call of the plan is unaccounted for, any change may be its own.
    let known = project
        .store
        .read(|tables| if tables.call_in_flight(plan)? { Ok(Vec::new()) } else { tables.fingerprints(plan) })?;
    Ok(known.into_iter().filter(|known| fingerprint(root, &known.0) != *known).map(|(file, _)| file).collect())
}

/// Takes every file as it is now.
pub fn accept_all(tables: &Tables<'_>, plan: PlanId, root: &Path) -> rusqlite::Result<()> {
    let now: Fingerprints = tables.fingerprints(plan)?.iter().map(|(file, _)| fingerprint(root, file)).collect();
    tables.save_fingerprints(plan, &now)
}

/// Takes the plan's own changes as they are now.
pub fn accept(tables: &Tables<'_>, plan: PlanId, root: &Path, changes: &ChangeSet) -> rusqlite::Result<()> {
    for file in changes.files.iter().filter_map(|change| change.path.to_str()) {
        if tables.has_fingerprint(plan, file)? {
            tables.save_fingerprints(plan, &[fingerprint(root, file)])?;
        }
    }
    if changes.is_empty() {
        return Ok(());
    }
    tables.forget_seen(root, plan, changes.files.iter().map(|change| root.join(&change.path)))
}
