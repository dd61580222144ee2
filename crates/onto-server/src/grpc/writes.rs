//! Writes that are one call and one commit.

use std::future::ready;
use std::sync::Arc;

use futures::{Stream, StreamExt, TryStreamExt, stream};
use onto_gateway::Caller;
use onto_model::records::Receipt;
use onto_model::{BatchStream, Commit, Error, Monitor, Result, SourceBatch};
use onto_proto::v1::execute_response::Outcome;
use onto_proto::v1::mutation::Change;
use onto_proto::{enum_from, from_all, from_fields, required, v1};
use onto_service::{
    CommitRequest, Data, EmbeddedStore, EmbeddedWorld, Load, SqlOutcome, Transaction, Versions, WriteOptions, transact,
};
use prost::Message;
use tokio::sync::oneshot;

use super::call::{Sink, send_table};
use super::once::{landed, once};
use super::{Api, Call};

pub(super) fn commit_request(message: &Option<String>) -> CommitRequest {
    CommitRequest { message: message.clone(), author: None }
}

pub(super) fn written(rows: u64, commit: Option<Arc<Commit>>) -> v1::WriteResult {
    v1::WriteResult { commit: commit.as_ref().map(Into::into), rows, replayed: false }
}

/// The result of a write that an earlier call landed.
pub(super) fn replayed(store: &EmbeddedStore, world: &str, receipt: Receipt) -> Result<v1::WriteResult> {
    let commit = landed(store, world, receipt)?;
    let changes = commit.iter().flat_map(|commit| &commit.changes);
    let rows = changes.map(|change| change.added + change.modified + change.deleted).sum();
    Ok(v1::WriteResult { replayed: true, ..written(rows, commit) })
}

fn writing(
    call: &Call,
    request: &impl Message,
    world: &str,
    idempotency_key: &str,
    write: impl FnOnce(&EmbeddedWorld) -> Result<(u64, Option<Arc<Commit>>)>,
) -> Result<v1::WriteResult> {
    let write = |store: &EmbeddedStore| write(&*store.open_world(world)?).map(|(rows, commit)| written(rows, commit));
    once(call.store, idempotency_key, request, write, |receipt| replayed(call.store, world, receipt))
}

pub(super) fn write(call: &Call, request: &v1::WriteRequest) -> Result<v1::WriteResult> {
    let v1::WriteRequest { world, branch, mutations, message, idempotency_key } = request;
    let place = |error: Error, number| if mutations.len() > 1 { error.at(format!("mutation {number}")) } else { error };
    writing(call, request, world, idempotency_key, |world| {
        transact(world, branch, &commit_request(message), call.monitor, |transaction| {
            let rows = mutations.iter().zip(1..).map(|(mutation, number): (_, usize)| {
                call.monitor.check()?;
                mutate(transaction, mutation.clone()).map_err(|error| place(error, number))
            });
            rows.sum()
        })
    })
}

pub(super) fn apply_schema(call: &Call, request: &v1::ApplySchemaRequest) -> Result<v1::WriteResult> {
    let v1::ApplySchemaRequest { world, branch, change, message, idempotency_key } = request;
    writing(call, request, world, idempotency_key, |world| {
        let change = required(change.as_ref(), "change")?;
        let options = WriteOptions { commit: commit_request(message), dry_run: false, monitor: call.monitor.clone() };
        Ok((0, onto_service::apply_schema(world, branch, &change.try_into()?, change.allow_drop, &options)?.commit))
    })
}

pub(super) fn restore(call: &Call, request: &v1::RestoreBranchRequest) -> Result<v1::WriteResult> {
    let v1::RestoreBranchRequest { world, branch, to_ref, message, idempotency_key } = request;
    let restore = |world: &EmbeddedWorld| Ok((0, world.restore(branch, to_ref, &commit_request(message))?));
    writing(call, request, world, idempotency_key, restore)
}

