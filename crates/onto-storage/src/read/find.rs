//! Finding rows by the value of one property.

use std::ops::Range;

use arrow::array::{ArrayRef, AsArray, BinaryArray};
use arrow::compute::take;
use onto_model::{Property, PropertyId, Result, conform, key};

use super::groups::Groups;
use super::locate::joined;
use super::{Cursor, Loc, Rows};
use crate::order::grouping_of;
use crate::sort::distinct_rows;
use crate::state::{Segment, column_of};
use crate::{Table, mask};

impl Table {
    /// The rows whose `property` is any of `values`, in order. Null matches nothing.
    /// Unless [`Self::is_indexed`], this reads the whole column.
    pub fn find(&self, property: PropertyId, values: &ArrayRef) -> Result<Rows> {
        let property = self.entity().require(property)?;
        let (values, wanted) = distinct(&conform(values, &property.kind)?)?;
        if self.entity().key == [property.id] {
            return self.get(&wanted)?.sorted();
        }
        // A layer does not store the cells that have the fill, so its index cannot find them.
        let wants_fill = || key::is_in(&super::repeated(&property.fill, &property.kind, 1)?, &values);
        if !self.is_indexed(property.id) || (!property.fill.is_null() && mask::any(&wants_fill()?)) {
            return self.find_by_scan(property.id, &wanted);
        }
        let is_grouping = property.id == self.order_property();
        let ranges = if is_grouping { self.ordered_ranges(&wanted)? } else { self.indexed_ranges(property, &wanted)? };
        let in_base = Rows::new(self, self.showing(&joined(ranges.iter().cloned()))?, None);
        let in_base = in_base.filter(&!&in_base.set_in_layer(property.id)?);
        let in_layers = Rows::new(self, self.find_in_layers(property, &wanted)?.into_iter().collect(), None);
        let rows = if in_layers.is_empty() { in_base } else { Rows::concat(self, &[in_base, in_layers]).sorted()? };
        // Equal floats can differ in sign, so theirs must be read.
        Ok(if is_grouping && property.kind.is_key_type() { rows.knowing(Groups { ranges, values }) } else { rows })
    }

    /// For each encoded value of the order property, ascending, the base rows that have it or where they would be.
    pub(super) fn ordered_ranges(&self, wanted: &BinaryArray) -> Result<Vec<Range<u64>>> {
        let base = &self.parts()?.base;
        let Some(grouping) = grouping_of(self.entity()).filter(|_| base.rows() > 0) else {
            return ranges(Cursor::by_sort_key(self)?, wanted);
        };
        // A value's rows run from its first entry to the entry after its last.
        let index = self.index(Some(grouping))?;
        let entries = ranges(Cursor::over_index(self.objects(), index), wanted)?;
        let mut edges: Vec<u64> = entries.iter().flat_map(|entries| [entries.start, entries.end]).collect();
        edges.dedup();
        edges.retain(|entry| *entry < index.last().map_or(0, Segment::end));
        let positions = self.indexed_positions(index, edges.iter().map(|entry| *entry..entry + 1))?;
        let mut at = 0;
        let mut position_of = |entry: u64| {
            at += edges[at..].iter().take_while(|edge| **edge < entry).count();
            positions.get(at).copied().unwrap_or(base.rows())
        };
        Ok(entries.into_iter().map(|entries| position_of(entries.start)..position_of(entries.end)).collect())
    }

    fn indexed_ranges(&self, property: &Property, wanted: &BinaryArray) -> Result<Vec<Range<u64>>> {
        if self.parts()?.base.rows() == 0 {
            return Ok(Vec::new());
        }
        let index = self.index(Some(property.id))?;
        let entries = ranges(Cursor::over_index(self.objects(), index), wanted)?;
        let mut positions = self.indexed_positions(index, entries.into_iter())?;
        positions.sort_unstable();
        Ok(joined(positions.into_iter().map(|position| position..position + 1)))
    }

    fn find_in_layers(&self, property: &Property, wanted: &BinaryArray) -> Result<Vec<Loc>> {
        let key_part = self.entity().key.iter().position(|id| *id == property.id);
        let layers = &self.parts()?.layers;
        let mut found = Vec::new();
        for (number, (layer, stored)) in layers.iter().zip(&self.state().layers).enumerate() {
            let index = match (key_part, column_of(&stored.columns, property.id)) {
                (Some(part), _) => layer.key_index(self.entity(), part)?,
                (None, Some(column)) => layer.cell_index(column)?,
                (None, None) => continue,
            };
            for row in index.rows_holding(wanted) {
                if self.is_newest(number, row as usize)? {
                    found.push(Loc::entry(layers, number, row as usize));
                }
            }
        }
        Ok(found)
    }

    fn find_by_scan(&self, property: PropertyId, wanted: &BinaryArray) -> Result<Rows> {
        let wanted: foldhash::HashSet<&[u8]> = wanted.iter().flatten().collect();
        let matching = self.scan()?.into_iter().map(|chunk| {
            let values = key::encode(&[chunk.column(property)?])?;
            Ok(chunk.filter(&values.iter().map(|value| value.is_some_and(|value| wanted.contains(value))).collect()))
        });
        Ok(Rows::concat(self, &matching.collect::<Result<Vec<_>>>()?))
    }
}

fn ranges(mut cursor: Cursor, wanted: &BinaryArray) -> Result<Vec<Range<u64>>> {
    wanted.iter().flatten().map(|value| cursor.range(value)).collect()
}

/// The values that are not null, sorted and each once, as they are and encoded.
fn distinct(values: &ArrayRef) -> Result<(ArrayRef, BinaryArray)> {
    let encoded = key::encode(std::slice::from_ref(values))?;
    Ok(match distinct_rows(&encoded) {
        Some(rows) => (take(values, &rows, None)?, take(&encoded, &rows, None)?.as_binary().clone()),
        None => (values.clone(), encoded),
    })
}
