//! Reading ranges of one column from a list of segments.

use std::ops::Range;

use arrow::array::ArrayRef;
use arrow::datatypes::DataType;
use onto_model::{Error, Property, PropertyId, Result};

use crate::Objects;
use crate::cache::Part;
use crate::parquet_file::{ParquetFile, ParquetRef};
use crate::state::{Segment, segment_at};

/// Reads of this many pages or more, of which a quarter of the rows are wanted, go past the cache.
const BULK_PAGES: usize = 8;

/// One column of a table's base, or of an index.
pub(crate) struct Column<'a> {
    objects: &'a Objects,
    segments: &'a [Segment],
    stored: Stored,
    kind: DataType,
}

enum Stored {
    Property(PropertyId),
    At(usize),
}

/// Consecutive rows. With no values, they all have the property's fill.
pub(super) struct Block {
    pub positions: Range<u64>,
    pub values: Option<ArrayRef>,
}

impl<'a> Column<'a> {
    pub(crate) fn of_property(objects: &'a Objects, segments: &'a [Segment], property: &Property) -> Self {
        Self { objects, segments, stored: Stored::Property(property.id), kind: property.kind.arrow() }
    }

    pub(crate) fn index_values(objects: &'a Objects, segments: &'a [Segment]) -> Self {
        Self { objects, segments, stored: Stored::At(0), kind: DataType::Binary }
    }

    pub(crate) fn index_positions(objects: &'a Objects, segments: &'a [Segment]) -> Self {
        Self { objects, segments, stored: Stored::At(1), kind: DataType::Int64 }
    }

    fn source(&self, segment: &'a Segment) -> Option<(&'a ParquetRef, usize)> {
        match self.stored {
            Stored::Property(id) => segment.column(id),
            Stored::At(column) => Some((&segment.main.file, column)),
        }
    }

    /// One page, past the cache.
    pub(super) fn page(&self, segment: &'a Segment, page: usize) -> Result<Option<ArrayRef>> {
        let Some((file, column)) = self.source(segment) else { return Ok(None) };
        let file = ParquetFile::open(self.objects, file)?;
        Ok(file.read(self.objects, column, &self.kind, &[segment.page_range(page)])?.pop())
    }

    /// Ascending blocks that cover `ranges`, which may come in any order.
    pub(super) fn blocks(&self, ranges: impl Iterator<Item = Range<u64>>) -> Result<Vec<Block>> {
        let (mut pages, mut wanted_rows, mut page_rows) = (Vec::new(), 0, 0);
        for Range { mut start, end } in ranges {
            wanted_rows += (end - start) as usize;
            while start < end {
                let number = segment_at(self.segments, start);
                let segment =
                    self.segments.get(number).ok_or_else(|| Error::internal("a position is past the base"))?;
                let page = (start - segment.start) as usize / segment.page_rows;
                if pages.last() != Some(&(number, page)) {
                    pages.push((number, page));
                }
                start = segment.start + segment.page_range(page).end as u64;
                page_rows = segment.page_rows;
            }
        }
        pages.sort_unstable();
        pages.dedup();
        let bulk = pages.len() >= BULK_PAGES && wanted_rows * 4 >= pages.len() * page_rows;
        let mut blocks = Vec::new();
        for of_segment in pages.chunk_by(|a, b| a.0 == b.0) {
            let pages: Vec<usize> = of_segment.iter().map(|page| page.1).collect();
            self.read_segment(&self.segments[of_segment[0].0], &pages, bulk, &mut blocks)?;
        }
        blocks.sort_by_key(|block| block.positions.start);
        Ok(blocks)
    }

    fn read_segment(&self, segment: &'a Segment, pages: &[usize], bulk: bool, blocks: &mut Vec<Block>) -> Result<()> {
        let mut add = |rows: &Range<usize>, values| {
            blocks
                .push(Block { positions: segment.start + rows.start as u64..segment.start + rows.end as u64, values });
        };
        let Some((stored, column)) = self.source(segment) else {
            add(&(0..segment.rows), None);
            return Ok(());
        };
        let (cache, id) = (self.objects.cache(), stored.object.id);
        let part =
            |rows: &Range<usize>| Part::Page { column: column as u32, page: (rows.start / segment.page_rows) as u32 };
        let mut missing: Vec<Range<usize>> = pages.iter().map(|page| segment.page_range(*page)).collect();
        if !bulk {
            missing.retain(|rows| {
                cache.get::<ArrayRef>(id, part(rows)).map(|hit| add(rows, Some((*hit).clone()))).is_none()
            });
        }
        if missing.is_empty() {
            return Ok(());
        }
        let file = ParquetFile::open(self.objects, stored)?;
        for group in missing.chunk_by(|a, b| a.start / file.group_rows == b.start / file.group_rows) {
            let whole = group[0].start..group[group.len() - 1].end;
            let ranges = if bulk { std::slice::from_ref(&whole) } else { group };
            for (rows, values) in ranges.iter().zip(file.read(self.objects, column, &self.kind, ranges)?) {
                if !bulk {
                    cache.insert(id, part(rows), values.clone(), values.get_array_memory_size());
                }
                add(rows, Some(values));
            }
        }
        Ok(())
    }
}
