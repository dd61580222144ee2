//! Refs as namespaces. Branches and releases are listed; any ref can be named.

use axum::Json;
use axum::http::StatusCode;
use onto_model::records::Role;
use serde_json::{Value, json};

use super::failure::Reply;
use super::request::{LEVEL_MARK, Request, resolve};

pub(super) async fn list(request: Request) -> Reply<Json<Value>> {
    let listed = request.run(|world, asked, _| {
        let mut names = Vec::new();
        if let Some(parent) = asked.listing.parent.as_deref().filter(|parent| !parent.is_empty()) {
            resolve(world, parent)?;
        } else {
            let world = world.core(Role::Reader)?;
            names.extend(world.branches()?.into_iter().map(|branch| branch.name));
            names.extend(world.releases()?.into_iter().map(|release| release.name));
        }
        Ok(asked.listing.page(names)?)
    });
    let (names, next) = listed.await?;
    let namespaces: Vec<_> = names.into_iter().map(|name| [name]).collect();
    Ok(Json(json!({"namespaces": namespaces, "next-page-token": next})))
}

pub(super) async fn load(request: Request) -> Reply<Json<Value>> {
    let (commit, name) =
        request.run(|world, asked, _| Ok((resolve(world, &asked.namespace)?, asked.namespace))).await?;
    let levels: Vec<_> = name.split(LEVEL_MARK).collect();
    Ok(Json(json!({"namespace": levels, "properties": {"onto.commit": commit}})))
}

pub(super) async fn exists(request: Request) -> Reply<StatusCode> {
    load(request).await.map(|_| StatusCode::NO_CONTENT)
}
