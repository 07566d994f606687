//! `glob`: files by name.

use std::{
    collections::BinaryHeap,
    path::{Path, PathBuf},
    sync::Arc,
};

use ignore::DirEntry;
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::Value;

use super::{
    Scene, blocking, join_within_limit,
    names::{Names, parts},
    search::search,
    target::Target,
};
use crate::{
    protocol::text::count,
    tools::{Output, Prepared, ToolError, parse_arguments},
};

const MAX_FILES: usize = 500;

#[derive(Deserialize)]
struct Arguments {
    pattern: String,
    path: Option<String>,
}

pub(super) fn prepare(arguments: &Value, scene: &Arc<Scene>) -> Result<Prepared, ToolError> {
    let Arguments { pattern, path } = parse_arguments(arguments)?;
    let (target, names) = start_of(&pattern, &path.unwrap_or_default(), scene)?;
    Ok(blocking(format!("glob {pattern}"), target.read(), move |call| {
        target.confirm()?;
        // The first in order are kept, so the result does not depend on which thread was faster.
        let found = Mutex::new((BinaryHeap::<PathBuf>::new(), 0));
        search(&target, Some(&names), call, || {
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
            text += "No files match. Ignored folders and caches are searched only if the pattern starts with one.";
        } else if shown < total {
            text += &format!("[And {} more. Use a narrower pattern.]", total - shown);
        }
        Ok(Output::new(text, count(total, "file")))
    }))
}

/// The folders that a pattern starts with are where the walk starts, and what the gate judges.
fn start_of(pattern: &str, path: &str, scene: &Arc<Scene>) -> Result<(Target, Names), ToolError> {
    let at = |folder: &Path| Target::new(&folder.to_string_lossy(), scene);
    let fixed = pattern.find(['*', '?', '[', '{', '\\']).unwrap_or(pattern.len());
    let (folder, rest) = pattern.split_at(pattern[..fixed].rfind('/').map_or(0, |slash| slash + 1));
    let (base, mut start) = (at(Path::new(path))?, at(&Path::new(path).join(folder))?);
    let is_missing = !start.path.exists();
    if pattern.starts_with('!') || parts(if is_missing { pattern } else { rest }).len() > 1 {
        let names = Names::new(pattern, true, &base.path, &scene.context.working_directory)?;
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
        &scene.context.working_directory,
    )?;
    Ok((start, names))
}
