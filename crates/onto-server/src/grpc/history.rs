//! Commits, logs, differences and past states.

use std::cmp::Reverse;

use chrono::SecondsFormat;
use onto_model::{CommitId, Result};
use onto_proto::v1::query_at_timestamp_request::Read;
use onto_proto::{from_all, from_timestamp, v1};
use onto_service::{Data, EmbeddedWorld, LogRequest, Versions};

use super::Call;
use super::call::{Sink, send_table};
use super::paging::{self, fill, page, token};

pub(super) fn commit(call: &Call, request: &v1::GetCommitRequest) -> Result<v1::Commit> {
    Ok((&call.world(&request.world)?.resolve(&request.at)?).into())
}

/// A page of a history begins so many entries below a commit.
fn start(world: &EmbeddedWorld, at: &str, page_token: &str) -> Result<(CommitId, usize)> {
    paging::place(page_token)?.map_or_else(|| Ok((world.resolve(at)?.id, 0)), Ok)
}

pub(super) fn log(call: &Call, request: &v1::GetCommitLogRequest) -> Result<v1::GetCommitLogResponse> {
    let (world, size, all_parents) =
        (call.world(&request.world)?, paging::size(request.page_size), request.all_parents);
    let (tip, skipped) = start(&world, &request.at, &request.page_token)?;
    let log = world.log(&tip.to_string(), LogRequest { limit: Some(skipped.saturating_add(size + 1)), all_parents })?;
    let (commits, next) = fill(log.get(skipped..).unwrap_or_default(), size);
    // Along first parents the rest of a log is the log of its next commit, which saves reading it all again.
    let next = next.map(|next| if all_parents { (tip, skipped + commits.len()) } else { (next.id, 0) });
    Ok(v1::GetCommitLogResponse { commits, next_page_token: token(next) })
}

pub(super) fn of_entity(call: &Call, request: &v1::GetEntityHistoryRequest) -> Result<v1::GetEntityHistoryResponse> {
    let (world, size) = (call.world(&request.world)?, paging::size(request.page_size));
    let (tip, skipped) = start(&world, &request.at, &request.page_token)?;
    let (key, limit) = (from_all(request.key.clone())?, skipped.saturating_add(size + 1));
    let history = world.history(&tip.to_string(), &request.type_name, &key, Some(limit))?;
    let (entries, next) = fill(history.get(skipped..).unwrap_or_default(), size);
    let next_page_token = token(next.map(|_| (tip, skipped + entries.len())));
    Ok(v1::GetEntityHistoryResponse { entries, next_page_token })
}

pub(super) fn ref_log(call: &Call, request: &v1::GetRefLogRequest) -> Result<v1::GetRefLogResponse> {
    let all = call.world(&request.world)?.ref_log(&request.branch)?;
    let (entries, next_page_token) = page(&all, request.page_size, &request.page_token, |entry| Reverse(entry.time))?;
    Ok(v1::GetRefLogResponse { entries, next_page_token })
}

pub(super) fn diff(call: &Call, request: &v1::DiffBranchesRequest) -> Result<v1::DiffSummary> {
    Ok(call.world(&request.world)?.diff(&request.from_ref, &request.to_ref)?.summary().into())
}

pub(super) fn cells(call: &Call, request: &v1::GetDiffCellsRequest, send: Sink<v1::Table>) -> Result<()> {
    let world = call.world(&request.world)?;
    let difference = match request.pin.as_str() {
        "" => world.diff(&request.from_ref, &request.to_ref)?,
        pin => call.api.pins.difference(call.store, &world, pin)?,
    };
    send_table(difference.cells()?, request.format, send)
}

pub(super) fn query_at_timestamp(
    call: &Call,
    request: &v1::QueryAtTimestampRequest,
    send: Sink<v1::QueryAtTimestampResponse>,
) -> Result<()> {
    let world = call.world(&request.world)?;
    let time = from_timestamp(request.timestamp)?.to_rfc3339_opts(SecondsFormat::Micros, true);
    let snapshot = world.snapshot(&format!("{}@{time}", request.branch))?;
    let mut commit = Some((&snapshot.commit()).into());
    let rows = match &request.read {
        None => return send(v1::QueryAtTimestampResponse { commit, rows: None }),
        Some(Read::Statement(statement)) => snapshot.sql(&statement.clone().try_into()?, call.monitor)?,
        Some(Read::TypeName(type_name)) => snapshot.scan(type_name, call.monitor)?,
    };
    let mut send_piece = |rows| send(v1::QueryAtTimestampResponse { commit: commit.take(), rows: Some(rows) });
    send_table(rows, request.format, &mut send_piece)
}
