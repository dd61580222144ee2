//! Finding rows by the value of one property.

use std::ops::Range;

use arrow::array::{ArrayRef, BinaryArray};
use onto_model::{Property, PropertyId, Result, conform, key};

use super::locate::joined;
use super::{Cursor, Loc, Rows};
use crate::order::{cluster_of, sort_keys};
use crate::state::column_of;
use crate::{Table, distinct_keys, mask};

impl Table {
    /// The rows whose `property` is any of `values`, in order. Null matches nothing.
    /// Unless [`Self::is_indexed`], this reads the whole column.
    pub fn find(&self, property: PropertyId, values: &ArrayRef) -> Result<Rows> {
        let property = self.entity().require(property)?;
        let values = conform(values, &property.kind)?;
        let wanted = distinct_keys(&[key::encode(std::slice::from_ref(&values))?])?;
        if self.entity().key == [property.id] {
            return self.get(&wanted)?.sorted();
        }
        // A layer does not store the cells that have the fill, so its index cannot find them.
        let wants_fill = || key::is_in(&super::repeated(&property.fill, &property.kind, 1)?, &values);
        if !self.is_indexed(property.id) || (!property.fill.is_null() && mask::any(&wants_fill()?)) {
            return self.find_by_scan(property.id, &wanted);
        }
        let in_base = Rows::new(self, self.showing(&self.base_ranges(property, &values, &wanted)?)?, None);
        let in_base = in_base.filter(&!&in_base.set_in_layer(property.id)?);
        let in_layers = Rows::new(self, self.find_in_layers(property, &wanted)?.into_iter().collect(), None);
        if in_layers.is_empty() { Ok(in_base) } else { Rows::concat(self, &[in_base, in_layers]).sorted() }
    }

    /// What the sort keys of rows with these values of the order property begin with.
    pub(super) fn prefixes(&self, values: &ArrayRef) -> Result<BinaryArray> {
        match cluster_of(self.entity()) {
            Some(_) => sort_keys(values, None),
            None => key::encode(std::slice::from_ref(values)),
        }
    }

    fn base_ranges(&self, property: &Property, values: &ArrayRef, wanted: &BinaryArray) -> Result<Vec<Range<u64>>> {
        if self.parts()?.base.segments.is_empty() {
            return Ok(Vec::new());
        }
        let ranges = |mut cursor: Cursor, prefixes: &BinaryArray| {
            prefixes.iter().flatten().map(|prefix| cursor.range(prefix)).collect::<Result<Vec<_>>>()
        };
        if property.id == self.order_property() {
            let given = mask::filter(values, &onto_model::equality::not_null(values))?;
            let prefixes = distinct_keys(&[self.prefixes(&given)?])?;
            return Ok(joined(ranges(Cursor::by_leading_value(self)?, &prefixes)?.into_iter()));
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
