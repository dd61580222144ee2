//! Building the indexes of a base.

use std::sync::Arc;

use arrow::array::{Array, BinaryArray, Int64Array, RecordBatch};
use arrow::buffer::BooleanBuffer;
use onto_model::{Monitor, PropertyId, Result, equality, key};

use super::segment::{Cutter, whole};
use crate::order::{cluster_of, grouping_of, indexed_properties};
use crate::sort::keys_of;
use crate::state::{Base, DataFile, Index, Segment, numbered};
use crate::{Objects, Sorter, Table, ipc, mask, parallel, parquet_file};

/// The indexes that the type of `table` needs over `segments`. Those of `old` are kept where they still hold.
pub(crate) fn build_indexes(table: &Table, old: &Base, segments: &[Segment], monitor: &Monitor) -> Result<Vec<Index>> {
    let entity = table.entity();
    let wanted = cluster_of(entity).map(|_| None).into_iter().chain(indexed_properties(entity).map(Some));
    let unchanged = |property: Option<PropertyId>| {
        old.segments.len() == segments.len()
            && old.segments.iter().zip(segments).all(|(old, new)| {
                old.main.file == new.main.file && property.is_none_or(|id| old.column(id) == new.column(id))
            })
    };
    let index = |property| match old.index(property) {
        Some(index) if unchanged(property) => Ok(index.clone()),
        _ => build(
            &table.with_unstored_base(Base { segments: segments.to_vec(), indexes: Vec::new() }),
            property,
            monitor,
        ),
    };
    wanted.map(index).collect()
}

fn build(table: &Table, property: Option<PropertyId>, monitor: &Monitor) -> Result<Index> {
    let tuning = table.objects().tuning();
    let grouped = property.is_some() && property == grouping_of(table.entity());
    let mut start = 0;
    let chunks = table.scan()?.into_iter().map(move |chunk| {
        start += chunk.len() as i64;
        Ok((start - chunk.len() as i64..start, chunk))
    });
    let entries = parallel::map(chunks, move |(positions, chunk)| {
        let values = match property {
            Some(id) => key::encode(&[chunk.column(id)?])?,
            None => chunk.keys()?,
        };
        let given = listed_rows(&values, grouped);
        ipc::batch_of(vec![
            mask::filter(&values, &given)?,
            mask::filter(&Int64Array::from_iter_values(positions), &given)?,
        ])
    });
    let (stage, mut done) = (format!("Indexing {}", table.entity().name), 0);
    let mut sorter = Sorter::new(tuning);
    for batch in entries {
        let batch = monitor.check().and(batch)?;
        done = table.len().min(done + tuning.batch_rows as u64);
        monitor.progress(&stage, done, Some(table.len()));
        sorter.push(batch)?;
    }
    write_index(table.objects(), property, sorter.finish()?, monitor)
}

/// Stores sorted batches of encoded values and positions.
pub(super) fn write_index(
    objects: &Objects,
    property: Option<PropertyId>,
    sorted: impl Iterator<Item = Result<RecordBatch>>,
    monitor: &Monitor,
) -> Result<Index> {
    let (mut sorted, mut cutter, mut ready) = (sorted.fuse(), Cutter::new(objects.tuning()), Vec::new().into_iter());
    let pieces = std::iter::from_fn(|| {
        loop {
            if let Some(piece) = ready.next() {
                return Some(monitor.check().map(|()| piece));
            }
            match sorted.next() {
                Some(Ok(batch)) => ready = cutter.add(batch).into_iter(),
                Some(Err(error)) => return Some(Err(error)),
                None => return cutter.rest().map(Ok),
            }
        }
    });
    let objects = objects.clone();
    Ok(Index { property, segments: numbered(parallel::map(pieces, move |batches| write(&objects, &batches)))? })
}

/// The rows that need an entry: those with a value, or if `grouped` those where one starts.
pub(crate) fn listed_rows(values: &BinaryArray, grouped: bool) -> BooleanBuffer {
    let given = equality::not_null(values);
    if !grouped {
        return given;
    }
    let starts = |row: usize| row == 0 || !given.value(row - 1) || values.value(row - 1) != values.value(row);
    &given & &BooleanBuffer::collect_bool(values.len(), starts)
}

fn write(objects: &Objects, batches: &[RecordBatch]) -> Result<Segment> {
    let batch = whole(batches)?;
    let (values, page_rows) = (keys_of(&batch), objects.tuning().page_rows);
    let columns = vec![("value", 1, Arc::new(values.clone()) as _), ("position", 2, batch.column(1).clone())];
    let main = DataFile { file: parquet_file::write(objects, columns, page_rows, Some(values))?, columns: Vec::new() };
    Ok(Segment {
        start: 0,
        rows: values.len(),
        page_rows,
        first: values.value(0).to_vec(),
        main,
        column_files: Vec::new(),
    })
}
