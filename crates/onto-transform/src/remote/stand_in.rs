//! The engine's side: a transform whose code is elsewhere.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use arrow::array::RecordBatch;
use onto_model::{Error, Keys, Monitor, Result};
use serde::{Deserialize, Serialize};

use super::Link;
use super::messages::{Task, ToEngine, ToExecutor, receive_stream};
use crate::context::View;
use crate::frames::{Frames, Reader, malformed};
use crate::job::Job;
use crate::run::Limits;
use crate::shard::{Delivery, Owners, Part, describe};
use crate::writes::Writes;
use crate::{Context, Shard, ShardOutput, Transform, TransformSpec, Workers};

/// Ordering the graph takes longer than their number.
const MOST_OFFERS: usize = 2_000;
/// A declaration is kept with every checkpoint, which no quota counts.
const OFFER_BYTES: usize = 256 << 10;
/// After a time-out, the executor has this long to send what the code logged.
const LAST_WORDS: Duration = Duration::from_millis(500);

/// All that an engine needs to know of a transform, short of running it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Offer {
    /// Its declaration.
    pub spec: TransformSpec,
    /// Its fingerprint.
    pub fingerprint: Option<String>,
}

impl Offer {
    /// The offer of this transform.
    pub fn of(transform: &dyn Transform) -> Self {
        Self { spec: transform.spec().clone(), fingerprint: transform.fingerprint() }
    }
}

/// Takes the place of an offered transform.
pub struct StandIn {
    offer: Offer,
    /// Its place among the offers.
    number: usize,
    link: Option<Link>,
    /// Replies to an order that failed may still be on their way, and must not pass for those to the next.
    unanswered: Arc<AtomicBool>,
}

impl StandIn {
    /// One for each offer. Without a link they serve for status, graph and schedule, but cannot compute.
    pub fn for_each(offers: &[Offer], link: Option<&Link>) -> Result<Vec<Arc<dyn Transform>>> {
        if offers.len() > MOST_OFFERS {
            return Err(Error::invalid(format!("a run takes at most {MOST_OFFERS} transforms")));
        }
        if offers.iter().any(|offer| serde_json::to_vec(offer).is_ok_and(|text| text.len() > OFFER_BYTES)) {
            return Err(Error::invalid(format!("a transform's declaration takes more than {OFFER_BYTES} bytes")));
        }
        let unanswered = Arc::<AtomicBool>::default();
        let stand_in = |(number, offer): (usize, &Offer)| {
            Arc::new(Self { offer: offer.clone(), number, link: link.cloned(), unanswered: unanswered.clone() }) as _
        };
        Ok(offers.iter().enumerate().map(stand_in).collect())
    }

    /// What its code wrote for these owners, unchecked.
    pub(crate) fn compute_shard(&self, job: &Job, owners: Keys) -> Result<Vec<RecordBatch>> {
        let part = Part { number: 0, delivery: Delivery::Unsettled, owners: Owners::Keys(owners) };
        let task = Task::Shards { count: 1, workers: Some(1), progress: *job.progress.lock() };
        self.order(job, task, |frames| part.write(frames))?;
        let (_, body) = self.next_output(job, None)?.open(job)?;
        self.answered();
        body.unsettled()
    }

    /// Has the executor spread shards over `count` processes, or over its own cores.
    pub(crate) fn workers_for<'a>(&'a self, job: &'a Job, count: Option<usize>) -> Box<dyn Workers + 'a> {
        Box::new(Spread { stand_in: self, job, count })
    }

    fn link(&self) -> Result<&Link> {
        self.link.as_ref().ok_or_else(|| Error::invalid(format!("the code of '{}' is not loaded", self.spec().name)))
    }

    fn order(&self, job: &Job, task: Task, rest: impl FnOnce(&mut Frames) -> Result<()>) -> Result<()> {
        if self.unanswered.swap(true, Ordering::Relaxed) {
            return Err(Error::invalid("transforms must be loaded again after a run that failed"));
        }
        let time_left = job.deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        self.link()?.send(
            &ToExecutor::<()>::Order { transform: self.number, time_left, task },
            &job.monitor,
            |frames| {
                frames.bytes(&describe(job)?);
                rest(frames)
            },
        )
    }

    fn answered(&self) {
        self.unanswered.store(false, Ordering::Relaxed);
    }

    /// Streams that come first are written to `context`.
    fn next_output(&self, job: &Job, context: Option<&Context>) -> Result<ShardOutput> {
        let link = self.link()?;
        loop {
            let message = link.receive(&job.monitor).inspect_err(|_| self.hear_last_words(job))?;
            let mut reader = Reader(&message);
            match (reader.json()?, context) {
                (ToEngine::Output, _) => return ShardOutput::read(&mut reader),
                (ToEngine::Failed(error), _) => return Err(error),
                (ToEngine::Stream { output, source }, Some(context)) => {
                    context.write_stream(&output, &source, receive_stream(link.clone(), job.monitor.clone()))?;
                }
                _ => return Err(malformed()),
            }
        }
    }

    fn hear_last_words(&self, job: &Job) {
        let hear = || {
            let message = self.link()?.receive(&Limits::within(&Monitor::default(), Some(LAST_WORDS)).monitor)?;
            let mut reader = Reader(&message);
            reader.json::<ToEngine>()?;
            ShardOutput::read(&mut reader)?.open(job)
        };
        if job.deadline.is_some_and(|deadline| deadline <= Instant::now()) {
            drop(hear());
        }
    }
}

impl Transform for StandIn {
    fn spec(&self) -> &TransformSpec {
        &self.offer.spec
    }

    fn fingerprint(&self) -> Option<String> {
        self.offer.fingerprint.clone()
    }

    fn compute(&self, context: &mut Context) -> Result<()> {
        let job = context.job();
        let since = if let View::Since(changed) = context.view() { Some(changed) } else { None };
        let task = Task::Whole { since: since.is_some() };
        self.order(job, task, |frames| since.map_or(Ok(()), |changed| changed.write(&job.binding, frames)))?;
        let batches = self.next_output(job, Some(context))?.open(job)?.1.unsettled()?;
        self.answered();
        if batches.len() != job.binding.outputs.len() {
            return Err(malformed());
        }
        let mut received = job.binding.outputs.iter().zip(&batches).filter(|(_, batch)| batch.num_rows() > 0);
        received.try_for_each(|(output, batch)| context.accept(&output.name, Writes::received(output, batch)?))
    }

    fn stand_in(&self) -> Option<&StandIn> {
        Some(self)
    }
}

struct Spread<'a> {
    stand_in: &'a StandIn,
    job: &'a Job,
    count: Option<usize>,
}

impl Workers for Spread<'_> {
    fn run(&mut self, shards: Vec<Shard>, _: &Monitor, done: &mut dyn FnMut(ShardOutput) -> Result<()>) -> Result<()> {
        let task = Task::Shards { count: shards.len(), workers: self.count, progress: *self.job.progress.lock() };
        self.stand_in.order(self.job, task, |frames| shards.iter().try_for_each(|shard| shard.part.write(frames)))?;
        shards.iter().try_for_each(|_| done(self.stand_in.next_output(self.job, None)?))?;
        self.stand_in.answered();
        Ok(())
    }
}
