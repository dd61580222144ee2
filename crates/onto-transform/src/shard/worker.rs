//! The worker's side: opening a run's state once, and computing its shards.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use onto_core::{Snapshot, Store, StoreOptions};
use onto_model::{Error, Result};
use onto_storage::Rows;

use super::wire::{Description, Owners, Report, Shard, ShardOutput};
use crate::Transform;
use crate::binding::Binding;
use crate::job::Job;
use crate::walk::{self, Subset};

/// Computes shards. It keeps the store open, and whole inputs loaded, from one shard of a run to the next.
#[derive(Default)]
pub struct Worker {
    open: Option<OpenJob>,
}

struct OpenJob {
    description: Arc<[u8]>,
    job: Arc<Job>,
    owners: onto_storage::Table,
    all_owners: Rows,
}

impl Worker {
    /// A worker with nothing open yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Computes one shard. A failure of the transform is inside the output, beside what it logged.
    pub fn run(&mut self, shard: &Shard, transform: &dyn Transform) -> Result<ShardOutput> {
        let open = match self.open.take().filter(|open| open.description == shard.job) {
            Some(open) => open,
            None => OpenJob::new(&shard.job)?,
        };
        let OpenJob { job, owners, all_owners, .. } = self.open.insert(open);
        let owners = match &shard.owners {
            Owners::Span { start, len } => all_owners.slice(*start, *len),
            Owners::Keys(keys) => owners.get(keys)?,
        };
        let subset = Arc::new(Subset::new(&job.snapshot, owners));
        let computed = super::compute(transform, job, &subset);
        let report = Report {
            owners: subset.owners.len(),
            error: computed.as_ref().err().cloned(),
            log: job.take_log(),
            read_clock: job.read_clock.load(Ordering::Relaxed),
        };
        Ok(ShardOutput { report, outcomes: computed.unwrap_or_default() })
    }
}

impl OpenJob {
    fn new(bytes: &Arc<[u8]>) -> Result<Self> {
        let Description { store, world, commit, schema, tables, spec, hidden, identity, .. } =
            Description::from_bytes(bytes)?;
        let world =
            Store::open(&store, StoreOptions { create: false, ..StoreOptions::default() })?.world_by_id(&world)?;
        let mut binding = Binding::new(&schema, &spec)?;
        binding.hide(&hidden);
        let per = binding.per.clone().ok_or_else(|| Error::internal("a shard of a transform without `per`"))?;
        let snapshot = Snapshot::new(world.clone(), commit, schema, tables, world.write_lease()?);
        let owners = snapshot.table_by_id(per.id)?;
        let mut job = Job::new(binding, snapshot, identity);
        job.shares_cores = true;
        Ok(Self { description: bytes.clone(), job: Arc::new(job), all_owners: walk::all_rows(&owners)?, owners })
    }
}
