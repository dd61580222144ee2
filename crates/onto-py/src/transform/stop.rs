//! A flag by which one thread cancels another's work.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use onto_model::{Error, Monitor, Observer, Result};

/// Its clones share the flag.
#[derive(Clone, Default)]
pub struct Stop(Arc<AtomicBool>);

impl Stop {
    /// Cancels every monitor of this flag, for good.
    pub fn raise(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    /// A monitor that is cancelled once the flag is raised.
    pub fn monitor(&self) -> Monitor {
        Monitor::new(Arc::new(self.clone()))
    }
}

impl Observer for Stop {
    fn check(&self) -> Result<()> {
        if self.0.load(Ordering::Relaxed) { Err(Error::cancelled("the run was cancelled")) } else { Ok(()) }
    }
}
