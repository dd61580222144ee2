//! Where the entries of a write go: into a new layer, or into the base.

use arrow::array::{RecordBatch, UInt64Array};
use onto_model::{Keys, Monitor, PropertyId, Result};

use super::compare::Compared;
use super::first_load::FirstLoad;
use super::fold::{Fold, sort_keys_of};
use super::{Written, tiers};
use crate::layer::{Entries, Entry, Layer};
use crate::read::{Cursor, Loc};
use crate::sort::{ascending_rows, sort_batches};
use crate::{Table, TableState, ipc};

/// Holds entries until it is clear whether they make a layer or a fold.
pub(super) struct Sink<'a> {
    table: &'a Table,
    columns: Vec<PropertyId>,
    held: Vec<RecordBatch>,
    /// How many more rows and bytes of entries a layer may take.
    room: Option<(usize, usize)>,
    fold: Option<Fold>,
    replaced: Vec<Loc>,
    rows: u64,
}

impl<'a> Sink<'a> {
    pub(super) fn new(table: &'a Table, columns: Vec<PropertyId>) -> Self {
        let (tuning, layers) = (table.objects().tuning(), &table.state().layers);
        let rows = tuning.fold_rows(table.len()).saturating_sub(layers.iter().map(|layer| layer.rows).sum());
        // Stored layers are compressed; a third of their decoded size is usual.
        let bytes =
            tuning.sort_bytes().saturating_sub(layers.iter().map(|layer| 3 * layer.object.bytes as usize).sum());
        let room = Some((rows, bytes.max(tuning.piece_bytes())));
        Self { table, columns, held: Vec::new(), room, fold: None, replaced: Vec::new(), rows: table.len() }
    }

    pub(super) fn add(&mut self, compared: Option<Compared>) -> Result<()> {
        let Some(Compared { entries, replaced, added, deleted }) = compared else { return Ok(()) };
        self.rows = self.rows + added - deleted;
        self.replaced.extend(replaced);
        self.room = self.room.and_then(|(rows, bytes)| {
            Some((rows.checked_sub(entries.len())?, bytes.checked_sub(ipc::size_of(&entries.0))?))
        });
        self.held.push(entries.0);
        if self.room.is_none() {
            let fold = self.fold.get_or_insert_with(|| Fold::new(self.table, &self.columns));
            self.held.drain(..).try_for_each(|batch| fold.add(&Entries(batch)))?;
        }
        Ok(())
    }

    pub(super) fn finish(self, first: Option<FirstLoad>, monitor: &Monitor) -> Result<Written> {
        let table = self.table;
        if let Some(fold) = self.fold {
            return Ok(Written {
                table: fold.into_rewrite(&self.replaced)?.run(self.rows, first, monitor)?,
                keys: None,
            });
        }
        first.map_or(Ok(()), FirstLoad::check)?;
        if self.held.is_empty() {
            return Ok(Written { table: table.clone(), keys: Some(Keys::new_null(0)) });
        }
        let entries = anchored(table, &Entries(sort_batches(&self.held)?), &self.columns)?;
        let keys = Some(entries.keys().clone());
        let (kept, entries) = tiers::absorb(table, entries, &self.columns)?;
        let mut layers = table.state().layers[..kept].to_vec();
        if entries.len() > 0 {
            layers.push(Layer::store(table.objects(), table.entity(), &entries, &self.columns)?);
        }
        Ok(Written {
            table: table.with_state(TableState { rows: self.rows, base: table.state().base.clone(), layers }),
            keys,
        })
    }
}

/// Records where each whole row falls among the base rows.
fn anchored(table: &Table, entries: &Entries, columns: &[PropertyId]) -> Result<Entries> {
    let puts = entries.marking(Entry::Put);
    let rows: Vec<usize> = puts.set_indices().collect();
    let mut anchors = vec![0; entries.len()];
    if !rows.is_empty() {
        let sort_keys = sort_keys_of(table, &entries.filter(&puts)?, columns)?;
        let mut cursor = Cursor::by_sort_key(table)?;
        for put in ascending_rows(&sort_keys) {
            anchors[rows[put as usize]] = cursor.seek(|key| key < sort_keys.value(put as usize))?;
        }
    }
    entries.with_anchors(UInt64Array::from(anchors))
}
