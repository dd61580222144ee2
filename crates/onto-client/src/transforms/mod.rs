//! Transforms on a server's world. Their code runs here; the server plans, checks and lands what it writes.

mod line;
mod objects;
mod session;

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use onto_model::merge::MergeOptions;
use onto_model::records::RunRecord;
use onto_model::{Error, ErrorKind, Monitor, Result};
use onto_proto::v1::transform_service_client::TransformServiceClient as Client;
use onto_proto::{from_all, v1};
use onto_service::lending::{Call, Offer, of_preview};
use onto_service::schedule::{Launcher, ScheduleEvent, ScheduleOptions};
use onto_service::{Applied, Data, Difference, Graph, RunOptions, Status, Transform, TransformResult, Transforms};

use crate::paging::all_pages;
use crate::transport::rpc;
use crate::world::RemoteWorld;
pub use objects::reach_server;
use session::Scheduling;

/// How long a scheduler that has lost its server waits before it tries again.
const RECONNECT_AFTER: Duration = Duration::from_secs(1);

impl RemoteWorld {
    pub(crate) fn apply_scenario_recomputing(
        &self,
        name: &str,
        merge: &MergeOptions,
        transforms: &[Arc<dyn Transform>],
        options: &RunOptions,
    ) -> Result<Applied> {
        let call = Call::Apply { scenario: name.into(), merge: merge.clone(), options: without_cluster(options)? };
        self.lend(borrowed(transforms), call, &options.monitor, None)
    }
}

impl Transforms for RemoteWorld {
    fn run(&self, branch: &str, transform: &dyn Transform, options: &RunOptions) -> Result<TransformResult> {
        let call = Call::Run { branch: branch.into(), options: without_cluster(options)? };
        let Applied { mut runs, .. } = self.lend(vec![transform], call, &options.monitor, None)?;
        runs.pop().ok_or_else(|| Error::internal("the server sent no result for a run"))
    }

    fn run_all(
        &self,
        branch: &str,
        transforms: &[Arc<dyn Transform>],
        names: &[String],
        options: &RunOptions,
    ) -> Result<Vec<TransformResult>> {
        let call = Call::RunAll { branch: branch.into(), names: names.to_vec(), options: without_cluster(options)? };
        Ok(self.lend(borrowed(transforms), call, &options.monitor, None)?.runs)
    }

    fn run_diff(&self, result: &TransformResult) -> Result<Option<Arc<dyn Difference>>> {
        result.diff.as_ref().map(of_preview).transpose()
    }

    fn status(&self, at: &str, transforms: &[Arc<dyn Transform>]) -> Result<Vec<Status>> {
        let offers: Vec<_> = borrowed(transforms).into_iter().map(Offer::of).collect();
        let offers = Some(onto_proto::transforms::to_offers(&offers)?);
        let request = v1::GetTransformStatusRequest { world: self.id.clone(), at: at.into(), offers };
        from_all(self.call(request, rpc!(Client::get_transform_status))?.statuses)
    }

    fn graph(&self, at: &str, transforms: &[Arc<dyn Transform>]) -> Result<Graph> {
        let specs: Vec<_> = transforms.iter().map(|transform| transform.spec()).collect();
        Graph::new(&self.snapshot(at)?.schema(), &specs)
    }

    fn runs(&self, transform: Option<&str>, limit: usize) -> Result<Vec<RunRecord>> {
        all_pages(Some(limit), |page_size, page_token| {
            let (world, transform) = (self.id.clone(), transform.map(Into::into));
            let page =
                self.call(v1::ListRunsRequest { world, transform, page_size, page_token }, rpc!(Client::list_runs))?;
            Ok((page.runs, page.next_page_token))
        })
    }

    fn run_record(&self, id: &str) -> Result<RunRecord> {
        self.call(v1::GetRunRequest { world: self.id.clone(), id: id.into() }, rpc!(Client::get_run))?.try_into()
    }

    fn schedule(
        &self,
        branch: &str,
        transforms: &[Arc<dyn Transform>],
        options: ScheduleOptions,
        launcher: &dyn Launcher,
        report: &mut dyn FnMut(&ScheduleEvent),
    ) -> Result<()> {
        let mut trouble = None;
        loop {
            let call = Call::Schedule { branch: branch.into(), options: options.clone() };
            let scheduling = Scheduling { launcher, report: &mut *report };
            match self.lend(borrowed(transforms), call, &options.monitor, Some(scheduling)) {
                Err(_) if !options.once && options.monitor.check().is_err() => return Ok(()),
                // Nobody may be there to start the scheduler again when the server is back.
                Err(error) if !options.once && error.kind == ErrorKind::Unavailable => {
                    if trouble.replace(error.clone()).as_ref() != Some(&error) {
                        report(&ScheduleEvent::Trouble { time: SystemTime::now().into(), error: error.to_string() });
                    }
                    pause(&options.monitor);
                }
                ended => return ended.map(drop),
            }
        }
    }
}

fn borrowed(transforms: &[Arc<dyn Transform>]) -> Vec<&dyn Transform> {
    transforms.iter().map(AsRef::as_ref).collect()
}

fn without_cluster(options: &RunOptions) -> Result<RunOptions> {
    match options.cluster {
        None => Ok(options.clone()),
        Some(_) => Err(Error::invalid("a cluster stages its results in the store, which a server does not allow")
            .with_hint("connect to the store itself: its postgres://… address, or a folder that every worker sees")),
    }
}

fn pause(monitor: &Monitor) {
    let began = Instant::now();
    while began.elapsed() < RECONNECT_AFTER && monitor.check().is_ok() {
        std::thread::sleep(RECONNECT_AFTER / 20);
    }
}
