//! Types as tables.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use onto_core::Snapshot;
use onto_gateway::Gateway;
use onto_model::records::Role;
use onto_service::EmbeddedWorld;
use serde_json::{Value, json};

use super::failure::{Failure, Reply};
use super::request::{Asked, LEVEL_MARK, Request, no_namespace, resolve};

const NO_TABLE: &str = "NoSuchTableException";

pub(super) async fn list(request: Request) -> Reply<Json<Value>> {
    let listed = request.run(|world, asked, _| {
        let names = snapshot(world, &asked)?.schema().visible().map(|entity| entity.name.clone()).collect();
        let (names, next) = asked.listing.page(names)?;
        let levels: Vec<_> = asked.namespace.split(LEVEL_MARK).collect();
        let identifiers: Vec<_> = names.iter().map(|name| json!({"namespace": levels, "name": name})).collect();
        Ok(Json(json!({"identifiers": identifiers, "next-page-token": next})))
    });
    listed.await
}

/// The reply lends no credentials: a reader reaches the files with its own.
pub(super) async fn load(State(gateway): State<Gateway>, request: Request) -> Reply<Json<Value>> {
    let cache_bytes = gateway.limits().iceberg_cache_bytes;
    let loaded = request.run(move |world, asked, monitor| {
        let snapshot = snapshot(world, &asked)?;
        let view = type_name(&snapshot, &asked.table)
            .and_then(|name| onto_iceberg::view(&snapshot, name, cache_bytes, monitor));
        view.map_err(Failure::missing(NO_TABLE))
    });
    let view = loaded.await?;
    Ok(Json(json!({"metadata-location": view.identity.metadata_location, "metadata": view.metadata, "config": {}})))
}

pub(super) async fn exists(request: Request) -> Reply<StatusCode> {
    let found = request.run(|world, asked, _| {
        type_name(&snapshot(world, &asked)?, &asked.table).map(drop).map_err(Failure::missing(NO_TABLE))
    });
    found.await.map(|()| StatusCode::NO_CONTENT)
}

fn snapshot(world: &EmbeddedWorld, asked: &Asked) -> Reply<Snapshot> {
    world.core(Role::Reader)?.snapshot_at(resolve(world, &asked.namespace)?).map_err(no_namespace)
}

/// Some engines put names in lower case. No two types' names differ by case alone.
fn type_name<'a>(snapshot: &'a Snapshot, asked: &str) -> onto_model::Result<&'a str> {
    let (schema, lower) = (snapshot.schema(), asked.to_lowercase());
    let found = schema.visible().find(|entity| entity.name.to_lowercase() == lower);
    Ok(&found.map_or_else(|| schema.entity(asked), Ok)?.name)
}
