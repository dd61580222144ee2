//! Making a new base from an old one, segment by segment.
//!
//! A segment that nothing touches is shared. One that keeps its rows gets a column file.
//! One that gains or loses rows is written again.

use std::collections::VecDeque;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch};
use arrow::buffer::BooleanBuffer;
use arrow::compute::{concat_batches, filter_record_batch, interleave};
use arrow::datatypes::UInt32Type;
use onto_model::{Error, Monitor, PropertyId, Result};

use super::first_load::FirstLoad;
use super::index::build_indexes;
use super::segment::{Cutter, carried, write_column_file, write_segment};
use crate::order::position_of;
use crate::read::{Loc, Runs, repeated};
use crate::sort::{keys_of, partition, sort_batches};
use crate::state::{Base, Segment, numbered};
use crate::{Rows, Sorted, Table, TableState, ipc, mask, parallel};

/// The work behind one segment of the new base.
enum Job {
    Share(Segment),
    Patch(Segment, RecordBatch),
    /// Sort keys, then every property outside the key.
    Write(Vec<RecordBatch>),
}

pub(super) struct Rewrite {
    table: Table,
    /// The properties that `patches` and `puts` have.
    columns: Arc<[PropertyId]>,
    patches: Sorted,
    puts: Sorted,
    segments: VecDeque<Segment>,
    /// The rows still to come of the segment that is being written again.
    surviving: Option<RecordBatch>,
    /// Whether new rows below the next segment are still to come.
    merging: bool,
    frees_dead_columns: bool,
    /// In a first load, the position of each row by its number of arrival, and how many rows have one.
    positions: Option<(Vec<u32>, u32)>,
    cutter: Cutter,
    jobs: VecDeque<Job>,
}

impl Rewrite {
    pub(super) fn new(table: &Table, columns: Vec<PropertyId>, patches: Sorted, puts: Sorted) -> Result<Self> {
        let segments: VecDeque<_> = table.parts()?.base.segments.iter().cloned().collect();
        Ok(Self {
            table: table.clone(),
            columns: columns.into(),
            patches,
            puts,
            merging: segments.is_empty(),
            segments,
            surviving: None,
            positions: None,
            frees_dead_columns: false,
            cutter: Cutter::new(table.objects().tuning()),
            jobs: VecDeque::new(),
        })
    }

    /// Also writes again each segment that has, or would get, a column that no longer shows.
    pub(super) fn freeing_dead_columns(self) -> Self {
        Self { frees_dead_columns: true, ..self }
    }

    pub(super) fn run(mut self, rows: u64, mut first: Option<FirstLoad>, monitor: &Monitor) -> Result<Table> {
        first.take_if(|first| !first.can_index(rows)).map_or(Ok(()), FirstLoad::check)?;
        self.positions = first.as_ref().map(|_| (vec![0; rows as usize], 0));
        let (table, columns) = (self.table.clone(), self.columns.clone());
        let worker = table.clone();
        let written = parallel::map(std::iter::from_fn(|| self.next_job().transpose()), move |job| match job {
            Job::Share(segment) => Ok(segment),
            Job::Patch(segment, patches) => patch_segment(&worker, segment, &patches, &columns),
            Job::Write(batches) => write_segment(&worker, &batches),
        });
        let (stage, mut done) = (format!("Writing {}", table.entity().name), 0);
        let segments = numbered(written.map(|segment| {
            let segment = monitor.check().and(segment)?;
            done += segment.rows as u64;
            monitor.progress(&stage, done, Some(rows));
            Ok(segment)
        }))?;
        if done != rows {
            let name = &table.entity().name;
            return Err(Error::internal(format!("rewriting {name} gave {done} rows instead of {rows}")));
        }
        // The sorts are done with, and the indexes need their memory.
        let positions = self.positions.take();
        drop(self);
        let indexed = match first.zip(positions) {
            Some((first, (positions, _))) => {
                Arc::new(Base { indexes: vec![first.index(&positions, monitor)?], segments: segments.clone() })
            }
            None => table.parts()?.base.clone(),
        };
        let indexes = build_indexes(&table, &indexed, &segments, monitor)?;
        let base = Base { segments, indexes }.store(table.objects())?;
        Ok(table.with_state(TableState { rows, base, layers: Vec::new() }))
    }

    fn next_job(&mut self) -> Result<Option<Job>> {
        while self.jobs.is_empty() {
            if self.merging {
                let puts = self.next_puts()?;
                self.merge(puts)?;
            } else if let Some(segment) = self.segments.pop_front() {
                self.begin(segment)?;
            } else {
                return Ok(self.cutter.rest().map(Job::Write));
            }
        }
        Ok(self.jobs.pop_front())
    }

