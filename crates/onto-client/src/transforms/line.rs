//! The stream over which a server's engine and this process's transforms talk.

use futures::FutureExt;
use onto_model::{Error, Monitor, Result};
use onto_proto::v1::transform_service_client::TransformServiceClient as Client;
use onto_proto::v1::{ComputeRequest, ComputeResponse};
use onto_service::lending::{Line, VERSION};
use parking_lot::Mutex;
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Status, Streaming};

use crate::transport::{Connection, explain, lost, retried, rpc, wait};

const SEND_AHEAD: usize = 2;

type Arrival = Result<Option<ComputeResponse>, Status>;

pub(super) struct ServerLine {
    connection: Connection,
    /// `None` once the run is cancelled.
    requests: Mutex<Option<mpsc::Sender<ComputeRequest>>>,
    /// The stream, and what `has_news` took from it.
    replies: Mutex<(Streaming<ComputeResponse>, Option<Arrival>)>,
}

impl ServerLine {
    pub fn open(connection: &Connection, world: &str, monitor: &Monitor) -> Result<Self> {
        retried(monitor, || {
            let (requests, waiting) = mpsc::channel(SEND_AHEAD);
            let first = ComputeRequest { world: world.into(), version: VERSION.into(), ..Default::default() };
            requests.try_send(first).map_err(|_| Error::internal("a new stream has no room"))?;
            let replies =
                connection.call_once(monitor, ReceiverStream::new(waiting), rpc!(Client::compute_on_client))?;
            Ok(Self {
                connection: connection.clone(),
                requests: Some(requests).into(),
                replies: (replies, None).into(),
            })
        })
    }

    /// Ends the requests, which the server takes as the wish to stop.
    pub fn cancel(&self) {
        self.requests.lock().take();
    }
}

impl Line for ServerLine {
    fn send(&self, piece: Vec<u8>, monitor: &Monitor) -> Result<()> {
        // A piece that the call is no longer there to take is no error of its own: the next reply says why it ended.
        let Some(requests) = self.requests.lock().clone() else { return Ok(()) };
        wait(monitor, requests.send(ComputeRequest { piece, ..Default::default() })).map(drop)
    }

    fn receive(&self, monitor: &Monitor) -> Result<Vec<u8>> {
        let (stream, taken) = &mut *self.replies.lock();
        let arrival = taken.take().map_or_else(|| wait(monitor, stream.message()), Ok)?;
        let reply = arrival.map_err(|status| explain(self.connection.address(), status))?;
        Ok(reply.ok_or_else(|| lost(self.connection.address(), "the run ended early"))?.piece)
    }

    fn has_news(&self) -> bool {
        self.replies.try_lock().is_some_and(|mut replies| {
            let (stream, taken) = &mut *replies;
            *taken = taken.take().or_else(|| stream.message().now_or_never());
            taken.is_some()
        })
    }
}
