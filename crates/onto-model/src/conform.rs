//! Fitting a whole Arrow column to a property's type.

use arrow::array::{Array, ArrayRef, AsArray, new_null_array};
use arrow::compute::{CastOptions, cast_with_options, max, min};
use arrow::datatypes::{DataType, Date32Type, Decimal128Type, TimeUnit, TimestampMicrosecondType};

use crate::{Error, PropertyType, Result, Value, value};

/// A column that does not fit, and its first row that does not.
#[derive(Debug, Clone)]
pub struct Misfit {
    /// Counted from 0.
    pub row: usize,
    /// Why its value does not fit.
    pub error: Error,
}

/// The column as [`PropertyType::arrow`], by the rules of [`Value::coerce`]. Text for `json` is JSON text.
pub fn conform(array: &ArrayRef, kind: &PropertyType) -> Result<ArrayRef> {
    conform_rows(array, kind).map_err(|misfit| misfit.error)
}

/// Like [`conform`], for a caller that can name the row.
pub fn conform_rows(array: &ArrayRef, kind: &PropertyType) -> Result<ArrayRef, Misfit> {
    if let Some(whole) = cast_whole(array, kind) {
        return Ok(whole);
    }
    let fitted = (0..array.len()).map(|row| {
        value::read(array, row, Some(kind)).and_then(|cell| cell.coerce(kind)).map_err(|error| Misfit { row, error })
    });
    value::to_array(&fitted.collect::<Result<Vec<_>, _>>()?, kind).map_err(|error| Misfit { row: 0, error })
}

/// The casts that Arrow does without loss. The rest go cell by cell.
fn cast_whole(array: &ArrayRef, kind: &PropertyType) -> Option<ArrayRef> {
    let to = kind.arrow();
    if array.logical_null_count() == array.len() {
        return Some(new_null_array(&to, array.len()));
    }
    let cast = |to: &DataType| cast_with_options(array, to, &CastOptions { safe: false, ..Default::default() }).ok();
    let fits = |extremes: [Option<Value>; 2]| extremes.into_iter().flatten().all(|value| value.coerce(kind).is_ok());
    match (array.data_type(), kind) {
        (DataType::Dictionary(_, values), _) => cast_whole(&cast(values)?, kind),
        (DataType::Date32, PropertyType::Date) => {
            let days = array.as_primitive::<Date32Type>();
            fits([min(days), max(days)].map(|day| day.map(Value::Date))).then(|| array.clone())
        }
        (DataType::Timestamp(unit, _), PropertyType::Timestamp) => {
            let micros = cast(&DataType::Timestamp(TimeUnit::Microsecond, None))?;
            if *unit == TimeUnit::Nanosecond {
                let nanos = |array: &ArrayRef| arrow::compute::cast(array, &DataType::Timestamp(*unit, None)).ok();
                (*nanos(&micros)? == *nanos(array)?).then_some(())?;
            }
            let micros = micros.as_primitive::<TimestampMicrosecondType>().clone().with_data_type(to);
            fits([min(&micros), max(&micros)].map(|at| at.map(Value::Timestamp)))
                .then(|| std::sync::Arc::new(micros) as _)
        }
        (DataType::Decimal128(_, from), PropertyType::Decimal { precision, scale }) if from <= scale => cast(&to)
            .filter(|wide| wide.as_primitive::<Decimal128Type>().validate_decimal_precision(*precision).is_ok()),
        (
            from,
            PropertyType::String | PropertyType::Int | PropertyType::Float | PropertyType::Bool | PropertyType::Bytes,
        ) if PropertyType::of_arrow(from).as_ref() == Some(kind) => cast(&to),
        _ => None,
    }
}
