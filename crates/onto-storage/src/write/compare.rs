//! Reducing edits to layer entries for what really changes.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, UInt64Array, new_null_array};
use arrow::buffer::BooleanBuffer;
use arrow::compute::{filter_record_batch, interleave};
use onto_model::{Property, PropertyId, Result, equality};

use super::Op;
use super::edits::EditBatch;
use super::matching::Matched;
use super::tiers::layer_properties;
use crate::layer::{Entries, Entry};
use crate::order::cluster_of;
use crate::read::{Loc, repeated};
use crate::{Rows, Table, mask};

/// Entries, the entries of older layers that they replace, and their effect on the number of rows.
pub(super) struct Compared {
    pub entries: Entries,
    pub replaced: Vec<Loc>,
    pub added: u64,
    pub deleted: u64,
}

#[derive(Clone)]
pub(super) struct Comparer {
    table: Table,
    /// The properties that the edits have cells for.
    properties: Arc<[PropertyId]>,
    /// The properties that the entries have cells for.
    columns: Arc<[PropertyId]>,
}

impl Comparer {
    pub(super) fn new(table: &Table, properties: &[PropertyId]) -> Result<Self> {
        let entity = table.entity();
        let rows_may_move =
            cluster_of(entity).is_some_and(|cluster| properties.contains(&cluster)) && !table.is_empty();
        let in_layers = layer_properties(table);
        let columns = entity.value_properties().filter(|property| {
            rows_may_move
                || properties.contains(&property.id)
                || in_layers.contains(&property.id)
                || property.default != property.fill
        });
        Ok(Self { table: table.clone(), properties: properties.into(), columns: columns.map(|p| p.id).collect() })
    }

    pub(super) fn columns(&self) -> &[PropertyId] {
        &self.columns
    }

    pub(super) fn compare(&self, Matched { edits, rows }: Matched) -> Result<Option<Compared>> {
        let (present, deleting) = (rows.present(), edits.doing(Op::Delete));
        let mut keep = !&(&present ^ &deleting);
        let mut writes = Vec::with_capacity(self.properties.len());
        for (column, property) in self.properties.iter().enumerate() {
            let (values, set) = edits.cells(column);
            let set = set & &!&deleting;
            let overwriting = &set & &present;
            let mut changed = BooleanBuffer::new_unset(rows.len());
            if mask::any(&overwriting) {
                let old = rows.filter(&overwriting).column(*property)?;
                changed = mask::widen(&equality::differs(&old, &mask::filter(values, &overwriting)?)?, &overwriting);
            }
            keep = &keep | &changed;
            writes.push(&changed | &(&set & &!&present));
        }
        if !mask::any(&keep) {
            return Ok(None);
        }
        let edits = EditBatch(filter_record_batch(&edits.0, &mask::array(&keep))?);
        let writes: Vec<_> = writes.iter().map(|writes| mask::narrow(writes, &keep)).collect();
        self.entries(&edits, &rows.filter(&keep), &writes).map(Some)
    }

    /// Entries that delete `rows`, which all exist.
    pub(super) fn deletions(&self, rows: &Rows) -> Result<Option<Compared>> {
        if rows.is_empty() {
            return Ok(None);
        }
        let edits = super::Edits::uniform(Op::Delete, rows.keys()?, Vec::new());
        let edits = EditBatch::new(self.table.entity(), &self.properties, edits)?;
        self.entries(&edits, rows, &vec![BooleanBuffer::new_unset(rows.len()); self.properties.len()]).map(Some)
    }

    /// `writes` marks, for each property of the edits, the cells that take the edit's value.
    fn entries(&self, edits: &EditBatch, rows: &Rows, writes: &[BooleanBuffer]) -> Result<Compared> {
        let entity = self.table.entity();
        let (present, deleting) = (rows.present(), edits.doing(Op::Delete));
        let (added, staying) = (!&present, &present & &!&deleting);
        let written = |id: PropertyId| self.properties.iter().position(|property| *property == id);
        // A row whose cluster value changes leaves its place, and so is written whole.
        let none = BooleanBuffer::new_unset(rows.len());
        let moved = cluster_of(entity).and_then(written).map_or(none.clone(), |column| &writes[column] & &present);
        let whole = &(&added | &moved) | &rows.runs().marking(Loc::is_put);

        let mut cells = Vec::with_capacity(self.columns.len());
        for id in self.columns.iter() {
            let property = entity.require(*id)?;
            let given = written(*id).map(|column| (edits.cells(column).0, &writes[column]));
            let rest = !given.map_or(&none, |(_, writes)| writes);
            let carried = &(&(&moved | &rows.set_in_layer(*id)?) & &staying) & &rest;
            let defaulted = if property.default == property.fill { none.clone() } else { &added & &rest };
            let values = combine(property, rows, given.map(|(values, _)| values), &carried, &defaulted)?;
            cells.push((values, &(&!&rest | &carried) | &defaulted));
        }
        let kinds = deleting.iter().zip(&whole).map(|marks| match marks {
            (true, _) => Entry::Delete,
            (_, true) => Entry::Put,
            _ => Entry::Patch,
        });
        let positions = match mask::any(&rows.runs().marking(|loc| loc.position().is_some())) {
            true => rows.runs().locs().map(Loc::position).collect(),
            false => UInt64Array::new_null(rows.len()),
        };
        Ok(Compared {
            entries: Entries::new(edits.keys(), kinds, positions, cells)?,
            replaced: rows.runs().runs().iter().map(|run| run.0).filter(|loc| loc.in_layer()).collect(),
            added: added.count_set_bits() as u64,
            deleted: deleting.count_set_bits() as u64,
        })
    }
}

/// The given values, but for the row's own where `carried` and the default where `defaulted`.
fn combine(
    property: &Property,
    rows: &Rows,
    given: Option<&ArrayRef>,
    carried: &BooleanBuffer,
    defaulted: &BooleanBuffer,
) -> Result<ArrayRef> {
    let given = given.cloned().unwrap_or_else(|| new_null_array(&property.kind.arrow(), rows.len()));
    if !mask::any(carried) && !mask::any(defaulted) {
        return Ok(given);
    }
    let (own, default) = (rows.filter(carried).column(property.id)?, repeated(&property.default, &property.kind, 1)?);
    let mut next_own = 0..;
    let picks = (0..rows.len()).map(|row| match (carried.value(row), defaulted.value(row)) {
        (true, _) => (1, next_own.next().unwrap_or(0)),
        (_, true) => (2, 0),
        _ => (0, row),
    });
    Ok(interleave(&[&given as &dyn Array, &own, &default], &picks.collect::<Vec<_>>())?)
}
