//! Finding rows by key.

use std::ops::Range;

use arrow::array::{Array, AsArray};
use arrow::datatypes::{DataType, Int64Type};
use onto_model::{Error, Keys, PropertyId, Result};

use super::{Column, Cursor, Loc, Rows};
use crate::Table;
use crate::order::cluster_of;
use crate::sort::{ascending_rows, gallop};
use crate::state::Segment;

impl Table {
    /// One row for each key, in their order. A key that it lacks, or a null one, gives an absent row.
    pub fn get(&self, keys: &Keys) -> Result<Rows> {
        let mut wanted = ascending_rows(keys);
        if keys.null_count() > 0 {
            wanted.retain(|row| keys.is_valid(*row as usize));
        }
        let mut locs = vec![Loc::ABSENT; keys.len()];
        self.locate_in_layers(keys, &wanted, &mut locs)?;
        wanted.retain(|row| !locs[*row as usize].in_layer());
        self.locate_in_base(keys, &wanted, &mut locs)?;
        Ok(Rows::new(self, locs.into_iter().collect(), Some(keys.clone())))
    }

    /// Newer layers come later and so win. Each side skips ahead to the other, so the shorter sets the cost.
    fn locate_in_layers(&self, keys: &Keys, wanted: &[u32], locs: &mut [Loc]) -> Result<()> {
        let layers = &self.parts()?.layers;
        let key = |at: usize| keys.value(wanted[at] as usize);
        for (number, layer) in layers.iter().enumerate() {
            let stored = layer.entries.keys();
            let (mut at, mut row) = (0, 0);
            while at < wanted.len() {
                row = gallop(row..stored.len(), |row| stored.value(row) < key(at));
                if row == stored.len() {
                    break;
                } else if stored.value(row) == key(at) {
                    locs[wanted[at] as usize] = Loc::entry(layers, number, row);
                    at += 1;
                } else {
                    at = gallop(at..wanted.len(), |at| key(at) < stored.value(row));
                }
            }
        }
        Ok(())
    }

    fn locate_in_base(&self, keys: &Keys, wanted: &[u32], locs: &mut [Loc]) -> Result<()> {
        if self.parts()?.base.segments.is_empty() {
            return Ok(());
        }
        let index = cluster_of(self.entity()).map(|_| self.index(None)).transpose()?;
        let mut cursor = match index {
            Some(index) => Cursor::over_index(self.objects(), index),
            None => Cursor::by_sort_key(self)?,
        };
        let (mut rows, mut found) = (Vec::new(), Vec::new());
        for row in wanted.iter().map(|row| *row as usize) {
            if let Some(position) = cursor.find(keys.value(row))? {
                rows.push(row);
                found.push(position);
            }
        }
        if let Some(index) = index {
            found = self.indexed_positions(index, found.into_iter().map(|entry| entry..entry + 1))?;
        }
        for (row, position) in rows.into_iter().zip(found) {
            locs[row] = Loc::base(position);
        }
        Ok(())
    }

    /// The index of a property, or of the key, over a base that has rows.
    pub(crate) fn index(&self, property: Option<PropertyId>) -> Result<&[Segment]> {
        let index = self.parts()?.base.index(property).map(|index| index.segments.as_slice());
        index.ok_or_else(|| Error::corrupt(format!("an index of {} is missing from its manifest", self.entity().name)))
    }

    /// The base positions that these entries of an index hold.
    pub(crate) fn indexed_positions(
        &self,
        index: &[Segment],
        entries: impl Iterator<Item = Range<u64>>,
    ) -> Result<Vec<u64>> {
        let positions = Column::index_positions(self.objects(), index).read(joined(entries), &DataType::Int64)?;
        Ok(positions.as_primitive::<Int64Type>().values().iter().map(|position| position.cast_unsigned()).collect())
    }
}

/// The same positions, with neighbouring ranges joined and empty ones left out.
pub(super) fn joined(ranges: impl Iterator<Item = Range<u64>>) -> Vec<Range<u64>> {
    let mut joined: Vec<Range<u64>> = Vec::new();
    for range in ranges.filter(|range| !range.is_empty()) {
        match joined.last_mut() {
            Some(last) if last.end == range.start => last.end = range.end,
            _ => joined.push(range),
        }
    }
    joined
}
