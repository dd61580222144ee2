//! Scenarios, which the gRPC interface calls counterfactual branches.

use onto_model::{Error, Result};
use onto_proto::{enum_from, known, to_metrics, v1};
use onto_service::{Comparison, EmbeddedStore, RunOptions, Scenarios};

use super::Call;
use super::merges::merging;
use super::once::once;
use super::paging::page;

/// The reply is one message, and a name may be given again and again.
const MOST_COMPARED: usize = 1000;

pub(super) fn create(call: &Call, request: &v1::CreateCounterfactualBranchRequest) -> Result<v1::CounterfactualBranch> {
    let v1::CreateCounterfactualBranchRequest { world, name, source, description, idempotency_key } = request;
    let write = |store: &EmbeddedStore| store.open_world(world)?.create_scenario(name, source, description);
    Ok((&once(call.store, idempotency_key, request, write, |_| call.world(world)?.scenario(name))?).into())
}

pub(super) fn get(call: &Call, request: &v1::GetCounterfactualBranchRequest) -> Result<v1::CounterfactualBranch> {
    Ok((&call.world(&request.world)?.scenario(&request.name)?).into())
}

pub(super) fn list(
    call: &Call,
    request: &v1::ListCounterfactualBranchesRequest,
) -> Result<v1::ListCounterfactualBranchesResponse> {
    let all = call.world(&request.world)?.scenarios(request.include_closed)?;
    let (branches, next_page_token) =
        page(&all, request.page_size, &request.page_token, |scenario| scenario.branch.clone())?;
    Ok(v1::ListCounterfactualBranchesResponse { branches, next_page_token })
}

pub(super) fn compare(
    call: &Call,
    request: &v1::CompareCounterfactualBranchesRequest,
) -> Result<v1::CompareCounterfactualBranchesResponse> {
    if request.names.len() > MOST_COMPARED {
        return Err(Error::invalid(format!("one call compares at most {MOST_COMPARED} scenarios"))
            .with_hint("name fewer at a time"));
    }
    let (baseline, format) = (enum_from::<v1::Baseline, _>(request.baseline)?, known(request.format)?);
    let all = call.world(&request.world)?.compare_scenarios(&request.names, baseline, call.monitor)?;
    let comparisons = all.iter().map(|Comparison { scenario, diff, metrics }| {
        let metrics = to_metrics(metrics, format)?;
        Ok(v1::Comparison { branch: Some(scenario.into()), diff: Some(diff.summary().into()), metrics })
    });
    Ok(v1::CompareCounterfactualBranchesResponse { comparisons: comparisons.collect::<Result<_>>()? })
}

pub(super) fn apply(
    call: &Call,
    request: &v1::ApplyCounterfactualBranchRequest,
) -> Result<v1::ApplyCounterfactualBranchResponse> {
    let v1::ApplyCounterfactualBranchRequest { world, name, options, recompute, idempotency_key } = request;
    let mut run_ids = Vec::new();
    let merge = merging(call, request, world, options, idempotency_key, |world, options| {
        let transforms = match recompute {
            true => call.api.gateway.hosted().load(world, &world.scenario(name)?.branch, call.monitor)?,
            false => Vec::new(),
        };
        let run = RunOptions { monitor: call.monitor.clone(), ..Default::default() };
        let applied = world.apply_scenario(name, options, &transforms, &run)?;
        run_ids.extend(applied.runs.iter().map(|run| run.run_id.clone()));
        Ok(applied.merge)
    })?;
    Ok(v1::ApplyCounterfactualBranchResponse { merge: Some(merge), run_ids })
}

pub(super) fn discard(call: &Call, request: &v1::DiscardCounterfactualBranchRequest) -> Result<()> {
    let write = |store: &EmbeddedStore| store.open_world(&request.world)?.discard_scenario(&request.name);
    once(call.store, &request.idempotency_key, request, write, |_| Ok(()))
}
