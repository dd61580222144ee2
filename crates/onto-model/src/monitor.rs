//! Progress and cancellation of long work.

use std::fmt;
use std::sync::Arc;

use crate::Result;

/// Watches long work. It is called from any thread, about once a batch.
pub trait Observer: Send + Sync {
    /// `done` units of `stage` are finished, out of `total` if that is known.
    fn progress(&self, _stage: &str, _done: u64, _total: Option<u64>) {}

    /// An error stops the work, with nothing landed.
    fn check(&self) -> Result<()> {
        Ok(())
    }
}

/// A handle on an [`Observer`]; the default has none.
#[derive(Clone, Default)]
pub struct Monitor(Option<Arc<dyn Observer>>);

impl Monitor {
    /// A monitor that reports to `observer`.
    pub fn new(observer: Arc<dyn Observer>) -> Self {
        Self(Some(observer))
    }

    /// See [`Observer::progress`].
    pub fn progress(&self, stage: &str, done: u64, total: Option<u64>) {
        if let Some(observer) = &self.0 {
            observer.progress(stage, done, total);
        }
    }

    /// See [`Observer::check`].
    pub fn check(&self) -> Result<()> {
        self.0.as_ref().map_or(Ok(()), |observer| observer.check())
    }
}

impl fmt::Debug for Monitor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Monitor")
    }
}
