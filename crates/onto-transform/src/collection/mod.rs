//! What `read` gives: rows whose columns load on first use, and whose filters are index look-ups.

mod filter;
mod scope;
mod source;

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use onto_model::{EntityType, Property, Record, Result, value};

use crate::positions::Positions;
pub(crate) use scope::{Gate, Scope};
pub use source::Source;
pub(crate) use source::get_or_make;

/// Entities of one input, in the order of their cluster and then their key. Cloning is cheap.
#[derive(Clone)]
pub struct Collection {
    source: Arc<Source>,
    positions: Positions,
    /// False while it is only what a shard happens to see; a look-up must then prove itself complete.
    complete: bool,
}

impl Collection {
    pub(crate) fn new(source: Source) -> Self {
        Self { positions: Positions::all(source.len()), complete: source.scope().is_none(), source: Arc::new(source) }
    }

    /// The number of entities.
    pub fn len(&self) -> usize {
        self.positions.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The entities' type.
    pub fn entity(&self) -> &Arc<EntityType> {
        self.source.entity()
    }

    /// The readable properties, in the schema's order.
    pub fn properties(&self) -> &[Property] {
        self.source.properties()
    }

    /// A property's place in [`Self::properties`], or an error that says why it cannot be read.
    pub fn property_index(&self, name: &str) -> Result<usize> {
        self.source.property_index(name)
    }

    /// The columns behind it, shared with most of its filters.
    pub fn source(&self) -> &Arc<Source> {
        &self.source
    }

    /// Where entity number `row` is in the columns of [`Self::source`].
    pub fn position(&self, row: usize) -> Option<usize> {
        self.positions.get(row)
    }

    /// The first entity.
    pub fn first(&self) -> Result<Option<Record>> {
        self.record(0)
    }

    /// Entity number `row`.
    pub fn record(&self, row: usize) -> Result<Option<Record>> {
        let Some(position) = self.position(row) else { return Ok(None) };
        let cell = |(index, property): (usize, &Property)| {
            Ok((property.name.clone(), value::from_array(self.source.column(index)?, position, &property.kind)?))
        };
        self.properties().iter().enumerate().map(cell).collect::<Result<_>>().map(Some)
    }

    /// One property of every entity.
    pub fn column(&self, name: &str) -> Result<ArrayRef> {
        self.positions.select(self.source.column(self.property_index(name)?)?)
    }

    /// Every readable property of every entity.
    pub fn to_arrow(&self) -> Result<RecordBatch> {
        let columns = self.properties().iter().map(|property| self.column(&property.name)).collect::<Result<_>>()?;
        let fields: Vec<_> = self.properties().iter().map(Property::field).collect();
        Ok(RecordBatch::try_new(Arc::new(arrow::datatypes::Schema::new(fields)), columns)?)
    }
}
