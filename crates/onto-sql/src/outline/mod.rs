//! What a database driver asks about a statement before it runs: its parameters and its columns.

mod inference;
mod text;

use arrow::datatypes::SchemaRef;
use onto_core::Snapshot;
use onto_model::{Monitor, PropertyType, Result, Value};

use crate::catalog::Catalog;
use crate::plan::Plan;
use crate::{runtime, stream, syntax};

/// A statement as a driver wrote it, made ready to run.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Outline {
    /// The text, with `$1`, `$2` and so on in place of each `?`, and without qualifiers before its tables.
    pub sql: String,
    /// Whether it is an INSERT, UPDATE or DELETE.
    pub writes: bool,
    /// The names of its parameters in the order that they are bound: by number, or else as they first appear.
    pub parameters: Vec<String>,
}

impl Outline {
    /// Reads a statement whose tables may be written `schema.table` or `catalog.schema.table`.
    pub fn of(sql: &str, catalog: &str, schema: &str) -> Result<Self> {
        let (sql, qualifiers) = (sql.to_owned(), [catalog, schema].map(syntax::fold));
        runtime::run(&Monitor::default(), async move {
            let statement = syntax::statement(&sql)?;
            let (parameters, mut edits) = text::parameters(&statement)?;
            edits.extend(text::qualifiers(&statement, &qualifiers));
            Ok(Self { sql: text::edited(&sql, edits), writes: syntax::writes(&statement)?, parameters })
        })
    }

    /// The type of each parameter, where the statement shows it.
    pub fn parameter_types(&self, snapshot: &Snapshot) -> Result<Vec<Option<PropertyType>>> {
        let (outline, shapes) = (self.clone(), Catalog::of_snapshot(snapshot).shapes.clone());
        runtime::run(&Monitor::default(), async move {
            inference::types(syntax::statement(&outline.sql)?, &outline.parameters, &shapes)
        })
    }
}

/// The columns that [`query`](crate::query) would give, without reading any row.
pub fn columns(snapshot: &Snapshot, sql: &str, parameters: &[(String, Value)], monitor: &Monitor) -> Result<SchemaRef> {
    let (sql, parameters, catalog) = (sql.to_owned(), parameters.to_vec(), Catalog::of_snapshot(snapshot));
    runtime::run(monitor, async move {
        let plan = Plan::of_text(&sql, &catalog.shapes, &parameters)?;
        stream::columns(&plan, &catalog).await
    })
}
