//! A lazy set of rows.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BinaryArray, RecordBatch, RecordBatchOptions, UInt32Array};
use arrow::buffer::BooleanBuffer;
use onto_model::{Error, Keys, Property, PropertyId, Record, Result, Value, key, value};

use super::gather::{gather, repeated};
use super::groups::Groups;
use super::{Kind, Loc, Runs};
use crate::layer::Entry;
use crate::order::{cluster_of, sort_keys};
use crate::state::column_of;
use crate::{Table, mask};

/// Chosen rows of one table. A column is read only when asked for. A row may be absent, and then reads as null.
#[derive(Debug, Clone)]
pub struct Rows {
    table: Table,
    runs: Arc<Runs>,
    /// The keys that the rows were looked up by.
    keys: Option<Keys>,
    /// The values of the order property that they were found by.
    groups: Option<Arc<Groups>>,
}

impl Rows {
    pub(crate) fn new(table: &Table, runs: Runs, keys: Option<Keys>) -> Self {
        Self { table: table.clone(), runs: Arc::new(runs), keys, groups: None }
    }

    pub(super) fn knowing(self, groups: Groups) -> Self {
        Self { groups: Some(Arc::new(groups)), ..self }
    }

    /// Some of the same rows.
    fn part(&self, runs: Runs, keys: Option<Keys>) -> Self {
        Self { groups: self.groups.clone(), ..Self::new(&self.table, runs, keys) }
    }

    /// The rows of `parts`, which are all of `table`, one after another.
    pub fn concat(table: &Table, parts: &[Rows]) -> Self {
        let mut runs = Runs::default();
        for (first, rows) in parts.iter().flat_map(|part| part.runs.runs()) {
            runs.push(*first, *rows);
        }
        let filled = parts.iter().filter(|part| !part.is_empty());
        let keys: Option<Vec<&dyn Array>> = filled.map(|part| Some(part.keys.as_ref()? as _)).collect();
        let keys = keys.and_then(|keys| arrow::compute::concat(&keys).ok());
        Self::new(table, runs, keys.map(|keys| keys.as_binary().clone()))
    }

    /// The table that they are of.
    pub fn table(&self) -> &Table {
        &self.table
    }

