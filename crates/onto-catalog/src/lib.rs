//! The transactional catalog of a store: worlds, refs, commits, small objects and runs.
//!
//! A [`Catalog`] only runs SQL in transactions. [`Tx`] reads and writes typed rows over any of them, and the rules
//! about those rows live in `onto-core`.
#![warn(missing_docs)]

mod cell;
mod format;
mod postgres;
mod sqlite;
mod tables;
mod tx;

use std::path::Path;

pub use cell::{Cell, Row};
pub use format::FORMAT_VERSION;
use onto_model::Result;
pub use sqlite::{SqliteCatalog, close_idle_connections};
pub use tables::{
    Attempt, CommitNode, Cursor, Cut, NewCommitRow, ObjectRow, Page, RefNumber, RefRow, RefType, Renumbering, Version,
    WorldNumber, WorldRow, WorldState,
};
pub use tx::Tx;

pub use self::postgres::{
    Held, PostgresAddress, PostgresCatalog, PostgresConnector, Presence, StoreIdentity, TlsSettings,
    describe_postgres_error,
};

/// What a session may do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// Each statement sees everything committed before it. It never waits for a writer.
    Read,
    /// One transaction, serial with all other writers, and durable once committed.
    Write,
    /// As `Write`, but it may share its sync with other writers, whose work it sees before any other session does.
    WriteShared,
    /// As `Write`, but a power cut may undo it until a later `Write` has committed.
    ///
    /// Only a catalog that goes down with its callers may skip the sync, since they rely on what they wrote.
    WriteUnsynced,
}

/// A database that many threads and processes share.
pub trait Catalog: Send + Sync {
    /// Starts a session. Dropping it without [`Session::commit`] undoes its writes.
    fn begin(&self, access: Access) -> Result<Box<dyn Session + '_>>;

    /// As [`Self::begin`], for a session that keeps to one world. It need not wait for the writers of others.
    fn begin_in(&self, _world: WorldNumber, access: Access) -> Result<Box<dyn Session + '_>> {
        self.begin(access)
    }

    /// How many [`Access::WriteShared`] sessions have been committed with another's sync.
    fn syncs_saved(&self) -> u64 {
        0
    }

    /// Writes a consistent copy to a new SQLite file.
    fn copy_to(&self, path: &Path) -> Result<()>;

    /// Gives the space of deleted rows back to the disk, where that is worth the time.
    fn reclaim_space(&self) -> Result<()>;
}

/// Runs statements whose parameters are written `?1`, `?2` and so on.
pub trait Session {
    /// Runs a statement, and returns the number of rows that it changed.
    fn execute(&self, sql: &str, parameters: &[Cell<'_>]) -> Result<u64>;

    /// Runs a query, and calls `each` with every row.
    fn query(&self, sql: &str, parameters: &[Cell<'_>], each: &mut dyn FnMut(&dyn Row) -> Result<()>) -> Result<()>;

    /// Makes the writes visible, all at once. After an error they may or may not have landed.
    fn commit(self: Box<Self>) -> Result<()>;
}
