//! Upkeep: `gc`, `verify` and compaction.

mod compact;
mod gc;
mod live;
mod reach;
mod retention;
mod verify;

pub use gc::GcOptions;
pub(crate) use live::Live;
use onto_model::Result;

use crate::Store;
use crate::lease::Guard;

/// Keeps `gc` apart from another `gc`, and from work that reads all of history. Readers and writers never take it.
pub(crate) struct UpkeepLock {
    _held: Guard,
}

impl UpkeepLock {
    /// For work that removes nothing.
    pub fn shared(store: &Store) -> Result<Self> {
        Ok(Self { _held: store.leases().lock_upkeep(false)? })
    }

    fn exclusive(store: &Store) -> Result<Self> {
        Ok(Self { _held: store.leases().lock_upkeep(true)? })
    }
}
