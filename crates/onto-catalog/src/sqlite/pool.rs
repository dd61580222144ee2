//! Connections that are kept for reuse, and never carried across `fork`.

use std::path::PathBuf;
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags};

const MAX_IDLE: usize = 32;
const CACHED_STATEMENTS: usize = 96;
const SETTINGS: &str = "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA temp_store = FILE;
    PRAGMA wal_autocheckpoint = 2000; PRAGMA journal_size_limit = 4194304; PRAGMA cache_size = -8192;";

static POOLS: Mutex<Vec<Weak<Pool>>> = Mutex::new(Vec::new());

/// Closes every catalog connection that is not in use. Call it before `fork`: a child does not inherit file locks.
pub fn close_idle_connections() {
    let pools: Vec<Arc<Pool>> = POOLS.lock().iter().filter_map(Weak::upgrade).collect();
    for pool in pools {
        let idle = std::mem::take(&mut *pool.idle.lock());
        drop(idle);
    }
}

/// A connection and its present setting.
pub(super) struct Link {
    pub connection: Connection,
    synced: bool,
    process: u32,
}

impl Link {
    /// Chooses whether commits wait for the disk.
    pub fn set_synced(&mut self, synced: bool) -> rusqlite::Result<()> {
        if self.synced != synced {
            self.connection.pragma_update(None, "synchronous", if synced { "FULL" } else { "NORMAL" })?;
            self.synced = synced;
        }
        Ok(())
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        if self.process != std::process::id() {
            // An inherited connection holds none of the locks that it believes it does, so it must not touch the log.
            let _ = self.connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true);
        }
    }
}

pub(super) struct Pool {
    pub path: PathBuf,
    idle: Mutex<Vec<Link>>,
}

impl Pool {
    pub fn new(path: PathBuf) -> Arc<Self> {
        let pool = Arc::new(Self { path, idle: Mutex::default() });
        let mut pools = POOLS.lock();
        pools.retain(|pool| pool.strong_count() > 0);
        pools.push(Arc::downgrade(&pool));
        pool
    }

    pub fn take(&self) -> rusqlite::Result<Link> {
        let mut idle = self.idle.lock();
        let process = std::process::id();
        idle.retain(|link| link.process == process);
        let kept = idle.pop();
        drop(idle);
        kept.map_or_else(|| self.connect(OpenFlags::empty()), Ok)
    }

    pub fn connect(&self, flags: OpenFlags) -> rusqlite::Result<Link> {
        let flags = flags | OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let mut connection = Connection::open_with_flags(&self.path, flags)?;
        connection.busy_handler(Some(wait_for_lock))?;
        connection.set_prepared_statement_cache_capacity(CACHED_STATEMENTS);
        // Otherwise SQLite compiles some cached statements again whenever their parameters change.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
        connection.execute_batch(SETTINGS)?;
        Ok(Link { connection, synced: true, process: std::process::id() })
    }

    pub fn give_back(&self, link: Link) {
        let mut idle = self.idle.lock();
        if idle.len() < MAX_IDLE {
            idle.push(link);
        }
    }
}

/// Pauses before another try at a lock, and gives up after about a minute.
///
/// SQLite's own pauses grow to 100 ms, which starves a writer that competes with a busy one.
pub(super) fn wait_for_lock(attempt: i32) -> bool {
    const MAX_ATTEMPTS: i32 = 60_000;
    std::thread::sleep(Duration::from_micros(50 * u64::from(attempt.clamp(1, 20).unsigned_abs())));
    attempt < MAX_ATTEMPTS
}
