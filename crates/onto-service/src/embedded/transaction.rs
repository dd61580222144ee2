//! An open transaction.

use std::sync::Arc;

use onto_model::records::Role;
use onto_model::schema::SchemaDefinition;
use onto_model::{Commit, CommitInfo, Monitor, Record, Result, Schema, Value};

use super::difference::EmbeddedDifference;
use super::snapshot::EmbeddedSnapshot;
use super::{Author, EmbeddedWorld};
use crate::{CommitRequest, Difference, Load, Query, Snapshot, SqlOutcome, Transaction};

pub(super) struct EmbeddedTransaction {
    core: onto_core::Transaction,
    author: Author,
    monitor: Monitor,
}

impl EmbeddedTransaction {
    pub fn begin(world: &EmbeddedWorld, branch: &str, monitor: &Monitor) -> Result<Self> {
        let mut core = onto_core::Transaction::begin(world.core(Role::Writer)?, branch)?;
        core.set_monitor(monitor.clone());
        Ok(Self { core, author: world.author.clone(), monitor: monitor.clone() })
    }
}

impl Transaction for EmbeddedTransaction {
    fn schema(&self) -> Arc<Schema> {
        self.core.schema().clone()
    }

    fn snapshot(&mut self) -> Result<Arc<dyn Snapshot>> {
        Ok(Arc::new(EmbeddedSnapshot(self.core.snapshot()?)))
    }

    fn get(&mut self, type_name: &str, key: &[Value]) -> Result<Option<Record>> {
        self.core.get(type_name, key)
    }

    fn upsert(&mut self, type_name: &str, values: Record) -> Result<()> {
        self.core.upsert(type_name, values)
    }

    fn insert(&mut self, type_name: &str, values: Record) -> Result<()> {
        self.core.insert(type_name, values)
    }

    fn update(&mut self, type_name: &str, key: &[Value], values: Record) -> Result<()> {
        self.core.update(type_name, key, values)
    }

    fn delete(&mut self, type_name: &str, key: &[Value]) -> Result<()> {
        self.core.delete(type_name, key)
    }

    fn load(&mut self, load: Load) -> Result<u64> {
        self.core.write(&load.type_name, load.mode, &load.source_name, load.batches)
    }

    fn sql(&mut self, query: &Query) -> Result<SqlOutcome> {
        if !onto_sql::is_write(&query.sql)? {
            return Ok(SqlOutcome::Rows(self.snapshot()?.sql(query, &self.monitor)?));
        }
        let rows = onto_sql::execute(&mut self.core, &query.sql, &query.parameters, &self.monitor)?;
        Ok(SqlOutcome::Written { rows, commit: None })
    }

    fn apply_schema(&mut self, definition: &SchemaDefinition, allow_drop: bool) -> Result<()> {
        self.core.apply_schema(definition, allow_drop)
    }

    fn preview(self: Box<Self>) -> Result<Arc<dyn Difference>> {
        let base = self.core.base().clone();
        let prepared = self.core.prepare(CommitInfo::default())?;
        EmbeddedDifference::between(&base, prepared.as_ref().map_or(&base, |prepared| prepared.snapshot()))
    }

    fn commit(self: Box<Self>, request: &CommitRequest) -> Result<Option<Arc<Commit>>> {
        self.core.commit(self.author.commit(request, "Edit data"))
    }
}
