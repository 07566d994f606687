//! `ls`: the names in one folder.

use std::{fs, io::ErrorKind, sync::Arc};

use serde::Deserialize;
use serde_json::Value;

use super::{Scene, blocking, join_within_limit, target::Target};
use crate::{
    protocol::text::count_irregular,
    tools::{Output, Prepared, ToolError, parse_arguments},
};

const MAX_ENTRIES: usize = 1000;

#[derive(Deserialize)]
struct Arguments {
    path: Option<String>,
}

pub(super) fn prepare(arguments: &Value, scene: &Arc<Scene>) -> Result<Prepared, ToolError> {
    let Arguments { path } = parse_arguments(arguments)?;
    let target = Target::new(&path.unwrap_or_default(), scene)?;
    Ok(blocking(format!("ls {}", target.shown), target.read(), move |_| {
        target.confirm()?;
        let entries = fs::read_dir(&target.path).map_err(|error| match error.kind() {
            ErrorKind::NotADirectory => target.fail("it is not a folder. Use read_file to read a file"),
            _ => target.io_error(error),
        })?;
        let mut names: Vec<_> = entries.flatten().map(|entry| describe(&entry)).collect();
        names.sort_unstable();
        let (mut text, shown) = join_within_limit(names.iter().take(MAX_ENTRIES));
        if names.is_empty() {
            text += "[The folder is empty.]";
        } else if shown < names.len() {
            text += &format!("[And {} more. Use glob to narrow it down.]", names.len() - shown);
        }
        Ok(Output::new(text, count_irregular(names.len(), "entry", "entries")))
    }))
}

fn describe(entry: &fs::DirEntry) -> String {
    let name = entry.file_name().to_string_lossy().into_owned();
    match entry.file_type() {
        Ok(kind) if kind.is_dir() => name + "/",
        Ok(kind) if kind.is_symlink() => {
            format!("{name} -> {}", fs::read_link(entry.path()).unwrap_or_default().display())
        }
        _ => name,
    }
}
