//! Edits as callers give them, and as one batch that can be sorted.

use std::sync::Arc;

use arrow::array::*;
use arrow::buffer::BooleanBuffer;
use arrow::datatypes::{UInt8Type, UInt64Type};
use onto_model::{EntityType, Error, Keys, PropertyId, Result};

use crate::sort::keys_of;
use crate::{ipc, mask};

/// What an edit does to its key.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub enum Op {
    /// Sets cells, adding the row if need be.
    Upsert = 0,
    /// Adds a row; it is an error if the key exists.
    Insert = 1,
    /// Sets cells; it is an error if the key does not exist.
    Update = 2,
    /// Deletes the row if it exists.
    Delete = 3,
}

/// New values of one property outside the key.
#[derive(Debug, Clone)]
pub struct Cells {
    /// Which property.
    pub property: PropertyId,
    /// Of the property's Arrow type.
    pub values: ArrayRef,
    /// The rows that set it; all if `None`.
    pub set: Option<BooleanBuffer>,
}

/// One edit for each key.
#[derive(Debug, Clone)]
pub struct Edits {
    /// Encoded, and none of them null.
    pub keys: Keys,
    /// What to do to each.
    pub ops: Vec<Op>,
    /// The new values, by property.
    pub cells: Vec<Cells>,
    /// Where each came from, for messages.
    pub lines: Option<UInt64Array>,
}

impl Edits {
    /// The same operation on every key.
    pub fn uniform(op: Op, keys: Keys, cells: Vec<Cells>) -> Self {
        Self { ops: vec![op; keys.len()], keys, cells, lines: None }
    }
}

/// Key, operation, line, then values and a mask of those set for each property of the write.
pub(super) struct EditBatch(pub RecordBatch);

impl EditBatch {
    pub(super) fn new(entity: &EntityType, properties: &[PropertyId], edits: Edits) -> Result<Self> {
        let rows = edits.keys.len();
        if edits.keys.null_count() > 0 {
            return Err(Error::validation(format!("a key of {} is null", entity.name)));
        }
        if edits.cells.iter().any(|cells| !properties.contains(&cells.property) || entity.key.contains(&cells.property))
        {
            return Err(Error::internal(format!("an edit of {} sets a key or an unlisted property", entity.name)));
        }
        let ops = UInt8Array::from_iter_values(edits.ops.iter().map(|op| *op as u8));
        let lines =
            edits.lines.map_or_else(|| new_null_array(&arrow::datatypes::DataType::Null, rows), |l| Arc::new(l));
        let lines = arrow::compute::cast(&lines, &arrow::datatypes::DataType::UInt64)?;
        let mut columns: Vec<ArrayRef> = vec![Arc::new(edits.keys), Arc::new(ops), lines];
        for id in properties {
            let kind = entity.require(*id)?.kind.arrow();
            let (values, set) = match edits.cells.iter().find(|cells| cells.property == *id) {
                Some(cells) if *cells.values.data_type() != kind => {
                    return Err(Error::internal(format!("an edit of {} is not of type {kind}", entity.name)));
                }
                Some(cells) => {
                    (cells.values.clone(), cells.set.clone().unwrap_or_else(|| BooleanBuffer::new_set(rows)))
                }
                None => (new_null_array(&kind, rows), BooleanBuffer::new_unset(rows)),
            };
            columns.extend([values, mask::column(&set)]);
        }
        ipc::batch_of(columns).map(Self)
    }

    pub(super) fn without_cells(&self) -> &[ArrayRef] {
        &self.0.columns()[..3]
    }

    pub(super) fn keys(&self) -> &Keys {
        keys_of(&self.0)
    }

    pub(super) fn doing(&self, op: Op) -> BooleanBuffer {
        let ops = self.0.column(1).as_primitive::<UInt8Type>().values();
        BooleanBuffer::collect_bool(ops.len(), |row| ops[row] == op as u8)
    }

    pub(super) fn line(&self, row: usize) -> Option<u64> {
        let lines = self.0.column(2).as_primitive::<UInt64Type>();
        lines.is_valid(row).then(|| lines.value(row))
    }

    pub(super) fn cells(&self, property: usize) -> (&ArrayRef, &BooleanBuffer) {
        (self.0.column(3 + 2 * property), self.0.column(4 + 2 * property).as_boolean().values())
    }
}
