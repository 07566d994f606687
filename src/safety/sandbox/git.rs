//! Finds the git folder that a workspace commits to, and tells harmless git settings from the rest.

use std::{
    fs,
    path::{Path, PathBuf},
};

use super::profile::existing;

/// What `git init` writes, who the user is, and what branches track. None of these names a program.
const HARMLESS_SETTINGS: &[&str] = &[
    "branch.merge",
    "branch.rebase",
    "branch.remote",
    "branch.vscode-merge-base",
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
    let (mut heading, mut section): (&[u8], _) = (b"", None);
    let mut kept = Vec::new();
    for line in config.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii).filter(|line| !line.is_empty()) {
        let is_harmless = if line.starts_with(b"[") {
            (heading, section) = (line, section_of(line));
            section.is_some()
        } else {
            section.is_some_and(|section| is_harmless(section, line, config))
        };
        if continued || !is_harmless {
            kept.push((heading, line));
        }
    }
    kept
}

/// The section's name, if the line is plainly `[name]` or `[name "subsection"]` and nothing else.
fn section_of(line: &[u8]) -> Option<&str> {
    let inside = str::from_utf8(line).ok()?.strip_prefix('[')?.strip_suffix(']')?;
    let (name, subsection) = inside.split_once(" \"").unwrap_or((inside, "\""));
    let is_plain = !subsection.strip_suffix('"')?.contains(['"', '\\']);
    (is_plain && name.bytes().all(|byte| byte.is_ascii_alphabetic())).then_some(name)
}

fn is_harmless(section: &str, line: &[u8], config: &[u8]) -> bool {
    let Some((key, value)) = str::from_utf8(line).ok().and_then(|line| line.split_once('=')) else { return false };
    let name = format!("{section}.{}", key.trim()).to_ascii_lowercase();
    HARMLESS_SETTINGS.contains(&name.as_str()) && (name != "branch.remote" || is_known_remote(value.trim(), config))
}

/// Git takes any other name for an address or a folder, and a push to a folder runs that folder's hooks.
fn is_known_remote(name: &str, config: &[u8]) -> bool {
    name == "." || memchr::memmem::find(config, format!("[remote \"{name}\"]\n\turl").as_bytes()).is_some()
}

#[cfg(test)]
mod tests {
    use super::weighty_settings;

    #[test]
    fn only_plainly_harmless_lines_are_left_out() {
        let harmless = "[core]\n\tbare = false\n[User]\r\nname = A\r\n[branch \"a/b\"]\nremote = .\n";
        assert!(weighty_settings(harmless.as_bytes()).is_empty());
        for more in [
            "[core]\npager = x",
            "[user] [core] pager = x",
            "[branch \"a\"] [core] pager = \"x\"]",
            "[branch \"a\"]\nremote = ssh://host",
            "[branch \"a\"]\nremote = folder\n[remote \"folder\"]",
            "[include]\npath = x",
            "[user]\nname = \\\n[core]",
        ] {
            assert!(!weighty_settings(format!("{harmless}{more}").as_bytes()).is_empty(), "{more}");
        }
    }
}
