//! The catalog in one SQLite file.

mod group;
mod migrate;
mod pool;

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use group::Groups;
use onto_model::{Error, Result};
pub use pool::close_idle_connections;
use pool::{Link, Pool};
use rusqlite::types::{Assign, ValueRef};
use rusqlite::{Connection, ErrorCode, OpenFlags, ToSql, params_from_iter};

use crate::cell::damaged;
use crate::{Access, Catalog, Cell, Row, Session};

/// A catalog in one SQLite file, in write-ahead-log mode.
pub struct SqliteCatalog {
    pool: Arc<Pool>,
    groups: Groups,
}

impl SqliteCatalog {
    /// Opens the file, creating or migrating it as needed. A newer format is refused.
    pub fn open(path: &Path) -> Result<Self> {
        // An absolute path survives a change of directory, and SQLite never takes it for a URI.
        let pool = Pool::new(std::path::absolute(path)?);
        let link = pool.connect(OpenFlags::SQLITE_OPEN_CREATE).map_err(|cause| failure(path, cause))?;
        migrate::migrate(&link.connection, path)?;
        pool.give_back(link);
        Ok(Self { pool, groups: Groups::default() })
    }

    fn session(&self) -> Result<SqliteSession<'_>> {
        let link = self.pool.take().map_err(|cause| failure(&self.pool.path, cause))?;
        Ok(SqliteSession { pool: &self.pool, link: Some(link) })
    }

    /// Takes the write lock.
    fn start(&self, access: Access) -> Result<SqliteSession<'_>> {
        let mut session = self.session()?;
        session.set_synced(access != Access::WriteUnsynced)?;
        session.execute("BEGIN IMMEDIATE", &[]).map(|_| session)
    }
}

impl Catalog for SqliteCatalog {
    fn begin(&self, access: Access) -> Result<Box<dyn Session + '_>> {
        Ok(if access == Access::Read { Box::new(self.session()?) } else { Box::new(self.groups.join(self, access)?) })
    }

    fn syncs_saved(&self) -> u64 {
        self.groups.syncs_saved.load(Relaxed)
    }

    fn copy_to(&self, path: &Path) -> Result<()> {
        let path = std::path::absolute(path)?;
        let text = path.to_str().ok_or_else(|| Error::invalid(format!("{} is not valid Unicode", path.display())))?;
        self.session()?.execute("VACUUM INTO ?1", &[Cell::Text(text)]).map(drop)
    }

    fn reclaim_space(&self) -> Result<()> {
        const MOSTLY_FREE: &str = "SELECT freelist_count > 256 AND freelist_count * 4 > page_count FROM pragma_freelist_count, pragma_page_count";
        let mut session = self.session()?;
        session.set_synced(true)?;
        session.with(|connection| {
            if connection.query_row(MOSTLY_FREE, [], |row| row.get(0))? {
                connection.execute_batch("VACUUM")?;
                connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |_| Ok(()))?;
            }
            Ok(())
        })
    }
}

struct SqliteSession<'a> {
    pool: &'a Pool,
    /// Absent once the session has ended.
    link: Option<Link>,
}

impl SqliteSession<'_> {
    fn with<T>(&self, work: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        let link = self.link.as_ref().ok_or_else(|| Error::internal("the catalog session has ended"))?;
        work(&link.connection).map_err(|cause| failure(&self.pool.path, cause))
    }

    fn set_synced(&mut self, synced: bool) -> Result<()> {
        let set = self.link.as_mut().map_or(Ok(()), |link| link.set_synced(synced));
        set.map_err(|cause| failure(&self.pool.path, cause))
    }

    /// Undoes what is not committed, and gives the connection back.
    fn end(&mut self) {
        // Closing a connection also undoes its transaction, so one that cannot roll back is not kept.
        if let Some(link) = self.link.take()
            && (link.connection.is_autocommit() || link.connection.execute_batch("ROLLBACK").is_ok())
        {
            self.pool.give_back(link);
        }
    }
}

impl Session for SqliteSession<'_> {
    fn execute(&self, sql: &str, parameters: &[Cell<'_>]) -> Result<u64> {
        self.with(|connection| Ok(connection.prepare_cached(sql)?.execute(params_from_iter(parameters))? as u64))
    }

    fn query(&self, sql: &str, parameters: &[Cell<'_>], each: &mut dyn FnMut(&dyn Row) -> Result<()>) -> Result<()> {
        self.with(|connection| {
            let mut statement = connection.prepare_cached(sql)?;
            let mut rows = statement.query(params_from_iter(parameters))?;
            while let Some(row) = rows.next()? {
                if let Err(refusal) = each(row) {
                    return Ok(Err(refusal));
                }
            }
            Ok(Ok(()))
        })?
    }

    fn commit(self: Box<Self>) -> Result<()> {
        self.execute("COMMIT", &[]).map(drop)
    }
}

impl Drop for SqliteSession<'_> {
    fn drop(&mut self) {
        self.end();
    }
}

impl ToSql for Cell<'_> {
    fn to_sql(&self, assign: Assign<'_>) -> rusqlite::Result<()> {
        let value = match *self {
            Cell::Null => ValueRef::Null,
            Cell::Integer(number) => ValueRef::Integer(number),
            Cell::Text(text) => ValueRef::Text(text.as_bytes()),
            Cell::Blob(bytes) => ValueRef::Blob(bytes),
        };
        value.to_sql(assign)
    }
}

impl Row for rusqlite::Row<'_> {
    fn cell(&self, column: usize) -> Result<Cell<'_>> {
        match self.get_ref(column).map_err(damaged)? {
            ValueRef::Null => Ok(Cell::Null),
            ValueRef::Integer(number) => Ok(Cell::Integer(number)),
            ValueRef::Text(bytes) => str::from_utf8(bytes).map(Cell::Text).map_err(damaged),
            ValueRef::Blob(bytes) => Ok(Cell::Blob(bytes)),
            ValueRef::Real(_) => Err(damaged("it holds a fraction")),
        }
    }
}

fn failure(path: &Path, cause: rusqlite::Error) -> Error {
    let message = format!("the catalog {}: {cause}", path.display());
    match cause.sqlite_error_code() {
        Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => {
            Error::corrupt(message).with_hint("restore the store from a backup")
        }
        Some(ErrorCode::DiskFull) => Error::io(message).with_hint("free some disk space and try again"),
        Some(ErrorCode::DatabaseBusy) => Error::io(message).with_hint("another process has held it for a minute"),
        Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen | ErrorCode::PermissionDenied) => {
            Error::io(message).with_hint("check that the store's folder exists and that you may write to it")
        }
        Some(ErrorCode::SystemIoFailure) => Error::io(message).with_hint("check the disk and its free space"),
        _ => Error::io(message),
    }
}
