//! Turns a plan's changes into the entries of git's index, for each commit that is to be made.

use std::{
    collections::{BTreeMap, HashMap},
    path::{Path, PathBuf},
};

use futures::{StreamExt, TryStreamExt, stream};

use super::{
    git::{Entry, Git},
    uncommitted::{self, File, History, Version},
};
use crate::{
    engine::{
        error::{EngineError, Result},
        turn::Turn,
    },
    protocol::text,
};

/// Each file takes a few runs of git.
const FILES_AT_ONCE: usize = 8;

/// What one commit changes.
#[derive(Default)]
pub struct Staged {
    pub committed: Vec<(PathBuf, Entry)>,
    /// The same in the user's own index, which would otherwise show the commit as reverted. What they have staged
    /// stays staged.
    pub users: Vec<(PathBuf, Entry)>,
}

pub struct Staging<'a> {
    pub turn: &'a Turn,
    pub git: &'a Git<'a>,
    pub head: HashMap<PathBuf, Entry>,
    pub users: HashMap<PathBuf, Entry>,
}

struct Update {
    commit: usize,
    committed: Entry,
    users: Option<Entry>,
}

enum Outcome {
    Conflict,
    Fits { updates: Vec<Update>, is_partial: bool },
}

impl Staging<'_> {
    /// The commits that change anything, by their numbers.
    pub async fn commits(&self, histories: BTreeMap<PathBuf, History>) -> Result<BTreeMap<usize, Staged>> {
        let files = stream::iter(histories)
            .map(|(file, history)| async { self.stage(&file, history).await.map(|outcome| (file, outcome)) });
        let outcomes: Vec<_> = files.buffered(FILES_AT_ONCE).try_collect().await?;
        let (mut commits, mut conflicts, mut partial) = (BTreeMap::<usize, Staged>::new(), Vec::new(), Vec::new());
        for (file, outcome) in outcomes {
            let Outcome::Fits { updates, is_partial } = outcome else {
                conflicts.push(file.display().to_string());
                continue;
            };
            partial.extend(is_partial.then(|| file.display().to_string()));
            for Update { commit, committed, users } in updates {
                let staged = commits.entry(commit).or_default();
                staged.committed.push((file.clone(), committed));
                staged.users.extend(users.map(|entry| (file.clone(), entry)));
            }
        }
        if !conflicts.is_empty() {
            return Err(EngineError::Failed(format!(
                "the plan's changes to {} build on work that is not committed; commit that first, or commit by hand",
                text::some_of(&conflicts)
            )));
        }
        if !partial.is_empty() {
            let files = text::some_of(&partial);
            self.turn.events.warn(format!("Changes that are no longer in the files are left out, in {files}."));
        }
        Ok(commits)
    }

    async fn stage(&self, file: &Path, history: History) -> Result<Outcome> {
        let (old, users) = (self.head.get(file), self.users.get(file));
        let head = self.content(file, old).await?;
        let (root, path, base) = (self.turn.site.root.clone(), file.to_owned(), head.clone());
        let found = self.turn.site.with(move |snapshots| {
            Ok(File::read(snapshots, &root, &path).map(|file| file.uncommitted(&history, &base)))
        });
        let unreadable = |error| EngineError::Failed(format!("cannot read {}: {error}", file.display()));
        let Some(uncommitted) = found.await?.map_err(unreadable)?? else { return Ok(Outcome::Conflict) };

        let staged = if users == old { None } else { Some(self.content(file, users).await?) };
        let (mut updates, mut last) = (Vec::new(), old.cloned());
        for (commit, version) in uncommitted.versions {
            let entry = self.entry(file, old, &version).await?;
            let Some(committed) = entry.clone().or(last.as_ref().map(Entry::removal)).filter(|_| entry != last) else {
                continue;
            };
            let users = match staged.as_ref().map(|staged| uncommitted::merge(&head, staged, &version)) {
                None => Some(committed.clone()),
                Some(Some(merged)) => Some(self.entry(file, users, &merged).await?.unwrap_or(committed.removal())),
                Some(None) => None,
            };
            updates.push(Update { commit, committed, users });
            last = entry;
        }
        Ok(Outcome::Fits { updates, is_partial: uncommitted.is_partial })
    }

    async fn content(&self, file: &Path, entry: Option<&Entry>) -> Result<Version> {
        let Some(entry) = entry else { return Ok(None) };
        self.git.content(file, entry).await.map(Some)
    }

    async fn entry(&self, file: &Path, old: Option<&Entry>, version: &Version) -> Result<Option<Entry>> {
        let Some(content) = version else { return Ok(None) };
        self.git.store(file, old, content).await.map(Some)
    }
}
