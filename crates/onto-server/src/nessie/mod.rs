//! Nessie's REST API v2. A reference is `WORLD/BRANCH` or `WORLD/RELEASE`, and a type is an Iceberg table.

mod contents;
mod failure;
mod history;
mod keys;
mod merge;
mod query;
mod references;
mod resolve;
mod routes;
mod spelling;

use axum::Router;
use axum::body::{Bytes, to_bytes};
use axum::extract::{Request, State};
use axum::response::{IntoResponse, Json, Response};
use axum::routing::any;
use failure::Answer;
use onto_gateway::Gateway;
use onto_model::{Error, Monitor, Result};
use onto_service::EmbeddedStore;
use query::Query;
use serde::de::DeserializeOwned;

const ROOT: &str = "/api/v2";

/// No request of this API carries data.
const MAX_BODY_BYTES: usize = 1 << 20;

/// The routes under `/api/v2`.
pub fn router(gateway: &Gateway) -> Router {
    // A reference's name can span several segments, which no route pattern expresses.
    Router::new().route(&format!("{ROOT}/{{*path}}"), any(serve)).with_state(gateway.clone())
}

/// One request, from a caller who is signed in.
struct Call<'a> {
    gateway: &'a Gateway,
    store: &'a EmbeddedStore,
    monitor: &'a Monitor,
    query: Query,
    body: Bytes,
}

impl Call<'_> {
    fn body<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_slice(&self.body).map_err(|cause| Error::invalid(format!("the request's body: {cause}")))
    }
}

async fn serve(State(gateway): State<Gateway>, request: Request) -> Response {
    let headers = request.headers().clone();
    answer(gateway, request).await.map(Json).map_err(|failure| failure.for_client(&headers)).into_response()
}

async fn answer(gateway: Gateway, request: Request) -> Answer {
    let (head, body) = request.into_parts();
    let caller = gateway.caller(&head.headers)?;
    let limit = MAX_BODY_BYTES.min(gateway.limits().request_bytes);
    let body = to_bytes(body, limit).await;
    let body = body.map_err(|_| Error::invalid(format!("the request's body is cut short, or over {limit} bytes")))?;
    let work = caller.query(move |store, monitor| {
        let query = Query::parse(head.uri.query().unwrap_or_default());
        let path = head.uri.path().strip_prefix(ROOT).unwrap_or_default();
        Ok(routes::follow(&Call { gateway: &gateway, store, monitor, query, body }, head.method.as_str(), path))
    });
    work.await?
}
