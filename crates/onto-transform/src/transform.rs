//! The traits that transform authors and language bindings implement.

use onto_model::{Error, Monitor, Result};

use crate::remote::StandIn;
use crate::{Context, Shard, ShardOutput, TransformSpec};

/// Code that declares what it reads and writes, and lands whole or not at all.
pub trait Transform: Send + Sync {
    /// The declaration. It must not change while the value lives.
    fn spec(&self) -> &TransformSpec;

    /// Text that differs whenever the code or its settings do. With `None`, every run is full.
    fn fingerprint(&self) -> Option<String>;

    /// Reads the inputs and writes the outputs. Under `per` it is called once for each shard.
    fn compute(&self, context: &mut Context) -> Result<()>;

    /// Starts up to `count` workers for one run, or gives `None` to keep it in this process.
    fn workers(&self, _count: usize) -> Result<Option<Box<dyn Workers + '_>>> {
        Ok(None)
    }

    /// Connects to the cluster at `address`, whose workers then compute every shard of one run.
    fn cluster(&self, _address: &str) -> Result<Box<dyn Workers + '_>> {
        Err(Error::invalid(format!("'{}' cannot be sent to a cluster", self.spec().name)))
    }

    /// Itself, if it only stands in for code in another process.
    fn stand_in(&self) -> Option<&StandIn> {
        None
    }
}

/// Runs shards outside the calling thread. Dropping it stops whatever it started.
pub trait Workers {
    /// Has [`Worker::run`](crate::Worker::run) called on every shard, and hands each result to
    /// `done`, in any order. Stops at the first error, or when `monitor` is cancelled.
    fn run(
        &mut self,
        shards: Vec<Shard>,
        monitor: &Monitor,
        done: &mut dyn FnMut(ShardOutput) -> Result<()>,
    ) -> Result<()>;

    /// How many shards a cluster computes at once.
    fn capacity(&self) -> usize {
        1
    }
}
