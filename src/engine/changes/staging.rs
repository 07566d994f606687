//! Turns a plan's changes into the entries of git's index, for each commit that is to be made.

use std::{
    collections::{BTreeMap, HashMap},
    path::{Path, PathBuf},
};

use futures::{StreamExt, TryStreamExt, stream};

use super::{
    git::{Entries, Entry, Git},
    uncommitted::{Change, History, Uncommitted},
    version,
};
use crate::{
    engine::{
        error::{EngineError, Result},
        turn::Turn,
    },
    protocol::text,
    store::Held,
};

/// Each file takes a few runs of git.
const FILES_AT_ONCE: usize = 8;

/// One file in one commit.
pub struct Update {
    pub file: PathBuf,
    pub entry: Entry,
    pub held: Held,
    /// Its entry in the user's index, if they have staged something of their own.
    pub staged: Option<Entry>,
}

pub struct Staging<'a> {
    pub turn: &'a Turn,
    pub git: &'a Git<'a>,
    pub head: &'a Entries,
    pub users: &'a Entries,
    /// What `HEAD` is on record to hold, and what a file with no record starts from.
    pub held: HashMap<PathBuf, Held>,
    pub nothing_held: Held,
}

/// What is amiss with a file.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Trouble {
    Conflict,
    Gone,
    Overwritten,
    StagedConflict,
}

impl Staging<'_> {
    /// The commits that change anything, by their numbers.
    pub async fn commits(&self, files: BTreeMap<PathBuf, Vec<Change>>) -> Result<BTreeMap<usize, Vec<Update>>> {
        let staged = stream::iter(files)
            .map(|(file, changes)| async { self.stage(&file, changes).await.map(|staged| (file, staged)) });
        let staged: Vec<_> = staged.buffered(FILES_AT_ONCE).try_collect().await?;
        let (mut commits, mut troubles) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, Vec<_>>::new());
        for (file, (updates, trouble)) in staged {
            updates.into_iter().for_each(|(commit, update)| commits.entry(commit).or_default().push(update));
            trouble
                .into_iter()
                .for_each(|trouble| troubles.entry(trouble).or_default().push(file.display().to_string()));
        }
        for (trouble, files) in troubles {
            let files = text::some_of(&files);
            self.turn.events.warn(match trouble {
                Trouble::Conflict => {
                    return Err(EngineError::Failed(format!(
                        "the plan's changes to {files} build on work that is not committed, or conflict with a later \
                         commit; commit by hand"
                    )));
                }
                Trouble::Gone => {
                    format!("Left out, since the plan's changes are gone or already committed: {files}.")
                }
                Trouble::Overwritten => {
                    format!("The plan's lines in {files} have been changed since. The commit has them as they were.")
                }
                Trouble::StagedConflict => {
                    format!("What you staged in {files} conflicts with the commit. Stage it again.")
                }
            });
        }
        Ok(commits)
    }

    async fn stage(&self, file: &Path, changes: Vec<Change>) -> Result<(Vec<(usize, Update)>, Option<Trouble>)> {
        let (old, users) = (self.head.get(file), self.users.get(file));
        let history = self.history(file, changes).await?;
        let (next, mut trouble) = match self.turn.site.with(move |snapshots| history.uncommitted(snapshots)).await? {
            Uncommitted::Conflict => (Vec::new(), Some(Trouble::Conflict)),
            Uncommitted::Gone => (Vec::new(), Some(Trouble::Gone)),
            Uncommitted::Commits { next, is_overwritten } => (next, is_overwritten.then_some(Trouble::Overwritten)),
        };
        let (mut updates, mut last) = (Vec::new(), old.cloned());
        for next in next {
            let stored = self.git.store(file, old, &next.version).await?;
            let Some(entry) = stored.clone().or(last.as_ref().map(Entry::removal)).filter(|_| stored != last) else {
                continue;
            };
            let staged = match &next.staged {
                Some(staged) => Some(self.git.store(file, users, staged).await?.unwrap_or(entry.removal())),
                None => None,
            };
            trouble = trouble.or((staged.is_none() && users != old).then_some(Trouble::StagedConflict));
            updates.push((next.commit, Update { file: file.to_owned(), entry, held: next.held, staged }));
            last = stored;
        }
        Ok((updates, trouble))
    }

    async fn history(&self, file: &Path, changes: Vec<Change>) -> Result<History> {
        let (git, old, users) = (self.git, self.head.get(file), self.users.get(file));
        let held = self.held.get(file).unwrap_or(&self.nothing_held).clone();
        let takes_out = changes.iter().any(|change| change.commit.is_none() && held.applied.contains(&change.step));
        let base = match held.base.as_deref().filter(|_| takes_out) {
            Some(commit) => git.content(file, git.entry_in(commit, file).await?.as_ref()).await?,
            None => None,
        };
        let mut staged = if users == old { None } else { Some(git.content(file, users).await?) };
        // `git add -N` stages an empty file that stands for nothing.
        if let Some(staged) = &mut staged {
            staged.take_if(|blob| old.is_none() && blob.bytes.is_empty());
        }
        let today = version::read(&self.turn.site.root.join(file))
            .map_err(|error| EngineError::Failed(format!("cannot read {}: {error}", file.display())))?;
        Ok(History { changes, held, base, head: git.content(file, old).await?, staged, today })
    }
}
