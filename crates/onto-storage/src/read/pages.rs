//! Reading ranges of one column from a list of segments.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::ArrayRef;
use arrow::datatypes::DataType;
use onto_model::{Error, ObjectId, Property, PropertyId, Result};

use crate::cache::Part;
use crate::parquet_file::{ParquetFile, ParquetRef};
use crate::state::{Segment, segment_at};
use crate::{Objects, parallel};

/// Reads of this many pages or more, of which a quarter of the rows are wanted, go past the cache.
const BULK_PAGES: usize = 8;
/// Decoding this many scattered pages takes several times as long as starting a thread.
const PARALLEL_PAGES: usize = 32;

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
        let (mut blocks, mut reads) = (Vec::new(), Vec::new());
        for of_segment in pages.chunk_by(|a, b| a.0 == b.0) {
            let segment = &self.segments[of_segment[0].0];
            self.plan_reads(segment, of_segment.iter().map(|page| page.1), bulk, &mut blocks, &mut reads)?;
        }
        // Bulk reads come from callers that are parallel already.
        let many = !bulk && reads.iter().map(|read| read.ranges.len()).sum::<usize>() >= PARALLEL_PAGES;
        blocks.extend(parallel::spread(&reads, many, |read| self.fetch(read, bulk))?.into_iter().flatten());
        blocks.sort_by_key(|block| block.positions.start);
        Ok(blocks)
    }

    /// Adds the blocks that need no reading, and a read for each row group that holds others.
    fn plan_reads(
        &self,
        segment: &'a Segment,
        pages: impl Iterator<Item = usize>,
        bulk: bool,
        blocks: &mut Vec<Block>,
        reads: &mut Vec<Read<'a>>,
    ) -> Result<()> {
        let Some((stored, column)) = self.source(segment) else {
            blocks.push(Block::of(segment, &(0..segment.rows), None));
            return Ok(());
        };
        let mut missing = Vec::new();
        for rows in pages.map(|page| segment.page_range(page)) {
            let cached = || self.objects.cache().get::<ArrayRef>(stored.object.id, page_part(segment, column, &rows));
            match (!bulk).then(cached).flatten() {
                Some(hit) => blocks.push(Block::of(segment, &rows, Some(ArrayRef::clone(&hit)))),
                None => missing.push(rows),
            }
        }
        if !missing.is_empty() {
            let file = ParquetFile::open(self.objects, stored)?;
            reads.extend(missing.chunk_by(|a, b| a.start / file.group_rows == b.start / file.group_rows).map(
                |group| {
                    let whole = group[0].start..group[group.len() - 1].end;
                    let ranges = if bulk { std::slice::from_ref(&whole) } else { group }.to_vec();
                    Read { segment, id: stored.object.id, file: file.clone(), column, ranges }
                },
            ));
        }
        Ok(())
    }

    fn fetch(&self, Read { segment, id, file, column, ranges }: &Read, bulk: bool) -> Result<Vec<Block>> {
        let block = |(rows, values): (&Range<usize>, ArrayRef)| {
            if !bulk {
                let bytes = values.get_array_memory_size();
                self.objects.cache().insert(*id, page_part(segment, *column, rows), values.clone(), bytes);
            }
            Block::of(segment, rows, Some(values))
        };
        Ok(ranges.iter().zip(file.read(self.objects, *column, &self.kind, ranges)?).map(block).collect())
    }
}

/// Ranges of one column in one row group.
struct Read<'a> {
    segment: &'a Segment,
    id: ObjectId,
    file: Arc<ParquetFile>,
    column: usize,
    ranges: Vec<Range<usize>>,
}

impl Block {
    fn of(segment: &Segment, rows: &Range<usize>, values: Option<ArrayRef>) -> Self {
        Self { positions: segment.start + rows.start as u64..segment.start + rows.end as u64, values }
    }
}

fn page_part(segment: &Segment, column: usize, rows: &Range<usize>) -> Part {
    Part::Page { column: column as u32, page: (rows.start / segment.page_rows) as u32 }
}
