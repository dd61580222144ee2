//! A layer: changed cells and deleted keys, sorted by key.
//!
//! An entry repeats whatever older layers still say of its row, so only the newest entry for a key counts.
//! It also records where its row lies in the base, so that a scan lays it over without reading keys.

use std::sync::{Arc, OnceLock};

use arrow::array::*;
use arrow::buffer::BooleanBuffer;
use arrow::compute::take;
use arrow::datatypes::{UInt8Type, UInt64Type};
use onto_model::{EntityType, Error, Keys, PropertyId, Result, key};

use crate::cache::Part;
use crate::sort::{ascending_rows, keys_of};
use crate::state::LayerRef;
use crate::{FileKind, Objects, ipc, mask};

/// What an entry says of its key.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub(crate) enum Entry {
    /// The base row, with some cells changed.
    Patch = 0,
    /// A whole row, in place of the base row if there is one. A cell that is not set has its fill.
    Put = 1,
    Delete = 2,
}

/// Layer entries as a batch: key, entry, position, anchor, then values and a mask of those set for each property.
#[derive(Clone)]
pub(crate) struct Entries(pub RecordBatch);

impl Entries {
    pub(crate) const FIRST_CELL: usize = 4;

    pub(crate) fn new(
        keys: &Keys,
        entries: impl Iterator<Item = Entry>,
        positions: UInt64Array,
        cells: impl IntoIterator<Item = (ArrayRef, BooleanBuffer)>,
    ) -> Result<Self> {
        let entries = UInt8Array::from_iter_values(entries.map(|entry| entry as u8));
        let anchors = Arc::new(UInt64Array::new_null(keys.len()));
        let mut columns: Vec<ArrayRef> = vec![Arc::new(keys.clone()), Arc::new(entries), Arc::new(positions), anchors];
        columns.extend(cells.into_iter().flat_map(|(values, set)| [values, mask::column(&set)]));
        ipc::batch_of(columns).map(Self)
    }

    pub(crate) fn len(&self) -> usize {
        self.0.num_rows()
    }

    pub(crate) fn keys(&self) -> &Keys {
        keys_of(&self.0)
    }

    pub(crate) fn entries(&self) -> impl Fn(usize) -> Entry + Copy {
        let codes = self.0.column(1).as_primitive::<UInt8Type>().values();
        |row| match codes[row] {
            0 => Entry::Patch,
            1 => Entry::Put,
            _ => Entry::Delete,
        }
    }

    pub(crate) fn marking(&self, wanted: Entry) -> BooleanBuffer {
        let entries = self.entries();
        BooleanBuffer::collect_bool(self.len(), |row| entries(row) == wanted)
    }

    /// Null for a key that the base lacks.
    pub(crate) fn positions(&self) -> &UInt64Array {
        self.0.column(2).as_primitive::<UInt64Type>()
    }

    /// For a whole row, how many base rows sort before it. Set when the entries become a layer.
    pub(crate) fn anchors(&self) -> &UInt64Array {
        self.0.column(3).as_primitive::<UInt64Type>()
    }

    pub(crate) fn with_anchors(&self, anchors: UInt64Array) -> Result<Self> {
        let mut columns = self.0.columns().to_vec();
        columns[3] = Arc::new(anchors);
        ipc::batch_of(columns).map(Self)
    }

    pub(crate) fn cells(&self, column: usize) -> (&ArrayRef, &BooleanBuffer) {
        let at = Self::FIRST_CELL + 2 * column;
        (self.0.column(at), self.0.column(at + 1).as_boolean().values())
    }

    pub(crate) fn filter(&self, keep: &BooleanBuffer) -> Result<Self> {
        Ok(Self(arrow::compute::filter_record_batch(&self.0, &mask::array(keep))?))
    }
}

/// A decoded layer, with look-up structures made on first use.
pub(crate) struct Layer {
    pub entries: Entries,
    by_position: OnceLock<Vec<(u64, u32)>>,
    key_columns: OnceLock<Result<Vec<ArrayRef>>>,
    /// One for each stored column, then one for each part of the key.
    by_value: Vec<OnceLock<Result<ValueIndex>>>,
}

/// Encoded values, and the rows that set them in the order of those values.
pub(crate) struct ValueIndex(BinaryArray, Vec<u32>);

