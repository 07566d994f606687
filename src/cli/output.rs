//! Writes to standard output and standard error. Models' and tools' text never gets there as escape codes.

use std::io::{self, IsTerminal, Write};

use serde::Serialize;

use super::patient::Patient;
use crate::tui::printable;

/// A reader that has had enough, as `head` has, is no failure.
pub fn bytes(bytes: &[u8]) -> io::Result<()> {
    match Patient(io::stdout()).write_all(bytes) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written,
    }
}

pub fn text(text: &str) -> io::Result<()> {
    bytes(printable(text).as_bytes())
}

/// Text that another program may read back, such as a patch: exact, unless it goes to a terminal.
pub fn document(document: &str) -> io::Result<()> {
    if io::stdout().is_terminal() { text(document) } else { bytes(document.as_bytes()) }
}

/// One value on one line.
pub fn json(value: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(value)?;
    line.push(b'\n');
    bytes(&line)
}

/// Writes to standard error. If that fails there is nowhere to say so.
pub fn progress(text: &str) {
    let _ = Patient(io::stderr()).write_all(printable(text).as_bytes());
}
