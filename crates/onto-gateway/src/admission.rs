//! Admitting work, or refusing it at once.

use std::sync::Arc;
use std::time::Duration;

use onto_model::{Error, Result};
use prometheus_client::metrics::gauge::Gauge;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::{Limits, Metrics};

/// A call that has waited this long is better refused, so that its client can go elsewhere.
const LONGEST_WAIT: Duration = Duration::from_secs(5);

pub(crate) struct Admission {
    working: Arc<Semaphore>,
    waiting: Semaphore,
    streams: Arc<Semaphore>,
    limits: Limits,
}

/// A place among those that a limit allows. Dropping it frees the place.
pub struct Held {
    _permit: OwnedSemaphorePermit,
    count: Gauge,
}

impl Held {
    fn new(permit: OwnedSemaphorePermit, count: &Gauge) -> Self {
        count.inc();
        Self { _permit: permit, count: count.clone() }
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        self.count.dec();
    }
}

impl Admission {
    pub fn new(limits: Limits) -> Self {
        let places = |count: usize| Semaphore::new(count.min(Semaphore::MAX_PERMITS));
        let (working, streams) = (places(limits.concurrent).into(), places(limits.open_streams).into());
        Self { working, waiting: places(limits.queued), streams, limits }
    }

    pub async fn work(&self, metrics: &Metrics) -> Result<Held> {
        let permit = match self.working.clone().try_acquire_owned() {
            Ok(permit) => Some(permit),
            Err(_) => self.wait().await,
        };
        permit
            .map(|permit| Held::new(permit, &metrics.working))
            .ok_or_else(|| busy(metrics, &format!("working on {} calls", self.limits.concurrent)))
    }

    async fn wait(&self) -> Option<OwnedSemaphorePermit> {
        let _place = self.waiting.try_acquire().ok()?;
        tokio::time::timeout(LONGEST_WAIT, self.working.clone().acquire_owned()).await.ok()?.ok()
    }

    pub fn stream(&self, metrics: &Metrics) -> Result<Held> {
        let permit = self.streams.clone().try_acquire_owned();
        let full = |_| busy(metrics, &format!("holding {} streams open", self.limits.open_streams));
        permit.map(|permit| Held::new(permit, &metrics.open_streams)).map_err(full)
    }
}

fn busy(metrics: &Metrics, doing: &str) -> Error {
    metrics.refused.inc();
    Error::unavailable(format!("the server is busy: it is {doing}, which is its limit"))
        .with_hint("try again shortly, or ask the operator to raise the limit")
}
