//! Gives a copy a repository of its own, so that git commands in it cannot reach the original's.

use std::{
    ffi::OsStr,
    fs, io,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use bstr::ByteSlice;

use crate::{
    config::resolve,
    repo::{GitFolders, git_folder_named_in},
    workspace::disk::{entries, if_present},
};

/// What a linked work tree shares with its repository, besides the objects.
const SHARED: &[&str] = &["refs", "packed-refs", "reftable", "shallow", "info"];

/// Whether something in a repository's folder stays out of a copy: the list of its other work trees, through which
/// git would change those, and the lock of a command that is running in the original.
pub(super) fn is_left_out(folder: &Path, name: &OsStr) -> bool {
    (name == "worktrees" || name == "index.lock") && folder.join("HEAD").is_file()
}

/// Whether this is a `.git` file that would still name the original's repository when copied. A submodule's is
/// relative and stays inside the workspace.
pub(super) fn needs_own_repository(workspace: &Path, file: &Path) -> bool {
    let is_self_contained = |written: PathBuf| {
        let folder = resolve(&file.with_file_name(&written)).unwrap_or_default();
        written.is_relative() && folder.starts_with(workspace) && !folder.join("commondir").exists()
    };
    file.ends_with(".git") && git_folder_named_in(file).is_some_and(|written| !is_self_contained(written))
}

/// Makes `to` a repository with the branches, index and settings of the one that `from` leads to. It borrows the
/// objects, and git writes new ones only to its own folder.
pub(super) fn make_own_repository(from: &Path, to: &Path) -> io::Result<()> {
    let GitFolders { own, common } = GitFolders::behind(from)?;
    fs::create_dir_all(to.join("objects/info"))?;
    fs::write(to.join("objects/info/alternates"), common.join("objects").as_os_str().as_bytes())?;
    for name in SHARED {
        copy_all(&common.join(name), &to.join(name))?;
    }
    for name in entries(&own).map(|entry| entry.file_name()) {
        if name == "HEAD" || name == "index" || name.as_bytes().starts_with(b"sharedindex.") {
            copy_all(&own.join(&name), &to.join(&name))?;
        }
    }
    let settings = fs::read(common.join("config"))?;
    let places_files =
        |line: &&[u8]| matches!(line.split_str("=").next().map(<[u8]>::trim_ascii), Some(b"worktree" | b"bare"));
    fs::write(
        to.join("config"),
        settings.lines_with_terminator().filter(|line| !places_files(line)).collect::<Vec<_>>().concat(),
    )
}

fn copy_all(from: &Path, to: &Path) -> io::Result<()> {
    match if_present(from.symlink_metadata())? {
        Some(there) if there.is_dir() => {
            fs::create_dir_all(to)?;
            entries(from).try_for_each(|entry| copy_all(&entry.path(), &to.join(entry.file_name())))
        }
        Some(there) if there.is_file() => fs::copy(from, to).map(drop),
        _ => Ok(()),
    }
}
