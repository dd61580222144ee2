//! Reading chosen rows of one column of a Parquet file.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use arrow::array::{ArrayRef, BinaryArray};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Fields};
use bytes::Bytes;
use onto_model::Result;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder, RowSelection, RowSelectionPolicy,
};
use parquet::file::metadata::PageIndexPolicy;

use super::checked::CheckedBytes;
use super::{CHECKSUMS, FENCES, ParquetRef};
use crate::Objects;
use crate::cache::Part;

/// The decoded footer of a file.
pub(crate) struct ParquetFile {
    file: ParquetRef,
    metadata: ArrowReaderMetadata,
    checksums: Bytes,
    /// The first sort key of each page; none in a column file.
    pub fences: BinaryArray,
    /// Rows in each row group but the last.
    pub group_rows: usize,
}

impl ParquetFile {
    pub(crate) fn open(objects: &Objects, file: &ParquetRef) -> Result<Arc<Self>> {
        objects.cache().get_or_load(file.object.id, Part::Whole, || {
            let tail = CheckedBytes::tail(objects, file)?;
            let options = ArrowReaderOptions::new().with_offset_index_policy(PageIndexPolicy::Required);
            let metadata = ArrowReaderMetadata::load(&tail, options).map_err(|cause| tail.explain(cause))?;
            let footer = metadata.metadata();
            let entry = |name: &str| {
                let mut entries = footer.file_metadata().key_value_metadata().into_iter().flatten();
                entries.find(|entry| entry.key == name).and_then(|entry| entry.value.as_deref())
            };
            let unhex = |text: &str| hex::decode(text).map_err(|cause| tail.explain(cause));
            let checksums = unhex(entry(CHECKSUMS).unwrap_or_default())?.into();
            let fences = entry(FENCES).into_iter().flat_map(|all| all.split(',')).map(unhex);
            let fences = BinaryArray::from_iter_values(fences.collect::<Result<Vec<_>>>()?);
            let group_rows = footer.row_groups().first().map_or(1, |group| group.num_rows() as usize);
            let size = footer.memory_size() + fences.value_data().len();
            Ok((Self { file: file.clone(), metadata, checksums, fences, group_rows }, size))
        })
    }

    /// Its columns.
    pub(crate) fn fields(&self) -> &Fields {
        self.metadata.schema().fields()
    }

    /// One array for each of `ranges`, which must ascend, lie in one row group, and be of one length but for the last.
    pub(crate) fn read(
        &self,
        objects: &Objects,
        column: usize,
        kind: &DataType,
        ranges: &[Range<usize>],
    ) -> Result<Vec<ArrayRef>> {
        let Some(first) = ranges.first() else { return Ok(Vec::new()) };
        let group = first.start / self.group_rows;
        let offset = group * self.group_rows;
        let within = ranges.iter().map(|range| range.start - offset..range.end - offset);
        let rows = ranges.iter().map(Range::len).sum::<usize>();
        let bytes =
            CheckedBytes::new(objects, &self.file, self.checksums.clone(), self.read_ahead(group, column, rows));
        let end = ranges.last().map_or(0, |last| last.end - offset);
        let reader = ParquetRecordBatchReaderBuilder::new_with_metadata(bytes.clone(), self.metadata.clone())
            .with_projection(ProjectionMask::roots(self.metadata.parquet_schema(), [column]))
            .with_row_groups(vec![group])
            .with_row_selection(RowSelection::from_consecutive_ranges(within, end))
            .with_row_selection_policy(RowSelectionPolicy::Selectors)
            .with_batch_size(first.len())
            .build()
            .map_err(|cause| bytes.explain(cause))?;
        objects.cache().pages_decoded.fetch_add(rows.div_ceil(objects.tuning().page_rows) as u64, Relaxed);
        let arrays = reader.map(|batch| {
            let array = batch.map_err(|cause| bytes.explain(cause))?.column(0).clone();
            // Parquet does not keep a time zone's spelling or the names inside a list.
            Ok(if array.data_type() == kind { array } else { cast(&array, kind)? })
        });
        let arrays = arrays.collect::<Result<Vec<_>>>()?;
        if !arrays.iter().map(|array| array.len()).eq(ranges.iter().map(Range::len)) {
            return Err(bytes.explain("it has fewer rows than its manifest says"));
        }
        Ok(arrays)
    }

    /// The column's bytes in a row group, if enough of its rows are wanted to fetch it in one read.
    fn read_ahead(&self, group: usize, column: usize, rows: usize) -> Range<u64> {
        let schema = self.metadata.parquet_schema();
        let leaves: Vec<_> =
            (0..schema.num_columns()).filter(|leaf| schema.get_column_root_idx(*leaf) == column).collect();
        match (leaves.as_slice(), self.metadata.metadata().row_groups().get(group)) {
            ([leaf], Some(group)) if rows * 4 >= group.num_rows() as usize => {
                let (start, length) = group.column(*leaf).byte_range();
                start..start + length
            }
            _ => 0..0,
        }
    }
}
