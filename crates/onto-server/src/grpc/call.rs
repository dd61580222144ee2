//! From a request to its handler, and from the handler's result to a reply.

use std::sync::Arc;

use futures::stream::BoxStream;
use futures::{Stream, StreamExt, TryStreamExt};
use onto_gateway::{Caller, Gateway};
use onto_model::{Error, Monitor, Result};
use onto_proto::{known, to_pieces, to_status, v1};
use onto_service::{Batches, EmbeddedStore, EmbeddedWorld};
use tokio::sync::Semaphore;
use tonic::{Request, Response, Status};

use super::pins::Pins;
use super::transaction::Space;

pub(super) type Reply<T> = Result<Response<T>, Status>;
pub(super) type Pieces<T> = BoxStream<'static, Result<T, Status>>;
/// Takes the next message of a streamed reply.
pub(super) type Sink<'a, T> = &'a mut dyn FnMut(T) -> Result<()>;

/// What all the services share.
#[derive(Clone)]
pub(super) struct Api {
    pub gateway: Gateway,
    pub pins: Pins,
    /// Places for the runs and schedules whose code is on a client.
    pub runs: Arc<Semaphore>,
    /// Room for the chunks of unfinished loads.
    pub loading: Space,
}

/// What a handler works with, on a blocking thread.
pub(super) struct Call<'a> {
    /// As the caller's token sees it.
    pub store: &'a EmbeddedStore,
    pub monitor: &'a Monitor,
    pub api: &'a Api,
}

impl Api {
    pub fn new(gateway: &Gateway, loading_bytes: usize) -> Self {
        let runs = Arc::new(Semaphore::new(gateway.limits().concurrent.min(Semaphore::MAX_PERMITS)));
        Self { gateway: gateway.clone(), pins: Pins::default(), runs, loading: Space::new(loading_bytes) }
    }

    pub fn caller<T>(&self, request: &Request<T>) -> Result<Caller, Status> {
        self.gateway.caller(request.metadata().as_ref()).map_err(to_status)
    }

    /// Answers with one message, however long that takes.
    pub async fn run<Q: Send + 'static, T: Send + 'static>(
        &self,
        request: Request<Q>,
        handler: fn(&Call, &Q) -> Result<T>,
    ) -> Reply<T> {
        let (caller, api, request) = (self.caller(&request)?, self.clone(), request.into_inner());
        let reply = caller.run(move |store, monitor| handler(&Call { store, monitor, api: &api }, &request));
        reply.await.map(Response::new).map_err(to_status)
    }

    /// Answers with one message, within the time that a query may take.
    pub async fn query<Q: Send + 'static, T: Send + 'static>(
        &self,
        request: Request<Q>,
        handler: fn(&Call, &Q) -> Result<T>,
    ) -> Reply<T> {
        let (caller, api, request) = (self.caller(&request)?, self.clone(), request.into_inner());
        let reply = caller.query(move |store, monitor| handler(&Call { store, monitor, api: &api }, &request));
        reply.await.map(Response::new).map_err(to_status)
    }

    /// Answers with a stream, within the time that a query may take.
    pub async fn stream<Q: Send + 'static, T: Send + 'static>(
        &self,
        request: Request<Q>,
        handler: fn(&Call, &Q, Sink<T>) -> Result<()>,
    ) -> Reply<Pieces<T>> {
        let (caller, api, request) = (self.caller(&request)?, self.clone(), request.into_inner());
        let items =
            caller.stream(move |store, monitor, send| handler(&Call { store, monitor, api: &api }, &request, send));
        streamed(items.await)
    }
}

impl Call<'_> {
    pub fn world(&self, name: &str) -> Result<Arc<EmbeddedWorld>> {
        self.store.open_world(name)
    }
}

pub(super) fn streamed<T>(items: Result<impl Stream<Item = Result<T>> + Send + 'static>) -> Reply<Pieces<T>> {
    Ok(Response::new(items.map_err(to_status)?.map_err(to_status).boxed()))
}

pub(super) fn send_table(rows: Batches, format: i32, send: Sink<v1::Table>) -> Result<()> {
    to_pieces(rows, known(format)?).try_for_each(|piece| send(piece?))
}

/// What ends a stream that would otherwise outlast the server.
pub(super) fn stopping() -> Error {
    Error::unavailable("the server is shutting down").with_hint("make the call again once it is back")
}

/// Is dropped on a blocking thread, since letting go of a snapshot or a transaction touches the store.
pub(super) struct Kept<T: Send + 'static>(pub Option<T>);

impl<T: Send + 'static> Drop for Kept<T> {
    fn drop(&mut self) {
        if let (Some(value), Ok(runtime)) = (self.0.take(), tokio::runtime::Handle::try_current()) {
            runtime.spawn_blocking(move || drop(value));
        }
    }
}
