//! Keeps a command's output in bounded memory: its head and its tail, with the rest in a bounded file.

use std::{
    collections::VecDeque,
    fs::File,
    io::{self, Write},
    path::PathBuf,
    sync::Arc,
};

use anstream::adapter::strip_str;
use parking_lot::Mutex;

use crate::{config::Home, protocol::SessionId};

const HEAD: usize = 8 << 10;
/// Errors and summaries come last, so the tail gets more.
const TAIL: usize = 16 << 10;
const MAX_FILE: u64 = 16 << 20;
/// Older files are removed.
const MAX_FILES: usize = 20;
/// How much may be given up to cut at the end of a line, or else of a word.
const SLACK: usize = 1 << 10;

/// Where long output goes: the one folder of planwright's data that the model may read.
pub struct OutputFiles {
    home: Home,
    written: Mutex<VecDeque<PathBuf>>,
}

impl OutputFiles {
    pub fn new(home: Home) -> Self {
        Self { home, written: Mutex::default() }
    }

    fn create(&self, session: SessionId) -> io::Result<(File, PathBuf)> {
        let folder = self.home.session_folder(session);
        Home::create_private(&folder)?;
        let (file, path) = tempfile::Builder::new().prefix("output-").suffix(".txt").tempfile_in(folder)?.keep()?;
        let mut written = self.written.lock();
        written.push_back(path.clone());
        if written.len() > MAX_FILES
            && let Some(oldest) = written.pop_front()
        {
            let _ = std::fs::remove_file(oldest);
        }
        Ok((file, path))
    }
}

pub struct Capture {
    files: Arc<OutputFiles>,
    session: SessionId,
    head: Vec<u8>,
    tail: VecDeque<u8>,
    total: u64,
    /// Made when the output no longer fits.
    file: Option<io::Result<(File, PathBuf)>>,
}

impl Capture {
    pub fn new(files: Arc<OutputFiles>, session: SessionId) -> Self {
        Self { files, session, head: Vec::new(), tail: VecDeque::new(), total: 0, file: None }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        if self.total + bytes.len() as u64 > (HEAD + TAIL) as u64 && self.total < MAX_FILE {
            let room = usize::try_from(MAX_FILE - self.total).unwrap_or(usize::MAX);
            self.file = Some(self.spill(&bytes[..bytes.len().min(room)]));
        }
        self.total += bytes.len() as u64;
        let (first, rest) = bytes.split_at(bytes.len().min(HEAD - self.head.len()));
        self.head.extend(first);
        self.tail.extend(&rest[rest.len().saturating_sub(TAIL)..]);
        self.tail.drain(..self.tail.len().saturating_sub(TAIL));
    }

    fn spill(&mut self, bytes: &[u8]) -> io::Result<(File, PathBuf)> {
        let (mut file, path) = self.file.take().unwrap_or_else(|| {
            let (mut file, path) = self.files.create(self.session)?;
            file.write_all(&self.head)?;
            file.write_all(self.tail.make_contiguous())?;
            Ok((file, path))
        })?;
        file.write_all(bytes)?;
        Ok((file, path))
    }

    /// The output so far, which is then forgotten.
    pub fn take(&mut self) -> String {
        let Self { mut head, mut tail, total, file, .. } =
            std::mem::replace(self, Self::new(self.files.clone(), self.session));
        let Some(file) = file else {
            head.extend(tail);
            return readable(&head);
        };
        // A secret that was cut in two would no longer be recognised and masked.
        let tail = &*tail.make_contiguous();
        let head = &head[..last_break(&head[HEAD - SLACK..]).map_or(HEAD, |at| HEAD - SLACK + at + 1)];
        let tail = &tail[first_break(&tail[..SLACK]).map_or(0, |at| at + 1)..];
        let rest = match file {
            Ok((_, path)) if total <= MAX_FILE => format!("all of it is in {}", path.display()),
            Ok((_, path)) => format!("the first {} MB are in {}", MAX_FILE >> 20, path.display()),
            Err(error) => format!("they could not be saved: {error}"),
        };
        let left_out = total - (head.len() + tail.len()) as u64;
        let (head, tail) = (readable(head), readable(tail));
        format!("{}\n[... {left_out} bytes left out; {rest} ...]\n{tail}", head.trim_end_matches('\n'))
    }
}

/// Text without terminal codes or NULs. Codes are stripped by line, so that one with no end cannot swallow the rest.
fn readable(bytes: &[u8]) -> String {
    let text = String::from_utf8_lossy(bytes).replace('\0', "␀");
    let plain = |line: &str| if line.contains('\x1b') { strip_str(line).to_string() } else { line.to_owned() };
    text.split('\n').map(plain).collect::<Vec<_>>().join("\n")
}

fn first_break(bytes: &[u8]) -> Option<usize> {
    memchr::memchr(b'\n', bytes).or_else(|| memchr::memchr(b' ', bytes))
}

fn last_break(bytes: &[u8]) -> Option<usize> {
    memchr::memrchr(b'\n', bytes).or_else(|| memchr::memrchr(b' ', bytes))
}

/// The newest output that has not been shown yet.
#[derive(Default)]
pub struct Unshown {
    bytes: Vec<u8>,
    skipped: bool,
}

impl Unshown {
    /// More than a screenful at a time would scroll past unseen.
    const MAX: usize = 4 << 10;

    pub fn push(&mut self, bytes: &[u8]) {
        self.skipped |= self.bytes.len() + bytes.len() > Self::MAX;
        self.bytes.extend(&bytes[bytes.len().saturating_sub(Self::MAX)..]);
        self.bytes.drain(..self.bytes.len().saturating_sub(Self::MAX));
    }

    /// Takes whole lines only, so that neither a character nor a secret is cut in two.
    pub fn take_lines(&mut self) -> Option<String> {
        let end = memchr::memrchr2(b'\n', b'\r', &self.bytes)? + 1;
        let lines: Vec<_> = self.bytes.drain(..end).collect();
        if std::mem::take(&mut self.skipped) {
            let start = memchr::memchr2(b'\n', b'\r', &lines).unwrap_or(0);
            return Some(format!("...{}", String::from_utf8_lossy(&lines[start..])));
        }
        Some(String::from_utf8_lossy(&lines).into_owned())
    }
}
