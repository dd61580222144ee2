//! Cutting ordered chunks into one contiguous run for each thread.

use std::ops::Range;

use datafusion::common::ScalarValue;
use onto_model::{PropertyId, Result};
use onto_storage::Rows;

use crate::errors::Reworded;

/// A thread is worth starting for this many rows.
pub(super) const LEAST_ROWS: usize = 16_384;
const FIRST_STEP: usize = 16;

/// The rows at `range`, counted over all of `chunks`.
pub(super) fn slice(chunks: &[Rows], range: Range<usize>) -> Vec<Rows> {
    let mut end = 0;
    let overlaps = chunks.iter().filter_map(|chunk| {
        let start = end;
        end += chunk.len();
        let (from, to) = (range.start.max(start), range.end.min(end));
        (from < to).then(|| if to - from == chunk.len() { chunk.clone() } else { chunk.slice(from - start, to - from) })
    });
    overlaps.collect()
}

/// Where to cut `rows` rows into even runs, at most `threads` of them.
pub(super) fn even_cuts(rows: usize, threads: usize) -> Vec<usize> {
    let runs = (rows / LEAST_ROWS).min(threads);
    (1..runs).map(|run| rows / runs * run).collect()
}

/// Moves each cut forward to where `property` next changes, and gives the value that starts there.
pub(super) fn cuts_between_values(
    chunks: &[Rows],
    cuts: &[usize],
    property: PropertyId,
) -> Result<Vec<(usize, ScalarValue)>> {
    let mut moved: Vec<(usize, ScalarValue)> = Vec::new();
    for cut in cuts {
        if moved.last().is_none_or(|(previous, _)| previous < cut) {
            let Some(change) = next_change(chunks, cut - 1, property)? else { break };
            moved.push(change);
        }
    }
    Ok(moved)
}

/// The first row after `row` with another value. It gallops and then bisects, as one value may fill much of a table.
fn next_change(chunks: &[Rows], row: usize, property: PropertyId) -> Result<Option<(usize, ScalarValue)>> {
    let total: usize = chunks.iter().map(Rows::len).sum();
    let value_at = |row: usize| match slice(chunks, row..row + 1).first() {
        Some(one) => ScalarValue::try_from_array(&one.column(property)?, 0).reworded().map(Some),
        None => Ok(None),
    };
    let current = value_at(row)?;
    let (mut same, mut step) = (row, FIRST_STEP);
    while value_at(same + step)? == current {
        (same, step) = (same + step, step * 2);
    }
    let mut other = (same + step).min(total);
    while other - same > 1 {
        let middle = same.midpoint(other);
        *(if value_at(middle)? == current { &mut same } else { &mut other }) = middle;
    }
    Ok(value_at(other)?.map(|value| (other, value)))
}

/// The runs between `cuts`.
pub(super) fn runs(chunks: &[Rows], cuts: &[usize]) -> Vec<Vec<Rows>> {
    let starts = std::iter::once(0).chain(cuts.iter().copied());
    starts.zip(cuts.iter().copied().chain([usize::MAX])).map(|(start, end)| slice(chunks, start..end)).collect()
}
