//! Merges, reverts and cherry-picks.

use onto_model::Result;
use onto_model::merge::{MergeOptions, MergeOutcome};
use onto_proto::{to_all, v1};
use onto_service::{EmbeddedStore, EmbeddedWorld, Versions};
use prost::Message;

use super::Call;
use super::once::{landed, once};
use super::paging::fill;

pub(super) fn merge(call: &Call, request: &v1::MergeBranchRequest) -> Result<v1::MergeOutcome> {
    let v1::MergeBranchRequest { world, source, target, options, idempotency_key } = request;
    merging(call, request, world, options, idempotency_key, |world, options| world.merge(source, target, options))
}

pub(super) fn revert(call: &Call, request: &v1::RevertCommitRequest) -> Result<v1::MergeOutcome> {
    let v1::RevertCommitRequest { world, branch, commit, options, idempotency_key } = request;
    merging(call, request, world, options, idempotency_key, |world, options| world.revert(branch, commit, options))
}

pub(super) fn cherry_pick(call: &Call, request: &v1::CherryPickCommitRequest) -> Result<v1::MergeOutcome> {
    let v1::CherryPickCommitRequest { world, branch, commit, options, idempotency_key } = request;
    merging(call, request, world, options, idempotency_key, |world, options| world.cherry_pick(branch, commit, options))
}

/// Does any kind of merge at most once, and lists as many of its conflicts as were asked for.
pub(super) fn merging(
    call: &Call,
    request: &impl Message,
    world: &str,
    options: &Option<v1::MergeOptions>,
    idempotency_key: &str,
    merge: impl FnOnce(&EmbeddedWorld, &MergeOptions) -> Result<MergeOutcome>,
) -> Result<v1::MergeOutcome> {
    let options = options.clone().unwrap_or_default();
    let max_conflicts = options.max_conflicts as usize;
    let options = MergeOptions { monitor: call.monitor.clone(), ..options.try_into()? };
    let write = |store: &EmbeddedStore| {
        let mut outcome = merge(&*store.open_world(world)?, &options)?;
        let all = std::mem::take(&mut outcome.conflicts);
        let conflicts =
            if max_conflicts == 0 { fill(&all, usize::MAX).0 } else { to_all(all.iter().take(max_conflicts)) };
        Ok(v1::MergeOutcome { conflicts, ..(&outcome).into() })
    };
    once(call.store, idempotency_key, request, write, |receipt| {
        let commit = landed(call.store, world, receipt)?.as_ref().map(v1::Commit::from);
        let v1::Commit { changes, schema_changes, .. } = commit.clone().unwrap_or_default();
        Ok(v1::MergeOutcome { merged: true, commit, changes, schema_changes, replayed: true, ..Default::default() })
    })
}
