//! The tools that write: `write_file`, `edit_file`, `delete_file` and `create_directory`.

use std::{
    fs,
    io::{ErrorKind, Read},
    sync::Arc,
};

use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::Value;

use super::{Scene, blocking, target::Target};
use crate::{
    protocol::FileDiff,
    tools::{Call, Output, Prepared, ToolError, parse_arguments},
    workspace::{
        EditError, MAX_EDIT_BYTES, diff_bytes, in_style_of, open_regular, replace_all, replace_unique, write_atomically,
    },
};

const UTF16_MARKS: [&[u8]; 2] = [b"\xFF\xFE", b"\xFE\xFF"];

/// Sub-agents share a workspace, and two edits of one file at once would lose one of them.
static WRITING: Mutex<()> = Mutex::new(());

#[derive(Deserialize)]
struct Place {
    path: String,
}

pub(super) fn prepare_write(arguments: &Value, scene: &Arc<Scene>) -> Result<Prepared, ToolError> {
    #[derive(Deserialize)]
    struct Arguments {
        path: String,
        content: String,
    }
    let Arguments { path, content } = parse_arguments(arguments)?;
    if path.is_empty() || path.ends_with('/') {
        return Err(ToolError::Failed("`path` must end in the name of a file.".into()));
    }
    Ok(rewrite("write", Target::new(&path, scene)?, move |target, old| {
        let old = old.unwrap_or_default();
        if content.contains('\u{FFFD}') && str::from_utf8(old).is_err() {
            return Err(target.fail(
                "\u{FFFD} stands for its bytes that are not UTF-8, which would be lost. Use edit_file, which keeps them",
            ));
        }
        Ok(in_style_of(old, &content))
    }))
}

pub(super) fn prepare_edit(arguments: &Value, scene: &Arc<Scene>) -> Result<Prepared, ToolError> {
    #[derive(Deserialize)]
    struct Arguments {
        path: String,
        old: String,
        new: String,
        #[serde(default, rename = "replace_all")]
        everywhere: bool,
    }
    let Arguments { path, old, new, everywhere } = parse_arguments(arguments)?;
    let replace = if everywhere { replace_all } else { replace_unique };
    Ok(rewrite("edit", Target::new(&path, scene)?, move |target, bytes| {
        let bytes = bytes.ok_or_else(|| target.io_error(ErrorKind::NotFound.into()))?;
        if UTF16_MARKS.iter().any(|mark| bytes.starts_with(mark)) {
            return Err(target.fail("it is text in UTF-16, which an edit would garble. Use a command"));
        }
        replace(bytes, &old, &new).map_err(|error| {
            let other_way = if matches!(error, EditError::Ambiguous { .. }) { " Or set `replace_all`." } else { "" };
            ToolError::Failed(format!("{}: {error}{other_way}", target.shown))
        })
    }))
}

/// A call that gives a file the bytes that `make` works out from its present ones.
pub(super) fn rewrite(
    verb: &str,
    target: Target,
    make: impl Fn(&Target, Option<&[u8]>) -> Result<Vec<u8>, ToolError> + Send + Sync + 'static,
) -> Prepared {
    let (title, access) = (format!("{verb} {}", target.shown), target.edit());
    let shared = Arc::new((target, make));
    let for_preview = shared.clone();
    let preview = move || {
        let (target, make) = &*for_preview;
        let old = present(target)?;
        Ok(diff_bytes(target.shown.clone(), old.as_deref(), Some(&make(target, old.as_deref())?)))
    };
    let prepared = blocking(title, access, move |call| {
        let (target, make) = &*shared;
        let _alone = WRITING.lock();
        let old = present_as_seen(target, call)?;
        let new = make(target, old.as_deref())?;
        if old.as_ref() == Some(&new) {
            return Ok(Output::new(format!("{} already has that content.", target.shown), "unchanged"));
        }
        write_atomically(&target.path, &new).map_err(|error| target.fail(error))?;
        call.host.seen().record(&target.path, blake3::hash(&new));
        let done = if old.is_some() { "Changed" } else { "Created" };
        Ok(report(done, diff_bytes(target.shown.clone(), old.as_deref(), Some(&new))))
    });
    Prepared { preview: Some(Box::new(preview)), ..prepared }
}

