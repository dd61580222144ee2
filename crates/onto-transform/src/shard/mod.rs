//! Shards: a state of the world and some `per` entities, computed here or in another process.

mod probe;
mod split;
mod wire;
mod worker;

use std::sync::Arc;

use onto_model::Result;

use crate::binding::Ownership;
use crate::context::View;
use crate::job::Job;
use crate::ownership::{Outcome, settle};
use crate::walk::{self, Subset};
use crate::{Context, Transform};
pub(crate) use probe::probe;
pub(crate) use split::{Sharding, compute_all};
pub use wire::{Shard, ShardOutput};
pub use worker::Worker;

/// Computes one shard, and gives an outcome for each output.
fn compute(transform: &dyn Transform, job: &Arc<Job>, subset: &Arc<Subset>) -> Result<Vec<Outcome>> {
    let outputs = &job.binding.outputs;
    if subset.owners.len() == 1 || outputs.iter().all(|output| output.ownership != Ownership::Ledger) {
        let written = Context::call(transform, job, View::Subset(subset.clone()), None)?;
        let settled = outputs.iter().zip(written.outputs).map(|(o, writes)| settle(job, o, Some(subset), writes));
        return settled.collect();
    }
    // Nothing in such a row says whose it is, so each owner gets a call of its own.
    let mut parts = vec![Vec::new(); outputs.len()];
    for owner in walk::pieces(&subset.owners, 1) {
        let outcomes = compute(transform, job, &Arc::new(Subset::new(&job.snapshot, owner)))?;
        parts.iter_mut().zip(outcomes).for_each(|(parts, outcome)| parts.push(outcome));
    }
    outputs.iter().zip(parts).map(|(output, parts)| Outcome::concat(output, &parts)).collect()
}
