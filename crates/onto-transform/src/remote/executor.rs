//! The side that has the code: computing what an engine elsewhere orders.

use std::sync::Arc;
use std::time::Duration;

use onto_model::{Error, Monitor, Observer, Result};
use onto_storage::{Objects, parallel};
use serde::de::DeserializeOwned;

use super::messages::{Task, ToEngine, ToExecutor};
use super::{Link, Origin};
use crate::context::{Streams, View};
use crate::frames::{Reader, malformed};
use crate::job::Job;
use crate::plan::Changed;
use crate::run::Limits;
use crate::shard::{Body, OpenJob, Part, open_job};
use crate::{Context, Shard, ShardOutput, Transform};

/// Transforms, and what they read from.
pub struct Code<'a> {
    /// In the order in which they were offered.
    pub transforms: Vec<&'a dyn Transform>,
    /// The world's objects.
    pub objects: Objects,
    /// How worker processes reach the same objects.
    pub origin: Origin,
}

/// Answers the [`StandIn`](super::StandIn)s at the other end of a link.
pub struct Executor<'a> {
    link: Link,
    code: Code<'a>,
    open: Option<OpenJob>,
}

impl<'a> Executor<'a> {
    /// An executor that has had no order yet.
    pub fn new(link: Link, code: Code<'a>) -> Self {
        Self { link, code, open: None }
    }

    /// Carries out orders until the other side [tells](Link::tell) it something.
    pub fn serve<T: DeserializeOwned>(&mut self, monitor: &Monitor) -> Result<T> {
        let needed = Monitor::new(Arc::new(WhileNeeded { link: self.link.clone(), inner: monitor.clone() }));
        loop {
            let message = self.link.receive(monitor)?;
            let mut reader = Reader(&message);
            let (transform, time_left, task) = match reader.json()? {
                ToExecutor::Notice(notice) => return Ok(notice),
                ToExecutor::Order { transform, time_left, task } => (transform, time_left, task),
            };
            if let Err(error) = self.carry_out(transform, task, &mut reader, (&needed, time_left)) {
                // If this cannot be sent, the next message says why.
                drop(self.link.say(&ToEngine::Failed(error), &needed));
            }
        }
    }

    fn carry_out(
        &mut self,
        transform: usize,
        task: Task,
        reader: &mut Reader<'_>,
        (monitor, time_left): (&Monitor, Option<Duration>),
    ) -> Result<()> {
        let Self { link, code, open } = self;
        let transform = *code.transforms.get(transform).ok_or_else(malformed)?;
        let (description, limits) = (Arc::<[u8]>::from(reader.bytes()?), Limits::within(monitor, time_left));
        let job = || -> Result<Job> {
            let mut job = open_job(&description, code.objects.clone())?;
            (job.monitor, job.deadline) = (limits.monitor.clone(), limits.deadline);
            Ok(job)
        };
        let send = |output: ShardOutput| link.send(&ToEngine::Output, monitor, |frames| output.write(frames));
        let (count, workers, (mut done, total)) = match task {
            Task::Whole { since } => return send(whole(transform, Arc::new(job()?), since.then_some(reader), link)?),
            Task::Shards { count, workers, progress } => (count, workers.unwrap_or_else(parallel::cores), progress),
        };
        let parts = (0..count).map(|_| Part::read(reader)).collect::<Result<Vec<_>>>()?;
        let sizes: Vec<_> = parts.iter().map(Part::size).collect();
        let mut reply = |output: ShardOutput| {
            done += sizes.get(output.shard()).map_or(0, |size| *size as u64);
            // A trial of a few owners comes before there is a total.
            if done <= total {
                monitor.progress(&transform.spec().name, done, Some(total));
            }
            send(output)
        };
        if let Some(mut workers) = if workers > 1 { transform.workers(workers)? } else { None } {
            let origin = Arc::new(code.origin.clone());
            let shards = parts.into_iter().map(|part| Shard { origin: origin.clone(), job: description.clone(), part });
            return workers.run(shards.collect(), &limits.monitor, &mut reply);
        }
        let ready = match open.take().filter(|open| open.description == description) {
            Some(ready) => ready,
            None => OpenJob::new(description.clone(), job()?)?,
        };
        let ready = open.insert(ready);
        parts.iter().try_for_each(|part| {
            let output = ready.run(part, transform);
            let failure = output.failure().cloned();
            reply(output).and(failure.map_or(Ok(()), Err))
        })
    }
}

fn whole(transform: &dyn Transform, job: Arc<Job>, since: Option<&mut Reader<'_>>, link: &Link) -> Result<ShardOutput> {
    let changed = since.map(|reader| Changed::read(&job, reader)).transpose()?;
    let written =
        Context::call(transform, &job, changed.map_or(View::Everything, View::Since), Streams::To(link.clone()));
    let body = written.map(|written| Body::Unsettled(written.outputs.into_iter().map(|writes| writes.0).collect()));
    Ok(ShardOutput::new(0, &job, body))
}

/// An engine that speaks before its order is answered has ended the run.
struct WhileNeeded {
    link: Link,
    inner: Monitor,
}

impl Observer for WhileNeeded {
    fn progress(&self, stage: &str, done: u64, total: Option<u64>) {
        self.inner.progress(stage, done, total);
    }

    fn check(&self) -> Result<()> {
        self.inner.check()?;
        if self.link.has_news() { Err(Error::cancelled("the run has ended")) } else { Ok(()) }
    }
}