    /// The next new rows that belong before the next segment, with every property.
    fn next_puts(&mut self) -> Result<Option<RecordBatch>> {
        let bound = self.segments.front().map(|next| next.first.as_slice());
        let Some(puts) = self.puts.next_below(bound)? else { return Ok(None) };
        if let Some((positions, placed)) = &mut self.positions {
            for arrival in puts.column(1 + self.columns.len()).as_primitive::<UInt32Type>().values() {
                positions[*arrival as usize] = *placed;
                *placed += 1;
            }
        }
        let (entity, rows) = (self.table.entity(), puts.num_rows());
        let mut batch = vec![puts.column(0).clone()];
        for property in self.table.entity().value_properties() {
            batch.push(match self.columns.iter().position(|id| *id == property.id) {
                Some(column) => puts.column(1 + column).clone(),
                None => carried(entity, property.id, rows, || repeated(&property.fill, &property.kind, rows))?,
            });
        }
        ipc::batch_of(batch).map(Some)
    }

    fn begin(&mut self, segment: Segment) -> Result<()> {
        let end = segment.end().to_be_bytes();
        let patches =
            std::iter::from_fn(|| self.patches.next_below(Some(&end)).transpose()).collect::<Result<Vec<_>>>()?;
        let patches = patches.first().map(|first| concat_batches(first.schema_ref(), &patches)).transpose()?;
        let puts = self.next_puts()?;
        let wasteful = self.frees_dead_columns && (patches.is_some() || segment.has_dead_columns());
        if !wasteful && puts.is_none() && patches.as_ref().is_none_or(|patches| !mask::any(leaving(patches))) {
            self.jobs.extend(self.cutter.rest().map(Job::Write));
            self.jobs.push_back(match patches {
                Some(patches) => Job::Patch(segment, patches),
                None => Job::Share(segment),
            });
            return Ok(());
        }
        let rows = rows_of(&self.table, &segment);
        let mut batch: Vec<ArrayRef> = vec![Arc::new(rows.sort_keys()?)];
        for property in self.table.entity().value_properties() {
            let cells = patches.as_ref().zip(self.columns.iter().position(|id| *id == property.id));
            batch.push(carried(self.table.entity(), property.id, segment.rows, || match cells {
                Some((patches, column)) => patched(&rows, property.id, &segment, patches, column),
                None => rows.column(property.id),
            })?);
        }
        let mut gone = mask::unset(segment.rows);
        if let Some(patches) = &patches {
            leaving(patches).set_indices().for_each(|patch| gone.set_bit(row_of(&segment, patches, patch), true));
        }
        self.surviving = Some(filter_record_batch(&ipc::batch_of(batch)?, &mask::array(&!&gone.finish()))?);
        self.merge(puts)
    }

    /// Passes on `puts` with the surviving rows that sort among them; with no more puts, the rest of those rows.
    fn merge(&mut self, puts: Option<RecordBatch>) -> Result<()> {
        self.merging = puts.is_some();
        let merged = match (puts, self.surviving.take()) {
            (Some(puts), Some(old)) => {
                let last = keys_of(&puts).value(puts.num_rows() - 1);
                let among = partition(0..old.num_rows(), |row| keys_of(&old).value(row) < last);
                self.surviving = Some(old.slice(among, old.num_rows() - among));
                Some(sort_batches(&[old.slice(0, among), puts])?)
            }
            (puts, old) => puts.or(old),
        };
        self.jobs.extend(merged.into_iter().flat_map(|batch| self.cutter.add(batch)).map(Job::Write));
        Ok(())
    }
}

fn patch_segment(table: &Table, segment: Segment, patches: &RecordBatch, columns: &[PropertyId]) -> Result<Segment> {
    let rows = rows_of(table, &segment);
    let changed = columns.iter().enumerate().filter(|(column, _)| mask::any(patch_cells(patches, *column).1));
    let changed = changed.map(|(column, id)| Ok((*id, patched(&rows, *id, &segment, patches, column)?)));
    let changed = changed.collect::<Result<Vec<_>>>()?;
    write_column_file(table, segment, changed)
}

fn patched(
    rows: &Rows,
    property: PropertyId,
    segment: &Segment,
    patches: &RecordBatch,
    column: usize,
) -> Result<ArrayRef> {
    let (values, set) = patch_cells(patches, column);
    let set = set & &!leaving(patches);
    if set.count_set_bits() == segment.rows {
        return Ok(values.clone());
    }
    let mut picks: Vec<_> = (0..segment.rows).map(|row| (0, row)).collect();
    for patch in set.set_indices() {
        picks[row_of(segment, patches, patch)] = (1, patch);
    }
    Ok(interleave(&[&rows.column(property)? as &dyn Array, values], &picks)?)
}

/// A segment's rows as stored, with no layer over them.
fn rows_of(table: &Table, segment: &Segment) -> Rows {
    Rows::new(table, Runs::of(Loc::base(segment.start), segment.rows), None)
}

fn row_of(segment: &Segment, patches: &RecordBatch, patch: usize) -> usize {
    (position_of(keys_of(patches).value(patch)) - segment.start) as usize
}

fn leaving(patches: &RecordBatch) -> &BooleanBuffer {
    patches.column(1).as_boolean().values()
}

fn patch_cells(patches: &RecordBatch, column: usize) -> (&ArrayRef, &BooleanBuffer) {
    (patches.column(2 + 2 * column), patches.column(3 + 2 * column).as_boolean().values())
}
