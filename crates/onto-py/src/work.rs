//! Running work with the GIL released, so that other threads go on and Ctrl-C is heard.

use std::sync::Arc;
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use onto_model::{Error, Monitor, Observer, Result};
use parking_lot::{Mutex, MutexGuard};
use pyo3::prelude::*;
use serde::Serialize;

use crate::error::OrRaise;
use crate::plain;
use crate::response::Object;

/// Taking the GIL can mean waiting for another thread's turn to end, so it is done seldom.
const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);

/// Runs short work with the GIL released.
pub fn released<T: Send>(py: Python<'_>, work: impl FnOnce() -> Result<T> + Send) -> PyResult<T> {
    py.detach(work).or_raise()
}

/// Runs short work whose result is a plain record.
pub fn fetch<T: Serialize + Send>(py: Python<'_>, work: impl FnOnce() -> Result<T> + Send) -> PyResult<Object<'_>> {
    plain::to_python(py, &released(py, work)?)
}

/// Runs long work with the GIL released. Its monitor stops it when a signal handler raises.
pub fn interruptible<T: Send>(py: Python<'_>, work: impl FnOnce(&Monitor) -> Result<T> + Send) -> PyResult<T> {
    let signals = Arc::new(Signals::default());
    let monitor = Monitor::new(signals.clone());
    signals.during(py, || work(&monitor))
}

/// Runs Python's signal handlers when the calling thread asks, and tells every thread of the outcome.
pub struct Signals(Mutex<Watch>);

struct Watch {
    caller: ThreadId,
    last_look: Instant,
    raised: Option<PyErr>,
}

impl Default for Signals {
    fn default() -> Self {
        Self(Mutex::new(Watch { caller: thread::current().id(), last_look: Instant::now(), raised: None }))
    }
}

impl Signals {
    /// Runs `work` with the GIL released. If a handler raised meanwhile, that exception is the result.
    pub fn during<T: Send>(&self, py: Python<'_>, work: impl FnOnce() -> Result<T> + Send) -> PyResult<T> {
        self.0.lock().caller = thread::current().id();
        let result = py.detach(work);
        let raised = self.0.lock().raised.take();
        raised.map_or_else(|| result.or_raise(), Err)
    }

    /// Whether a handler has raised, as the default one does for Ctrl-C.
    fn interrupted(&self) -> bool {
        let mut watch = self.0.lock();
        let is_due = watch.caller == thread::current().id() && watch.last_look.elapsed() >= SIGNAL_INTERVAL;
        if is_due && watch.raised.is_none() {
            // Whoever holds the GIL may be waiting for this lock.
            watch.raised = MutexGuard::unlocked(&mut watch, || Python::attach(|py| py.check_signals()).err());
            watch.last_look = Instant::now();
        }
        watch.raised.is_some()
    }
}

impl Observer for Signals {
    fn check(&self) -> Result<()> {
        if self.interrupted() { Err(Error::cancelled("interrupted")) } else { Ok(()) }
    }
}
