//! The mirror: a plan's Markdown in a file, where an edit becomes a revision.

use std::{
    fs::{self, OpenOptions},
    io::{self, Read},
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
};

use super::Source;
use crate::{
    config::{Home, resolve_or_keep},
    engine::{
        error::{EngineError, Result},
        session::Session,
    },
    plan::{self, PlanDocument, PlanStatus},
    store::{Tables, name_key},
    workspace,
};

const NAME_WORDS: usize = 4;

pub fn folder(session: &Session) -> PathBuf {
    let (home, workspace) = (&session.project.options.home, session.project.workspace());
    match &session.setup().settings.plans_dir {
        Some(folder) => workspace.join(home.expand(folder)),
        None => home.data.join("plans"),
    }
}

/// The plan's own name, or that with a number, such that no plan of the workspace and no file has it.
pub fn free_name(tables: &Tables<'_>, plan: &PlanDocument, folder: &Path) -> rusqlite::Result<String> {
    let folder = resolve_or_keep(folder);
    let key = name_key(&plan.name);
    let stem = key.split('-').take(NAME_WORDS - 1).collect::<Vec<_>>().join("-");
    let mut name = plan.name.clone();
    for attempt in 2.. {
        let file = file(&folder, &name);
        if tables.plan_with_name(&plan.workspace, &name)?.is_none()
            && !tables.is_mirror(&file)?
            && file.symlink_metadata().is_err()
        {
            break;
        }
        // Counting on would take as many tries as there are namesakes.
        name = if attempt < 100 { format!("{stem}-{attempt}") } else { format!("{stem}-{}", fastrand::u32(100..)) };
    }
    Ok(name)
}

fn file(folder: &Path, name: &str) -> PathBuf {
    folder.join(format!("{name}.md"))
}

fn hash(bytes: &[u8]) -> String {
    blake3::hash(bytes).to_string()
}

/// The plan is safe in the store by now, so a mirror that cannot be written is only a warning.
pub fn write(session: &Session, plan: &PlanDocument, folder: &Path) -> Result<()> {
    let project = &session.project;
    let known = project.store.read(|tables| tables.mirror(plan.id))?;
    let path = known.as_ref().map_or_else(|| file(folder, &plan.name), |mirror| mirror.path.clone());
    let private = path.starts_with(&project.options.home.data);
    let claimed = if known.is_some() && path.exists() { Ok(()) } else { claim(&path, private) };
    match claimed
        .and_then(|()| workspace::write_atomically(&path, plan.markdown.as_bytes()))
        .and_then(|()| path.canonicalize())
    {
        Ok(path) => {
            project.store.write(|tables| tables.save_mirror(plan.id, &path, &hash(plan.markdown.as_bytes())))?
        }
        Err(error) => {
            session.events.warn(format!("The plan is saved, but not mirrored to {}: {error}.", path.display()))
        }
    }
    Ok(())
}

/// Creates the file, and fails rather than take over another.
fn claim(path: &Path, private: bool) -> io::Result<()> {
    if let Some(folder) = path.parent() {
        if private { Home::create_private(folder) } else { fs::create_dir_all(folder) }?;
    }
    OpenOptions::new().write(true).create_new(true).mode(if private { 0o600 } else { 0o666 }).open(path).map(drop)
}

/// Who changed the mirror.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum MirrorEdit {
    User,
    /// A tool call did, so the user may not have seen it.
    Tool,
}

/// Makes an edit of the mirror the plan's next revision.
pub fn take_mirror_edit(session: &Session, plan: &mut PlanDocument) -> Result<Option<MirrorEdit>> {
    let store = &session.project.store;
    let Some(mirror) = store.read(|tables| tables.mirror(plan.id))?.filter(|_| plan.status != PlanStatus::InProgress)
    else {
        return Ok(None);
    };
    let unreadable = |why: &dyn std::fmt::Display| {
        EngineError::Failed(format!("cannot read the plan's file {}: {why}. Mend or delete it", mirror.path.display()))
    };
    let mut bytes = Vec::new();
    match fs::File::open(&mirror.path).and_then(|file| file.take(plan::MAX_BYTES as u64 + 1).read_to_end(&mut bytes)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        Err(error) => return Err(unreadable(&error)),
        // An editor empties a file before it writes it.
        Ok(length) if length == 0 || hash(&bytes) == mirror.hash => return Ok(None),
        Ok(_) => {}
    }
    let content = plan::decode(&bytes).and_then(|text| plan::parse(&text)).map_err(|error| unreadable(&error))?;
    if !super::revise(session, plan, content, Source::Editor)? {
        store.write(|tables| tables.save_mirror(plan.id, &mirror.path, &hash(&bytes)))?;
        return Ok(None);
    }
    session.events.info(format!("The edit of {} is now revision {}.", mirror.path.display(), plan.revision));
    Ok(Some(if mirror.touched { MirrorEdit::Tool } else { MirrorEdit::User }))
}
