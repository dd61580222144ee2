//! Merging layers by size, so that a read sees few of them and each entry is rewritten few times.

use arrow::array::{Array, new_null_array};
use arrow::buffer::BooleanBuffer;
use onto_model::{PropertyId, Result};

use crate::layer::{Entries, Entry};
use crate::sort::sort_batches;
use crate::state::column_of;
use crate::{Table, ipc, mask};

/// This many layers of one tier merge into one of the next.
const FAN_OUT: usize = 4;

/// Merges the newest layers of `table` into `entries` where their tier is full.
/// Gives how many layers stay, and the entries of the one to put on top.
pub(super) fn absorb(table: &Table, entries: Entries, columns: &[PropertyId]) -> Result<(usize, Entries)> {
    let layers = &table.state().layers;
    let tier = |rows: usize| (rows / table.objects().tuning().tier_rows).checked_ilog(FAN_OUT).map_or(0, |log| log + 1);
    let (mut kept, mut rows) = (layers.len(), entries.len());
    loop {
        let peers = layers[..kept].iter().rev().take_while(|layer| tier(layer.rows) <= tier(rows)).count();
        if peers + 1 < FAN_OUT {
            break;
        }
        rows += layers[kept - peers..kept].iter().map(|layer| layer.rows).sum::<usize>();
        kept -= peers;
    }
    if kept == layers.len() {
        return Ok((kept, entries));
    }
    let mut all =
        (kept..layers.len()).map(|layer| Ok(entries_of(table, layer, columns)?.0)).collect::<Result<Vec<_>>>()?;
    all.push(entries.0);
    // The sort is stable, so the last of equal keys is the newest.
    let merged = Entries(sort_batches(&all)?);
    let (keys, kinds) = (merged.keys(), merged.entries());
    let keep = BooleanBuffer::collect_bool(merged.len(), |row| {
        let newest = row + 1 == keys.len() || keys.value(row) != keys.value(row + 1);
        let deletes_nothing = kept == 0 && kinds(row) == Entry::Delete && merged.positions().is_null(row);
        newest && !deletes_nothing
    });
    Ok((kept, merged.filter(&keep)?))
}

/// The properties that have cells in any layer, in the order declared.
pub(super) fn layer_properties(table: &Table) -> Vec<PropertyId> {
    let layers = &table.state().layers;
    let properties = table.entity().value_properties().map(|property| property.id);
    properties.filter(|id| layers.iter().any(|layer| column_of(&layer.columns, *id).is_some())).collect()
}

/// The entries of one layer, with cells for `columns`.
pub(super) fn entries_of(table: &Table, layer: usize, columns: &[PropertyId]) -> Result<Entries> {
    let (entries, stored) = (&table.parts()?.layers[layer].entries, &table.state().layers[layer]);
    let mut batch = entries.0.columns()[..Entries::FIRST_CELL].to_vec();
    for id in columns {
        batch.extend(match column_of(&stored.columns, *id).map(|column| entries.cells(column)) {
            Some((values, set)) => [values.clone(), mask::column(set)],
            None => [
                new_null_array(&table.entity().require(*id)?.kind.arrow(), entries.len()),
                mask::column(&BooleanBuffer::new_unset(entries.len())),
            ],
        });
    }
    ipc::batch_of(batch).map(Entries)
}
