//! The scheduler, for a Python caller. Its runs are made in the caller's process.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use onto_model::{Error, Monitor, Observer, Result};
use onto_service::schedule::{Launcher, ScheduleEvent, ScheduleOptions};
use onto_service::{RunOptions, Transform, World};
use pyo3::prelude::*;

use crate::error::OrRaise;
use crate::plain;
use crate::work::interruptible;

/// `watch`, `once`, `retries`, and the seconds of `retry_delay` and `poll`.
pub type Settings = (bool, bool, u32, f64, f64);

/// Schedules until Ctrl-C, or until `report` raises. It is given each event's fields and its text.
pub fn schedule(
    world: &dyn World,
    branch: &str,
    transforms: &[Arc<dyn Transform>],
    (watch, once, retries, retry_delay, poll): Settings,
    report: &Bound<'_, PyAny>,
) -> PyResult<()> {
    let seconds =
        |value| Duration::try_from_secs_f64(value).map_err(|cause| Error::invalid(cause.to_string())).or_raise();
    let (retry_delay, poll_interval) = (seconds(retry_delay)?, seconds(poll)?);
    let (py, report, raised) = (report.py(), report.as_unbound(), Arc::new(OnceLock::new()));
    let ended = interruptible(py, |signals| {
        let monitor = Monitor::new(Arc::new(UntilRaised { raised: raised.clone(), signals: signals.clone() }));
        let options = ScheduleOptions { watch, once, retries, retry_delay, poll_interval, monitor };
        let mut tell = |event: &ScheduleEvent| {
            let told =
                Python::attach(|py| report.call1(py, (plain::to_python(py, event)?, event.to_string())).map(drop));
            drop(told.map_err(|exception| raised.set(exception)));
        };
        world.schedule(branch, transforms, options, &InProcess { world, branch, transforms }, &mut tell)?;
        signals.check()
    });
    raised.get().map_or(ended, |exception| Err(exception.clone_ref(py)))
}

struct UntilRaised {
    raised: Arc<OnceLock<PyErr>>,
    signals: Monitor,
}

impl Observer for UntilRaised {
    fn check(&self) -> Result<()> {
        self.raised.get().map_or_else(|| self.signals.check(), |_| Err(Error::cancelled("on_event raised")))
    }
}

struct InProcess<'a> {
    world: &'a dyn World,
    branch: &'a str,
    transforms: &'a [Arc<dyn Transform>],
}

impl Launcher for InProcess<'_> {
    fn launch(&self, transform: &str, monitor: &Monitor) -> Result<()> {
        let options = RunOptions { monitor: monitor.clone(), ..RunOptions::default() };
        let results = self.world.run_all(self.branch, self.transforms, &[transform.to_owned()], &options)?;
        results.into_iter().try_for_each(|result| result.into_result().map(drop))
    }
}
