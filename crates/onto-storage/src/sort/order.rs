//! Sorting byte strings in memory.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BinaryArray, RecordBatch, UInt32Array};
use arrow::compute::{concat, concat_batches, take_arrays};
use onto_model::packer::{Packer, byte_length};
use onto_model::{Error, Keys, Result};

/// The rows of `keys` in ascending order, or `None` if they are in order already. Equal keys keep their order.
pub(crate) fn sorted_order(keys: &BinaryArray) -> Option<Vec<u32>> {
    const SHORT: usize = 12;
    if (1..keys.len()).all(|row| keys.value(row - 1) <= keys.value(row)) {
        return None;
    }
    // Ids often share a prefix. What follows it nearly always decides, and fits in an integer with the row number.
    let first = keys.value(0);
    let mut shared = first.len();
    for key in (1..keys.len()).map(|row| keys.value(row)) {
        if !key.starts_with(&first[..shared]) {
            shared = first.iter().zip(key).take(shared).take_while(|(a, b)| a == b).count();
        }
    }
    let abbreviate = |row: usize| {
        let start = keys.value_offsets()[row] as usize + shared;
        let length = (keys.value_offsets()[row + 1] as usize - start).min(SHORT);
        let window = keys.value_data()[start..]
            .first_chunk()
            .copied()
            .unwrap_or_else(|| std::array::from_fn(|i| keys.value_data().get(start + i).copied().unwrap_or(0)));
        u128::from_be_bytes(window) & !(u128::MAX >> (8 * length)) | row as u128
    };
    let mut entries: Vec<u128> = (0..keys.len()).map(abbreviate).collect();
    // The stable sort merges long runs that are in order already; the other is quicker without them.
    let descents = entries.windows(2).filter(|pair| pair[0] > pair[1]).count();
    if descents * descents < entries.len() {
        entries.sort()
    } else {
        entries.sort_unstable()
    }
    for tied in entries.chunk_by_mut(|a, b| a >> 32 == b >> 32).filter(|tied| tied.len() > 1) {
        tied.sort_by(|a, b| keys.value(*a as u32 as usize).cmp(keys.value(*b as u32 as usize)));
    }
    Some(entries.into_iter().map(|entry| entry as u32).collect())
}

/// As [`sorted_order`], with the rows listed even if they are in order.
pub(crate) fn ascending_rows(keys: &BinaryArray) -> Vec<u32> {
    sorted_order(keys).unwrap_or_else(|| (0..keys.len() as u32).collect())
}

/// The rows of `batches` in one batch, ordered by its binary first column.
pub(crate) fn sort_batches(batches: &[RecordBatch]) -> Result<RecordBatch> {
    let whole = match batches {
        [] => return Err(Error::internal("nothing to sort")),
        [only] => only.clone(),
        [first, ..] => concat_batches(first.schema_ref(), batches)?,
    };
    let Some(order) = sorted_order(keys_of(&whole)).map(UInt32Array::from) else { return Ok(whole) };
    let mut columns: Vec<ArrayRef> = vec![Arc::new(take_keys(keys_of(&whole), order.values())?)];
    columns.extend(take_arrays(&whole.columns()[1..], &order, None)?);
    Ok(RecordBatch::try_new(whole.schema(), columns)?)
}

pub(crate) fn keys_of(batch: &RecordBatch) -> &BinaryArray {
    batch.column(0).as_binary()
}

/// The keys in `sets`, sorted, each once, without nulls.
pub fn distinct_keys(sets: &[Keys]) -> Result<Keys> {
    let all = match sets {
        [] => return Ok(Keys::new_null(0)),
        [only] => Arc::new(only.clone()),
        _ => concat(&sets.iter().map(|keys| keys as &dyn Array).collect::<Vec<_>>())?,
    };
    let keys = all.as_binary::<i32>();
    distinct_rows(keys).map_or_else(|| Ok(keys.clone()), |rows| take_keys(keys, rows.values()))
}

/// The rows that [`distinct_keys`] keeps, in its order; `None` if that is all of them, as they are.
pub(crate) fn distinct_rows(keys: &Keys) -> Option<UInt32Array> {
    let sorted = sorted_order(keys);
    let in_order = sorted.is_none();
    let mut rows = sorted.unwrap_or_else(|| (0..keys.len() as u32).collect());
    rows.retain(|row| keys.is_valid(*row as usize));
    rows.dedup_by_key(|row| keys.value(*row as usize));
    (!in_order || rows.len() < keys.len()).then(|| rows.into())
}

fn take_keys(keys: &Keys, rows: &[u32]) -> Result<Keys> {
    let mut taken = Packer::with_capacity(rows.len(), byte_length(keys) * rows.len() / keys.len().max(1));
    for row in rows {
        taken.copy_row(keys, *row as usize, 0);
        taken.end_row();
    }
    taken.finish()
}

/// Whether the sorted `keys` hold `key`.
pub fn holds_key(keys: &Keys, key: &[u8]) -> bool {
    let row = partition(0..keys.len(), |row| keys.value(row) < key);
    row < keys.len() && keys.value(row) == key
}

/// The first of `rows` that is not `before`, which must hold for a prefix of them.
pub(crate) fn partition(rows: std::ops::Range<usize>, before: impl Fn(usize) -> bool) -> usize {
    let (mut low, mut high) = (rows.start, rows.end);
    while low < high {
        let middle = low + (high - low) / 2;
        if before(middle) { low = middle + 1 } else { high = middle }
    }
    low
}

/// Like [`partition`], and quicker when the answer is near the start.
pub(crate) fn gallop(rows: std::ops::Range<usize>, before: impl Fn(usize) -> bool) -> usize {
    let (mut low, mut step) = (rows.start, 1);
    while low + step <= rows.end && before(low + step - 1) {
        low += step;
        step *= 4;
    }
    partition(low..(low + step - 1).min(rows.end), before)
}
