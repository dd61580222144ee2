//! What `compute` is given: its inputs, a place for its writes, and facts about the run.

mod reads;
mod writes;

use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use chrono::{DateTime, Utc};
use onto_core::Transaction;
use onto_model::{Monitor, Result};
use parking_lot::Mutex;

use crate::job::Job;
use crate::plan::Changed;
use crate::remote::Link;
use crate::walk::Subset;
use crate::writes::{Buffer, Writes};
use crate::{Collection, Transform};
pub use writes::ChangeSummary;

/// A handle on one call of `compute`. Reads show the run's snapshot, never its own writes.
/// Inputs and outputs go by their declared names.
#[derive(Clone)]
pub struct Context(Arc<Call>);

struct Call {
    job: Arc<Job>,
    view: View,
    narrowed: Vec<OnceLock<Collection>>,
    /// `None` once `compute` has returned.
    sink: Mutex<Option<Sink>>,
}

/// What part of the world one call is about.
pub(crate) enum View {
    Everything,
    /// Everything, with what differs from the checkpoint.
    Since(Changed),
    Subset(Arc<Subset>),
}

/// Where the outputs that a call streams go.
pub(crate) enum Streams {
    Refused,
    Into(Box<Transaction>),
    /// To an engine in another process.
    To(Link),
}

/// Where one call's writes go.
struct Sink {
    buffers: Vec<Buffer>,
    summary: ChangeSummary,
    streams: Streams,
    streamed: Vec<Option<u64>>,
}

/// What one call wrote, for each output.
pub(crate) struct Written {
    pub outputs: Vec<Writes>,
    /// What the call was given, with its streamed outputs in it.
    pub streams: Streams,
    /// The number of rows, where the output was streamed.
    pub streamed: Vec<Option<u64>>,
}

impl Context {
    /// Calls `compute` once.
    pub(crate) fn call(transform: &dyn Transform, job: &Arc<Job>, view: View, streams: Streams) -> Result<Written> {
        job.monitor.check()?;
        let outputs = &job.binding.outputs;
        let buffers = outputs.iter().map(Buffer::new).collect();
        let sink = Sink { buffers, summary: ChangeSummary::default(), streams, streamed: vec![None; outputs.len()] };
        let narrowed = job.binding.inputs.iter().map(|_| OnceLock::new()).collect();
        let context = Self(Arc::new(Call { job: job.clone(), view, narrowed, sink: Mutex::new(Some(sink)) }));
        let computed = transform.compute(&mut context.clone());
        if let Err(error) = job.monitor.check().and(computed) {
            // A call that was given up on may still hold the lock.
            drop(context.0.sink.try_lock().map(|mut sink| sink.take()));
            return Err(error);
        }
        let sink = context.0.sink.lock().take().ok_or_else(writes::finished)?;
        let outputs = sink.buffers.into_iter().zip(outputs).map(|(buffer, output)| buffer.finish(output));
        Ok(Written { outputs: outputs.collect::<Result<_>>()?, streams: sink.streams, streamed: sink.streamed })
    }

    pub(crate) fn job(&self) -> &Job {
        &self.0.job
    }

    pub(crate) fn view(&self) -> &View {
        &self.0.view
    }

    /// Identifies the run. Every shard sees the same id.
    pub fn run_id(&self) -> &str {
        &self.0.job.identity.run_id
    }

    /// The run's temporary branch.
    pub fn branch(&self) -> &str {
        &self.0.job.identity.branch
    }

    /// When the run began. A transform that reads this always runs in full.
    pub fn now(&self) -> DateTime<Utc> {
        self.0.job.read_clock.store(true, Ordering::Relaxed);
        self.0.job.identity.now
    }

    /// Fails once the run is cancelled or out of time. Long loops should check it.
    pub fn monitor(&self) -> &Monitor {
        &self.0.job.monitor
    }

    /// When the run times out, if it has a limit.
    pub fn deadline(&self) -> Option<Instant> {
        self.0.job.deadline
    }

    /// Adds to the output that is kept with the run, whether it succeeds or not.
    pub fn log(&self, text: &str) {
        self.0.job.log(text);
    }
}
