//! SQLite storage of sessions, messages, plans and the record of changes. Many instances share the one file.

mod columns;
mod commits;
mod lock;
mod open;
mod plan_state;
mod plans;
mod sessions;
mod steps;

use std::{
    io,
    path::{Path, PathBuf},
};

use parking_lot::Mutex;
use rusqlite::{Connection, ErrorCode, TransactionBehavior};

pub use commits::Held;
pub use lock::RunLock;
pub use plan_state::{Mirror, Progress};
pub use plans::name_key;
pub use sessions::SessionRecord;
pub use steps::{Owner, Place, Step, StepId, StepKind};

pub struct Store {
    path: PathBuf,
    connection: Mutex<Connection>,
}

/// The database, within one transaction. Each table's queries are methods of this.
pub struct Tables<'a>(&'a Connection);

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("cannot use {}: {source}. Make it writable, or set PLANWRIGHT_HOME to another folder", path.display())]
    Io { path: PathBuf, source: io::Error },
    #[error(
        "{} was written by a newer planwright (format {found}; this one knows up to {known}). It is left as it is: \
         upgrade planwright",
        path.display()
    )]
    Newer { path: PathBuf, found: u32, known: u32 },
    #[error("the database {} is gone, so nothing more can be saved; put it back, or start planwright again", .0.display())]
    Gone(PathBuf),
    #[error("the database {} failed: {source}. {}", path.display(), cure(source))]
    Sqlite { path: PathBuf, source: rusqlite::Error },
    #[error("cannot upgrade the database {}: {source}. It is left as it was", path.display())]
    Migration { path: PathBuf, source: Box<rusqlite_migration::Error> },
}

fn cure(error: &rusqlite::Error) -> &'static str {
    match error.sqlite_error_code() {
        Some(ErrorCode::DiskFull) => "Free some disk space and try again; what was saved before is intact",
        Some(ErrorCode::SystemIoFailure) => "The disk may be full or failing; what was saved before is intact",
        Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen | ErrorCode::PermissionDenied) => {
            "Make it and its folder writable, or set PLANWRIGHT_HOME to another folder"
        }
        Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => {
            "Another program holds it; close that and try again"
        }
        _ => "It may be damaged, and is left as it is: restore a backup, or move it aside to start afresh",
    }
}

impl StoreError {
    fn io(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::Io { path: path.to_owned(), source }
    }

    fn sqlite(path: &Path) -> impl FnOnce(rusqlite::Error) -> Self {
        move |source| Self::Sqlite { path: path.to_owned(), source }
    }
}

impl Store {
    /// Runs queries that see one state of the database.
    pub fn read<T>(&self, queries: impl FnOnce(&Tables<'_>) -> rusqlite::Result<T>) -> Result<T, StoreError> {
        self.transact(TransactionBehavior::Deferred, queries)
    }

    /// Makes all of the changes or none. The write lock is taken first, since SQLite does not wait for one that a
    /// reader asks for later.
    pub fn write<T>(&self, changes: impl FnOnce(&Tables<'_>) -> rusqlite::Result<T>) -> Result<T, StoreError> {
        // SQLite would go on writing to a file that has been deleted, and all of that would be lost.
        if !self.path.exists() {
            return Err(StoreError::Gone(self.path.clone()));
        }
        self.transact(TransactionBehavior::Immediate, changes)
    }

    fn transact<T>(
        &self,
        behavior: TransactionBehavior,
        work: impl FnOnce(&Tables<'_>) -> rusqlite::Result<T>,
    ) -> Result<T, StoreError> {
        let mut connection = self.connection.lock();
        let done = connection.transaction_with_behavior(behavior).and_then(|transaction| {
            let value = work(&Tables(&transaction))?;
            transaction.commit().map(|()| value)
        });
        done.map_err(StoreError::sqlite(&self.path))
    }
}

impl Tables<'_> {
    fn execute(&self, sql: &str, parameters: impl rusqlite::Params) -> rusqlite::Result<()> {
        self.0.prepare_cached(sql)?.execute(parameters).map(drop)
    }

    fn rows<T>(
        &self,
        sql: &str,
        parameters: impl rusqlite::Params,
        read: impl FnMut(&rusqlite::Row<'_>) -> rusqlite::Result<T>,
    ) -> rusqlite::Result<Vec<T>> {
        self.0.prepare_cached(sql)?.query_map(parameters, read)?.collect()
    }

    fn row<T>(
        &self,
        sql: &str,
        parameters: impl rusqlite::Params,
        read: impl FnMut(&rusqlite::Row<'_>) -> rusqlite::Result<T>,
    ) -> rusqlite::Result<Option<T>> {
        self.0.prepare_cached(sql)?.query_map(parameters, read)?.next().transpose()
    }
}
