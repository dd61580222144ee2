//! Joining the surfaces into one router.

use axum::Router;
use axum::extract::Request;
use onto_gateway::Gateway;
use onto_model::Result;
use onto_web::Console;
use tonic::service::Routes;
use tower::ServiceExt;

use crate::surface::Surface;
use crate::{Surfaces, operations};

pub(crate) fn of(surfaces: Surfaces, gateway: &Gateway, console: &Console) -> Result<Router> {
    if surfaces == Surfaces::Console {
        return Ok(console.router());
    }
    let (grpc, http) = (grpc_routes(gateway)?, http_routes(gateway, console));
    // The two answer an unknown path differently, so they are chosen between, not merged.
    Ok(Router::new().fallback_service(tower::service_fn(move |request: Request| {
        if Surface::of(&request).is_grpc() { &grpc } else { &http }.clone().oneshot(request)
    })))
}

fn grpc_routes(gateway: &Gateway) -> Result<Router> {
    let routes = Routes::default();
    let routes = crate::grpc::add(routes, gateway)?;
    let routes = crate::flight::add(routes, gateway);
    Ok(routes.prepare().into_axum_router())
}

fn http_routes(gateway: &Gateway, console: &Console) -> Router {
    let router = console.router().merge(operations::router(gateway));
    let router = router.merge(crate::iceberg::router(gateway));
    let router = router.merge(crate::nessie::router(gateway));
    router.with_state(())
}