fn report(done: &str, diff: FileDiff) -> Output {
    let summary = format!("+{} -{}", diff.added, diff.removed);
    let output = Output::new(format!("{done} {} ({summary}).", diff.path), summary);
    Output { diff: Some(diff), ..output }
}

/// The file's bytes, or `None` if there is no such file.
fn present(target: &Target) -> Result<Option<Vec<u8>>, ToolError> {
    target.confirm()?;
    let (mut file, metadata) = match open_regular(&target.path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        opened => opened.map_err(|error| target.io_error(error))?,
    };
    if metadata.len() > MAX_EDIT_BYTES {
        return Err(target
            .fail(format!("it is larger than the {} MiB that this tool takes. Use a command", MAX_EDIT_BYTES >> 20)));
    }
    let mut bytes = Vec::with_capacity(metadata.len() as usize);
    file.read_to_end(&mut bytes).map_err(|error| target.fail(error))?;
    Ok(Some(bytes))
}

/// Like `present`, but fails if the model has read another version. A file that it never read may be changed: its
/// bytes are kept for undo.
fn present_as_seen(target: &Target, call: &Call) -> Result<Option<Vec<u8>>, ToolError> {
    let bytes = present(target)?;
    if bytes.as_ref().zip(call.host.seen().get(&target.path)).is_some_and(|(bytes, seen)| blake3::hash(bytes) != seen) {
        return Err(target.fail("it has changed since you read it. Read it again, then redo your change"));
    }
    Ok(bytes)
}

pub(super) fn prepare_delete(arguments: &Value, scene: &Arc<Scene>) -> Result<Prepared, ToolError> {
    let Place { path } = parse_arguments(arguments)?;
    let target = Target::unfollowed(&path, scene)?;
    if target.path == scene.context.working_directory {
        return Err(target.fail("that is the workspace itself"));
    }
    let for_preview = target.clone();
    let prepared = blocking(format!("delete {}", target.shown), target.edit(), move |call| {
        let _alone = WRITING.lock();
        let diff = deletion(&target, Some(call))?;
        let is_folder = target.path.symlink_metadata().is_ok_and(|there| there.is_dir());
        if is_folder { fs::remove_dir(&target.path) } else { fs::remove_file(&target.path) }
            .map_err(|error| target.fail(error))?;
        call.host.seen().forget(&target.path);
        Ok(report("Deleted", diff))
    });
    Ok(Prepared { preview: Some(Box::new(move || deletion(&for_preview, None))), ..prepared })
}

fn deletion(target: &Target, call: Option<&Call>) -> Result<FileDiff, ToolError> {
    target.confirm()?;
    let there = target.path.symlink_metadata().map_err(|error| target.io_error(error))?;
    if there.is_dir() && target.path.read_dir().map_err(|error| target.fail(error))?.next().is_some() {
        return Err(target.fail("this folder is not empty. Delete its files first, or use a command"));
    }
    let bytes = if there.is_file() {
        call.map_or_else(|| present(target), |call| present_as_seen(target, call))?
    } else {
        None
    };
    Ok(diff_bytes(target.shown.clone(), Some(&bytes.unwrap_or_default()), None))
}

pub(super) fn prepare_folder(arguments: &Value, scene: &Arc<Scene>) -> Result<Prepared, ToolError> {
    let Place { path } = parse_arguments(arguments)?;
    let target = Target::new(&path, scene)?;
    Ok(blocking(format!("mkdir {}", target.shown), target.edit(), move |_| {
        target.confirm()?;
        if target.path.is_dir() {
            return Ok(Output::new(format!("{} is already there.", target.shown), "already there"));
        }
        fs::create_dir_all(&target.path).map_err(|error| target.fail(error))?;
        Ok(Output::new(format!("Created {}.", target.shown), "created"))
    }))
}
