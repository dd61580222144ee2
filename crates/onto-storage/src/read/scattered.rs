//! Carrying located rows through a sort, so that many scattered ones are read in the order of the base.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, UInt64Array};
use arrow::datatypes::UInt64Type;
use onto_model::{Keys, Result};

use super::{Loc, Rows};
use crate::Table;
use crate::order::cluster_of;

/// Whether reading `rows` rows of `table` in key order would jump about in its segments.
pub(crate) fn is_scattered(table: &Table, rows: u64) -> bool {
    cluster_of(table.entity()).is_some()
        && table.state().base.is_some()
        && rows > table.objects().tuning().batch_rows as u64
}

/// The locations of `rows`, as a column that can go through a sort.
pub(crate) fn packed(rows: &Rows) -> ArrayRef {
    Arc::new(UInt64Array::from_iter_values(rows.runs().locs().map(Loc::pack)))
}

/// Undoes [`packed`].
pub(crate) fn unpacked(table: &Table, packed: &ArrayRef, keys: &Keys) -> Result<Rows> {
    let layers = &table.parts()?.layers;
    let packed = packed.as_primitive::<UInt64Type>().values();
    Ok(Rows::new(table, packed.iter().map(|loc| Loc::unpack(*loc, layers)).collect(), Some(keys.clone())))
}
