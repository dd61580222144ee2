//! A world: the unit of isolation, with its own refs, commits and files.

mod decoded;
mod graph;
mod pin;
mod quota;
mod runs;

use std::fmt::Display;
use std::sync::Arc;

use bytes::Bytes;
use chrono::{DateTime, Utc};
pub(crate) use decoded::Decoded;
pub use graph::LogOptions;
use onto_catalog::{Access, Catalog, Tx, WorldNumber, WorldState};
use onto_model::records::{WorldInfo, WorldStatus};
use onto_model::{Digest, Error, ObjectId, Result};
use onto_storage::{InlineObjects, Objects};
pub(crate) use pin::{Pinned, pruned};
pub(crate) use quota::stays_active;
pub use runs::RunBranch;
use tempfile::TempDir;

use crate::lease::Claim;
use crate::{Lease, RuleEvaluator, Store};

/// A handle on one world. It holds no state of the world, so it never goes stale.
#[derive(Clone)]
pub struct World(Arc<Parts>);

struct Parts {
    store: Store,
    number: WorldNumber,
    id: String,
    name: String,
    objects: Objects,
}

impl World {
    pub(crate) fn new(store: Store, number: WorldNumber, info: &WorldInfo) -> Self {
        let inline = Arc::new(InCatalog { catalog: store.catalog().clone(), world: number });
        let objects = Objects::new(store.files(&info.id), inline, store.cache().clone(), store.options().tuning);
        Self(Arc::new(Parts { store, number, id: info.id.clone(), name: info.name.clone(), objects }))
    }

    /// The store that it is in.
    pub fn store(&self) -> &Store {
        &self.0.store
    }

    /// Its id.
    pub fn id(&self) -> &str {
        &self.0.id
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// Its files and inline objects.
    pub fn objects(&self) -> &Objects {
        &self.0.objects
    }

    /// What evaluates its SQL rules.
    pub fn rules(&self) -> Option<&Arc<dyn RuleEvaluator>> {
        self.store().options().rules.as_ref()
    }

    /// The time by the store's clock, in whole microseconds.
    pub fn now(&self) -> DateTime<Utc> {
        self.store().now()
    }

    /// Its record and present status, even after it is deleted.
    pub fn info(&self) -> Result<WorldInfo> {
        let row = self.read()?.world_by_id(self.id())?;
        Ok(row.ok_or_else(|| self.damaged("the record", "it is missing"))?.info)
    }

    /// Replaces its description.
    pub fn set_description(&self, description: &str) -> Result<()> {
        let (tx, _) = self.write(Access::Write)?;
        tx.set_world_description(self.number(), description)?;
        tx.commit()
    }

    /// Takes `count` consecutive ids for new types and properties, and returns the first.
    pub fn allot_ids(&self, count: u32) -> Result<u32> {
        // The commit that first uses them is synced, and makes this durable too.
        let (tx, _) = self.write(Access::WriteUnsynced)?;
        let first = u32::try_from(tx.allot_ids(self.number(), count.into())?).ok();
        // Parquet's field ids are signed.
        let first = first.filter(|first| i32::try_from(u64::from(*first) + u64::from(count)).is_ok());
        let first = first.ok_or_else(|| Error::quota(format!("world '{}' has used up its ids", self.name())))?;
        tx.commit().map(|()| first)
    }

    /// Keeps every file written from now on from `gc`. Hold it until those files are published.
    pub fn write_lease(&self) -> Result<Lease> {
        let leases = self.store().leases();
        leases.replace_if_lost();
        // The ids of files carry the system's time, whatever the store's clock says.
        leases.claim(Claim::Writing { world: self.digest(), since: Utc::now() })
    }

    /// A folder that goes when it is dropped. In a store on a local disk it also goes after this process has died.
    pub fn scratch_folder(&self) -> Result<TempDir> {
        self.store().leases().scratch_folder()
    }

    pub(crate) fn number(&self) -> WorldNumber {
        self.0.number
    }

    /// Stands for the world in a lease.
    pub(crate) fn digest(&self) -> Digest {
        Digest::of(self.id().as_bytes())
    }

    pub(crate) fn read(&self) -> Result<Tx<'_>> {
        self.store().begin(Access::Read)
    }

    /// Starts a transaction that keeps to this world, whatever its status.
    pub(crate) fn begin(&self, access: Access) -> Result<Tx<'_>> {
        Tx::begin_in(self.store().catalog().as_ref(), self.number(), access)
    }

    /// Starts a transaction on a world that still exists.
    pub(crate) fn write(&self, access: Access) -> Result<(Tx<'_>, WorldState)> {
        let tx = self.begin(access)?;
        let state = self.state(&tx)?;
        // An unsynced write is only a step towards what was asked for, and a shared one records its own writers.
        if access == Access::Write {
            self.store().record_attempt(&tx, None)?;
        }
        Ok((tx, state))
    }

    /// The state of a world that still exists.
    pub(crate) fn state(&self, tx: &Tx<'_>) -> Result<WorldState> {
        let state = tx.world_state(self.number())?;
        self.check_usable(state.status).map(|()| state)
    }

    pub(crate) fn check_usable(&self, status: WorldStatus) -> Result<()> {
        let why = match status {
            WorldStatus::Active | WorldStatus::Suspended => return Ok(()),
            WorldStatus::Creating => "is still being created",
            WorldStatus::Deleting | WorldStatus::Deleted => "was deleted",
        };
        Err(Error::not_found(format!("world '{}' {why}", self.name())))
    }

    pub(crate) fn damaged(&self, what: impl Display, why: impl Display) -> Error {
        Error::corrupt(format!("{what} of world '{}' in the catalog is damaged: {why}", self.name()))
            .with_hint("restore the store from a backup")
    }
}

impl std::fmt::Debug for World {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_tuple("World").field(&self.name()).finish()
    }
}

struct InCatalog {
    catalog: Arc<dyn Catalog>,
    world: WorldNumber,
}

impl InlineObjects for InCatalog {
    fn read(&self, id: ObjectId) -> Result<Option<Bytes>> {
        Ok(Tx::begin(self.catalog.as_ref(), Access::Read)?.object_content(self.world, id)?.map(Bytes::from))
    }

    fn lacks(&self, id: ObjectId) -> bool {
        Tx::begin(self.catalog.as_ref(), Access::Read).and_then(|tx| tx.has_object(self.world, id)) == Ok(false)
    }
}
