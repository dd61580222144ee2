//! Running a caller's work on a blocking thread, within the server's limits.

use std::pin::Pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::{Stream, StreamExt};
use onto_model::records::Role;
use onto_model::{Error, ErrorKind, Monitor, Observer, Result};
use onto_service::EmbeddedStore;
use tokio::runtime::Handle;
use tokio::sync::mpsc;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use crate::Gateway;

/// How many items a stream makes before its client has taken them.
const READ_AHEAD: usize = 2;

/// The items of [`Caller::stream`]. Dropping it cancels the work.
pub type Items<T> = Pin<Box<dyn Stream<Item = Result<T>> + Send>>;

/// One client of the server. Each call signs in afresh, so a revoked token stops working at once.
#[derive(Clone)]
pub struct Caller {
    gateway: Gateway,
    /// `None` for the store's owner.
    secret: Option<Arc<str>>,
}

impl Caller {
    pub(crate) fn new(gateway: Gateway, secret: Option<Arc<str>>) -> Self {
        Self { gateway, secret }
    }

    /// The gateway that it came through.
    pub fn gateway(&self) -> &Gateway {
        &self.gateway
    }

    /// Does `work` on the store as this caller sees it. Dropping the future cancels the work's monitor.
    pub async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&EmbeddedStore, &Monitor) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.finish(self.watch(None), work).await
    }

    /// As [`Self::run`], within the time that a query may take.
    pub async fn query<T: Send + 'static>(
        &self,
        work: impl FnOnce(&EmbeddedStore, &Monitor) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.finish(self.watch(Some(self.gateway.limits().query_time)), work).await
    }

    /// As [`Self::query`], for work that sends its result in parts. Sending waits for the client.
    ///
    /// An error before the first item is this call's own; a later one ends the stream.
    pub async fn stream<T: Send + 'static>(
        &self,
        work: impl FnOnce(&EmbeddedStore, &Monitor, &mut dyn FnMut(T) -> Result<()>) -> Result<()> + Send + 'static,
    ) -> Result<Items<T>> {
        let watch = self.watch(Some(self.gateway.limits().query_time));
        let cancel_on_drop = watch.cancelled.clone().drop_guard();
        let (sender, mut receiver) = mpsc::channel(READ_AHEAD);
        let (runtime, sending) = (Handle::current(), watch.clone());
        let task = self.start(watch, move |store, monitor| {
            work(store, monitor, &mut |item| runtime.block_on(sending.send(&sender, item)))
        });
        let task = task.await?;
        let Some(first) = receiver.recv().await else {
            return joined(task).await.map(|()| futures::stream::empty().boxed());
        };
        let rest = futures::stream::poll_fn(move |context| {
            let _ = &cancel_on_drop;
            receiver.poll_recv(context)
        });
        let failure = futures::stream::once(joined(task)).filter_map(async |ended| ended.err().map(Err));
        Ok(futures::stream::iter([first]).chain(rest).map(Ok).chain(failure).boxed())
    }

    /// Checks the token and its role without waiting for a work slot, so that a busy server can still be observed.
    pub async fn check(&self, needed: Role) -> Result<()> {
        let caller = self.clone();
        joined(tokio::task::spawn_blocking(move || caller.sign_in()?.require(needed))).await
    }

    fn sign_in(&self) -> Result<EmbeddedStore> {
        let store = self.gateway.store();
        self.secret.as_ref().map_or_else(|| Ok(store.clone()), |secret| store.sign_in(secret))
    }

    fn watch(&self, allowed: Option<Duration>) -> Arc<Watch> {
        Arc::new(Watch { cancelled: self.gateway.aborting().child_token(), began: Instant::now(), allowed })
    }

    async fn finish<T: Send + 'static>(
        &self,
        watch: Arc<Watch>,
        work: impl FnOnce(&EmbeddedStore, &Monitor) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        // A result may keep its monitor, as an open transaction does, so only an abandoned call cancels it.
        let cancel_on_drop = watch.cancelled.clone().drop_guard();
        let result = joined(self.start(watch, work).await?).await;
        cancel_on_drop.disarm();
        result
    }

    async fn start<T: Send + 'static>(
        &self,
        watch: Arc<Watch>,
        work: impl FnOnce(&EmbeddedStore, &Monitor) -> Result<T> + Send + 'static,
    ) -> Result<JoinHandle<Result<T>>> {
        let place = self.gateway.admit().await?;
        let caller = self.clone();
        Ok(tokio::task::spawn_blocking(move || {
            let _place = place;
            let gateway = &caller.gateway;
            work(&caller.sign_in()?, &Monitor::new(watch)).inspect_err(|error| match error.kind {
                ErrorKind::Cancelled => _ = gateway.metrics().abandoned.inc(),
                ErrorKind::Timeout => _ = gateway.metrics().timed_out.inc(),
                _ => {}
            })
        }))
    }
}

async fn joined<T>(task: JoinHandle<Result<T>>) -> Result<T> {
    task.await.map_err(|cause| Error::internal(format!("the server failed while working on this call: {cause}")))?
}

/// Stops work whose client has gone, or whose time is up.
struct Watch {
    cancelled: CancellationToken,
    began: Instant,
    allowed: Option<Duration>,
}

impl Watch {
    /// Waits for room in the stream, but a client that reads nothing keeps no thread past the time limit.
    async fn send<T>(&self, sender: &mpsc::Sender<T>, item: T) -> Result<()> {
        self.check()?;
        let left = self.allowed.map_or(Duration::MAX, |allowed| allowed.saturating_sub(self.began.elapsed()));
        match self.cancelled.run_until_cancelled(tokio::time::timeout(left, sender.send(item))).await {
            Some(Ok(Ok(()))) => Ok(()),
            Some(Err(_)) => Err(self.timed_out()),
            Some(Ok(Err(_))) | None => Err(abandoned()),
        }
    }

    fn timed_out(&self) -> Error {
        let seconds = self.allowed.unwrap_or_default().as_secs_f64();
        Error::timeout(format!("the query took longer than the server's limit of {seconds} s"))
            .with_hint("narrow the query, or ask the operator to raise the limit")
    }
}

impl Observer for Watch {
    fn check(&self) -> Result<()> {
        if self.cancelled.is_cancelled() {
            return Err(abandoned());
        }
        if self.allowed.is_some_and(|allowed| self.began.elapsed() >= allowed) { Err(self.timed_out()) } else { Ok(()) }
    }
}

fn abandoned() -> Error {
    Error::cancelled("the call was stopped: its client went away, or the server is shutting down")
}
