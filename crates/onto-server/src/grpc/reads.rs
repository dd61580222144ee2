//! Reads of one state.

use std::sync::Arc;

use onto_model::{Error, Result};
use onto_proto::{from_all, from_table, required, to_record, v1};
use onto_service::{Data, Snapshot};

use super::Call;
use super::call::{Sink, send_table};

fn state(call: &Call, world: &str, at: &str, pin: &str) -> Result<Arc<dyn Snapshot>> {
    let world = call.world(world)?;
    if pin.is_empty() { world.snapshot(at) } else { call.api.pins.snapshot(call.store, &world, pin) }
}

pub(super) fn describe(snapshot: &dyn Snapshot) -> v1::GetSchemaResponse {
    let (commit, schema) = (Some((&snapshot.commit()).into()), Some((&*snapshot.schema()).into()));
    v1::GetSchemaResponse { commit, schema, toml: String::new() }
}

pub(super) fn schema(call: &Call, request: &v1::GetSchemaRequest) -> Result<v1::GetSchemaResponse> {
    let snapshot = call.world(&request.world)?.snapshot(&request.at)?;
    let toml = if request.include_toml { snapshot.schema().definition().to_toml() } else { String::new() };
    Ok(v1::GetSchemaResponse { toml, ..describe(&*snapshot) })
}

pub(super) fn get(call: &Call, request: &v1::GetEntityRequest) -> Result<v1::GetEntityResponse> {
    let snapshot = state(call, &request.world, &request.at, &request.pin)?;
    let entity = snapshot.get(&request.type_name, &from_all(request.key.clone())?)?;
    Ok(v1::GetEntityResponse { entity: entity.as_ref().map(to_record) })
}

pub(super) fn count(call: &Call, request: &v1::CountEntitiesRequest) -> Result<v1::CountEntitiesResponse> {
    let count = state(call, &request.world, &request.at, &request.pin)?.count(&request.type_name)?;
    Ok(v1::CountEntitiesResponse { count })
}

pub(super) fn contains(call: &Call, request: &v1::ContainsKeysRequest) -> Result<v1::ContainsKeysResponse> {
    let snapshot = state(call, &request.world, &request.at, &request.pin)?;
    let table = from_table(required(request.keys.clone(), "keys")?)?;
    let [keys] = table.columns() else {
        return Err(Error::invalid(format!("`keys` has {} columns", table.num_columns())).with_hint("send one"));
    };
    Ok(v1::ContainsKeysResponse { present: snapshot.contains(&request.type_name, keys)?.iter().collect() })
}

pub(super) fn scan(call: &Call, request: &v1::ScanRequest, send: Sink<v1::Table>) -> Result<()> {
    let snapshot = state(call, &request.world, &request.at, &request.pin)?;
    send_table(snapshot.scan(&request.type_name, call.monitor)?, request.format, send)
}

pub(super) fn query(call: &Call, request: &v1::QueryRequest, send: Sink<v1::Table>) -> Result<()> {
    let snapshot = state(call, &request.world, &request.at, &request.pin)?;
    let query = required(request.statement.clone(), "statement")?.try_into()?;
    send_table(snapshot.sql(&query, call.monitor)?, request.format, send)
}

pub(super) fn metric(call: &Call, request: &v1::EvaluateMetricRequest, send: Sink<v1::Table>) -> Result<()> {
    let snapshot = state(call, &request.world, &request.at, &request.pin)?;
    send_table(snapshot.metric(&request.name, call.monitor)?, request.format, send)
}
