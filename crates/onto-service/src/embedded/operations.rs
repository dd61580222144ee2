//! A world's status, quota and upkeep.

use std::time::Duration;

use onto_core::GcOptions;
use onto_model::records::{GcReport, Quota, Resource, Role, VerifyReport, WorldInfo};
use onto_model::{Monitor, Result};

use super::EmbeddedWorld;
use crate::Operations;

impl Operations for EmbeddedWorld {
    fn info(&self) -> Result<WorldInfo> {
        self.core.info()
    }

    fn set_description(&self, description: &str) -> Result<()> {
        self.core(Role::Admin)?.set_description(description)
    }

    fn suspend(&self) -> Result<()> {
        self.core(Role::Admin)?.suspend()
    }

    fn resume(&self) -> Result<()> {
        self.core(Role::Admin)?.resume()
    }

    fn quota(&self) -> Result<Quota> {
        self.core.quota()
    }

    fn set_quota(&self, limits: &[(Resource, Option<u64>)]) -> Result<Quota> {
        self.core(Role::Operator)?
            .update_quota(|quota| limits.iter().for_each(|(resource, limit)| quota.set(*resource, *limit)))
    }

    fn gc(&self, keep: Option<Duration>, dry_run: bool) -> Result<GcReport> {
        self.core(Role::Admin)?.gc(GcOptions { keep, dry_run })
    }

    fn verify(&self, monitor: &Monitor) -> Result<VerifyReport> {
        self.core(Role::Admin)?.verify(monitor)
    }

    fn compact(&self, branch: &str) -> Result<()> {
        self.core(Role::Admin)?.compact(branch).map(drop)
    }
}
