//! Values of the order property that a look-up already knows, and that need not be read.

use std::ops::Range;

use arrow::array::{ArrayRef, UInt32Array};
use arrow::compute::take;
use onto_model::Result;

use super::pages::Block;
use crate::sort::gallop;

/// Ascending ranges of base rows, each with the value that all its rows have.
#[derive(Debug)]
pub(super) struct Groups {
    pub ranges: Vec<Range<u64>>,
    pub values: ArrayRef,
}

impl Groups {
    /// One block for each of `wanted`, which must lie within the groups, in order of position.
    pub fn blocks(&self, wanted: impl Iterator<Item = Range<u64>>) -> Result<Vec<Block>> {
        let mut wanted: Vec<_> = wanted.collect();
        wanted.sort_by_key(|range| range.start);
        wanted.dedup_by(|next, last| {
            let overlaps = next.start <= last.end;
            last.end = if overlaps { last.end.max(next.end) } else { last.end };
            overlaps
        });
        let (mut picks, mut group) = (Vec::new(), 0);
        for Range { mut start, end } in wanted.iter().cloned() {
            while start < end {
                group = gallop(group..self.ranges.len(), |group| self.ranges[group].end <= start);
                let stop = self.ranges.get(group).map_or(end, |range| range.end.min(end));
                picks.extend(std::iter::repeat_n(group as u32, (stop - start) as usize));
                start = stop;
            }
        }
        let (values, mut offset) = (take(&self.values, &UInt32Array::from(picks), None)?, 0);
        let block = |positions: Range<u64>| {
            let rows = (positions.end - positions.start) as usize;
            offset += rows;
            Block { positions, values: Some(values.slice(offset - rows, rows)) }
        };
        Ok(wanted.into_iter().map(block).collect())
    }
}
