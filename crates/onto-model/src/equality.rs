//! The one equality behind diff, merge and indexes: null differs from empty text, NaN equals NaN, -0.0 equals 0.0.

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::buffer::BooleanBuffer;
use arrow::compute::kernels::cmp;
use arrow::datatypes::Float64Type;

use crate::{Result, value};

pub(crate) fn same_float(a: f64, b: f64) -> bool {
    a == b || (a.is_nan() && b.is_nan())
}

/// Which rows of `array` are not null.
pub fn not_null(array: &dyn Array) -> BooleanBuffer {
    array.nulls().map_or_else(|| BooleanBuffer::new_set(array.len()), |nulls| nulls.inner().clone())
}

/// Which rows differ between two arrays of one length. Arrays of different types, as before and after
/// a widening, are compared by value.
pub fn differs(a: &ArrayRef, b: &ArrayRef) -> Result<BooleanBuffer> {
    if let (Some(x), Some(y)) = (a.as_primitive_opt::<Float64Type>(), b.as_primitive_opt::<Float64Type>()) {
        let (in_a, in_b) = (not_null(a), not_null(b));
        let unequal = BooleanBuffer::collect_bool(x.len(), |row| !same_float(x.values()[row], y.values()[row]));
        return Ok(&(&in_a ^ &in_b) | &(&unequal & &in_a));
    }
    if a.data_type() == b.data_type() && !a.data_type().is_nested() {
        return Ok(cmp::distinct(a, b)?.into_parts().0);
    }
    let pairs = value::to_values(a, None)?.into_iter().zip(value::to_values(b, None)?);
    if a.data_type() == b.data_type() {
        return Ok(pairs.map(|(x, y)| x != y).collect());
    }
    let kind = crate::PropertyType::of_arrow(b.data_type());
    Ok(pairs.map(|(x, y)| kind.as_ref().and_then(|kind| x.coerce(kind).ok()) != Some(y)).collect())
}
