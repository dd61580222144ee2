//! Binary search in sorted segments: by their first keys, then their fences, then within one page.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, AsArray, BinaryArray};
use onto_model::{EntityType, Error, Result, key};

use super::{Column, repeated};
use crate::cache::Part;
use crate::order::{cluster_of, sort_keys};
use crate::parquet_file::ParquetFile;
use crate::sort::{gallop, partition};
use crate::state::Segment;
use crate::{Objects, Table};

/// Answers searches that come in ascending order, staying on its page for as long as it can.
pub(crate) struct Cursor<'a> {
    objects: &'a Objects,
    segments: &'a [Segment],
    /// `None` for an index, whose first column is its sort key.
    entity: Option<&'a EntityType>,
    page: Option<Page>,
}

struct Page {
    start: u64,
    keys: Arc<BinaryArray>,
    row: usize,
    /// The first key of the next page.
    limit: Option<Vec<u8>>,
}

impl<'a> Cursor<'a> {
    /// Over a base, by whole sort keys.
    pub(crate) fn by_sort_key(table: &'a Table) -> Result<Self> {
        let segments = &table.parts()?.base.segments;
        Ok(Self { objects: table.objects(), segments, entity: Some(table.entity()), page: None })
    }

    pub(crate) fn over_index(objects: &'a Objects, segments: &'a [Segment]) -> Self {
        Self { objects, segments, entity: None, page: None }
    }

    /// The position of the first row that is not `before`.
    pub(crate) fn seek(&mut self, before: impl Fn(&[u8]) -> bool) -> Result<u64> {
        if self.page.as_ref().is_none_or(|page| page.limit.as_deref().is_some_and(&before)) {
            self.page = self.turn_to(&before)?;
        }
        Ok(self.page.as_mut().map_or(0, |page| {
            page.row = gallop(page.row..page.keys.len(), |row| before(page.keys.value(row)));
            page.start + page.row as u64
        }))
    }

    /// The position of the last row with exactly this sort key.
    pub(crate) fn find(&mut self, wanted: &[u8]) -> Result<Option<u64>> {
        let after = self.seek(|key| key <= wanted)?;
        let found = self.page.as_ref().is_some_and(|page| page.row > 0 && page.keys.value(page.row - 1) == wanted);
        Ok(found.then(|| after - 1))
    }

    /// The rows with exactly this sort key, or the empty range where they would be.
    pub(crate) fn range(&mut self, wanted: &[u8]) -> Result<Range<u64>> {
        Ok(self.seek(|key| key < wanted)?..self.seek(|key| key <= wanted)?)
    }

    /// The last page whose first key is `before`.
    fn turn_to(&self, before: impl Fn(&[u8]) -> bool) -> Result<Option<Page>> {
        let next = self.segments.partition_point(|segment| before(&segment.first));
        let Some(segment) = next.checked_sub(1).map(|number| &self.segments[number]) else { return Ok(None) };
        let fences = &ParquetFile::open(self.objects, &segment.main.file)?.fences;
        let page = partition(1..fences.len(), |page| before(fences.value(page))) - 1;
        let limit = match page + 1 < fences.len() {
            true => Some(fences.value(page + 1).to_vec()),
            false => self.segments.get(next).map(|segment| segment.first.clone()),
        };
        let part = Part::SortKeys { page: page as u32 };
        let keys = self.objects.cache().get_or_load(segment.main.file.object.id, part, || {
            self.sort_keys(segment, page).map(|keys| (keys.clone(), keys.get_array_memory_size()))
        })?;
        Ok(Some(Page { start: segment.start + segment.page_range(page).start as u64, keys, row: 0, limit }))
    }

    fn sort_keys(&self, segment: &'a Segment, page: usize) -> Result<BinaryArray> {
        let Some(entity) = self.entity else {
            let values = Column::index_values(self.objects, self.segments).page(segment, page)?;
            return values
                .map(|values| values.as_binary().clone())
                .ok_or_else(|| Error::internal("an index has no page"));
        };
        let read = |id| {
            let property = entity.require(id)?;
            let stored = Column::of_property(self.objects, self.segments, property).page(segment, page)?;
            stored.map_or_else(|| repeated(&property.fill, &property.kind, segment.page_range(page).len()), Ok)
        };
        let keys = key::encode(&entity.key.iter().map(|id| read(*id)).collect::<Result<Vec<_>>>()?)?;
        cluster_of(entity).map_or_else(|| Ok(keys.clone()), |cluster| sort_keys(&read(cluster)?, &keys))
    }
}
