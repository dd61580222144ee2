//! What a manifest says of one type: its base and its layers.

use bytes::Bytes;
use onto_model::{Error, Hasher, ObjectId, PropertyId, Result};
use serde::{Deserialize, Serialize};

use crate::cache::Part;
use crate::parquet_file::ParquetRef;
use crate::{FileKind, ObjectRef, ObjectUse, Objects};

/// The stored form of a table. The default is an empty one.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TableState {
    /// How many entities it has.
    pub rows: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) base: Option<ObjectRef>,
    /// Oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) layers: Vec<LayerRef>,
}

/// For each stored column, the property that it now shows; `None` once dropped or overwritten.
pub(crate) type ColumnMap = Vec<Option<PropertyId>>;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct LayerRef {
    #[serde(flatten)]
    pub object: ObjectRef,
    pub rows: usize,
    pub columns: ColumnMap,
}

/// Sorted rows and their indexes. A row's position is its number, counted through all segments.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Base {
    pub segments: Vec<Segment>,
    pub indexes: Vec<Index>,
}

/// A sorted range of rows, of a table or of an index.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Segment {
    /// The position of its first row.
    pub start: u64,
    pub rows: usize,
    pub page_rows: usize,
    /// The sort key of its first row.
    #[serde(with = "hex")]
    pub first: Vec<u8>,
    /// Holds the key, and so names this set of rows.
    pub main: DataFile,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub column_files: Vec<DataFile>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct DataFile {
    #[serde(flatten)]
    pub file: ParquetRef,
    pub columns: ColumnMap,
}

/// Encoded values, sorted, each with the position of its row.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Index {
    /// `None` for the index of the whole key.
    pub property: Option<PropertyId>,
    pub segments: Vec<Segment>,
}

impl TableState {
    /// How many entries its layers hold.
    pub fn layer_rows(&self) -> u64 {
        self.layers.iter().map(|layer| layer.rows as u64).sum()
    }

    pub(crate) fn refs(&self) -> impl Iterator<Item = &ObjectRef> {
        self.base.iter().chain(self.layers.iter().map(|layer| &layer.object))
    }

    /// The inline objects that publishing this state must insert.
    pub fn pending(&self) -> Vec<(ObjectId, Bytes)> {
        self.refs().filter_map(|object| Some((object.id, object.pending.clone()?))).collect()
    }

    /// Forgets the pending bytes, once they are published.
    pub fn settle(&mut self) {
        for object in self.base.iter_mut().chain(self.layers.iter_mut().map(|layer| &mut layer.object)) {
            object.pending = None;
        }
    }

    /// Undoes [`Self::settle`] and serialisation, for a process that is sent a state before it is published.
    pub fn attach(&mut self, pending: &[(ObjectId, Bytes)]) {
        for object in self.base.iter_mut().chain(self.layers.iter_mut().map(|layer| &mut layer.object)) {
            object.pending = pending.iter().find(|(id, _)| *id == object.id).map(|(_, bytes)| bytes.clone());
        }
    }

    /// Every object that this state needs.
    pub fn objects(&self, objects: &Objects) -> Result<Vec<ObjectUse>> {
        let base = self.load_base(objects)?;
        let files = base.files().map(|file| ObjectUse { kind: Some(FileKind::Parquet), ..file.object.usage() });
        Ok(self.refs().map(ObjectRef::usage).chain(files).collect())
    }

    /// The objects that this state needs and `other` does not. Its cost follows the layers unless the bases differ.
    pub fn objects_beyond(&self, other: &Self, objects: &Objects) -> Result<Vec<ObjectUse>> {
        if self.base == other.base {
            return Ok(self.refs().filter(|own| other.refs().all(|old| old != *own)).map(ObjectRef::usage).collect());
        }
        let old: foldhash::HashSet<_> = other.objects(objects)?.into_iter().map(|object| object.id).collect();
        Ok(self.objects(objects)?.into_iter().filter(|object| !old.contains(&object.id)).collect())
    }

