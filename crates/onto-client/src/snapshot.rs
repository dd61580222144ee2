//! Reads at one commit, or at one state of an open transaction.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use arrow::buffer::BooleanBuffer;
use onto_model::{Commit, Error, Monitor, Record, Result, Schema, Value};
use onto_proto::v1::data_service_client::DataServiceClient as Entities;
use onto_proto::{from_pieces, required, to_all, to_pieces, v1};
use onto_service::{Batches, Query, Snapshot};

use crate::data::{ARROW, entity_of};
use crate::hold::Hold;
use crate::transport::rpc;
use crate::world::RemoteWorld;

pub(crate) struct RemoteSnapshot<Keeper> {
    world: RemoteWorld,
    commit: Arc<Commit>,
    schema: Arc<Schema>,
    /// Empty unless the state is a transaction's.
    pin: String,
    /// For whose sake the server keeps the state.
    _keeper: Keeper,
}

impl RemoteSnapshot<Hold> {
    pub fn at(world: &RemoteWorld, at: &str) -> Result<Arc<dyn Snapshot>> {
        let (hold, state) = Hold::new(world, vec![at.into()])?;
        Self::pinned(world, v1::Pinned { pin: String::new(), commit: state.commit, schema: state.schema }, hold)
    }
}

impl<Keeper: Send + Sync + 'static> RemoteSnapshot<Keeper> {
    pub fn pinned(world: &RemoteWorld, state: v1::Pinned, keeper: Keeper) -> Result<Arc<dyn Snapshot>> {
        Ok(Arc::new(Self {
            world: world.clone(),
            commit: Arc::new(required(state.commit, "commit")?.try_into()?),
            schema: Arc::new(required(state.schema, "schema")?.try_into()?),
            pin: state.pin,
            _keeper: keeper,
        }))
    }

    /// The `world`, `at` and `pin` of a request.
    fn place(&self) -> (String, String, String) {
        let at = if self.pin.is_empty() { self.commit.id.to_string() } else { String::new() };
        (self.world.id.clone(), at, self.pin.clone())
    }
}

impl<Keeper: Send + Sync + 'static> Snapshot for RemoteSnapshot<Keeper> {
    fn commit(&self) -> Arc<Commit> {
        self.commit.clone()
    }

    fn schema(&self) -> Arc<Schema> {
        self.schema.clone()
    }

    fn count(&self, type_name: &str) -> Result<u64> {
        let (world, at, pin) = self.place();
        let request = v1::CountEntitiesRequest { world, at, pin, type_name: type_name.into() };
        Ok(self.world.call(request, rpc!(Entities::count_entities))?.count)
    }

    fn get(&self, type_name: &str, key: &[Value]) -> Result<Option<Record>> {
        let (world, at, pin) = self.place();
        let request = v1::GetEntityRequest { world, at, pin, type_name: type_name.into(), key: to_all(key) };
        entity_of(self.world.call(request, rpc!(Entities::get_entity))?.entity)
    }

    fn contains(&self, type_name: &str, keys: &ArrayRef) -> Result<BooleanBuffer> {
        let column = RecordBatch::try_from_iter([("key", keys.clone())])?;
        let mut present = Vec::new();
        for piece in to_pieces(Batches::new(column.schema(), std::iter::once(Ok(column))), v1::TableFormat::Arrow) {
            let (world, at, pin) = self.place();
            let request = v1::ContainsKeysRequest { world, at, pin, type_name: type_name.into(), keys: Some(piece?) };
            present.extend(self.world.call(request, rpc!(Entities::contains_keys))?.present);
        }
        if present.len() != keys.len() {
            return Err(Error::internal("the server did not answer for every key"));
        }
        Ok(present.into())
    }

    fn scan(&self, type_name: &str, monitor: &Monitor) -> Result<Batches> {
        let (world, at, pin) = self.place();
        let request = v1::ScanRequest { world, at, pin, type_name: type_name.into(), format: ARROW };
        let batches = from_pieces(self.world.connection.stream(monitor, request, rpc!(Entities::scan))?)?;
        let (monitor, stage, mut done) = (monitor.clone(), format!("Reading {type_name}"), 0);
        let report = move |batch: &Result<RecordBatch>| {
            done += batch.as_ref().map_or(0, |batch| batch.num_rows() as u64);
            monitor.progress(&stage, done, None);
        };
        Ok(Batches::new(batches.schema(), batches.inspect(report)))
    }

    fn sql(&self, query: &Query, monitor: &Monitor) -> Result<Batches> {
        let (world, at, pin) = self.place();
        let request = v1::QueryRequest { world, at, pin, statement: Some(query.into()), format: ARROW };
        from_pieces(self.world.connection.stream(monitor, request, rpc!(Entities::query))?)
    }

    fn metric(&self, name: &str, monitor: &Monitor) -> Result<Batches> {
        let (world, at, pin) = self.place();
        let request = v1::EvaluateMetricRequest { world, at, pin, name: name.into(), format: ARROW };
        from_pieces(self.world.connection.stream(monitor, request, rpc!(Entities::evaluate_metric))?)
    }
}
