//! One log line and one count for each request, made when its reply ends.
//!
//! Headers, bodies and query strings can hold secrets, so none of them is ever logged.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Instant;

use axum::Extension;
use axum::body::{Body, Bytes, HttpBody};
use axum::extract::{Request, State};
use axum::http::{HeaderMap, Method};
use axum::middleware::Next;
use axum::response::Response;
use axum_server::ConnectionShutdown;
use http_body::{Frame, SizeHint};

use super::connection::{Connection, ServersTurn};
use crate::surface::Surface;
use crate::traffic::Traffic;

const LOGGED_PATH_CHARS: usize = 256;

pub(super) async fn record(
    State(traffic): State<Traffic>,
    Extension(connection): Extension<Arc<Connection>>,
    Extension(shutdown): Extension<ConnectionShutdown>,
    request: Request,
    next: Next,
) -> Response {
    connection.watch(&shutdown);
    let mut entry = Entry {
        surface: Surface::of(&request),
        method: request.method().clone(),
        path: request.uri().path().chars().take(LOGGED_PATH_CHARS).collect(),
        started: Instant::now(),
        status: None,
        turn: Some(connection.servers_turn()),
        connection,
        traffic,
    };
    let response = next.run(request).await;
    entry.status = match entry.surface.is_grpc() {
        true => grpc_status(response.headers()),
        false => Some(response.status().as_str().to_owned()),
    };
    entry.turn = None;
    response.map(|body| Body::new(Recorded { body, entry }))
}

fn grpc_status(headers: &HeaderMap) -> Option<String> {
    headers.get("grpc-status").map(|code| format!("{:?}", tonic::Code::from_bytes(code.as_bytes())))
}

/// A request under way. Dropping it records it, so one whose client left is recorded too.
struct Entry {
    surface: Surface,
    method: Method,
    path: String,
    started: Instant,
    status: Option<String>,
    turn: Option<ServersTurn>,
    connection: Arc<Connection>,
    traffic: Traffic,
}

impl Drop for Entry {
    fn drop(&mut self) {
        let (surface, elapsed) = (self.surface.name(), self.started.elapsed());
        let status = self.status.as_deref().unwrap_or("Abandoned");
        self.traffic.count_request(surface, status, elapsed);
        let (method, path, peer) = (self.method.as_str(), self.path.as_str(), self.connection.peer);
        let ms = elapsed.as_micros() as f64 / 1000.0;
        tracing::info!(surface, method, path, status, ms, %peer, "request");
    }
}

/// A reply's body, which keeps its [`Entry`] up to date.
struct Recorded {
    body: Body,
    entry: Entry,
}

impl HttpBody for Recorded {
    type Data = Bytes;
    type Error = axum::Error;

    fn poll_frame(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>, axum::Error>>> {
        let Self { body, entry } = self.get_mut();
        // A client that has stopped reading asks for no more frames, so its connection counts as idle.
        let turn = entry.turn.take().unwrap_or_else(|| entry.connection.servers_turn());
        let polled = Pin::new(body).poll_frame(context);
        match &polled {
            Poll::Pending => entry.turn = Some(turn),
            Poll::Ready(Some(Ok(frame))) => {
                if let Some(status) = frame.trailers_ref().and_then(grpc_status) {
                    entry.status = Some(status);
                }
            }
            Poll::Ready(Some(Err(_))) => entry.status = Some("Broken".into()),
            Poll::Ready(None) => {}
        }
        polled
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}
