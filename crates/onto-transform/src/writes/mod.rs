//! The writes to one output, as columns.

mod buffer;
mod fold;
mod received;

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, RecordBatch, Scalar, UInt8Array};
use arrow::buffer::BooleanBuffer;
use arrow::compute::{self, kernels::zip::zip};
use arrow::datatypes::UInt8Type;
use onto_model::{Keys, Property, Result, Value, value};
use onto_storage::{Cells, Edits, Op};

use crate::binding::{BoundOutput, Extent};
pub(crate) use buffer::{Buffer, check_columns};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Verb {
    Update,
    Upsert,
    Delete,
}

impl Verb {
    /// In the order of their codes.
    const ALL: [Self; 3] = [Self::Update, Self::Upsert, Self::Delete];
}

/// A property's values, and in which rows it was written. It is null in the others.
pub(crate) type Column = (ArrayRef, BooleanBuffer);

/// One row for each write: its key, its verb, and a [`Column`] for each of the output's properties.
/// Being one batch, it can be filtered, spilled and sent to another process as it is.
#[derive(Clone, Debug)]
pub(crate) struct Writes(pub RecordBatch);

impl Writes {
    pub fn new(keys: Keys, verbs: impl IntoIterator<Item = Verb>, columns: Vec<Column>) -> Result<Self> {
        let verbs = UInt8Array::from_iter_values(verbs.into_iter().take(keys.len()).map(|verb| verb as u8));
        let mut arrays: Vec<ArrayRef> = vec![Arc::new(keys), Arc::new(verbs)];
        for (values, set) in columns {
            arrays.extend([values, Arc::new(BooleanArray::new(set, None))]);
        }
        let numbered = arrays.into_iter().enumerate().map(|(number, array)| (number.to_string(), array, true));
        Ok(Self(RecordBatch::try_from_iter_with_nullable(numbered)?))
    }

    /// One verb for all of `keys`, with no property written.
    pub fn bare(output: &BoundOutput, keys: Keys, verb: Verb) -> Result<Self> {
        let columns = output.properties.iter().map(|property| unwritten(property, keys.len())).collect();
        Self::new(keys, std::iter::repeat(verb), columns)
    }

    pub fn concat(output: &BoundOutput, parts: &[Self]) -> Result<Self> {
        match parts {
            [] => Self::bare(output, Keys::new_null(0), Verb::Update),
            [only] => Ok(only.clone()),
            [first, ..] => Ok(Self(compute::concat_batches(&first.0.schema(), parts.iter().map(|part| &part.0))?)),
        }
    }

    pub fn len(&self) -> usize {
        self.0.num_rows()
    }

    pub fn keys(&self) -> &Keys {
        self.0.column(0).as_binary()
    }

    pub fn verbs(&self) -> impl Iterator<Item = Verb> {
        let codes = self.0.column(1).as_primitive::<UInt8Type>().values().iter();
        codes.map(|code| Verb::ALL[usize::from(*code)])
    }

    pub fn having(&self, verb: Verb) -> BooleanBuffer {
        let codes = self.0.column(1).as_primitive::<UInt8Type>().values();
        BooleanBuffer::collect_bool(self.len(), |row| codes[row] == verb as u8)
    }

    pub fn columns(&self) -> impl Iterator<Item = Column> {
        let (pairs, _) = self.0.columns()[2..].as_chunks();
        pairs.iter().map(|[values, set]| (values.clone(), set.as_boolean().values().clone()))
    }

    pub fn filter(&self, keep: &BooleanBuffer) -> Result<Self> {
        Ok(Self(compute::filter_record_batch(&self.0, &BooleanArray::new(keep.clone(), None))?))
    }

    /// Makes every write but a deletion a `verb` that sets all properties, the unwritten ones to their blank.
    pub fn completed(&self, output: &BoundOutput, verb: impl Fn(Verb) -> Verb) -> Result<Self> {
        let complete = |((values, set), property): (Column, &Property)| {
            let all = BooleanBuffer::new_set(self.len());
            // A default belongs to a new row. In someone else's row it stands in only where null is not allowed.
            if property.default == Value::Null || (output.extent == Extent::Cells && !property.required) {
                return Ok((values, all));
            }
            let default = value::to_array([&property.default], &property.kind)?;
            Ok((zip(&BooleanArray::new(set, None), &values, &Scalar::new(default))?, all))
        };
        let columns = self.columns().zip(&output.properties).map(complete).collect::<Result<_>>()?;
        let verbs = self.verbs().map(|given| if given == Verb::Delete { given } else { verb(given) });
        Self::new(self.keys().clone(), verbs, columns)
    }

    pub fn to_edits(&self, output: &BoundOutput) -> Edits {
        let op = |verb| match verb {
            Verb::Update => Op::Update,
            Verb::Upsert => Op::Upsert,
            Verb::Delete => Op::Delete,
        };
        let cells = self.columns().zip(&output.properties).map(|((values, set), property)| Cells {
            property: property.id,
            values,
            set: Some(set).filter(|set| set.count_set_bits() < set.len()),
        });
        Edits { keys: self.keys().clone(), ops: self.verbs().map(op).collect(), cells: cells.collect(), lines: None }
    }
}

fn unwritten(property: &Property, rows: usize) -> Column {
    (arrow::array::new_null_array(&property.kind.arrow(), rows), BooleanBuffer::new_unset(rows))
}
