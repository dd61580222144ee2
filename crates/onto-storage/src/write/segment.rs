//! Writing segments and column files.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, BinaryArray, NullArray, RecordBatch};
use onto_model::{EntityType, Error, PropertyId, PropertyType, Result, key};

use crate::order::{cluster_of, keys_within, texts_within};
use crate::sort::keys_of;
use crate::state::{DataFile, Segment};
use crate::{Table, Tuning, ipc, parquet_file};

/// Cuts a stream of sorted rows into segments. It holds back half a segment more than it needs,
/// so that a few rows added to a full segment do not become a segment of their own.
pub(super) struct Cutter {
    max_rows: usize,
    max_bytes: usize,
    held: Vec<RecordBatch>,
    rows: usize,
    bytes: usize,
}

impl Cutter {
    pub(super) fn new(tuning: &Tuning) -> Self {
        Self { max_rows: tuning.segment_rows, max_bytes: tuning.piece_bytes(), held: Vec::new(), rows: 0, bytes: 0 }
    }

    /// The segments that `batch` completes.
    pub(super) fn add(&mut self, batch: RecordBatch) -> Vec<Vec<RecordBatch>> {
        self.rows += batch.num_rows();
        self.bytes += ipc::size_of(&batch);
        self.held.push(batch);
        let mut complete = Vec::new();
        loop {
            let row_bytes = self.bytes.div_ceil(self.rows.max(1)).max(1);
            let wanted = self.max_rows.min(self.max_bytes / row_bytes).max(4);
            if self.rows <= wanted + wanted / 2 {
                return complete;
            }
            complete.push(self.take(wanted));
        }
    }

    /// Whatever is left, as one segment.
    pub(super) fn rest(&mut self) -> Option<Vec<RecordBatch>> {
        (self.rows > 0).then(|| self.take(self.rows))
    }

    fn take(&mut self, mut rows: usize) -> Vec<RecordBatch> {
        self.rows -= rows;
        let mut taken = Vec::new();
        for batch in std::mem::take(&mut self.held) {
            let front = rows.min(batch.num_rows());
            rows -= front;
            taken.extend((front > 0).then(|| batch.slice(0, front)));
            self.held.extend((front < batch.num_rows()).then(|| batch.slice(front, batch.num_rows() - front)));
        }
        self.bytes = self.held.iter().map(ipc::size_of).sum();
        taken
    }
}

/// Whether a property outside the key is text that the sort key holds anyway.
fn is_in_sort_key(entity: &EntityType, id: PropertyId) -> bool {
    cluster_of(entity) == Some(id) && entity.by_id(id).is_some_and(|property| property.kind == PropertyType::String)
}

/// What stands for a property on its way to a segment. Text is slow to sort, so none is carried twice.
pub(super) fn carried(
    entity: &EntityType,
    id: PropertyId,
    rows: usize,
    values: impl FnOnce() -> Result<ArrayRef>,
) -> Result<ArrayRef> {
    if is_in_sort_key(entity, id) { Ok(Arc::new(NullArray::new(rows))) } else { values() }
}

pub(super) fn whole(batches: &[RecordBatch]) -> Result<RecordBatch> {
    let first = batches.first().ok_or_else(|| Error::internal("a segment has no rows"))?;
    Ok(arrow::compute::concat_batches(first.schema_ref(), batches)?)
}

/// A segment, not yet numbered, of sort keys followed by every property outside the key, as [`carried`].
pub(super) fn write_segment(table: &Table, batches: &[RecordBatch]) -> Result<Segment> {
    let (entity, batch) = (table.entity(), whole(batches)?);
    let sort_keys = keys_of(&batch);
    let mut columns: Vec<_> =
        entity.value_properties().map(|p| p.id).zip(batch.columns()[1..].iter().cloned()).collect();
    let keys = match cluster_of(entity) {
        None => sort_keys.clone(),
        Some(cluster) => keys_within(sort_keys, &entity.require(cluster)?.kind)?,
    };
    if let Some((_, values)) = columns.iter_mut().find(|(id, _)| is_in_sort_key(entity, *id)) {
        *values = texts_within(sort_keys, &keys)?;
    }
    columns.splice(0..0, entity.key.iter().copied().zip(key::decode_columns(entity, &keys)?));
    // A column of nulls is left out where that is what a missing column reads as.
    columns.retain(|(id, values)| {
        values.null_count() < values.len() || entity.by_id(*id).is_some_and(|property| !property.fill.is_null())
    });
    let page_rows = table.objects().tuning().page_rows;
    let main = write_file(table, columns, page_rows, Some(sort_keys))?;
    let first = sort_keys.value(0).to_vec();
    Ok(Segment { start: 0, rows: batch.num_rows(), page_rows, first, main, column_files: Vec::new() })
}

/// The segment with these columns in place of its own.
pub(super) fn write_column_file(
    table: &Table,
    mut segment: Segment,
    columns: Vec<(PropertyId, ArrayRef)>,
) -> Result<Segment> {
    if !columns.is_empty() {
        segment.remap(|id| columns.iter().all(|column| column.0 != id).then_some(id));
        segment.column_files.push(write_file(table, columns, segment.page_rows, None)?);
    }
    Ok(segment)
}

fn write_file(
    table: &Table,
    columns: Vec<(PropertyId, ArrayRef)>,
    page_rows: usize,
    sort_keys: Option<&BinaryArray>,
) -> Result<DataFile> {
    let shown = columns.iter().map(|column| Some(column.0)).collect();
    let named = columns.into_iter().map(|(id, values)| Ok((table.entity().require(id)?.name.as_str(), id.0, values)));
    let file = parquet_file::write(table.objects(), named.collect::<Result<_>>()?, page_rows, sort_keys)?;
    Ok(DataFile { file, columns: shown })
}
