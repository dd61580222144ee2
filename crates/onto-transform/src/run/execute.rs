//! Doing a plan's work: calling `compute`, and gathering what it wrote in a transaction.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::array::Array;
use onto_core::{Snapshot, Transaction};
use onto_model::{Error, Keys, Result, TypeId};
use onto_storage::distinct_keys;

use crate::context::{Streams, View, Written};
use crate::job::Job;
use crate::ownership::{self, Staged};
use crate::plan::{Changed, Work};
use crate::shard::{self, Sharding};
use crate::{Context, Transform, walk};

/// The transaction that holds the run's writes, and the processed count.
pub(super) fn execute(
    transform: &dyn Transform,
    job: &Arc<Job>,
    input: &Snapshot,
    work: &Work,
    sharding: Sharding<'_>,
) -> Result<(Transaction, u64)> {
    let mut transaction = Transaction::on(input.clone());
    transaction.set_monitor(job.monitor.clone());
    let Some(per) = &job.binding.per else { return in_one_call(transform, job, work, transaction) };
    let owners = match work {
        Work::Owners(owners, _) => owners.clone(),
        _ => walk::all_rows(&job.snapshot.table_by_id(per.id)?)?,
    };
    shard::probe(transform, job, &owners)?;
    let staged = shard::compute_all(transform, job, input.world(), &owners, work.changes().is_none(), sharding)?;
    ownership::apply(job, &mut transaction, staged, work.changes())?;
    Ok((transaction, owners.len() as u64))
}

fn in_one_call(
    transform: &dyn Transform,
    job: &Arc<Job>,
    work: &Work,
    transaction: Transaction,
) -> Result<(Transaction, u64)> {
    let view = match work {
        Work::Since(changes) => View::Since(Changed::Compared(changes.clone())),
        _ => View::Everything,
    };
    let written = Context::call(transform, job, view, Streams::Into(Box::new(transaction)))?;
    let processed = count_entities(job, &written)?;
    let Streams::Into(mut transaction) = written.streams else {
        return Err(Error::internal("a run lost its transaction"));
    };
    let mut staged = Staged::for_job(job, transaction.base().world());
    for (number, (output, writes)) in job.binding.outputs.iter().zip(written.outputs).enumerate() {
        if written.streamed[number].is_none() {
            staged[number].add(ownership::settle(job, output, None, writes)?)?;
        }
    }
    ownership::apply(job, &mut transaction, staged, None)?;
    Ok((*transaction, processed))
}

/// The distinct entities written to, links apart.
fn count_entities(job: &Job, written: &Written) -> Result<u64> {
    let mut by_type: BTreeMap<TypeId, Vec<Keys>> = BTreeMap::new();
    let mut count = 0;
    for ((output, writes), streamed) in job.binding.outputs.iter().zip(&written.outputs).zip(&written.streamed) {
        if output.entity.link.is_none() {
            count += streamed.unwrap_or(0);
            by_type.entry(output.entity.id).or_default().push(writes.keys().clone());
        }
    }
    for parts in by_type.values() {
        count += if let [only] = parts.as_slice() { only.len() } else { distinct_keys(parts)?.len() } as u64;
    }
    Ok(count)
}
