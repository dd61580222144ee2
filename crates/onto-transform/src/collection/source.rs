//! The rows behind a collection, with their columns and indexes, each made once.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use arrow::array::ArrayRef;
use onto_model::{EntityType, Error, Property, Result, Value, key, value};
use onto_storage::{Rows, Table};
use parking_lot::Mutex;

use super::Scope;
use crate::binding::BoundInput;
use crate::key_index::{KeyIndex, ValueIndex};

/// One look-up in a stored index costs about as much as loading and indexing this many rows.
const ROWS_PER_STORED_LOOKUP: usize = 2_000;

/// Rows of one input, as columns.
pub struct Source {
    input: BoundInput,
    rows: Rows,
    columns: Vec<OnceLock<ArrayRef>>,
    /// By one property: the common case, which takes no lock.
    indexes: Vec<OnceLock<ValueIndex>>,
    composite_indexes: Mutex<Vec<(Vec<usize>, Arc<KeyIndex>)>>,
    scope: Option<Scope>,
    /// Set when the rows are all of this table.
    table: Option<Table>,
    stored_lookups: AtomicUsize,
}

impl Source {
    pub(crate) fn new(input: &BoundInput, rows: Rows, scope: Option<Scope>) -> Self {
        Self {
            input: input.clone(),
            rows,
            columns: input.properties.iter().map(|_| OnceLock::new()).collect(),
            indexes: input.properties.iter().map(|_| OnceLock::new()).collect(),
            composite_indexes: Mutex::default(),
            scope,
            table: None,
            stored_lookups: AtomicUsize::new(0),
        }
    }

    pub(crate) fn whole(input: &BoundInput, table: Table) -> Result<Self> {
        let rows = crate::walk::all_rows(&table)?;
        Ok(Self { table: Some(table), ..Self::new(input, rows, None) })
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The rows' type.
    pub fn entity(&self) -> &Arc<EntityType> {
        &self.input.entity
    }

    /// The readable properties, in the schema's order.
    pub fn properties(&self) -> &[Property] {
        &self.input.properties
    }

    /// A property's place in [`Self::properties`], or an error that says why it cannot be read.
    pub fn property_index(&self, name: &str) -> Result<usize> {
        if let Some(index) = self.properties().iter().position(|property| property.name == name) {
            return Ok(index);
        }
        self.entity().property(name)?;
        let hint = if self.input.listed {
            "add it to the input's properties"
        } else {
            "this transform or one downstream writes it; list the input's properties to say what is read"
        };
        let (entity, input) = (&self.entity().name, &self.input.name);
        Err(Error::transform(format!("{entity}.{name} is not declared in input '{input}'")).with_hint(hint))
    }

    /// The values of property number `index`.
    pub fn column(&self, index: usize) -> Result<&ArrayRef> {
        let cell = self.columns.get(index).ok_or_else(|| Error::internal(format!("there is no column {index}")))?;
        get_or_make(cell, || self.rows.column(self.properties()[index].id))
    }

    pub(crate) fn rows(&self) -> &Rows {
        &self.rows
    }

    pub(super) fn scope(&self) -> Option<&Scope> {
        self.scope.as_ref()
    }

    pub(super) fn input(&self) -> &BoundInput {
        &self.input
    }

    pub(super) fn index(&self, property: usize) -> Result<&ValueIndex> {
        get_or_make(&self.indexes[property], || ValueIndex::new(self.column(property)?))
    }

    pub(super) fn composite_index(&self, properties: Vec<usize>) -> Result<Arc<KeyIndex>> {
        let mut indexes = self.composite_indexes.lock();
        if let Some((_, index)) = indexes.iter().find(|(indexed, _)| *indexed == properties) {
            return Ok(index.clone());
        }
        let columns = properties.iter().map(|property| self.column(*property).cloned()).collect::<Result<Vec<_>>>()?;
        let index = Arc::new(KeyIndex::new(key::encode(&columns)?));
        indexes.push((properties, index.clone()));
        Ok(index)
    }

    /// The rows with this value, from the table's own index, for as long as that is cheaper than loading the column.
    pub(super) fn stored_lookup(&self, index: usize, wanted: &Value) -> Result<Option<Self>> {
        let property = &self.properties()[index];
        let Some(table) = self.table.as_ref().filter(|table| table.is_indexed(property.id)) else { return Ok(None) };
        if self.indexes[index].get().is_some()
            || self.stored_lookups.fetch_add(1, Ordering::Relaxed) >= self.len() / ROWS_PER_STORED_LOOKUP
        {
            return Ok(None);
        }
        let rows = table.find(property.id, &value::to_array([wanted], &property.kind)?)?;
        Ok(Some(Self::new(&self.input, rows, None)))
    }
}

/// `OnceLock::get_or_try_init`, which is not stable. Two threads may both make the value.
pub(crate) fn get_or_make<T>(cell: &OnceLock<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    if let Some(made) = cell.get() {
        return Ok(made);
    }
    let made = make()?;
    Ok(cell.get_or_init(|| made))
}
