//! The catalog in PostgreSQL, which many machines share.

mod address;
mod connector;
mod failure;
mod link;
mod migrate;
mod pool;
mod presence;
mod statement;
mod tls;
mod transaction;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

pub use address::PostgresAddress;
use address::Settings;
use chrono::{DateTime, Utc};
pub use connector::PostgresConnector;
pub use failure::describe as describe_postgres_error;
use failure::patiently;
use link::Link;
pub use migrate::StoreIdentity;
use onto_model::{Error, PerProcess, Result};
use pool::{Borrowed, Pool, Purpose};
pub use presence::{Held, Presence};
use statement::{Outcome, Statement};
pub use tls::TlsSettings;
use transaction::{LOCK_SPACE, Transaction};

use crate::cell::cells;
use crate::{Access, Catalog, Cell, Row, Session, WorldNumber};

/// A catalog in one schema of a PostgreSQL database. It connects on first use, and again after `fork`.
pub struct PostgresCatalog {
    settings: Arc<Settings>,
    pool: PerProcess<Pool>,
    presence: PerProcess<Presence>,
}

impl PostgresCatalog {
    /// Checks the address's settings, without connecting.
    pub fn new(address: &PostgresAddress) -> Result<Self> {
        Ok(Self { settings: Arc::new(address.settings()?), pool: PerProcess::new(), presence: PerProcess::new() })
    }

    /// The store's identity, or `None` if there is no store. An older format is migrated, and a newer one refused.
    pub fn open(&self) -> Result<Option<StoreIdentity>> {
        // A wrong address is likelier than a restart, so this fails at once.
        self.borrow(Purpose::Transaction)?.with(|link| migrate::open(link, &self.settings))
    }

    /// Makes the store unless another process just has, and returns the identity of the one that is there.
    pub fn create(&self, new: &StoreIdentity) -> Result<StoreIdentity> {
        let mut connection = self.borrow(Purpose::Transaction)?;
        patiently(|| connection.with(|link| migrate::create(link, &self.settings, new)))
    }

    /// This process's holders and claims.
    pub fn presence(&self) -> Result<Arc<Presence>> {
        self.presence.get_or_make(|| Presence::start(&self.settings))
    }

    /// Whether a holder of any process is still at work.
    pub fn is_alive(&self, holder: u64) -> Result<bool> {
        Ok(!self.read("SELECT 1 FROM live_holders WHERE holder = ?1", cells![holder])?.rows.is_empty())
    }

    /// The claims of every live holder.
    pub fn claims(&self) -> Result<Vec<Vec<u8>>> {
        self.presence()?.withdraw_unused()?;
        let live = self.read("SELECT claim FROM claims WHERE holder IN (SELECT holder FROM live_holders)", &[])?;
        live.rows().map(|row| row.get(0)).collect()
    }

    /// The time by the server's clock, which is the same for every machine.
    pub fn now(&self) -> Result<DateTime<Utc>> {
        self.read("SELECT (extract(epoch FROM clock_timestamp()) * 1000000)::bigint", &[])?.row()?.get(0)
    }

    /// Waits for the store's upkeep lock, and holds it on a connection of its own.
    pub fn lock_upkeep(&self, exclusive: bool) -> Result<Held> {
        let sql = format!("SELECT pg_try_advisory_lock{}({LOCK_SPACE}, -1)", if exclusive { "" } else { "_shared" });
        let mut link = patiently(|| {
            let mut link = Link::connect(&self.settings)?;
            link.script("SET idle_session_timeout = 0".into())?;
            while link.query(&sql, &[])?.row()?.get::<u64>(0)? == 0 {
                std::thread::sleep(Duration::from_millis(50));
            }
            Ok(link)
        })?;
        Ok(Held::new(move || link.close()))
    }

    fn borrow(&self, purpose: Purpose) -> Result<Borrowed> {
        Ok(self.pool.get_or_make(|| Ok(Pool::new(self.settings.clone())))?.borrow(purpose))
    }

    /// Runs a statement that is safe to repeat, outside any transaction.
    fn read(&self, sql: &str, parameters: &[Cell<'_>]) -> Result<Outcome> {
        let statement = Arc::new(Statement::new(sql, parameters)?);
        patiently(|| self.borrow(Purpose::Statement)?.with(|link| link.run(&statement)))
    }

    fn session(&self, access: Access, world: Option<WorldNumber>) -> Result<Box<dyn Session + '_>> {
        Ok(match access {
            Access::Read => Box::new(Reader(self)),
            _ => Box::new(Transaction::begin(self.borrow(Purpose::Transaction)?, world)?),
        })
    }
}

impl Catalog for PostgresCatalog {
    fn begin(&self, access: Access) -> Result<Box<dyn Session + '_>> {
        self.session(access, None)
    }

    fn begin_in(&self, world: WorldNumber, access: Access) -> Result<Box<dyn Session + '_>> {
        self.session(access, Some(world))
    }

    fn copy_to(&self, _: &Path) -> Result<()> {
        Err(Error::invalid("a PostgreSQL catalog cannot be copied to a file").with_hint("use pg_dump"))
    }

    fn reclaim_space(&self) -> Result<()> {
        // The server vacuums by itself.
        self.read("DELETE FROM last_writes WHERE time < now() - interval '1 day'", &[]).map(drop)
    }
}

/// Holds a connection only for each statement, so that sessions may nest without using up the pool.
struct Reader<'a>(&'a PostgresCatalog);

impl Session for Reader<'_> {
    fn execute(&self, _: &str, _: &[Cell<'_>]) -> Result<u64> {
        Err(Error::internal("a session for reading was asked to write"))
    }

    fn query(&self, sql: &str, parameters: &[Cell<'_>], each: &mut dyn FnMut(&dyn Row) -> Result<()>) -> Result<()> {
        self.0.read(sql, parameters)?.rows().try_for_each(each)
    }

    fn commit(self: Box<Self>) -> Result<()> {
        Ok(())
    }
}
