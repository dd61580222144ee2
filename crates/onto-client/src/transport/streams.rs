//! Calls that stay open. Dropping one cancels it.

use std::mem::ManuallyDrop;

use onto_model::{Error, Monitor, Result};
use parking_lot::Mutex;
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Response, Status, Streaming};

use super::failure::{explain, lost};
use super::runtime::wait;
use super::{Connection, Link, retried};

/// How many requests may wait to be sent.
const SEND_AHEAD: usize = 2;

/// Part of an open call, which only the process that opened it may touch.
struct Owned<T> {
    process: u32,
    value: Option<T>,
}

impl<T> Owned<T> {
    fn new(value: T) -> Self {
        Self { process: std::process::id(), value: Some(value) }
    }

    fn get(&mut self) -> Result<&mut T> {
        self.value.as_mut().filter(|_| self.process == std::process::id()).ok_or_else(|| {
            Error::invalid("a transaction or a result cannot be carried across a fork")
                .with_hint("start it again in the child process")
        })
    }
}

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        if self.process != std::process::id() {
            let _inherited = ManuallyDrop::new(self.value.take());
        }
    }
}

/// The replies of one call, fetched as they are asked for.
pub(crate) struct Replies<R> {
    connection: Connection,
    monitor: Monitor,
    first: Option<R>,
    /// The lock is never taken; it lets a holder of replies be shared between threads.
    rest: Mutex<Owned<Streaming<R>>>,
}

impl<R> Replies<R> {
    /// The next reply, or `None` after the last.
    pub fn receive(&mut self) -> Result<Option<R>> {
        if let Some(first) = self.first.take() {
            return Ok(Some(first));
        }
        let reply = wait(&self.monitor, self.rest.get_mut().get()?.message())?;
        reply.map_err(|status| explain(self.connection.address(), status))
    }

    /// The next reply, which the call must have.
    pub fn require(&mut self) -> Result<R> {
        self.receive()?.ok_or_else(|| lost(self.connection.address(), "the call ended early"))
    }
}

impl<R> Iterator for Replies<R> {
    type Item = Result<R>;

    fn next(&mut self) -> Option<Self::Item> {
        self.receive().transpose()
    }
}

/// A call in which both sides go on sending.
pub(crate) struct Session<Q, R> {
    /// Dropped first, so that the server sees a cancelled call and not a finished list of requests.
    pub replies: Replies<R>,
    requests: Owned<mpsc::Sender<Q>>,
}

impl<Q, R> Session<Q, R> {
    /// Sends a request without waiting for an answer. If the call has ended, the next reply says why.
    /// Returns whether the call is still open.
    pub fn send(&mut self, request: Q) -> Result<bool> {
        Ok(wait(&self.replies.monitor, self.requests.get()?.send(request))?.is_ok())
    }
}

impl Connection {
    /// Starts a call that is safe to repeat, and tries again until its first reply has come.
    pub fn stream<Q: Clone, R, F>(
        &self,
        monitor: &Monitor,
        request: Q,
        method: impl Fn(Link, Q) -> F,
    ) -> Result<Replies<R>>
    where
        F: Future<Output = Result<Response<Streaming<R>>, Status>>,
    {
        retried(monitor, || self.replies(monitor, self.call_once(monitor, request.clone(), &method)?))
    }

    /// Opens a session and waits until its first request has been answered, with no second try.
    pub fn session_once<Q, R, F>(
        &self,
        monitor: &Monitor,
        first: Q,
        method: impl FnOnce(Link, ReceiverStream<Q>) -> F,
    ) -> Result<Session<Q, R>>
    where
        F: Future<Output = Result<Response<Streaming<R>>, Status>>,
    {
        let (requests, waiting) = mpsc::channel(SEND_AHEAD);
        requests.try_send(first).map_err(|_| Error::internal("a new session has no room"))?;
        let replies = self.replies(monitor, self.call_once(monitor, ReceiverStream::new(waiting), method)?)?;
        Ok(Session { replies, requests: Owned::new(requests) })
    }

    fn replies<R>(&self, monitor: &Monitor, stream: Streaming<R>) -> Result<Replies<R>> {
        let rest = Mutex::new(Owned::new(stream));
        let mut replies = Replies { connection: self.clone(), monitor: monitor.clone(), first: None, rest };
        replies.first = replies.receive()?;
        Ok(replies)
    }
}
