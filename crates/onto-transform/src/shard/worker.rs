//! The worker's side: opening a run's state once, and computing its shards.

use std::sync::Arc;

use onto_model::{Error, Result};
use onto_storage::{Rows, Table};

use super::wire::open_job;
use super::{Body, Delivery, Owners, Part, ReachServer, Shard, ShardOutput};
use crate::Transform;
use crate::job::Job;
use crate::walk::{self, Subset};

/// Computes shards. It keeps the store open, and whole inputs loaded, from one shard of a run to the next.
pub struct Worker {
    reach: ReachServer,
    open: Option<OpenJob>,
}

/// A job with `per`, ready for any of its shards.
pub(crate) struct OpenJob {
    pub description: Arc<[u8]>,
    job: Arc<Job>,
    owners: Table,
    all_owners: Rows,
}

impl Default for Worker {
    fn default() -> Self {
        Self::reaching(|_| Err(Error::invalid("this worker cannot read from a server")))
    }
}

impl Worker {
    /// A worker for stores that it can open itself.
    pub fn new() -> Self {
        Self::default()
    }

    /// A worker that can also read from a server.
    pub fn reaching(reach: ReachServer) -> Self {
        Self { reach, open: None }
    }

    /// Computes one shard. A failure of the transform is inside the output, beside what it logged.
    pub fn run(&mut self, shard: &Shard, transform: &dyn Transform) -> Result<ShardOutput> {
        let open = match self.open.take().filter(|open| open.description == shard.job) {
            Some(open) => open,
            None => {
                let mut job = open_job(&shard.job, shard.origin.open(self.reach)?)?;
                job.shares_cores = true;
                OpenJob::new(shard.job.clone(), job)?
            }
        };
        Ok(self.open.insert(open).run(&shard.part, transform))
    }
}

impl OpenJob {
    pub fn new(description: Arc<[u8]>, job: Job) -> Result<Self> {
        let per = job.binding.per.as_ref().ok_or_else(|| Error::internal("a shard of a transform without `per`"))?;
        let owners = job.snapshot.table_by_id(per.id)?;
        Ok(Self { description, job: Arc::new(job), all_owners: walk::all_rows(&owners)?, owners })
    }

    pub fn run(&self, part: &Part, transform: &dyn Transform) -> ShardOutput {
        ShardOutput::new(part.number, &self.job, self.compute(part, transform))
    }

    fn compute(&self, part: &Part, transform: &dyn Transform) -> Result<Body> {
        let job = &self.job;
        let owners = match &part.owners {
            Owners::Span { start, len } => self.all_owners.slice(*start, *len),
            Owners::Keys(keys) => self.owners.get(keys)?,
        };
        let subset = Arc::new(Subset::new(&job.snapshot, owners));
        match part.delivery {
            Delivery::Settled => super::compute(transform, job, &subset).map(Body::Settled),
            Delivery::Staged => Body::stage(super::compute(transform, job, &subset)?, job.snapshot.objects()),
            Delivery::Unsettled => super::compute_unsettled(transform, job, &subset).map(Body::Unsettled),
        }
    }
}
