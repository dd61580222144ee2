//! The thread that keeps connections going, and how a caller waits on it.

use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::Duration;

use onto_model::{Monitor, PerProcess, Result};
use tokio::runtime::{Builder, Runtime};

const CHECK_EVERY: Duration = Duration::from_millis(50);

/// This process's runtime, started on first use.
pub(super) fn runtime() -> Result<Arc<Runtime>> {
    static RUNTIME: PerProcess<Runtime> = PerProcess::new();
    // Callers encode and decode on their own threads, so one is enough to move the bytes.
    let start = || Ok(Builder::new_multi_thread().worker_threads(1).thread_name("onto-client").enable_all().build()?);
    RUNTIME.get_or_make(start)
}

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

/// Drives `work` on the calling thread, and drops it if `monitor` says to stop.
///
/// Unlike `Runtime::block_on`, this may be called from a thread of another runtime, as a query's scan is.
pub(crate) fn wait<T>(monitor: &Monitor, work: impl Future<Output = T>) -> Result<T> {
    let (runtime, waker) = (runtime()?, Waker::from(Arc::new(Unpark(thread::current()))));
    let mut work = pin!(tokio::task::unconstrained(work));
    monitor.check()?;
    loop {
        let inside = runtime.enter();
        if let Poll::Ready(outcome) = work.as_mut().poll(&mut Context::from_waker(&waker)) {
            return Ok(outcome);
        }
        drop(inside);
        monitor.check()?;
        thread::park_timeout(CHECK_EVERY);
    }
}
