//! Folding entries, and the layers that a table had, into its base.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, BinaryArray, Scalar};
use arrow::buffer::BooleanBuffer;
use arrow::compute::kernels::zip::zip;
use onto_model::{PropertyId, Result, equality, key};

use super::first_load::{Arrivals, FirstLoad};
use super::rewrite::Rewrite;
use super::segment::carried;
use super::tiers::entries_of;
use crate::layer::{Entries, Entry};
use crate::order::{cluster_of, position_keys, sort_keys};
use crate::read::{Loc, repeated};
use crate::{Sorter, Table, ipc, mask};

/// Sorts entries into what happens to base rows, by position, and whole rows, by sort key.
pub(super) struct Fold {
    table: Table,
    columns: Vec<PropertyId>,
    /// Position, whether the row leaves, then values and a mask of those set for each column.
    patches: Sorter,
    /// Sort key, then the values of each column; in a first load, then the number of arrival.
    puts: Sorter,
    arrivals: Option<Arrivals>,
}

impl Fold {
    pub(super) fn new(table: &Table, columns: &[PropertyId]) -> Self {
        let tuning = table.objects().tuning();
        Self {
            table: table.clone(),
            columns: columns.to_vec(),
            patches: Sorter::new(tuning),
            puts: Sorter::new(tuning),
            arrivals: FirstLoad::applies_to(table).then(Arrivals::default),
        }
    }

    pub(super) fn add(&mut self, entries: &Entries) -> Result<()> {
        let in_base = equality::not_null(entries.positions());
        if mask::any(&in_base) {
            let entries = entries.filter(&in_base)?;
            let positions = position_keys(entries.positions().values().iter().copied());
            let front = [positions, mask::column(&!&entries.marking(Entry::Patch))];
            self.patches.push(ipc::batch_of([&front, &entries.0.columns()[Entries::FIRST_CELL..]].concat())?)?;
        }
        let whole = entries.marking(Entry::Put);
        if mask::any(&whole) {
            let entries = entries.filter(&whole)?;
            let mut batch: Vec<ArrayRef> = vec![Arc::new(sort_keys_of(&self.table, &entries, &self.columns)?)];
            for id in &self.columns {
                let values = || whole_column(&self.table, &entries, &self.columns, *id);
                batch.push(carried(self.table.entity(), *id, entries.len(), values)?);
            }
            batch
                .extend(self.arrivals.as_mut().map(|arrivals| arrivals.next(std::iter::repeat_n(true, entries.len()))));
            self.puts.push(ipc::batch_of(batch)?)?;
        }
        Ok(())
    }

    /// `replaced` are the entries of the table's layers that the added ones replace.
    pub(super) fn into_rewrite(mut self, replaced: &[Loc]) -> Result<Rewrite> {
        let table = self.table.clone();
        let mut stale: Vec<_> = table.state().layers.iter().map(|layer| mask::unset(layer.rows)).collect();
        for loc in replaced {
            stale[loc.layer as usize].set_bit(loc.row as usize, true);
        }
        for (layer, stale) in stale.iter().enumerate() {
            let live = (0..stale.len()).map(|row| Ok(!stale.get_bit(row) && table.is_newest(layer, row)?));
            let live: BooleanBuffer = live.collect::<Result<_>>()?;
            self.add(&entries_of(&table, layer, &self.columns)?.filter(&live)?)?;
        }
        Rewrite::new(&table, self.columns, self.patches.finish()?, self.puts.finish()?)
    }
}

/// The sort keys of entries that are all whole rows.
pub(super) fn sort_keys_of(table: &Table, puts: &Entries, columns: &[PropertyId]) -> Result<BinaryArray> {
    let entity = table.entity();
    let Some(cluster) = cluster_of(entity) else { return Ok(puts.keys().clone()) };
    let values = match entity.key.iter().position(|id| *id == cluster) {
        Some(part) => key::decode_columns(entity, puts.keys())?.swap_remove(part),
        None => whole_column(table, puts, columns, cluster)?,
    };
    sort_keys(&values, puts.keys())
}

/// One property of whole rows, with its fill where they do not set it.
fn whole_column(table: &Table, puts: &Entries, columns: &[PropertyId], id: PropertyId) -> Result<ArrayRef> {
    let property = table.entity().require(id)?;
    match columns.iter().position(|column| *column == id).map(|column| puts.cells(column)) {
        Some((values, set)) if mask::all(set) => Ok(values.clone()),
        Some((values, set)) => {
            let fill = Scalar::new(repeated(&property.fill, &property.kind, 1)?);
            Ok(zip(&mask::array(set), values, &fill)?)
        }
        None => repeated(&property.fill, &property.kind, puts.keys().len()),
    }
}