    /// Adds the content of the table, by the hashes of its objects.
    pub fn hash_into(&self, hasher: &mut Hasher) {
        hasher.number(self.rows).number(self.refs().count() as u64);
        for object in self.refs() {
            hasher.bytes(object.hash.0);
        }
    }

    pub(crate) fn load_base(&self, objects: &Objects) -> Result<std::sync::Arc<Base>> {
        let Some(object) = &self.base else { return Ok(Default::default()) };
        objects.cache().get_or_load(object.id, Part::Whole, || {
            let bytes = objects.get(object)?;
            let base =
                serde_json::from_slice(&bytes).map_err(|cause| objects.damaged(object, FileKind::Blob, cause))?;
            Ok((base, bytes.len()))
        })
    }
}

impl Base {
    pub(crate) fn rows(&self) -> u64 {
        self.segments.last().map_or(0, Segment::end)
    }

    pub(crate) fn files(&self) -> impl Iterator<Item = &ParquetRef> {
        let segments = self.segments.iter().chain(self.indexes.iter().flat_map(|index| &index.segments));
        segments.flat_map(Segment::files).map(|data| &data.file)
    }

    pub(crate) fn index(&self, property: Option<PropertyId>) -> Option<&Index> {
        self.indexes.iter().find(|index| index.property == property)
    }

    /// `None` for a base with no rows.
    pub(crate) fn store(self, objects: &Objects) -> Result<Option<ObjectRef>> {
        if self.segments.is_empty() {
            return Ok(None);
        }
        let object = objects.put(serde_json::to_vec(&self).map_err(|cause| Error::internal(cause.to_string()))?)?;
        objects.cache().insert(object.id, Part::Whole, self, object.bytes as usize);
        Ok(Some(object))
    }
}

impl Segment {
    pub(crate) fn end(&self) -> u64 {
        self.start + self.rows as u64
    }

    pub(crate) fn files(&self) -> impl Iterator<Item = &DataFile> {
        std::iter::once(&self.main).chain(&self.column_files)
    }

    /// The file and column that hold a property; `None` if every row has its fill.
    pub(crate) fn column(&self, property: PropertyId) -> Option<(&ParquetRef, usize)> {
        self.files().find_map(|data| Some((&data.file, column_of(&data.columns, property)?)))
    }

    /// Renames or hides each column, and lets go of the column files that show nothing.
    pub(crate) fn remap(&mut self, shown_as: impl Fn(PropertyId) -> Option<PropertyId>) {
        for data in std::iter::once(&mut self.main).chain(&mut self.column_files) {
            remap(&mut data.columns, &shown_as);
        }
        self.column_files.retain(|data| data.columns.iter().any(Option::is_some));
    }

    /// Whether its files hold columns that were dropped or replaced.
    pub(crate) fn has_dead_columns(&self) -> bool {
        self.files().any(|data| data.columns.contains(&None))
    }

    /// The rows of one page, counted from the segment's start.
    pub(crate) fn page_range(&self, page: usize) -> std::ops::Range<usize> {
        page * self.page_rows..((page + 1) * self.page_rows).min(self.rows)
    }
}

/// The number of the segment that holds `position`.
pub(crate) fn segment_at(segments: &[Segment], position: u64) -> usize {
    segments.partition_point(|segment| segment.end() <= position)
}

/// Gives consecutive segments their positions.
pub(crate) fn numbered(segments: impl Iterator<Item = Result<Segment>>) -> Result<Vec<Segment>> {
    let mut start = 0;
    let place = |segment: Result<Segment>| {
        let segment = Segment { start, ..segment? };
        start = segment.end();
        Ok(segment)
    };
    segments.map(place).collect()
}

pub(crate) fn column_of(columns: &ColumnMap, property: PropertyId) -> Option<usize> {
    columns.iter().position(|shown| *shown == Some(property))
}

pub(crate) fn remap(columns: &mut ColumnMap, shown_as: impl Fn(PropertyId) -> Option<PropertyId>) {
    for shown in columns {
        *shown = shown.and_then(&shown_as);
    }
}
