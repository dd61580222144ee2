//! The handlers of `TransformService`.

pub(super) mod compute;

use onto_model::{Error, Result};
use onto_proto::transforms::{READ_BYTES, from_offers, to_result};
use onto_proto::{known, to_all, v1};
use onto_service::lending::{FileKind, Offer, StandIn};
use onto_service::{EmbeddedStore, MAIN, RunOptions, Transforms};

use super::once::once;
use super::{Call, paging};

fn or_main(at: &str) -> &str {
    if at.is_empty() { MAIN } else { at }
}

pub(super) fn list(call: &Call, request: &v1::ListTransformsRequest) -> Result<v1::ListTransformsResponse> {
    let hosted =
        call.api.gateway.hosted().declared(&*call.world(&request.world)?, or_main(&request.at), call.monitor)?;
    let mut offers: Vec<_> = hosted.iter().map(|transform| Offer::of(transform.as_ref())).collect();
    offers.sort_by(|a, b| a.spec.name.cmp(&b.spec.name));
    let (transforms, next_page_token) =
        paging::page(&offers, request.page_size, &request.page_token, |offer| offer.spec.name.clone())?;
    Ok(v1::ListTransformsResponse { transforms, next_page_token })
}

pub(super) fn run(call: &Call, request: &v1::RunTransformsRequest) -> Result<v1::RunTransformsResponse> {
    let branch = or_main(&request.branch);
    let write = |store: &EmbeddedStore| {
        let world = store.open_world(&request.world)?;
        let options = RunOptions { monitor: call.monitor.clone(), ..request.try_into()? };
        let results = call.api.gateway.hosted().run(&world, branch, &request.names, &options)?;
        let results = results.iter().map(|result| to_result(result, branch)).collect();
        Ok(v1::RunTransformsResponse { results, replayed: false })
    };
    let replay = |_| Ok(v1::RunTransformsResponse { results: Vec::new(), replayed: true });
    once(call.store, &request.idempotency_key, request, write, replay)
}

pub(super) fn status(call: &Call, request: &v1::GetTransformStatusRequest) -> Result<v1::GetTransformStatusResponse> {
    let (world, at) = (call.world(&request.world)?, or_main(&request.at));
    let transforms = match &request.offers {
        Some(offers) => StandIn::for_each(&from_offers(offers)?, None)?,
        None => call.api.gateway.hosted().declared(&world, at, call.monitor)?,
    };
    Ok(v1::GetTransformStatusResponse { statuses: to_all(&world.status(at, &transforms)?) })
}

pub(super) fn graph(call: &Call, request: &v1::GetTransformGraphRequest) -> Result<v1::TransformGraph> {
    let (world, at) = (call.world(&request.world)?, or_main(&request.at));
    Ok((&world.graph(at, &call.api.gateway.hosted().declared(&world, at, call.monitor)?)?).into())
}

pub(super) fn runs(call: &Call, request: &v1::ListRunsRequest) -> Result<v1::ListRunsResponse> {
    let (world, size) = (call.world(&request.world)?, paging::size(request.page_size));
    let first = paging::place::<String>(&request.page_token)?;
    // The history is read from its newest end, so the limit grows until it takes in the page.
    let mut limit = size + 1;
    loop {
        let runs = world.runs(request.transform.as_deref(), limit)?;
        let page = runs.iter().position(|run| first.as_ref().is_none_or(|id| run.id == *id));
        let page = page.and_then(|start| runs.get(start..)).unwrap_or_default();
        if page.len() > size || runs.len() < limit {
            let (runs, next) = paging::fill(page, size);
            return Ok(v1::ListRunsResponse { runs, next_page_token: paging::token(next.map(|run| &run.id)) });
        }
        limit = limit.saturating_mul(4);
    }
}

pub(super) fn run_record(call: &Call, request: &v1::GetRunRequest) -> Result<v1::Run> {
    Ok((&call.world(&request.world)?.run_record(&request.id)?).into())
}

pub(super) fn read_object(call: &Call, request: &v1::ReadObjectRequest) -> Result<v1::ReadObjectResponse> {
    let world = call.world(&request.world)?;
    let kind = match known(request.kind)? {
        v1::ObjectKind::Unspecified => return Err(Error::invalid("the object's kind must be given")),
        v1::ObjectKind::Inline => None,
        v1::ObjectKind::Parquet => Some(FileKind::Parquet),
        v1::ObjectKind::Blob => Some(FileKind::Blob),
    };
    let end = request.offset.checked_add(request.length).filter(|end| i64::try_from(*end).is_ok());
    let end = end.filter(|_| request.length <= READ_BYTES).ok_or_else(|| {
        Error::invalid("that range cannot be read")
            .with_hint(format!("ask for at most {READ_BYTES} bytes of the object"))
    })?;
    let id = request.id.parse().map_err(|_| Error::invalid("`id` is not the id of an object"))?;
    Ok(v1::ReadObjectResponse { content: world.read_object(id, kind, request.offset..end)? })
}
