//! Leases: how a process tells `gc` what it is using, and shows that it is still at work.

mod claim;
mod files;
mod holder;
mod shared;

use std::sync::Arc;

use chrono::{DateTime, Utc};
pub(crate) use claim::Claim;
pub(crate) use files::FileLeases;
use onto_model::Result;
use tempfile::TempDir;

/// Holds something until it is dropped.
pub(crate) type Guard = Box<dyn Send + Sync>;

/// Keeps data from `gc` until its last clone is dropped. The default keeps nothing.
#[derive(Clone, Default)]
pub struct Lease {
    _claim: Option<Arc<dyn Send + Sync>>,
}

impl Lease {
    fn keeping(claim: impl Send + Sync + 'static) -> Self {
        Self { _claim: Some(Arc::new(claim)) }
    }
}

/// Stands for one piece of work, which counts as dead once this is dropped or its process has ended.
pub(crate) struct Holder {
    name: String,
    process: u32,
    _alive: Guard,
}

impl Holder {
    fn new(name: String, alive: impl Send + Sync + 'static) -> Self {
        Self { name, process: std::process::id(), _alive: Box::new(alive) }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// False in a child of `fork`, which must leave the work to its parent.
    pub fn is_of_this_process(&self) -> bool {
        self.process == std::process::id()
    }
}

/// The leases of every process that uses one store.
pub(crate) trait Leases: Send + Sync {
    /// Announces a claim. Every `gc` that reads the claims from now on sees it.
    fn claim(&self, claim: Claim) -> Result<Lease>;

    /// The name of the holder that lives as long as this process has the store open.
    fn process_holder(&self) -> Result<String>;

    /// A holder for one piece of work.
    fn new_holder(&self) -> Result<Holder>;

    /// A folder that goes when it is dropped.
    fn scratch_folder(&self) -> Result<TempDir>;

    /// Whether the holder of this name is still at work.
    fn is_alive(&self, holder: &str) -> Result<bool>;

    /// The claims of every live holder.
    fn claims(&self) -> Result<Vec<Claim>>;

    /// Waits for the store's upkeep lock.
    fn lock_upkeep(&self, exclusive: bool) -> Result<Guard>;

    /// The time by the one clock that every `gc` of this store reads.
    fn now(&self) -> Result<DateTime<Utc>>;

    /// Starts afresh if this process's claims have become invisible, where that does not happen by itself.
    fn replace_if_lost(&self) {}

    /// Removes what dead holders left, where that does not happen by itself.
    fn remove_dead(&self) -> Result<()> {
        Ok(())
    }
}
