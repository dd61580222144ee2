//! Refusing requests that are too large or too slow, before any surface works on them.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::middleware::Next;
use axum::response::Response;
use futures::StreamExt;
use onto_gateway::Gateway;
use onto_model::Error;
use tokio::time::timeout;

use crate::surface::Surface;

/// Plain HTTP carries forms and small JSON, never rows, and its body is read before the token is.
const HTTP_BODY_BYTES: usize = 2 << 20;

pub(super) async fn admit(State(gateway): State<Gateway>, request: Request, next: Next) -> Response {
    let (surface, limits) = (Surface::of(&request), gateway.limits());
    if surface.is_grpc() {
        return unless_stalled(request, limits.idle_time, next).await;
    }
    let limit = limits.request_bytes.min(HTTP_BODY_BYTES);
    let (head, body) = request.into_parts();
    match timeout(limits.idle_time, read_whole(body, limit)).await {
        Ok(Ok(body)) => next.run(Request::from_parts(head, body)).await,
        Ok(Err((status, error))) => surface.refusal(status, error),
        Err(_) => surface.refusal(StatusCode::REQUEST_TIMEOUT, too_slow(limits.idle_time)),
    }
}

async fn read_whole(body: Body, limit: usize) -> Result<Body, (StatusCode, Error)> {
    let too_large = || {
        let error = Error::invalid(format!("the request is larger than this server's limit of {limit} bytes"));
        (StatusCode::PAYLOAD_TOO_LARGE, error.with_hint("send less at a time"))
    };
    if body.size_hint().lower() > limit as u64 {
        return Err(too_large());
    }
    let (mut chunks, mut whole) = (body.into_data_stream(), Vec::new());
    while let Some(chunk) = chunks.next().await {
        let chunk = chunk.map_err(|_| (StatusCode::BAD_REQUEST, Error::invalid("the request was cut short")))?;
        if whole.len() + chunk.len() > limit {
            return Err(too_large());
        }
        whole.extend_from_slice(&chunk);
    }
    Ok(whole.into())
}

/// Fails a gRPC call whose client goes quiet before the reply has begun. Later, silence is for the call to judge.
///
/// The services limit the size of each message themselves, since a stream of them may be of any length.
async fn unless_stalled(request: Request, limit: Duration, next: Next) -> Response {
    let answered = Arc::new(AtomicBool::new(false));
    let request = request.map(|body| {
        let start = (body.into_data_stream(), answered.clone());
        Body::from_stream(
            futures::stream::unfold(start, move |(mut chunks, answered)| async move {
                let chunk = match timeout(limit, chunks.next()).await {
                    Ok(chunk) => chunk,
                    Err(_) if answered.load(Ordering::Relaxed) => chunks.next().await,
                    Err(_) => Some(Err(axum::Error::new(onto_proto::to_status(too_slow(limit))))),
                };
                chunk.map(|chunk| (chunk, (chunks, answered)))
            })
            .fuse(),
        )
    });
    let response = next.run(request).await;
    answered.store(true, Ordering::Relaxed);
    response
}

fn too_slow(limit: Duration) -> Error {
    Error::timeout(format!("the rest of the request did not arrive within {limit:?}"))
        .with_hint("send it again without pausing, or ask the operator to raise --idle-time")
}
