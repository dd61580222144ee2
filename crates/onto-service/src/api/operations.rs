//! Looking after a world.

use std::time::Duration;

use onto_model::records::{GcReport, Quota, Resource, VerifyReport, WorldInfo};
use onto_model::{Monitor, Result};

/// A world's status, quota and upkeep.
pub trait Operations {
    /// Its record, as of now.
    fn info(&self) -> Result<WorldInfo>;

    /// Replaces its description.
    fn set_description(&self, description: &str) -> Result<()>;

    /// Stops writes until [`Self::resume`].
    fn suspend(&self) -> Result<()>;

    /// Undoes [`Self::suspend`]. A world over its quota stays suspended.
    fn resume(&self) -> Result<()>;

    /// Each resource's limit and use.
    fn quota(&self) -> Result<Quota>;

    /// Sets the given limits (`None` lifts one) and keeps the others.
    fn set_quota(&self, limits: &[(Resource, Option<u64>)]) -> Result<Quota>;

    /// Removes what nothing reaches and, with `keep`, the data of commits older than that.
    fn gc(&self, keep: Option<Duration>, dry_run: bool) -> Result<GcReport>;

    /// Checks hashes, files, indexes and constraints; any fault is an error.
    fn verify(&self, monitor: &Monitor) -> Result<VerifyReport>;

    /// Folds a branch's layers into its segments. No commit is made and no value changes.
    fn compact(&self, branch: &str) -> Result<()>;
}
