//! Writing to a table that has nothing in it.
//!
//! There is no order to follow, so the edits pass on as they come. Their keys alone are sorted: that finds any
//! that came twice, and it is also the order of the key's index.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Int64Array, UInt32Array};
use arrow::datatypes::UInt32Type;
use onto_model::{Monitor, Result};

use super::edits::EditBatch;
use super::index::write_index;
use super::matching::{Matched, Refusals};
use super::{Op, WriteOptions};
use crate::order::cluster_of;
use crate::read::{Loc, Runs};
use crate::state::Index;
use crate::{Rows, Sorter, Table, TableState, ipc, mask};

pub(super) struct FirstLoad {
    table: Table,
    refusals: Refusals,
    /// The edits without their cells, each with its number of arrival.
    keys: Sorter,
    arrivals: Arrivals,
}

/// Numbers the rows that a write adds, in the order in which they come.
#[derive(Default)]
pub(super) struct Arrivals(u32);

impl Arrivals {
    /// A number for each row; a row that is not `added` takes none up.
    pub(super) fn next(&mut self, added: impl Iterator<Item = bool>) -> ArrayRef {
        // Past the range of the numbers they are not used: see `FirstLoad::can_index`.
        let number = |added| {
            let taken = self.0.wrapping_add(u32::from(added));
            std::mem::replace(&mut self.0, taken)
        };
        Arc::new(UInt32Array::from(added.map(number).collect::<Vec<_>>()))
    }
}

impl FirstLoad {
    pub(super) fn applies_to(table: &Table) -> bool {
        *table.state() == TableState::default()
    }

    pub(super) fn new(table: &Table, options: &WriteOptions) -> Self {
        let keys = Sorter::new(table.objects().tuning());
        Self { table: table.clone(), refusals: Refusals::new(table, options), keys, arrivals: Arrivals::default() }
    }

    pub(super) fn pass(&mut self, edits: EditBatch) -> Result<Matched> {
        let rows = Rows::new(&self.table, Runs::of(Loc::ABSENT, edits.keys().len()), None);
        self.refusals.check_ops(&edits, &rows)?;
        let arrivals = self.arrivals.next((!&edits.doing(Op::Delete)).iter());
        self.keys.push(ipc::batch_of([edits.without_cells(), &[arrivals]].concat())?)?;
        Ok(Matched { edits, rows })
    }

    /// Whether the table has an index of its key, and the positions of this many rows fit in memory.
    pub(super) fn can_index(&self, rows: u64) -> bool {
        let room = self.table.objects().tuning().memory_bytes / 2 / size_of::<u32>();
        cluster_of(self.table.entity()).is_some() && rows <= room.min(u32::MAX as usize) as u64
    }

    /// Refuses a key that came twice.
    pub(super) fn check(self) -> Result<()> {
        self.refusals.distinct(self.keys)?.try_for_each(|edits| edits.map(drop))
    }

    /// Does what [`Self::check`] does, while writing the key's index. `positions` is by number of arrival.
    pub(super) fn index(self, positions: &[u32], monitor: &Monitor) -> Result<Index> {
        let entries = self.refusals.distinct(self.keys)?.map(|edits| {
            let edits = edits?;
            let added = !&edits.doing(Op::Delete);
            let arrivals = mask::filter(edits.0.column(edits.without_cells().len()), &added)?;
            let arrivals = arrivals.as_primitive::<UInt32Type>().values().iter();
            let positions = Int64Array::from_iter_values(arrivals.map(|arrival| positions[*arrival as usize].into()));
            ipc::batch_of(vec![mask::filter(edits.keys(), &added)?, Arc::new(positions)])
        });
        write_index(self.table.objects(), None, entries, monitor)
    }
}