impl Layer {
    fn new(entries: Entries, entity: &EntityType) -> (Self, usize) {
        let searchable = (entries.0.num_columns() - Entries::FIRST_CELL) / 2 + entity.key.len();
        // Twice its size leaves room for the look-up structures.
        let size = 2 * ipc::size_of(&entries.0);
        let by_value = (0..searchable).map(|_| OnceLock::new()).collect();
        (Self { entries, by_position: OnceLock::new(), key_columns: OnceLock::new(), by_value }, size)
    }

    pub(crate) fn load(objects: &Objects, entity: &EntityType, layer: &LayerRef) -> Result<Arc<Self>> {
        objects.cache().get_or_load(layer.object.id, Part::Whole, || {
            let bytes = lz4_flex::decompress_size_prepended(&objects.get(&layer.object)?);
            let bytes = bytes.map_err(|cause| objects.damaged(&layer.object, FileKind::Blob, cause))?;
            Ok(Self::new(Entries(ipc::decode(bytes)?), entity))
        })
    }

    /// Stores entries, sorted by key, whose cells are those of `properties`.
    pub(crate) fn store(
        objects: &Objects,
        entity: &EntityType,
        entries: &Entries,
        properties: &[PropertyId],
    ) -> Result<LayerRef> {
        let mut kept = entries.0.columns()[..Entries::FIRST_CELL].to_vec();
        let mut columns = Vec::new();
        for (column, property) in properties.iter().enumerate() {
            let (values, set) = entries.cells(column);
            if mask::any(set) {
                // Taking the set cells leaves behind whatever lies under the others.
                let rows = UInt32Array::new((0..set.len() as u32).collect(), Some(set.clone().into()));
                kept.extend([take(values, &rows, None)?, mask::column(set)]);
                columns.push(Some(*property));
            }
        }
        let entries = Entries(ipc::batch_of(kept)?);
        let encoded = ipc::encode(&entries.0)?;
        u32::try_from(encoded.len()).map_err(|_| Error::invalid("more than 4 GiB of changed cells in one batch"))?;
        let object = objects.put(lz4_flex::compress_prepend_size(&encoded))?;
        let rows = entries.len();
        let (layer, size) = Self::new(entries, entity);
        objects.cache().insert(object.id, Part::Whole, layer, size);
        Ok(LayerRef { object, rows, columns })
    }

    /// The position and row of each entry whose key is in the base, by position.
    pub(crate) fn by_position(&self) -> &[(u64, u32)] {
        self.by_position.get_or_init(|| {
            let positions = self.entries.positions().iter().zip(0..);
            let mut all: Vec<_> = positions.filter_map(|(position, row)| Some((position?, row))).collect();
            all.sort_unstable();
            all
        })
    }

    pub(crate) fn key_column(&self, entity: &EntityType, part: usize) -> Result<&ArrayRef> {
        let columns = self.key_columns.get_or_init(|| key::decode_columns(entity, self.entries.keys()));
        columns.as_ref().map(|columns| &columns[part]).map_err(Clone::clone)
    }

    /// The entries that set a stored column, by their value.
    pub(crate) fn cell_index(&self, column: usize) -> Result<&ValueIndex> {
        let (values, set) = self.entries.cells(column);
        self.by_value[column].get_or_init(|| ValueIndex::new(values, set)).as_ref().map_err(Clone::clone)
    }

    /// The whole rows, by one part of their key.
    pub(crate) fn key_index(&self, entity: &EntityType, part: usize) -> Result<&ValueIndex> {
        let slot = &self.by_value[self.by_value.len() - entity.key.len() + part];
        let build = || ValueIndex::new(self.key_column(entity, part)?, &self.entries.marking(Entry::Put));
        slot.get_or_init(build).as_ref().map_err(Clone::clone)
    }
}

impl ValueIndex {
    fn new(values: &ArrayRef, wanted: &BooleanBuffer) -> Result<Self> {
        let encoded = key::encode(std::slice::from_ref(values))?;
        let mut rows = ascending_rows(&encoded);
        rows.retain(|row| wanted.value(*row as usize) && encoded.is_valid(*row as usize));
        Ok(Self(encoded, rows))
    }

    /// The rows that hold any of `wanted`, which is sorted.
    pub(crate) fn rows_holding(&self, wanted: &BinaryArray) -> Vec<u32> {
        let Self(values, rows) = self;
        let value = |at: usize| values.value(rows[at] as usize);
        let (mut found, mut at) = (Vec::new(), 0);
        for probe in wanted.iter().flatten() {
            at = crate::sort::gallop(at..rows.len(), |at| value(at) < probe);
            found.extend((at..rows.len()).take_while(|at| value(*at) == probe).map(|at| rows[at]));
        }
        found
    }
}
