//! Where a git repository keeps its files.

use std::{
    collections::BTreeMap,
    ffi::OsStr,
    fs, io,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use ignore::gitignore::Gitignore;
use parking_lot::Mutex;

use super::ignored;
use crate::config::resolve;

/// The two are one folder, except in a linked work tree.
pub struct GitFolders {
    /// Holds `HEAD` and the index.
    pub own: PathBuf,
    /// Holds the objects, branches and settings.
    pub common: PathBuf,
}

impl GitFolders {
    /// Where a `.git` folder, file or link leads.
    pub fn behind(dot_git: &Path) -> io::Result<Self> {
        let own = resolve(&git_folder_named_in(dot_git).map_or(dot_git.into(), |it| dot_git.with_file_name(it)))?;
        let common = match path_in(&own.join("commondir"), "") {
            Some(written) => resolve(&own.join(written))?,
            None => own.clone(),
        };
        Ok(Self { own, common })
    }
}

/// The path that a `.git` file holds, as it is written.
pub fn git_folder_named_in(dot_git: &Path) -> Option<PathBuf> {
    path_in(dot_git, "gitdir:")
}

/// The path that one of git's one-line files holds.
fn path_in(file: &Path, label: &str) -> Option<PathBuf> {
    Some(OsStr::from_bytes(bytes_of(file)?.strip_prefix(label.as_bytes())?.trim_ascii()).into())
}

/// Only of an ordinary file, since reading a pipe may never end.
pub(super) fn bytes_of(file: &Path) -> Option<Vec<u8>> {
    file.is_file().then(|| fs::read(file).ok())?
}

/// The root of the git repository that a folder belongs to. One that ignores the folder does not count: under a
/// repository of dot files that ignores `*`, a project is simply outside git.
pub fn repository_of(folder: &Path) -> Option<&Path> {
    let top = folder.ancestors().find(|above| above.join(".git").exists())?;
    let between = folder.ancestors().skip(1).take_while(|above| above.starts_with(top));
    let ignored = between.map(|above| above.join(".gitignore")).any(|rules| ignores(rules, folder));
    (!ignored).then_some(top)
}

/// Every snapshot asks this, and compiling the rules takes longer than the snapshot, so answers are remembered.
fn ignores(rules: PathBuf, folder: &Path) -> bool {
    type Question = ([u8; 32], PathBuf, PathBuf);
    static ANSWERS: Mutex<BTreeMap<Question, bool>> = Mutex::new(BTreeMap::new());
    let Some(hash) = ignored::read(&rules).map(|bytes| blake3::hash(&bytes)) else { return false };
    let judge = || Gitignore::new(&rules).0.matched_path_or_any_parents(folder, true).is_ignore();
    *ANSWERS.lock().entry((hash.into(), rules.clone(), folder.into())).or_insert_with(judge)
}
