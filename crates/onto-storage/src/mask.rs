//! Bit masks over rows.

use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray, BooleanBufferBuilder};
use arrow::buffer::BooleanBuffer;
use onto_model::Result;

/// Whether any bit is set.
pub fn any(mask: &BooleanBuffer) -> bool {
    mask.set_indices().next().is_some()
}

/// Whether every bit is set.
pub fn all(mask: &BooleanBuffer) -> bool {
    mask.count_set_bits() == mask.len()
}

/// The mask as an Arrow array with no nulls.
pub fn array(mask: &BooleanBuffer) -> BooleanArray {
    BooleanArray::new(mask.clone(), None)
}

pub(crate) fn column(mask: &BooleanBuffer) -> ArrayRef {
    Arc::new(array(mask))
}

/// The values in the rows that `keep` marks.
pub fn filter(values: &dyn arrow::array::Array, keep: &BooleanBuffer) -> Result<ArrayRef> {
    Ok(arrow::compute::filter(values, &array(keep))?)
}

/// The bits of `mask` in the rows that `keep` marks.
pub fn narrow(mask: &BooleanBuffer, keep: &BooleanBuffer) -> BooleanBuffer {
    if all(keep) { mask.clone() } else { keep.set_indices().map(|row| mask.value(row)).collect() }
}

/// Undoes [`narrow`]: the bits go back to the rows that `kept` marks, and the others are unset.
pub fn widen(mask: &BooleanBuffer, kept: &BooleanBuffer) -> BooleanBuffer {
    if all(kept) {
        return mask.clone();
    }
    let mut wide = unset(kept.len());
    for (row, bit) in kept.set_indices().zip(mask) {
        wide.set_bit(row, bit);
    }
    wide.finish()
}

pub(crate) fn unset(rows: usize) -> BooleanBufferBuilder {
    let mut bits = BooleanBufferBuilder::new(rows);
    bits.append_n(rows, false);
    bits
}
