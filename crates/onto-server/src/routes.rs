//! Joining the surfaces into one router.

use axum::Router;
use axum::extract::Request;
use axum::middleware::map_request_with_state;
use onto_gateway::Gateway;
use onto_model::Result;
use onto_web::Console;
use tonic::service::Routes;
use tower::ServiceExt;

use crate::surface::Surface;
use crate::{ServerOptions, Surfaces, flight, grpc, iceberg, nessie, operations, strangers};

pub(crate) fn of(options: &ServerOptions, gateway: &Gateway, console: &Console) -> Result<Router> {
    if options.surfaces == Surfaces::Console {
        return Ok(console.router());
    }
    let (grpc, http) = (grpc_routes(gateway, options)?, http_routes(gateway, console));
    // The two answer an unknown path differently, so they are chosen between, not merged.
    Ok(Router::new().fallback_service(tower::service_fn(move |request: Request| {
        if Surface::of(&request).is_grpc() { &grpc } else { &http }.clone().oneshot(request)
    })))
}

fn grpc_routes(gateway: &Gateway, options: &ServerOptions) -> Result<Router> {
    let routes = flight::add(grpc::add(Routes::default(), gateway, options.loading_bytes)?, gateway);
    Ok(routes.into_axum_router().layer(map_request_with_state(gateway.clone(), strangers::cut_short)).with_state(()))
}

fn http_routes(gateway: &Gateway, console: &Console) -> Router {
    let protocols = [operations::router(gateway), iceberg::router(gateway), nessie::router(gateway)];
    // Giving the state now builds each route once, not for every request.
    protocols.into_iter().fold(console.router(), Router::merge).with_state(())
}
