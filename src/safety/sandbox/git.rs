//! Finds the git folder that a workspace commits to, and tells harmless git settings from the rest.

use std::{
    fs,
    path::{Path, PathBuf},
};

use super::profile::existing;

/// What `git init` writes, and who the user is. None of these names a program, a file or an address.
const HARMLESS_SETTINGS: &[&str] = &[
    "core.bare",
    "core.filemode",
    "core.ignorecase",
    "core.logallrefupdates",
    "core.precomposeunicode",
    "core.repositoryformatversion",
    "core.symlinks",
    "extensions.objectformat",
    "extensions.refstorage",
    "user.email",
    "user.name",
];

/// The git folder of a workspace that is a subfolder, a linked worktree or a submodule.
pub fn repository_outside(workspace: &Path) -> Option<PathBuf> {
    let (top, kind) = workspace.ancestors().find_map(|top| Some((top, top.join(".git").symlink_metadata().ok()?)))?;
    let dot_git = top.join(".git");
    let folder = if kind.is_dir() { dot_git } else { linked(top, &dot_git)? };
    (!folder.starts_with(workspace) && folder.join("objects").is_dir()).then_some(folder)
}

/// Follows a `.git` file. Whoever wrote the workspace's files chose what it names, so the other side must agree.
fn linked(top: &Path, dot_git: &Path) -> Option<PathBuf> {
    let follow = |file: &Path, prefix: &str| {
        let text = fs::read_to_string(file.is_file().then_some(file)?).ok()?;
        existing(&file.parent()?.join(text.strip_prefix(prefix)?.trim()))
    };
    let folder = follow(dot_git, "gitdir:")?;
    match follow(&folder.join("commondir"), "") {
        Some(common) => {
            let agrees = folder.starts_with(&common) && follow(&folder.join("gitdir"), "")? == dot_git;
            agrees.then_some(common)
        }
        None => top.ancestors().skip(1).any(|above| folder.starts_with(above.join(".git/modules"))).then_some(folder),
    }
}

/// The lines of a git config file that might matter, each with its section. A line that is not understood is kept.
pub fn weighty_settings(config: &[u8]) -> Vec<(&[u8], &[u8])> {
    // A continued line could pass a section's heading off as a value, or the other way round.
    let continued = config.windows(2).any(|pair| matches!(pair, b"\\\n" | b"\\\r"));
    let mut section: &[u8] = b"";
    let mut kept = Vec::new();
    for line in config.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii).filter(|line| !line.is_empty()) {
        if let Some(heading) = line.strip_prefix(b"[") {
            section = heading.strip_suffix(b"]").unwrap_or(heading);
            if !continued && section.iter().all(u8::is_ascii_alphabetic) {
                continue;
            }
        }
        let key = line.split(|byte| *byte == b'=').next().unwrap_or(line).trim_ascii();
        let name = [section, key].join(&b'.');
        if continued || !HARMLESS_SETTINGS.iter().any(|harmless| name.eq_ignore_ascii_case(harmless.as_bytes())) {
            kept.push((section, line));
        }
    }
    kept
}
