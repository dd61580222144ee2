//! The tables that a statement can name.

use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use onto_core::Snapshot;
use onto_model::{EntityType, PropertyId, Result};
use onto_storage::Rows;

use crate::syntax::find_name;

/// Some rows of one type, offered to a query as a table.
#[derive(Clone)]
pub struct RowSet {
    /// What the query may call it. A name that two sets share is an error only where it is used.
    pub names: Vec<String>,
    /// The type that the rows are of.
    pub entity: Arc<EntityType>,
    /// The columns that the query sees.
    pub properties: Vec<PropertyId>,
    /// The rows, in pieces that are decoded one at a time.
    pub chunks: Vec<Rows>,
    /// Whether the rows are in the type's order: by cluster, then key.
    pub ordered: bool,
}

/// All that planning knows of a table, so that one plan serves any data.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Shape {
    pub names: Vec<String>,
    pub columns: SchemaRef,
}

/// The position of the table called `name`.
pub(crate) fn find_table(shapes: &[Shape], name: &str) -> Result<usize> {
    let names = shapes.iter().enumerate().flat_map(|(at, shape)| shape.names.iter().map(move |name| (at, &**name)));
    find_name("table", name, names)
}

/// Where the tables' rows are, in the order of their shapes.
pub(crate) enum Data {
    Stored(Snapshot),
    Given(Vec<RowSet>),
}

/// Tables, and their rows.
pub(crate) struct Catalog {
    pub shapes: Arc<[Shape]>,
    pub data: Data,
}

impl Catalog {
    /// Every type that users see.
    pub fn of_snapshot(snapshot: &Snapshot) -> Arc<Self> {
        let shapes = snapshot.schema().visible().map(|entity| {
            let columns =
                arrow::datatypes::Schema::new(entity.properties.iter().map(|p| p.field()).collect::<Vec<_>>());
            Shape { names: vec![entity.name.clone()], columns: columns.into() }
        });
        Arc::new(Self { shapes: shapes.collect(), data: Data::Stored(snapshot.clone()) })
    }

    pub fn of_rows(sets: &[RowSet]) -> Result<Arc<Self>> {
        let shapes = sets
            .iter()
            .map(|set| Ok(Shape { names: set.names.clone(), columns: set.entity.arrow_schema(&set.properties)? }));
        Ok(Arc::new(Self { shapes: shapes.collect::<Result<_>>()?, data: Data::Given(sets.to_vec()) }))
    }
}
