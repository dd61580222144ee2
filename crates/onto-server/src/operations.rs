//! `/healthz` and `/metrics`.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::State;
use axum::http::header::{CONTENT_TYPE, WWW_AUTHENTICATE};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use onto_gateway::{Gateway, http_status};
use onto_model::records::{DEFAULT_TENANT, Role};
use onto_model::{Error, Result};
use onto_service::Service;
use prometheus_client::metrics::gauge::Gauge;
use tokio::sync::Mutex;

use crate::surface::Surface;

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";
/// A catalog that takes longer than this to read one row counts as down.
const HEALTH_TIME: Duration = Duration::from_secs(5);

pub(crate) fn router(gateway: &Gateway) -> Router {
    let cached = Gauge::default();
    gateway.metrics().registry.lock().register("cache_bytes", "What the cache holds", cached.clone());
    Router::new()
        .route("/healthz", get(health).with_state((gateway.clone(), Arc::default())))
        .route("/metrics", get(metrics).with_state((gateway.clone(), cached)))
}

/// Takes no token and no work slot, so it asks the catalog one question at a time and tells nobody why it failed.
async fn health(State((gateway, turn)): State<(Gateway, Arc<Mutex<()>>)>) -> (StatusCode, &'static str) {
    let asked = async {
        let turn = turn.lock_owned().await;
        let read = tokio::task::spawn_blocking(move || {
            let _turn = turn;
            gateway.store().core()?.world_limit(DEFAULT_TENANT)
        });
        read.await.map_err(|cause| Error::internal(cause.to_string()))?
    };
    let answer = tokio::time::timeout(HEALTH_TIME, asked).await;
    match answer.unwrap_or_else(|_| Err(Error::timeout("the catalog is too slow"))) {
        Ok(_) => (StatusCode::OK, "ok\n"),
        Err(error) => {
            tracing::error!(error = error.message, "the health check failed");
            (StatusCode::SERVICE_UNAVAILABLE, "the catalog does not answer\n")
        }
    }
}

async fn metrics(State((gateway, cached)): State<(Gateway, Gauge)>, headers: HeaderMap) -> Response {
    cached.set(gateway.store().io_stats().cached_bytes.try_into().unwrap_or(i64::MAX));
    match exposition(&gateway, &headers).await {
        Ok(text) => ([(CONTENT_TYPE, OPEN_METRICS)], text).into_response(),
        Err(error) => {
            ([(WWW_AUTHENTICATE, "Bearer")], Surface::Operations.refusal(http_status(&error), error)).into_response()
        }
    }
}

/// Any role will do: the figures name nobody, and a scraper should not need a token that can change things.
async fn exposition(gateway: &Gateway, headers: &HeaderMap) -> Result<String> {
    gateway.caller(headers)?.check(Role::Reader).await?;
    let mut text = String::new();
    prometheus_client::encoding::text::encode(&mut text, &gateway.metrics().registry.lock())
        .map_err(|_| Error::internal("cannot write the metrics"))?;
    Ok(text)
}
