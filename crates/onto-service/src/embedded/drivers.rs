//! What database drivers need beyond the service interface: facts about a statement, and batches of writes.

use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use onto_model::{Monitor, PropertyType, Record, Result};
use onto_sql::Outline;

use super::data::one_line;
use super::{EmbeddedStore, EmbeddedWorld};
use crate::{CommitRequest, Query, Service, SqlOutcome, transact};

impl EmbeddedStore {
    /// The world that this connection sees, if it sees exactly one.
    pub fn only_world(&self) -> Result<Option<Arc<EmbeddedWorld>>> {
        let [only] = &self.worlds()?[..] else { return Ok(None) };
        self.open_world(&only.name).map(Some)
    }
}

impl EmbeddedWorld {
    /// The columns that a query would give at a ref, without reading any row.
    pub fn columns(&self, at: &str, query: &Query, monitor: &Monitor) -> Result<SchemaRef> {
        onto_sql::columns(&self.core.snapshot(at)?, &query.sql, &query.parameters, monitor)
    }

    /// The type of each of a statement's parameters, where the statement shows it.
    pub fn parameter_types(&self, at: &str, outline: &Outline) -> Result<Vec<Option<PropertyType>>> {
        outline.parameter_types(&self.core.snapshot(at)?)
    }

    /// Runs a write once for each set of parameters, all as one commit, and returns how many rows it applied to.
    pub fn write_each(&self, branch: &str, sql: &str, parameters: &[Record], monitor: &Monitor) -> Result<u64> {
        let (total, _) = transact(self, branch, &CommitRequest::message(one_line(sql)), monitor, |transaction| {
            let mut total = 0;
            for (values, number) in parameters.iter().zip(1..) {
                monitor.check()?;
                match transaction.sql(&Query { sql: sql.to_owned(), parameters: values.clone() }) {
                    Ok(SqlOutcome::Written { rows, .. }) => total += rows,
                    Ok(SqlOutcome::Rows(_)) => {}
                    Err(error) if parameters.len() > 1 => return Err(error.at(format_args!("parameter row {number}"))),
                    Err(error) => return Err(error),
                }
            }
            Ok(total)
        })?;
        Ok(total)
    }
}
