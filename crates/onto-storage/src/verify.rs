//! Checking a table against its own hashes, order and indexes.

use arrow::array::{Array, AsArray};
use arrow::datatypes::DataType;
use onto_model::{Error, ObjectId, Result, key};

use crate::layer::Entry;
use crate::read::{Column, Loc, Runs};
use crate::state::Index;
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

    /// An index is right if it is sorted, each entry is true, and each row with a value has one entry.
    fn verify_index(&self, index: &Index) -> Result<()> {
        let values_of = |rows: &Rows| index.property.map_or_else(|| rows.keys(), |id| key::encode(&[rows.column(id)?]));
        let (mut listed, mut entries, mut last) = (mask::unset(self.len() as usize), 0, Vec::new());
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
            entries += values.len();
        }
        let given =
            self.scan()?.into_iter().map(|chunk| values_of(&chunk).map(|values| values.len() - values.null_count()));
        self.ensure(given.sum::<Result<usize>>()? == entries, "an index lacks some rows")
    }

    fn ensure(&self, holds: bool, otherwise: &str) -> Result<()> {
        if holds {
            return Ok(());
        }
        Err(Error::corrupt(format!("{} is damaged: {otherwise}", self.entity().name))
            .with_hint("restore the store from a backup"))
    }
}
