//! Preparing, planning and running SQL.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{Field, Schema, SchemaRef};
use bytes::Bytes;
use onto_model::{CommitId, Error, ErrorKind, Monitor, PropertyType, Record, Result, Value};
use onto_service::{Data, EmbeddedStore, EmbeddedWorld, Outline, Query, Versions, World};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::parameters::Bindings;
use super::session::Scope;

/// A statement with its bound values. Written out, it is the handle of a prepared statement.
#[derive(Serialize, Deserialize)]
pub(super) struct Statement {
    pub sql: String,
    pub bindings: Bindings,
}

/// A query and the commit that it reads. Written out, it is a ticket.
#[derive(Serialize, Deserialize)]
pub(super) struct Pinned {
    world: String,
    commit: CommitId,
    sql: String,
    parameters: Record,
}

/// What came of asking for a statement's result.
pub(super) enum Outcome {
    /// A query, whose rows are still to be fetched.
    Planned(SchemaRef, Pinned),
    /// A write, which has been committed, and applied to this many rows.
    Written(u64),
}

/// What a driver is told of a statement before values are bound.
pub(super) struct Description {
    /// Empty for a write, and `None` where it depends on the values.
    pub columns: Option<SchemaRef>,
    pub parameters: Schema,
}

impl Statement {
    pub fn new(sql: String) -> Self {
        Self { sql, bindings: Bindings::default() }
    }

    pub fn describe(&self, store: &EmbeddedStore, scope: &Scope, monitor: &Monitor) -> Result<Description> {
        let (world, outline) = self.outline(store, scope)?;
        let kinds = world.parameter_types(&scope.at, &outline)?;
        let field = |(name, kind): (&String, Option<PropertyType>)| {
            Field::new(name, kind.unwrap_or(PropertyType::String).arrow(), true)
        };
        let parameters = Schema::new(outline.parameters.iter().zip(kinds).map(field).collect::<Vec<_>>());
        if outline.writes {
            return Ok(Description { columns: Some(Arc::new(Schema::empty())), parameters });
        }
        let nulls = outline.parameters.into_iter().map(|name| (name, Value::Null)).collect();
        let query = Query { sql: outline.sql, parameters: nulls };
        let columns = match world.columns(&scope.at, &query, monitor) {
            // Some functions refuse a null where they would take the real value.
            Err(error) if error.kind == ErrorKind::Invalid && !query.parameters.is_empty() => None,
            columns => Some(columns?),
        };
        Ok(Description { columns, parameters })
    }

    /// Plans a query. A write is made here and not when a ticket is used, since a ticket can be used twice.
    pub fn start(self, store: &EmbeddedStore, scope: &Scope, monitor: &Monitor) -> Result<Outcome> {
        let (world, outline) = self.outline(store, scope)?;
        let runs = self.bindings.records(&outline.parameters)?;
        if outline.writes {
            return world.write_each(&scope.at, &outline.sql, &runs, monitor).map(Outcome::Written);
        }
        let [parameters] = <[Record; 1]>::try_from(runs).map_err(|runs| {
            Error::invalid(format!("a query takes one row of parameters, not {}", runs.len()))
                .with_hint("run it once for each row")
        })?;
        let (commit, query) = (world.resolve(&scope.at)?.id, Query { sql: outline.sql, parameters });
        let columns = world.columns(&commit.to_string(), &query, monitor)?;
        let Query { sql, parameters } = query;
        Ok(Outcome::Planned(columns, Pinned { world: world.name().to_owned(), commit, sql, parameters }))
    }

    /// Commits a write, and returns how many rows it applied to.
    pub fn write(self, store: &EmbeddedStore, scope: &Scope, monitor: &Monitor) -> Result<u64> {
        match self.start(store, scope, monitor)? {
            Outcome::Written(rows) => Ok(rows),
            Outcome::Planned(..) => {
                Err(Error::invalid("this statement changes no data").with_hint("run it as a query"))
            }
        }
    }

    fn outline(&self, store: &EmbeddedStore, scope: &Scope) -> Result<(Arc<EmbeddedWorld>, Outline)> {
        let world = scope.open(store)?;
        Outline::of(&self.sql, world.name(), &scope.at).map(|outline| (world, outline))
    }
}

impl Pinned {
    /// Sends the rows, or one empty batch if there are none, so that the columns are always told.
    pub fn run(
        self,
        store: &EmbeddedStore,
        monitor: &Monitor,
        send: &mut dyn FnMut(RecordBatch) -> Result<()>,
    ) -> Result<()> {
        let snapshot = store.open_world(&self.world)?.snapshot(&self.commit.to_string())?;
        let mut rows = snapshot.sql(&Query { sql: self.sql, parameters: self.parameters }, monitor)?;
        send(rows.next().unwrap_or_else(|| Ok(RecordBatch::new_empty(rows.schema())))?)?;
        rows.try_for_each(|batch| send(batch?))
    }
}

/// The bytes of a handle or a ticket.
pub(super) fn write_out(request: &impl Serialize) -> Result<Bytes> {
    serde_json::to_vec(request).map(Bytes::from).map_err(|cause| Error::internal(cause.to_string()))
}

pub(super) fn read_back<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    serde_json::from_slice(bytes).map_err(|_| {
        Error::invalid("this is not a handle or ticket from an OntoWorld server").with_hint("run the statement again")
    })
}
