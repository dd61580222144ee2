//! The read-only Iceberg REST catalog. A warehouse is a world, a namespace is a ref, and a table is a type.

mod failure;
mod namespaces;
mod paging;
mod request;
mod tables;

use axum::extract::rejection::QueryRejection;
use axum::extract::{Query, State};
use axum::http::{HeaderMap, Method};
use axum::routing::{any, get};
use axum::{Json, Router};
use onto_gateway::Gateway;
use onto_model::Error;
use onto_model::records::Role;
use serde::Deserialize;
use serde_json::{Value, json};

use failure::{Failure, Reply};

/// Told to clients, so that they try nothing else.
const ENDPOINTS: [&str; 6] = [
    "GET /v1/{prefix}/namespaces",
    "GET /v1/{prefix}/namespaces/{namespace}",
    "HEAD /v1/{prefix}/namespaces/{namespace}",
    "GET /v1/{prefix}/namespaces/{namespace}/tables",
    "GET /v1/{prefix}/namespaces/{namespace}/tables/{table}",
    "HEAD /v1/{prefix}/namespaces/{namespace}/tables/{table}",
];

/// Everything under `/iceberg`.
pub fn router(gateway: &Gateway) -> Router {
    let namespace = "/iceberg/v1/{prefix}/namespaces/{namespace}";
    Router::new()
        .route("/iceberg/v1/config", get(config))
        .route("/iceberg/v1/{prefix}/namespaces", get(namespaces::list))
        .route(namespace, get(namespaces::load).head(namespaces::exists))
        .route(&format!("{namespace}/tables"), get(tables::list))
        .route(&format!("{namespace}/tables/{{table}}"), get(tables::load).head(tables::exists))
        .method_not_allowed_fallback(refuse)
        .route("/iceberg", any(refuse))
        .route("/iceberg/{*rest}", any(refuse))
        .with_state(gateway.clone())
}

#[derive(Deserialize)]
struct Warehouse {
    warehouse: Option<String>,
}

/// The prefix is the world's id, which needs no escaping in a URL.
async fn config(
    State(gateway): State<Gateway>,
    headers: HeaderMap,
    query: Result<Query<Warehouse>, QueryRejection>,
) -> Reply<Json<Value>> {
    let found = gateway
        .caller(&headers)?
        .run(|store, _| {
            let name = query.map_err(request::malformed)?.0.warehouse.filter(|name| !name.is_empty());
            let unnamed = || Error::invalid("no warehouse was given").with_hint("set warehouse to the name of a world");
            let world = match name {
                Some(name) => store.open_world(&name)?,
                None => store.only_world()?.ok_or_else(unnamed)?,
            };
            Ok(world.core(Role::Reader)?.id().to_owned())
        })
        .await;
    let prefix = found.map_err(Failure::missing("NoSuchWarehouseException"))?;
    Ok(Json(json!({"defaults": {}, "overrides": {"prefix": prefix}, "endpoints": ENDPOINTS})))
}

async fn refuse(State(gateway): State<Gateway>, method: Method, headers: HeaderMap) -> Reply<()> {
    gateway.caller(&headers)?.check(Role::Reader).await?;
    Err(Failure::from(if method.is_safe() {
        Error::not_found("this Iceberg catalog has no such endpoint").with_hint("/iceberg/v1/config lists them")
    } else {
        Error::denied("this Iceberg catalog is read-only").with_hint(
            "write with `onto import`, SQL or the Python API; `onto branch create` makes a namespace, and a pipeline \
             copies in an Iceberg table",
        )
    }))
}
