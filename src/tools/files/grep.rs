//! `grep`: lines by regular expression, searched in process and returned in the order of their paths.

use std::{
    collections::BTreeMap,
    io,
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use bstr::ByteSlice;
use grep_matcher::Matcher;
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, Sink, SinkContext, SinkMatch};
use ignore::DirEntry;
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::Value;

use super::{Scene, blocking, join_within_limit, names::Names, search::search, target::Target};
use crate::{
    protocol::text::{clip, count_irregular},
    tools::{Call, Output, Prepared, ToolError, parse_arguments},
};

const MAX_LINES: usize = 300;
const MAX_CONTEXT: usize = 20;
/// Of a longer line, this much around the match is shown.
const MAX_LINE_BYTES: usize = 300;
/// The error for a wrong pattern repeats the pattern.
const MAX_ERROR_BYTES: usize = 1000;
/// A line has to fit in memory to be searched.
const MAX_SEARCHED_LINE_BYTES: usize = 16 << 20;

#[derive(Deserialize)]
struct Arguments {
    pattern: String,
    path: Option<String>,
    glob: Option<String>,
    context: Option<usize>,
}

pub(super) fn prepare(arguments: &Value, scene: &Arc<Scene>) -> Result<Prepared, ToolError> {
    let arguments: Arguments = parse_arguments(arguments)?;
    let target = Target::new(arguments.path.as_deref().unwrap_or_default(), scene)?;
    let place =
        if target.path == scene.context.working_directory { String::new() } else { format!(" in {}", target.shown) };
    Ok(blocking(format!("grep \"{}\"{place}", arguments.pattern), target.read(), move |call| {
        target.confirm()?;
        grep(&arguments, &target, call)
    }))
}

fn grep(arguments: &Arguments, target: &Target, call: &Call) -> Result<Output, ToolError> {
    let matcher =
        RegexMatcherBuilder::new().multi_line(true).crlf(true).line_terminator(Some(b'\n')).build(&arguments.pattern);
    let matcher = matcher.map_err(|error| {
        let error = error.to_string();
        let error = clip(&error, MAX_ERROR_BYTES);
        ToolError::Failed(format!("{error}\nTo search for a character such as ( itself, put \\ before it."))
    })?;
    let glob = arguments.glob.as_deref().filter(|glob| !glob.is_empty());
    let names = glob.map(|glob| Names::new(glob, true, &target.path, &call.context.working_directory)).transpose()?;
    let has_files = AtomicBool::new(false);
    let context = arguments.context.unwrap_or(0).min(MAX_CONTEXT);
    let found = Mutex::new(Found::default());
    search(target, names.as_ref(), call, || {
        let mut builder = SearcherBuilder::new();
        builder.binary_detection(BinaryDetection::quit(0)).heap_limit(Some(MAX_SEARCHED_LINE_BYTES));
        let mut searcher = builder.before_context(context).after_context(context).build();
        let (matcher, found, has_files) = (matcher.clone(), &found, &has_files);
        move |entry: DirEntry| {
            has_files.store(true, Relaxed);
            if !entry.file_type().is_some_and(|kind| kind.is_file()) || found.lock().is_past_the_end(&entry) {
                return;
            }
            let mut lines = Lines { matcher: &matcher, lines: Vec::new() };
            if let Err(error) = searcher.search_path(&matcher, entry.path(), &mut lines) {
                let reason =
                    if error.kind() == io::ErrorKind::Other { "a line is too long".into() } else { error.to_string() };
                lines.lines.push(Line { is_match: false, text: format!(": [not searched: {reason}]") });
            }
            if !lines.lines.is_empty() {
                found.lock().add(entry.into_path(), lines.lines);
            }
        }
    })?;

    let files = found.into_inner().files;
    let lines: Vec<_> = files.iter().flat_map(|(path, lines)| lines.iter().map(move |line| (path, line))).collect();
    let texts = lines.iter().take(MAX_LINES).map(|(path, line)| call.context.show(path) + &line.text);
    let (mut text, shown) = join_within_limit(texts);
    let mut summary =
        count_irregular(lines[..shown].iter().filter(|(_, line)| line.is_match).count(), "match", "matches");
    if let Some(glob) = glob.filter(|_| !has_files.into_inner()) {
        text +=
            &format!("Nothing was searched: the glob `{glob}` selects no file. Ignored and secret files are left out.");
    } else if lines.is_empty() {
        text += "No matches. Caches and ignored, binary and secret files are not searched.";
    } else if shown < lines.len() {
        text += "[There is more. Narrow the pattern, the path or the glob.]";
        summary += " and more";
    }
    Ok(Output::new(text, summary))
}

/// The files that come first in order, as many as it takes to fill the output and know that there is more.
#[derive(Default)]
struct Found {
    files: BTreeMap<PathBuf, Vec<Line>>,
    lines: usize,
}

impl Found {
    /// Such a file need not even be opened.
    fn is_past_the_end(&self, entry: &DirEntry) -> bool {
        self.lines > MAX_LINES && self.files.last_key_value().is_some_and(|(last, _)| entry.path() > last)
    }

    fn add(&mut self, path: PathBuf, lines: Vec<Line>) {
        self.lines += lines.len();
        self.files.insert(path, lines);
        while let Some(last) = self.files.last_entry().filter(|last| self.lines - last.get().len() > MAX_LINES) {
            self.lines -= last.remove().len();
        }
    }
}

struct Line {
    is_match: bool,
    /// What follows the path.
    text: String,
}

/// Collects one file's lines.
struct Lines<'a> {
    matcher: &'a RegexMatcher,
    lines: Vec<Line>,
}

impl Lines<'_> {
    fn push(&mut self, is_match: bool, number: Option<u64>, bytes: &[u8]) -> io::Result<bool> {
        let line = bytes.trim_ascii_end();
        let found = (line.len() > MAX_LINE_BYTES).then(|| self.matcher.find(line).ok()?).flatten();
        let start = found.map_or(0, |found| found.start().saturating_sub(MAX_LINE_BYTES / 3));
        let end = line.len().min(start + MAX_LINE_BYTES);
        let [before, after] = [start > 0, end < line.len()].map(|is_cut| if is_cut { "…" } else { "" });
        let mark = if is_match { ':' } else { '-' };
        let text = format!("{mark}{}{mark}{before}{}{after}", number.unwrap_or(0), line[start..end].as_bstr());
        self.lines.push(Line { is_match, text });
        Ok(self.lines.len() <= MAX_LINES)
    }
}

impl Sink for Lines<'_> {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, found: &SinkMatch) -> io::Result<bool> {
        self.push(true, found.line_number(), found.bytes())
    }

    fn context(&mut self, _: &Searcher, near: &SinkContext) -> io::Result<bool> {
        self.push(false, near.line_number(), near.bytes())
    }
}
