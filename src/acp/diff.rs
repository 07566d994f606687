//! The engine sends patches, and an editor wants a file's text before and after.

use std::{fs, path::Path};

use agent_client_protocol::v1::schema as acp;
use diffy::{Line, Patch};

use super::calls::verbatim;
use crate::protocol::{FileChangeKind, FileDiff};

/// Of a larger file, only the changed parts are sent.
const MAX_FILE_BYTES: u64 = 512 << 10;

/// Which side of the change the file on disk is at.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OnDisk {
    Before,
    After,
    Unknown,
}

pub fn content(workspace: &Path, diff: &FileDiff, on_disk: OnDisk) -> acp::ToolCallContent {
    let path = workspace.join(&diff.path);
    let patch = Patch::from_str(&diff.patch).ok();
    let Some(patch) = patch.filter(|patch| !patch.hunks().is_empty()) else {
        return verbatim(&format!("{}: {}", diff.path, diff.patch)).into();
    };
    let (old, new) = whole_texts(&path, &patch, on_disk).unwrap_or_else(|| changed_parts(&patch));
    acp::Diff::new(path, new).old_text((diff.kind != FileChangeKind::Created).then_some(old)).into()
}

fn whole_texts(path: &Path, patch: &Patch<str>, on_disk: OnDisk) -> Option<(String, String)> {
    let readable = fs::metadata(path).is_ok_and(|file| file.is_file() && file.len() <= MAX_FILE_BYTES);
    let text = (readable && on_disk != OnDisk::Unknown).then(|| fs::read_to_string(path))?.ok()?;
    if on_disk == OnDisk::Before {
        diffy::apply(&text, patch).ok().map(|new| (text, new))
    } else {
        diffy::apply(&text, &patch.reverse()).ok().map(|old| (old, text))
    }
}

fn changed_parts(patch: &Patch<str>) -> (String, String) {
    let (mut old, mut new) = (String::new(), String::new());
    for line in patch.hunks().iter().flat_map(|hunk| hunk.lines()) {
        match line {
            Line::Context(text) => [&mut old, &mut new].into_iter().for_each(|side| side.push_str(text)),
            Line::Delete(text) => old.push_str(text),
            Line::Insert(text) => new.push_str(text),
        }
    }
    (old, new)
}
