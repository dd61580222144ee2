//! A world's status, quota and upkeep.

use std::time::Duration;

use onto_model::records::{GcReport, Quota, Resource, VerifyReport, WorldInfo, WorldStatus};
use onto_model::{ErrorKind, Monitor, Result};
use onto_proto::v1::world_manager_service_client::WorldManagerServiceClient as Manager;
use onto_proto::{to_duration, v1};
use onto_service::Operations;

use crate::transport::{idempotency_key, rpc};
use crate::world::RemoteWorld;

impl Operations for RemoteWorld {
    fn info(&self) -> Result<WorldInfo> {
        match self.call(v1::GetWorldRequest { world: self.id.clone() }, rpc!(Manager::get_world)) {
            Err(gone) if gone.kind == ErrorKind::NotFound => {
                Ok(WorldInfo { status: WorldStatus::Deleted, suspension: None, ..self.opened.clone() })
            }
            found => found?.try_into(),
        }
    }

    fn set_description(&self, description: &str) -> Result<()> {
        let request = v1::UpdateWorldRequest {
            world: self.id.clone(),
            description: description.into(),
            idempotency_key: idempotency_key(),
        };
        self.call(request, rpc!(Manager::update_world)).map(drop)
    }

    fn suspend(&self) -> Result<()> {
        let request = v1::SuspendWorldRequest { world: self.id.clone(), idempotency_key: idempotency_key() };
        self.call(request, rpc!(Manager::suspend_world)).map(drop)
    }

    fn resume(&self) -> Result<()> {
        let request = v1::ResumeWorldRequest { world: self.id.clone(), idempotency_key: idempotency_key() };
        self.call(request, rpc!(Manager::resume_world)).map(drop)
    }

    fn quota(&self) -> Result<Quota> {
        self.call(v1::GetQuotaRequest { world: self.id.clone() }, rpc!(Manager::get_quota))?.try_into()
    }

    fn set_quota(&self, limits: &[(Resource, Option<u64>)]) -> Result<Quota> {
        let limits = limits
            .iter()
            .map(|&(resource, limit)| v1::QuotaLimit { resource: v1::Resource::from(resource).into(), limit });
        let request = v1::SetQuotaRequest {
            world: self.id.clone(),
            limits: limits.collect(),
            idempotency_key: idempotency_key(),
        };
        self.call(request, rpc!(Manager::set_quota))?.try_into()
    }

    fn gc(&self, keep: Option<Duration>, dry_run: bool) -> Result<GcReport> {
        let request = v1::CollectGarbageRequest { world: self.id.clone(), keep: keep.map(to_duration), dry_run };
        self.call(request, rpc!(Manager::collect_garbage))?.try_into()
    }

    fn verify(&self, monitor: &Monitor) -> Result<VerifyReport> {
        let request = v1::VerifyWorldRequest { world: self.id.clone() };
        self.connection.call(monitor, request, rpc!(Manager::verify_world))?.try_into()
    }

    fn compact(&self, branch: &str) -> Result<()> {
        let request = v1::CompactBranchRequest { world: self.id.clone(), branch: branch.into() };
        self.call(request, rpc!(Manager::compact_branch))
    }
}
