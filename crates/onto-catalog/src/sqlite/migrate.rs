//! The steps from one version of the format to the next.

use std::path::Path;

use onto_model::{Error, Result};
use rusqlite::{Connection, ErrorCode};

use super::failure;
use super::pool::wait_for_lock;
use crate::format::{FORMAT_VERSION, known_format};

/// Step `n` takes a catalog from version `n` to `n + 1`. A released step never changes.
const MIGRATIONS: [&str; FORMAT_VERSION] = [include_str!("0001.sql"), include_str!("0002.sql")];

/// "ONTO", in the header of the file.
const APPLICATION_ID: i32 = 0x4f4e_544f;

/// A commit writes about a dozen pages to the log, however small it is.
const PAGE_SIZE: i32 = 1024;

/// Brings the catalog to the current version. It writes nothing to one that is there already.
pub(super) fn migrate(connection: &Connection, path: &Path) -> Result<()> {
    let fail = |cause| failure(path, cause);
    let current = version(connection, path)? == FORMAT_VERSION;
    connection.pragma_update(None, "page_size", PAGE_SIZE).map_err(fail)?;
    use_write_ahead_log(connection, path)?;
    if current {
        return Ok(());
    }
    let transaction =
        rusqlite::Transaction::new_unchecked(connection, rusqlite::TransactionBehavior::Immediate).map_err(fail)?;
    // Another process may have done the work while this one waited for the lock.
    for step in MIGRATIONS.iter().skip(version(connection, path)?) {
        transaction.execute_batch(step).map_err(fail)?;
    }
    transaction.pragma_update(None, "application_id", APPLICATION_ID).map_err(fail)?;
    transaction.pragma_update(None, "user_version", FORMAT_VERSION as i64).map_err(fail)?;
    transaction.commit().map_err(fail)
}

fn version(connection: &Connection, path: &Path) -> Result<usize> {
    const HEADER: &str = "SELECT application_id, user_version, EXISTS (SELECT 1 FROM sqlite_schema)
        FROM pragma_application_id, pragma_user_version";
    let (application, version, has_tables): (i32, i64, bool) =
        connection.query_row(HEADER, [], |row| row.try_into()).map_err(|cause| failure(path, cause))?;
    if application != APPLICATION_ID && has_tables {
        return Err(Error::invalid(format!("{} is not an OntoWorld catalog", path.display()))
            .with_hint("choose another folder for the store"));
    }
    known_format(path.display(), version)
}

/// SQLite does not wait for the lock that this change needs, so processes that create a store at once take turns here.
fn use_write_ahead_log(connection: &Connection, path: &Path) -> Result<()> {
    let mut attempt = 0;
    loop {
        match connection.query_row("PRAGMA journal_mode = WAL", [], |row| row.get::<_, String>(0)) {
            Ok(mode) if mode == "wal" => return Ok(()),
            Ok(_) => {
                return Err(Error::io(format!("the file system of {} cannot share a log", path.display()))
                    .with_hint("keep the store on a local disk"));
            }
            Err(cause) if cause.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) && wait_for_lock(attempt) => {
                attempt += 1;
            }
            Err(cause) => return Err(failure(path, cause)),
        }
    }
}