    /// How many there are, absent ones included.
    pub fn len(&self) -> usize {
        self.runs.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Which of them exist.
    pub fn present(&self) -> BooleanBuffer {
        self.runs.marking(Loc::is_present)
    }

    /// One property, in its Arrow type.
    pub fn column(&self, property: PropertyId) -> Result<ArrayRef> {
        let entity = self.table.entity();
        let property = entity.require(property)?;
        match (entity.key.iter().position(|id| *id == property.id), &self.keys) {
            (Some(part), Some(keys)) if mask::all(&self.present()) => {
                Ok(key::decode_columns(entity, keys)?.swap_remove(part))
            }
            (part, _) => {
                let known = self.groups.as_deref().filter(|_| property.id == self.table.order_property());
                gather(&self.table, property, part, &self.runs, known)
            }
        }
    }

    /// A property of another commit's schema, in this table's type for it. Where the table lacks it, its fill.
    pub fn column_like(&self, property: &Property) -> Result<ArrayRef> {
        match self.table.entity().counterpart(property) {
            Some(own) => self.column(own.id),
            None => repeated(&property.fill, &property.kind, self.len()),
        }
    }

    /// These properties, under their names.
    pub fn batch(&self, properties: &[PropertyId]) -> Result<RecordBatch> {
        let columns = properties.iter().map(|id| self.column(*id)).collect::<Result<_>>()?;
        let options = RecordBatchOptions::new().with_row_count(Some(self.len()));
        Ok(RecordBatch::try_new_with_options(self.table.entity().arrow_schema(properties)?, columns, &options)?)
    }

    /// The encoded keys. An absent row has one only if it was looked up by it.
    pub fn keys(&self) -> Result<Keys> {
        match &self.keys {
            Some(keys) => Ok(keys.clone()),
            None => {
                key::encode(&self.table.entity().key.iter().map(|id| self.column(*id)).collect::<Result<Vec<_>>>()?)
            }
        }
    }

    /// Every property of one row.
    pub fn record(&self, row: usize) -> Result<Record> {
        let one = self.slice(row, 1);
        let properties = self.table.entity().properties.iter();
        properties.map(|property| Ok((property.name.clone(), one.value(0, property)?))).collect()
    }

    /// One cell, of a property as in [`Self::column_like`].
    pub fn value(&self, row: usize, property: &Property) -> Result<Value> {
        if row >= self.len() {
            return Err(Error::internal(format!("there is no row {row} among {}", self.len())));
        }
        let one = if self.len() == 1 { self.clone() } else { self.slice(row, 1) };
        let own = self.table.entity().counterpart(property).unwrap_or(property);
        value::from_array(&one.column_like(property)?, 0, &own.kind)
    }

    /// The rows that `keep` marks.
    pub fn filter(&self, keep: &BooleanBuffer) -> Self {
        if mask::all(keep) {
            return self.clone();
        }
        let keys = self.keys.as_ref().and_then(|keys| mask::filter(keys, keep).ok());
        self.part(self.runs.select(keep.set_slices()), keys.map(|keys| keys.as_binary().clone()))
    }

    /// At most `len` rows from `offset` on.
    pub fn slice(&self, offset: usize, len: usize) -> Self {
        let offset = offset.min(self.len());
        let len = len.min(self.len() - offset);
        let keys = self.keys.as_ref().map(|keys| keys.slice(offset, len));
        self.part(self.runs.select(std::iter::once((offset, offset + len))), keys)
    }

    /// The rows with these numbers, in that order.
    pub fn take(&self, rows: &[u32]) -> Self {
        let locs: Vec<Loc> = self.runs.locs().collect();
        let runs = rows.iter().map(|row| locs.get(*row as usize).copied().unwrap_or(Loc::ABSENT)).collect();
        let checked = Some(arrow::compute::TakeOptions { check_bounds: true });
        let take = |keys: &Keys| arrow::compute::take(keys, &UInt32Array::from(rows.to_vec()), checked).ok();
        self.part(runs, self.keys.as_ref().and_then(take).map(|keys| keys.as_binary().clone()))
    }

    /// The rows that exist, each once, in the table's order.
    pub fn sorted(&self) -> Result<Self> {
        let (puts, mut in_base): (Vec<_>, Vec<_>) =
            self.runs.runs().iter().copied().filter(|run| run.0.is_present()).partition(|run| run.0.is_put());
        in_base.sort_by_key(|(first, _)| first.rank());
        let (mut runs, mut next) = (Runs::default(), 0);
        for (first, rows) in in_base {
            let end = first.rank() + rows as u64;
            match first.kind {
                Kind::Base => runs.push_base(first.rank().max(next)..end),
                _ => runs.push(first, usize::from(end > next)),
            }
            next = next.max(end);
        }
        let runs = self.table.insert_puts(runs, puts.into_iter().map(|run| run.0).collect())?;
        // Keys that are known stay known, which spares a page for each scattered row.
        let keys = self.keys.as_ref().map(|keys| {
            let rows: foldhash::HashMap<u64, usize> = self.runs.locs().map(Loc::pack).zip(0..).collect();
            Keys::from_iter_values(runs.locs().map(|loc| keys.value(rows[&loc.pack()])).collect::<Vec<_>>())
        });
        Ok(Self::new(&self.table, runs, keys))
    }

    pub(crate) fn runs(&self) -> &Runs {
        &self.runs
    }

    pub(crate) fn sort_keys(&self) -> Result<BinaryArray> {
        match cluster_of(self.table.entity()) {
            Some(cluster) => sort_keys(&self.column(cluster)?, &self.keys()?),
            None => self.keys(),
        }
    }

    /// The rows whose cell of `property` is set in a layer.
    pub(crate) fn set_in_layer(&self, property: PropertyId) -> Result<BooleanBuffer> {
        let layers = self.table.parts()?.layers.iter().zip(&self.table.state().layers);
        let set: Vec<_> =
            layers.map(|(layer, stored)| Some(layer.entries.cells(column_of(&stored.columns, property)?).1)).collect();
        Ok(self.runs.marking(|loc| {
            matches!(loc.kind, Kind::Layer(Entry::Patch | Entry::Put))
                && set[loc.layer as usize].is_some_and(|set| set.value(loc.row as usize))
        }))
    }
}
