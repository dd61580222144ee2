//! Keeping connections from piling up: there are only so many, and one that gives the server nothing to do is closed.
//!
//! That one rule covers a client that is quiet, one that trickles its headers, and one that does not read its reply.

use std::future::{Ready, ready};
use std::io;
use std::net::SocketAddr;
use std::sync::{Arc, OnceLock, Weak};
use std::time::{Duration, Instant};

use axum::Extension;
use axum::middleware::AddExtension;
use axum_server::ConnectionShutdown;
use axum_server::accept::Accept;
use parking_lot::Mutex;
use tokio::net::TcpStream;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::task::AbortHandle;
use tower::Layer;

use crate::traffic::Traffic;

/// Lets connections in while there is room, and gives each of their requests the [`Connection`].
#[derive(Clone)]
pub(super) struct Doorway {
    places: Arc<Semaphore>,
    idle_time: Duration,
    traffic: Traffic,
}

impl Doorway {
    pub fn new(connections: usize, idle_time: Duration, traffic: Traffic) -> Self {
        Self { places: Arc::new(Semaphore::new(connections.min(Semaphore::MAX_PERMITS))), idle_time, traffic }
    }

    pub fn idle_time(&self) -> Duration {
        self.idle_time
    }

    fn let_in(&self, stream: &TcpStream) -> io::Result<Connection> {
        let peer = stream.peer_addr()?;
        let Ok(place) = self.places.clone().try_acquire_owned() else {
            self.traffic.connections_refused.inc();
            tracing::warn!(%peer, "refused a connection: --max-connections are open");
            return Err(io::ErrorKind::ConnectionRefused.into());
        };
        stream.set_nodelay(true)?;
        self.traffic.connections.inc();
        Ok(Connection {
            peer,
            doorway: self.clone(),
            activity: Mutex::new(Activity { turns: 0, since: Instant::now() }),
            watchdog: OnceLock::new(),
            _place: place,
        })
    }
}

impl<S> Accept<TcpStream, S> for Doorway {
    type Stream = TcpStream;
    type Service = AddExtension<S, Arc<Connection>>;
    type Future = Ready<io::Result<(TcpStream, Self::Service)>>;

    fn accept(&self, stream: TcpStream, service: S) -> Self::Future {
        ready(self.let_in(&stream).map(|connection| (stream, Extension(Arc::new(connection)).layer(service))))
    }
}

/// One open connection.
pub(super) struct Connection {
    pub peer: SocketAddr,
    doorway: Doorway,
    activity: Mutex<Activity>,
    watchdog: OnceLock<AbortHandle>,
    _place: OwnedSemaphorePermit,
}

struct Activity {
    /// How many of its requests are waiting for the server.
    turns: usize,
    /// When the last such wait ended.
    since: Instant,
}

impl Connection {
    /// Starts watching for idleness. The means to close a connection come only with its first request.
    pub fn watch(self: &Arc<Self>, shutdown: &ConnectionShutdown) {
        self.watchdog.get_or_init(|| {
            tokio::spawn(close_when_idle(Arc::downgrade(self), self.doorway.idle_time, shutdown.clone())).abort_handle()
        });
    }

    /// The connection is not idle until the result is dropped.
    pub fn servers_turn(self: &Arc<Self>) -> ServersTurn {
        self.activity.lock().turns += 1;
        ServersTurn(self.clone())
    }

    fn idle_for(&self) -> Duration {
        let activity = self.activity.lock();
        if activity.turns > 0 { Duration::ZERO } else { activity.since.elapsed() }
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.doorway.traffic.connections.dec();
        if let Some(watchdog) = self.watchdog.get() {
            watchdog.abort();
        }
    }
}

/// A time in which a client waits for the server.
pub(super) struct ServersTurn(Arc<Connection>);

impl Drop for ServersTurn {
    fn drop(&mut self) {
        let mut activity = self.0.activity.lock();
        *activity = Activity { turns: activity.turns - 1, since: Instant::now() };
    }
}

async fn close_when_idle(connection: Weak<Connection>, limit: Duration, shutdown: ConnectionShutdown) {
    let idle = || async {
        while let Some(left) = connection.upgrade().and_then(|open| limit.checked_sub(open.idle_for())) {
            tokio::time::sleep(left).await;
        }
    };
    idle().await;
    // Asking first lets a request that is already on its way be answered.
    shutdown.graceful_shutdown();
    tokio::time::sleep(limit).await;
    idle().await;
    shutdown.shutdown();
}
