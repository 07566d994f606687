//! Opens the database, and brings its format up to date.

use std::{
    fs::{File, OpenOptions},
    io,
    os::unix::fs::OpenOptionsExt,
    path::Path,
    time::Duration,
};

use parking_lot::Mutex;
use rusqlite::{Connection, config::DbConfig, functions::FunctionFlags};
use rusqlite_migration::{M, Migrations};

use super::{Store, StoreError, name_key};
use crate::config::Home;

/// Released migrations never change; a new format is a new file.
const MIGRATIONS: &[&str] =
    &[include_str!("migrations/001-initial.sql"), include_str!("migrations/002-commits-approvals-seen.sql")];
const FORMAT: u32 = MIGRATIONS.len() as u32;
const LOCK_WAIT: Duration = Duration::from_secs(30);
/// A log up to this size is left for the next start to read, which is quicker than syncing it into the database.
const SMALL_LOG: u64 = 512 * 1024;

impl Store {
    pub fn open(home: &Home) -> Result<Self, StoreError> {
        let path = home.data.join("planwright.db");
        Home::create_private(&home.data).map_err(StoreError::io(&home.data))?;
        // SQLite gives its log the database's mode. Closing any descriptor of the file would drop this process's
        // locks on it, so it is opened here only when it is new.
        if !path.exists() {
            private_file(&path).map_err(StoreError::io(&path))?;
        }
        let mut connection = connect(&path).map_err(StoreError::sqlite(&path))?;
        match format(&connection).map_err(StoreError::sqlite(&path))? {
            FORMAT => {}
            found if found > FORMAT => return Err(StoreError::Newer { path, found, known: FORMAT }),
            _ => migrate(&mut connection, &path)?,
        }
        // In WAL mode this loses nothing when the process dies; a power cut can lose the last commits, but no more.
        connection.pragma_update(None, "synchronous", "NORMAL").map_err(StoreError::sqlite(&path))?;
        Ok(Self { path, connection: Mutex::new(connection) })
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        if self.path.with_extension("db-wal").metadata().is_ok_and(|log| log.len() > SMALL_LOG) {
            // If this fails the log stays, and the next start reads it.
            let _ = self.connection.get_mut().set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false);
        }
    }
}

pub(super) fn private_file(path: &Path) -> io::Result<File> {
    OpenOptions::new().write(true).create(true).truncate(false).mode(0o600).open(path)
}

fn connect(path: &Path) -> rusqlite::Result<Connection> {
    let connection = Connection::open(path)?;
    connection.busy_timeout(LOCK_WAIT)?;
    connection.set_prepared_statement_cache_capacity(64);
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_FKEY, true)?;
    // SQLite's own `lower` knows only ASCII.
    define(&connection, "lowercase", str::to_lowercase)?;
    define(&connection, "name_key", name_key)?;
    Ok(connection)
}

fn define(connection: &Connection, name: &str, function: fn(&str) -> String) -> rusqlite::Result<()> {
    let flags = FunctionFlags::SQLITE_UTF8 | FunctionFlags::SQLITE_DETERMINISTIC;
    connection.create_scalar_function(name, 1, flags, move |call| Ok(function(call.get_raw(0).as_str()?)))
}

fn format(connection: &Connection) -> rusqlite::Result<u32> {
    connection.pragma_query_value(None, "user_version", |row| row.get(0))
}

fn migrate(connection: &mut Connection, path: &Path) -> Result<(), StoreError> {
    // SQLite does not wait for the lock that a change of journal mode needs, so instances that start together take turns.
    let turn = path.with_extension("lock");
    let _turn = private_file(&turn).and_then(|file| file.lock().map(|()| file)).map_err(StoreError::io(&turn))?;
    connection.pragma_update(None, "journal_mode", "WAL").map_err(StoreError::sqlite(path))?;
    Migrations::from_iter(MIGRATIONS.iter().map(|sql| M::up(sql)))
        .to_latest(connection)
        .map_err(|source| StoreError::Migration { path: path.to_owned(), source: Box::new(source) })
}
