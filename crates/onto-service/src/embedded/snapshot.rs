//! Reads at one commit.

use std::sync::Arc;

use arrow::array::ArrayRef;
use arrow::buffer::BooleanBuffer;
use onto_model::{Commit, Error, Monitor, Record, Result, Schema, Value, conform, equality, key};
use onto_sql::QueryStream;

use crate::{Batches, Query, Snapshot};

pub(super) struct EmbeddedSnapshot(pub onto_core::Snapshot);

impl Snapshot for EmbeddedSnapshot {
    fn commit(&self) -> Arc<Commit> {
        self.0.commit().clone()
    }

    fn schema(&self) -> Arc<Schema> {
        self.0.schema().clone()
    }

    fn count(&self, type_name: &str) -> Result<u64> {
        Ok(self.0.table(type_name)?.len())
    }

    fn get(&self, type_name: &str, key: &[Value]) -> Result<Option<Record>> {
        self.0.get(type_name, key)
    }

    fn contains(&self, type_name: &str, keys: &ArrayRef) -> Result<BooleanBuffer> {
        let table = self.0.table(type_name)?;
        let [property] = table.entity().key_properties().collect::<Vec<_>>()[..] else {
            return Err(Error::invalid(format!("the key of {type_name} has several properties")));
        };
        let keys = conform(keys, &property.kind)?;
        let present = table.get(&key::encode(std::slice::from_ref(&keys))?)?.present();
        Ok(&present & &equality::not_null(&keys))
    }

    fn scan(&self, type_name: &str, monitor: &Monitor) -> Result<Batches> {
        let table = self.0.table(type_name)?;
        let properties = table.entity().property_ids();
        let schema = table.entity().arrow_schema(&properties)?;
        let (pinned, monitor, total) = (self.0.clone(), monitor.clone(), table.len());
        let stage = format!("Reading {type_name}");
        let mut done = 0;
        let batches = table.scan()?.into_iter().map(move |rows| {
            // The snapshot's lease keeps `gc` off these files for as long as the stream lives.
            let _lease = &pinned;
            monitor.check()?;
            done += rows.len() as u64;
            monitor.progress(&stage, done, Some(total));
            rows.batch(&properties)
        });
        Ok(Batches::new(schema, batches))
    }

    fn sql(&self, query: &Query, monitor: &Monitor) -> Result<Batches> {
        onto_sql::query(&self.0, &query.sql, &query.parameters, monitor).map(batches)
    }

    fn metric(&self, name: &str, monitor: &Monitor) -> Result<Batches> {
        onto_sql::metric(&self.0, name, monitor).map(batches)
    }
}

fn batches(stream: QueryStream) -> Batches {
    Batches::new(stream.schema(), stream)
}
