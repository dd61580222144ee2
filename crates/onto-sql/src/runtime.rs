//! The threads that parse, plan and run SQL.
//!
//! Callers only wait. That keeps deep recursion off their stacks, and lets them notice an interruption at any time.

use std::panic::AssertUnwindSafe;
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::Duration;

use futures::FutureExt;
use onto_model::{Error, Monitor, PerProcess, Result};
use tokio::runtime::{Builder, Runtime};
use tokio::task::AbortHandle;

use crate::errors::panicked;

/// Address space, not memory: only the deepest statements that the limits allow touch much of it.
const STACK_BYTES: usize = 128 << 20;
const CHECK_EVERY: Duration = Duration::from_millis(50);

static RUNTIME: PerProcess<Runtime> = PerProcess::new();

/// Work in the background, which stops when this is dropped.
pub(crate) struct Task(AbortHandle);

impl Drop for Task {
    fn drop(&mut self) {
        self.0.abort();
    }
}

/// Starts `work`, and hands its outcome to `finish`. A panic becomes an error.
pub(crate) fn spawn<T>(
    work: impl Future<Output = Result<T>> + Send + 'static,
    finish: impl FnOnce(Result<T>) + Send + 'static,
) -> Result<Task> {
    let guarded = AssertUnwindSafe(work).catch_unwind();
    let task = guarded.map(|outcome| finish(outcome.unwrap_or_else(|payload| Err(panicked(&*payload)))));
    let start = || Ok(Builder::new_multi_thread().thread_name("onto-sql").thread_stack_size(STACK_BYTES).build()?);
    Ok(Task(RUNTIME.get_or_make(start)?.spawn(task).abort_handle()))
}

/// Waits for the next message, until `monitor` says to stop.
pub(crate) fn receive<T>(messages: &Receiver<Result<T>>, monitor: &Monitor) -> Result<T> {
    loop {
        monitor.check()?;
        match messages.recv_timeout(CHECK_EVERY) {
            Ok(message) => return message,
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return Err(Error::internal("the query stopped before its end")),
        }
    }
}

/// Runs `work` and waits for it.
pub(crate) fn run<T: Send + 'static>(
    monitor: &Monitor,
    work: impl Future<Output = Result<T>> + Send + 'static,
) -> Result<T> {
    let (sender, outcome) = channel();
    let _task = spawn(work, move |result| drop(sender.send(result)))?;
    receive(&outcome, monitor)
}
