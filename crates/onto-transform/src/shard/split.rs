//! Cutting a run into shards, and deciding whether workers are worth starting.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use onto_model::{Error, Result};
use onto_storage::{Rows, parallel};

use super::wire::{Owners, Shard, ShardOutput, describe};
use crate::binding::Route;
use crate::job::Job;
use crate::ownership::{Outcome, Staged};
use crate::walk::{self, Subset};
use crate::{Transform, Workers};

/// The owners whose time and related rows predict the rest.
const SAMPLE_OWNERS: usize = 2_000;
/// A shard is sized to reach about one row for each this many bytes of the memory budget.
const BUDGET_BYTES_PER_ROW: usize = 512;
const MAX_SHARD_OWNERS: usize = 128 * 1024;
/// Code that is not SQL may make an object of every row, so its shards are smaller by this factor.
const ROW_LOOP_FACTOR: usize = 4;
/// Several times what it takes to start a worker.
const WORTH_WORKERS: Duration = Duration::from_millis(600);
/// Evens out the workers' finishing times.
const SHARDS_PER_WORKER: usize = 8;

/// What the caller asks of the sharding.
#[derive(Clone, Copy)]
pub(crate) struct Sharding {
    pub workers: Option<usize>,
    pub size: Option<usize>,
}

/// Computes `owners`, which with `is_full` are the whole table.
pub(crate) fn compute_all(
    transform: &dyn Transform,
    job: &Arc<Job>,
    owners: &Rows,
    is_full: bool,
    sharding: Sharding,
) -> Result<Vec<Staged>> {
    let mut run = Split { transform, job, owners, is_full, done: 0, staged: Staged::for_job(job) };
    if is_full && sharding.size.is_none() {
        // Alone in its shard, an entity cannot reach another unnoticed, as it could in a small world computed at once.
        run.sample(1)?;
    }
    let asked_for_workers = sharding.workers.filter(|count| *count > 1);
    let sample = match asked_for_workers {
        Some(count) => run.left().div_ceil(count * SHARDS_PER_WORKER).min(SAMPLE_OWNERS),
        None => SAMPLE_OWNERS,
    };
    let Some(cost) = run.sample(sharding.size.unwrap_or(sample))?.filter(|_| run.left() > 0) else {
        return Ok(run.staged);
    };
    let used_sql = job.used_sql.load(Ordering::Relaxed);
    let budget = job.snapshot.world().objects().tuning().memory_bytes / BUDGET_BYTES_PER_ROW;
    let size = (budget / cost.rows_per_owner).min(MAX_SHARD_OWNERS) / if used_sql { 1 } else { ROW_LOOP_FACTOR };
    // A query already uses every core.
    let is_long = !used_sql && cost.time_per_owner.mul_f64(run.left() as f64) > WORTH_WORKERS;
    let count = sharding.workers.unwrap_or(if is_long { parallel::cores() } else { 1 }).min(run.left());
    match if count > 1 { transform.workers(count)? } else { None } {
        Some(mut workers) => {
            let even = size.min(run.left().div_ceil(count * SHARDS_PER_WORKER));
            run.rest_on(&mut *workers, sharding.size.unwrap_or(even).max(1))?;
        }
        None => run.rest_here(sharding.size.unwrap_or(size).max(1))?,
    }
    Ok(run.staged)
}

struct Split<'a> {
    transform: &'a dyn Transform,
    job: &'a Arc<Job>,
    owners: &'a Rows,
    is_full: bool,
    done: usize,
    staged: Vec<Staged>,
}

struct Cost {
    time_per_owner: Duration,
    rows_per_owner: usize,
}

impl Split<'_> {
    fn left(&self) -> usize {
        self.owners.len() - self.done
    }

    fn stage(&mut self, owners: usize, outcomes: Vec<Outcome>) -> Result<()> {
        self.staged.iter_mut().zip(outcomes).try_for_each(|(staged, outcome)| staged.add(outcome))?;
        self.done += owners;
        self.job.monitor.progress(&self.job.binding.spec.name, self.done as u64, Some(self.owners.len() as u64));
        Ok(())
    }

    /// Computes the next owners here, if there are any, and measures them.
    fn sample(&mut self, size: usize) -> Result<Option<Cost>> {
        let size = size.max(1).min(self.left());
        if size == 0 {
            return Ok(None);
        }
        let started = Instant::now();
        let subset = Arc::new(Subset::new(&self.job.snapshot, self.owners.slice(self.done, size)));
        self.stage(size, super::compute(self.transform, self.job, &subset)?)?;
        let time_per_owner = started.elapsed().div_f64(size as f64);
        Ok(Some(Cost { time_per_owner, rows_per_owner: subset.size().div_ceil(size) }))
    }

    /// Finds the next shard's rows on another thread while this one computes.
    fn rest_here(&mut self, size: usize) -> Result<()> {
        let routes: Vec<Route> = self.job.binding.inputs.iter().flat_map(|input| input.routes.clone()).collect();
        let snapshot = self.job.snapshot.clone();
        let shards: Vec<Rows> = walk::pieces(&self.owners.slice(self.done, self.left()), size).collect();
        let subsets = shards.into_iter().map(move |owners| {
            let subset = Subset::new(&snapshot, owners);
            routes.iter().try_for_each(|route| subset.reach(route).map(drop))?;
            Ok(Arc::new(subset))
        });
        for subset in parallel::prefetch(subsets) {
            let subset = subset?;
            self.stage(subset.owners.len(), super::compute(self.transform, self.job, &subset)?)?;
        }
        Ok(())
    }

    fn rest_on(&mut self, workers: &mut dyn Workers, size: usize) -> Result<()> {
        let (job, total) = (self.job, self.owners.len());
        let description = describe(job)?;
        let shard = |start: usize| {
            let len = size.min(total - start);
            let owners = match self.is_full {
                true => Owners::Span { start, len },
                false => Owners::Keys(self.owners.slice(start, len).keys()?),
            };
            Ok(Shard { job: description.clone(), owners })
        };
        let shards = (self.done..total).step_by(size).map(shard).collect::<Result<_>>()?;
        workers.run(shards, &job.monitor, &mut |output: ShardOutput| {
            job.log(&output.report.log);
            job.read_clock.fetch_or(output.report.read_clock, Ordering::Relaxed);
            output.report.error.map_or(Ok(()), Err)?;
            self.stage(output.report.owners, output.outcomes)
        })?;
        if self.done == total {
            return Ok(());
        }
        Err(Error::internal(format!("the workers computed {} of {total} entities", self.done)))
    }
}
