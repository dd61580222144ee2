//! A run whose code is on the client: a thread for the engine, and a task that feeds it the client's messages.

use std::sync::Arc;
use std::time::Duration;

use futures::{Stream, StreamExt};
use onto_gateway::Caller;
use onto_model::records::Role;
use onto_model::{Error, ErrorKind, Monitor, Observer, Result};
use onto_proto::v1::{ComputeRequest, ComputeResponse};
use onto_service::lending::{Line, PIECE_BYTES, VERSION};
use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;
use tonic::Streaming;

use crate::grpc::Api;
use crate::grpc::call::stopping;

const AHEAD: usize = 2;
const POLL: Duration = Duration::from_millis(20);
/// How soon a token that is revoked, or has expired, ends the run.
const SIGN_IN_EVERY: Duration = Duration::from_secs(2);

/// Starts the engine for the client that sends `requests`. Dropping the replies cancels it.
///
/// It takes a place among the runs, and none of the gateway's work slots, which its client needs in order to read.
pub(in crate::grpc) async fn start(
    api: Api,
    caller: Caller,
    mut requests: Streaming<ComputeRequest>,
) -> Result<impl Stream<Item = Result<ComputeResponse>> + Send> {
    let gateway = caller.gateway().clone();
    caller.run(|store, _| store.require(Role::Writer)).await?;
    let held = gateway.hold()?;
    let first = tokio::time::timeout(gateway.limits().idle_time, requests.message()).await;
    let first = first.ok().and_then(|first| first.ok()?).ok_or_else(|| Error::invalid("the call names no world"))?;
    let ComputeRequest { world, version, .. } = first;
    let world = caller.run(move |store, _| store.open_world(&world)).await?;
    if version != VERSION {
        return Err(Error::invalid(format!(
            "the server has OntoWorld {VERSION}, and runs only a client's transforms of that version"
        ))
        .with_hint(format!("install ontoworld=={VERSION}")));
    }
    let place = api.runs.try_acquire_owned().map_err(|_| {
        Error::unavailable("the server is busy: it has as many runs and schedules of clients as it takes")
            .with_hint("try again shortly, or ask the operator to raise the limit")
    })?;

    let stop = Arc::new(Stop { run: gateway.aborting().child_token(), refusal: Mutex::default() });
    let cancel_on_drop = stop.run.clone().drop_guard();
    let ((arrived, incoming), (outgoing, mut replies)) = (mpsc::channel(AHEAD), mpsc::channel(AHEAD));
    tokio::spawn(listen(requests, arrived, caller, stop.clone()));
    let patience = gateway.limits().idle_time;
    let line = Arc::new(ClientLine { runtime: Handle::current(), incoming: incoming.into(), outgoing, patience });
    let endless = Monitor::new(Arc::new(Endless { stop: stop.clone(), server: gateway.stopping().clone() }));
    let engine = tokio::task::spawn_blocking(move || {
        let _places = (held, place);
        world.borrow_transforms(line, &Monitor::new(stop), &endless)
    });
    let failure = futures::stream::once(engine).filter_map(move |ended| {
        let _ = &cancel_on_drop;
        let ended = ended.unwrap_or_else(|cause| Err(Error::internal(format!("the server failed in a run: {cause}"))));
        std::future::ready(ended.err().map(|error| match error.kind {
            ErrorKind::Cancelled if gateway.stopping().is_cancelled() => Err(stopping()),
            _ => Err(error),
        }))
    });
    let pieces = futures::stream::poll_fn(move |context| replies.poll_recv(context));
    Ok(pieces.map(|piece| Ok(ComputeResponse { piece })).chain(failure))
}

/// Passes on the client's pieces, and stops the run when they end or the client loses its right to it.
async fn listen(
    mut requests: Streaming<ComputeRequest>,
    arrived: mpsc::Sender<Vec<u8>>,
    caller: Caller,
    stop: Arc<Stop>,
) {
    let pass_on = async {
        while let Ok(Some(ComputeRequest { piece, .. })) = requests.message().await {
            if piece.len() > PIECE_BYTES {
                return Some(Error::invalid(format!("a piece has more than {PIECE_BYTES} bytes")));
            }
            // Once the engine has ended, the rest is read and dropped, so that the client gets to hear of it.
            drop(arrived.send(piece).await);
        }
        None
    };
    let keep_signing_in = async {
        loop {
            tokio::time::sleep(SIGN_IN_EVERY).await;
            let refusal = caller.check(Role::Writer).await.err();
            if refusal.as_ref().is_some_and(|error| error.kind == ErrorKind::Unauthenticated) {
                return refusal;
            }
        }
    };
    let refusal = tokio::select! {
        refusal = pass_on => refusal,
        refusal = keep_signing_in => refusal,
        () = stop.run.cancelled() => None,
    };
    *stop.refusal.lock() = refusal;
    stop.run.cancel();
}

struct Stop {
    run: CancellationToken,
    refusal: Mutex<Option<Error>>,
}

impl Observer for Stop {
    fn check(&self) -> Result<()> {
        if !self.run.is_cancelled() {
            return Ok(());
        }
        let stopped =
            || Error::cancelled("the run was cancelled: its client stopped it or went away, or the server stopped");
        Err(self.refusal.lock().clone().unwrap_or_else(stopped))
    }
}

/// Also stops as soon as the server begins to.
struct Endless {
    stop: Arc<Stop>,
    server: CancellationToken,
}

impl Observer for Endless {
    fn check(&self) -> Result<()> {
        if self.server.is_cancelled() { Err(Error::cancelled("the server is stopping")) } else { self.stop.check() }
    }
}

struct ClientLine {
    runtime: Handle,
    incoming: Mutex<mpsc::Receiver<Vec<u8>>>,
    outgoing: mpsc::Sender<Vec<u8>>,
    /// How long a client may leave a piece unread.
    patience: Duration,
}

impl ClientLine {
    fn wait<T>(&self, monitor: &Monitor, work: impl Future<Output = Option<T>>) -> Result<T> {
        let mut work = std::pin::pin!(work);
        loop {
            monitor.check()?;
            if let Ok(outcome) = self.runtime.block_on(async { tokio::time::timeout(POLL, &mut work).await }) {
                return outcome.ok_or_else(|| monitor.check().err().unwrap_or(Error::cancelled("the client has gone")));
            }
        }
    }
}

impl Line for ClientLine {
    fn send(&self, piece: Vec<u8>, monitor: &Monitor) -> Result<()> {
        self.wait(monitor, async { self.outgoing.send_timeout(piece, self.patience).await.ok() })
    }

    fn receive(&self, monitor: &Monitor) -> Result<Vec<u8>> {
        self.wait(monitor, self.incoming.lock().recv())
    }
}
