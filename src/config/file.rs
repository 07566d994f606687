//! Reads and rewrites the small text files that hold settings and instructions.

use std::{
    fs::{self, File},
    io::{self, Read, Write},
    path::Path,
};

use super::{ConfigError, Home};

/// No settings, skill or instruction file may be larger.
const MAX_BYTES: u64 = 1 << 20;

/// The file's text without a byte-order mark, or none if there is no such file.
pub(super) fn read(path: &Path) -> Result<Option<String>, ConfigError> {
    let failed = |cause| ConfigError::Read { path: path.to_owned(), cause };
    match fs::metadata(path) {
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
            return Ok(None);
        }
        Err(error) => return Err(failed(error)),
        // Opening a pipe or a device could wait for ever.
        Ok(metadata) if !metadata.is_file() => return Err(failed(io::Error::other("it is not a regular file"))),
        Ok(_) => {}
    }
    let mut bytes = Vec::new();
    File::open(path).and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes)).map_err(failed)?;
    if bytes.len() as u64 > MAX_BYTES {
        return Err(failed(io::Error::other("it is larger than the limit of 1 MiB")));
    }
    let text = str::from_utf8(&bytes)
        .map_err(|error| ConfigError::at(path, &bytes, error.valid_up_to(), "this is not UTF-8; save it as UTF-8"))?;
    Ok(Some(text.trim_start_matches('\u{feff}').to_owned()))
}

/// Replaces the file's text, all at once, with what `change` makes of it. Its line ends and mode stay, and so does a
/// link to it. A new file is its owner's alone, since settings can hold keys.
pub(super) fn rewrite(
    path: &Path,
    change: impl FnOnce(&str) -> Result<String, ConfigError>,
) -> Result<(), ConfigError> {
    let failed = |cause| ConfigError::Write { path: path.to_owned(), cause };
    let real = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let folder = folder_of(&real);
    Home::create_private(folder).map_err(failed)?;
    // Without it, two instances that save at once would lose one of the changes.
    let lock = File::open(folder).map_err(failed)?;
    lock.lock().map_err(failed)?;

    let old = read(path)?.unwrap_or_default();
    let new = change(&old.replace("\r\n", "\n"))?;
    let new = if old.contains("\r\n") { new.replace('\n', "\r\n") } else { new };
    if new == old {
        return Ok(());
    }
    let mode = fs::metadata(&real).ok().map(|metadata| metadata.permissions());
    replace(&real, new.as_bytes(), mode).map_err(failed)
}

/// Writes a file all at once, for its owner alone, and makes its folder if need be.
pub fn write_private(path: &Path, bytes: &[u8]) -> io::Result<()> {
    Home::create_private(folder_of(path))?;
    replace(path, bytes, None)
}

/// Without a `mode` the file keeps that of a temporary one, 0600.
fn replace(path: &Path, bytes: &[u8], mode: Option<fs::Permissions>) -> io::Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(folder_of(path))?;
    if let Some(mode) = mode {
        file.as_file().set_permissions(mode)?;
    }
    file.write_all(bytes)?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    Ok(())
}

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(Path::new("/"))
}
