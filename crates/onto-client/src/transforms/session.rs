//! One call that takes transforms, from the request to the results.

use std::sync::Arc;
use std::time::{Duration, Instant};

use onto_model::{Error, Monitor, Observer, Result};
use onto_service::lending::{Call, Code, Executor, Finished, Link, Notice, Offer, Origin, Preview, Request};
use onto_service::schedule::{Launcher, ScheduleEvent};
use onto_service::{Applied, Transform, TransformResult};

use super::line::ServerLine;
use super::objects::objects_of;
use crate::world::RemoteWorld;

/// How long a cancelled run waits to hear that the server has cleaned up, or that it had landed already.
const PARTING: Duration = Duration::from_secs(10);

/// What a schedule needs of this process.
pub(super) struct Scheduling<'a> {
    pub launcher: &'a dyn Launcher,
    pub report: &'a mut dyn FnMut(&ScheduleEvent),
}

impl RemoteWorld {
    /// Has the server make `call` with these transforms, and computes for it meanwhile.
    pub(super) fn lend(
        &self,
        transforms: Vec<&dyn Transform>,
        call: Call,
        monitor: &Monitor,
        scheduling: Option<Scheduling<'_>>,
    ) -> Result<Applied> {
        let line = Arc::new(ServerLine::open(&self.connection, &self.id, monitor)?);
        let link = Link::new(line.clone());
        link.say(&Request { offers: transforms.iter().copied().map(Offer::of).collect(), call }, monitor)?;
        let (objects, origin) = (objects_of(&self.connection, &self.id), self.connection.served_world(&self.id));
        let mut executor = Executor::new(link.clone(), Code { transforms, objects, origin: Origin::Server(origin) });
        let finished = serve(&mut executor, &link, monitor, scheduling).or_else(|error| {
            if monitor.check().is_ok() {
                return Err(error);
            }
            line.cancel();
            last_word(&link).map_err(|_| error)
        })?;
        let with_diff = |(run, summary): (TransformResult, Option<_>)| {
            let diff =
                summary.map(|summary| link.receive_batches(monitor).map(|cells| Preview::Received { summary, cells }));
            Ok(TransformResult { diff: diff.transpose()?, ..run })
        };
        Ok(Applied { merge: finished.merge, runs: finished.runs.into_iter().map(with_diff).collect::<Result<_>>()? })
    }
}

fn serve(
    executor: &mut Executor<'_>,
    link: &Link,
    monitor: &Monitor,
    mut scheduling: Option<Scheduling<'_>>,
) -> Result<Finished> {
    loop {
        match (executor.serve(monitor)?, &mut scheduling) {
            (Notice::Finished(finished), _) => return Ok(*finished),
            (Notice::Event(event), Some(scheduling)) => (scheduling.report)(&event),
            (Notice::Launch(name), Some(scheduling)) => {
                link.say(&scheduling.launcher.launch(&name, monitor), monitor)?
            }
            (_, None) => return Err(Error::internal("the server took a run for a schedule")),
        }
    }
}

/// The results of a cancelled call that had landed all the same.
fn last_word(link: &Link) -> Result<Finished> {
    let patience = Monitor::new(Arc::new(Until(Instant::now() + PARTING)));
    loop {
        if let Some(Notice::Finished(finished)) = link.next_notice(&patience)? {
            return Ok(*finished);
        }
    }
}

struct Until(Instant);

impl Observer for Until {
    fn check(&self) -> Result<()> {
        if Instant::now() < self.0 { Ok(()) } else { Err(Error::timeout("the server did not answer")) }
    }
}