pub(super) async fn execute(
    _: Api,
    caller: Caller,
    request: v1::ExecuteRequest,
) -> Result<impl Stream<Item = Result<v1::ExecuteResponse>>> {
    // A write's result goes apart from the rows: once it has landed, the time limit must not call it a failure.
    let (report, result) = oneshot::channel();
    let rows = caller.stream(move |store, monitor, send| {
        let written = run_statement(store, monitor, &request, &mut |rows| send(Outcome::Rows(rows)))?;
        report.send(written).ok();
        Ok(())
    });
    let written = stream::once(result).filter_map(|sent| ready(sent.ok().flatten().map(Outcome::Written).map(Ok)));
    Ok(rows.await?.chain(written).map_ok(|outcome| v1::ExecuteResponse { outcome: Some(outcome) }))
}

/// Sends a query's rows, or returns a write's result.
fn run_statement(
    store: &EmbeddedStore,
    monitor: &Monitor,
    request: &v1::ExecuteRequest,
    send: Sink<v1::Table>,
) -> Result<Option<v1::WriteResult>> {
    let v1::ExecuteRequest { world, at, statement, format, message, idempotency_key } = request;
    let run = |store: &EmbeddedStore| {
        let (world, query) = (store.open_world(world)?, required(statement.clone(), "statement")?.try_into()?);
        match world.sql(at, &query, &commit_request(message), monitor)? {
            SqlOutcome::Written { rows, commit } => Ok(Some(written(rows, commit))),
            SqlOutcome::Rows(rows) => send_table(rows, *format, send).map(|()| None),
        }
    };
    once(store, idempotency_key, request, run, |receipt| replayed(store, world, receipt).map(Some))
}

/// Makes one change, and returns how many rows it was given or matched.
pub(super) fn mutate(transaction: &mut dyn Transaction, mutation: v1::Mutation) -> Result<u64> {
    match required(mutation.change, "change")? {
        Change::Upsert(entity) => transaction.upsert(&entity.type_name, from_fields(entity.values)?).map(|()| 1),
        Change::Insert(entity) => transaction.insert(&entity.type_name, from_fields(entity.values)?).map(|()| 1),
        Change::Update(entity) => {
            transaction.update(&entity.type_name, &from_all(entity.key)?, from_fields(entity.values)?).map(|()| 1)
        }
        Change::Delete(entity) => transaction.delete(&entity.type_name, &from_all(entity.key)?).map(|()| 1),
        Change::Sql(statement) => match transaction.sql(&statement.try_into()?)? {
            SqlOutcome::Written { rows, .. } => Ok(rows),
            SqlOutcome::Rows(_) => {
                Err(Error::invalid("a query is not a mutation").with_hint("give an INSERT, UPDATE or DELETE"))
            }
        },
        Change::Load(table) => load(transaction, std::iter::empty(), table),
        Change::ApplySchema(change) => transaction.apply_schema(&(&change).try_into()?, change.allow_drop).map(|()| 0),
    }
}

/// Writes the chunks sent `ahead`, then the table's own.
pub(super) fn load(
    transaction: &mut dyn Transaction,
    ahead: impl Iterator<Item = Result<v1::LoadChunk>> + Send + 'static,
    table: v1::Load,
) -> Result<u64> {
    let v1::Load { type_name, mode, source_name, chunks } = table;
    let mut columns = None;
    let batches: BatchStream = Box::new(ahead.chain(chunks.into_iter().map(Ok)).map(move |chunk| {
        let source = SourceBatch::try_from(chunk?)?;
        let names: Vec<_> = source.batch.schema_ref().fields().iter().map(|field| field.name().clone()).collect();
        if *columns.get_or_insert_with(|| names.clone()) != names {
            return Err(Error::invalid("the chunks of one load have different columns").with_hint("load them apart"));
        }
        Ok(source)
    }));
    let source_name = if source_name.is_empty() { "the table".into() } else { source_name };
    transaction.load(Load { type_name, mode: enum_from::<v1::WriteMode, _>(mode)?, source_name, batches })
}
