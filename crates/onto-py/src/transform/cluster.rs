//! Hands a run's shards to a Dask cluster, which decides where and when each is computed.

use onto_model::{Monitor, Result};
use onto_transform::{Shard, ShardOutput, Workers};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use super::worker::decode_reply;
use crate::error::in_python;

const POLL_SECONDS: f64 = 0.05;

/// An `ontoworld.transform._cluster.ClusterRun`.
pub struct Cluster {
    run: Py<PyAny>,
    capacity: usize,
}

impl Cluster {
    /// Connects, for the transform of a `Runnable`.
    pub fn connect(runnable: &Py<PyAny>, address: &str) -> Result<Self> {
        in_python(|py| {
            let run = runnable.call_method1(py, "on_cluster", (address,))?;
            Ok(Self { capacity: run.getattr(py, "capacity")?.extract(py)?, run })
        })
    }

    fn next_reply(&self) -> Result<Option<Vec<u8>>> {
        in_python(|py| {
            let reply: Option<Bound<'_, PyBytes>> =
                self.run.bind(py).call_method1("next_reply", (POLL_SECONDS,))?.extract()?;
            Ok(reply.map(|reply| reply.as_bytes().to_vec()))
        })
    }
}

impl Workers for Cluster {
    fn run(
        &mut self,
        shards: Vec<Shard>,
        monitor: &Monitor,
        done: &mut dyn FnMut(ShardOutput) -> Result<()>,
    ) -> Result<()> {
        let messages = shards.iter().map(Shard::to_bytes).collect::<Result<Vec<_>>>()?;
        in_python(|py| {
            let messages: Vec<_> = messages.into_iter().map(|message| PyBytes::new(py, &message)).collect();
            self.run.call_method1(py, "submit", (messages,)).map(drop)
        })?;
        let mut waiting = shards.len();
        while waiting > 0 {
            monitor.check()?;
            if let Some(reply) = self.next_reply()? {
                done(decode_reply(&reply)?)?;
                waiting -= 1;
            }
        }
        Ok(())
    }

    fn capacity(&self) -> usize {
        self.capacity
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        drop(in_python(|py| self.run.call_method0(py, "close").map(drop)));
    }
}
