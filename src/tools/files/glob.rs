//! `glob`: files by name, and the parallel walk that `grep` shares.

use std::{
    collections::BinaryHeap,
    path::{Path, PathBuf},
};

use ignore::{DirEntry, WalkState};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::Value;

use super::{
    Bounds, blocking, counted, join_within_limit,
    names::{Names, parts},
    stop_if_interrupted,
    target::Target,
};
use crate::{
    safety::{ToolExecutionContext, secrets::is_secret_file},
    tools::{Call, Output, Prepared, ToolError, parse_arguments},
    workspace::{resolve, walker},
};

const MAX_FILES: usize = 500;

#[derive(Deserialize)]
struct Arguments {
    pattern: String,
    path: Option<String>,
}

pub(super) fn prepare(
    arguments: &Value,
    context: &ToolExecutionContext,
    bounds: &Bounds,
) -> Result<Prepared, ToolError> {
    let Arguments { pattern, path } = parse_arguments(arguments)?;
    let (target, names) = start_of(&pattern, &path.unwrap_or_default(), context, bounds)?;
    let bounds = bounds.clone();
    Ok(blocking(format!("glob {pattern}"), target.read(), move |call| {
        target.confirm()?;
        // The first in order are kept, so the result does not depend on which thread was faster.
        let found = Mutex::new((BinaryHeap::<PathBuf>::new(), 0));
        search(&target, Some(&names), &bounds, call, || {
            |entry: DirEntry| {
                let (first, total) = &mut *found.lock();
                *total += 1;
                if first.len() < MAX_FILES {
                    first.push(entry.into_path());
                } else if let Some(mut last) = first.peek_mut().filter(|last| entry.path() < **last) {
                    *last = entry.into_path();
                }
            }
        })?;
        let (first, total) = found.into_inner();
        let (mut text, shown) = join_within_limit(first.into_sorted_vec().iter().map(|path| call.context.show(path)));
        if total == 0 {
            text += "No files match. Ignored folders are searched only if the pattern starts with one.";
        } else if shown < total {
            text += &format!("[And {} more. Use a narrower pattern.]", total - shown);
        }
        Ok(Output::new(text, counted(total, "file", "files")))
    }))
}

/// The folders that a pattern starts with are where the walk starts, and what the gate judges.
fn start_of(
    pattern: &str,
    path: &str,
    context: &ToolExecutionContext,
    bounds: &Bounds,
) -> Result<(Target, Names), ToolError> {
    let at = |folder: &Path| Target::new(&folder.to_string_lossy(), context, bounds);
    let fixed = pattern.find(['*', '?', '[', '{', '\\']).unwrap_or(pattern.len());
    let (folder, rest) = pattern.split_at(pattern[..fixed].rfind('/').map_or(0, |slash| slash + 1));
    let (base, mut start) = (at(Path::new(path))?, at(&Path::new(path).join(folder))?);
    let is_missing = !start.path.exists();
    if pattern.starts_with('!') || parts(if is_missing { pattern } else { rest }).len() > 1 {
        let names = Names::new(pattern, true, &base.path, &context.working_directory)?;
        return Ok((base, names));
    }
    if is_missing {
        // The pattern may repeat the path.
        start = at(Path::new(folder)).ok().filter(|it| it.path.starts_with(&base.path)).unwrap_or(start);
    }
    let names = Names::new(
        if rest.is_empty() { "**" } else { rest },
        folder.is_empty(),
        &start.path,
        &context.working_directory,
    )?;
    Ok((start, names))
}

/// Visits, on all cores, the files and links that a search may see. Each thread gets a visitor of its own.
pub(super) fn search<Visitor: FnMut(DirEntry) + Send>(
    start: &Target,
    names: Option<&Names>,
    bounds: &Bounds,
    call: &Call,
    visitor: impl Fn() -> Visitor,
) -> Result<(), ToolError> {
    start.path.metadata().map_err(|error| start.io_error(error))?;
    let user = bounds.home.user.as_deref().and_then(|user| resolve(user).ok());
    // A secret place that the call names itself has been put to the user by the gate.
    let is_allowed = is_secret_file(&start.path, user.as_deref());
    let is_secret = |entry: &DirEntry| {
        (!is_allowed && is_secret_file(entry.path(), user.as_deref()))
            || bounds.gate.denies_read(entry.path(), &call.context)
    };
    let is_wanted = |entry: &DirEntry| entry.depth() == 0 || names.is_none_or(|names| names.selects(entry.path()));
    let mut walk = walker(&start.path, &call.context.working_directory, &bounds.home);
    walk.max_depth(names.and_then(|names| names.depth)).build_parallel().run(|| {
        let (mut visit, is_secret, is_wanted) = (visitor(), &is_secret, &is_wanted);
        Box::new(move |entry| {
            let Ok(entry) = entry else { return WalkState::Continue };
            if entry.file_type().is_some_and(|kind| kind.is_dir()) {
                if call.host.cancellation().is_cancelled() {
                    return WalkState::Quit;
                }
                if entry.path() == Path::new("/proc") || is_secret(&entry) {
                    return WalkState::Skip;
                }
            } else if is_wanted(&entry) && !is_secret(&entry) {
                visit(entry);
            }
            WalkState::Continue
        })
    });
    stop_if_interrupted(call)
}
