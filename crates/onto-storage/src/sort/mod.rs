//! An external sort of record batches by their binary first column.

mod order;
mod spill;

use std::collections::VecDeque;

use arrow::array::RecordBatch;
use onto_model::{Result, slices};

use crate::parallel::{self, Task};
use crate::{Tuning, ipc};
pub(crate) use order::{ascending_rows, distinct_rows, gallop, keys_of, partition, sort_batches, sorted_order};
pub use order::{distinct_keys, holds_key};
use spill::{Block, Spill};

/// Longer runs fall out of the processor's cache while they are put in order.
const BATCHES_PER_RUN: usize = 2;
/// A run is cut into this many blocks, and a merge holds about two blocks of each run.
const BLOCKS_PER_RUN: usize = 64;

/// Sorts more rows than fit in memory, spilling to the system's temporary folder.
/// Input that is in order already costs one comparison a row.
pub struct Sorter {
    tuning: Tuning,
    pending: Vec<RecordBatch>,
    pending_rows: usize,
    pending_bytes: usize,
    sorting: VecDeque<Task<RecordBatch>>,
    runs: Vec<Run>,
    last_key: Vec<u8>,
    held_bytes: usize,
    spill: Spill,
}

#[derive(Default)]
struct Run {
    blocks: VecDeque<Block>,
    loaded: VecDeque<RecordBatch>,
}

impl Sorter {
    /// An empty sorter.
    pub fn new(tuning: &Tuning) -> Self {
        Self {
            tuning: *tuning,
            pending: Vec::new(),
            pending_rows: 0,
            pending_bytes: 0,
            sorting: VecDeque::new(),
            runs: Vec::new(),
            last_key: Vec::new(),
            held_bytes: 0,
            spill: Spill::default(),
        }
    }

    /// Adds rows. Every batch must have the same column types.
    pub fn push(&mut self, batch: RecordBatch) -> Result<()> {
        if batch.num_rows() == 0 {
            return Ok(());
        }
        self.pending_rows += batch.num_rows();
        self.pending_bytes += ipc::size_of(&batch);
        self.pending.push(batch);
        if self.pending_rows >= BATCHES_PER_RUN * self.tuning.batch_rows
            || self.pending_bytes >= self.tuning.piece_bytes()
        {
            (self.pending_rows, self.pending_bytes) = (0, 0);
            let batches = std::mem::take(&mut self.pending);
            self.collect_runs(parallel::cores() - 1)?;
            self.sorting.push_back(Task::start(move || sort_batches(&batches))?);
        }
        Ok(())
    }

    /// The rows in order. The order among equal keys is not defined.
    pub fn finish(mut self) -> Result<Sorted> {
        let last = (!self.pending.is_empty()).then(|| sort_batches(&self.pending)).transpose()?;
        self.collect_runs(0)?;
        let rows = self.tuning.batch_rows;
        if self.runs.is_empty() {
            return Ok(Sorted::new(last.into_iter().flat_map(move |batch| slices(batch, rows)).map(Ok)));
        }
        if let Some(last) = last {
            self.add_run(last)?;
        }
        self.pending.clear();
        let steps = std::iter::from_fn(move || self.next_step().transpose());
        Ok(Sorted::new(parallel::map(steps, |parts| sort_batches(&parts))))
    }

    fn collect_runs(&mut self, leave_running: usize) -> Result<()> {
        while self.sorting.len() > leave_running
            && let Some(task) = self.sorting.pop_front()
        {
            self.add_run(task.finish()?)?;
        }
        Ok(())
    }

    fn add_run(&mut self, sorted: RecordBatch) -> Result<()> {
        let keys = keys_of(&sorted);
        let mut run = self.runs.pop_if(|_| self.last_key.as_slice() <= keys.value(0)).unwrap_or_default();
        self.last_key = keys.value(sorted.num_rows() - 1).to_vec();
        self.held_bytes += ipc::size_of(&sorted);
        let fits = self.held_bytes <= self.tuning.sort_bytes();
        let rows = sorted.num_rows().div_ceil(BLOCKS_PER_RUN).max(2);
        for block in slices(sorted, rows) {
            run.blocks.push_back(if fits { Block::Held(block) } else { self.spill.write(&block)? });
        }
        self.runs.push(run);
        Ok(())
    }

    /// Slices of the runs that together hold about a batch of the smallest keys left.
    fn next_step(&mut self) -> Result<Option<Vec<RecordBatch>>> {
        let (mut parts, mut rows, mut bytes) = (Vec::new(), 0, 0);
        while rows < self.tuning.batch_rows && bytes < self.tuning.piece_bytes() {
            for run in &mut self.runs {
                while run.loaded.len() < 2
                    && let Some(block) = run.blocks.pop_front()
                {
                    run.loaded.push_back(self.spill.read(block)?);
                }
            }
            // No key that is still unread can be below the least of the last keys read.
            let last_keys = self.runs.iter().filter_map(|run| run.loaded.back());
            let Some(bound) = last_keys.map(|block| keys_of(block).value(block.num_rows() - 1)).min() else { break };
            let bound = bound.to_vec();
            for run in &mut self.runs {
                while let Some(part) = split_front(&mut run.loaded, |key| key <= bound.as_slice()) {
                    rows += part.num_rows();
                    bytes += ipc::size_of(&part);
                    parts.push(part);
                }
            }
        }
        Ok((!parts.is_empty()).then_some(parts))
    }
}

/// Takes from the first batch the leading rows whose keys are `wanted`, if it has any.
fn split_front(batches: &mut VecDeque<RecordBatch>, wanted: impl Fn(&[u8]) -> bool) -> Option<RecordBatch> {
    let front = batches.front_mut()?;
    let (keys, rows) = (keys_of(front), front.num_rows());
    match partition(0..rows, |row| wanted(keys.value(row))) {
        0 => None,
        all if all == rows => batches.pop_front(),
        some => Some(std::mem::replace(front, front.slice(some, rows - some)).slice(0, some)),
    }
}

/// The output of a [`Sorter`]: batches in order, none empty.
pub struct Sorted {
    batches: Box<dyn Iterator<Item = Result<RecordBatch>> + Send>,
    peeked: VecDeque<RecordBatch>,
}

impl Sorted {
    fn new(batches: impl Iterator<Item = Result<RecordBatch>> + Send + 'static) -> Self {
        Self { batches: Box::new(batches.fuse()), peeked: VecDeque::new() }
    }

    /// The next rows whose keys are below `bound`, if any are; with no bound, the next rows.
    pub(crate) fn next_below(&mut self, bound: Option<&[u8]>) -> Result<Option<RecordBatch>> {
        if self.peeked.is_empty() {
            self.peeked.extend(self.batches.next().transpose()?);
        }
        Ok(split_front(&mut self.peeked, |key| bound.is_none_or(|bound| key < bound)))
    }
}

impl Iterator for Sorted {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_below(None).transpose()
    }
}
