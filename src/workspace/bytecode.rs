//! Keeps Python from running the old bytecode of a file that has just changed.

use std::{
    fs::{self, DirEntry},
    io::{self, Read},
    os::unix::fs::MetadataExt,
    path::Path,
    time::Duration,
};

use super::disk::open_regular;

/// Where PEP 552 puts the source's time, in whole seconds.
const SOURCE_TIME: std::ops::Range<usize> = 8..12;

/// Python trusts its bytecode while the source keeps its size and the whole second of its time, so a check right after
/// a quick edit would run the old code. Such a source is dated a second later. If that fails, it is no worse off.
pub fn outdate_bytecode(source: &Path) {
    if source.extension().is_some_and(|ending| ending == "py") {
        let _ = redate(source);
    }
}

fn redate(source: &Path) -> io::Result<()> {
    let cached = fs::read_dir(source.with_file_name("__pycache__"))?;
    let (file, metadata) = open_regular(source)?;
    let (modified, stem) = (metadata.modified()?, source.with_extension(""));
    let prefix = [stem.file_name().unwrap_or_default().as_encoded_bytes(), b"."].concat();
    let is_stale = |entry: &DirEntry| -> io::Result<bool> {
        let (mut bytecode, about) = open_regular(&entry.path())?;
        let mut header = [0; SOURCE_TIME.end];
        bytecode.read_exact(&mut header)?;
        Ok(header[SOURCE_TIME] == (metadata.mtime() as u32).to_le_bytes() && about.modified()? <= modified)
    };
    let mut own = cached.flatten().filter(|entry| entry.file_name().as_encoded_bytes().starts_with(&prefix));
    if own.any(|entry| is_stale(&entry).unwrap_or(false)) {
        file.set_modified(modified + Duration::from_secs(1))?;
    }
    Ok(())
}
