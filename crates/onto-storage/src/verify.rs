//! Checking a table against its own hashes, order and indexes.

use arrow::array::{Array, AsArray};
use arrow::datatypes::DataType;
use onto_model::{Error, ObjectId, Result, key};

use crate::layer::Entry;
use crate::order::grouping_of;
use crate::read::{Column, Loc, Runs};
use crate::state::Index;
use crate::write::listed_rows;
use crate::{FileKind, Objects, Rows, Table, TableState, mask};

impl TableState {
    /// Reads each of its objects that is `wanted` from storage, and checks it against its hash.
    pub fn verify_hashes(&self, objects: &Objects, wanted: impl Fn(ObjectId) -> bool) -> Result<()> {
        let base = self.load_base(objects)?;
        let files = base.files().map(|file| (&file.object, FileKind::Parquet));
        let all = self.refs().map(|object| (object, FileKind::Blob)).chain(files);
        all.filter(|(object, _)| wanted(object.id))
            .try_for_each(|(object, kind)| objects.get_whole(object, kind).map(drop))
    }
}

impl Table {
    /// Reads every byte from storage. Checks each hash, the order and number of rows, every index,
    /// and that layers point at the right base rows.
    pub fn verify(&self) -> Result<()> {
        let table = Table::open(self.objects().uncached(), self.entity().clone(), self.state().clone());
        let base = &table.parts()?.base;
        self.state().verify_hashes(table.objects(), |_| true)?;
        table.verify_order()?;
        let unlayered =
            table.with_state(TableState { rows: base.rows(), base: self.state().base.clone(), layers: Vec::new() });
        base.indexes.iter().try_for_each(|index| unlayered.verify_index(index))?;
        for layer in &table.parts()?.layers {
            let entries = &layer.entries;
            let found = unlayered.get(entries.keys())?;
            self.ensure(
                found.runs().locs().map(Loc::position).eq(entries.positions().iter()),
                "a layer names the wrong base row",
            )?;
            self.ensure(
                !mask::any(&(&entries.marking(Entry::Patch) & &!&found.present())),
                "a layer changes a row that is not there",
            )?;
        }
        Ok(())
    }

    fn verify_order(&self) -> Result<()> {
        let (mut rows, mut last) = (0, None::<Vec<u8>>);
        for chunk in self.scan()? {
            let keys = chunk.sort_keys()?;
            let ascending = last.as_deref().into_iter().chain(keys.iter().flatten()).is_sorted_by(|a, b| a < b);
            self.ensure(ascending && keys.null_count() == 0, "its rows are out of order")?;
            last = Some(keys.value(keys.len() - 1).to_vec());
            rows += keys.len() as u64;
        }
        self.ensure(rows == self.len(), &format!("it has {rows} rows, and its manifest says {}", self.len()))
    }

    /// An index is right if it is sorted, each entry is true, and each row that needs an entry has one.
    fn verify_index(&self, index: &Index) -> Result<()> {
        let values_of = |rows: &Rows| index.property.map_or_else(|| rows.keys(), |id| key::encode(&[rows.column(id)?]));
        let (mut listed, mut last) = (mask::unset(self.len() as usize), Vec::new());
        for segment in &index.segments {
            let range = || std::iter::once(segment.start..segment.end());
            let values = Column::index_values(self.objects(), &index.segments).read(range(), &DataType::Binary)?;
            let values = values.as_binary::<i32>();
            self.ensure(
                std::iter::once(last.as_slice()).chain(values.iter().flatten()).is_sorted(),
                "an index is out of order",
            )?;
            last = values.value(values.len() - 1).to_vec();
            let positions = self.indexed_positions(&index.segments, range())?;
            for position in &positions {
                self.ensure(
                    *position < self.len() && !listed.get_bit(*position as usize),
                    "an index lists a wrong row",
                )?;
                listed.set_bit(*position as usize, true);
            }
            let rows = Rows::new(self, positions.into_iter().map(Loc::base).collect::<Runs>(), None);
            self.ensure(values_of(&rows)?.iter().eq(values.iter()), "an index disagrees with its rows")?;
        }
        let grouped = index.property.is_some() && index.property == grouping_of(self.entity());
        let (mut start, mut last) = (0, None);
        for chunk in self.scan()? {
            let values = values_of(&chunk)?;
            let carries_on = grouped && last.as_deref() == Some(values.value(0));
            let needed = listed_rows(&values, grouped);
            let mut needed = needed.set_indices().filter(|row| *row > 0 || !carries_on);
            self.ensure(needed.all(|row| listed.get_bit(start + row)), "an index lacks some rows")?;
            start += values.len();
            last = values.iter().next_back().flatten().map(<[u8]>::to_vec);
        }
        Ok(())
    }

    fn ensure(&self, holds: bool, otherwise: &str) -> Result<()> {
        if holds {
            return Ok(());
        }
        Err(Error::corrupt(format!("{} is damaged: {otherwise}", self.entity().name))
            .with_hint("restore the store from a backup"))
    }
}
