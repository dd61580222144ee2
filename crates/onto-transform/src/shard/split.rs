//! Cutting a run into shards, and deciding whether workers are worth starting.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use onto_core::World;
use onto_model::{Error, Result};
use onto_storage::{Rows, parallel};

use super::{Body, Delivery, Origin, Owners, Part, Shard, ShardOutput, describe};
use crate::binding::Route;
use crate::frames::malformed;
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
pub(crate) struct Sharding<'a> {
    pub workers: Option<usize>,
    pub cluster: Option<&'a str>,
    pub size: Option<usize>,
}

/// Computes `owners`, which with `is_full` are the whole table.
pub(crate) fn compute_all(
    transform: &dyn Transform,
    job: &Arc<Job>,
    world: &World,
    owners: &Rows,
    is_full: bool,
    sharding: Sharding<'_>,
) -> Result<Vec<Staged>> {
    let mut run = Split { transform, job, world, owners, is_full, done: 0, staged: Staged::for_job(job, world) };
    *job.progress.lock() = (0, owners.len() as u64);
    match sharding.cluster {
        Some(address) => run.on_cluster(address, sharding)?,
        None => run.on_one_machine(sharding)?,
    }
    Ok(run.staged)
}

struct Split<'a> {
    transform: &'a dyn Transform,
    job: &'a Arc<Job>,
    world: &'a World,
    owners: &'a Rows,
    is_full: bool,
    done: usize,
    staged: Vec<Staged>,
}

impl Split<'_> {
    fn on_one_machine(&mut self, sharding: Sharding<'_>) -> Result<()> {
        if self.begins_alone(sharding) {
            self.compute_next(1)?;
        }
        let sample = sharding.workers.filter(|count| *count > 1).map_or(usize::MAX, |count| self.even_share(count));
        let started = Instant::now();
        let sample = self.compute_next(sharding.size.unwrap_or(sample.min(SAMPLE_OWNERS)))?;
        let Some(sample) = sample.filter(|_| self.left() > 0) else { return Ok(()) };
        let time_left = started.elapsed().mul_f64(self.left() as f64 / sample.owners.len() as f64);
        // A query already uses every core.
        let is_long = !self.job.used_sql.load(Ordering::Relaxed) && time_left > WORTH_WORKERS;
        let count = sharding.workers.unwrap_or(if is_long { parallel::cores() } else { 1 }).min(self.left());
        let (workers, delivery) = match self.transform.stand_in() {
            _ if count < 2 => (None, Delivery::Settled),
            Some(stand_in) => (Some(stand_in.workers_for(self.job, sharding.workers)), Delivery::Unsettled),
            None => (self.transform.workers(count)?, Delivery::Settled),
        };
        let size = self.size_within_budget(&sample)?;
        match workers {
            Some(mut workers) => {
                let spans = self.spans(self.done, sharding.size.unwrap_or(size.min(self.even_share(count))));
                self.rest_on(&mut *workers, &spans, delivery)
            }
            None => self.rest_here(sharding.size.unwrap_or(size).max(1)),
        }
    }

    fn on_cluster(&mut self, address: &str, sharding: Sharding<'_>) -> Result<()> {
        if self.left() == 0 {
            return Ok(());
        }
        let mut workers = self.transform.cluster(address)?;
        let sample = self.subset(0, self.left().min(SAMPLE_OWNERS));
        let size = self.size_within_budget(&sample)?.min(self.even_share(workers.capacity()));
        let alone = self.begins_alone(sharding).then_some((0, 1));
        let rest = self.spans(alone.iter().len(), sharding.size.unwrap_or(size));
        let _keeps_staged_files = self.world.write_lease()?;
        self.rest_on(&mut *workers, &Vec::from_iter(alone.into_iter().chain(rest)), Delivery::Staged)
    }

    /// Alone in its shard, an entity cannot reach another unnoticed, as it could in a small world computed at once.
    fn begins_alone(&self, sharding: Sharding<'_>) -> bool {
        self.is_full && sharding.size.is_none()
    }

    fn left(&self) -> usize {
        self.owners.len() - self.done
    }

    fn even_share(&self, workers: usize) -> usize {
        self.left().div_ceil(workers.max(1).saturating_mul(SHARDS_PER_WORKER))
    }

    fn size_within_budget(&self, sample: &Subset) -> Result<usize> {
        let mut routes = self.job.binding.inputs.iter().flat_map(|input| &input.routes);
        routes.try_for_each(|route| sample.reach(route).map(drop))?;
        let budget = self.world.objects().tuning().memory_bytes / BUDGET_BYTES_PER_ROW;
        let size = (budget / sample.size().div_ceil(sample.owners.len())).min(MAX_SHARD_OWNERS);
        Ok(if self.job.used_sql.load(Ordering::Relaxed) { size } else { size / ROW_LOOP_FACTOR })
    }

    /// The start and length of each shard of the owners from `first` on.
    fn spans(&self, first: usize, size: usize) -> Vec<(usize, usize)> {
        let (total, size) = (self.owners.len(), size.max(1));
        (first..total).step_by(size).map(|start| (start, size.min(total - start))).collect()
    }

    fn subset(&self, start: usize, len: usize) -> Arc<Subset> {
        Arc::new(Subset::new(&self.job.snapshot, self.owners.slice(start, len)))
    }

    fn stage(&mut self, owners: usize, outcomes: Vec<Outcome>) -> Result<()> {
        self.staged.iter_mut().zip(outcomes).try_for_each(|(staged, outcome)| staged.add(outcome))?;
        self.done += owners;
        self.job.progress.lock().0 = self.done as u64;
        self.job.monitor.progress(&self.job.binding.spec.name, self.done as u64, Some(self.owners.len() as u64));
        Ok(())
    }

    /// Computes the next owners here, if there are any.
    fn compute_next(&mut self, size: usize) -> Result<Option<Arc<Subset>>> {
        let size = size.max(1).min(self.left());
        if size == 0 {
            return Ok(None);
        }
        let subset = self.subset(self.done, size);
        self.stage(size, super::compute(self.transform, self.job, &subset)?)?;
        Ok(Some(subset))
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

    fn rest_on(&mut self, workers: &mut dyn Workers, spans: &[(usize, usize)], delivery: Delivery) -> Result<()> {
        let (job, total) = (self.job, self.owners.len());
        let (origin, description) = (Arc::new(Origin::of(self.world)), describe(job)?);
        let shard = |(number, &(start, len)): (usize, &(usize, usize))| {
            let owners = match self.is_full {
                true => Owners::Span { start, len },
                false => Owners::Keys(self.owners.slice(start, len).keys()?),
            };
            Ok(Shard { origin: origin.clone(), job: description.clone(), part: Part { number, delivery, owners } })
        };
        let shards = spans.iter().enumerate().map(shard).collect::<Result<_>>()?;
        let mut awaited: Vec<_> = spans.iter().copied().map(Some).collect();
        workers.run(shards, &job.monitor, &mut |output: ShardOutput| {
            let (number, body) = output.open(job)?;
            let (start, len) = awaited.get_mut(number).and_then(Option::take).ok_or_else(malformed)?;
            let outcomes = match (delivery, body) {
                (Delivery::Settled, Body::Settled(outcomes)) => outcomes,
                (Delivery::Staged, Body::Staged(file)) => Body::unstage(&file, job.snapshot.objects())?,
                (_, body) => super::settle_received(job, &self.subset(start, len), body.unsettled()?)?,
            };
            self.stage(len, outcomes)
        })?;
        if self.done == total {
            return Ok(());
        }
        Err(Error::internal(format!("the workers computed {} of {total} entities", self.done)))
    }
}
