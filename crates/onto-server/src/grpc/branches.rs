//! Branches and releases.

use onto_model::{Error, Result};
use onto_proto::v1;
use onto_service::{EmbeddedStore, Operations, Versions};

use super::Call;
use super::once::once;
use super::paging::page;

pub(super) fn create(call: &Call, request: &v1::CreateBranchRequest) -> Result<v1::Branch> {
    let v1::CreateBranchRequest { world, name, source, description, idempotency_key } = request;
    let write = |store: &EmbeddedStore| store.open_world(world)?.create_branch(name, source, description);
    Ok((&once(call.store, idempotency_key, request, write, |_| call.world(world)?.branch(name))?).into())
}

pub(super) fn get(call: &Call, request: &v1::GetBranchRequest) -> Result<v1::Branch> {
    Ok((&call.world(&request.world)?.branch(&request.name)?).into())
}

pub(super) fn list(call: &Call, request: &v1::ListBranchesRequest) -> Result<v1::ListBranchesResponse> {
    let all = call.world(&request.world)?.branches()?;
    let (branches, next_page_token) =
        page(&all, request.page_size, &request.page_token, |branch| branch.name.to_lowercase())?;
    Ok(v1::ListBranchesResponse { branches, next_page_token })
}

pub(super) fn delete(call: &Call, request: &v1::DeleteBranchRequest) -> Result<()> {
    let write = |store: &EmbeddedStore| store.open_world(&request.world)?.delete_branch(&request.name);
    once(call.store, &request.idempotency_key, request, write, |_| Ok(()))
}

pub(super) fn compact(call: &Call, request: &v1::CompactBranchRequest) -> Result<()> {
    call.world(&request.world)?.compact(&request.branch)
}

pub(super) fn create_release(call: &Call, request: &v1::CreateReleaseRequest) -> Result<v1::Release> {
    let v1::CreateReleaseRequest { world, name, source, description, idempotency_key } = request;
    let write = |store: &EmbeddedStore| store.open_world(world)?.create_release(name, source, description);
    let replay = |_| {
        let release = call.world(world)?.releases()?.into_iter().find(|release| release.name == *name);
        release.ok_or_else(|| Error::not_found(format!("release '{name}' was made, and has since been deleted")))
    };
    Ok((&once(call.store, idempotency_key, request, write, replay)?).into())
}

pub(super) fn list_releases(call: &Call, request: &v1::ListReleasesRequest) -> Result<v1::ListReleasesResponse> {
    let all = call.world(&request.world)?.releases()?;
    let (releases, next_page_token) = page(&all, request.page_size, &request.page_token, |release| {
        (release.created_at, release.name.to_lowercase())
    })?;
    Ok(v1::ListReleasesResponse { releases, next_page_token })
}

pub(super) fn delete_release(call: &Call, request: &v1::DeleteReleaseRequest) -> Result<()> {
    let write = |store: &EmbeddedStore| store.open_world(&request.world)?.delete_release(&request.name);
    once(call.store, &request.idempotency_key, request, write, |_| Ok(()))
}
