//! Reading someone else's Iceberg table.

mod catalog;
mod fit;
mod rows;
mod storage;

use std::collections::BTreeMap;

use arrow::array::RecordBatchReader;
use iceberg::spec::TableMetadata;
use iceberg::table::Table;
use onto_io::{IcebergSource, IcebergVersion};
use onto_model::{Error, Result};
use serde_json::Value;

/// Loads a table's metadata, and gives its rows as a stream that opens no data file until it is read.
pub fn read(source: &IcebergSource) -> Result<Box<dyn RecordBatchReader + Send>> {
    // A runtime of its own runs only while the caller waits for it, and so is safe across `fork`.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let open = || {
        let table = runtime.block_on(catalog::load(source))?;
        let table = runtime.block_on(async { at_version(&table, source.snapshot.as_ref()) })?;
        rows::stream(runtime, table, source)
    };
    open().map_err(|error| error.at(source))
}

/// The table with the chosen snapshot as its current one.
///
/// As in Spark, a snapshot id or a tag is read with the schema of its time, and a branch with today's.
fn at_version(table: &Table, version: Option<&IcebergVersion>) -> Result<Table> {
    let mut metadata = serde_json::to_value(table.metadata()).map_err(unreadable)?;
    let (id, is_past) = match version {
        None => (table.metadata().current_snapshot_id(), false),
        Some(IcebergVersion::Id(id)) => (Some(*id), true),
        Some(IcebergVersion::Name(name)) => {
            let refs: BTreeMap<String, Value> = serde_json::from_value(metadata["refs"].take()).unwrap_or_default();
            let found = refs.get(name).ok_or_else(|| Error::unknown("branch or tag", name, refs.keys()))?;
            (found["snapshot-id"].as_i64(), found["type"] == "tag")
        }
    };
    let Some(id) = id else { return Ok(table.clone()) };
    let snapshot = table.metadata().snapshot_by_id(id).ok_or_else(|| {
        Error::not_found(format!("it has no snapshot {id}")).with_hint("it may have expired; choose another")
    })?;
    let schema = snapshot.schema_id().filter(|_| is_past).unwrap_or(table.metadata().current_schema_id());
    for snapshot in metadata["snapshots"].as_array_mut().into_iter().flatten() {
        snapshot["schema-id"] = schema.into();
    }
    metadata["current-snapshot-id"] = id.into();
    metadata["refs"] = serde_json::json!({"main": {"snapshot-id": id, "type": "branch"}});
    let metadata: TableMetadata = serde_json::from_value(metadata).map_err(unreadable)?;
    catalog::table(table.file_io().clone(), metadata)
}

fn unreadable(cause: impl std::fmt::Display) -> Error {
    Error::invalid(format!("its metadata cannot be read: {cause}"))
}

/// The library's own report quotes whole replies, which may hold credentials. This one gives only the causes.
fn explain(error: iceberg::Error) -> Error {
    let causes = || std::iter::successors(std::error::Error::source(&error), |cause| cause.source());
    if let Some(own) = causes().find_map(|cause| cause.downcast_ref::<Error>()) {
        return own.clone();
    }
    let text = |cause: &(dyn std::error::Error + 'static)| match cause.downcast_ref::<iceberg::Error>() {
        Some(inner) => inner.message().to_owned(),
        None if cause.is::<serde_json::Error>() => "it is not the JSON that Iceberg specifies".to_owned(),
        None => cause.to_string(),
    };
    let message = [error.message().to_owned()].into_iter().chain(causes().map(text)).collect::<Vec<_>>().join(": ");
    if error.kind() == iceberg::ErrorKind::Unexpected { Error::io(message) } else { Error::invalid(message) }
}
