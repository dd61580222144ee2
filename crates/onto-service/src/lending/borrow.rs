//! The server's side: making a client's call with stand-ins for its transforms.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use onto_model::merge::{MergeOptions, MergeOutcome};
use onto_model::records::Role;
use onto_model::{Error, ErrorKind, Monitor, ObjectId, Result};
use onto_transform::schedule::{Launcher, ScheduleOptions};

use super::{Call, FileKind, Finished, Line, Link, Notice, Request, StandIn};
use crate::{Applied, EmbeddedWorld, RunOptions, Scenarios, Transform, TransformResult, Transforms};

/// What one call of `compute` may send back, however small the memory budget is.
const LEAST_MESSAGE_LIMIT: usize = 64 << 20;
const SHORTEST_POLL: Duration = Duration::from_millis(20);

impl EmbeddedWorld {
    /// Carries out the [`Request`] of the client at the other end of `line`.
    ///
    /// A run stops when `monitor` is cancelled. A schedule, which never ends by itself, stops with `endless`.
    pub fn borrow_transforms(&self, line: Arc<dyn Line>, monitor: &Monitor, endless: &Monitor) -> Result<()> {
        let budget = self.core(Role::Writer)?.objects().tuning().memory_bytes;
        let link = Link::limited(line, budget.max(LEAST_MESSAGE_LIMIT));
        let Request { offers, call } = link.hear(endless)?;
        let transforms = StandIn::for_each(&offers, Some(&link))?;
        let watched = |options| RunOptions { monitor: monitor.clone(), cluster: None, ..options };
        let just = |runs| Applied { merge: MergeOutcome::default(), runs };
        let Applied { merge, runs } = match call {
            Call::Run { branch, options } => {
                let [only] = transforms.as_slice() else { return Err(Error::invalid("a run is of one transform")) };
                just(vec![self.run(&branch, only.as_ref(), &watched(options))?])
            }
            Call::RunAll { branch, names, options } => {
                just(self.run_all(&branch, &transforms, &names, &watched(options))?)
            }
            Call::Apply { scenario, merge, options } => {
                let merge = MergeOptions { monitor: monitor.clone(), ..merge };
                self.apply_scenario(&scenario, &merge, &transforms, &watched(options))?
            }
            Call::Schedule { branch, options } => {
                self.schedule_for_client(&branch, &transforms, options, &link, endless)?;
                just(Vec::new())
            }
        };
        // What has landed is reported, even to a client that has meanwhile asked to stop.
        self.report(&link, merge, runs, &Monitor::default())
    }

    /// Part of a file of the world or, with no `kind`, a whole object from the catalog.
    pub fn read_object(&self, id: ObjectId, kind: Option<FileKind>, range: Range<u64>) -> Result<Vec<u8>> {
        let objects = self.core(Role::Reader)?.objects();
        let content = match kind.map(|kind| objects.files().read(id, kind, range)) {
            None => objects.inline().read(id)?,
            // The id and the range are the client's, so a file that lacks them is not thereby damaged.
            Some(Err(error)) if error.kind == ErrorKind::Corrupt => None,
            Some(read) => Some(read?),
        };
        content.map(Into::into).ok_or_else(|| {
            Error::not_found(format!("the world has no object {id} with these bytes"))
                .with_hint("if a run asked for it, `onto verify` checks the world")
        })
    }

    fn schedule_for_client(
        &self,
        branch: &str,
        transforms: &[Arc<dyn Transform>],
        options: ScheduleOptions,
        link: &Link,
        monitor: &Monitor,
    ) -> Result<()> {
        let (once, poll_interval) = (options.once, options.poll_interval.max(SHORTEST_POLL));
        let options = ScheduleOptions { poll_interval, monitor: monitor.clone(), ..options };
        // A client that cannot be told has gone, and that cancels the monitor.
        let mut report = |event: &_| drop(link.tell(&Notice::Event(Clone::clone(event)), monitor));
        self.schedule(branch, transforms, options, &OnClient(link), &mut report)?;
        if once { Ok(()) } else { monitor.check() }
    }

    fn report(&self, link: &Link, merge: MergeOutcome, runs: Vec<TransformResult>, monitor: &Monitor) -> Result<()> {
        let diffs = runs.iter().map(|run| self.run_diff(run)).collect::<Result<Vec<_>>>()?;
        let summaries = diffs.iter().map(|diff| diff.as_ref().map(|diff| serde_json::json!(diff.summary())));
        link.tell(
            &Notice::Finished(Box::new(Finished { merge, runs: runs.into_iter().zip(summaries).collect() })),
            monitor,
        )?;
        diffs.iter().flatten().try_for_each(|diff| link.send_batches(diff.cells()?, monitor))
    }
}

struct OnClient<'a>(&'a Link);

impl Launcher for OnClient<'_> {
    fn launch(&self, transform: &str, monitor: &Monitor) -> Result<()> {
        self.0.tell(&Notice::Launch(transform.to_owned()), monitor)?;
        self.0.hear::<Result<()>>(monitor)?
    }
}
