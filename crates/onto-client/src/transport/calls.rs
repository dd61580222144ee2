//! Calls with one reply, and trying them again.

use std::time::{Duration, Instant};

use backon::{BackoffBuilder, ExponentialBuilder};
use onto_model::{ErrorKind, Monitor, Result};
use tonic::{Response, Status};

use super::failure::{explain, is_from_server};
use super::runtime::wait;
use super::{Connection, Link};

/// For how long after its first failure a call is tried again: enough for a server to restart.
const PATIENCE: Duration = Duration::from_secs(10);

/// A method of a generated client, as [`Connection`] takes it: `rpc!(DataServiceClient::get_entity)`.
macro_rules! rpc {
    ($client:ident :: $method:ident) => {
        |link: $crate::transport::Link, request| async move {
            $client::new(link).max_decoding_message_size(usize::MAX).$method(request).await
        }
    };
}
pub(crate) use rpc;

/// A key that no other write has.
pub(crate) fn idempotency_key() -> String {
    uuid::Uuid::new_v4().to_string()
}

/// Does `attempt` again, for a bounded time, while the server is busy or out of reach.
pub(crate) fn retried<T>(monitor: &Monitor, mut attempt: impl FnMut() -> Result<T>) -> Result<T> {
    let mut retrying = None;
    loop {
        let error = match attempt() {
            Err(error) if error.kind == ErrorKind::Unavailable => error,
            outcome => return outcome,
        };
        let (since, pauses) = retrying.get_or_insert_with(|| (Instant::now(), pauses()));
        let Some(pause) = pauses.next().filter(|_| since.elapsed() < PATIENCE) else { return Err(error) };
        wait(monitor, async { tokio::time::sleep(pause).await })?;
    }
}

fn pauses() -> impl Iterator<Item = Duration> {
    let (shortest, longest) = (Duration::from_millis(10), Duration::from_millis(500));
    ExponentialBuilder::new().with_min_delay(shortest).with_max_delay(longest).with_max_times(32).with_jitter().build()
}

impl Connection {
    /// Makes a call that is safe to repeat: a read, or a write with an idempotency key.
    pub fn call<Q: Clone, R, F>(&self, monitor: &Monitor, request: Q, method: impl Fn(Link, Q) -> F) -> Result<R>
    where
        F: Future<Output = Result<Response<R>, Status>>,
    {
        retried(monitor, || self.call_once(monitor, request.clone(), &method))
    }

    /// Makes a call again only if the server itself says to.
    pub fn call_while_busy<Q: Clone, R, F>(&self, request: Q, method: impl Fn(Link, Q) -> F) -> Result<R>
    where
        F: Future<Output = Result<Response<R>, Status>>,
    {
        let monitor = Monitor::default();
        retried(&monitor, || match wait(&monitor, method(self.link()?, request.clone()))? {
            Ok(reply) => Ok(Ok(reply.into_inner())),
            Err(status) if is_from_server(&status) => Err(explain(self.address(), status)),
            Err(status) => Ok(Err(explain(self.address(), status))),
        })?
    }

    /// Makes a call, with no second try.
    pub fn call_once<Q, R, F>(&self, monitor: &Monitor, request: Q, method: impl FnOnce(Link, Q) -> F) -> Result<R>
    where
        F: Future<Output = Result<Response<R>, Status>>,
    {
        let reply = wait(monitor, method(self.link()?, request))?;
        reply.map(Response::into_inner).map_err(|status| explain(self.address(), status))
    }
}
