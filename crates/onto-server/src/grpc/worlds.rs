//! Worlds, with their quotas and upkeep.

use onto_model::Result;
use onto_proto::{enum_from, from_duration, v1};
use onto_service::{EmbeddedStore, EmbeddedWorld, Operations, Service};
use prost::Message;

use super::Call;
use super::once::once;
use super::paging::page;

pub(super) fn create(call: &Call, request: &v1::CreateWorldRequest) -> Result<v1::World> {
    let write =
        |store: &EmbeddedStore| store.create_world(&request.name, &request.description, request.tenant.as_deref());
    let world = once(call.store, &request.idempotency_key, request, write, |_| call.store.world(&request.name))?;
    Ok((&world.info()?).into())
}

pub(super) fn get(call: &Call, request: &v1::GetWorldRequest) -> Result<v1::World> {
    record(call, &request.world)
}

pub(super) fn list(call: &Call, request: &v1::ListWorldsRequest) -> Result<v1::ListWorldsResponse> {
    let all = call.store.worlds()?;
    let (worlds, next_page_token) =
        page(&all, request.page_size, &request.page_token, |world| world.name.to_lowercase())?;
    Ok(v1::ListWorldsResponse { worlds, next_page_token })
}

pub(super) fn update(call: &Call, request: &v1::UpdateWorldRequest) -> Result<v1::World> {
    let v1::UpdateWorldRequest { world, description, idempotency_key } = request;
    change(call, request, world, idempotency_key, |world| world.set_description(description))?;
    record(call, world)
}

pub(super) fn suspend(call: &Call, request: &v1::SuspendWorldRequest) -> Result<v1::World> {
    change(call, request, &request.world, &request.idempotency_key, EmbeddedWorld::suspend)?;
    record(call, &request.world)
}

pub(super) fn resume(call: &Call, request: &v1::ResumeWorldRequest) -> Result<v1::World> {
    change(call, request, &request.world, &request.idempotency_key, EmbeddedWorld::resume)?;
    record(call, &request.world)
}

/// Changes a setting at most once, so that a late retry does not undo what somebody has set since.
fn change(
    call: &Call,
    request: &impl Message,
    world: &str,
    idempotency_key: &str,
    set: impl FnOnce(&EmbeddedWorld) -> Result<()>,
) -> Result<()> {
    once(call.store, idempotency_key, request, |store| set(&*store.open_world(world)?), |_| Ok(()))
}

fn record(call: &Call, world: &str) -> Result<v1::World> {
    Ok((&call.world(world)?.info()?).into())
}

pub(super) fn delete(call: &Call, request: &v1::DeleteWorldRequest) -> Result<()> {
    once(call.store, &request.idempotency_key, request, |store| store.delete_world(&request.world), |_| Ok(()))
}

pub(super) fn quota(call: &Call, request: &v1::GetQuotaRequest) -> Result<v1::Quota> {
    Ok((&call.world(&request.world)?.quota()?).into())
}

pub(super) fn set_quota(call: &Call, request: &v1::SetQuotaRequest) -> Result<v1::Quota> {
    let limits = request.limits.iter().map(|each| Ok((enum_from::<v1::Resource, _>(each.resource)?, each.limit)));
    let limits = limits.collect::<Result<Vec<_>>>()?;
    let write = |store: &EmbeddedStore| store.open_world(&request.world)?.set_quota(&limits);
    Ok((&once(call.store, &request.idempotency_key, request, write, |_| call.world(&request.world)?.quota())?).into())
}

pub(super) fn set_limit(call: &Call, request: &v1::SetWorldLimitRequest) -> Result<()> {
    call.store.set_world_limit(request.tenant.as_deref(), request.limit)
}

pub(super) fn collect_garbage(call: &Call, request: &v1::CollectGarbageRequest) -> Result<v1::GcReport> {
    let keep = request.keep.map(from_duration).transpose()?;
    Ok((&call.world(&request.world)?.gc(keep, request.dry_run)?).into())
}

pub(super) fn verify(call: &Call, request: &v1::VerifyWorldRequest) -> Result<v1::VerifyReport> {
    Ok((&call.world(&request.world)?.verify(call.monitor)?).into())
}
