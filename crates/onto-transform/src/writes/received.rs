//! Writes that another process made, checked as if they had been made here.

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, RecordBatch};
use arrow::compute::nullif;
use arrow::datatypes::UInt8Type;
use onto_model::{EntityType, Error, Keys, Property, Result, conform_rows, key};

use super::buffer::place;
use super::{Column, Verb, Writes, fold};
use crate::binding::BoundOutput;
use crate::frames::malformed;

impl Writes {
    /// Takes nothing about `batch` on trust: not its columns, its keys or its values.
    pub fn received(output: &BoundOutput, batch: &RecordBatch) -> Result<Self> {
        let [keys, verbs, cells @ ..] = batch.columns() else { return Err(malformed()) };
        if cells.len() != 2 * output.properties.len() {
            return Err(Error::transform(format!(
                "the writes to '{}' are not to its declared properties",
                output.name
            )));
        }
        let keys = checked_keys(&output.entity, keys)?;
        let verbs = verbs.as_primitive_opt::<UInt8Type>().ok_or_else(malformed)?;
        let verbs = verbs.iter().map(|code| Verb::ALL.get(usize::from(code?)).copied());
        let verbs = verbs.collect::<Option<Vec<_>>>().ok_or_else(malformed)?;
        let column = |([values, set], property): (&[ArrayRef; 2], &Property)| -> Result<Column> {
            let set = set.as_boolean_opt().filter(|set| set.null_count() == 0).ok_or_else(malformed)?.values();
            if *values.data_type() != property.kind.arrow() {
                return Err(Error::validation(format!(
                    "{}.{} takes {}",
                    output.entity.name, property.name, property.kind
                )));
            }
            let values = nullif(values, &BooleanArray::new(!set, None))?;
            let values = conform_rows(&values, &property.kind);
            Ok((values.map_err(|bad| bad.error.at(place(output, property, keys.value(bad.row))))?, set.clone()))
        };
        let columns = cells.as_chunks().0.iter().zip(&output.properties).map(column).collect::<Result<_>>()?;
        fold::by_key(output, Self::new(keys, verbs, columns)?)
    }
}

/// Keys that are the one encoding of values that fit the type.
fn checked_keys(entity: &EntityType, column: &ArrayRef) -> Result<Keys> {
    let wrong = || Error::validation(format!("a written key is not a key of {}", entity.name));
    let keys: &Keys = column.as_binary_opt().filter(|keys| keys.null_count() == 0).ok_or_else(wrong)?;
    let parts = key::decode_columns(entity, keys).map_err(|_| wrong())?;
    let parts = parts.iter().zip(entity.key_properties()).map(|(part, key)| conform_rows(part, &key.kind).ok());
    let encoded = key::encode(&parts.collect::<Option<Vec<_>>>().ok_or_else(wrong)?)?;
    if encoded == *keys { Ok(encoded) } else { Err(wrong()) }
}
