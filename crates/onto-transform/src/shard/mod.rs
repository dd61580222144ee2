//! Shards: a state of the world and some `per` entities, computed here or in another process.

mod origin;
mod output;
mod probe;
mod split;
mod wire;
mod worker;

use std::sync::Arc;

use arrow::array::RecordBatch;
use onto_model::Result;

use crate::binding::Ownership;
use crate::context::{Streams, View};
use crate::frames::malformed;
use crate::job::Job;
use crate::ownership::{Outcome, settle};
use crate::walk::{self, Subset};
use crate::writes::Writes;
use crate::{Context, Transform};
pub use origin::{Origin, ReachServer, ServedWorld};
pub(crate) use output::Body;
pub use output::ShardOutput;
pub(crate) use probe::probe;
pub(crate) use split::{Sharding, compute_all};
pub use wire::Shard;
pub(crate) use wire::{Delivery, Owners, Part, describe, open_job, read_state, write_state};
pub(crate) use worker::OpenJob;
pub use worker::Worker;

/// Computes one shard, and gives an outcome for each output.
fn compute(transform: &dyn Transform, job: &Arc<Job>, subset: &Arc<Subset>) -> Result<Vec<Outcome>> {
    match transform.stand_in() {
        Some(stand_in) => settle_received(job, subset, stand_in.compute_shard(job, subset.owners.keys()?)?),
        None => settle_calls(job, subset, |call| written(transform, job, call)),
    }
}

/// Computes one shard for [`settle_received`] in another process.
fn compute_unsettled(transform: &dyn Transform, job: &Arc<Job>, subset: &Arc<Subset>) -> Result<Vec<RecordBatch>> {
    let mut batches = Vec::new();
    for call in calls(job, subset) {
        batches.extend(written(transform, job, &call)?.into_iter().map(|writes| writes.0));
    }
    Ok(batches)
}

/// Checks and settles what another process says that it wrote for a shard.
fn settle_received(job: &Job, subset: &Arc<Subset>, batches: Vec<RecordBatch>) -> Result<Vec<Outcome>> {
    let mut batches = batches.into_iter();
    let outcomes = settle_calls(job, subset, |_| {
        let outputs = job.binding.outputs.iter();
        outputs.map(|output| Writes::received(output, &batches.next().ok_or_else(malformed)?)).collect()
    })?;
    batches.next().map_or(Ok(outcomes), |_| Err(malformed()))
}

fn written(transform: &dyn Transform, job: &Arc<Job>, call: &Arc<Subset>) -> Result<Vec<Writes>> {
    Ok(Context::call(transform, job, View::Subset(call.clone()), Streams::Refused)?.outputs)
}

fn settle_calls(
    job: &Job,
    subset: &Arc<Subset>,
    mut written: impl FnMut(&Arc<Subset>) -> Result<Vec<Writes>>,
) -> Result<Vec<Outcome>> {
    let outputs = &job.binding.outputs;
    let mut parts = vec![Vec::new(); outputs.len()];
    for call in calls(job, subset) {
        for ((output, writes), parts) in outputs.iter().zip(written(&call)?).zip(&mut parts) {
            parts.push(settle(job, output, Some(&call), writes)?);
        }
    }
    outputs.iter().zip(parts).map(|(output, parts)| Outcome::concat(output, &parts)).collect()
}

/// What each call of `compute` for a shard is about.
fn calls<'a>(job: &'a Job, subset: &'a Arc<Subset>) -> Box<dyn Iterator<Item = Arc<Subset>> + 'a> {
    if subset.owners.len() == 1 || job.binding.outputs.iter().all(|output| output.ownership != Ownership::Ledger) {
        return Box::new(std::iter::once(subset.clone()));
    }
    // Nothing in such a row says whose it is, so each owner gets a call of its own.
    Box::new(walk::pieces(&subset.owners, 1).map(|owner| Arc::new(Subset::new(&job.snapshot, owner))))
}
