//! One port for every surface: accepting connections, and stopping in good order.

mod admission;
mod connection;
mod requests;
mod signals;
mod tls;

use std::net::{SocketAddr, TcpListener};
use std::time::Duration;

use axum::Router;
use axum::middleware::from_fn_with_state;
use axum_server::Handle;
use axum_server::tls_rustls::{RustlsAcceptor, RustlsConfig};
use onto_gateway::Gateway;
use onto_model::{Error, Result};
use onto_web::{Console, ConsoleOptions};
use tokio::runtime::Runtime;
use tokio::task::JoinSet;

use crate::traffic::Traffic;
use crate::{ServerOptions, Surfaces, routes, upkeep};
use connection::Doorway;
use signals::StopSignals;

/// A peer that vanished is noticed within two of these.
const PING_EVERY: Duration = Duration::from_secs(30);
/// The longest wait for a TLS handshake, or for the first request on a connection.
const GREETING_TIME: Duration = Duration::from_secs(20);
const STREAMS_PER_CONNECTION: u32 = 1024;
/// Cancelled work gets this long to notice. Whatever is cut off then is safe, as after any crash.
const CANCEL_TIME: Duration = Duration::from_secs(5);
/// Threads beyond those of the work slots and open streams, for health checks and the like.
const SPARE_THREADS: usize = 64;

/// A server that holds its port, and answers once it is [run](Self::run).
pub struct Server {
    gateway: Gateway,
    options: ServerOptions,
    console: Console,
    socket: TcpListener,
    address: SocketAddr,
    tls: Option<RustlsConfig>,
    signals: StopSignals,
    runtime: Runtime,
}

impl Server {
    /// Takes the port and reads the certificate. From here on, SIGINT and SIGTERM ask for an orderly stop.
    pub fn bind(gateway: Gateway, options: ServerOptions) -> Result<Self> {
        let limits = gateway.limits();
        let threads = limits.concurrent.saturating_add(limits.open_streams).saturating_add(SPARE_THREADS);
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .thread_name("onto-server")
            // Requests do the work of an embedded store, which expects a main thread's stack.
            .thread_stack_size(8 << 20)
            .max_blocking_threads(threads)
            .enable_all()
            .build()?;
        let tls = options.tls.as_ref().map(|files| runtime.block_on(tls::load(files))).transpose()?;
        let socket = TcpListener::bind(&options.listen).map_err(|cause| {
            Error::from(cause)
                .at(format_args!("cannot listen on {}", options.listen))
                .with_hint("give --listen a free HOST:PORT of this machine; port 0 takes any free one")
        })?;
        let address = socket.local_addr()?;
        if options.surfaces == Surfaces::Console && !address.ip().is_loopback() {
            return Err(Error::invalid(format!("{address} is not a loopback address"))
                .with_hint("to share a store with other machines, use `onto serve`"));
        }
        let console_options = ConsoleOptions { secure: tls.is_some(), allowed_hosts: options.allowed_hosts.clone() };
        let console = Console::new(gateway.clone(), console_options);
        let signals = runtime.block_on(async { StopSignals::listen() })?;
        Ok(Self { gateway, options, console, socket, address, tls, signals, runtime })
    }

    /// Where it listens, with the port that was chosen for port 0.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// The address for a client of `scheme`, which is `grpc` or `http`; it gains an `s` under TLS.
    pub fn url(&self, scheme: &str) -> String {
        format!("{scheme}{}://{}", if self.tls.is_some() { "s" } else { "" }, self.address)
    }

    /// A link that signs one browser in to the console, as whoever opened the store.
    pub fn one_time_link(&self) -> Result<String> {
        Ok(format!("{}{}", self.url("http"), self.console.one_time_link()?))
    }

    /// Answers until SIGINT or SIGTERM, then lets work in progress finish. A second signal cuts that short.
    pub fn run(self) -> Result<()> {
        let Self { gateway, options, console, socket, address, tls, mut signals, runtime } = self;
        if tls.is_none() && !address.ip().is_loopback() {
            tracing::warn!(%address, "listening beyond loopback without TLS: tokens and data travel in the clear");
        }
        let traffic = Traffic::register(&gateway);
        let served = runtime.block_on(async {
            let app = routes::of(&options, &gateway, &console)?
                .layer(from_fn_with_state(gateway.clone(), admission::admit))
                .layer(from_fn_with_state(traffic.clone(), requests::record));
            let doorway = Doorway::new(options.connections, gateway.limits().idle_time, traffic.clone());
            let handle = Handle::new();
            let mut serving = std::pin::pin!(accept(socket, tls, doorway, handle.clone(), app));
            let mut background = match options.surfaces {
                Surfaces::All => upkeep::start(&gateway, &options, &traffic),
                Surfaces::Console => JoinSet::new(),
            };
            tracing::info!(%address, "listening");

            tokio::select! {
                ended = &mut serving => {
                    gateway.stopping().cancel();
                    return ended;
                }
                () = signals.next() => {}
            }
            tracing::info!("stopping");
            gateway.stopping().cancel();
            handle.graceful_shutdown(None);
            let finished =
                async { futures::join!(&mut serving, async { while background.join_next().await.is_some() {} }).0 };
            tokio::select! {
                ended = finished => return ended,
                () = tokio::time::sleep(options.shutdown_time) => {}
                () = signals.next() => {}
            }
            tracing::warn!("cancelling the work that has not finished");
            handle.shutdown();
            Ok(())
        });
        gateway.aborting().cancel();
        runtime.shutdown_timeout(CANCEL_TIME);
        tracing::info!("stopped");
        served
    }
}

async fn accept(
    socket: TcpListener,
    tls: Option<RustlsConfig>,
    doorway: Doorway,
    handle: Handle<SocketAddr>,
    app: Router,
) -> Result<()> {
    let greeting_time = GREETING_TIME.min(doorway.idle_time());
    let mut server = axum_server::from_tcp(socket)?.handle(handle).first_request_timeout(greeting_time);
    server
        .http_builder()
        .http2()
        .max_concurrent_streams(STREAMS_PER_CONNECTION)
        .keep_alive_interval(PING_EVERY)
        .keep_alive_timeout(PING_EVERY);
    let app = app.into_make_service();
    let served = match tls {
        Some(config) => {
            let acceptor = RustlsAcceptor::new(config).handshake_timeout(greeting_time).acceptor(doorway);
            server.acceptor(acceptor).serve(app).await
        }
        None => server.acceptor(doorway).serve(app).await,
    };
    served.map_err(|cause| Error::from(cause).at("cannot accept connections"))
}
